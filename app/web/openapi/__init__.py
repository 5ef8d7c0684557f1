"""The OpenAPI document, built from the registered endpoints and the event payloads."""

"""Clients, request builders and fake services that the tests share."""

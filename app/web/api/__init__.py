"""The API's handlers, in one module per domain package. Their docstrings are published."""

"""Customers, API keys, users, and the principals that they authenticate as."""

"""Vendure, the commerce platform that the `speed` benchmark compares Earmark with."""

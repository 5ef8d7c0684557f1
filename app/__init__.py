"""Earmark's application code. docs/architecture.md describes the packages and their layers."""

__version__ = "0.1.0"

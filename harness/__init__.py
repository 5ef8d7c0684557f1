"""Utilities that the tests and the benchmarks share. This package imports neither of them."""

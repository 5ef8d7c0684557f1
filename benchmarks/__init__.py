"""Benchmarks. docs/performance.md describes their method and lists their results."""

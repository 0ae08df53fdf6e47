"""Benchmarks and their runs."""

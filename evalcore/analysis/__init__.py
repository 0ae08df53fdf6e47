"""Comparing runs, and the statistics behind the outcome."""

"""Executing runs: one conversation loop, scoring, and batched storage."""

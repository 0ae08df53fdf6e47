"""Scorers that use a local model, and those over iterations."""

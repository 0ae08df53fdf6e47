"""Tracks, and the models, agents and tools that they call."""

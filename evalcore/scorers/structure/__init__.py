"""Scorers of output fields and tool calls."""

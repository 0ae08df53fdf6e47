"""Scorers that read the text of an answer."""

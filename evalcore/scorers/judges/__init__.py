"""Scorers that ask a judge model, and their prompts."""

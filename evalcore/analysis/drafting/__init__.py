"""Drafting cases from documents."""

"""Datasets, their cases and their documents."""

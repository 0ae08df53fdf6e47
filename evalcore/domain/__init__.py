"""Frozen values, protocols and errors. Nothing here does I/O."""

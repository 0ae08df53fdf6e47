"""Members, their roles and their tokens."""

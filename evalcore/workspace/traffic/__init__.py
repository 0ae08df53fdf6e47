"""Real traffic."""

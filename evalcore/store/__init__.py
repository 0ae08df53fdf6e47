"""All SQL. Functions take a connection, so the caller decides what one transaction holds."""

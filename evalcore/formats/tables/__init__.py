"""Reading any file as a table, and writing spreadsheets."""

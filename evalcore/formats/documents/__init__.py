"""Reading a document's text."""

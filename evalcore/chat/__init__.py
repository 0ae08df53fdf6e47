"""What goes to a model and comes back: placeholders, chat messages, and reasoning."""

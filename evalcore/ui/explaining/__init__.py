"""Why cases fail, and fixing them."""

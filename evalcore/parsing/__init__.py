"""Reading numbers, dates and JSON as people and models write them."""

"""How results read: their sentences, colours and HTML, the same on pages, in Present and in reports."""

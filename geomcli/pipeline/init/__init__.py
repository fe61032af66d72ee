"""`init`: creates the configuration of a new book."""

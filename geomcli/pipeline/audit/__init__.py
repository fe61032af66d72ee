"""`audit`: checks whether a reader's machine would print the same bytes."""

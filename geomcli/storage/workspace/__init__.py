"""The copy of a book in which its chapters run."""

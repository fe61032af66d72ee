"""Checks a book's prose against its chapters' outputs. The `prose` package does the text analysis."""

"""Checks listings and line references against the source files that they show."""

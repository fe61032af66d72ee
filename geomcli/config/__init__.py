"""Finds, parses and validates chapters.toml. Other packages receive only a `Book`."""

"""Checks, byte for byte, that a book's printed output still comes from its code."""

__version__ = "0.3.0"

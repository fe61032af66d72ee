"""Parses a book's Python source in the command's own process."""

import ast


def parse_python_strict(source: str) -> ast.Module:
    """Return the syntax tree. Raise SyntaxError if geomcli's own interpreter cannot parse `source`."""
    try:
        return ast.parse(source)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from None


def parse_python(source: str) -> ast.Module | None:
    """Return the syntax tree, or None if `source` cannot be parsed."""
    try:
        return parse_python_strict(source)
    except SyntaxError:
        return None

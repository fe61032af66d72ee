"""Test the pattern that detects the book's path in output."""

import re

import pytest

from geomcli.pipeline.replacements import build_path_pattern


@pytest.mark.parametrize(
    ("text", "root", "is_match"),
    [
        ("in /a/book/x", "/a/book", True),
        ("/a/books /b/a/book /a/book-2", "/a/book", False),
        ("'C:\\\\a\\\\book'", "C:\\a\\book", True),
        ("C:/a/book and C:\\a\\books", "C:\\a\\book", True),
        ("1 / 2", "/", False),
    ],
)
def test_pattern_matches_the_whole_path_with_any_separator(text, root, is_match):
    assert bool(re.search(build_path_pattern([root]), text)) is is_match

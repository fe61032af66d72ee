"""An author's marks, such as `<!-- geomcli: skip -->`, in the comment syntax of any document."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from geomcli.core.errors import FileError, format_suggestion

MARK_WORDS = "skip", "unchecked", "abridged"
MARK_PREFIX = rf"geomcli(?:[ \t]*:|[ \t]+(?=(?:{'|'.join(MARK_WORDS)})\W*$))"  # The colon is optional.
HTML_MARK = re.compile(rf"<!--+\s*{MARK_PREFIX}((?:(?!-->).){{0,200}})-->", re.IGNORECASE | re.DOTALL)
LINE_MARK = re.compile(rf"^[ \t]*(?:\.\.|%+|//+)[ \t]*{MARK_PREFIX}(.*)$", re.IGNORECASE | re.MULTILINE)
CODE_MARK = re.compile(rf"[ \t]*#[ \t]*{MARK_PREFIX}(.*)", re.IGNORECASE)
MARK_AFTER_CODE = re.compile(r"# ?geomcli: ?(\w+)$")
MARK_AFTER_TEXT = re.compile(rf"\s(?:%|//|#|\.\.) ?geomcli: ?({'|'.join(MARK_WORDS)})\s*$")
SOURCE_MARK = re.compile(r"source\s+(\S.*)")
MARK_KEYWORD = re.compile("geomcli", re.IGNORECASE)


class Mark(NamedTuple):
    word: str
    line: int
    path: str = ""  # of `source PATH`


def match_mark_line(text: str) -> re.Match[str] | None:
    """Match a line that is a mark in any syntax. Group 1 is the text after `geomcli:`."""
    if not MARK_KEYWORD.search(text):
        return None
    return LINE_MARK.fullmatch(text) or CODE_MARK.fullmatch(text) or HTML_MARK.fullmatch(text.strip())


def parse_mark(path: str, line: int, text: str) -> Mark:
    """Parse `text`, which follows `geomcli:`. Raise FileError for an unknown word."""
    word = text.strip()
    if match := SOURCE_MARK.fullmatch(word):
        return Mark("source", line, match[1])
    if word not in MARK_WORDS:
        hint = (
            format_suggestion(word, MARK_WORDS) or f" The marks are {', '.join(MARK_WORDS)} and source PATH."
        )
        raise FileError(path, f"'{word:.40}' is not a valid mark, so nothing in this file ran.{hint}", line)
    return Mark(word, line)


def make_misplaced_mark_error(path: str, mark: Mark, valid_location: str) -> FileError:
    reason = f"this `{mark.word}` marks nothing, so nothing in this file ran. Put it {valid_location}."
    return FileError(path, reason, mark.line)


def reject_mark_after_text(path: str, line: int, text: str) -> None:
    if "geomcli" in text and (match := MARK_AFTER_TEXT.search(text)):
        raise make_misplaced_mark_error(path, Mark(match[1], line), "on a line of its own")


def parse_code_marks(path: str, first_line: int, code: Iterable[str]) -> list[Mark]:
    """Return the marks in a cell's leading lines. Raise FileError for a mark below its first statement."""
    marks = []
    is_at_top = True
    for line, text in enumerate(code, first_line):
        if match := CODE_MARK.fullmatch(text):
            marks.append(parse_mark(path, line, match[1]))
            if not is_at_top:
                raise make_misplaced_mark_error(path, marks[-1], "on the cell's first line")
        elif match := MARK_AFTER_CODE.search(text):
            raise make_misplaced_mark_error(
                path, parse_mark(path, line, match[1]), "on the cell's first line, alone"
            )
        elif text.strip() and not text.startswith(("#|", "%%")):  # Options and cell magics precede marks.
            is_at_top = False
    return marks

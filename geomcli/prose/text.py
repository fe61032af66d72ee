"""Provide line lookup, sentence context and safe edits for one manuscript file."""

import re
from bisect import bisect_right
from collections.abc import Container, Sequence
from functools import cached_property

from geomcli.core.edits import Edit
from geomcli.core.source_text import (
    SourceFile,
    list_offsets,
    normalize_nfc,
    split_lines,
    split_universal_lines,
)
from geomcli.prose.numbers import CitedNumber, find_cited_numbers
from geomcli.prose.references import find_references
from geomcli.prose.tokens import unescape_latex

MAX_SENTENCE_CHARACTERS = 300
NEEDS_JSON_ESCAPE = re.compile(r'["\\\x00-\x1f]')
LATEX_LISTING_START = re.compile(r"(?i)\\begin\{\w*(?:verbatim|listing|minted|code|console)")


class ProseText:
    """A manuscript file. A row is a 0-based index into `lines`.

    `view` is the text to search, at the same offsets as in `file`. In a chapter's own document, code and
    outputs are blanked out.
    """

    def __init__(
        self,
        file: SourceFile,
        view: str,
        exempt_substrings: Sequence[str],
        step_starts: Sequence[int] = (),
        skipped_line_offsets: Container[int] = (),
    ) -> None:
        self.file = file
        self.view = view
        self.exempt_substrings = exempt_substrings
        self.step_starts = step_starts
        self.skipped_line_offsets = skipped_line_offsets
        self.is_json = file.path.endswith((".ipynb", ".json"))
        self.is_latex = file.path.endswith(".tex")
        self.is_exempt_by_row: dict[int, bool] = {}

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.view) if "\n" in self.view else split_universal_lines(self.view)

    @cached_property
    def line_offsets(self) -> list[int]:
        return list_offsets(self.lines)

    @cached_property
    def file_line_offsets(self) -> list[int]:
        """The line offsets of the file, which differ from those of `view` in a notebook."""
        if not self.is_json:
            return self.line_offsets
        return list_offsets(split_lines(self.file.text or ""))

    def find_row(self, offset: int) -> int:
        return bisect_right(self.line_offsets, offset) - 1

    def find_line_number(self, offset: int) -> int:
        """Return the 1-based line number of `offset` in the file."""
        return bisect_right(self.file_line_offsets, offset)

    def is_exempt(self, offset: int) -> bool:
        """Return whether the line at `offset` contains a substring listed in `not_quotations`."""
        if not self.exempt_substrings:
            return False
        row = self.find_row(offset)
        if row not in self.is_exempt_by_row:
            line = self.lines[row]
            variants = line, normalize_nfc(unescape_latex(line))
            self.is_exempt_by_row[row] = any(
                substring in variant for substring in self.exempt_substrings for variant in variants
            )
        return self.is_exempt_by_row[row]

    def is_in_latex_prose(self, offset: int) -> bool:
        """Return whether `offset` is in a LaTeX file and outside a listing environment."""
        if not self.is_latex:
            return False
        begin = self.view.rfind("\\begin{", 0, offset)
        return (
            begin < 0
            or not LATEX_LISTING_START.match(self.view, begin)
            or "\\end{" in self.view[begin:offset]
        )

    @cached_property
    def numbers(self) -> list[CitedNumber]:
        line_numbers = {start for reference in find_references(self.view) for start, _ in reference.spans}
        numbers = (number for number in find_cited_numbers(self.view) if number.start not in line_numbers)
        return [number for number in numbers if not self.is_exempt(number.start)]

    def get_sentence_context(self, start: int, end: int) -> tuple[str, str]:
        """Return the text before `start` and after `end`, up to the nearest sentence or line boundary."""
        limit = MAX_SENTENCE_CHARACTERS // 2
        before = self.view[max(self.line_offsets[self.find_row(start)], start - limit) : start]
        after = self.view[end : min(self.line_offsets[self.find_row(end - 1) + 1], end + limit)]
        before = re.split(r"[.!?。] +(?=\S)", before)[-1].lstrip().removeprefix("\ufeff")
        return before, re.split(r"(?<=[.!?。]) ", after)[0].rstrip()

    def make_edit(self, start: int, end: int, new: str) -> Edit | None:
        """Return an edit, or None if the line is marked as skipped or `new` would break the file's syntax."""
        old, row = (self.file.text or "")[start:end], self.find_row(start)
        is_escaped = old != self.view[start:end] or (self.is_json and NEEDS_JSON_ESCAPE.search(old + new))
        is_in_grid_table = self.file.path.endswith(".rst") and self.lines[row].rstrip().endswith("|")
        shifts_table_border = is_in_grid_table and len(new) != len(old)
        adds_html = any(new.count(char) > old.count(char) for char in "<&") and self.is_in_html(start)
        if (
            self.line_offsets[row] in self.skipped_line_offsets
            or is_escaped
            or shifts_table_border
            or adds_html
        ):
            return None
        return Edit(self.file, start, end, new)

    def is_in_html(self, offset: int) -> bool:
        is_in_pre = self.view.rfind("<pre", 0, offset) > self.view.rfind("</pre", 0, offset)
        return is_in_pre or self.file.path.endswith((".html", ".htm"))


def make_quotation_key(quoted: str) -> str:
    """Return the key of a quotation's binding, which does not depend on wrapping or escapes."""
    return " ".join(normalize_nfc(unescape_latex(re.sub(r"\n[\s>#%]*", " ", quoted))).split())


def is_blank(line: str) -> bool:
    return not line.strip(" \t\r\n>#%")

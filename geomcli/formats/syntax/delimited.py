"""Finds delimited listings: LaTeX environments, AsciiDoc listings and fences in plain text."""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from geomcli.formats.syntax.block import Line

LATEX_BEGIN = re.compile(r"\\begin\{([^{}]+)\}")
LATEX_LISTING_NAME = re.compile(r"verbatim|listing|minted|code|console|python|alltt", re.IGNORECASE)
LATEX_BRACE_ESCAPE = re.compile(r"\\(?=[{}])")
LATEX_ESCAPE_OPTION = re.compile(r"escape(?:char|inside) *= *(?:\{\\?([^{}]+)\}|\\?(\S))")
FENCE = re.compile(r" *(`{3,}(?=[^`]*$)|~{3,}(?= *\w))")
ASCIIDOC_DELIMITER = re.compile(r"(-{4,}|\.{4,}) *")
ASCIIDOC_METADATA = re.compile(r"\[.*\] *|\.[^.\s].*|={4,} *|\+ *|//.*")  # a line that may precede a listing
ASCIIDOC_CALLOUT = re.compile(r"(?: +<\d+>)+$", re.MULTILINE)
LANGUAGE = re.compile(r"(?:\{minted\}(?:\[.*\])?\{|\blanguage *= *|^\[source, *|^ *[`~]{3,} *)([\w+-]+)")


class Delimiter(NamedTuple):
    """What an opening line implies. The fields are those of `Enclosure`."""

    closing_pattern: re.Pattern[str]
    markup_pattern: re.Pattern[str] | None = None
    reserved_strings: tuple[str, ...] = ()


class Listing(NamedTuple):
    rows: range  # of the body
    delimiter: Delimiter
    attributes: str  # the opening line, or AsciiDoc's line above it
    title: str

    @property
    def language(self) -> str:
        match = LANGUAGE.search(self.attributes)
        return match[1].lower() if match else ""


def find_listings(lines: list[Line], is_asciidoc: bool, ignored_rows: Container[int]) -> Iterator[Listing]:
    """Yield the closed listings. A closing delimiter that follows output is removed from its line."""
    unclosed: set[Delimiter] = set()
    row = 0
    while row < len(lines):
        delimiter = None if row in ignored_rows else parse_opening_line(lines, row, is_asciidoc)
        if delimiter and delimiter not in unclosed:
            pattern = delimiter.closing_pattern
            closing_rows = (
                index for index in range(row + 1, len(lines)) if pattern.search(lines[index].text)
            )
            if (closing_row := next(closing_rows, None)) is None:
                unclosed.add(delimiter)
            else:
                stop = (
                    closing_row + 1 if strip_closing_delimiter(lines, closing_row, pattern) else closing_row
                )
                is_bare = row and ASCIIDOC_DELIMITER.fullmatch(lines[row].text)
                metadata = list_metadata(lines, row) if is_bare else [lines[row].text]
                attributes = next((text for text in metadata if not text.startswith(".")), "")
                title = next((text[1:] for text in metadata if text.startswith(".")), "")
                yield Listing(range(row + 1, stop), delimiter, attributes, title)
                row = closing_row
        row += 1


def list_metadata(lines: Sequence[Line], opening_row: int) -> list[str]:
    """Return AsciiDoc's attribute and title lines above `opening_row`, the nearest first."""
    texts = (lines[row].text for row in reversed(range(opening_row)))
    return list(
        takewhile(lambda text: text.startswith(("[", ".")) and ASCIIDOC_METADATA.fullmatch(text), texts)
    )


def parse_opening_line(lines: Sequence[Line], row: int, is_asciidoc: bool) -> Delimiter | None:
    """Return None if the line at `row` does not open a listing."""
    text = lines[row].text
    previous_text = lines[row - 1].text if row else ""
    starts_session = row + 1 < len(lines) and lines[row + 1].is_prompt
    if "\\begin" in text and not text.lstrip().startswith("%"):
        name = "".join(LATEX_BEGIN.findall(text)[-1:])
        end = f"\\end{{{name}}}"
        if end not in text and (LATEX_LISTING_NAME.search(name) or (starts_session and name != "document")):
            return build_latex_delimiter(re.compile(re.escape(end)), text)
    elif fence := FENCE.match(text):
        # Under a title, a row of backticks is reStructuredText's underline.
        is_underline = previous_text.strip() and text.strip() == fence[1] and not starts_session
        if not is_underline:
            return Delimiter(re.compile(rf"^ *{fence[1]}+ *$"))
    elif match := ASCIIDOC_DELIMITER.fullmatch(text):
        follows_text = bool(previous_text.strip())
        is_title = follows_text and not ASCIIDOC_METADATA.fullmatch(previous_text)
        is_underline = is_title and abs(len(previous_text) - len(text)) < 3
        is_listing = (
            is_asciidoc or previous_text.startswith("[source") or (starts_session and not follows_text)
        )
        if is_listing and not is_underline:
            return Delimiter(re.compile(rf"^{re.escape(match[1])} *$"), ASCIIDOC_CALLOUT)
    return None


def build_latex_delimiter(closing_pattern: re.Pattern[str], opening_line: str) -> Delimiter:
    if "alltt" in opening_line or "commandchars" in opening_line:
        return Delimiter(closing_pattern, LATEX_BRACE_ESCAPE, ("\\", "{", "}"))
    escapes = tuple(braced or bare for braced, bare in LATEX_ESCAPE_OPTION.findall(opening_line))
    return Delimiter(closing_pattern, None, escapes)


def strip_closing_delimiter(lines: list[Line], row: int, closing_pattern: re.Pattern[str]) -> bool:
    """Remove LaTeX's \\end from the line at `row` if output precedes it. Return whether it does."""
    line = lines[row]
    match = closing_pattern.search(line.text)
    if not match or not line.text[: match.start()].strip():
        return False
    removed_length = len(line.text) - match.start()
    lines[row] = line._replace(text=line.text[: match.start()], end=line.end - removed_length)
    return True

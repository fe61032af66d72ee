"""Finds and parses the reStructuredText directives that contain or include code."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from geomcli.formats import SPHINX_DIRECTIVES
from geomcli.formats.syntax.block import Block, Enclosure, Line, strip_blank_lines

HEADER = re.compile(r"( *(?:(?:[-*+]|[\d#]+\.) +)*+)\.\. +(\w[\w:.+-]*?) ?::(?: +(.*))?$")
COMMENT = re.compile(r" *\.\.(?: +(?![\[_| ])|$)")  # not a footnote, a target or a substitution
OPTION = re.compile(r" *:([\w-]+):(?: +(.*))?$")
PARSED_DIRECTIVES = *SPHINX_DIRECTIVES, "include", "literalinclude"
CODE_DIRECTIVES = "code-block", "code", "sourcecode"
LITERAL_DIRECTIVES = *CODE_DIRECTIVES, "parsed-literal", "raw"
DEFAULT_INDENT = 3
# docutils and MyST split with `str.splitlines`, which also ends a line at these characters.
LINE_BOUNDARIES = tuple("\v\f\x1c\x1d\x1e\x85\u2028\u2029")


class Region(NamedTuple):
    """A parsed directive, or literal text: a comment, a literal block or a code block."""

    name: str  # "" if it is not a directive
    rows: range  # including the header


def reserve_line_boundaries(enclosure: Enclosure) -> Enclosure:
    return enclosure._replace(reserved_strings=(*enclosure.reserved_strings, *LINE_BOUNDARIES))


def find_indented_rows(lines: Sequence[Line], row: int) -> range:
    """Return the rows after `row` that are indented more than its text, or than its directive."""
    header = HEADER.match(lines[row].text)
    indent = len(header[1]) if header else lines[row].indent
    dedented_rows = (
        later_row
        for later_row in range(row + 1, len(lines))
        if not lines[later_row].is_blank and lines[later_row].indent <= indent
    )
    return range(row + 1, next(dedented_rows, len(lines)))


def find_regions(lines: Sequence[Line]) -> Iterator[Region]:
    """Yield the regions in order. Literal text may contain a parsed directive."""
    literal_stop = directive_stop = 0
    for row, line in enumerate(lines):
        if row < directive_stop or ("::" not in line.text and ".." not in line.text):
            continue
        header = HEADER.match(line.text)
        name = header[2].lower() if header else ""
        if name in PARSED_DIRECTIVES:
            directive_stop = find_indented_rows(lines, row).stop
            yield Region(name, range(row, directive_stop))
        elif row >= literal_stop and (
            name in LITERAL_DIRECTIVES if header else starts_literal_text(lines, row)
        ):
            literal_stop = find_indented_rows(lines, row).stop
            yield Region(name, range(row, literal_stop))


def starts_literal_text(lines: Sequence[Line], row: int) -> bool:
    text = lines[row].text.rstrip()
    if text.strip() == "..":  # Before a blank line, it is an empty comment.
        return row + 1 < len(lines) and not lines[row + 1].is_blank
    return bool(COMMENT.match(text)) or text.endswith("::")


def parse_directive(directive_lines: Sequence[Line], enclosure: Enclosure) -> Block:
    """Parse a header and the lines that are indented under it."""
    # docutils strips trailing whitespace from every line.
    first, *rest = lines = [line._replace(text=line.text.rstrip()) for line in directive_lines]
    header = HEADER.match(first.text)
    assert header
    indent = min((line.indent for line in rest if not line.is_blank), default=len(header[1]) + DEFAULT_INDENT)
    argument, options, option_line_count = parse_options(header[3] or "", rest)
    body = strip_blank_lines(rest[option_line_count:])
    previous_line = lines[lines.index(body[0]) - 1] if body else lines[option_line_count]
    return Block(
        kind="directive",
        label=header[2].lower(),
        info=argument,
        options=options,
        lines=range(first.number, lines[-1].number + 1),
        body=body,
        anchor=previous_line._replace(text=" " * indent, start=previous_line.end, prefix=first.prefix),
        enclosure=reserve_line_boundaries(enclosure),
    )


def parse_literal_block(lines: Sequence[Line], enclosure: Enclosure) -> Block:
    """Parse the lines after a paragraph that ends in `::`. The first is blank, and some other is not."""
    body = strip_blank_lines(lines)
    indent = min(line.indent for line in body if not line.is_blank)
    previous_line = lines[lines.index(body[0]) - 1]
    return Block(
        kind="literal",
        lines=range(body[0].number, body[-1].number + 1),
        body=body,
        anchor=previous_line._replace(text=" " * indent, start=previous_line.end, prefix=body[0].prefix),
        enclosure=enclosure,
    )


def parse_options(argument: str, lines: Sequence[Line]) -> tuple[str, dict[str, str], int]:
    """Return the complete argument, the options, and the number of `lines` that they occupy."""
    options: dict[str, str] = {}
    name, option_indent = "", 0
    for index, line in enumerate(lines):
        if name and line.indent > option_indent:
            options[name] = f"{options[name]}\n{line.text.strip()}".strip()
        elif option := OPTION.match(line.text):
            name, option_indent = option[1].lower(), line.indent
            options[name] = option[2] or ""
        elif argument.endswith(",") and not name and not line.is_blank:
            argument += line.text.strip()
        else:
            return argument, options, index
    return argument, options, len(lines)

"""Turns reStructuredText, LaTeX, AsciiDoc or plain text into blocks, each with the marks that cover it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from geomcli.core.source_text import BOM, split_universal_lines
from geomcli.formats.marks import (
    Mark,
    make_misplaced_mark_error,
    match_mark_line,
    parse_mark,
    reject_mark_after_text,
)
from geomcli.formats.syntax import rst
from geomcli.formats.syntax.block import (
    BEFORE_A_SESSION,
    CONTINUATION_PROMPT,
    PROMPT,
    Block,
    Enclosure,
    Line,
    Outline,
    link_neighbours,
)
from geomcli.formats.syntax.delimited import ASCIIDOC_METADATA, find_listings

ASCIIDOC_SUFFIXES = ".adoc", ".asciidoc", ".asc"
RST_SUFFIXES = ".rst", ".rest"
RST_DIRECTIVE = re.compile(r" *\.\. [\w:-]+::")


def split_text(text: str) -> list[Line]:
    lines = []
    offset = len(BOM) if text.startswith(BOM) else 0
    for number, whole_line in enumerate(split_universal_lines(text[offset:]), 1):
        content = whole_line.rstrip("\r\n")
        lines.append(Line(content.expandtabs(), number, offset, offset + len(content)))
        offset += len(whole_line)
    return lines


def build_outline(path: str, lines: list[Line], enclosure: Enclosure) -> Outline:
    if path.endswith(RST_SUFFIXES):
        enclosure = rst.reserve_line_boundaries(enclosure)
    return Outline(parse_text(path, lines, enclosure), [(line.number, line.text) for line in lines])


def parse_text(
    path: str, lines: list[Line], enclosure: Enclosure, marks: tuple[Mark, ...] = ()
) -> list[Block]:
    """Return blocks that cover all of `lines`. `enclosure` and `marks` are those of their container."""
    return link_neighbours(TextParser(path, lines, enclosure, marks).parse_blocks())


class TextParser:
    """Maps each row to the directive, listing and marks that cover it, and splits where those change."""

    def __init__(self, path: str, lines: list[Line], enclosure: Enclosure, marks: tuple[Mark, ...]) -> None:
        self.path = path
        self.lines = list(lines)
        self.enclosure = enclosure
        self.inherited_marks = marks
        self.directives: dict[int, rst.Region] = {}
        self.code_blocks: dict[int, rst.Region] = {}
        self.literal_rows: set[int] = set()
        literal_regions = []
        for region in rst.find_regions(lines):
            if region.name in rst.PARSED_DIRECTIVES:
                self.directives |= dict.fromkeys(region.rows, region)
                continue
            self.literal_rows.update(region.rows[1:])
            if region.name in rst.CODE_DIRECTIVES:
                self.code_blocks |= dict.fromkeys(region.rows, region)
            elif not region.name:
                literal_regions.append(region)
        listings = list(find_listings(self.lines, path.endswith(ASCIIDOC_SUFFIXES), self.directives))
        self.listings = {row: listing for listing in listings for row in listing.rows}
        for region in literal_regions if not path.endswith((*ASCIIDOC_SUFFIXES, ".tex")) else ():
            header_row, *rows = region.rows
            has_body = rows and lines[rows[0]].is_blank and not all(lines[row].is_blank for row in rows)
            if (
                has_body
                and self.listings.keys().isdisjoint(region.rows)
                and not rst.COMMENT.match(lines[header_row].text)
            ):
                self.code_blocks |= dict.fromkeys(rows, region)
        self.listings_by_opening_row = {listing.rows.start - 1: listing for listing in listings}
        self.marks = self.find_marks()

    def find_marks(self) -> dict[int, tuple[Mark, ...]]:
        marks: defaultdict[int, tuple[Mark, ...]] = defaultdict(tuple)
        for row, line in enumerate(self.lines):
            if row in self.directives:
                continue  # The directive's body is parsed separately.
            if match := match_mark_line(line.text):
                mark = parse_mark(self.path, line.number, match[1])
                if not (covered_rows := self.find_covered_rows(row)):
                    raise make_misplaced_mark_error(self.path, mark, BEFORE_A_SESSION)
                for covered_row in covered_rows:
                    marks[covered_row] += (mark,)
            elif row not in self.listings and not line.text.lstrip().startswith(
                (PROMPT, CONTINUATION_PROMPT)
            ):
                reject_mark_after_text(self.path, line.number, line.text)
        return marks

    def find_covered_rows(self, mark_row: int) -> range:
        lines, start = self.lines, mark_row + 1
        if listing := self.listings.get(mark_row):
            return range(start, listing.rows.stop)
        while start < len(lines) and start not in self.listings_by_opening_row and is_preamble(lines[start]):
            start += 1
        if listing := self.listings_by_opening_row.get(start):
            return listing.rows
        stop = next((row for row in range(start, len(lines)) if lines[row].is_blank), len(lines))
        if start == stop or lines[start].is_prompt:
            return range(start, stop)
        if RST_DIRECTIVE.match(lines[start].text):
            return range(start, rst.find_indented_rows(lines, start).stop)
        if lines[stop - 1].text.rstrip().endswith("::"):
            return rst.find_indented_rows(lines, stop - 1)
        return range(start, stop)

    def split_rows(self) -> Iterator[range]:
        """Yield the rows of each block. Outside a listing or a directive, a blank line starts a block."""
        paragraph_count = 0

        def get_key(row: int) -> object:
            nonlocal paragraph_count
            if row in self.directives:
                return self.directives[row]
            if row not in self.listings and self.lines[row].is_blank:
                paragraph_count += 1
            return self.listings.get(row), self.marks.get(row), self.code_blocks.get(row), paragraph_count

        for _, group in groupby(range(len(self.lines)), get_key):
            rows = list(group)
            yield range(rows[0], rows[-1] + 1)

    def parse_blocks(self) -> Iterator[Block]:
        for region, row_ranges in groupby(self.split_rows(), lambda rows: self.code_blocks.get(rows.start)):
            blocks = map(self.parse_block, row_ranges)
            if region is None:
                yield from blocks
                continue
            header, *lines = self.lines[region.rows.start : region.rows.stop]
            children = link_neighbours(blocks)
            if region.name:
                block = rst.parse_directive([header, *lines], self.enclosure)
                block = replace(block, kind="listing", label=block.info.lower())
            else:
                block = rst.parse_literal_block(lines, self.enclosure)
            yield replace(block, marks=children[0].marks, children=children)

    def parse_block(self, rows: range) -> Block:
        lines = self.lines[rows.start : rows.stop]
        marks = (*self.inherited_marks, *self.marks.get(rows.start, ()))
        listing = self.listings.get(rows.start)
        if rows.start in self.directives:
            is_literal = rows.start in self.literal_rows or listing is not None
            return replace(rst.parse_directive(lines, self.enclosure), marks=marks, is_literal=is_literal)
        previous_line = self.lines[max(rows.start - 1, 0)]
        indent = min((line.indent for line in lines if not line.is_blank), default=0)
        block = Block(
            kind="paragraph",
            lines=range(lines[0].number, lines[-1].number + 1),
            body=lines,
            anchor=previous_line._replace(text=" " * indent, start=previous_line.end),
            enclosure=self.enclosure,
            is_literal=rows[-1] in self.literal_rows,
            marks=marks,
            following_text="".join(line.text.strip() for line in self.lines[rows.stop : rows.stop + 2]),
        )
        if listing is None:
            return block
        closing_pattern, markup_pattern, reserved_strings = listing.delimiter
        return replace(
            block,
            kind="listing",
            label=listing.language,
            info=listing.attributes,
            title=listing.title,
            lines=range(block.lines.start - 1, block.lines.stop),
            enclosure=self.enclosure._replace(
                is_delimited=True,
                closing_pattern=closing_pattern,
                markup_pattern=markup_pattern,
                reserved_strings=(*self.enclosure.reserved_strings, *reserved_strings),
            ),
        )


def is_preamble(line: Line) -> bool:
    """Return whether `line` may be between a mark and its block."""
    return bool(line.is_blank or match_mark_line(line.text) or ASCIIDOC_METADATA.fullmatch(line.text))

"""Find stale quotations next to a quoted block by their similarity to the adjacent output lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple
lazy from difflib import SequenceMatcher

from geomcli.prose.line_index import ScopedLineIndex
from geomcli.prose.outputs import ChapterOutput
from geomcli.prose.results import Quotation, QuotationResult
from geomcli.prose.text import ProseText, is_blank
from geomcli.prose.tokens import parse_key

MIN_SIMILARITY = 0.6
MAX_SOURCE_LOCATIONS = 10
MAX_COMPARED_CHARACTERS = 300
NON_OUTPUT_LINE = re.compile(r"\.\.\.|[…⋮¦]|^(?:```|~~~|\\begin|\\end|>>>|\$ )|\bprint\w*\(")


class OutputLocation(NamedTuple):
    output: ChapterOutput
    lines: list[str]  # `output.old_lines` or `output.new_lines`
    row: int


def check_adjacent_lines(
    text: ProseText, block: list[Quotation], index: ScopedLineIndex, matched_rows: set[int]
) -> Iterator[QuotationResult]:
    """Yield the stale lines above and below `block`, and add every row that matches to `matched_rows`."""
    for quotation, direction in (block[0], -1), (block[-1], 1):
        if not quotation.is_standalone or not quotation.is_delimited:
            continue
        row = text.find_row(quotation.start)
        prefix = text.view[text.line_offsets[row] : quotation.start].strip().removeprefix("\ufeff")
        next_row = row + direction
        if not 0 <= next_row < len(text.lines) or next_row in matched_rows or is_blank(text.lines[next_row]):
            continue
        candidates = (
            list(compare_adjacent_lines(text, row, direction, prefix, matched_rows, location))
            for location in list_source_locations(quotation, index)[:MAX_SOURCE_LOCATIONS]
        )
        # If the line is printed several times, use the occurrence whose adjacent lines match best.
        best = min(
            candidates,
            key=lambda results: (not results, sum(result.is_stale for result in results)),
            default=[],
        )
        matched_rows.update(text.find_row(result.start) for result in best)
        yield from (result for result in best if result.is_stale)


def list_source_locations(quotation: Quotation, index: ScopedLineIndex) -> list[OutputLocation]:
    """Return the output lines that equal `quotation`, or else those that have its template."""
    locations = []
    limit = MAX_SOURCE_LOCATIONS // 2
    for output, rows in index.find_by_key(quotation.key).items():
        locations += [OutputLocation(output, output.new_lines, row) for row in rows.new[:limit]]
        if output.is_changed and output.change.new:  # Bound lines that were removed have no neighbours.
            locations += [OutputLocation(output, output.old_lines, row) for row in rows.old[:limit]]
    return locations or [
        OutputLocation(output, output.new_lines, row)
        for output, row in index.find_new_rows(quotation.template)
    ]


def compare_adjacent_lines(
    text: ProseText, row: int, direction: int, prefix: str, matched_rows: set[int], source: OutputLocation
) -> Iterator[QuotationResult]:
    """Advance from `row` and `source` in `direction`, and yield a result while the lines are similar."""
    output, lines, output_row = source
    is_new_version = lines is output.new_lines
    while True:
        row += direction
        output_row += direction
        if not (0 <= row < len(text.lines) and 0 <= output_row < len(lines)):
            return
        line, printed = text.lines[row].strip(), lines[output_row].strip()
        quoted = line.removeprefix(prefix).strip()
        is_unrelated = not line.startswith(prefix) or (NON_OUTPUT_LINE.search(quoted) and quoted != printed)
        if row in matched_rows or not quoted or is_unrelated:
            return
        start = text.view.index(quoted, text.line_offsets[row])
        end = start + len(quoted)
        if parse_key(quoted) == parse_key(printed):
            # A line that equals the old output is stale if the new output lacks it.
            is_removed = not is_new_version and lines[output_row] not in output.new_lines
            yield QuotationResult(
                output.name, start, end, is_removed, old_output=printed if is_removed else None
            )
        elif is_similar(quoted, printed):
            replacements = (printed,) if is_new_version else ()
            yield QuotationResult(output.name, start, end, is_stale=True, replacements=replacements)
        else:
            return


def is_similar(first: str, second: str) -> bool:
    limit = MAX_COMPARED_CHARACTERS
    return SequenceMatcher(None, first[:limit], second[:limit], autojunk=False).ratio() >= MIN_SIMILARITY

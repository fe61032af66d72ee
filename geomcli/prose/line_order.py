"""Detect consecutive quoted lines that are each printed, but are not adjacent in the output."""

from itertools import islice, pairwise

from geomcli.prose.line_index import MAX_CANDIDATE_ROWS, ScopedLineIndex, iterate_new_rows
from geomcli.prose.outputs import ChapterOutput
from geomcli.prose.results import Quotation, QuotationResult
from geomcli.prose.tokens import LineKey, parse_key, parse_template

MAX_TABLE_ROWS = 1000  # A longer table is assumed to contain the quoted row.


def mark_nonadjacent_lines(
    block: list[Quotation], results: list[QuotationResult], index: ScopedLineIndex
) -> None:
    """Mark one line of each nonadjacent pair as stale in `results`, which is parallel to `block`."""

    def check_line(line_index: int, direction: int) -> QuotationResult | None:
        quotation = block[line_index]
        result = check_adjacency(block[line_index - direction], quotation, direction, index)
        # If the line is adjacent to the one on its other side, the author only omitted lines here.
        next_index = line_index + direction
        if (
            result
            and 0 <= next_index < len(block)
            and is_adjacent(block[next_index], quotation, -direction, index)
        ):
            return None
        return result

    for above, below in pairwise(range(len(block))):
        if results[above].is_stale or results[below].is_stale:
            continue
        if result := check_line(below, 1):
            results[below] = result
        elif result := check_line(above, -1):
            results[above] = result


def is_adjacent(anchor: Quotation, quotation: Quotation, direction: int, index: ScopedLineIndex) -> bool:
    locations = iterate_new_rows(index.find_by_key(anchor.key))
    return any(
        list_conflicting_lines(output, row, direction, quotation.key) is None for output, row in locations
    )


def check_adjacency(
    anchor: Quotation, quotation: Quotation, direction: int, index: ScopedLineIndex
) -> QuotationResult | None:
    """Return a stale result if the output has the template of `quotation` with other values next to `anchor`.

    `direction` is 1 if `quotation` is below `anchor`, and -1 if it is above.
    """
    locations = list(iterate_new_rows(index.find_by_key(anchor.key)))
    if anchor.template == quotation.template or len(locations) == MAX_CANDIDATE_ROWS:
        return None  # Rows of one table may be quoted in any order.
    result = None
    for output, row in locations:
        conflicts = list_conflicting_lines(output, row, direction, quotation.key)
        if conflicts is None:
            return None
        if conflicts and not result:
            result = quotation.make_stale_result(output.name, (conflicts[0].strip(),))
    return result


def list_conflicting_lines(output: ChapterOutput, row: int, direction: int, key: LineKey) -> list[str] | None:
    """Return the new lines next to `row` with the template of `key`, or None if one may equal `key`."""
    rows = range(row + 1, len(output.new_lines)) if direction > 0 else range(row - 1, -1, -1)
    conflicts: list[str] = []
    for line in islice(filter(None, map(output.new_lines.__getitem__, rows)), MAX_TABLE_ROWS):
        if parse_template(line) != key[0]:
            break
        if parse_key(line) == key:
            return None
        conflicts.append(line)
    return conflicts if len(conflicts) < MAX_TABLE_ROWS else None

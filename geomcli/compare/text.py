"""Compares text line by line."""

from itertools import islice, zip_longest

from geomcli.compare import Diff
from geomcli.compare.invisible_differences import explain_difference
from geomcli.core.diagnostics import LineDifference
from geomcli.core.diff import find_hunks
from geomcli.core.document import Snapshot
from geomcli.core.masks import Masks, keep_varying_lines, mask_text
from geomcli.core.source_text import split_lines


def reconcile(snapshot: Snapshot, expected: str, actual: str, masks: Masks) -> str:
    merged = keep_varying_lines(expected, actual, masks)
    # A mask can cover the text around an ellipsis, so the unmasked texts are compared too.
    is_equivalent = (
        merged == expected
        or any(snapshot.matches(expected, text) for text in {actual, merged})
        or snapshot.matches(mask_text(expected, masks), mask_text(merged, masks))
    )
    return expected if is_equivalent else merged


def diff(snapshot: Snapshot, expected: str, actual: str, max_count: int | None) -> Diff:
    old, new = split_lines(expected), split_lines(actual)
    differences: list[LineDifference] = []
    count = 0
    for removed, added in find_hunks(old, new):
        count += max(len(removed), len(added))
        remaining = None if max_count is None else max_count - len(differences)
        for old_row, new_row in islice(zip_longest(removed, added), remaining):
            line = snapshot.get_line(removed.stop if old_row is None else old_row)
            differences.append(LineDifference(line, get_row(old, old_row), get_row(new, new_row)))
    return Diff(tuple(differences), count, explain_difference(expected, actual, old, new))


def get_row(lines: list[str], row: int | None) -> str | None:
    return None if row is None else lines[row]

"""Map each row of an old output to its row in the new output, where the mapping is unambiguous."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile

from geomcli.core.diff import find_hunks
from geomcli.prose.tokens import LineTemplate, is_summary, list_words, parse_key, parse_template, parse_values

MAX_REWORDED_HUNK_LINES = 30  # Pairing reworded lines takes quadratic time.
REWORDED_SIMILARITY_THRESHOLD = 0.5
NO_ROW = -1

ColumnCounts = list[Counter[str]]  # for each column of a table, the frequency of each value


def hash_template(line: str) -> int:
    """Return the hash by which `line` is aligned: of its template, or of the name of a SUMMARY line."""
    template = parse_template(line)
    return hash(template[: template.index(":")] if is_summary(template) else template)


class LineAlignment:
    """A diff of `old_lines` and `new_lines` by template, which ignores their values."""

    def __init__(self, old_lines: list[str], new_lines: list[str]) -> None:
        self.old_lines, self.new_lines = old_lines, new_lines
        self.old_hashes = [hash_template(line) for line in old_lines]
        self.new_hashes = [hash_template(line) for line in new_lines]
        # The candidate new row for each old row; `map_row` decides whether it is certain.
        self.aligned_rows = [NO_ROW] * len(old_lines)
        self.hunks = list(find_hunks(self.old_hashes, self.new_hashes))
        sentinel_hunk = range(len(old_lines), len(old_lines)), range(len(new_lines), len(new_lines))
        old_row = new_row = 0
        for removed, added in [*self.hunks, sentinel_hunk]:
            self.aligned_rows[old_row : removed.start] = range(new_row, added.start)
            old_row, new_row = removed.stop, added.stop
        self.reordered_rows = self.find_reordered_rows()
        for removed, added in self.hunks:
            self.align_reworded_lines(removed, added)
        self.reordered_column_rows = self.find_rows_with_reordered_columns()
        self.column_counts: dict[int, tuple[ColumnCounts, ColumnCounts]] = {}

    def find_reordered_rows(self) -> range:
        """Return the range of old rows within which lines moved, so that position does not identify them."""
        old, new = self.old_hashes, self.new_hashes
        removed_hashes = {old[row] for removed, _ in self.hunks for row in removed}
        added_hashes = {new[row] for _, added in self.hunks for row in added}
        moved = (removed_hashes & added_hashes) - {hash_template("")}
        affected = [
            removed
            for removed, added in self.hunks
            if not moved.isdisjoint([*old[removed.start : removed.stop], *new[added.start : added.stop]])
        ]
        return range(affected[0].start, affected[-1].stop) if affected else range(0)

    def align_reworded_lines(self, removed: range, added: range) -> None:
        """Align each `removed` row with an `added` row if they are similar and each other's best match."""
        if max(len(removed), len(added)) > MAX_REWORDED_HUNK_LINES:
            return
        scores = {
            (old, new): compute_similarity(self.old_lines[old], self.new_lines[new])
            for old in removed
            for new in added
        }
        pairs = [
            (old, new)
            for (old, new), score in scores.items()
            if score > REWORDED_SIMILARITY_THRESHOLD
            and all(scores[old, other] < score for other in added if other != new)
            and all(scores[other, new] < score for other in removed if other != old)
        ]
        if [new for _, new in pairs] == sorted(new for _, new in pairs):
            for old, new in pairs:
                self.aligned_rows[old] = new

    @cached_property
    def rows_by_hash(self) -> dict[int, tuple[list[int], list[int]]]:
        """The old and the new rows of each template hash."""
        rows: dict[int, tuple[list[int], list[int]]] = {}
        for version, hashes in enumerate((self.old_hashes, self.new_hashes)):
            for row, template_hash in enumerate(hashes):
                rows.setdefault(template_hash, ([], []))[version].append(row)
        return rows

    def find_rows_with_reordered_columns(self) -> set[int]:
        """Return the old rows of the tables whose header has the same words in a new order."""
        rows: set[int] = set()
        for removed, added in self.hunks:
            templates = (parse_template(self.new_lines[row]) for row in added)
            headers = {tuple(sorted(template)) for template in templates if "" not in template}
            for row in removed:
                if self.old_lines[row] and tuple(sorted(parse_template(self.old_lines[row]))) in headers:
                    below = range(row + 1, len(self.old_lines))
                    rows.update(takewhile(lambda other: self.old_lines[other] and other not in rows, below))
        return rows

    def map_row(self, row: int) -> int | None:
        """Return the new row of the old `row`, or None if it was removed or is ambiguous."""
        new_row = self.aligned_rows[row]
        if new_row == NO_ROW or row in self.reordered_rows or row in self.reordered_column_rows:
            return None
        old_hash, new_hash = self.old_hashes[row], self.new_hashes[new_row]
        old_rows, new_rows = self.rows_by_hash[old_hash]
        if self.old_lines[row] == self.new_lines[new_row] or len(old_rows) == len(new_rows) == 1:
            return new_row
        if old_hash != new_hash:
            # A reworded line is mapped only if neither template occurs in the other version.
            return new_row if not new_rows and not self.rows_by_hash[new_hash][0] else None
        return new_row if self.is_same_table_row(row, new_row, len(old_rows) == len(new_rows)) else None

    def is_same_table_row(self, old_row: int, new_row: int, has_same_row_count: bool) -> bool:
        """Return whether `new_row` is the same record as `old_row`.

        Any column may be the table's key, so no unique value may have moved to another row.
        """
        shares_unique_value = shares_label = False
        change_count = 0
        values = parse_values(self.old_lines[old_row]), parse_values(self.new_lines[new_row])
        counts = self.count_column_values(self.old_hashes[old_row])
        for old, new, old_counts, new_counts in zip(*values, *counts, strict=False):
            if old == new:
                shares_unique_value |= old_counts[old] == new_counts[old] == 1
                shares_label |= len(old_counts) > 1
            elif (old_counts[old] == 1 and new_counts[old]) or (new_counts[new] == 1 and old_counts[new]):
                return False
            else:
                change_count += 1
        # A row in which every value changed may be a different record at the same index.
        return shares_unique_value or (has_same_row_count and (shares_label or change_count == 1))

    def count_column_values(self, template_hash: int) -> tuple[ColumnCounts, ColumnCounts]:
        """Return the old and the new value frequencies of the lines with `template_hash`."""
        if template_hash not in self.column_counts:
            counts: tuple[ColumnCounts, ColumnCounts] = [], []
            versions = self.old_lines, self.new_lines
            for counters, lines, rows in zip(counts, versions, self.rows_by_hash[template_hash], strict=True):
                for row in rows:
                    values = parse_values(lines[row])
                    counters += [Counter() for _ in values[len(counters) :]]
                    for counter, value in zip(counters, values, strict=False):
                        counter[value] += 1
            self.column_counts[template_hash] = counts
        return self.column_counts[template_hash]

    def map_row_range(self, rows: range) -> range | None:
        """Return the new rows that replace the old `rows`, or None if they are ambiguous."""
        if len(rows) == 1:
            new_row = self.map_row(rows.start)
            return None if new_row is None else range(new_row, new_row + 1)
        first, last = self.map_boundary(rows, rows[0], -1), self.map_boundary(rows, rows[-1], 1)
        return None if first is None or last is None or first > last else range(first, last + 1)

    def map_boundary(self, rows: range, row: int, direction: int) -> int | None:
        """Return the new row for `row`, the first (`direction` -1) or last (1) of the old `rows`."""
        old, new = self.old_hashes, self.new_hashes
        outside_row = row + direction
        new_row = self.aligned_rows[row]
        if new_row == NO_ROW or row in self.reordered_rows:
            # `row` cannot be mapped, but the adjacent row outside the block may be.
            if not 0 <= outside_row < len(old):
                return 0 if direction < 0 else None
            new_outside_row = self.map_row(outside_row)
            return None if new_outside_row is None else new_outside_row - direction
        inward_rows = range(row, rows[-1] + 1) if direction < 0 else range(row, rows[0] - 1, -1)
        table_stop = next((other for other in inward_rows if old[other] != old[row]), inward_rows.stop)
        is_partial_table = any(
            0 <= end < len(old) and old[end] == old[row] for end in (outside_row, table_stop)
        )
        if abs(table_stop - row) < 2 or is_partial_table:
            return self.map_row(row)
        # A complete table maps to the complete new table, even if rows were moved or added.
        while 0 <= new_row + direction < len(new) and new[new_row + direction] == new[new_row]:
            new_row += direction
        return new_row


def compute_similarity(old_line: str, new_line: str) -> float:
    """Return the Dice coefficient of the lines' words and values, plus 0.5 if long values are equal."""
    (old_template, old_values), (new_template, new_values) = parse_key(old_line), parse_key(new_line)
    old_terms, new_terms = collect_terms(old_template, old_values), collect_terms(new_template, new_values)
    has_same_values = old_values == new_values and len("".join(old_values)) >= 4
    coefficient = 2 * len(old_terms & new_terms) / max(len(old_terms) + len(new_terms), 1)
    return coefficient + (0.5 if has_same_values else 0)


def collect_terms(template: LineTemplate, values: Sequence[str]) -> set[str]:
    return {*list_words(template), *values}

"""Aligns two lists of lines in linear time. difflib and edit distance are quadratic on long outputs."""

from collections.abc import Hashable, Iterator, Sequence


def find_hunks(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[range, range]]:
    """Yield each index range of `old` with the index range of `new` that replaces it."""
    old_index = new_index = 0
    while True:
        limit = min(len(old) - old_index, len(new) - new_index)
        equal_count = next((k for k in range(limit) if old[old_index + k] != new[new_index + k]), limit)
        old_index, new_index = old_index + equal_count, new_index + equal_count
        if old_index == len(old) and new_index == len(new):
            return
        old_end, new_end = find_hunk_end(old, new, old_index, new_index)
        yield range(old_index, old_end), range(new_index, new_end)
        old_index, new_index = old_end, new_end


def find_hunk_end(
    old: Sequence[Hashable], new: Sequence[Hashable], old_start: int, new_start: int
) -> tuple[int, int]:
    """Return the indexes of the nearest pair of equal lines, in time linear in the hunk's length."""
    following = old[old_start + 1 : old_start + 3]
    if following and following == new[new_start + 1 : new_start + 3]:
        return old_start + 1, new_start + 1
    old_indexes: dict[Hashable, int] = {}
    new_indexes: dict[Hashable, int] = {}
    for offset in range(max(len(old) - old_start, len(new) - new_start)):
        old_index, new_index = old_start + offset, new_start + offset
        old_line = old[old_index] if old_index < len(old) else None
        new_line = new[new_index] if new_index < len(new) else None
        if old_line == new_line:
            return old_index, new_index
        if old_line is not None:
            if old_line in new_indexes:
                return old_index, new_indexes[old_line]
            old_indexes.setdefault(old_line, old_index)
        if new_line is not None:
            if new_line in old_indexes:
                return old_indexes[new_line], new_index
            new_indexes.setdefault(new_line, new_index)
    return len(old), len(new)

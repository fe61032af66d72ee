"""Searches a prose view, in which spaces replace everything that is not prose."""

import re
from collections.abc import Iterator

BLANK_RUN = re.compile(" {256,}")


def find_matches(pattern: re.Pattern[str], view: str) -> Iterator[re.Match[str]]:
    """Like `finditer`, but skip long runs of spaces: a notebook's images leave megabytes of them."""
    start = 0
    for blank in BLANK_RUN.finditer(view):
        yield from pattern.finditer(view, start, blank.start() + 1)
        start = blank.end()
    yield from pattern.finditer(view, start)

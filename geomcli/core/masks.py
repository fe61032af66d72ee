"""Masks text that varies between runs, so that any two matches of one pattern compare equal."""

import re
from collections.abc import Iterator, Sequence

from geomcli.core.diff import find_hunks
from geomcli.core.source_text import get_line_ending, split_lines

# The digits of an address, before the `>` that closes a repr. `find_spans` also requires the `<`.
ADDRESS = re.compile(r"(?<= at 0x)[0-9a-fA-F]++(?=(?:[^<>]|<[^<>]{0,200}>){0,500}+(?<![-= ])>)")
# A match is masked by a lone surrogate, which decoded output cannot contain.
FIRST_MASK_CODE_POINT = 0xD800

type Masks = Sequence[re.Pattern[str]]


def mask_line(line: str, patterns: Masks) -> str:
    """Replace each match with its pattern's mask. Overlapping matches get the mask of the first."""
    text = line.rstrip("\r\n")
    # Every pattern searches the original text, so that one pattern's mask cannot break another's match.
    spans = [(*span, index) for index, pattern in enumerate(patterns) for span in find_spans(text, pattern)]
    pieces: list[str] = []
    offset = 0
    for start, end, index in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= offset:
            pieces += text[offset:start], chr(FIRST_MASK_CODE_POINT + index)
        offset = max(offset, end)
    return "".join(pieces) + text[offset:] + get_line_ending(line)


def find_spans(text: str, pattern: re.Pattern[str]) -> list[tuple[int, int]]:
    start = text.find("<") if pattern is ADDRESS else 0
    return [match.span() for match in pattern.finditer(text, start) if match[0]] if start >= 0 else []


def mask_text(text: str, patterns: Masks) -> str:
    return "".join([mask_line(line, patterns) for line in split_lines(text)]) if patterns else text


def keep_varying_lines(expected: str, actual: str, patterns: Masks) -> str:
    """Return `actual`, with the line of `expected` wherever the two are equal after masking."""
    if not patterns or expected == actual:
        return actual
    old, new = split_lines(expected), split_lines(actual)
    merged: list[str] = []
    old_index = 0
    masked_old, masked_new = ([mask_line(line, patterns) for line in side] for side in (old, new))
    for removed, added in find_hunks(masked_old, masked_new):
        merged += old[old_index : removed.start] + new[added.start : added.stop]
        old_index = removed.stop
    return "".join(merged + old[old_index:])


def find_varying_rows(text: str, patterns: Masks) -> Iterator[int]:
    if patterns:
        yield from (row for row, line in enumerate(split_lines(text)) if mask_line(line, patterns) != line)

"""Decides whether a listing is an excerpt of a source file, and computes the lines that it should show."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from textwrap import dedent
from typing import NamedTuple
lazy from difflib import SequenceMatcher

COMMENT_START = r"(?:#+|//+|--|;+|%+|/\*|<!--|\{#|\(\*|\.\.)"
COMMENT_END = r"(?:\*/|-->|#\}|\*\))"
CALLOUT = re.compile(
    rf"(?<!\s)\s+(?:{COMMENT_START} ?)?(?:<(?:\d+|\.)> ?)+$|(?<!\s)\s+{COMMENT_START} \(\d+\)!?$"
)
ELLIPSIS = r"(?:\.\.\.|…|\[\.\.\.\]|--snip--)"
ELISION = re.compile(rf"{ELLIPSIS}|{COMMENT_START}\s*{ELLIPSIS}.*")  # A comment may go on: `# ... omitted`.


class CodeLine(NamedTuple):
    """A nonblank line."""

    key: str  # without indentation and callouts
    indent: int
    row: int


class Excerpt(NamedTuple):
    texts: list[str]
    is_certain: bool  # Each changed part has its old first and last line, and no callout is lost.


def split_callout(text: str) -> tuple[str, str]:
    text = text.rstrip()
    match = CALLOUT.search(text) if text.endswith((">", ")", "!")) else None
    return (text[: match.start()], match[0]) if match else (text, "")


def list_code_lines(texts: Sequence[str]) -> list[CodeLine]:
    codes = (split_callout(text)[0] for text in texts)
    return [
        CodeLine(code.strip(), len(code.expandtabs()) - len(code.expandtabs().lstrip()), row)
        for row, code in enumerate(codes)
        if code
    ]


def split_at_elisions(lines: Sequence[CodeLine]) -> list[list[CodeLine]]:
    groups = groupby(lines, lambda line: bool(ELISION.fullmatch(line.key)))
    return [list(group) for is_elision, group in groups if not is_elision]


def rank_indents(lines: Sequence[CodeLine]) -> list[int]:
    """Indentation may be shifted or scaled, but a line must stay in its block."""
    ranks = {indent: rank for rank, indent in enumerate(sorted({line.indent for line in lines}))}
    return [ranks[line.indent] for line in lines]


class SourceCode:
    """An index is a position in `lines`, and a row one in `texts`."""

    def __init__(self, text: str) -> None:
        self.texts = re.split(r"\r?\n", text.removeprefix("\ufeff"))
        if not self.texts[-1]:
            self.texts.pop()

    @cached_property
    def lines(self) -> list[CodeLine]:
        return list_code_lines(self.texts)

    @cached_property
    def keys(self) -> list[str]:
        return [line.key for line in self.lines]

    @cached_property
    def indexes_by_key(self) -> dict[str, list[int]]:
        indexes: dict[str, list[int]] = {}
        for index, key in enumerate(self.keys):
            indexes.setdefault(key, []).append(index)
        return indexes

    def find_part(self, part: Sequence[CodeLine], start: int) -> range | None:
        """Return the indexes of the first occurrence of `part` from `start` on."""
        keys = [line.key for line in part]
        offset = min(range(len(keys)), key=lambda offset: len(self.indexes_by_key.get(keys[offset], ())))
        for index in self.indexes_by_key.get(keys[offset], ()):
            first, stop = index - offset, index - offset + len(keys)
            has_same_keys = first >= start and self.keys[first:stop] == keys
            if has_same_keys and rank_indents(self.lines[first:stop]) == rank_indents(part):
                return range(first, stop)
        return None

    def contains(self, parts: Sequence[Sequence[CodeLine]]) -> bool:
        start = 0
        for part in parts:
            if not (indexes := self.find_part(part, start)):
                return False
            start = indexes.stop
        return True

    def find_by_ends(self, part: Sequence[CodeLine], start: int) -> range | None:
        """Return the indexes between the first and the last line of `part`, if both are unique."""
        first, last = (self.indexes_by_key.get(line.key, []) for line in (part[0], part[-1]))
        is_unique = len(first) == len(last) == 1 and start <= first[0] <= last[0]
        return range(first[0], last[0] + 1) if is_unique else None

    def find_closest(self, part: Sequence[CodeLine], start: int) -> range | None:
        keys = [line.key for line in part]
        # The rarest line that the source still has shows where to search.
        offsets = (
            offset for offset, key in enumerate(keys) if self.indexes_by_key.get(key, [-1])[-1] >= start
        )
        offset = min(offsets, key=lambda offset: len(self.indexes_by_key[keys[offset]]), default=None)
        if offset is None:
            return None
        anchor = next(index for index in self.indexes_by_key[keys[offset]] if index >= start)
        low = max(anchor - offset - len(keys), start)
        window = self.keys[low : anchor - offset + 2 * len(keys)]
        if not (matches := SequenceMatcher(None, keys, window).get_matching_blocks()[:-1]):
            return None
        first, last = matches[0], matches[-1]
        return range(
            max(low + first.b - first.a, start), min(low + last.b + len(keys) - last.a, len(self.keys))
        )

    def get_texts(self, indexes: range) -> list[str]:
        rows = slice(self.lines[indexes[0]].row, self.lines[indexes[-1]].row + 1)
        return [text.rstrip() for text in self.texts[rows]]


def update_excerpt(texts: Sequence[str], source: SourceCode, is_whole: bool) -> Excerpt | None:
    """Return what the listing `texts` should show, or None if no similar lines remain in `source`."""
    lines = list_code_lines(texts)
    new_texts: list[str] = []
    row, start, is_certain = 0, 0, True
    for part in [lines] if is_whole else split_at_elisions(lines):
        if not is_whole and (indexes := source.find_part(part, start)):
            start = indexes.stop
            continue
        indexes = range(len(source.lines)) if is_whole else source.find_by_ends(part, start)
        is_certain &= bool(indexes)
        if not (indexes := indexes or source.find_closest(part, start)):
            return None
        old_texts = texts[part[0].row : part[-1].row + 1]
        replacement = list(apply_listing_format(old_texts, source.get_texts(indexes)))
        is_certain &= list_callouts(old_texts) <= list_callouts(replacement)
        new_texts += *texts[row : part[0].row], *replacement
        row, start = part[-1].row + 1, indexes.stop
    return Excerpt([*new_texts, *texts[row:]], is_certain)


def list_callouts(texts: Sequence[str]) -> set[str]:
    return {split_callout(text)[1].strip() for text in texts} - {""}


def apply_listing_format(old_texts: Sequence[str], new_texts: Sequence[str]) -> Iterator[str]:
    """Give `new_texts` the indentation of `old_texts`, and the callouts of its unchanged lines."""
    margin = min((text[: len(text) - len(text.lstrip())] for text in old_texts if text.strip()), key=len)
    callouts: dict[str, list[str]] = {}
    for code, callout in map(split_callout, reversed(old_texts)):
        callouts.setdefault(code.strip(), []).append(callout)
    for text in dedent("\n".join(new_texts)).split("\n"):
        code, callout = split_callout(text)
        old_callout = (callouts.get(code.strip()) or [""]).pop()
        yield text and margin + code + (callout or old_callout)

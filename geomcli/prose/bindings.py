"""Finds the bound lines that an output no longer prints, and the numbers that still cite them."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from geomcli.core.lock import Binding, BindingKey
from geomcli.prose.numbers import Reading, Spelling, list_readings, parse_spelling
from geomcli.prose.output_numbers import Field, find_output_numbers, parse_float
from geomcli.prose.outputs import ChapterOutput
from geomcli.prose.records import parse_words


class BoundLine(NamedTuple):
    key: BindingKey
    chapter_name: str
    line: str
    copy_count: int


class BoundValue(NamedTuple):
    """A number in a bound line, with the outputs in which that line should hold."""

    bound: BoundLine
    field: Field
    literal: str
    outputs: tuple[ChapterOutput, ...]
    is_moved: bool  # The line may belong to none of `outputs`: its sentence seems to have moved here.

    def is_cited_by(self, spelling: Spelling, reading: Reading) -> bool:
        """A short spelling counts only for a number that is known to have been cited in these chapters."""
        was_cited = spelling.key == self.bound.key[1] or not (self.is_moved or is_quotation(self.bound))
        return (was_cited or spelling.is_distinctive) and spelling.find_reading(self.literal) == reading

    def is_satisfied(self, reading: Reading) -> bool:
        line, copy_count = self.bound.line, self.bound.copy_count
        return any(
            output.records.has_matching_value(line, copy_count, self.field, reading)
            for output in self.outputs
        )

    def is_relabelled(self, binding: Binding) -> bool:
        """Return whether its words are gone, and exactly one line, not yet in `binding`, prints its value."""
        words, outputs = parse_words(self.bound.line), [output.records for output in self.outputs]
        bound_lines = {line for lines in binding.lines.values() for line in lines}
        return (
            bool(words)
            and all(words not in records.lines_by_words for records in outputs)
            and sum(records.literal_counts[self.literal] for records in outputs) == 1
            and not any(line in records.line_counts for line in bound_lines for records in outputs)
        )


def list_bound_lines(key: BindingKey, chapter_name: str, lines: Iterable[str]) -> list[BoundLine]:
    return [BoundLine(key, chapter_name, line, count) for line, count in Counter(lines).items()]


def is_quotation(bound: BoundLine) -> bool:
    return parse_spelling(bound.key[1]) is None


def list_bound_values(
    bound: BoundLine, outputs: tuple[ChapterOutput, ...], is_moved: bool
) -> Iterator[BoundValue]:
    """Yield the numbers of a line that its binding is about: the cited one, or all of a quotation."""
    spelling = parse_spelling(bound.key[1])
    for pattern_index, column, literal in find_output_numbers(bound.line):
        if spelling is None or spelling.find_reading(literal):
            yield BoundValue(bound, Field(pattern_index, column), literal, outputs, is_moved)


class ValueIndex:
    """Numbers of bound lines, sorted by value."""

    def __init__(self, values: Iterable[BoundValue]) -> None:
        self.values: Sequence[BoundValue] = sorted(values, key=lambda value: parse_float(value.literal))
        self.floats = [parse_float(value.literal) for value in self.values]

    def find_cited(self, spelling: Spelling) -> Iterator[tuple[BoundValue, Reading]]:
        """Yield the values that `spelling` cites, each with the reading by which it does."""
        if not self.values or (not spelling.is_distinctive and spelling.significant_digit_count < 2):
            return
        for reading in list_readings(spelling):
            start, stop = bisect_left(self.floats, reading.low), bisect_right(self.floats, reading.high)
            yield from (
                (value, reading) for value in self.values[start:stop] if value.is_cited_by(spelling, reading)
            )

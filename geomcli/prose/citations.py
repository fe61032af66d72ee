"""Decides which numbers of a text are citations, and finds the output lines that print them."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from typing import NamedTuple

from geomcli.core.model import NO_STEP
from geomcli.prose.numbers import Reading, Spelling, list_readings
from geomcli.prose.output_numbers import Field, find_output_numbers, parse_float
from geomcli.prose.outputs import ChapterOutput

MAX_INTEGER_DISTANCE_CELLS = 3  # In its own document, an integer cites only an output within this distance.
MAX_MATCH_COUNT = 1000


class PrintedNumber(NamedTuple):
    output: ChapterOutput
    line: str
    step_index: int
    literal: str


class NumberIndex:
    """The current numbers of `outputs`, sorted by value."""

    def __init__(self, outputs: Sequence[ChapterOutput]) -> None:
        self.outputs = outputs
        # Arrays save memory: an output may have millions of numbers.
        values, self.locations = array("d"), array("i")
        for output_index, output in enumerate(outputs):
            for row, line in enumerate(output.records.lines):
                for pattern_index, column, literal in find_output_numbers(line):
                    values.append(parse_float(literal))
                    self.locations.extend((output_index, row, pattern_index, column))
        self.sort_order = array("i", sorted(range(len(values)), key=values.__getitem__))
        self.values = array("d", map(values.__getitem__, self.sort_order))

    def select_numbers(
        self, ranks: Iterable[int], outputs: Container[ChapterOutput]
    ) -> Iterator[PrintedNumber]:
        """Yield the numbers with the values `self.values[rank]` that belong to `outputs`."""
        for rank in ranks:
            start = 4 * self.sort_order[rank]
            if (output := self.outputs[self.locations[start]]) in outputs:
                row, *field = self.locations[start + 1 : start + 4]
                line = output.records.lines[row]
                yield PrintedNumber(
                    output, line, output.records.step_indexes[row], Field(*field).get_literal(line)
                )

    def find_matches(self, spelling: Spelling, outputs: Container[ChapterOutput]) -> list[PrintedNumber]:
        """Return the numbers of `outputs` that round to the likeliest printed reading of `spelling`."""
        for _, readings in groupby(list_binding_readings(spelling), key=lambda reading: reading.plain_digits):
            matches = chain.from_iterable(self.match_reading(reading, outputs) for reading in readings)
            if found := list(islice(matches, MAX_MATCH_COUNT)):
                return found
        return []

    def match_reading(self, reading: Reading, outputs: Container[ChapterOutput]) -> Iterator[PrintedNumber]:
        ranks = range(bisect_left(self.values, reading.low), bisect_right(self.values, reading.high))
        return (number for number in self.select_numbers(ranks, outputs) if reading.matches(number.literal))

    def find_nearest(self, spelling: Spelling, outputs: Container[ChapterOutput]) -> str | None:
        """Return the literal in `outputs` with the least relative difference from `spelling`, if any."""
        candidates = []
        for reading in list_binding_readings(spelling):
            midpoint, rank = (reading.low + reading.high) / 2, bisect_left(self.values, reading.low)
            for ranks in range(rank, len(self.values)), range(rank - 1, -1, -1):
                for number in islice(self.select_numbers(ranks, outputs), 1):
                    if reading.required_symbol in number.literal:
                        distance = abs(parse_float(number.literal) - midpoint) / (abs(midpoint) or 1)
                        candidates.append((distance, number.literal))
        return min(candidates)[1] if candidates else None


def list_binding_readings(spelling: Spelling) -> list[Reading]:
    return [reading for reading in list_readings(spelling) if not reading.is_approximate]


def is_citation(spelling: Spelling, matches: Sequence[PrintedNumber]) -> bool:
    """A short number matches by chance too often, unless only one printed value rounds to it."""
    if spelling.is_distinctive:
        return bool(matches)
    values = set()
    for number in matches if spelling.is_short else ():
        reading = spelling.find_reading(number.literal)
        assert reading
        values.add(f"{parse_float(number.literal) * 10.0**reading.shift:.12g}")  # 0.953 and 95.3% count once.
    return len(values) == 1


def filter_nearest_cell(
    spelling: Spelling, next_step: int, numbers: Sequence[PrintedNumber]
) -> list[PrintedNumber]:
    """Return the `numbers` that the cell nearest to a sentence prints. `next_step` follows the sentence."""

    def compute_distance(step: int) -> float:
        if step == NO_STEP:
            return float("inf")  # A written file ranks after every cell.
        return (
            next_step - step if step < next_step else step - next_step + 1.5
        )  # A preceding cell wins a tie.

    min_distance = min((compute_distance(number.step_index) for number in numbers), default=0)
    if spelling.is_integer and min_distance >= MAX_INTEGER_DISTANCE_CELLS + 1:
        return []
    return [number for number in numbers if compute_distance(number.step_index) == min_distance]

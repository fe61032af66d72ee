"""The current lines of an output, and the rules by which a bound line holds."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from geomcli.core.source_text import encode, normalize_nfc
from geomcli.prose.numbers import Reading
from geomcli.prose.output_numbers import OUTPUT_NUMBER, Field, find_output_numbers
from geomcli.prose.tokens import WORD, LineKey, parse_key

MAX_RECORD_CHARACTERS = 500
# A longer line, such as a JSON document, is split at the first of these separators that suffices.
RECORD_SEPARATORS = re.compile(r"[,;](?!\d{3}\b)"), re.compile(r"[\s,]+")

type Words = tuple[str, ...]


def parse_words(line: str) -> Words:
    return tuple(re.findall(WORD, normalize_nfc(OUTPUT_NUMBER.sub(" ", line))))


def normalize_line(line: str) -> str:
    """Return `line` as the lock stores it."""
    return line.strip() if line.isascii() else encode(line).decode(errors="replace").strip()


def split_records(line: str, depth: int = 0) -> Iterator[str]:
    if len(line) <= MAX_RECORD_CHARACTERS:
        yield normalize_line(line)
    elif depth < len(RECORD_SEPARATORS):
        for part in RECORD_SEPARATORS[depth].split(line):
            yield from split_records(part, depth + 1)


class OutputRecords:
    """The nonblank lines of an output, with very long ones split into fields."""

    def __init__(self, lines: Iterable[tuple[str, int]]) -> None:
        """Each of `lines` comes with the index of the step that printed it."""
        self.lines: list[str] = []
        self.step_indexes: list[int] = []
        self.long_lines: list[str] = []  # A quotation binds a whole line.
        for line, step_index in lines:
            if len(line) > MAX_RECORD_CHARACTERS:
                self.long_lines.append(normalize_line(line))
            for record in filter(None, split_records(line)):
                self.lines.append(record)
                self.step_indexes.append(step_index)
        self.tables: dict[tuple[Words, Field], dict[tuple[str, ...], list[str]]] = {}
        self.key_counts: dict[Words, Counter[LineKey]] = {}

    @cached_property
    def line_counts(self) -> Counter[str]:
        return Counter([*self.lines, *self.long_lines])

    @cached_property
    def lines_by_words(self) -> dict[Words, list[str]]:
        groups = defaultdict(list)
        for line in *self.lines, *self.long_lines:
            groups[parse_words(line)].append(line)
        return dict(groups)

    @cached_property
    def literal_counts(self) -> Counter[str]:
        """For each number, how many distinct lines print it."""
        lines = set(self.lines)
        return Counter(item for line in lines for item in {number[2] for number in find_output_numbers(line)})

    def find_counterparts(self, line: str, field: Field) -> list[str]:
        """Return the lines that correspond to the bound `line`, whatever value they have in `field`.

        They have the same words and, if several lines have those words, the same other numbers.
        """
        words, literals = parse_words(line), field.list_literals(line)
        similar = self.lines_by_words.get(words, [])
        if len(similar) == 1:
            return similar if len(field.list_literals(similar[0])) == len(literals) else []
        if (words, field) not in self.tables:
            table = self.tables[words, field] = {}
            for other in similar:
                table.setdefault(mask_field(field.list_literals(other), field), []).append(other)
        return self.tables[words, field].get(mask_field(literals, field), [])

    def has_matching_value(self, line: str, copy_count: int, field: Field, reading: Reading) -> bool:
        """Return whether the bound `line` still gives `reading`, in each copy that is still printed."""
        counterparts = self.find_counterparts(line, field)
        match_count = sum(reading.matches(field.get_literal(other)) for other in counterparts)
        return match_count >= max(min(copy_count, len(counterparts)), 1)

    def contains_line(self, line: str, copy_count: int) -> bool:
        """Return whether the bound `line` is printed `copy_count` times, apart from spacing."""
        words = parse_words(line)
        similar = self.lines_by_words.get(words, [])
        if words not in self.key_counts:
            self.key_counts[words] = Counter(map(parse_key, similar))
        return self.key_counts[words][parse_key(line)] >= copy_count


def mask_field(literals: list[str], field: Field) -> tuple[str, ...]:
    return tuple("" if column == field.column else literal for column, literal in enumerate(literals))

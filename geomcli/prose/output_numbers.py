"""The numbers that an output line prints."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from geomcli.prose.tokens import normalize_minus

NUMBER_FORMAT = (
    r"(?<![A-Za-z\d_])(?:(?<![.)\]-])[-−])?\d{{1,40}}{thousands}(?:\.\d*)?(?:[eE][-+]?\d{{1,3}})?(?: ?%)?"
)
OUTPUT_NUMBER = re.compile(NUMBER_FORMAT.format(thousands=r"(?:(?:,\d{3}){1,13}(?![\d,]))?"), re.ASCII)
# An output's 30,506.69 may be one number, or two fields of a CSV file. Either may be cited.
PATTERNS = OUTPUT_NUMBER, re.compile(NUMBER_FORMAT.format(thousands=""), re.ASCII)


class Field(NamedTuple):
    """The position of a number within a line."""

    pattern_index: int  # into PATTERNS
    column: int  # among the pattern's matches

    def list_literals(self, line: str) -> list[str]:
        return PATTERNS[self.pattern_index].findall(line)

    def get_literal(self, line: str) -> str:
        return self.list_literals(line)[self.column]


def find_output_numbers(line: str) -> Iterator[tuple[int, int, str]]:
    """Yield the two members of a Field, and the literal, for each number in `line`."""
    literals = OUTPUT_NUMBER.findall(line)
    yield from ((0, column, literal) for column, literal in enumerate(literals))
    if "," in line and any("," in literal for literal in literals):
        literal_set = set(literals)
        fields = enumerate(PATTERNS[1].findall(line))
        yield from ((1, column, literal) for column, literal in fields if literal not in literal_set)


def normalize_literal(literal: str) -> str:
    return normalize_minus(literal).replace(",", "").rstrip(" %")


def parse_float(literal: str) -> float:
    return float(normalize_literal(literal))

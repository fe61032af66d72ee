"""Formats the sentences that `review` prompts for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from geomcli.core.diagnostics import Location
from geomcli.report.diagnostics import format_location
from geomcli.report.text import Row, measure_width

INDENT = "    "
DEFAULT_COLUMNS = 200
RESERVED_COLUMNS = 8  # The next span may continue the last word.


class Sentence(NamedTuple):
    path: str
    line: int
    before: str
    after: str
    old: str
    new: str | None


def format_review_group(
    position: str,
    old: str,
    new: Sequence[str],
    is_certain: bool,
    sentences: list[Sentence],
    columns: int | None,
) -> list[Row]:
    change = f"{'is now' if is_certain else 'may now be'} {' or '.join(new)}" if new else "has no replacement"
    rows: list[Row] = [[(f"({position}) {old} {change}", "note")]]
    for sentence in sentences:
        rows.append([(f"  {format_location(Location(sentence.path, sentence.line))}", "location")])
        for sign, style, value in ("-", "removed", sentence.old), ("+", "added", sentence.new):
            if value is not None:
                spans = [
                    (sentence.before, style),
                    (" ".join(value.split()), f"{style} change"),
                    (sentence.after, style),
                ]
                for index, row in enumerate(
                    wrap_spans(spans, (columns or DEFAULT_COLUMNS) - len(INDENT) - 2)
                ):
                    rows.append([(f"{INDENT}{' ' if index else sign} ", style), *row])
    return rows


def wrap_spans(spans: Row, columns: int) -> Iterator[Row]:
    """Wrap `spans` at spaces, by their display width."""
    row: Row = []
    free_columns = columns
    for text, style in spans:
        for index, word in enumerate(text.split(" ")):
            space = " " if index and row else ""
            if space and measure_width(space + word) > free_columns - RESERVED_COLUMNS:
                yield row
                row, free_columns, space = [], columns, ""
            if word or not (row and row[-1][0].endswith(" ")):
                row.append((space + word, style))
                free_columns -= measure_width(space + word)
    yield row

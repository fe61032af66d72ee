"""Suggests the line or number that replaces a stale one. A suggestion never decides a verdict."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from geomcli.prose.alignment import NO_ROW
from geomcli.prose.output_numbers import Field
from geomcli.prose.outputs import ChapterOutput
from geomcli.prose.records import parse_words


class Suggestion(NamedTuple):
    text: str
    is_certain: bool


type Successors = Mapping[str, Suggestion]  # by bound line; what earlier alignments found
type LineSuggester = Callable[[ChapterOutput, str, Field | None], Suggestion | None]


def suggest_line(
    line: str, output: ChapterOutput, successors: Successors, field: Field | None
) -> Suggestion | None:
    """Return the current line that replaces the bound `line`."""
    previous = successors.get(line)
    if output.is_changed and (aligned := align_line(previous.text if previous else line, output)):
        return Suggestion(aligned.text, aligned.is_certain and (not previous or previous.is_certain))
    if previous and previous.text in output.records.line_counts:
        return previous
    similar = output.records.lines_by_words.get(words := parse_words(line), [])
    candidates = set(output.records.find_counterparts(line, field) if field else similar) - {line}
    return Suggestion(candidates.pop(), bool(words) and len(similar) == 1) if len(candidates) == 1 else None


def align_line(line: str, output: ChapterOutput) -> Suggestion | None:
    """Map an old `line` to the new output. Copies of it that diverge make the result uncertain."""
    alignment, rows = output.alignment, output.old_rows_by_line.get(line, [])
    aligned = [
        output.new_lines[new].strip() for row in rows if (new := alignment.aligned_rows[row]) != NO_ROW
    ]
    if not aligned:
        return None
    is_certain = len(set(aligned)) == 1 and all(alignment.map_row(row) is not None for row in rows)
    return Suggestion(next((new for new in aligned if new != line), line), is_certain)


def suggest_number(line: str, field: Field, new_line: Suggestion | None) -> Suggestion | None:
    """Return the number of `new_line` that takes the position of `field` in `line`."""
    if new_line is None or len(literals := field.list_literals(new_line.text)) != len(
        field.list_literals(line)
    ):
        return None
    return Suggestion(literals[field.column], new_line.is_certain)

"""Parses a rewritten document before it is written, to check that only its outputs changed."""

from collections.abc import Sequence

from geomcli.core import limits
from geomcli.core.document import Document
from geomcli.core.edits import Edit, apply_edits
from geomcli.core.errors import FileError
from geomcli.core.model import Chapter
from geomcli.core.source_text import SourceFile
from geomcli.formats import FORMATS, parse_document
from geomcli.pipeline.comparison import Comparison, compare_run

STILL_DIFFERS = "would still differ with this output in it (do several groups print it?), and was not changed"
UNREPRESENTABLE = (
    "would not parse the same with this output in it (is an outer fence too short?), and was not changed"
)


def validate_round_trip(
    chapter: Chapter, document: Document, edits: Sequence[Edit], comparison: Comparison, unfixable_count: int
) -> Comparison:
    """Compare the edited document with the same run. Raise FileError unless `unfixable_count` differ."""
    file = SourceFile(chapter.source, apply_edits(edits))
    max_bytes = FORMATS[chapter.kind].max_bytes
    if len(file.content or b"") > max_bytes:
        raise FileError(file.path, f"would grow past the limit of {max_bytes // limits.MIB} MiB")
    try:
        edited = parse_document(chapter, file)
    except FileError as error:
        raise FileError(file.path, f"{UNREPRESENTABLE}. It then {error.reason}") from None
    if get_structure(edited) != get_structure(document):
        raise FileError(file.path, UNREPRESENTABLE)
    comparison = compare_run(
        chapter, edited, comparison.run, matcher=comparison.matcher, lock=comparison.lock
    )
    if len(comparison.changed) != unfixable_count:
        raise FileError(file.path, STILL_DIFFERS)
    return comparison


def get_structure(document: Document) -> object:
    """Return all that rewriting the outputs must preserve."""
    steps = [(step.source, step.style) for step in document.program.steps]
    step_indexes = [snapshot.step_index for snapshot in document.possible_snapshots]
    return steps, step_indexes, len(document.unread), document.unfixable_reason

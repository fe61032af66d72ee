"""What a run compared, and what it left unchecked."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from geomcli.core.diagnostics import ComparedItem, Location, Unchecked
from geomcli.core.document import Document, FigureSnapshot, Snapshot
from geomcli.core.masks import find_varying_rows
from geomcli.core.model import NO_STEP, Chapter
from geomcli.core.patterns import expand_patterns
from geomcli.pipeline.comparison import Comparison, get_cell_number, list_masks
from geomcli.pipeline.context import Settings
from geomcli.pipeline.declared_files import get_figure_media_type
from geomcli.pipeline.drawings import uses_drawing_record
from geomcli.pipeline.skips import count_cells, get_skip_reasons
from geomcli.worker.protocol import PRELUDE_STYLES

BLOCKED_REASON = "blocked by a known failure"


class Coverage(NamedTuple):
    has_compared: bool
    counts: Mapping[str, int]
    unchecked: tuple[Unchecked, ...]
    fresh_reason: str | None
    compared: tuple[ComparedItem, ...] = ()


def measure_coverage(
    settings: Settings, chapter: Chapter, document: Document, comparison: Comparison
) -> Coverage:
    document = comparison.resolve_candidates(document)
    snapshots = [snapshot for snapshot, _ in comparison.results if snapshot.has_content]
    compared = [
        ComparedItem(locate_snapshot(document, s, None if s.step_index == NO_STEP else s.line), s.description)
        for s in snapshots
    ]
    figure_count = sum(isinstance(snapshot, FigureSnapshot) for snapshot in snapshots)
    if uses_drawing_record(chapter) and not figure_count:
        paths = expand_patterns(chapter.root, chapter.figures)
        compared += (ComparedItem(Location(path), "figure, through the lock") for path in paths)
        figure_count = len(paths)
    counts = count_cells(document, comparison.run) | ({"figures": figure_count} if figure_count else {})
    unchecked = list_unchecked(chapter, document, comparison)
    has_compared = bool(chapter.writes or compared)
    listed = tuple(compared) if settings.lists_compared else ()
    return Coverage(has_compared, counts, tuple(unchecked), comparison.run.fresh_reason, listed)


def locate_snapshot(document: Document, snapshot: Snapshot[Any], line: int | None) -> Location:
    return Location(snapshot.file.path, line, get_cell_number(document, snapshot))


def list_unchecked(chapter: Chapter, document: Document, comparison: Comparison) -> Iterator[Unchecked]:
    steps = document.program.steps
    yield from document.unchecked
    for index, reason in get_skip_reasons(document, comparison.run).items():
        if (step := steps[index]).style not in PRELUDE_STYLES and index not in document.first_steps:
            yield Unchecked(Location(chapter.source, step.line, step.cell), f"skipped at run time: {reason}")
    yield from list_unchecked_figures(chapter, document, comparison)
    for snapshot, _ in comparison.results:
        text = snapshot.expected if isinstance(snapshot.expected, str) else ""
        for row in find_varying_rows(text, list_masks(chapter, snapshot)):
            yield Unchecked(locate_snapshot(document, snapshot, snapshot.get_line(row)), "text that varies")
    for step, result in zip(steps, comparison.run.results, strict=False):
        reasons = (
            piece.content
            for piece in result.pieces
            if not isinstance(piece, str) and piece.kind == "omitted_output"
        )
        for reason in dict.fromkeys(reasons):
            yield Unchecked(Location(chapter.source, step.line, step.cell), reason)


def list_unchecked_figures(
    chapter: Chapter, document: Document, comparison: Comparison
) -> Iterator[Unchecked]:
    for snapshot, _, record in comparison.figures.values():
        if record:
            reason = f"the pixels of a figure from {record.renderer}, which was compared by content only"
            yield Unchecked(locate_snapshot(document, snapshot, snapshot.line), reason)
    for path in [] if uses_drawing_record(chapter) else expand_patterns(chapter.root, chapter.figures):
        if not chapter.compares_figures:
            yield Unchecked(Location(path, 1), "a figure, because `compare_figures` is false")
        elif not get_figure_media_type(chapter, path):
            yield Unchecked(Location(path, 1), "a figure in an unsupported format")

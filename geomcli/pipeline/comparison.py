"""The compare phase: pairs each snapshot with its actual output."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple
lazy import glob

from geomcli.compare import BINARY_MEDIA_TYPE, get_comparator
from geomcli.core.diagnostics import ChapterError, LineDifference, Location, OutputMismatch
from geomcli.core.document import Document, FigureSnapshot, Snapshot
from geomcli.core.file_names import GOLDEN_DIRECTORY
from geomcli.core.lock import EMPTY_LOCK, Lock
from geomcli.core.masks import Masks, keep_varying_lines
from geomcli.core.model import NO_STEP, Chapter, RunResult
from geomcli.core.paths import make_relative
from geomcli.core.source_text import encode
from geomcli.pipeline.declared_files import DeclaredFiles
from geomcli.pipeline.figures import FigureMatcher, FigureResult
from geomcli.pipeline.output_records import count_records, find_rejected_candidates
from geomcli.pipeline.run_errors import list_run_errors
from geomcli.pipeline.skips import get_skip_reasons


class SnapshotResult(NamedTuple):
    snapshot: Snapshot[Any]
    actual: Any  # `snapshot.expected` if it still matches, and otherwise the content to store

    @property
    def is_changed(self) -> bool:
        return bool(self.actual != self.snapshot.expected)


class Comparison(NamedTuple):
    run: RunResult
    results: tuple[SnapshotResult, ...]  # without the snapshots whose step failed or did not run
    errors: tuple[ChapterError, ...]
    files: DeclaredFiles
    figures: Mapping[int, FigureResult]  # by the id of the snapshot
    matcher: FigureMatcher | None
    lock: Lock

    def resolve_candidates(self, document: Document) -> Document:
        """Return `document` with the candidates that this run confirms as snapshots."""
        compared_ids = {id(result.snapshot) for result in self.results}
        return document.resolve_candidates(lambda snapshot: id(snapshot) in compared_ids)

    @property
    def changed(self) -> list[SnapshotResult]:
        return [result for result in self.results if result.is_changed]

    @property
    def actual_texts(self) -> list[str]:
        return [actual for _, actual in self.results if isinstance(actual, str)]


def compare_run(
    chapter: Chapter,
    document: Document,
    run: RunResult,
    collect_files: Callable[[], DeclaredFiles] = DeclaredFiles,
    matcher: FigureMatcher | None = None,
    lock: Lock = EMPTY_LOCK,
) -> Comparison:
    steps = document.program.steps
    finished = list(zip(steps, run.results[:-1], strict=False))
    failed = [
        index for index, (step, result) in enumerate(finished) if result.end.exception and not step.may_raise
    ]
    errors = tuple(list_run_errors(chapter, document, run, failed))
    # The output after the last step is complete only if the process exited normally.
    complete_count = len(finished) + 1 if len(finished) == len(steps) and not run.failure else len(finished)
    excluded = {*failed, *get_skip_reasons(document, run)}
    snapshots: list[Snapshot[Any]] = [*document.possible_snapshots, *document.figures]
    outputs: list[tuple[Snapshot[Any], Any]] = [
        (snapshot, snapshot.read_actual(run))
        for snapshot in snapshots
        if snapshot.step_index < complete_count
        and excluded.isdisjoint((snapshot.step_index, *snapshot.earlier_steps))
    ]
    if chapter.declared_patterns:  # Such a chapter needs no golden unless it prints.
        outputs = [
            (snapshot, actual) for snapshot, actual in outputs if actual or snapshot.expected is not None
        ]
    files = DeclaredFiles() if errors else collect_files()
    outputs += files.outputs
    figures = {
        id(snapshot): matcher.match_figure(snapshot, actual)
        for snapshot, actual in outputs
        if matcher and isinstance(snapshot, FigureSnapshot)
    }
    content_matches = {key for key, figure in figures.items() if figure.content_match}
    results = tuple(
        reconcile_output(chapter, snapshot, snapshot.expected if id(snapshot) in content_matches else actual)
        for snapshot, actual in outputs
    )
    if document.candidates:
        rejected_ids = find_rejected_candidates(document, results, count_records(chapter, lock))
        results = tuple(
            sorted((r for r in results if id(r.snapshot) not in rejected_ids), key=get_step_order)
        )
    return Comparison(run, results, errors, files, figures, matcher, lock)


def get_step_order(result: SnapshotResult) -> tuple[bool, int]:
    return result.snapshot.step_index == NO_STEP, result.snapshot.step_index


def list_masks(chapter: Chapter, snapshot: Snapshot[Any]) -> Masks:
    return *chapter.varies, *snapshot.default_masks


def reconcile_output(chapter: Chapter, snapshot: Snapshot[Any], actual: Any) -> SnapshotResult:
    if snapshot.expected is not None and actual != snapshot.expected:
        comparator = get_comparator(snapshot.media_type)
        actual = comparator.reconcile(snapshot, snapshot.expected, actual, list_masks(chapter, snapshot))
    return SnapshotResult(snapshot, actual)


def get_cell_number(document: Document, snapshot: Snapshot[Any]) -> int:
    steps = document.program.steps
    return steps[snapshot.step_index].cell if steps and snapshot.step_index != NO_STEP else 0


def create_mismatch(
    chapter: Chapter,
    document: Document,
    run: RunResult,
    snapshot: Snapshot[Any],
    expected: Any,
    actual: Any,
    max_count: int | None,
) -> OutputMismatch:
    """Describe two contents that differ. None stands for a file that does not exist."""
    expected = actual[:0] if expected is None else expected
    actual = expected[:0] if actual is None else actual
    media_type = snapshot.media_type
    if type(expected) is not type(actual):  # One run wrote text, and the other did not.
        expected, actual = (encode(side) if isinstance(side, str) else side for side in (expected, actual))
        media_type = BINARY_MEDIA_TYPE
    differences, count, hint = get_comparator(media_type).diff(snapshot, expected, actual, max_count)
    differences = differences or (LineDifference(snapshot.line, None, None),)  # An image has no lines.
    location = Location(snapshot.file.path, differences[0].line, get_cell_number(document, snapshot))
    hint = hint.replace("{pattern}", format_attributes_pattern(make_relative(location.path, chapter.root)))
    images = tuple(snapshot.list_image_pairs(expected, actual, run.results[snapshot.step_index]))
    return OutputMismatch(location, differences, count or 1, images=images, hint=hint, is_fixable=True)


def format_attributes_pattern(name: str) -> str:
    """Return a pattern for .gitattributes that covers the file."""
    is_golden = name.startswith(f"{GOLDEN_DIRECTORY}/")
    return f"{GOLDEN_DIRECTORY}/**" if is_golden else glob.escape(name).replace(" ", "[[:space:]]")


def get_result_key(result: SnapshotResult) -> object:
    """Return a key that is equal across runs, each of which creates its own snapshots of written files."""
    return result.snapshot.file.path if result.snapshot.step_index == NO_STEP else id(result.snapshot)


def diff_runs(
    chapter: Chapter, document: Document, first: Comparison, second: Comparison, max_count: int | None = 1
) -> list[OutputMismatch]:
    """Return where two runs of one document disagree."""

    def index_results(comparison: Comparison) -> dict[object, SnapshotResult]:
        return {get_result_key(result): result for result in comparison.results}

    sides = index_results(first), index_results(second)
    mismatches = []
    for key, (snapshot, _) in (sides[0] | sides[1]).items():
        one, other = (side[key].actual if key in side else None for side in sides)
        if None in (one, other) and (first.errors or second.errors):
            continue
        masks = list_masks(chapter, snapshot)
        if isinstance(one, str) and isinstance(other, str):
            other = keep_varying_lines(one, other, masks)
        elif isinstance(one, bytes) and isinstance(other, bytes) and one != other:
            other = get_comparator(snapshot.media_type).reconcile(snapshot, one, other, masks)
        if one != other:
            mismatch = create_mismatch(chapter, document, second.run, snapshot, one, other, max_count)
            mismatches.append(replace(mismatch, kind="unstable", is_fixable=False))
    return mismatches

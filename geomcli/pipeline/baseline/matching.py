"""Marks the diagnostics that the baseline lists as known, and lists what they leave unchecked."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from geomcli.core.diagnostics import (
    Baseline,
    ChapterError,
    Diagnostic,
    Fingerprint,
    Location,
    OutdatedLock,
    Unchecked,
)
from geomcli.core.document import Document
from geomcli.core.model import Chapter
from geomcli.core.paths import join_path
from geomcli.core.results import CommandResult
from geomcli.pipeline.baseline.fingerprints import Fingerprinter, RunFingerprinter, get_document_name
from geomcli.pipeline.comparison import Comparison
from geomcli.pipeline.coverage import BLOCKED_REASON, Coverage, locate_snapshot
from geomcli.pipeline.drawings import uses_drawing_record
from geomcli.pipeline.skips import get_skip_reasons
from geomcli.storage.baseline import ANY_ACTUAL


def mark_known[T: Diagnostic](
    baseline: Baseline, fingerprinter: Fingerprinter, diagnostics: Sequence[T]
) -> list[T]:
    """Return `diagnostics` in order, with fingerprints. An entry accepts at most its count of them."""
    match_counts = Counter[Fingerprint]()

    def mark(diagnostic: T) -> T:
        if isinstance(diagnostic, OutdatedLock):  # `geomcli lock` resolves it.
            return diagnostic
        if isinstance(diagnostic, ChapterError) and diagnostic.is_supplement:
            return diagnostic
        fingerprint = fingerprinter.create_fingerprint(diagnostic)
        for entry in fingerprint, fingerprint._replace(actual=ANY_ACTUAL):
            if baseline.accepts_all or match_counts[entry] < baseline.entries.get(entry, 0):
                match_counts[entry] += 1
                return replace(diagnostic, fingerprint=entry, is_known=True)
        return replace(diagnostic, fingerprint=fingerprint)

    return list(map(mark, diagnostics))


def mark_known_run_failures(
    baseline: Baseline,
    chapter: Chapter,
    document: Document,
    comparison: Comparison,
    by_index: Mapping[int, Sequence[Diagnostic]],
) -> tuple[list[ChapterError], dict[int, Sequence[Diagnostic]]]:
    """Return the marked errors of a run, and the marked diagnostics of each changed snapshot."""
    fingerprinter = RunFingerprinter(chapter, document, comparison)
    for index, found in by_index.items():
        fingerprinter.results |= dict.fromkeys(map(id, found), comparison.results[index])
    errors = list(comparison.errors)
    if not comparison.run.has_start_failed:  # That depends on the environment, so it is never known.
        errors = mark_known(baseline, fingerprinter, errors)
    if all(error.is_known or error.is_supplement for error in errors):
        errors = [error for error in errors if error.is_known]
    marked = iter(mark_known(baseline, fingerprinter, list(chain(*by_index.values()))))
    return errors, {index: [next(marked) for _ in found] for index, found in by_index.items()}


def mark_book_diagnostics(
    baseline: Baseline, root: str, diagnostics: Sequence[Diagnostic]
) -> list[Diagnostic]:
    """For the diagnostics that need no run. Several chapters may report one unreadable file."""
    errors = list(dict.fromkeys(item for item in diagnostics if isinstance(item, ChapterError)))
    others = [item for item in diagnostics if not isinstance(item, ChapterError)]
    fingerprinter = Fingerprinter(root)
    marked_errors = dict(zip(errors, mark_known(baseline, fingerprinter, errors), strict=True))
    marked = iter(mark_known(baseline, fingerprinter, others))
    return [marked_errors[item] if isinstance(item, ChapterError) else next(marked) for item in diagnostics]


def fingerprint_path(kind: str, path: str, root: str) -> Fingerprint:
    """`kind` is "undeclared" or "orphan": a failure of the book, which no chapter reports."""
    return Fingerprint(get_document_name(path, root), kind, "", "", ANY_ACTUAL)


def mark_known_file_failures(baseline: Baseline, result: CommandResult) -> CommandResult:
    known = []

    def select_new(kind: str, paths: Sequence[str]) -> Iterator[str]:
        for path in paths:
            entry = fingerprint_path(kind, path, result.root)
            if baseline.accepts_all or entry in baseline.entries:
                known.append(entry)
            else:
                yield path

    undeclared = tuple(select_new("undeclared", result.undeclared))
    orphans = result.orphans._replace(remaining=tuple(select_new("orphan", result.orphans.remaining)))
    return result._replace(undeclared=undeclared, orphans=orphans, known_files=tuple(known))


def mark_blocked_as_unchecked(
    coverage: Coverage, chapter: Chapter, document: Document, comparison: Comparison
) -> Coverage:
    """List the outputs and files that the run's errors kept from being compared."""
    steps, skipped = document.program.steps, get_skip_reasons(document, comparison.run)
    compared_ids = {id(result.snapshot) for result in comparison.results}
    prevented = [
        snapshot
        for snapshot in document.stored_snapshots
        if id(snapshot) not in compared_ids and snapshot.step_index not in skipped
    ]
    locations = [locate_snapshot(document, snapshot, snapshot.line) for snapshot in prevented]
    listed_steps = {*skipped, *(snapshot.step_index for snapshot in prevented)}
    locations += (
        Location(chapter.source, steps[index].line or None, steps[index].cell)
        for index in range(len(comparison.run.results) - 1, len(steps))
        if index not in listed_steps
    )
    patterns = chapter.writes if uses_drawing_record(chapter) else chapter.declared_patterns
    locations += (Location(join_path(chapter.root, pattern)) for pattern in patterns)
    listed = {item.location for item in coverage.unchecked}
    unchecked = (Unchecked(item, BLOCKED_REASON) for item in dict.fromkeys(locations) if item not in listed)
    counts = dict(coverage.counts)
    if "compared_cells" in counts:
        cells = {document.first_steps.get(s.step_index, s.step_index) for s in prevented}
        cell_count = len(cells & document.find_compared_cells())
        counts["compared_cells"] -= cell_count
        counts["unchecked_cells"] = counts.get("unchecked_cells", 0) + cell_count
    return coverage._replace(
        has_compared=any(snapshot.has_content for snapshot, _ in comparison.results),
        counts=counts,
        unchecked=(*coverage.unchecked, *unchecked),
    )

"""The plan phase of `update`: decides what to store for one chapter, and returns the changes as data."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from geomcli.core.diagnostics import (
    Diagnostic,
    FileMismatch,
    MissingGolden,
    OutputMismatch,
    UnreadBlock,
    convert_file_error,
)
from geomcli.core.document import Document
from geomcli.core.edits import CONCURRENT_EDIT, Change, FileChange, select_edits
from geomcli.core.errors import FileError
from geomcli.core.lock import Lock
from geomcli.core.model import Chapter
from geomcli.core.paths import format_path, make_relative
from geomcli.formats import FORMATS, parse_document, read_expected_file
from geomcli.pipeline.comparison import Comparison, SnapshotResult, get_result_key
from geomcli.pipeline.context import RunContext
from geomcli.pipeline.declared_files import (
    FigureFileSnapshot,
    FileSnapshot,
    list_missing_figures,
    read_change,
)
from geomcli.pipeline.drawings import (
    create_drawing_record,
    explain_outdated_drawing,
    has_drawing_module,
)
from geomcli.pipeline.execution import execute_and_compare
from geomcli.pipeline.figure_checks import check_figures
from geomcli.pipeline.figure_records import collect_figure_records
from geomcli.pipeline.findings import Findings, diagnose_comparison
from geomcli.pipeline.opened_files import get_input_states, list_opened_files
from geomcli.pipeline.overwrite import OverwritePolicy
from geomcli.pipeline.prose.phase import get_output_change
from geomcli.pipeline.replacements import Replacer
from geomcli.storage.pending import PendingOutputs
lazy from geomcli.pipeline.determinism import check_determinism
lazy from geomcli.pipeline.round_trip import validate_round_trip
lazy from geomcli.storage.baseline import ANY_ACTUAL

NOT_REDRAWN = "{} was drawn differently and was not replaced. Pass --redraw to store the new figure."
PYTHON_WARNING = re.compile(r"^(?:.*?:\d+: )?(\w*Warning: .*|findfont: .*)", re.MULTILINE)


class UpdatePlan(NamedTuple):
    findings: Findings
    changes: tuple[Change, ...] = ()
    warnings: tuple[str, ...] = ()
    file_hashes: tuple[tuple[str, int], ...] = ()  # of the changed files under `writes`
    records: Lock = Lock()  # the chapter's entries, other than bindings
    pending: PendingOutputs | None = None

    @property
    def chapter(self) -> Chapter:
        return self.findings.chapter

    @property
    def has_failed(self) -> bool:
        return self.findings.has_failed

    @property
    def is_unstable(self) -> bool:
        return any(isinstance(d, OutputMismatch) and d.kind == "unstable" for d in self.findings.diagnostics)

    def cancel(self, *diagnostics: Diagnostic) -> UpdatePlan:
        """Return a plan that writes nothing, with `diagnostics` added."""
        findings = self.findings
        return UpdatePlan(
            Findings(findings.chapter, (*findings.diagnostics, *diagnostics), findings.coverage)
        )


class UpdatePlanner:
    """Creating it runs the chapter, and runs it again if its drawings are outdated."""

    def __init__(self, context: RunContext, chapter: Chapter, lock: Lock, has_new_input: bool) -> None:
        """`has_new_input` says that a chapter in its `after` changed a written file."""
        self.context = context
        self.chapter = chapter
        self.lock = lock
        self.has_new_input = has_new_input
        self.file = read_expected_file(chapter)
        self.document = document = parse_document(chapter, self.file)
        self.draws = False
        self.undrawn = first = self.execute(context.settings.fresh_reason)
        if has_drawing_module(chapter) and not first.errors and self.needs_redraw(first):
            self.draws = True
            first = self.execute("it draws its figures")
        self.first = first
        self.policy = OverwritePolicy(chapter, document, lock, context.settings.forces)
        diagnosis = diagnose_comparison(context, chapter, document, first, self.policy)
        self.errors, by_index, others, self.coverage = diagnosis
        by_index |= {
            index: [replace(item, is_known=False) for item in found]
            for index, found in by_index.items()
            if stores_known_failure(context, found)
        }
        self.fixable: list[SnapshotResult] = []
        self.reviewable: list[SnapshotResult] = []
        self.known: list[SnapshotResult] = []
        self.reviewable_known: list[SnapshotResult] = []
        for index, found in by_index.items():
            result = first.results[index]
            if all(item.is_known for item in found):
                self.known.append(result)
                if not chapter.declared_patterns and all(map(is_reviewable_known, found)):
                    self.reviewable_known.append(result)
            elif all(item.is_fixable for item in found):
                self.fixable.append(result)
            elif all(map(needs_review, found)):
                self.reviewable.append(result)
        self.diagnostics = *self.errors, *chain(*by_index.values()), *others
        self.has_new_file_failure = any(isinstance(d, FileMismatch) and not d.is_known for d in others)
        has_known_figure = any(isinstance(snapshot, FigureFileSnapshot) for snapshot, _ in self.known)
        self.has_outdated_figures = has_known_figure or bool(self.errors)

    def execute(self, fresh_reason: str | None, is_confirming: bool = False) -> Comparison:
        # `review` needs the inputs. Only for a known failure does it get an output with no confirming run.
        baseline = self.context.settings.baseline
        logs_opened_files = is_confirming or bool(baseline and baseline.entries)
        return execute_and_compare(
            self.context, self.chapter, self.document, self.lock, fresh_reason, self.draws, logs_opened_files
        )

    def exclude_known(self, comparison: Comparison) -> Comparison:
        """Return `comparison` without the known failures, on which two runs need not agree."""
        if not self.context.settings.baseline:
            return comparison
        errors, _, others, _ = diagnose_comparison(
            self.context, self.chapter, self.document, comparison, self.policy
        )
        known_keys = {get_result_key(result) for result in self.known}
        file_mismatches = tuple(d for d in others if isinstance(d, FileMismatch) and not d.is_known)
        return comparison._replace(
            results=tuple(
                result for result in comparison.results if get_result_key(result) not in known_keys
            ),
            errors=tuple(error for error in errors if not error.is_known),
            files=comparison.files._replace(diagnostics=file_mismatches),
        )

    def confirm_run(self) -> Sequence[Diagnostic]:
        return check_determinism(
            self.context,
            self.chapter,
            self.document,
            self.exclude_known(self.first),
            lambda fresh_reason: self.exclude_known(self.execute(fresh_reason, is_confirming=True)),
        )

    def check_unstored_figures(self) -> Sequence[Diagnostic]:
        """Return what `verify` reports of the figures, which it may not draw, while none is replaced."""
        if self.draws and self.chapter.compares_figures and not self.has_outdated_figures:
            return ()
        return check_figures(self.context, self.chapter, self.undrawn, () if self.draws else self.diagnostics)

    def create_lock_only_plan(self) -> UpdatePlan:
        """Return a plan that changes no file, with the lock's records of what matches."""
        findings = Findings(self.chapter, (*self.diagnostics, *self.check_unstored_figures()), self.coverage)
        return UpdatePlan(findings, records=self.create_records(self.first, ()))

    def create_plan(self) -> UpdatePlan:
        chapter, first = self.chapter, self.first
        if not all(error.is_known for error in self.errors):
            return self.reject(self.diagnostics)
        if self.has_outdated_figures:
            self.diagnostics += tuple(item for item in self.check_unstored_figures() if item.is_known)
        has_unfixable = len(self.fixable) + len(self.known) < len(first.changed)
        if chapter.declared_patterns and (self.errors or self.has_new_file_failure or has_unfixable):
            # A chapter's files and its other outputs are stored together or not at all.
            return self.reject([replace(diagnostic, is_fixable=False) for diagnostic in self.diagnostics])
        uncompared = self.read_changed_figures(first)
        stores_figures = bool(chapter.figures) and (
            self.draws or self.should_store_uncompared(first, uncompared)
        )
        if (self.fixable or self.reviewable) and (diagnostics := self.confirm_run()):
            kept = (item for item in self.diagnostics if item.is_known or isinstance(item, UnreadBlock))
            return self.reject([*diagnostics, *kept])
        try:
            changes, warnings, updated = render_changes(chapter, self.document, first, self.fixable)
            self.check_no_private_path([*changes, *render_snapshots(first, self.reviewable)])
            if stores_figures:
                changes += self.check_unchanged_in_book(uncompared)
                warnings += list_python_warnings(first.run.stderr)
            else:
                warnings += [NOT_REDRAWN.format(format_path(figure.path)) for figure in uncompared]
        except FileError as error:
            return self.reject([*self.diagnostics, convert_file_error(error)])
        return self.accept(changes, warnings, self.create_records(updated, changes), stores_figures)

    def needs_redraw(self, comparison: Comparison) -> bool:
        if not self.chapter.compares_figures:
            return self.should_store_uncompared(comparison, [])
        return bool(
            self.context.settings.redraws
            or list_missing_figures(self.chapter)
            or explain_outdated_drawing(self.context.workspace, self.chapter, comparison, self.lock)
        )

    def should_store_uncompared(self, comparison: Comparison, drawn: Sequence[FileChange]) -> bool:
        """The bytes of an uncompared figure may vary, so a difference in them does not count."""
        is_any_new = list_missing_figures(self.chapter) or any(figure.old is None for figure in drawn)
        has_compared = self.chapter.writes or any(snapshot.has_content for snapshot, _ in comparison.results)
        is_requested = self.context.settings.redraws or self.has_new_input
        return bool(is_requested or comparison.changed or is_any_new or not has_compared)

    def create_records(self, updated: Comparison, changes: Sequence[Change]) -> Lock:
        """`updated` compares the run with the document as `changes` leave it."""
        chapter, first, workspace = self.chapter, self.first, self.context.workspace
        drawings = {}
        if self.draws and chapter.compares_figures and not self.has_outdated_figures:
            images = {change.path: change.new for change in changes if isinstance(change, FileChange)}
            inputs = list_opened_files(workspace, chapter)
            drawings[chapter.name] = create_drawing_record(workspace, chapter, first, inputs, images)
        figures = {self.policy.lock_key: (), **collect_figure_records(first, updated)}
        if self.errors:  # The figures that were not drawn keep their records.
            key = self.policy.lock_key
            figures[key] = tuple({*figures[key], *self.lock.figures.get(key, ())})
        for snapshot, _ in self.known:  # Its stored image is not the one that was drawn.
            if isinstance(snapshot, FigureFileSnapshot):
                figures.pop(make_relative(snapshot.file.path, chapter.root), None)
        return Lock(
            outputs={self.policy.lock_key: self.policy.list_digests(first, self.fixable)},
            figures=figures,
            drawings=drawings,
        )

    def read_changed_figures(self, comparison: Comparison) -> list[FileChange]:
        figures = (read_change(self.context.workspace, path) for path in comparison.files.figure_paths)
        return [figure for figure in figures if figure.new != figure.old]

    def check_unchanged_in_book(self, figures: list[FileChange]) -> list[FileChange]:
        for figure in figures:
            if self.context.workspace.is_changed_in_book(figure.path):
                raise FileError(figure.path, CONCURRENT_EDIT)
        return figures

    def check_no_private_path(self, changes: Sequence[Change]) -> None:
        """An edit may also store forms of an output that are not compared, such as its HTML."""
        replacer = Replacer(self.context, self.chapter)
        for edit in select_edits(changes, self.chapter.source):
            old = (edit.file.text or "")[edit.start : edit.end]
            if reason := replacer.explain_private_path(old, edit.text):
                raise FileError(edit.path, reason)

    def is_storable(self, result: SnapshotResult) -> bool:
        try:
            self.check_no_private_path(render_snapshots(self.first, [result]))
        except FileError:
            return False
        return True

    def reject(self, diagnostics: Sequence[Diagnostic]) -> UpdatePlan:
        return UpdatePlan(Findings(self.chapter, tuple(diagnostics), self.coverage))

    def accept(
        self, changes: Sequence[Change], warnings: Sequence[str], records: Lock, stores_figures: bool
    ) -> UpdatePlan:
        has_compared = (
            self.coverage.has_compared or stores_figures or any(actual for _, actual in self.fixable)
        )
        document = self.first.resolve_candidates(self.document)
        reviewable = [*self.reviewable, *filter(self.is_storable, self.reviewable_known)]
        findings = Findings(
            self.chapter,
            self.diagnostics,
            self.coverage._replace(has_compared=has_compared),
            get_output_change(self.chapter, document, self.first, self.fixable),
            (self.file, document) if reviewable or FORMATS[self.chapter.kind].has_prose else None,
        )
        left = {id(result.snapshot) for result in reviewable}
        indexes = frozenset(
            index for index, snapshot in enumerate(self.document.possible_snapshots) if id(snapshot) in left
        )
        return UpdatePlan(
            findings,
            tuple(changes),
            tuple(warnings),
            tuple(hash_written_files(self.fixable)),
            records,
            PendingOutputs(self.first.run, indexes, get_input_states(self.context.workspace, self.chapter))
            if indexes
            else None,
        )


def needs_review(diagnostic: Diagnostic) -> bool:
    return isinstance(diagnostic, OutputMismatch) and diagnostic.needs_review


def stores_known_failure(context: RunContext, diagnostics: Sequence[Diagnostic]) -> bool:
    """`update` needs no `--force` to create a golden, since that overwrites nothing."""
    if context.settings.forces:
        return all(item.is_fixable for item in diagnostics)
    baseline = context.settings.baseline
    is_update = bool(baseline and not baseline.accepts_all)
    return is_update and all(
        isinstance(item, MissingGolden) and is_reviewable_known(item) for item in diagnostics
    )


def is_reviewable_known(diagnostic: Diagnostic) -> bool:
    """`review` must not store an output that varies between runs."""
    is_stable = bool(diagnostic.fingerprint and diagnostic.fingerprint.actual != ANY_ACTUAL)
    return is_stable and (diagnostic.is_fixable or needs_review(diagnostic))


def render_snapshots(comparison: Comparison, results: Sequence[SnapshotResult]) -> list[Change]:
    step_results = comparison.run.results
    return [
        change
        for snapshot, actual in results
        for change in snapshot.render_changes(actual, step_results[snapshot.step_index])
    ]


def render_changes(
    chapter: Chapter, document: Document, comparison: Comparison, accepted: Sequence[SnapshotResult]
) -> tuple[list[Change], list[str], Comparison]:
    """Return the changes that store `accepted`, warnings, and the comparison with the edited document."""
    changes, warnings = render_snapshots(comparison, accepted), list[str]()
    for result in comparison.results if accepted else ():
        step_result = comparison.run.results[result.snapshot.step_index]
        warnings += result.snapshot.list_warnings(step_result)
        if not result.is_changed:
            changes += result.snapshot.render_refresh(step_result)
    if edits := select_edits(changes, chapter.source):
        unfixable_count = len(comparison.changed) - len(accepted)
        comparison = validate_round_trip(chapter, document, edits, comparison, unfixable_count)
    return changes, warnings, comparison


def hash_written_files(results: Sequence[SnapshotResult]) -> Iterator[tuple[str, int]]:
    return (
        (snapshot.file.path, hash(actual))
        for snapshot, actual in results
        if isinstance(snapshot, FileSnapshot)
    )


def list_python_warnings(stderr: str) -> list[str]:
    return list(dict.fromkeys(PYTHON_WARNING.findall(stderr)))

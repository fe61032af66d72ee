"""Turns a comparison into findings: diagnostics and counts, without the outputs themselves."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

from geomcli.core.diagnostics import (
    ChapterError,
    ComparedItem,
    Diagnostic,
    Location,
    MissingGolden,
    Unchecked,
)
from geomcli.core.document import Document
from geomcli.core.edits import Change
from geomcli.core.model import Chapter, OutputChange
from geomcli.core.results import ChapterResult, FactorResult
from geomcli.core.source_text import SourceFile, decode
from geomcli.pipeline.comparison import (
    Comparison,
    SnapshotResult,
    create_mismatch,
)
from geomcli.pipeline.context import RunContext
from geomcli.pipeline.coverage import BLOCKED_REASON, Coverage, measure_coverage
from geomcli.pipeline.overwrite import OverwritePolicy
from geomcli.pipeline.replacements import Replacer
lazy from geomcli.pipeline.baseline import matching as baseline_matching
lazy from geomcli.pipeline.baseline.fingerprints import Fingerprinter

REVIEW_HINT = "update leaves it for `geomcli review`, unless you pass --force."
FORCE_HINT = "update stores it only with --force."


class Findings(NamedTuple):
    """A chapter that matched keeps no output here, so memory does not grow with the book."""

    chapter: Chapter
    diagnostics: tuple[Diagnostic, ...]
    coverage: Coverage | None = None  # None if the chapter did not start
    output_change: OutputChange | None = None  # only if there is prose to check against it
    parsed_source: tuple[SourceFile, Document] | None = None  # so that its prose needs no second parse
    is_cached: bool = False

    @property
    def has_passed(self) -> bool:
        """Whether every failure, if there is any, is known."""
        return all(diagnostic.is_known for diagnostic in self.diagnostics)

    @property
    def has_errors(self) -> bool:
        return any(isinstance(diagnostic, ChapterError) for diagnostic in self.diagnostics)

    @property
    def has_failed(self) -> bool:
        """Whether it blocks the chapters after it: it crashed, or a step raised a new exception."""
        errors = (diagnostic for diagnostic in self.diagnostics if isinstance(diagnostic, ChapterError))
        return not all(error.is_known and error.is_in_step for error in errors)


class Diagnosis(NamedTuple):
    errors: Sequence[ChapterError]
    by_index: dict[int, Sequence[Diagnostic]]  # for each changed snapshot of `Comparison.results`
    others: Sequence[Diagnostic]
    coverage: Coverage

    @property
    def known_indexes(self) -> set[int]:
        return {index for index, found in self.by_index.items() if all(item.is_known for item in found)}


class ProseFindings(NamedTuple):
    diagnostics: tuple[Diagnostic, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    quotation_count: int = 0
    quoting_blocks: frozenset[Diagnostic] = frozenset()  # unread blocks that turned out to be quotations
    changes: tuple[Change, ...] = ()
    compared: tuple[ComparedItem, ...] = ()
    covered_blocks: frozenset[Location] = frozenset()  # of a chapter's document: listings and quotations
    usage_counts: Mapping[str, int] = MappingProxyType({})

    @property
    def has_failed(self) -> bool:
        return any(isinstance(diagnostic, ChapterError) for diagnostic in self.diagnostics)


def index_output_changes(batch: Iterable[Findings]) -> dict[str, OutputChange]:
    return {findings.chapter.name: findings.output_change for findings in batch if findings.output_change}


def mark_known(
    context: RunContext, chapter: Chapter, diagnostics: Sequence[Diagnostic]
) -> Sequence[Diagnostic]:
    if not (diagnostics and (baseline := context.settings.baseline)):
        return diagnostics
    fingerprinter = Fingerprinter(chapter.root, chapter.expected_path)
    return baseline_matching.mark_known(baseline, fingerprinter, diagnostics)


def mark_prose_findings(context: RunContext, prose: dict[str, ProseFindings]) -> dict[str, ProseFindings]:
    """Chapters share texts, so the counts apply to all their findings together."""
    if not (baseline := context.settings.baseline):
        return prose
    diagnostics = [item for findings in prose.values() for item in findings.diagnostics]
    marked = iter(baseline_matching.mark_book_diagnostics(baseline, context.book.root, diagnostics))
    return {
        name: findings._replace(diagnostics=tuple(next(marked) for _ in findings.diagnostics))
        for name, findings in prose.items()
    }


def report_error(context: RunContext, chapter: Chapter, error: ChapterError) -> Findings:
    """Return the findings of a chapter that did not run."""
    return Findings(chapter, tuple(mark_known(context, chapter, [error])))


def report_failed_dependency(context: RunContext, chapter: Chapter, dependency: str) -> Findings:
    message = f"was not run, because it comes after '{dependency}', which failed"
    return report_error(context, chapter, ChapterError(Location(""), message))


def diagnose_comparison(
    context: RunContext, chapter: Chapter, document: Document, comparison: Comparison, policy: OverwritePolicy
) -> Diagnosis:
    errors: Sequence[ChapterError] = comparison.errors
    by_index = {
        index: diagnose_snapshot(context, chapter, document, comparison, result, policy)
        for index, result in enumerate(comparison.results)
        if result.is_changed
    }
    coverage = measure_coverage(context.settings, chapter, document, comparison)
    if baseline := context.settings.baseline:
        errors, by_index = baseline_matching.mark_known_run_failures(
            baseline, chapter, document, comparison, by_index
        )
        if any(error.is_known for error in errors):
            coverage = baseline_matching.mark_blocked_as_unchecked(coverage, chapter, document, comparison)
    others = mark_known(context, chapter, [*comparison.files.diagnostics, *document.unread])
    return Diagnosis(errors, by_index, others, coverage)


def diagnose_snapshot(
    context: RunContext,
    chapter: Chapter,
    document: Document,
    comparison: Comparison,
    result: SnapshotResult,
    policy: OverwritePolicy,
) -> Sequence[Diagnostic]:
    (snapshot, actual), run = result, comparison.run
    texts = [decode(side) if isinstance(side, bytes) else side or "" for side in (snapshot.expected, actual)]
    unfixable_reason = (
        document.unfixable_reason
        or snapshot.get_unfixable_reason(actual, run.results[snapshot.step_index])
        or Replacer(context, chapter).explain_private_path(*texts)
    )
    missing = []
    if snapshot.expected is None and snapshot.file.path == chapter.expected_path:
        missing.append(MissingGolden(Location(snapshot.file.path), is_fixable=not unfixable_reason))
        if not unfixable_reason:
            return missing
    mismatch = create_mismatch(
        chapter, document, run, snapshot, snapshot.expected, actual, context.settings.max_differences
    )
    if comparison.matcher and (figure := comparison.figures.get(id(snapshot))):
        mismatch = replace(mismatch, hint=mismatch.hint + comparison.matcher.explain_other_renderer(figure))
    if unfixable_reason:
        mismatch = replace(mismatch, hint=unfixable_reason, is_fixable=False)
    elif reason := policy.get_review_reason(snapshot, actual, run.results[snapshot.step_index]):
        # `review` cannot store a chapter's files along with its output.
        needs_review = not chapter.declared_patterns
        hint = f"{reason} {REVIEW_HINT if needs_review else FORCE_HINT}"
        mismatch = replace(mismatch, hint=hint, is_fixable=False, needs_review=needs_review)
    return [*missing, *snapshot.refine_mismatch(mismatch, actual)]


def build_result(
    context: RunContext,
    findings: Findings,
    prose: ProseFindings | None = None,
    written_paths: tuple[str, ...] = (),
    warnings: tuple[str, ...] = (),
    factors: Mapping[str, FactorResult] = MappingProxyType({}),
) -> ChapterResult:
    """The only function that creates a ChapterResult."""
    chapter, coverage = findings.chapter, findings.coverage or Coverage(not findings.has_errors, {}, (), None)
    counts = dict(coverage.counts)
    if prose and chapter.text and not prose.has_failed:
        counts["quotations"] = prose.quotation_count
    prose = prose or ProseFindings()
    counts |= prose.usage_counts
    unchecked = [item for item in coverage.unchecked if item.location not in prose.covered_blocks]
    # These errors left a whole file unread.
    unread = [*(() if findings.coverage else findings.diagnostics), *prose.diagnostics]
    paths = (item.location.path for item in unread if item.is_known and isinstance(item, ChapterError))
    unchecked += dict.fromkeys(
        Unchecked(Location(path or chapter.expected_path), BLOCKED_REASON) for path in paths
    )
    if (unchecked_count := len(unchecked) + len(prose.unchecked) - counts.get("skipped_cells", 0)) > 0:
        counts["unchecked"] = unchecked_count
    superseded = {*prose.quoting_blocks, *prose.diagnostics}  # Both phases report an unreadable text.
    own_diagnostics = [diagnostic for diagnostic in findings.diagnostics if diagnostic not in superseded]
    diagnostics = *own_diagnostics, *prose.diagnostics
    return ChapterResult(
        name=chapter.name,
        expected_path=chapter.expected_path,
        diagnostics=tuple(item for item in diagnostics if not item.is_known),
        known=tuple(item for item in diagnostics if item.is_known),
        seconds=context.scheduler.seconds.get(chapter.name, 0.0),
        has_compared=coverage.has_compared or bool(prose.usage_counts),
        counts=counts,
        compared=(*coverage.compared, *prose.compared) if context.settings.lists_compared else (),
        unchecked=(*unchecked, *prose.unchecked),
        written_paths=written_paths,
        warnings=warnings,
        factors=factors,
        has_started=findings.coverage is not None and not findings.is_cached,
        is_cached=findings.is_cached,
        fresh_reason=coverage.fresh_reason,
        python="" if chapter.python == sys.executable else chapter.python,
    )

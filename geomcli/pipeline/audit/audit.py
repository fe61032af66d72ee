"""Reruns each chapter under each variation, and compares the runs with each other."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import NamedTuple

from geomcli.core.diagnostics import Diagnostic, convert_file_error
from geomcli.core.errors import FileError
from geomcli.core.lock import Lock
from geomcli.core.model import Chapter
from geomcli.core.results import ChapterResult, FactorResult
from geomcli.formats import parse_document
from geomcli.pipeline.audit.factors import NUMPY_FACTORS, OTHER_PYTHON_REMEDY, REMEDIES, RERUN, Variation
from geomcli.pipeline.audit.probe import AuditPlan, apply_variation, create_audit_plan, provide_foreign_locale
from geomcli.pipeline.comparison import Comparison, diff_runs
from geomcli.pipeline.context import RunContext
from geomcli.pipeline.coverage import Coverage
from geomcli.pipeline.execution import execute_and_compare, reset_declared_files, validate_params
from geomcli.pipeline.findings import Findings, build_result, report_failed_dependency
from geomcli.storage.lockfile import read_lock_file

FRESH_REASON = "audit starts every run fresh"
BASELINE_FAILED_REASON = "the chapter fails without any variation"
CONFIRMATION_COUNT = 3  # so that a random difference is seldom attributed to a factor


class AuditFindings(NamedTuple):
    findings: Findings
    factors: dict[str, FactorResult]

    @property
    def has_failed(self) -> bool:
        """A crash under one variation does not stop the chapters that come after this one."""
        return self.findings.has_failed and all(
            factor.status != "differs" for factor in self.factors.values()
        )


class FactorDifference(NamedTuple):
    factor: str
    label: str
    first: Comparison
    second: Comparison


class UnstableOutputError(Exception):
    """Two runs differ although nothing was varied. The arguments are their comparisons."""


def audit_book(
    context: RunContext, chapters: Sequence[Chapter], pythons: dict[str, str]
) -> Iterator[ChapterResult]:
    def get_setup_key(chapter: Chapter) -> object:
        return chapter.python, tuple(chapter.env.items())

    def run_job(chapter: Chapter, failed_dependency: str | None) -> AuditFindings:
        plan = plans[get_setup_key(chapter)]
        if failed_dependency:
            return mark_none_tried(
                report_failed_dependency(context, chapter, failed_dependency), plan, BASELINE_FAILED_REASON
            )
        try:
            audited = ChapterAuditor(context, chapter, plan, lock).audit()
        except FileError as error:
            audited = mark_none_tried(
                Findings(chapter, (convert_file_error(error),)), plan, BASELINE_FAILED_REASON
            )
        if audited.findings.diagnostics:
            reset_declared_files(context, chapter)
        return audited

    validate_params(context, chapters)
    lock = read_lock_file(context.book.root).lock
    with TemporaryDirectory(prefix="geomcli-") as locale_directory:
        locale_variables = provide_foreign_locale(context, chapters[0], locale_directory)
        chapters_by_setup = {get_setup_key(chapter): chapter for chapter in chapters}
        plans = {
            key: create_audit_plan(context, chapter, locale_variables, pythons)
            for key, chapter in chapters_by_setup.items()
        }
        for findings, factors in context.scheduler.run_book(run_job, chapters):
            yield build_result(context, findings, factors=factors)


def mark_none_tried(findings: Findings, plan: AuditPlan, reason: str) -> AuditFindings:
    return AuditFindings(findings, dict.fromkeys(plan.factors, FactorResult("not-tried", reason)))


class ChapterAuditor:
    def __init__(self, context: RunContext, chapter: Chapter, plan: AuditPlan, lock: Lock) -> None:
        self.lock = lock
        self.context = context
        self.chapter = chapter
        self.plan = plan
        self.document = parse_document(chapter)

    def audit(self) -> AuditFindings:
        baseline = self.run_variation(None)
        coverage = Coverage(
            any(actual for _, actual in baseline.results),
            baseline.resolve_candidates(self.document).counts,
            (),
            FRESH_REASON,
        )
        if baseline.errors or not baseline.results:
            reason = BASELINE_FAILED_REASON if baseline.errors else "no cell has a stored output"
            return mark_none_tried(Findings(self.chapter, baseline.errors, coverage), self.plan, reason)
        try:
            differences = self.find_differences(baseline)
            factors = self.get_default_factor_results()
        except UnstableOutputError as error:
            differences = [FactorDifference(RERUN, "nothing changed", *error.args)]
            factors = dict.fromkeys(
                self.plan.factors, FactorResult("not-tried", "the chapter differs from run to run")
            )
        factors |= {
            difference.factor: FactorResult("differs", difference.label) for difference in differences
        }
        diagnostics = tuple(
            diagnostic for difference in differences for diagnostic in self.diagnose(difference)
        )
        return AuditFindings(Findings(self.chapter, diagnostics, coverage), factors)

    def run_variation(self, variation: Variation | None) -> Comparison:
        chapter = apply_variation(self.chapter, variation) if variation else self.chapter
        return execute_and_compare(self.context, chapter, self.document, self.lock, FRESH_REASON)

    def is_same_output(self, first: Comparison, second: Comparison) -> bool:
        return bool(first.errors) == bool(second.errors) and not diff_runs(
            self.chapter, self.document, first, second
        )

    def find_differences(self, baseline: Comparison) -> list[FactorDifference]:
        """Return, for each factor that changes the output, the first of its variations that does."""
        self.confirm_stable(None, baseline, 1)
        differences: dict[str, FactorDifference] = {}
        for variation in self.plan.variations:
            if variation.factor in differences:
                continue
            varied = self.run_variation(variation)
            if not self.is_same_output(baseline, varied):
                self.confirm_stable(variation, varied, CONFIRMATION_COUNT)
                differences[variation.factor] = FactorDifference(
                    variation.factor, variation.label, baseline, varied
                )
        # A final rerun detects output that depends on the clock, which has advanced by now.
        self.confirm_stable(None, baseline, CONFIRMATION_COUNT if differences else 1)
        return list(differences.values())

    def confirm_stable(self, variation: Variation | None, comparison: Comparison, run_count: int) -> None:
        for _ in range(run_count):
            if not self.is_same_output(comparison, repeated := self.run_variation(variation)):
                raise UnstableOutputError(comparison, repeated)

    def get_default_factor_results(self) -> dict[str, FactorResult]:
        reasons = dict(self.plan.untried_reasons)
        if self.document.program.executor != "python":
            names = (name for name in self.plan.factors if name in NUMPY_FACTORS or name not in REMEDIES)
            reasons |= dict.fromkeys(names, "a command need not use this Python or its numpy")
        return {
            name: FactorResult("not-tried", reasons[name]) if name in reasons else FactorResult("same")
            for name in self.plan.factors
        }

    def diagnose(self, difference: FactorDifference) -> Iterator[Diagnostic]:
        factor, label, first, second = difference
        for error in (first.errors + second.errors)[:1]:
            yield replace(error, message=f"factor {factor} ({label}): {error.message}")
        hint = f"Factor {factor} ({label}). {REMEDIES.get(factor, OTHER_PYTHON_REMEDY)}"
        for mismatch in diff_runs(self.chapter, self.document, first, second)[:1]:
            yield replace(mismatch, difference_count=1, hint=hint)

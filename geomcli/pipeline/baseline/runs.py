"""The two runs of `geomcli baseline`. Their settings accept every failure as known."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from geomcli.config.dependencies import add_dependencies
from geomcli.core.diagnostics import Diagnostic
from geomcli.core.model import Chapter
from geomcli.core.results import ChapterResult
from geomcli.pipeline.baseline.entries import RecordedEntries, count_fingerprints, merge_runs
from geomcli.pipeline.context import RunContext
from geomcli.pipeline.execution import reset_declared_files, validate_params
from geomcli.pipeline.findings import (
    Findings,
    ProseFindings,
    build_result,
    mark_prose_findings,
)
from geomcli.pipeline.jobs import run_guarded_job
from geomcli.pipeline.lock import refresh_lock
from geomcli.pipeline.plan import UpdatePlan, UpdatePlanner
from geomcli.pipeline.prose.phase import ProsePhase
from geomcli.pipeline.verify import run_verify_job
from geomcli.storage.backups import Backup
from geomcli.storage.lockfile import read_lock_file


class BaselineRun(NamedTuple):
    """The first run. Both mappings are by chapter name."""

    findings: dict[str, Findings]
    prose: dict[str, ProseFindings]
    results: tuple[ChapterResult, ...]


def collect_failures(context: RunContext, chapters: Sequence[Chapter], backup: Backup) -> BaselineRun:
    """Run `chapters`, write the lock, and check the prose against it."""
    validate_params(context, chapters)
    phase = ProsePhase(context.book)

    def run_job(chapter: Chapter, failed_dependency: str | None) -> UpdatePlan:
        result = run_guarded_job(
            context,
            chapter,
            failed_dependency,
            lambda: UpdatePlanner(context, chapter, phase.store.lock, False).create_lock_only_plan(),
        )
        plan = UpdatePlan(result) if isinstance(result, Findings) else result
        if plan.findings.has_errors:
            reset_declared_files(context, chapter)
        return plan

    plans = list(context.scheduler.run_book(run_job, chapters))
    refresh_lock(phase, backup, [plan.records for plan in plans])
    prose = ProsePhase(context.book).check(chapters, context.settings, requires_bindings=True)
    prose = mark_prose_findings(context, prose)
    results = tuple(build_result(context, plan.findings, prose.get(plan.chapter.name)) for plan in plans)
    return BaselineRun({plan.chapter.name: plan.findings for plan in plans}, prose, results)


def confirm_failures(context: RunContext, first_run: BaselineRun) -> RecordedEntries:
    """Verify the failing chapters again, to find the results that vary. Return the baseline's entries."""
    chapters = [findings.chapter for findings in first_run.findings.values()]
    failing = [chapter for chapter in chapters if first_run.findings[chapter.name].diagnostics]
    writers = [chapter for chapter in chapters if chapter.writes and failing]
    lock = read_lock_file(context.book.root).lock
    second_run_findings = context.scheduler.run_book(
        lambda chapter, failed_dependency: run_verify_job(context, chapter, lock, failed_dependency),
        add_dependencies(chapters, [*failing, *writers]),
    )
    entries = RecordedEntries(Counter(), Counter())
    for second in second_run_findings:
        name = second.chapter.name
        quoting_blocks = first_run.prose.get(name, ProseFindings()).quoting_blocks
        runs = [
            count_fingerprints(item for item in findings.diagnostics if item not in quoting_blocks)
            for findings in (first_run.findings[name], second)
        ]
        stable, varying = merge_runs(*runs)
        entries.stable.update(stable)
        entries.varying.update(varying)
    prose: list[Diagnostic] = [item for findings in first_run.prose.values() for item in findings.diagnostics]
    # Several chapters, and both phases, may report one unreadable file.
    return entries._replace(
        stable=entries.stable | count_fingerprints({id(item): item for item in prose}.values())
    )

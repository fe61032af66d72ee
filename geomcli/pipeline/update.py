"""`update`: plans each chapter, and applies the plans in transactions on the main thread."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from geomcli.config.dependencies import add_dependencies, sort_chapters
from geomcli.core.diagnostics import ChapterError, Diagnostic, Location
from geomcli.core.lock import Lock
from geomcli.core.model import Chapter
from geomcli.core.results import ChapterResult
from geomcli.pipeline.apply import apply_update_plans
from geomcli.pipeline.context import RunContext
from geomcli.pipeline.execution import reset_declared_files, validate_params
from geomcli.pipeline.findings import (
    Findings,
    build_result,
    mark_prose_findings,
)
from geomcli.pipeline.jobs import run_guarded_job
from geomcli.pipeline.lock import refresh_lock
from geomcli.pipeline.plan import UpdatePlan, UpdatePlanner
from geomcli.pipeline.prose.phase import ProsePhase, has_documents
from geomcli.pipeline.scheduler import finish_in_order
from geomcli.pipeline.summary import list_modified_inputs
from geomcli.storage.backups import Backup
lazy from geomcli.pipeline.baseline.matching import fingerprint_path
lazy from geomcli.pipeline.sources.update import apply_certain_fixes

NO_FIXED_POINT = "its files under `writes` and another chapter's do not converge; order them with `after`"


def update_book(context: RunContext, chapters: Sequence[Chapter], backup: Backup) -> Iterator[ChapterResult]:
    validate_params(context, chapters)
    prose_phase = ProsePhase(context.book)
    prose_phase.preload_modules(chapters)
    # A listing or an include may be a cell, so a chapter's own document is fixed before it runs.
    source_fixes = fix_source_usages(prose_phase, backup, chapters, includes_texts=False)
    lock = prose_phase.store.lock
    records: list[Lock] = []
    changed_writers: set[str] = set()

    def run_job(chapter: Chapter, failed_dependency: str | None) -> UpdatePlan:
        has_new_input = not changed_writers.isdisjoint(chapter.after)
        result = run_guarded_job(
            context,
            chapter,
            failed_dependency,
            lambda: UpdatePlanner(context, chapter, lock, has_new_input).create_plan(),
        )
        plan = UpdatePlan(result) if isinstance(result, Findings) else result
        if plan.file_hashes:
            changed_writers.add(chapter.name)
        # Later chapters may read only what is stored, or what a known failure writes in `verify` too.
        if plan.findings.has_errors or not (plan.findings.has_passed or plan.changes):
            reset_declared_files(context, chapter)
        return plan

    def rerun(chapter: Chapter) -> UpdatePlan:
        return next(context.scheduler.run_chapters(run_job, [chapter]))

    def finish(plans: list[UpdatePlan]) -> list[ChapterResult]:
        if any(plan.changes for plan in plans) and has_modified_input(context):
            plans = [plan.cancel() for plan in plans]  # Their outputs may come from that file.
        prose_phase.start_batch([plan.findings for plan in plans])
        applied_plans = apply_update_plans(prose_phase, backup, plans)
        if any(applied.plan.file_hashes for applied in applied_plans):  # A written file may be a source.
            prose_phase.invalidate_sources()
        succeeded = [applied.plan.chapter for applied in applied_plans if not applied.plan.has_failed]
        text_fixes = fix_source_usages(
            prose_phase, backup, [c for c in succeeded if c.text or c.sources], True
        )
        # What remains stale is decided as `verify` decides it: from the files as they now are.
        prose_phase.store.reload()
        prose_phase.add_output_records([applied.plan.records for applied in applied_plans])
        prose = prose_phase.check([plan.chapter for plan in plans], context.settings)
        prose = mark_prose_findings(context, prose)
        results = []
        for plan, written_paths, rewritten in applied_plans:
            records.append(plan.records)
            fixes = [*source_fixes.get(plan.chapter.name, ()), *text_fixes.get(plan.chapter.name, ())]
            written_paths = (*written_paths, *(fix.location.path for fix in fixes if fix.is_fixable))
            written_paths = tuple(dict.fromkeys(written_paths))
            findings = plan.findings._replace(diagnostics=(*plan.findings.diagnostics, *rewritten, *fixes))
            results.append(
                build_result(context, findings, prose.get(plan.chapter.name), written_paths, plan.warnings)
            )
        return results

    plans = context.scheduler.run_book(run_job, chapters, partial(converge_writers, rerun))
    yield from finish_in_order(plans, lambda plan: prose_phase.needs_batch(plan.chapter), finish)
    refresh_lock(prose_phase, backup, records)


def has_modified_input(context: RunContext) -> bool:
    """Return whether a chapter made an undeclared change that is not a known failure."""
    baseline, root = context.settings.baseline, context.book.root
    return any(
        not baseline or fingerprint_path("undeclared", path, root) not in baseline.entries
        for path in list_modified_inputs(context.workspace)
    )


def fix_source_usages(
    phase: ProsePhase, backup: Backup, chapters: Sequence[Chapter], includes_texts: bool
) -> dict[str, list[Diagnostic]]:
    """Only a usage that the lock binds can be fixed without asking."""
    has_candidates = phase.store.lock.sources and any(map(has_documents, chapters))
    return apply_certain_fixes(phase, backup, chapters, includes_texts) if has_candidates else {}


def converge_writers(
    rerun: Callable[[Chapter], UpdatePlan], plans: dict[str, UpdatePlan]
) -> dict[str, UpdatePlan]:
    """Rerun, one at a time, each chapter that may have read an outdated file, until no file changes."""
    # Two runs of a chapter may have differed only because another chapter was writing in between.
    changed = {name for name, plan in plans.items() if plan.file_hashes or plan.is_unstable}
    if not changed:
        return plans
    plans = dict(plans)
    chapters = sort_chapters([plan.chapter for plan in plans.values()])
    outdated = {c.name for c in chapters if changed - {d.name for d in add_dependencies(chapters, [c])}}
    for _ in range(len(chapters) + 2):
        changed = set()
        for chapter in chapters:
            if chapter.name in outdated:
                old, new = plans[chapter.name], rerun(chapter)
                plans[chapter.name] = new
                if (new.file_hashes, new.has_failed) != (old.file_hashes, old.has_failed):
                    changed.add(chapter.name)
                    outdated = set(plans)
                outdated.remove(chapter.name)
        if not outdated:
            return plans
    error = ChapterError(Location(""), NO_FIXED_POINT)
    return {name: plan.cancel(error) if name in changed else plan.cancel() for name, plan in plans.items()}

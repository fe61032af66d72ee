"""`verify`: parse, execute and compare."""

import os
from collections.abc import Iterator, Sequence

from geomcli.core.file_names import CACHE_DIRECTORY
from geomcli.core.lock import Lock
from geomcli.core.model import Chapter
from geomcli.core.results import ChapterResult
from geomcli.formats import parse_document, read_expected_file
from geomcli.pipeline.context import RunContext
from geomcli.pipeline.diagnosis import diagnose_chapter
from geomcli.pipeline.execution import execute_and_compare, reset_declared_files, validate_params
from geomcli.pipeline.findings import (
    Findings,
    build_result,
    index_output_changes,
    mark_prose_findings,
)
from geomcli.pipeline.jobs import run_guarded_job
from geomcli.pipeline.prose.early_check import EarlyProseCheck
from geomcli.pipeline.prose.phase import ProsePhase
from geomcli.pipeline.scheduler import finish_in_order
from geomcli.pipeline.summary import list_modified_inputs
from geomcli.storage.state import get_state_path
lazy from geomcli.pipeline.cache.replay import find_cached_chapters
lazy from geomcli.pipeline.cache.run_cache import CachedRun, RunCache, drop_cached_run


def verify_book(context: RunContext, chapters: Sequence[Chapter]) -> Iterator[ChapterResult]:
    prose_phase = ProsePhase(context.book)
    lock = prose_phase.store.lock
    cache = RunCache(context, lock) if context.settings.uses_cache else None
    # A failure may have a cause that is not an input, so it also invalidates an earlier command's record.
    has_records = os.path.isdir(get_state_path(context.book.root, CACHE_DIRECTORY))
    deferred = list(filter(prose_phase.needs_batch, chapters))
    early_check = EarlyProseCheck(context, deferred) if deferred and context.settings.job_count > 1 else None
    if not early_check:
        prose_phase.preload_modules(chapters)
    cached = find_cached_chapters(context, chapters, cache) if cache else {}
    validate_params(context, [chapter for chapter in chapters if chapter.name not in cached])

    def run_job(chapter: Chapter, failed_dependency: str | None) -> Findings:
        findings = None if failed_dependency else cached.pop(chapter.name, None)
        findings = findings or run_verify_job(context, chapter, lock, failed_dependency, cache)
        if has_records and not findings.has_passed:
            drop_cached_run(chapter)
        if chapter.writes and findings.diagnostics and not findings.is_cached:
            cached.clear()  # Its files may differ from the stored ones, which the cached runs read.
        if chapter is chapters[0]:
            findings = findings._replace(
                diagnostics=(*findings.diagnostics, *prose_phase.store.list_diagnostics())
            )
        return findings

    def finish(batch: list[Findings]) -> list[ChapterResult]:
        prose_phase.start_batch(batch)
        changes = index_output_changes(batch)
        batch_chapters = [findings.chapter for findings in batch]
        prose = early_check.wait_for_result(batch_chapters) if early_check and not changes else None
        prose = prose or prose_phase.check(batch_chapters, context.settings, changes, requires_bindings=True)
        prose = mark_prose_findings(context, prose)
        return [build_result(context, findings, prose.get(findings.chapter.name)) for findings in batch]

    all_findings = context.scheduler.run_book(run_job, chapters)
    try:
        yield from finish_in_order(all_findings, lambda found: prose_phase.needs_batch(found.chapter), finish)
    finally:
        if cache:
            cache.commit_records()
        elif has_records and list_modified_inputs(context.workspace):
            for chapter in chapters:
                drop_cached_run(chapter)


def run_verify_job(
    context: RunContext,
    chapter: Chapter,
    lock: Lock,
    failed_dependency: str | None,
    cache: RunCache | None = None,
) -> Findings:
    findings = run_guarded_job(
        context, chapter, failed_dependency, lambda: verify_chapter(context, chapter, lock, cache)
    )
    if findings.has_errors:  # Later chapters must not read half-written files.
        reset_declared_files(context, chapter)
    return findings


def verify_chapter(context: RunContext, chapter: Chapter, lock: Lock, cache: RunCache | None) -> Findings:
    file = read_expected_file(chapter)
    document = parse_document(chapter, file)
    comparison = execute_and_compare(context, chapter, document, lock, context.settings.fresh_reason)
    findings = diagnose_chapter(context, chapter, file, document, comparison, lock)
    if cache and findings.coverage:
        run = CachedRun(comparison.run, findings.coverage.has_compared, len(findings.diagnostics))
        is_reusable = findings.has_passed and not comparison.run.failure
        cache.record_run(chapter, document, run if is_reusable else None)
    return findings

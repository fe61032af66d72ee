"""The execute phase: runs one parsed chapter in the workspace."""

import os
from collections.abc import Callable, Sequence

from geomcli.core.document import Document
from geomcli.core.lock import Lock
from geomcli.core.model import Chapter, Program, RunResult
from geomcli.core.paths import join_path
from geomcli.core.source_text import SourceFile
from geomcli.executors.environment import build_isolation_variables
from geomcli.formats import FORMATS, parse_document
from geomcli.pipeline.comparison import Comparison, compare_run
from geomcli.pipeline.context import RunContext
from geomcli.pipeline.declared_files import collect_declared_files
from geomcli.pipeline.drawings import has_drawing_module
from geomcli.pipeline.figures import FigureMatcher
from geomcli.pipeline.replacements import Replacer, map_output
from geomcli.pipeline.run_errors import explain_link_error
from geomcli.storage.run_logs import get_open_log_path
from geomcli.worker.protocol import OPEN_LOG_VARIABLE, RunnerOptions, RunnerSignature


def execute_program(
    context: RunContext,
    chapter: Chapter,
    program: Program,
    fresh_reason: str | None,
    get_options: Callable[[RunnerSignature], RunnerOptions] | None = None,
) -> RunResult:
    """Run `program` from the chapter's original files. The result has only the book's paths."""
    workspace = context.workspace
    reset_declared_files(context, chapter)
    if get_options:
        run = context.executors.execute_with_options(chapter, program, get_options)
    elif program.has_commands:
        run = execute_isolated(context, chapter, program)
    else:
        run = context.executors.execute(chapter, program, fresh_reason)
    workspace.record_outputs(chapter.declared_patterns)
    restore = workspace.restore_book_paths
    return map_output(run._replace(stderr=restore(run.stderr)), restore, workspace.unique_name)


def execute_isolated(context: RunContext, chapter: Chapter, program: Program) -> RunResult:
    with context.isolated_workspaces.acquire_workspace(chapter) as workspace:
        chapter = chapter._replace(
            env=build_isolation_variables(workspace.root, workspace.home) | chapter.env
        )
        program = program._replace(script_path=workspace.script_path)
        return context.executors.execute(chapter, program, None, workspace.get_workspace_path)


def execute_and_compare(
    context: RunContext,
    chapter: Chapter,
    document: Document,
    lock: Lock,
    fresh_reason: str | None,
    draws: bool = False,
    logs_opened_files: bool = False,
) -> Comparison:
    """`draws` also requests the figures that a runner draws only on request, and logs the files it opens."""
    matcher = FigureMatcher(context, lock)
    program = document.program._replace(cached_images=matcher.list_cached_images(document))
    figures = chapter.figures if draws or not has_drawing_module(chapter) else ()
    if draws:
        assert program.call
        paths = tuple(os.fsencode(join_path(chapter.root, pattern)) for pattern in figures)
        program = program._replace(call=program.call._replace(figures=paths))
    if draws or logs_opened_files or context.settings.uses_cache:
        log_path = get_open_log_path(context.workspace.log_directory, chapter.name)
        chapter = chapter._replace(env=chapter.env | {OPEN_LOG_VARIABLE: log_path})
    replacer = Replacer(context, chapter)
    run = replacer.replace_in_run(execute_program(context, chapter, program, fresh_reason))
    comparison = compare_run(
        chapter,
        document,
        run,
        lambda: collect_declared_files(context.workspace, chapter, figures, replacer),
        matcher,
        lock,
    )
    return comparison._replace(
        errors=tuple(explain_link_error(context.workspace, chapter, error) for error in comparison.errors)
    )


def reset_declared_files(context: RunContext, chapter: Chapter) -> None:
    if chapter.declared_patterns:
        context.workspace.reset_files(chapter.declared_patterns)


def parse_without_golden(chapter: Chapter) -> Document:
    """Parse a chapter only to run it, so that an unreadable golden raises no FileError."""
    has_golden = FORMATS[chapter.kind].has_golden
    return parse_document(chapter, SourceFile(chapter.expected_path, None) if has_golden else None)


def validate_params(context: RunContext, chapters: Sequence[Chapter]) -> None:
    """Raise UsageError before any chapter runs if a runner rejects its `params`."""

    def validate(chapter: Chapter) -> None:
        program = parse_without_golden(chapter).program
        assert program.call
        program = program._replace(call=program.call._replace(validate_only=True))
        context.executors.execute(chapter, program, context.settings.fresh_reason)

    context.scheduler.map(validate, [chapter for chapter in chapters if chapter.params])

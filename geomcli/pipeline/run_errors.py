"""Converts a run's exceptions and exit status into errors located in the author's files."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from geomcli.core.diagnostics import ChapterError, Location
from geomcli.core.document import Document
from geomcli.core.model import Chapter, RunResult
from geomcli.core.paths import is_library_path, is_within, join_path
from geomcli.pipeline.skips import get_skip_reasons
from geomcli.storage.workspace.workspace import Workspace
from geomcli.worker.protocol import PRELUDE_STYLES
lazy from geomcli.formats.tracebacks import format_exception

FRAME = re.compile(r'^ +File "(.+)", line (\d+)', re.MULTILINE)
OS_ERROR_PATH = re.compile(r"Error: \[Errno \w+\] .*'([^'\n]+)'\s*\Z")
LINK_HINT = (
    "In the workspace, {} is a symbolic link to the book's directory, because it is ignored or listed under"
    " `links`. To let the chapter recreate it, declare its files under `writes`."
)


def list_run_errors(
    chapter: Chapter, document: Document, run: RunResult, failed_indexes: list[int]
) -> Iterator[ChapterError]:
    steps = document.program.steps
    for index in failed_indexes:
        step, end = steps[index], run.results[index].end
        assert end.exception
        subject = "`setup`" if step.style == "setup" else f"the {step.style}"
        headline = format_exception(end.exception).partition("\n")[0].removesuffix(": ")
        hint = document.exception_hints.get(step.style, "") if index == failed_indexes[0] else ""
        location = Location(chapter.source, end.line or None, step.cell)
        message = end.exception.message if step.executor == "shell" else f"{subject} raised {headline:.200}"
        yield ChapterError(location, message, end.traceback, is_in_step=True, step_index=index, hint=hint)
    is_rest_skipped = len(steps) - 1 in get_skip_reasons(document, run)
    unfinished = () if is_rest_skipped else steps[len(run.results) - 1 :]
    has_prelude_failed = failed_indexes and steps[failed_indexes[-1]].style in PRELUDE_STYLES
    if unfinished and (run.failure or not has_prelude_failed):
        location = Location(chapter.source, unfinished[0].line or None, unfinished[0].cell)
        message = run.failure or "ended its process before the last cell"
        yield ChapterError(location, message, run.stderr, step_index=len(run.results) - 1)
    elif run.failure:
        yield ChapterError(locate_crash(chapter, run.stderr), run.failure, run.stderr)
    elif failed_indexes and run.stderr:
        yield ChapterError(
            Location(chapter.source), "wrote this to standard error", run.stderr, is_supplement=True
        )


def locate_crash(chapter: Chapter, stderr: str) -> Location:
    """Return the traceback's last frame in the author's own files."""
    for name, line in reversed(FRAME.findall(stderr)):
        path = join_path(chapter.cwd, name)
        is_in_book = is_within(path, chapter.root) and not is_library_path(path)
        if (path == chapter.source or is_in_book) and os.path.isfile(path):
            return Location(path, int(line))
    return Location(chapter.source if os.path.isabs(chapter.source) else "")


def explain_link_error(workspace: Workspace, chapter: Chapter, error: ChapterError) -> ChapterError:
    """Add a hint to an OSError about a directory that is a link only in the workspace."""
    if match := OS_ERROR_PATH.search(error.details[-1000:]):
        path = join_path(chapter.cwd, match[1])
        if os.path.islink(workspace.get_workspace_path(path)) and not os.path.islink(path):
            return replace(error, hint=LINK_HINT.format(match[1]))
    return error

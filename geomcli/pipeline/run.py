"""`run`: executes one chapter after its dependencies, and compares nothing."""

from collections.abc import Callable
from typing import NamedTuple

from geomcli.config.dependencies import add_dependencies, sort_chapters
from geomcli.core.diagnostics import ChapterError, Location
from geomcli.core.model import Chapter, StepResult
from geomcli.core.results import ChapterResult
from geomcli.pipeline.comparison import compare_run
from geomcli.pipeline.context import RunContext
from geomcli.pipeline.execution import execute_program, parse_without_golden
from geomcli.pipeline.findings import Findings, build_result
from geomcli.worker.protocol import PRELUDE_STYLES, RunnerOptions, RunnerSignature
lazy from geomcli.formats.notebook.outputs import format_as_text

FRESH_REASON = "run starts fresh"


class RunOutput(NamedTuple):
    stdout: str = ""
    stderr: str = ""
    failure: ChapterResult | None = None


def run_chapter(
    context: RunContext, chapter: Chapter, get_options: Callable[[RunnerSignature], RunnerOptions] | None
) -> RunOutput:
    """`get_options` provides the values for a runner's parameters."""
    document = parse_without_golden(chapter)
    if failure := run_dependencies(context, chapter):
        return RunOutput(failure=failure)
    program = document.program
    if get_options and program.call:
        program = program._replace(call=program.call._replace(requests_options=True))
    run = execute_program(context, chapter, program, FRESH_REASON, get_options)
    hidden = {index for index, step in enumerate(program.steps) if step.style in PRELUDE_STYLES}
    stdout = "".join(
        format_step_result(result) for index, result in enumerate(run.results) if index not in hidden
    )
    errors = compare_run(chapter, document, run).errors
    return RunOutput(stdout, run.stderr, build_result(context, Findings(chapter, errors)) if errors else None)


def run_dependencies(context: RunContext, chapter: Chapter) -> ChapterResult | None:
    """Return the result of the first dependency that fails."""
    for dependency in sort_chapters(add_dependencies(context.book.chapters, [chapter]))[:-1]:
        document = parse_without_golden(dependency)
        run = execute_program(context, dependency, document.program, FRESH_REASON)
        if errors := compare_run(dependency, document, run).errors:
            not_run = ChapterError(
                Location(""), f"'{chapter.name}' comes after this chapter, and was not run"
            )
            return build_result(context, Findings(dependency, (*errors, not_run)))
    return None


def format_step_result(result: StepResult) -> str:
    """Return what a step printed, and the text of what it displayed."""
    return result.stdout if all(isinstance(piece, str) for piece in result.pieces) else format_as_text(result)

"""What each command's job does with a chapter that cannot run."""

from collections.abc import Callable

from geomcli.core.diagnostics import convert_file_error
from geomcli.core.errors import FileError
from geomcli.core.model import Chapter
from geomcli.pipeline.context import RunContext
from geomcli.pipeline.findings import Findings, report_error, report_failed_dependency


def run_guarded_job[T](
    context: RunContext, chapter: Chapter, failed_dependency: str | None, run_job: Callable[[], T]
) -> T | Findings:
    """Return the result of `run_job`, or the findings that say why there is none."""
    if failed_dependency:
        return report_failed_dependency(context, chapter, failed_dependency)
    try:
        return run_job()
    except FileError as error:
        return report_error(context, chapter, convert_file_error(error))

"""`geomcli run`."""

import sys
from functools import partial

from geomcli.cli.runner_options import FIGURES_OPTION, parse_runner_options
from geomcli.config.selection import select_chapters
from geomcli.core.errors import EXIT_SUCCESS, UsageError
from geomcli.core.model import Book
from geomcli.core.source_text import encode
from geomcli.pipeline.context import Settings, open_context, open_runtime
from geomcli.pipeline.run import run_chapter
from geomcli.report.text import View, notify_user, write_rows
from geomcli.worker.protocol import RunnerSignature
lazy from geomcli.pipeline.plan import list_python_warnings
lazy from geomcli.pipeline.summary import describe_environments
lazy from geomcli.report.chapter import format_paths
lazy from geomcli.report.terminal import TerminalReporter, format_interpreters


def run_chapter_command(book: Book, name: str, arguments: list[str]) -> int:
    """Print a chapter's output, and return the exit status. `arguments` are the chapter's own options."""
    chapter, *others = select_chapters(book, [name])
    if others:
        raise UsageError(
            f"'{name}' matches {len(others) + 1} chapters, and run takes one, such as '{chapter.name}'."
        )
    get_options = None
    if arguments and chapter.kind == "runner":
        # Only the runner's own process knows its parameters, so they are parsed once it has started.
        get_options = partial(parse_runner_options, chapter.name, arguments=arguments)
    elif arguments:
        help_text = f"{chapter.title}\n\nA {chapter.kind} chapter, which takes no options.".strip()
        parse_runner_options(chapter.name, RunnerSignature(help_text, (), False), arguments)
    with open_runtime(book.root) as runtime:
        with open_context(book, runtime, Settings(), notify_user) as context:
            stdout, stderr, failure = run_chapter(context, chapter, get_options)
            environments = describe_environments(context, [failure]) if failure else {}
        discarded = [path for paths in runtime.workspace.find_changes() for path in paths]
    # A buffered file writes all the bytes, even under PYTHONUNBUFFERED.
    with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
        stream.write(encode(stdout))
    if discarded:
        notify_user(f"Discarded changes to: {format_paths(discarded, View(columns=None))}")
    if failure:
        TerminalReporter(sys.stderr, is_full=True).report_chapter(failure)
        write_rows(sys.stderr, format_interpreters(environments))
        return failure.exit_status
    if any(argument.startswith(FIGURES_OPTION) for argument in arguments):
        for warning in list_python_warnings(stderr):
            notify_user(warning)
    return EXIT_SUCCESS

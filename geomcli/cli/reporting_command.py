"""Replaces the files that `--junit` and `--html` name on every exit, so CI never publishes an old report."""

import os
from collections.abc import Mapping
from typing import Any

import click

from geomcli.core.errors import EXIT_ERROR, UsageError
lazy from geomcli.config.ownership import get_path_key, list_source_files
lazy from geomcli.core.model import Book
lazy from geomcli.core.paths import make_relative, resolve_links
lazy from geomcli.core.patterns import PatternSet, resolve_pattern
lazy from geomcli.report.html.reporter import HtmlReporter
lazy from geomcli.report.junit import JunitReporter
lazy from geomcli.report.report_file import NOT_A_REPORT, FileReporter

REPORT_OPTIONS = "junit", "html"
INTERRUPTED = "The command was interrupted before it finished."


class ReportPathError(UsageError):
    """No report is written to the path that `option` names."""

    def __init__(self, option: str, path: str, reason: str) -> None:
        super().__init__(f"--{option}: {path} {reason}")
        self.path = path


class ReportingCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, list(args))
        except click.UsageError as error:
            lenient = click.Context(self, resilient_parsing=True, ignore_unknown_options=True)
            for reporter in create_file_reporters(self.make_parser(lenient).parse_args(args)[0]).values():
                reporter.report_early_error(str(self.name), error.format_message())
            raise

    def invoke(self, ctx: click.Context) -> Any:
        reporters = create_file_reporters(ctx.params).values()
        for reporter in reporters:
            if os.path.exists(reporter.path):  # After SIGKILL, nothing else could replace it.
                reporter.report_early_error(str(self.name), INTERRUPTED)
        try:
            return super().invoke(ctx)
        except BaseException as error:
            is_finished = isinstance(error, SystemExit) and error.code in range(EXIT_ERROR + 1)
            rejected_path = error.path if isinstance(error, ReportPathError) else None
            message = str(error) if isinstance(error, Exception) else INTERRUPTED
            for reporter in reporters:
                if not is_finished and reporter.path != rejected_path:
                    reporter.report_early_error(str(self.name), message)
            raise


def create_file_reporters(parameters: Mapping[str, object]) -> dict[str, FileReporter]:
    """Return a reporter for each report option in `parameters`, by the option's name."""
    return {
        option: JunitReporter(path) if option == "junit" else HtmlReporter(path)
        for option in REPORT_OPTIONS
        if isinstance(path := parameters.get(option), str) and path
    }


def validate_report_paths(book: Book, parameters: Mapping[str, object]) -> None:
    options_by_key: dict[str, str] = {}
    for option, reporter in create_file_reporters(parameters).items():
        path = os.path.abspath(reporter.path)
        if is_book_file(book, path):
            raise ReportPathError(option, reporter.path, "is one of the book's own files.")
        if (other := options_by_key.setdefault(get_path_key(path), option)) != option:
            raise ReportPathError(option, reporter.path, f"is also the file of --{other}.")
        if reporter.would_overwrite_other_file():
            raise ReportPathError(option, reporter.path, NOT_A_REPORT)


def is_book_file(book: Book, path: str) -> bool:
    """Return whether the book reads or stores `path`, even if it does not exist yet."""
    book_paths = {*list_source_files(book), *(chapter.expected_path for chapter in book.chapters)}
    declared = PatternSet(
        resolve_pattern(book.root, pattern)
        for chapter in book.chapters
        for pattern in chapter.declared_patterns
    )
    name = make_relative(resolve_links(path), book.root)
    return declared.matches(name) or get_path_key(path) in map(get_path_key, book_paths)

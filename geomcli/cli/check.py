"""`verify`, `update` and `audit`: from the options to the reports."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing

from geomcli.cli.options import CheckOptions
from geomcli.cli.reporting_command import validate_report_paths
from geomcli.config.dependencies import add_dependencies, remove_chapters
from geomcli.config.discovery import is_installed, require_writable_book
from geomcli.config.interpreter import find_python
from geomcli.config.ownership import find_orphans
from geomcli.core.errors import UsageError
from geomcli.core.file_names import BASELINE_NAME
from geomcli.core.model import Book, Chapter
from geomcli.executors.environment import count_cores
from geomcli.pipeline.baseline.loading import load_baseline
from geomcli.pipeline.context import RunContext, Runtime, Settings, open_context, preload_libraries
from geomcli.report.progress import ProgressBar
from geomcli.report.text import is_github_actions, notify_user
from geomcli.storage.backups import Backup
lazy from geomcli.config.selection import select_chapters, select_shard
lazy from geomcli.core.results import ChapterResult, CommandResult, Orphans
lazy from geomcli.executors.fork_server.speculation import SpeculativeServers
lazy from geomcli.pipeline.audit.audit import audit_book
lazy from geomcli.pipeline.baseline.entries import count_obsolete_entries, prune_baseline
lazy from geomcli.pipeline.baseline.matching import mark_known_file_failures
lazy from geomcli.pipeline.lock import get_file_change
lazy from geomcli.pipeline.summary import describe_environments, find_undeclared_changes, prune_orphans
lazy from geomcli.pipeline.update import update_book
lazy from geomcli.pipeline.verify import verify_book
lazy from geomcli.report import Reporter
lazy from geomcli.report.github import GithubReporter
lazy from geomcli.report.html.reporter import HtmlReporter
lazy from geomcli.report.json import JsonReporter
lazy from geomcli.report.junit import JunitReporter
lazy from geomcli.report.terminal import TerminalReporter

MAX_DIFFERENCES = 100  # of one output, without --full


def run_check_command(
    command: str,
    book: Book,
    options: CheckOptions,
    runtime: Runtime,
    poll: Callable[[], None] | None = None,
    on_inputs: Callable[[Iterable[str]], None] | None = None,
    speculative_servers: SpeculativeServers | None = None,
) -> int:
    """Return the exit status. `poll` is called while chapters run, and may raise to cancel them."""
    start_time = time.monotonic()
    validate_options(command, book, options)
    chapters = select_checked_chapters(book, options)
    progress, backup = ProgressBar(len(chapters)), Backup(book.root)
    is_watching = poll is not None

    def on_progress(finished_count: int, awaited: Chapter) -> None:
        progress.update(finished_count, awaited)
        if poll:
            poll()

    settings = create_settings(command, options, len(chapters) > 1 or is_watching)._replace(
        on_inputs=on_inputs,
        on_progress=on_progress if progress.is_enabled or is_watching else None,
        baseline=None if command == "audit" else load_baseline(book.root),
    )
    results = []
    with open_context(book, runtime, settings, notify_user) as context, closing(progress):
        preload_libraries(context, chapters, speculative_servers)
        reporters = create_reporters(book, options)
        for chapter_result in check_book(command, context, chapters, options, backup):
            if poll:
                poll()
            progress.close()
            if not is_watching or chapter_result.status != "cached":  # `watch` shows what a save affected.
                for reporter in reporters:
                    reporter.report_chapter(chapter_result)
            results.append(chapter_result)
        environments = describe_environments(context, results)
    discarded, undeclared = ((), ()) if command == "audit" else find_undeclared_changes(runtime.workspace)
    result = CommandResult(command, tuple(results), book.root, undeclared=undeclared, discarded=discarded)
    if options.selects_all and command != "audit":
        result = result._replace(orphans=Orphans(find_orphans(book), is_searched=True))
    if settings.baseline:
        result = mark_known_file_failures(settings.baseline, result)
    if options.prune and not result.exit_status:
        known_files = tuple(entry for entry in result.known_files if entry.kind != "orphan")
        result = result._replace(orphans=prune_orphans(book, backup), known_files=known_files)
    if settings.baseline and command == "update":
        prune_baseline(book, result, backup)
    elif settings.baseline:
        result = result._replace(obsolete_entry_count=count_obsolete_entries(book, settings.baseline, result))
    seconds = time.monotonic() - start_time
    result = result._replace(
        environments=environments,
        can_undo=backup.has_replaced_files,
        lock_change=get_file_change(book.root, backup) if command == "update" else None,
        baseline_change=get_file_change(book.root, backup, BASELINE_NAME) if command == "update" else None,
        seconds=seconds,
    )
    for reporter in reporters:
        reporter.report_command(result)
    return result.exit_status


def validate_options(command: str, book: Book, options: CheckOptions) -> None:
    validate_report_paths(book, options._asdict())
    if bool(options.names) == options.selects_all:
        both = ", not both" if options.selects_all else ""
        raise UsageError(f"{command} takes chapter names or --all{both}. See `geomcli list`.")
    if options.prune and not options.selects_all:
        raise UsageError("--prune requires --all.")
    if command == "update":
        require_writable_book(command, book.root)


def select_checked_chapters(book: Book, options: CheckOptions) -> list[Chapter]:
    chapters = list(book.chapters)
    if options.names:
        chapters = add_dependencies(chapters, select_chapters(book, options.names))
    if options.skip_patterns:
        chapters = remove_chapters(chapters, select_chapters(book, options.skip_patterns))
        if not chapters:
            raise UsageError(f"--skip {' '.join(options.skip_patterns)} leaves no chapter.")
    return chapters if options.shard is None else select_shard(chapters, options.shard)


def create_settings(command: str, options: CheckOptions, shares_servers: bool) -> Settings:
    return Settings(
        fresh_reason=get_fresh_reason(command, options, shares_servers),
        job_count=options.jobs or count_cores(),
        max_differences=None if options.full else MAX_DIFFERENCES,
        redraws=options.redraw,
        reuses_images=command == "verify" and not options.fresh,
        forces=options.force,
        has_fresh_option=options.fresh,
        uses_cache=options.only_changed,
        report_paths=tuple(map(os.path.realpath, filter(None, [options.junit, options.html]))),
        lists_compared=bool(options.html),
    )


def get_fresh_reason(command: str, options: CheckOptions, shares_servers: bool) -> str | None:
    if options.fresh or command == "audit":
        return "--fresh was given"
    return None if shares_servers else "it is the only chapter chosen"


def check_book(
    command: str, context: RunContext, chapters: Sequence[Chapter], options: CheckOptions, backup: Backup
) -> Iterator[ChapterResult]:
    if command == "update":
        return update_book(context, chapters, backup)
    if command == "audit":
        pythons = {name: find_python(os.getcwd(), name, "--python") for name in options.pythons}
        return audit_book(context, chapters, pythons)
    return verify_book(context, chapters)


def create_reporters(book: Book, options: CheckOptions) -> list[Reporter]:
    stream = sys.stderr if options.json else sys.stdout
    prefix = [] if is_installed(book.root) else ["geomcli", *options.book_arguments]
    selection = [*(options.names or ["--all"]), *(["--shard", options.shard] if options.shard else [])]
    selection += (word for pattern in options.skip_patterns for word in ("--skip", pattern))
    reporters: list[Reporter] = [TerminalReporter(stream, options.full, prefix, selection, options.unchecked)]
    if is_github_actions():
        reporters.append(GithubReporter(stream))
    if options.junit:
        reporters.append(JunitReporter(options.junit))
    if options.html:
        reporters.append(HtmlReporter(options.html, options.full, prefix, selection))
    if options.json:  # It contains the exit status, so it comes after the reporters that can fail.
        reporters.append(JsonReporter())
    return reporters

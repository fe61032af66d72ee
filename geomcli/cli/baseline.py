"""`geomcli baseline`."""

import sys
import time
from collections import Counter
from contextlib import closing

from geomcli.cli.check import create_settings, select_checked_chapters
from geomcli.cli.options import CheckOptions
from geomcli.config.discovery import require_writable_book
from geomcli.config.ownership import find_orphans
from geomcli.core.diagnostics import Baseline
from geomcli.core.file_names import BASELINE_NAME
from geomcli.core.model import Book
from geomcli.core.results import CommandResult, Orphans
from geomcli.pipeline.baseline.entries import select_unchecked_entries, write_baseline
from geomcli.pipeline.baseline.matching import mark_known_file_failures
from geomcli.pipeline.baseline.runs import collect_failures, confirm_failures
from geomcli.pipeline.context import Runtime, open_context, preload_libraries
from geomcli.pipeline.lock import get_file_change
from geomcli.pipeline.summary import find_undeclared_changes
from geomcli.report.progress import ProgressBar
from geomcli.report.terminal import TerminalReporter
from geomcli.report.text import notify_user
from geomcli.storage.backups import Backup
from geomcli.storage.baseline import parse_baseline, read_baseline_file


def run_baseline_command(book: Book, options: CheckOptions, runtime: Runtime) -> int:
    start_time = time.monotonic()
    require_writable_book("baseline", book.root)
    chapters = select_checked_chapters(book, options)
    is_whole_book = len(chapters) == len(book.chapters)
    progress, backup, baseline = ProgressBar(len(chapters)), Backup(book.root), Baseline({}, accepts_all=True)
    settings = create_settings("baseline", options, len(chapters) > 1)._replace(
        on_progress=progress.update if progress.is_enabled else None, baseline=baseline
    )
    with open_context(book, runtime, settings, notify_user) as context, closing(progress):
        file = read_baseline_file(book.root)
        old = Counter() if is_whole_book else parse_baseline(file)
        preload_libraries(context, chapters)
        first_run = collect_failures(context, chapters, backup)
    discarded, undeclared = find_undeclared_changes(runtime.workspace)
    # A new context resets the workspace, so the second run finds no file of the first.
    with open_context(book, runtime, settings._replace(on_progress=None), notify_user) as context:
        stable, varying = confirm_failures(context, first_run)
    orphans = Orphans(find_orphans(book) if is_whole_book else ())
    result = CommandResult("baseline", first_run.results, book.root, 0, orphans, undeclared, discarded)
    result = mark_known_file_failures(baseline, result)._replace(varying_entry_count=varying.total())
    entries = stable + varying + Counter(result.known_files)
    entries |= select_unchecked_entries(book, old, {chapter.name for chapter in chapters})
    write_baseline(book.root, file, entries, backup)
    result = result._replace(
        seconds=time.monotonic() - start_time,
        can_undo=backup.has_replaced_files,
        lock_change=get_file_change(book.root, backup),
        baseline_change=get_file_change(book.root, backup, BASELINE_NAME),
    )
    reporter = TerminalReporter(sys.stdout, options.full, ["geomcli", *options.book_arguments])
    for chapter_result in result.chapters:
        reporter.report_chapter(chapter_result)
    reporter.report_command(result)
    return result.exit_status

"""`geomcli lock`."""

import sys
from collections.abc import Sequence

from geomcli.config.discovery import require_writable_book
from geomcli.core.diagnostics import ChapterError, Diagnostic
from geomcli.core.errors import EXIT_ERROR, EXIT_MISMATCH, EXIT_SUCCESS
from geomcli.core.file_names import LOCK_NAME
from geomcli.core.model import Book
from geomcli.pipeline.baseline.loading import load_baseline
from geomcli.pipeline.lock import get_file_change, refresh_lock
from geomcli.pipeline.prose.phase import ProsePhase
from geomcli.report.terminal import TerminalReporter
from geomcli.report.text import format_count, notify_user, write_rows
from geomcli.storage.backups import Backup
from geomcli.storage.transaction import recover_transaction
lazy from geomcli.pipeline.baseline.matching import mark_book_diagnostics


def run_lock_command(book: Book, book_arguments: Sequence[str]) -> int:
    require_writable_book("lock", book.root)
    for message in recover_transaction(book.root):
        notify_user(message)
    phase, backup = ProsePhase(book), Backup(book.root)
    baseline = load_baseline(book.root)
    failures = refresh_lock(phase, backup)
    if baseline:
        failures = mark_book_diagnostics(baseline, book.root, failures)
    diagnostics = [item for item in failures if not item.is_known]
    reporter = TerminalReporter(sys.stdout, command_prefix=["geomcli", *book_arguments])
    change = get_file_change(book.root, backup)
    rows = [*reporter.format_prose_failures(diagnostics), *reporter.format_lock_change(book.root, change)]
    rows += reporter.suggest_undo() if backup.has_replaced_files else []
    binding_count = len(phase.store.lock.bindings) + len(phase.store.lock.sources)
    totals = f"{LOCK_NAME}: {format_count(binding_count, 'binding')}"
    if diagnostics:
        totals += f", {format_count(len(diagnostics), 'failure')}"
    if known_count := len(failures) - len(diagnostics):
        totals += f", {format_count(known_count, 'known failure')}"
    write_rows(sys.stdout, [*rows, [(totals, "failure" if diagnostics else "success")]])
    return get_exit_status(diagnostics)


def get_exit_status(diagnostics: Sequence[Diagnostic]) -> int:
    if any(isinstance(diagnostic, ChapterError) for diagnostic in diagnostics):
        return EXIT_ERROR
    return EXIT_MISMATCH if diagnostics else EXIT_SUCCESS

"""`geomcli lock`: derives the lock from the stored outputs and the texts. It runs no code."""

import os
from collections.abc import Container, Sequence

from geomcli.core.diagnostics import ChapterError, Diagnostic, convert_file_error
from geomcli.core.file_names import LOCK_NAME
from geomcli.core.lock import BindingKey, Lock, overlay_locks
from geomcli.core.model import Book
from geomcli.core.paths import make_relative
from geomcli.core.patterns import expand_patterns
from geomcli.core.results import FileChangeKind
from geomcli.pipeline.prose.phase import ProsePhase, has_documents, has_prose
from geomcli.storage.backups import Backup
from geomcli.storage.state import acquire_book_mutex
from geomcli.storage.transaction import commit_changes, recover_transaction
lazy from geomcli.pipeline.prose.checker import ProseChecker
lazy from geomcli.pipeline.prose.diagnostics import MentionReporter
lazy from geomcli.pipeline.sources.findings import diagnose_document
lazy from geomcli.pipeline.sources.rewrite import rebind_documents
lazy from geomcli.prose.mentions import Mention, build_bindings


def build_lock(
    old: Lock, checker: ProseChecker, mentions: Sequence[Mention], reviewed: Container[BindingKey] = ()
) -> Lock:
    """Return the lock for the mentions of the whole book. While a file is unreadable, nothing is pruned."""
    bindings = build_bindings(mentions)
    if checker.text_errors or checker.output_errors:
        unreviewed = {key: binding for key, binding in old.bindings.items() if key not in reviewed}
        return old._replace(bindings=unreviewed).add_bindings(bindings.items())
    return old._replace(bindings=bindings)


def refresh_lock(phase: ProsePhase, backup: Backup, records: Sequence[Lock] = ()) -> list[Diagnostic]:
    """Add and prune bindings, and store `records`. Return the failures that remain in the prose."""
    book = phase.book
    phase.add_output_records(records)
    with acquire_book_mutex(book.root):
        recover_transaction(book.root)
        phase.store.reload()
        lock, diagnostics = phase.store.lock._replace(bindings={}), list[Diagnostic]()
        if any(map(has_prose, book.chapters)):
            checker = phase.create_checker(book.chapters)
            mentions = list(checker.list_mentions())
            lock = build_lock(phase.store.lock, checker, mentions)
            diagnostics += map(convert_file_error, checker.output_errors.values())
            for findings in MentionReporter(checker).report_chapters(mentions).values():
                diagnostics += findings.diagnostics
        documents = []
        if any(map(has_documents, book.chapters)):
            documents = list(phase.source_checker.check_documents(book.chapters, lock.sources))
            diagnostics += (item for document in documents for item in diagnose_document(document, False))
        names = {document.name for document in documents}
        sources = rebind_documents(lock.sources, documents) if documents else {}
        lock = lock._replace(sources={key: binding for key, binding in sources.items() if key[0] in names})
        lock = prune_records(book, overlay_locks([lock, *records]))
        commit_changes(book.root, phase.store.plan_changes(lock), backup)
        phase.store.lock = lock
    # Each chapter that lists an unreadable text reports it.
    errors = dict.fromkeys(item for item in diagnostics if isinstance(item, ChapterError))
    return [*errors, *(item for item in diagnostics if item not in errors)]


def prune_records(book: Book, lock: Lock) -> Lock:
    """Drop the empty entries, and those of files and chapters that the book no longer has."""
    sources = {make_relative(chapter.expected_path, book.root) for chapter in book.chapters}
    comparing = [chapter for chapter in book.chapters if chapter.compares_figures]
    figure_paths = {
        make_relative(path, book.root)
        for chapter in (comparing if lock.figures else ())
        for path in (chapter.expected_path, *expand_patterns(book.root, chapter.figures))
    }
    drawing_names = {chapter.name for chapter in comparing if chapter.figures}
    return Lock(
        lock.bindings,
        {path: digests for path, digests in lock.outputs.items() if digests and path in sources},
        {path: records for path, records in lock.figures.items() if records and path in figure_paths},
        {name: record for name, record in lock.drawings.items() if name in drawing_names},
        lock.sources,
    )


def get_file_change(root: str, backup: Backup, name: str = LOCK_NAME) -> FileChangeKind:
    path = os.path.join(root, name)
    if path not in backup.existed_by_path:
        return None
    if not os.path.exists(path):
        return "deleted"
    return "updated" if backup.existed_by_path[path] else "created"

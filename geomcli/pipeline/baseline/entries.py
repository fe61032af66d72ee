"""Decides which entries a command may replace or drop, and writes the baseline."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from geomcli.config.ownership import pair_files_with_chapters
from geomcli.core.diagnostics import Baseline, Diagnostic, Fingerprint
from geomcli.core.model import Book
from geomcli.core.results import CommandResult
from geomcli.core.source_text import SourceFile
from geomcli.pipeline.baseline.fingerprints import get_document_name
from geomcli.storage.backups import Backup
from geomcli.storage.baseline import ANY_ACTUAL, parse_baseline, plan_baseline_changes, read_baseline_file
from geomcli.storage.state import acquire_book_mutex
from geomcli.storage.transaction import commit_changes, recover_transaction

PROSE_KINDS = "citation", "quotation", "listing", "reference"
BOOK_KINDS = "undeclared", "orphan"


def count_fingerprints(diagnostics: Iterable[Diagnostic]) -> Counter[Fingerprint]:
    return Counter(item.fingerprint for item in diagnostics if item.fingerprint)


def wildcard_actual_values(entries: Counter[Fingerprint]) -> Counter[Fingerprint]:
    return Counter(entry._replace(actual=ANY_ACTUAL) for entry in entries.elements())


def select_unchecked_entries(
    book: Book, entries: Counter[Fingerprint], checked_names: set[str]
) -> Counter[Fingerprint]:
    """Return the entries that a chapter outside `checked_names` may account for."""
    others = {chapter.name for chapter in book.chapters} - checked_names
    paths = {path for path, names in pair_files_with_chapters(book) if not others.isdisjoint(names)}
    documents = {get_document_name(path, book.root) for path in paths}
    checked_documents = {
        get_document_name(chapter.expected_path, book.root)
        for chapter in book.chapters
        if chapter.name in checked_names
    }

    def is_unchecked(entry: Fingerprint) -> bool:
        if entry.kind in BOOK_KINDS:
            return bool(others)
        is_run_checked = entry.document in checked_documents and entry.kind not in PROSE_KINDS
        return entry.document in documents and not is_run_checked

    return Counter({entry: count for entry, count in entries.items() if is_unchecked(entry)})


def select_current_entries(
    book: Book, entries: Counter[Fingerprint], result: CommandResult
) -> Counter[Fingerprint]:
    """Leave out the entries that pass or whose code is gone, unless a new error may hide them."""
    chapters = [chapter for chapter in result.chapters if not (chapter.errors or chapter.is_unstable)]
    known = count_fingerprints(item for chapter in chapters for item in chapter.known)
    known.update(result.known_files)
    changed = wildcard_actual_values(
        count_fingerprints(item for chapter in chapters for item in chapter.unresolved)
    )
    kept = select_unchecked_entries(book, entries, {chapter.name for chapter in chapters}) | (entries & known)
    if not result.orphans.is_searched:
        kept |= Counter({entry: count for entry, count in entries.items() if entry.kind == "orphan"})
    for entry, count in (entries - kept).items():  # These still fail, with another result.
        key = entry._replace(actual=ANY_ACTUAL)
        kept[entry] += min(count, changed[key])
        changed[key] -= min(count, changed[key])
    return +kept


def count_obsolete_entries(book: Book, baseline: Baseline, result: CommandResult) -> int:
    entries = Counter(baseline.entries)
    return entries.total() - select_current_entries(book, entries, result).total()


def prune_baseline(book: Book, result: CommandResult, backup: Backup) -> None:
    with acquire_book_mutex(book.root):
        recover_transaction(book.root)
        file = read_baseline_file(book.root)
        old = parse_baseline(file)
        if (current := select_current_entries(book, old, result)) != old:
            commit_changes(book.root, plan_baseline_changes(file, current), backup)


class RecordedEntries(NamedTuple):
    stable: Counter[Fingerprint]
    varying: Counter[Fingerprint]  # They are stored without their result.


def merge_runs(first: Counter[Fingerprint], second: Counter[Fingerprint]) -> RecordedEntries:
    stable = first & second
    return RecordedEntries(
        stable, wildcard_actual_values(first - stable) | wildcard_actual_values(second - stable)
    )


def write_baseline(root: str, file: SourceFile, entries: Counter[Fingerprint], backup: Backup) -> None:
    with acquire_book_mutex(root):
        recover_transaction(root)
        commit_changes(root, plan_baseline_changes(file, entries), backup)

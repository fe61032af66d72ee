"""The prose phase of each command. It follows the comparison of the chapters that a text lists."""

import threading
from collections import ChainMap
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib import import_module
from types import MappingProxyType
from typing import cast

from geomcli.config.discovery import is_packaged_book
from geomcli.config.ownership import list_text_paths
from geomcli.core.document import Document
from geomcli.core.lock import Lock
from geomcli.core.model import NO_STEP, Book, Chapter, OutputChange
from geomcli.formats import FORMATS
from geomcli.pipeline.comparison import Comparison, SnapshotResult
from geomcli.pipeline.context import Settings
from geomcli.pipeline.findings import Findings, ProseFindings
from geomcli.pipeline.lock_store import LockStore
lazy from geomcli.pipeline.prose.checker import ProseChecker
lazy from geomcli.pipeline.prose.diagnostics import MentionReporter, list_quoted_lines
lazy from geomcli.pipeline.prose.scope import LockIndex
lazy from geomcli.pipeline.prose.texts import TextLibrary
lazy from geomcli.pipeline.sources.checker import SourceChecker
lazy from geomcli.pipeline.sources.findings import add_source_findings


def has_prose(chapter: Chapter) -> bool:
    return bool(chapter.text) or FORMATS[chapter.kind].has_prose


def has_documents(chapter: Chapter) -> bool:
    return bool(chapter.text) or not FORMATS[chapter.kind].has_golden


class ProsePhase:
    def __init__(self, book: Book) -> None:
        self.book = book
        self.text_paths = list_text_paths(book)
        self.lock_index: LockIndex | None = None
        self.output_records: dict[str, tuple[str, ...]] = {}  # this command's, until the lock has them
        self.store = LockStore(book.root, lambda: self.library)

    def preload_modules(self, chapters: Sequence[Chapter]) -> None:
        """The imports take as long as a short chapter, so the two overlap."""
        names = ["diagnostics"] if any(map(has_prose, chapters)) else []
        names += ["quotations"] if any(chapter.text for chapter in chapters) else []
        for name in names:
            threading.Thread(target=import_module, args=[f"geomcli.pipeline.prose.{name}"]).start()

    @cached_property
    def library(self) -> TextLibrary:
        return TextLibrary(self.book, self.get_recorded_outputs)

    def get_recorded_outputs(self) -> Lock:
        # The migration of a stale list reads the texts while `store` is being created.
        stored = self.store.lock.outputs if hasattr(self, "store") else {}
        return Lock(outputs=ChainMap(self.output_records, cast("dict[str, tuple[str, ...]]", stored)))

    def add_output_records(self, records: Sequence[Lock]) -> None:
        """A record can turn a fence from prose into an output, so the texts are read again."""
        for record in records:
            self.output_records.update(record.outputs)
        if "library" in vars(self):
            self.library.texts.clear()

    @cached_property
    def source_checker(self) -> SourceChecker:
        return SourceChecker(self.book)

    def invalidate_sources(self) -> None:
        vars(self).pop("source_checker", None)

    def needs_batch(self, chapter: Chapter) -> bool:
        """A text can be checked only after all the chapters that it may quote have run."""
        return bool(chapter.text) or chapter.source in self.text_paths

    def create_checker(
        self, chapters: Sequence[Chapter], output_changes: Mapping[str, OutputChange] = MappingProxyType({})
    ) -> ProseChecker:
        if self.lock_index is None or self.lock_index.lock is not self.store.lock:
            self.lock_index = LockIndex(self.store.lock, self.library)
        names = [chapter.name for chapter in chapters if has_prose(chapter)]
        return ProseChecker(self.library, self.lock_index, names, output_changes)

    def start_batch(self, batch: Sequence[Findings]) -> None:
        """Release the previous batch's texts, and reuse the documents that have been parsed for this one."""
        if any(has_prose(findings.chapter) for findings in batch):
            self.library.clear_cache()
            self.library.documents |= {f.chapter.name: f.parsed_source for f in batch if f.parsed_source}

    def check(
        self,
        chapters: Sequence[Chapter],
        settings: Settings,
        output_changes: Mapping[str, OutputChange] = MappingProxyType({}),
        requires_bindings: bool = False,
    ) -> dict[str, ProseFindings]:
        """Return the findings by chapter name."""
        findings, quoted_lines = {}, set()
        if any(map(has_prose, chapters)):
            checker = self.create_checker(chapters, output_changes)
            mentions = list(checker.list_mentions())
            findings = MentionReporter(checker, settings.lists_compared, requires_bindings).report_chapters(
                mentions
            )
            quoted_lines = set(list_quoted_lines(mentions))
        if any(map(has_documents, chapters)) and not is_packaged_book(self.book.root):
            documents = self.source_checker.check_documents(chapters, self.store.lock.sources)
            owned_paths = self.source_checker.owners
            add_source_findings(findings, documents, quoted_lines, owned_paths, requires_bindings)
        return findings


def get_output_change(
    chapter: Chapter, document: Document, comparison: Comparison, accepted: Sequence[SnapshotResult]
) -> OutputChange | None:
    """Return the outputs before and after storing `accepted`, or None if no prose depends on a change."""
    if not accepted or not has_prose(chapter):
        return None
    files = (s for s, actual in comparison.results if s.step_index == NO_STEP and isinstance(actual, str))
    snapshots = *document.snapshots, *files
    new_texts = {id(snapshot): actual for snapshot, actual in accepted}
    return OutputChange(
        tuple((snapshot.expected or "", snapshot.step_index) for snapshot in snapshots),
        tuple((new_texts.get(id(s), s.expected or ""), s.step_index) for s in snapshots),
    )

"""Reads a book's texts, and the stored outputs that they are checked against."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from geomcli.config.ownership import group_by_texts
from geomcli.core import limits
from geomcli.core.document import Document
from geomcli.core.lock import Lock
from geomcli.core.model import NO_STEP, Book, Chapter, StepOutputs
from geomcli.core.paths import get_file_id, make_relative
from geomcli.core.patterns import expand_patterns
from geomcli.core.source_text import SourceFile, is_text, read_file, read_text, require_utf8
from geomcli.formats import FORMATS, parse_document, read_expected_file
from geomcli.pipeline.output_records import resolve_from_lock
from geomcli.prose.text import ProseText
lazy from geomcli.formats.notebook.prose import read_prose

type GroupIndexes = tuple[int, ...]  # A group is the chapters that have the same `text`.


class TextEntry(NamedTuple):
    """A file with prose. Links to one file share an entry."""

    path: str
    name: str  # relative to the book, as in the lock
    groups: GroupIndexes  # the chapters that list it
    owner_name: str | None  # the chapter whose own document it is


class TextLibrary:
    """Knows the chapters of each text. A file is parsed again only if its content has changed."""

    def __init__(self, book: Book, get_lock: Callable[[], Lock] = Lock) -> None:
        self.get_lock = get_lock
        self.chapters = {chapter.name: chapter for chapter in book.chapters}
        self.groups = group_by_texts(book)
        get_key = cache(lambda path: get_file_id(path) or path)
        owners = {get_key(c.source): c for c in book.chapters if not FORMATS[c.kind].has_golden}
        paths = {key: owner.source for key, owner in owners.items() if FORMATS[owner.kind].has_prose}
        groups_by_key: dict[object, dict[int, None]] = {}
        for index, group in enumerate(self.groups):
            for path in group[0].text:
                key = get_key(path)
                paths.setdefault(key, owners[key].source if key in owners else path)
                groups_by_key.setdefault(key, {})[index] = None
        entries = {
            key: TextEntry(
                path,
                make_relative(path, book.root),
                tuple(groups_by_key.get(key, ())),
                owners[key].name if key in owners else None,
            )
            for key, path in paths.items()
        }
        self.names = {entry.name for entry in entries.values()}
        self.group_entries = [[entries[get_key(path)] for path in group[0].text] for group in self.groups]
        self.group_indexes = {c.name: index for index, group in enumerate(self.groups) for c in group}
        self.own_entries = {
            owner.name: entries[key] for key, owner in owners.items() if FORMATS[owner.kind].has_prose
        }
        self.texts: dict[TextEntry, ProseText] = {}
        self.documents: dict[str, tuple[SourceFile, Document]] = {}  # by chapter name
        self.list_chapters = cache(self.list_chapters)  # type: ignore[method-assign]
        self.list_exemptions = cache(self.list_exemptions)  # type: ignore[method-assign]

    def clear_cache(self) -> None:
        self.texts.clear()
        self.documents.clear()

    def list_entries(self, chapter_names: list[str]) -> list[TextEntry]:
        """Return the texts in which prose may cite these chapters."""
        groups = dict.fromkeys(
            self.group_indexes[name] for name in chapter_names if name in self.group_indexes
        )
        listed = (entry for index in groups for entry in self.group_entries[index])
        return list(dict.fromkeys([*listed, *filter(None, map(self.own_entries.get, chapter_names))]))

    def list_chapters(self, groups: GroupIndexes) -> list[Chapter]:
        return [chapter for index in groups for chapter in self.groups[index]]

    def list_exemptions(self, groups: GroupIndexes) -> tuple[str, ...]:
        return tuple({part for chapter in self.list_chapters(groups) for part in chapter.not_quotations})

    def read_document(self, chapter: Chapter) -> tuple[SourceFile, Document]:
        file, cached = read_expected_file(chapter), self.documents.get(chapter.name)
        if not cached or cached[0] != file:
            cached = self.documents[chapter.name] = file, parse_document(chapter, file)
        file, document = cached  # The cached file is equal, so the copy that was just read can be freed.
        return file, resolve_from_lock(chapter, document, self.get_lock())

    def read_text(self, entry: TextEntry) -> ProseText:
        owner = self.chapters[entry.owner_name] if entry.owner_name else None
        file, document = self.read_document(owner) if owner else (read_source(entry.path), None)
        if entry not in self.texts or self.texts[entry].file != file:
            exemptions = *self.list_exemptions(entry.groups), *(owner.not_quotations if owner else ())
            self.texts[entry] = create_prose_text(file, document, exemptions, bool(entry.groups))
        return self.texts[entry]

    def read_outputs(self, chapter: Chapter) -> StepOutputs:
        """Return the stored outputs of `chapter`, and the text files that it writes."""
        snapshots = self.read_document(chapter)[1].snapshots
        outputs = [(snapshot.expected or "", snapshot.step_index) for snapshot in snapshots]
        for path in expand_patterns(chapter.root, chapter.writes):
            if is_text(text := read_file(path, limits.MAX_OUTPUT_BYTES).text or ""):
                outputs.append((text, NO_STEP))
        return tuple(outputs)


def read_source(path: str) -> SourceFile:
    return SourceFile(path, read_text(path, limits.MAX_TEXT_BYTES))


def create_prose_text(
    file: SourceFile, document: Document | None, exemptions: tuple[str, ...], is_listed: bool
) -> ProseText:
    """Hide the cells and outputs of a chapter's `document`. If `is_listed`, possible quotations stay."""
    text = file.text or ""
    if document is None or document.get_prose_view is None:
        view = read_prose(file) if file.path.endswith(".ipynb") else require_utf8(file.path, text)
        return ProseText(file, view, exemptions)
    view, step_starts, marked_starts = document.get_prose_view()
    blocks = document.list_quotable_blocks() if is_listed else []
    parts: list[str] = []
    offset = 0
    for span in sorted((block.span for block in blocks), key=lambda span: span.start):
        parts += view[offset : span.start], text[span.start : span.stop]
        offset = span.stop
    return ProseText(file, "".join([*parts, view[offset:]]), exemptions, step_starts, marked_starts)

"""Finds each document's sources, and checks its blocks and line references against them."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from geomcli.config.ownership import group_by_texts
from geomcli.core import limits
from geomcli.core.code_block import CodeBlock
from geomcli.core.errors import FileError
from geomcli.core.lock import BindingKey, SourceBinding
from geomcli.core.model import Book, Chapter
from geomcli.core.source_text import SourceFile, read_text
from geomcli.formats import FORMATS
from geomcli.pipeline.sources.library import DocumentSources, SourceLibrary, SourceSet
from geomcli.pipeline.sources.listings import Listing
from geomcli.pipeline.sources.references import ReferenceChecker
from geomcli.pipeline.sources.usage import BindingIndex, Usage, demote_ambiguous_fixes
from geomcli.prose.references import Reference, find_includes, find_references
from geomcli.prose.text import ProseText
lazy from geomcli.formats.code_blocks import read_code_blocks
lazy from geomcli.formats.notebook.prose import read_prose

SOURCE_MARK = re.compile(r"geomcli[ \t]*:\s*source\s")


class CheckedDocument(NamedTuple):
    path: str
    name: str  # in the lock
    chapter_name: str  # under which it is reported
    usages: Sequence[Usage] = ()
    other_blocks: Sequence[CodeBlock] = ()  # those that are not listings
    error: FileError | None = None


class SourceChecker:
    def __init__(self, book: Book) -> None:
        self.book = book
        self.library = SourceLibrary(book.root)
        self.index = BindingIndex({})
        self.chapters = {chapter.name: chapter for chapter in book.chapters}
        self.owners = {c.source: c for c in book.chapters if not FORMATS[c.kind].has_golden}

    @cached_property
    def source_lists_by_text(self) -> dict[str, list[Sequence[str]]]:
        lists_by_text: dict[str, list[Sequence[str]]] = {}
        for group in group_by_texts(self.book):
            scripts = [path for c in group if FORMATS[c.kind].has_golden for path in c.source_paths]
            lists = [scripts, *{id(chapter.sources): chapter.sources for chapter in group}.values()]
            for path in group[0].text:
                lists_by_text.setdefault(path, []).extend(lists)
        return lists_by_text

    def list_source_sets(self, path: str) -> list[SourceSet]:
        lists = [*self.source_lists_by_text.get(path, ())]
        lists += [self.owners[path].sources] if path in self.owners else []
        return [self.library.get_set(paths) for paths in lists if paths]

    def check_documents(
        self,
        chapters: Sequence[Chapter],
        bindings: Mapping[BindingKey, SourceBinding],
        includes_texts: bool = True,
    ) -> Iterator[CheckedDocument]:
        if self.index.bindings is not bindings:
            self.index = BindingIndex(bindings)
        names_by_path = {
            c.source: c.name for c in chapters if c.source in self.owners and not c.source.endswith(".py")
        }
        first_chapters = {id(chapter.text): chapter for chapter in reversed(chapters) if includes_texts}
        for chapter in chapters:
            for path in chapter.text if first_chapters.get(id(chapter.text)) is chapter else ():
                names_by_path.setdefault(path, chapter.name)
        for path, chapter_name in names_by_path.items():
            sources = DocumentSources(self.library, path, self.list_source_sets(path))
            document = CheckedDocument(path, sources.name, chapter_name)
            try:
                yield self.check_document(document, sources)
            except FileError as error:
                yield document._replace(error=error)

    def list_exemptions(self, document: CheckedDocument) -> tuple[str, ...]:
        return self.chapters[document.chapter_name].not_quotations

    def check_document(self, document: CheckedDocument, sources: DocumentSources) -> CheckedDocument:
        is_notebook, is_bound = document.path.endswith(".ipynb"), document.name in self.index.document_names
        limit = limits.MAX_NOTEBOOK_BYTES if is_notebook else limits.MAX_TEXT_BYTES
        file = SourceFile(document.path, text := read_text(document.path, limit))
        includes = [] if is_notebook else list(find_includes(text))
        # A chapter lists the blocks of its own document, so that needs no second parse without sources.
        is_listed = document.path in self.source_lists_by_text
        if not (is_listed or sources.sets or includes or is_bound or SOURCE_MARK.search(text)):
            return document
        usages, other_blocks, blocks = [], [], read_code_blocks(file)
        for block in blocks:
            if usage := Listing(block, sources, self.index).check():
                usages.append(usage)
            else:
                other_blocks.append(block)
        prose = ProseText(file, read_prose(file) if is_notebook else text, self.list_exemptions(document))
        references = [
            *exclude_blocks(includes, [block for block in blocks if block.is_exempt]),
            *exclude_blocks(find_references(prose.view), blocks),
        ]
        references = [reference for reference in references if not prose.is_exempt(reference.spans[0][0])]
        usages += ReferenceChecker(prose, sources, self.index).check_references(references)
        return document._replace(usages=demote_ambiguous_fixes(usages), other_blocks=other_blocks)


def exclude_blocks(references: Iterable[Reference], blocks: Sequence[CodeBlock]) -> Iterator[Reference]:
    """A file and a line number within a block are output, as in a traceback."""
    spans = [block.span for block in blocks if block.span]
    starts = [span.start for span in spans]
    for reference in references:
        offset = reference.spans[0][0]
        if not (index := bisect_right(starts, offset)) or offset not in spans[index - 1]:
            yield reference

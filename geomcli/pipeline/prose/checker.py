"""Finds the mentions in the texts of some chapters, and checks them against the outputs and the lock."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property

from geomcli.core.errors import FileError
from geomcli.core.model import OutputChange
from geomcli.formats import FORMATS
from geomcli.pipeline.prose.citations import CitationChecker
from geomcli.pipeline.prose.scope import LockIndex, Scope, ScopeKey
from geomcli.pipeline.prose.texts import GroupIndexes, TextEntry, TextLibrary
from geomcli.prose.citations import NumberIndex
from geomcli.prose.mentions import Mention
from geomcli.prose.outputs import ChapterOutput
from geomcli.prose.text import ProseText
lazy from geomcli.pipeline.prose.quotations import list_quotations
lazy from geomcli.prose.line_index import LineIndex, ScopedLineIndex
lazy from geomcli.prose.output_numbers import Field
lazy from geomcli.prose.suggestions import Successors, Suggestion, suggest_line
lazy from geomcli.storage.pending import load_successors


class ProseChecker:
    """Creating it reads the texts. Without `output_changes`, the result depends only on the book's files."""

    def __init__(
        self,
        library: TextLibrary,
        lock_index: LockIndex,
        chapter_names: list[str],
        output_changes: Mapping[str, OutputChange],
    ) -> None:
        self.library = library
        self.lock_index = lock_index
        self.chapter_names = dict.fromkeys(chapter_names)
        self.output_changes = dict(output_changes)
        self.text_errors: dict[str, FileError] = {}  # by chapter name
        self.output_errors: dict[str, FileError] = {}
        self.successors: dict[str, dict[str, Suggestion]] = {}  # by chapter name; for the stale lines
        self.get_output = cache(self.read_output)
        self.get_scope = cache(lambda key: Scope(key, lock_index, self.get_output))
        self.get_chapter_names = cache(self.list_chapter_names)
        self.get_saved_successors: Callable[[str], Successors] = cache(self.read_successors)
        self.get_line_index = cache(lambda scope: ScopedLineIndex(self.line_index, scope.quotable_outputs))
        self.get_citation_checker = cache(
            lambda scope: CitationChecker(scope, lambda: self.number_index, self.suggest_line)
        )
        self.texts: dict[TextEntry, ProseText] = {}
        for entry in library.list_entries(chapter_names):
            try:
                self.texts[entry] = library.read_text(entry)
            except FileError as error:
                for name in filter(None, [*self.get_chapter_names(entry.groups), entry.owner_name]):
                    self.text_errors.setdefault(name, error)
                    self.output_changes.pop(name, None)  # The chapter will write nothing.
        self.scopes = {entry: self.find_scope(entry) for entry in self.texts}

    def list_chapter_names(self, groups: GroupIndexes) -> tuple[str, ...]:
        """The chosen chapters come first, so that a line which several print is attributed to one of them."""
        names = (chapter.name for chapter in self.library.list_chapters(groups))
        return tuple(sorted(names, key=lambda name: name not in self.chapter_names))

    def read_output(self, name: str) -> ChapterOutput:
        if name in self.output_changes:
            return ChapterOutput(name, self.output_changes[name])
        try:
            outputs = self.library.read_outputs(self.library.chapters[name])
        except FileError as error:
            self.output_errors[name], outputs = error, ()
        return ChapterOutput(name, OutputChange(outputs, outputs))

    def find_scope(self, entry: TextEntry) -> Scope:
        owner_name = entry.owner_name
        if owner_name and not FORMATS[self.library.chapters[owner_name].kind].has_prose:
            owner_name = None
        key = ScopeKey(self.get_chapter_names(entry.groups), owner_name, ())
        scope: Scope = self.get_scope(key)
        bound_lines = self.lock_index.by_text.get(entry.name, ())
        foreign_lines = tuple(
            bound for bound in bound_lines if bound.chapter_name not in scope.outputs_by_name
        )
        return self.get_scope(key._replace(foreign_lines=foreign_lines)) if foreign_lines else scope

    @cached_property
    def line_index(self) -> LineIndex:
        listed = [entry for entry in self.texts if entry.groups]
        scopes = dict.fromkeys(self.scopes[entry] for entry in listed)
        outputs = dict.fromkeys(output for scope in scopes for output in scope.quotable_outputs)
        return LineIndex(outputs, [self.texts[entry] for entry in listed])

    @cached_property
    def number_index(self) -> NumberIndex:
        scopes = dict.fromkeys(self.scopes.values())
        return NumberIndex(
            list(dict.fromkeys(output for scope in scopes for output in scope.listing_outputs))
        )

    def read_successors(self, name: str) -> Successors:
        saved = load_successors(self.library.chapters[name].root, name)
        return {line: Suggestion(*suggestion) for line, suggestion in saved.items()}

    def suggest_line(self, output: ChapterOutput, line: str, field: Field | None) -> Suggestion | None:
        suggestion = suggest_line(line, output, self.get_saved_successors(output.name), field)
        if suggestion:
            self.successors.setdefault(output.name, {})[line] = suggestion
        return suggestion

    def list_mentions(self) -> Iterator[Mention]:
        for entry, text in self.texts.items():
            scope, quotations = self.scopes[entry], []
            if entry.groups:
                quotations = list_quotations(
                    text, entry.name, scope, self.get_line_index(scope), self.suggest_line
                )
            yield from quotations
            yield from self.get_citation_checker(scope).list_citations(text, entry.name, quotations)

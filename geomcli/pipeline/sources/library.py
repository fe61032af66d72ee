"""Reads source files, and finds them by name or by content."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property

from geomcli.core import limits
from geomcli.core.paths import join_path, make_relative
from geomcli.core.source_text import normalize_nfc, read_file
from geomcli.prose.excerpts import CodeLine, SourceCode


class SourceLibrary:
    """Each file is read once. Paths are relative to the book, as in the lock."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.sources: dict[str, SourceCode | None] = {}
        self.sets: dict[int, tuple[Sequence[str], SourceSet]] = {}

    def read_source(self, name: str) -> SourceCode | None:
        if name not in self.sources:
            path = join_path(self.root, name)
            text = read_file(path, limits.MAX_DOCUMENT_BYTES).text if os.path.isfile(path) else None
            self.sources[name] = None if text is None else SourceCode(text)
        return self.sources[name]

    def get_set(self, paths: Sequence[str]) -> SourceSet:
        """Chapters with the same `sources` share one tuple, and so one index."""
        if id(paths) not in self.sets:
            self.sets[id(paths)] = paths, SourceSet(self, [make_relative(path, self.root) for path in paths])
        return self.sets[id(paths)][1]


class SourceSet:
    def __init__(self, library: SourceLibrary, names: Sequence[str]) -> None:
        self.library = library
        self.names = dict.fromkeys(names)

    @cached_property
    def names_by_suffix(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for name in self.names:
            parts = normalize_nfc(name).split("/")
            for start in range(len(parts)):
                index.setdefault("/".join(parts[start:]), []).append(name)
        return index

    @cached_property
    def names_by_line(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for name in self.names:
            source = self.library.read_source(name)
            for key in source.indexes_by_key if source else ():
                index.setdefault(key, []).append(name)
        return index


class DocumentSources:
    """The sources of one document."""

    def __init__(self, library: SourceLibrary, path: str, sets: Sequence[SourceSet]) -> None:
        self.library = library
        self.path = path
        self.name = make_relative(path, library.root)
        self.sets = sets

    def list_direct_names(self, written_name: str) -> list[str]:
        """Resolve `written_name` against the document's directory and against the book's."""
        root = self.library.root
        paths = (join_path(base, written_name.lstrip("/")) for base in (os.path.dirname(self.path), root))
        return [] if "\0" in written_name else [make_relative(path, root) for path in paths]

    def resolve_name(self, written_name: str, is_explicit: bool = False) -> list[str]:
        """Return the sources that it may stand for. An explicit name may be any file."""
        for name in self.list_direct_names(written_name):
            is_source = any(name in source_set.names for source_set in self.sets)
            if is_source or (is_explicit and self.library.read_source(name)):
                return [name]
        suffix = normalize_nfc(written_name)
        return list({name: None for own in self.sets for name in own.names_by_suffix.get(suffix, ())})

    def list_candidates(self, lines: Sequence[CodeLine]) -> Iterator[str]:
        """Yield the sources that have the rarest of `lines`."""
        for source_set in self.sets:
            index = source_set.names_by_line
            names: Sequence[str] = min((index.get(line.key, ()) for line in lines), key=len)
            yield from (name for name in names if name != self.name)

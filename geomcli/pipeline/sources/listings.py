"""Checks one block of a document against the source file that it shows."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from geomcli.core.code_block import CodeBlock
from geomcli.core.diagnostics import LineDifference, Location
from geomcli.core.diff import find_hunks
from geomcli.core.lock import BindingKey, SourceBinding
from geomcli.core.source_text import encode
from geomcli.pipeline.sources.library import DocumentSources
from geomcli.pipeline.sources.usage import BindingIndex, Entry, Fix, Usage
from geomcli.prose.excerpts import (
    COMMENT_END,
    COMMENT_START,
    SourceCode,
    list_code_lines,
    split_at_elisions,
    update_excerpt,
)
from geomcli.storage.run_logs import compute_portable_digest

MIN_UNNAMED_LINE_COUNT = 3
FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]*\w\.[A-Za-z]\w*")
NAME_COMMENT = re.compile(
    rf"\s*{COMMENT_START}\s*(?:(?i:file(?: ?name)?|path|파일):\s*)?"
    rf"([\w./-][\w./ -]{{0,200}}?)(?:: .*)?\s*{COMMENT_END}?\s*"
)


class Listing:
    def __init__(self, block: CodeBlock, sources: DocumentSources, index: BindingIndex) -> None:
        self.block = block
        self.sources = sources
        self.location = Location(sources.path, block.line)
        comment = NAME_COMMENT.fullmatch(block.texts[0]) if block.texts else None
        comment_names = sources.resolve_name(comment[1]) if comment else []
        self.header = block.texts[:1] if comment_names else []
        self.texts = block.texts[len(self.header) :]
        self.names = list(self.resolve_title() or comment_names)
        self.lines = list_code_lines(self.texts)
        self.parts = split_at_elisions(self.lines)
        self.key = self.compute_binding_key(block.texts)
        self.own_binding = index.bindings.get(self.key)
        self.binding = index.find_binding(self.key)

    def resolve_title(self) -> Sequence[str]:
        if path := self.block.marked_source:
            return self.sources.resolve_name(path, is_explicit=True) or [path]
        for title in (title.replace("\\_", "_").strip("`*_ ") for title in self.block.titles):
            # The caption of an output may mention the program that prints it.
            for name in [title] if self.block.is_output else [title, *FILE_NAME.findall(title)]:
                if names := self.sources.resolve_name(name):
                    return names
        return []

    def compute_binding_key(self, texts: Sequence[str]) -> BindingKey:
        content = "\n".join(line.key for line in list_code_lines(texts))
        return self.sources.name, compute_portable_digest(encode(content))

    def read_source(self, name: str) -> SourceCode | None:
        """Return the source without a first line that repeats the listing's name comment."""
        source = self.sources.library.read_source(name)
        if source and self.header and source.keys[:1] == [self.header[0].strip()]:
            return SourceCode("\n".join(source.texts[source.lines[0].row + 1 :]))
        return source

    def create_entry(self, texts: Sequence[str], name: str, source: SourceCode) -> Entry:
        is_whole = [line.key for line in list_code_lines(texts)] == source.keys
        return self.compute_binding_key([*self.header, *texts]), SourceBinding(name, is_whole=is_whole)

    def list_source_names(self) -> Iterator[str]:
        bound = [self.binding.source] if self.binding else []
        if self.names:
            yield from sorted(self.names, key=lambda name: name not in bound)
            return
        yield from bound
        lines = [line for part in self.parts for line in part]
        if bound or (len(lines) >= MIN_UNNAMED_LINE_COUNT and not self.block.is_output):
            yield from self.sources.list_candidates(lines)

    def check(self) -> Usage | None:
        """Return None if the block is not a listing of any source."""
        if not self.parts or (self.block.is_exempt and not self.block.marked_source):
            return None
        own_binding = self.own_binding
        for name in self.list_source_names():
            if (source := self.read_source(name)) and source.contains(self.parts):
                entry = self.create_entry(self.texts, name, source)
                if self.names and own_binding and own_binding.is_whole and not entry[1].is_whole:
                    return self.create_stale_usage(name)  # The file has grown at an end.
                is_bound = self.names or (own_binding and not own_binding.is_ignored)
                return Usage("listing", self.location, "valid" if is_bound else "unbound", name, entry)
        if own_binding and own_binding.is_ignored:
            reason = f"a listing that was kept although it differs from {own_binding.source}"
            return Usage("listing", self.location, "unchecked", reason, (self.key, own_binding))
        return self.create_stale_usage(next(self.list_source_names())) if self.names or self.binding else None

    def create_stale_usage(self, name: str) -> Usage:
        binding, source = self.binding, self.read_source(name)
        has_matched = binding is not None and binding.source == name
        usage = Usage(
            "listing",
            self.location,
            "stale",
            f"The listing does not match {name}." if source else f"The source {name} does not exist.",
            (self.key, binding) if binding else None,
            (self.key, SourceBinding(name, is_ignored=True)),
        )
        excerpt = source and update_excerpt(
            self.texts, source, bool(has_matched and binding and binding.is_whole)
        )
        if not source or not excerpt:
            known = source.indexes_by_key if source else {}
            lines = [line for part in self.parts for line in part]
            row = len(self.header) + next((line for line in lines if line.key not in known), lines[0]).row
            difference = LineDifference(self.block.body_lines[row], self.block.texts[row], None)
            return usage._replace(differences=(difference,))
        new_texts = [*self.header, *excerpt.texts]
        usage = usage._replace(differences=tuple(self.list_differences(new_texts)))
        if not (edit := self.block.render_edit(new_texts)):
            return usage
        is_certain = excerpt.is_certain and has_matched and bool(self.names)
        return usage._replace(fix=Fix((edit,), self.create_entry(excerpt.texts, name, source), is_certain))

    def list_differences(self, new_texts: list[str]) -> Iterator[LineDifference]:
        old_texts, lines = [text.rstrip() for text in self.block.texts], self.block.body_lines
        for removed, added in find_hunks(old_texts, new_texts):
            for old_row, new_row in zip_longest(removed, added):
                yield LineDifference(
                    lines[min(removed.stop if old_row is None else old_row, len(lines) - 1)],
                    None if old_row is None else old_texts[old_row],
                    None if new_row is None else new_texts[new_row],
                )

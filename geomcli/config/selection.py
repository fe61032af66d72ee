"""Selects chapters by command-line arguments."""

import os
from collections.abc import Collection, Sequence
from fnmatch import filter as filter_names
from functools import cached_property

from geomcli.config.dependencies import group_connected_chapters
from geomcli.config.ownership import pair_files_with_chapters
from geomcli.core.errors import UsageError, format_suggestion
from geomcli.core.model import Book, Chapter
from geomcli.core.paths import get_file_id
from geomcli.core.patterns import WILDCARD, expand_patterns, list_prefixes
from geomcli.core.source_text import normalize_nfc


class ChapterIndex:
    """Looks up chapters by selector, without scanning the book for each one."""

    def __init__(self, book: Book) -> None:
        self.book = book
        self.names = {chapter.name for chapter in book.chapters}

    @cached_property
    def aliases(self) -> dict[str, list[str]]:
        """Chapter names, keyed by the name plus its source's extension and by each prefix of the name."""
        aliases: dict[str, list[str]] = {}
        for chapter in self.book.chapters:
            for alias in (
                chapter.name + os.path.splitext(chapter.source)[1],
                *list_prefixes(chapter.name)[:-1],
            ):
                aliases.setdefault(alias, []).append(chapter.name)
        return aliases

    @cached_property
    def groups_by_file(self) -> dict[object, list[set[str]]]:
        """For each file, the groups of chapters that list it."""
        pairs = list(pair_files_with_chapters(self.book))
        for chapter in self.book.chapters:
            literal_paths = (os.path.join(chapter.root, entry) for entry in chapter.declared_patterns)
            pairs += (
                (path, {chapter.name})
                for path in (*expand_patterns(chapter.root, chapter.declared_patterns), *literal_paths)
            )
        groups_by_file: dict[object, list[set[str]]] = {}
        for path, names in pairs:
            groups_by_file.setdefault(get_file_id(path) or path, []).append(names)
        return groups_by_file

    def find_groups(self, selector: str) -> list[Collection[str]]:
        """Match `selector` as an exact name, or else as a pattern, an alias or a file of a chapter."""
        name = normalize_nfc(selector)
        if name in self.names:
            return [[name]]
        groups: list[Collection[str]] = [
            filter_names(self.names, name) if WILDCARD.search(name) else [],
            self.aliases.get(name.rstrip("/"), []),
            *self.groups_by_file.get(get_file_id(selector) or os.path.realpath(selector), []),
        ]
        if not any(groups):
            hint = format_suggestion(name, sorted(self.names)) or " See `geomcli list`."
            raise UsageError(f"no chapter matches '{selector}'.{hint}")
        return groups


def select_chapters(book: Book, selectors: Sequence[str]) -> list[Chapter]:
    """Return the chapters that match `selectors`, in the book's order."""
    index = ChapterIndex(book)
    groups = {id(group): group for selector in selectors for group in index.find_groups(selector)}
    selected_names = {name for group in groups.values() for name in group}
    return [chapter for chapter in book.chapters if chapter.name in selected_names]


def select_shard(chapters: Sequence[Chapter], shard: str) -> list[Chapter]:
    index, _, count = shard.partition("/")
    if not (index.isdecimal() and count.isdecimal() and len(shard) < 20 and 1 <= int(index) <= int(count)):
        raise UsageError(f"--shard takes K/N with K from 1 to N, such as 2/4, not '{shard}'.")
    groups = group_connected_chapters(chapters)
    if int(count) > len(groups):
        unit = "chapters" if len(groups) == len(chapters) else "groups connected by `after`"
        raise UsageError(
            f"--shard {shard}: more shards than the {len(groups)} {unit}, so one would be empty."
        )
    names = set().union(*groups[int(index) - 1 :: int(count)])
    return [chapter for chapter in chapters if chapter.name in names]

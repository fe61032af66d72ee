"""Decides, for each entry of a book, whether the workspace gets a copy or a link."""

import os
from collections import Counter
from collections.abc import Callable

from geomcli.core import limits
from geomcli.core.errors import UsageError
from geomcli.core.file_names import CONFIG_NAME, STATE_DIRECTORY
from geomcli.core.model import Book
from geomcli.core.paths import is_virtual_environment, make_relative, resolve_links
from geomcli.core.patterns import PatternSet, resolve_pattern
from geomcli.core.toml import quote_toml
from geomcli.storage.workspace.gitignore import IgnoreRules
from geomcli.storage.workspace.tree import DIRECTORY, EntryState, TreeState, get_signature, walk_tree

MAX_LISTED_PATHS = 3


class Layout:
    def __init__(self, book: Book, mirror_path: Callable[[str], str]) -> None:
        """`mirror_path` maps a path in or above the book to the workspace, and returns any other as is."""
        self.root = book.root
        self.mirror_path = mirror_path
        self.ignore_rules = IgnoreRules(book.root)
        self.linked = PatternSet(book.links)
        self.declared = PatternSet(
            resolve_pattern(book.root, pattern) for c in book.chapters for pattern in c.declared_patterns
        )
        paths = {path for chapter in book.chapters for path in (chapter.cwd, *chapter.source_paths)}
        self.chapter_paths = PatternSet(literals=(make_relative(resolve_links(p), book.root) for p in paths))

    def must_copy(self, name: str) -> bool:
        return self.chapter_paths.may_match_within(name) or self.declared.may_match_within(name)

    def should_link(self, name: str, entry: os.DirEntry[str]) -> bool:
        is_excluded = entry.name == ".git" or self.linked.matches_or_contains(name)
        if not is_excluded and entry.is_dir():
            is_excluded = is_virtual_environment(entry.path) or self.ignore_rules.is_ignored(entry.path, True)
        return is_excluded and not self.must_copy(name)

    def get_state(self, name: str, entry: os.DirEntry[str]) -> EntryState:
        if entry.is_symlink() or entry.is_junction():
            return self.mirror_path(os.path.realpath(entry.path))
        if self.should_link(name, entry):
            return entry.path
        if entry.is_file():
            return get_signature(entry.stat())
        # A socket, a pipe or an unreadable directory cannot be copied.
        return DIRECTORY if entry.is_dir() and os.access(entry.path, os.R_OK | os.X_OK) else entry.path

    def scan_book(self) -> TreeState:
        """Return the state that the workspace must have. Raise UsageError if the book is too large."""
        states: TreeState = {}
        total_bytes = 0

        def get_state(name: str, entry: os.DirEntry[str]) -> EntryState:
            return "" if name == STATE_DIRECTORY else self.get_state(name, entry)

        for name, state in walk_tree(self.root, get_state):
            states[name] = state
            if isinstance(state, tuple):
                total_bytes += state[0]
            if len(states) > limits.MAX_WORKSPACE_ENTRIES:
                raise create_size_error(states, by_bytes=False)
        if total_bytes > limits.MAX_WORKSPACE_BYTES:
            raise create_size_error(states, by_bytes=True)
        states.pop(STATE_DIRECTORY, None)
        return states


def create_size_error(states: TreeState, by_bytes: bool) -> UsageError:
    sizes: Counter[str] = Counter()
    for name, state in states.items():
        if isinstance(state, tuple):
            sizes[name.partition("/")[0]] += state[0] if by_bytes else 1
    largest = sizes.most_common(MAX_LISTED_PATHS) or [("data", 0)]
    largest = [(name, size) for name, size in largest if size * 100 >= largest[0][1]]
    if by_bytes:
        limit = f"{limits.MAX_WORKSPACE_BYTES // limits.MIB:,} MiB"
        listing = ", ".join(f"{name} ({size // limits.MIB:,} MiB)" for name, size in largest)
    else:
        limit = f"{limits.MAX_WORKSPACE_ENTRIES:,} files"
        listing = ", ".join(f"{name} (at least {size:,} files)" for name, size in largest)
    return UsageError(
        f"The book is too large to copy into a workspace: the limit is {limit}. Largest paths: {listing}.\n"
        f"List read-only data under [book] in {CONFIG_NAME}: links = [{quote_toml(largest[0][0])}]"
    )

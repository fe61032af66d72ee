"""Keeps a workspace equal to its book, and reports what chapters changed in it."""

import marshal
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from geomcli.core.errors import FileError
from geomcli.core.model import Book
from geomcli.core.paths import CLOCK_TICK_SECONDS, is_within, join_path, make_relative
from geomcli.core.patterns import expand_patterns
from geomcli.core.system import HAS_CHANGE_TIME
from geomcli.storage.workspace import tree
from geomcli.storage.workspace.ancestors import (
    Ancestor,
    export_new_entries,
    list_ancestors,
    synchronize_ancestor,
)
from geomcli.storage.workspace.cache import allocate_directory
from geomcli.storage.workspace.layout import Layout
from geomcli.storage.workspace.tree import DIRECTORY, EntryState, Signature, TreeState

NANOSECONDS_PER_SECOND = 10**9
COARSE_TICK_SECONDS = 2  # for file systems whose timestamps have no fraction

type Manifest = dict[str, tuple[EntryState, EntryState]]  # the signatures of each source and of its copy


class WorkspaceChanges(NamedTuple):
    """What chapters did to the workspace, as paths in the book."""

    created: tuple[str, ...]
    modified: tuple[str, ...]  # or deleted


@contextmanager
def open_workspace(book_root: str) -> Iterator[Workspace]:
    with allocate_directory(book_root) as directory:
        workspace = Workspace(book_root, directory)
        try:
            yield workspace
        finally:
            workspace.export_outside_files()


class Workspace:
    """Methods take and return paths in the book, unless their names say otherwise."""

    layout: Layout

    def __init__(self, book_root: str, directory: str) -> None:
        self.book_root = book_root
        self.directory = directory
        self.unique_name = os.path.basename(directory)  # Every path in the workspace contains it.
        self.manifest_path = os.path.join(directory, "manifest")
        self.log_directory = os.path.join(directory, "logs")  # for what the hooks in a chapter record
        drive, tail = os.path.splitdrive(book_root)
        self.real_anchor, self.mirror_anchor = drive, os.path.join(directory, "root")
        self.root = os.path.normpath(self.mirror_anchor + tail)
        self.opened_ns = self.synchronized_ns = time.time_ns()
        self.manifest = read_manifest(self.manifest_path)
        self.source_states: TreeState = {}  # the book, when it was last synchronized
        self.copy_states: TreeState = {}  # the workspace, before any chapter changed it
        self.output_states: TreeState = {}  # each declared file, as its own chapter left it
        self.copied_siblings: dict[Ancestor, set[str]] = {}
        self.aliases: dict[str, str] = {}
        self.add_alias(self.mirror_anchor, self.real_anchor)

    def add_alias(self, copy: str, real: str) -> None:
        """Make `restore_book_paths` replace the directory `copy` by `real`."""
        for separator in dict.fromkeys([os.sep, "/", os.sep.replace("\\", "\\\\")]):
            self.aliases[copy.replace(os.sep, separator)] = real.replace(os.sep, separator)
        if os.path.splitdrive(copy)[0]:
            self.aliases[format_msys_path(copy)] = format_msys_path(real)

    def get_workspace_path(self, path: str) -> str:
        """Map a path in or above the book to the workspace. Any other path is returned as is."""
        if path == self.book_root or is_within(path, self.book_root) or is_within(self.book_root, path):
            return os.path.normpath(self.mirror_anchor + os.path.splitdrive(path)[1])
        return path

    def restore_book_paths(self, text: str) -> str:
        """Replace the workspace's paths in `text`, as `print` or `repr` writes them, by the book's."""
        for copy, real in list(self.aliases.items()) if self.unique_name in text else ():
            text = text.replace(copy, real)
        return text

    def synchronize(self, book: Book) -> None:
        """Make the workspace equal to the book's current files."""
        self.export_outside_files()
        self.output_states = {}
        self.layout = Layout(book, self.get_workspace_path)
        self.synchronized_ns = started_ns = time.time_ns()
        self.source_states = self.layout.scan_book()
        try:
            if os.path.realpath(self.root) != self.root:  # Deleting through a link could reach real files.
                tree.remove_entry(self.mirror_anchor)
            os.makedirs(self.root, exist_ok=True)
            tree.remove_entry(self.log_directory)
            os.mkdir(self.log_directory)
            ancestors = list_ancestors(self.book_root, self.root)
            self.copied_siblings = {
                ancestor: synchronize_ancestor(ancestor, self.get_workspace_path) for ancestor in ancestors
            }
            self.synchronize_entries()
        except OSError as error:
            with suppress(OSError):
                tree.remove_entry(self.mirror_anchor)  # A partial copy would keep a full disk full.
            reason = f"cannot be copied into a workspace in {os.path.dirname(self.manifest_path)}"
            raise FileError(self.book_root, f"{reason}: {error.strerror or error}") from None
        self.save_manifest(started_ns)

    def synchronize_entries(self) -> None:
        self.copy_states = {}
        for name, state in tree.scan_copy(self.root).items():
            if self.is_current(name, state):
                self.copy_states[name] = state
            else:
                tree.remove_entry(join_path(self.root, name))
        for name in self.source_states:
            if name not in self.copy_states:
                self.create_entry(name)

    def is_current(self, name: str, copy_state: EntryState) -> bool:
        source_state = self.source_states.get(name, "")
        if not isinstance(source_state, tuple):
            return source_state == copy_state
        if self.manifest.get(name) != (source_state, copy_state):
            return False
        return HAS_CHANGE_TIME or self.has_same_content(name)

    def has_same_content(self, name: str) -> bool:
        return tree.has_same_content(join_path(self.book_root, name), join_path(self.root, name))

    def create_entry(self, name: str) -> None:
        state = self.source_states[name]
        source, path = join_path(self.book_root, name), join_path(self.root, name)
        if state is DIRECTORY:
            os.mkdir(path)
        elif isinstance(state, tuple) and os.access(source, os.R_OK):
            with suppress(FileNotFoundError):  # The author may have deleted it after the scan.
                tree.copy_file(source, path)
        else:
            tree.link_or_copy(state if isinstance(state, str) else source, path, source)
            if tree.read_state(path) is DIRECTORY:  # It was copied.
                self.copy_states |= {
                    f"{name}/{inner}": copied for inner, copied in tree.scan_copy(path).items()
                }
        self.copy_states[name] = tree.read_state(path)

    def save_manifest(self, started_ns: int) -> None:
        manifest: Manifest = {
            name: (state, self.copy_states[name])
            for name, state in self.source_states.items()
            if isinstance(state, tuple) and is_older_than_clock_tick(state, started_ns)
        }
        if manifest != self.manifest:
            self.manifest = manifest
            # A corrupt manifest only costs a copy, so it needs no atomic write.
            with suppress(OSError), open(self.manifest_path, "wb") as file:
                file.write(marshal.dumps(manifest))

    def get_relative_path(self, path: str) -> str:
        """Return the key of `path` in the states. A directory on the way may be a link within the book."""
        directory, name = os.path.split(path)
        return make_relative(os.path.join(os.path.realpath(directory), name), self.book_root)

    def list_files(self, patterns: Sequence[str]) -> list[str]:
        """Return the files that match `patterns` in the workspace now."""
        paths = expand_patterns(self.root, patterns)
        return [join_path(self.book_root, make_relative(path, self.root)) for path in paths]

    def list_original_files(self, patterns: Sequence[str]) -> list[str]:
        """Return the files that matched `patterns` in the book when it was synchronized."""
        return [
            p
            for p in expand_patterns(self.book_root, patterns)
            if self.get_relative_path(p) in self.source_states
        ]

    def is_written(self, path: str) -> bool:
        """Return whether a chapter wrote or deleted the file, even if it wrote the same bytes."""
        return tree.read_state(self.get_workspace_path(path)) != self.copy_states.get(
            self.get_relative_path(path), ""
        )

    def is_changed_in_book(self, path: str) -> bool:
        """Return whether the book's own file changed since it was synchronized."""
        return tree.read_state(path) != self.source_states.get(self.get_relative_path(path), "")

    def reset_files(self, patterns: Sequence[str]) -> None:
        """Undo all changes to the files that match `patterns`."""
        newest_ns = 0
        for path in {*self.list_files(patterns), *self.list_original_files(patterns)}:
            name = self.get_relative_path(path)
            copy = join_path(self.root, name)
            # A chapter may have replaced a directory by a link that leads out of the workspace.
            is_inside = is_within(os.path.join(os.path.realpath(os.path.dirname(copy)), ""), self.root)
            if is_inside and self.is_written(path):
                tree.remove_entry(copy)
                if name in self.source_states:
                    os.makedirs(os.path.dirname(copy), exist_ok=True)
                    self.create_entry(name)
            if isinstance(state := self.copy_states.get(name), tuple):
                newest_ns = max(newest_ns, *state[1:3])
        # A write within the same clock tick would not change a file's signature.
        remaining = newest_ns / NANOSECONDS_PER_SECOND + CLOCK_TICK_SECONDS - time.time()
        time.sleep(min(max(remaining, 0), CLOCK_TICK_SECONDS))

    def find_changes(self, includes_directories: bool = False) -> WorkspaceChanges:
        states = tree.scan_copy(self.root)
        created: list[str] = []
        modified: list[str] = []
        if states != self.copy_states:
            created = [
                name
                for name, state in states.items()
                if name not in self.copy_states and (includes_directories or state is not DIRECTORY)
            ]
            modified = [
                name
                for name, state in self.copy_states.items()
                if state is not DIRECTORY
                and state != states.get(name, "")
                and not self.has_same_content(name)
            ]
        return WorkspaceChanges(
            tuple(join_path(self.book_root, name) for name in sorted(created)),
            tuple(join_path(self.book_root, name) for name in sorted(modified)),
        )

    def record_outputs(self, patterns: Sequence[str]) -> None:
        for path in *self.list_files(patterns), *self.list_original_files(patterns):
            self.output_states[self.get_relative_path(path)] = tree.read_state(self.get_workspace_path(path))

    def list_written_states(self, includes_undeclared: bool) -> TreeState:
        """Return the entries that chapters changed. The state of a deleted file is empty."""
        if includes_undeclared:
            files = (name for name, state in self.source_states.items() if isinstance(state, tuple))
            states = dict.fromkeys(files, "") | tree.scan_copy(self.root)
        else:
            states = {name: tree.read_state(join_path(self.root, name)) for name in list(self.output_states)}
        return {name: state for name, state in states.items() if state != self.copy_states.get(name, "")}

    def is_recorded_output(self, path: str) -> bool:
        """Return whether the chapter that declares `path` was the last to change it."""
        name = self.get_relative_path(path)
        return name in self.output_states and self.output_states[name] == tree.read_state(
            self.get_workspace_path(path)
        )

    def is_declared(self, path: str) -> bool:
        return self.layout.declared.matches(make_relative(path, self.book_root))

    def is_ignored(self, path: str) -> bool:
        return self.layout.ignore_rules.is_ignored(path, os.path.isdir(path))

    def is_linked(self, path: str) -> bool:
        """Return whether a chapter's write to `path` would reach the real file."""
        return os.path.realpath(self.get_workspace_path(path)) == os.path.realpath(path)

    def export_outside_files(self) -> list[str]:
        """Move new files above the book to their real directories. Return those that had to be discarded."""
        discarded: list[str] = []
        for ancestor, copied in self.copied_siblings.items():
            with suppress(OSError):  # A chapter may have deleted the mirror.
                discarded += export_new_entries(ancestor, copied)
        self.copied_siblings = {}
        return discarded


def format_msys_path(path: str) -> str:
    """Return a Windows path as the bash of Git for Windows prints it, such as /c/Users."""
    return f"/{path[0].lower()}{path[2:]}".replace(os.sep, "/")


def is_older_than_clock_tick(signature: Signature, now_ns: int) -> bool:
    """Return whether any later write would change `signature`, given the clock's resolution."""
    changed_ns = signature[2]
    tick_seconds = CLOCK_TICK_SECONDS if changed_ns % NANOSECONDS_PER_SECOND else COARSE_TICK_SECONDS
    return changed_ns + tick_seconds * NANOSECONDS_PER_SECOND < now_ns


def read_manifest(path: str) -> Manifest:
    with suppress(OSError, EOFError, TypeError, ValueError), open(path, "rb") as file:
        return dict(marshal.loads(file.read()))
    return {}

"""The workspace of a document with shell commands: a copy that no other running chapter shares.

Apart from `links`, nothing in it leads to a real file. Each job reuses one copy, which a scan resets.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count

from geomcli.core.errors import FileError
from geomcli.core.model import Chapter
from geomcli.core.paths import is_within, join_path, make_relative
from geomcli.core.patterns import expand_patterns, list_prefixes
from geomcli.core.system import HAS_CHANGE_TIME
from geomcli.storage.workspace import tree
from geomcli.storage.workspace.tree import DIRECTORY, EntryState, TreeState
from geomcli.storage.workspace.workspace import Workspace

type Entries = dict[str, tuple[str, EntryState]]  # by name in the job's directory: the source and its state


class IsolatedWorkspaces:
    """The copies for one synchronization of the shared workspace."""

    def __init__(self, shared: Workspace) -> None:
        self.shared = shared
        self.idle: list[IsolatedWorkspace] = []
        self.indexes = count()

    @contextmanager
    def acquire_workspace(self, chapter: Chapter) -> Iterator[IsolatedWorkspace]:
        """Yield a clean copy, and then pass the chapter's declared files to the shared workspace."""
        try:
            workspace = self.idle.pop()
        except IndexError:
            workspace = IsolatedWorkspace(self.shared, next(self.indexes))
        try:
            workspace.reset_entries(chapter)
            yield workspace
            workspace.export_files(chapter.declared_patterns)
        except OSError as error:
            reason = f"cannot be run in a workspace in {workspace.directory}: {error.strerror or error}"
            raise FileError(chapter.source, reason) from None
        self.idle.append(workspace)


class IsolatedWorkspace:
    def __init__(self, shared: Workspace, index: int) -> None:
        self.shared = shared
        self.directory = os.path.join(shared.directory, f"job-{index}")
        self.home = os.path.join(self.directory, "home")
        self.script_path = os.path.join(self.directory, "script")
        self.mirror_anchor = os.path.join(self.directory, "root")
        self.root = self.get_workspace_path(shared.book_root)
        self.prefix = make_relative(self.root, self.directory) + "/"
        self.book_entries: Entries = {"home": ("", DIRECTORY)}
        self.add_entries(self.book_entries, shared.book_root, self.list_book_states())
        self.entries: Entries = {}
        self.copy_states: TreeState = {}
        self.directory_mode = 0
        shared.add_alias(self.mirror_anchor, shared.real_anchor)
        shared.add_alias(self.home, os.path.expanduser("~"))  # `{home}` then matches it.

    def get_workspace_path(self, path: str) -> str:
        shared_path = self.shared.get_workspace_path(path)
        return shared_path.replace(self.shared.mirror_anchor, self.mirror_anchor, 1)

    def list_book_states(self) -> Iterator[tuple[str, EntryState]]:
        """Leave out ignored directories, and each link that leaves the book unless `links` lists it."""
        shared, layout = self.shared, self.shared.layout
        ignored: set[str] = set()  # The shared workspace copies these for their declared files.
        for name, state in shared.source_states.items():
            is_in_ignored = name.rpartition("/")[0] in ignored
            if isinstance(state, str):
                if not is_within(os.path.join(state, ""), shared.root):
                    yield from self.list_links(name, state)
                elif not is_in_ignored:
                    yield name, self.root + state.removeprefix(shared.root)
                continue
            may_be_ignored = state is DIRECTORY and not layout.chapter_paths.may_match_within(name)
            if may_be_ignored and shared.is_ignored(join_path(shared.book_root, name)):
                ignored.add(name)
            if not is_in_ignored or layout.declared.matches(name):
                yield name, state

    def list_links(self, name: str, target: str) -> Iterator[tuple[str, str]]:
        """Yield the entries of `links` at or below `name`, which the shared workspace links as a whole."""
        linked = self.shared.layout.linked
        if linked.matches_or_contains(name):
            yield name, target
        elif linked.may_match_within(name):
            with suppress(OSError):
                for child in os.listdir(target):
                    yield from self.list_links(f"{name}/{child}", os.path.join(target, child))

    def add_entries(self, entries: Entries, root: str, states: Iterable[tuple[str, EntryState]]) -> None:
        """Add each entry of `root` with its directories, unless it is in `.git` or below a link."""
        for name, state in states:
            parents = list_prefixes(self.prefix + name)[:-1]
            if ".git" not in name.split("/") and all(
                entries.setdefault(parent, ("", DIRECTORY))[1] is DIRECTORY for parent in parents
            ):
                entries[self.prefix + name] = join_path(root, name), state

    def list_entries(self, chapter: Chapter) -> Entries:
        """Return the book's files, and those that earlier chapters wrote in the shared workspace."""
        written = self.shared.list_written_states(includes_undeclared=bool(chapter.after))
        if not written:
            return self.book_entries
        entries = dict(self.book_entries)
        for name in written:
            if entries.get(self.prefix + name, ("", ""))[1] is not DIRECTORY:
                entries.pop(self.prefix + name, None)
            # Its signature may be too recent to show a change.
            self.copy_states.pop(self.prefix + name, None)
        self.add_entries(
            entries, self.shared.root, (item for item in written.items() if not isinstance(item[1], str))
        )
        return entries

    def reset_entries(self, chapter: Chapter) -> None:
        entries = self.list_entries(chapter)
        if not self.directory_mode or tree.read_state(self.directory) is not DIRECTORY:
            tree.remove_entry(self.directory)
            os.mkdir(self.directory)
            self.directory_mode = stat.S_IMODE(os.stat(self.directory).st_mode)
        current: TreeState = {"": DIRECTORY}
        for name, state in tree.scan_copy(self.directory, self.directory_mode).items():
            if name.rpartition("/")[0] not in current:  # It was removed with its directory.
                continue
            if self.is_current(name, state, entries):
                current[name] = state
            else:
                tree.remove_entry(join_path(self.directory, name))
        for name, (source, state) in entries.items():
            if name not in current:
                current[name] = create_entry(join_path(self.directory, name), source, state)
        self.entries, self.copy_states = entries, current

    def is_current(self, name: str, state: EntryState, entries: Entries) -> bool:
        entry = entries.get(name)
        if entry is None or entry != self.entries.get(name) or state != self.copy_states.get(name, ""):
            return False
        if HAS_CHANGE_TIME or not isinstance(state, tuple):
            return True
        return tree.has_same_content(entry[0], join_path(self.directory, name))

    def export_files(self, patterns: tuple[str, ...]) -> None:
        """Repeat in the shared workspace each change to a file that matches `patterns`."""
        shared = self.shared
        if not patterns:
            return
        names = {make_relative(path, self.root) for path in expand_patterns(self.root, patterns)}
        names |= {make_relative(path, shared.book_root) for path in shared.list_original_files(patterns)}
        for name in names:
            source, target = join_path(self.root, name), join_path(shared.root, name)
            state = tree.read_state(source)
            is_inside = is_within(os.path.join(os.path.realpath(os.path.dirname(target)), ""), shared.root)
            if is_inside and state != self.copy_states.get(self.prefix + name, ""):
                tree.remove_entry(target)
                if state:
                    os.makedirs(os.path.dirname(target), exist_ok=True)
                    create_entry(target, source, state)


def create_entry(path: str, source: str, state: EntryState) -> EntryState:
    if state is DIRECTORY:
        os.mkdir(path)
    elif isinstance(state, str):
        tree.link_or_copy(state, path, source)
    else:
        with suppress(FileNotFoundError, PermissionError):  # The source is unreadable, or was just deleted.
            tree.copy_file(source, path)
    return tree.read_state(path)

"""The book's files as inputs. The open log omits what native code reads, so most count for every chapter."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
lazy from pathlib import Path

from geomcli.config.ownership import list_text_paths
from geomcli.core.digests import compute_value_digest
from geomcli.core.errors import FileError
from geomcli.core.file_names import BASELINE_NAME, LOCK_NAME
from geomcli.core.git import read_references
from geomcli.core.paths import is_virtual_environment, is_within, join_path, make_relative
from geomcli.core.source_text import decode, read_bytes
from geomcli.formats import FORMATS, MARKDOWN_SUFFIXES
from geomcli.pipeline.context import RunContext
from geomcli.storage.file_states import FileStates
from geomcli.storage.workspace.tree import DIRECTORY, EntryState, read_state

# A suffix that data files also have, such as .txt or .asc, does not belong here.
DOCUMENT_SUFFIXES = *MARKDOWN_SUFFIXES.split(), ".rst", ".tex", ".adoc", ".ipynb"
TOOL_DIRECTORY = re.compile(  # as a name in a relative path
    r"(?:^|/)(?:__pycache__|\.(?:git|geomcli|(?:mypy|pytest|ruff)_cache|ipynb_checkpoints))(?:/|\Z)"
)
# These identify a terminal or a CI job, so they count only for a chapter whose code names them.
VOLATILE_VARIABLE = re.compile(
    r"\b(?:(?:GITHUB|RUNNER|ACTIONS|CI|GITLAB|CIRCLE|BUILDKITE|SSH|TMUX|ITERM|KITTY|VSCODE|WT|XDG_SESSION)_\w+"
    r"|_|SHLVL|HOSTNAME|TMUX|STY|WINDOWID|TERM_SESSION_ID|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID)\b"
)
MAX_SEARCHED_BYTES = 1 << 20
MAX_OUTSIDE_FILE_COUNT = 10_000  # in one directory


class BookFiles:
    """The digests describe the book as it was when the workspace was synchronized."""

    def __init__(self, context: RunContext, states: FileStates) -> None:
        book = context.book
        self.root = book.root
        self.states = states
        self.synchronized_ns = context.workspace.synchronized_ns
        self.directory_digests: dict[str, str] = {}
        self.workspace_root = context.workspace.root
        ignored = {book.config, *context.settings.report_paths}
        ignored |= {os.path.join(book.root, name) for name in (LOCK_NAME, BASELINE_NAME)}
        self.entries = {
            path: state
            for name, state in context.workspace.source_states.items()
            if (path := join_path(book.root, name)) not in ignored and not TOOL_DIRECTORY.search(name)
        }
        self.files = sorted(path for path, state in self.entries.items() if isinstance(state, tuple))
        text_and_golden_paths = {
            *list_text_paths(book),
            *(chapter.expected_path for chapter in book.chapters),
        }
        text_and_golden_paths -= {
            path for c in book.chapters if FORMATS[c.kind].has_golden for path in c.source_paths
        }
        # A chapter depends on these only if it opens them.
        self.modules = [path for path in self.files if path.endswith(".py")]
        self.documents = [
            path
            for path in self.files
            if path in text_and_golden_paths or path.lower().endswith(DOCUMENT_SUFFIXES)
        ]
        data_paths = sorted(set(self.files) - {*self.modules, *self.documents})
        # Creating a report may also create its directory.
        report_directories = {
            str(parent) for path in context.settings.report_paths for parent in Path(path).parents
        }
        names = sorted(self.entries.keys() - report_directories)
        self.data_digest = compute_value_digest(
            [names, self.hash_files(data_paths), list(self.list_linked_states())]
        )

    @cached_property
    def source_digest(self) -> str:
        """The digest of what `data_digest` omits."""
        return self.hash_files([*self.modules, *self.documents])

    @cached_property
    def git_references(self) -> object:
        return read_references(self.root)

    @cached_property
    def variable_names(self) -> set[str]:
        """The volatile variables that a script of the book may read. A CI configuration is not one."""
        names = set()
        for path in self.files:
            is_hidden = any(name.startswith(".") for name in make_relative(path, self.root).split("/"))
            with suppress(FileError):
                if not is_hidden:
                    names.update(
                        VOLATILE_VARIABLE.findall(decode(read_bytes(path, MAX_SEARCHED_BYTES) or b""))
                    )
        return names

    @cached_property
    def documents_by_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in self.documents:
            index.setdefault(os.path.basename(path), []).append(path)
        return index

    def is_modified_since_sync(self, path: str) -> bool:
        return read_state(path) != self.entries[path]

    def hash_files(self, paths: Sequence[str]) -> str:
        uncached_paths = [path for path in paths if not self.states.reuse_digest(path, self.entries[path])]
        digests = [(path, self.states.get_digest(path)) for path in paths]
        if any(map(self.is_modified_since_sync, uncached_paths)):
            return create_unmatched_digest()  # A run may have read other content.
        return compute_value_digest(digests)

    def hash_outside_directory(self, directory: str) -> str:
        if directory not in self.directory_digests:
            self.directory_digests[directory] = self.hash_directory(directory)
        return self.directory_digests[directory]

    def hash_directory(self, directory: str) -> str:
        signatures = list(islice(list_file_signatures(directory), MAX_OUTSIDE_FILE_COUNT + 1))
        is_modified = any(
            isinstance(state, tuple) and state[1] >= self.synchronized_ns for _, state in signatures
        )
        if is_modified or len(signatures) > MAX_OUTSIDE_FILE_COUNT:
            return create_unmatched_digest()
        return compute_value_digest(signatures)

    def list_linked_states(self) -> Iterator[object]:
        for path, state in sorted(self.entries.items()):
            if isinstance(state, str) and state is not DIRECTORY:
                is_internal = is_within(state, self.workspace_root)
                yield (
                    (path, state.removeprefix(self.workspace_root))
                    if is_internal
                    else list(list_file_signatures(state))
                )


def create_unmatched_digest() -> str:
    """Return a digest that no other command computes, so that the chapter runs again."""
    return os.urandom(16).hex()


def list_file_signatures(root: str) -> Iterator[tuple[str, EntryState | tuple[int, int]]]:
    for path in walk_paths(root):
        state = read_state(os.path.realpath(path) if os.path.islink(path) else path)
        yield path, state[:2] if isinstance(state, tuple) else state


def walk_paths(root: str) -> Iterator[str]:
    """An environment is left out: the libraries that a chapter imports are logged."""
    yield root
    for directory, subdirectories, names in os.walk(root):
        if is_virtual_environment(directory):
            subdirectories.clear()
            continue
        subdirectories[:] = sorted(name for name in subdirectories if not TOOL_DIRECTORY.fullmatch(name))
        yield from (os.path.join(directory, name) for name in sorted([*names, *subdirectories]))

"""Watches a book's files, and reports the author's saves."""

import os
import re
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager

import watchfiles

from geomcli.config.ownership import pair_files_with_chapters
from geomcli.core.file_names import LOCK_NAME, STATE_DIRECTORY
from geomcli.core.model import Book
from geomcli.core.paths import (
    CLOCK_TICK_SECONDS,
    PACKAGE_DIRECTORY,
    is_library_path,
    is_within,
    resolve_links,
)
from geomcli.storage.file_states import FileStates

DEBOUNCE_MILLISECONDS = 10
STANDARD_LIBRARY_PATH = re.compile(r"(?i)[/\\](?:lib(?:64)?[/\\]python[\d.]+t?|python[\d.]*[/\\]lib)[/\\]")
MAX_EVENT_DELAY_SECONDS = 0.3


class FileWatcher:
    def __init__(self, book: Book, is_linked: Callable[[str], bool]) -> None:
        """`is_linked` tells whether chapters can write a path of the book through the workspace."""
        self.is_linked = is_linked
        self.directories: set[str] = set()
        self.events: Generator[set[tuple[watchfiles.Change, str]]] | None = None
        self.run_interval = 0.0, 0.0
        self.digests: dict[str, str] = {}  # of the files that changed during a run
        self.set_book(book)

    def set_book(self, book: Book) -> None:
        self.root = book.root
        named = (
            book.config,
            os.path.join(book.root, LOCK_NAME),
            *(path for path, _ in pair_files_with_chapters(book)),
        )
        self.named_paths: set[str] = set(map(resolve_links, named))
        self.watch_directories(self.named_paths)

    def add_inputs(self, paths: Iterable[str]) -> None:
        """Watch the modules that chapters import from outside the book, other than installed ones."""
        modules = (path for path in paths if path.endswith(".py") and not is_library_path(path))
        self.watch_directories(
            resolve_links(path)
            for path in modules
            if not (is_within(path, PACKAGE_DIRECTORY) or STANDARD_LIBRARY_PATH.search(path))
        )

    def watch_directories(self, paths: Iterable[str]) -> None:
        """Watch the book and, from now on, the directories of those `paths` that are outside it."""
        outside = {os.path.dirname(path) for path in paths if not is_within(path, self.root)}
        directories = set(filter(os.path.isdir, {self.root, *self.directories, *outside}))
        if directories == self.directories:
            return
        default_filter = watchfiles.DefaultFilter(
            ignore_dirs=[*watchfiles.DefaultFilter.ignore_dirs, STATE_DIRECTORY]
        )

        def is_relevant(change: watchfiles.Change, path: str) -> bool:
            # The book itself may be below a directory that the default filter ignores, such as .venv.
            return path in self.named_paths or default_filter(change, path.removeprefix(self.root))

        self.directories = directories
        self.events = watchfiles.watch(
            *directories,
            watch_filter=is_relevant,
            step=DEBOUNCE_MILLISECONDS,
            rust_timeout=1,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        next(self.events)  # The generator starts watching here.

    @contextmanager
    def track_run(self) -> Iterator[None]:
        self.run_interval = time.time() - CLOCK_TICK_SECONDS, float("inf")
        try:
            yield
        finally:
            self.run_interval = self.run_interval[0], time.time()
            time.sleep(CLOCK_TICK_SECONDS)  # The next save must get a later timestamp.

    def poll_saves(self) -> Iterator[str]:
        events = next(self.events) if self.events else set()
        added = {path for change, path in events if change == watchfiles.Change.added}
        for path in sorted({path for _, path in events}):
            if path in self.named_paths or self.is_saved_by_author(path, path in added):
                yield path

    def is_saved_by_author(self, path: str, is_new: bool) -> bool:
        """Decide for a file that the book does not name, such as a module or data."""
        is_temporary = os.path.basename(path).startswith((".", "#")) or (is_new and not os.path.lexists(path))
        if is_temporary or (os.path.isdir(path) and not is_new):
            return False
        if not self.is_changed_during_run(path):
            self.digests.pop(path, None)
            return True
        if self.is_linked(path) and not path.endswith(".py"):
            return False
        # A chapter that writes through an absolute path repeats the same content in every run.
        is_first_change = path not in self.digests
        previous, self.digests[path] = self.digests.get(path), FileStates().get_digest(path)
        return is_first_change or previous != self.digests[path]

    def is_changed_during_run(self, path: str) -> bool:
        start, end = self.run_interval
        try:
            status = os.stat(path)
        except OSError:
            return time.time() <= end + MAX_EVENT_DELAY_SECONDS
        return start <= status.st_ctime <= end or start <= status.st_mtime <= end

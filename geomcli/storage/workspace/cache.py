"""Allocates workspace directories in the user's cache, and evicts the unused ones.

A directory is locked while a command uses it. One that was not released, as after SIGKILL, is never reused,
because a surviving chapter may still write to it.
"""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple
lazy import tempfile

from geomcli.core.paths import is_within
from geomcli.core.system import get_cache_directory, lock_directory
from geomcli.storage.workspace.tree import remove_entry

RELEASED_MARKER = "released"  # holds the book's root
MAX_IDLE_COUNT = 8
MAX_IDLE_SECONDS = 14 * 24 * 3600


class IdleDirectory(NamedTuple):
    released_at: float
    path: str
    book_root: str


@contextmanager
def allocate_directory(book_root: str) -> Iterator[str]:
    """Yield a directory for the exclusive use of this command. It may hold an earlier copy of the book."""
    cache = create_cache_directory(book_root)
    if cache is None:
        with tempfile.TemporaryDirectory(prefix="geomcli-", ignore_cleanup_errors=True) as directory:
            yield os.path.realpath(directory)
        return
    with ExitStack() as lock_stack:
        directory = acquire_directory(cache, book_root, lock_stack)
        try:
            yield directory
        finally:
            with suppress(OSError), open(os.path.join(directory, RELEASED_MARKER), "wb") as marker:
                marker.write(os.fsencode(book_root))


def create_cache_directory(book_root: str) -> str | None:
    """Return None if the cache is not writable, has no locks, or lies inside the book."""
    cache = os.path.realpath(os.path.join(get_cache_directory(), "geomcli", "workspaces"))
    with suppress(OSError):
        if not is_within(cache, book_root):
            os.makedirs(cache, mode=0o700, exist_ok=True)
            with lock_directory(cache) as is_locked:
                return cache if is_locked and os.access(cache, os.W_OK) else None
    return None


def acquire_directory(cache: str, book_root: str, lock_stack: ExitStack) -> str:
    """Lock the idle directory of `book_root`, or a new one, and evict the obsolete ones."""
    with ExitStack() as obsolete_locks:
        with lock_directory(cache):
            idle = sorted(list_idle_directories(cache), reverse=True)
            directory = next((entry.path for entry in idle if entry.book_root == book_root), None)
            if directory:
                os.unlink(os.path.join(directory, RELEASED_MARKER))
            else:
                directory = os.path.join(cache, os.urandom(6).hex())
                os.mkdir(directory, mode=0o700)
            lock_stack.enter_context(lock_directory(directory))
            obsolete = list(select_obsolete([entry for entry in idle if entry.path != directory], book_root))
            for path in obsolete:
                obsolete_locks.enter_context(lock_directory(path))
        for path in obsolete:  # Deleting is slow, so other commands do not wait for it.
            with suppress(OSError):
                remove_entry(path)
    return directory


def list_idle_directories(cache: str) -> Iterator[IdleDirectory]:
    for name in os.listdir(cache):
        path = os.path.join(cache, name)
        with suppress(OSError), lock_directory(path, blocking=False):
            entry = IdleDirectory(0, path, "")
            with suppress(OSError), open(os.path.join(path, RELEASED_MARKER), "rb") as marker:
                entry = IdleDirectory(os.fstat(marker.fileno()).st_mtime, path, os.fsdecode(marker.read()))
            yield entry


def select_obsolete(idle: list[IdleDirectory], current_root: str) -> Iterator[str]:
    """Keep the newest directory of each recently used book. `idle` is sorted from newest to oldest."""
    kept_roots = {current_root}
    for released_at, path, book_root in idle:
        is_recent = time.time() - released_at < MAX_IDLE_SECONDS and len(kept_roots) < MAX_IDLE_COUNT
        if is_recent and book_root not in kept_roots and os.path.isdir(book_root):
            kept_roots.add(book_root)
        else:
            yield path

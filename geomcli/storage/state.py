"""The book's `.geomcli/` directory, and the lock that serializes writes to the book."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from geomcli.core.file_names import STATE_DIRECTORY
from geomcli.core.system import lock_directory, replace_file

IGNORE_FILE = ".gitignore"

locked_roots: set[str] = set()


def get_state_path(root: str, *names: str) -> str:
    return os.path.join(root, STATE_DIRECTORY, *names)


def create_state_directory(root: str, *names: str) -> str:
    directory = get_state_path(root, *names)
    os.makedirs(directory, exist_ok=True)
    ignore_path = get_state_path(root, IGNORE_FILE)
    if not os.path.exists(ignore_path) or not os.path.getsize(ignore_path):
        with open(ignore_path, "wb") as file:
            file.write(b"*\n")
    return directory


def remove_empty_state_directory(root: str) -> None:
    with suppress(OSError):
        if set(os.listdir(get_state_path(root))) <= {IGNORE_FILE}:
            with suppress(FileNotFoundError):
                os.unlink(get_state_path(root, IGNORE_FILE))
            os.rmdir(get_state_path(root))


@contextmanager
def acquire_book_mutex(root: str) -> Iterator[None]:
    """Block until no other command writes to the book. The lock is reentrant."""
    if root in locked_roots:
        yield
        return
    with lock_directory(root):
        locked_roots.add(root)
        try:
            yield
        finally:
            locked_roots.discard(root)


def read_if_exists(path: str) -> bytes | None:
    with suppress(FileNotFoundError), open(path, "rb") as file:
        return file.read()
    return None


def write_durably(path: str, content: bytes, mode: str = "wb") -> None:
    """Make `content` the whole content of `path`, and flush it to the disk."""
    with open(path, mode) as file:
        file.write(content)
        file.truncate()
        file.flush()
        os.fsync(file.fileno())


def write_atomically(path: str, content: bytes) -> None:
    temp_path = f"{path}.tmp"
    try:
        write_durably(temp_path, content)
        replace_file(temp_path, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temp_path)

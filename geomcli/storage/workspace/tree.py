"""The state of a directory tree, and the operations that change one entry of it."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Final
lazy import filecmp
lazy import shutil

from geomcli.core.system import HAS_CHANGE_TIME, create_link

DIRECTORY: Final = None

type Signature = tuple[int, int, int, int, int]  # size, modification time, change time, inode, mode
type EntryState = Signature | str | None  # a file, a link's target, or DIRECTORY
type TreeState = dict[str, EntryState]  # by relative path with "/"; a directory precedes its entries


def get_signature(status: os.stat_result) -> Signature:
    """The change time cannot be set by a program, so it reveals an edit that keeps size and mtime."""
    if HAS_CHANGE_TIME:
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino, status.st_mode
    return status.st_size, status.st_mtime_ns, 0, 0, 0


def is_link(path: str) -> bool:
    return os.path.islink(path) or os.path.isjunction(path)


def read_state(path: str) -> EntryState:
    """Return the state of `path`. A missing entry reads as a link to nothing."""
    try:
        status = os.lstat(path)
        if stat.S_ISREG(status.st_mode):
            return get_signature(status)
        if is_link(path):
            return os.readlink(path)
        return DIRECTORY if stat.S_ISDIR(status.st_mode) else get_signature(status)
    except OSError:
        return ""


def walk_tree(
    directory: str, get_state: Callable[[str, os.DirEntry[str]], EntryState]
) -> Iterator[tuple[str, EntryState]]:
    """Yield each entry's relative path and state. Only entries whose state is DIRECTORY are entered."""
    pending = [("", directory)]
    for prefix, path in pending:
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(path) as entries:
            for entry in entries:
                name = prefix + entry.name
                try:
                    state = get_state(name, entry)
                except FileNotFoundError:  # It was deleted after the listing.
                    continue
                yield name, state
                if state is DIRECTORY:
                    pending.append((name + "/", entry.path))


def scan_copy(directory: str, directory_mode: int = 0) -> TreeState:
    """Return the state of a workspace, without following links. A `directory_mode` is restored on the way."""

    def get_state(_: str, entry: os.DirEntry[str]) -> EntryState:
        if entry.is_file(follow_symlinks=False):
            return get_signature(entry.stat(follow_symlinks=False))
        if entry.is_dir(follow_symlinks=False) and not entry.is_junction():
            mode = entry.stat().st_mode
            grant_owner_access(entry.path, mode)
            if directory_mode and stat.S_IMODE(mode) != directory_mode:
                os.chmod(entry.path, directory_mode)
            return DIRECTORY
        return read_state(entry.path)

    return dict(walk_tree(directory, get_state))


def grant_owner_access(path: str, mode: int) -> None:
    """A chapter may have made a directory unreadable or read-only."""
    if mode & stat.S_IRWXU != stat.S_IRWXU:
        os.chmod(path, stat.S_IMODE(mode) | stat.S_IRWXU)


def remove_entry(path: str) -> None:
    """Delete a file, a link or a whole directory. Links are never followed."""
    with suppress(FileNotFoundError):
        mode = os.lstat(path).st_mode
        if stat.S_ISDIR(mode) and not is_link(path):
            grant_owner_access(path, mode)
            for name in os.listdir(path):
                remove_entry(os.path.join(path, name))
            os.rmdir(path)
            return
        if os.name == "nt" and not mode & stat.S_IWUSR and not is_link(path):
            os.chmod(path, stat.S_IWUSR)  # Windows does not delete a read-only file.
        os.unlink(path)


def copy_file(source: str, target: str) -> None:
    """Copy the content, the permissions and the times."""
    status = os.stat(source)
    shutil.copyfile(source, target)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
    os.chmod(target, stat.S_IMODE(status.st_mode))


def has_same_content(path: str, other_path: str) -> bool:
    filecmp.clear_cache()
    with suppress(OSError):
        return filecmp.cmp(path, other_path, shallow=False)
    return False


def link_or_copy(link_target: str, path: str, source: str) -> None:
    """Make `path` a link to `link_target`, or a copy of `source` where the system allows no link."""
    if create_link(link_target, path, is_directory=os.path.isdir(source)):
        return
    if os.path.isdir(source):
        shutil.copytree(source, path, copy_function=copy_file, ignore_dangling_symlinks=True)
    elif os.path.isfile(source):
        copy_file(source, path)

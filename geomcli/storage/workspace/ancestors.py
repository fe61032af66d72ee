"""Mirrors the directories above a book, so that relative paths such as `../data` resolve as in the book.

Each mirrored directory contains the next one on the way to the workspace, and a link for every other entry.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple
lazy import shutil

from geomcli.core.limits import MIB
from geomcli.core.system import create_link
from geomcli.storage.workspace.tree import copy_file, read_state, remove_entry

MAX_COPIED_SIBLING_BYTES = MIB


class Ancestor(NamedTuple):
    directory: str
    mirror: str
    child_name: str  # the entry that leads to the book


def list_ancestors(book_root: str, workspace_root: str) -> Iterator[Ancestor]:
    directory, name = os.path.split(book_root)
    if name:
        yield Ancestor(directory, os.path.dirname(workspace_root), name)
        yield from list_ancestors(directory, os.path.dirname(workspace_root))


def synchronize_ancestor(ancestor: Ancestor, get_workspace_path: Callable[[str], str]) -> set[str]:
    """Link the entries of the real directory into its mirror. Return the names that had to be copied."""
    entries = os.scandir(ancestor.directory) if os.access(ancestor.directory, os.R_OK) else ()
    missing = {
        entry.name: get_workspace_path(os.path.realpath(entry.path)) if entry.is_symlink() else entry.path
        for entry in entries
        if entry.name != ancestor.child_name
    }
    for entry in list(os.scandir(ancestor.mirror)):
        if entry.name in missing and read_state(entry.path) == missing[entry.name]:
            del missing[entry.name]
        elif entry.name != ancestor.child_name:
            remove_entry(entry.path)
    copied = set()
    for name, target in missing.items():
        source, path = os.path.join(ancestor.directory, name), os.path.join(ancestor.mirror, name)
        if not create_link(target, path, is_directory=os.path.isdir(source)):
            with suppress(OSError):
                if os.path.isfile(source) and os.path.getsize(source) <= MAX_COPIED_SIBLING_BYTES:
                    copied.add(name)
                    copy_file(source, path)
    return copied


def export_new_entries(ancestor: Ancestor, copied: set[str]) -> Iterator[str]:
    """Move what a chapter created in the mirror to the real directory. Yield the paths that were not free."""
    for entry in list(os.scandir(ancestor.mirror)):
        if (
            entry.is_symlink()
            or entry.is_junction()
            or entry.name == ancestor.child_name
            or entry.name in copied
        ):
            continue
        target = os.path.join(ancestor.directory, entry.name)
        try:
            if os.path.lexists(target):
                raise FileExistsError
            shutil.move(entry.path, target)
        except OSError:
            yield target

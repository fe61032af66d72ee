"""Reverts the last command that wrote to the book."""

import os
from typing import NamedTuple
lazy import shutil

from geomcli.core.digests import compute_digest
from geomcli.core.edits import FileChange
from geomcli.core.errors import FileError, wrap_os_error
from geomcli.core.paths import join_path
from geomcli.storage.backups import BackupEntry, find_last_backup, mark_undone
from geomcli.storage.state import acquire_book_mutex, read_if_exists
from geomcli.storage.transaction import commit_changes


class UndoResult(NamedTuple):
    backup_directory: str
    restored: list[str]
    deleted: list[str]  # files that the command had created
    conflicts: list[tuple[str, str | None]]  # each file that changed since, with the path of its old content


def undo_last_command(root: str) -> UndoResult | None:
    """Return None if there is no backup."""
    with acquire_book_mutex(root):
        if not (backup := find_last_backup(root)):
            return None
        directory, entries = backup
        result = UndoResult(directory, [], [], [])
        changes: dict[BackupEntry, FileChange] = {}
        for entry in entries:
            path = join_path(root, entry.path)
            copy_path = entry.copy_name and os.path.join(directory, entry.copy_name)
            with wrap_os_error(path, "read"):
                current, old = read_if_exists(path), read_if_exists(copy_path) if copy_path else None
            if copy_path and old is None:
                raise FileError(copy_path, "is missing from the backup, so nothing was reverted")
            if current == old:
                continue
            if compute_digest(current) != entry.new_digest:
                result.conflicts.append((path, copy_path))
                continue
            changes[entry] = FileChange(path, current, old)
            (result.deleted if old is None else result.restored).append(path)
        commit_changes(root, changes.values())
        for entry, change in changes.items():
            if entry.copy_name and change.old is None:
                restore_attributes(change.path, entry, os.path.join(directory, entry.copy_name))
        if not result.conflicts:  # Otherwise a retry would revert an older command instead.
            mark_undone(directory)
    return result


def restore_attributes(path: str, entry: BackupEntry, copy_path: str) -> None:
    """Give a file that had been deleted its mode, or make it a link again."""
    with wrap_os_error(path):
        if entry.link_target is None:
            shutil.copymode(copy_path, path)
        else:
            os.unlink(path)
            os.symlink(entry.link_target, path)

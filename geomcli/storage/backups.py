"""Backups of what commands replace or delete.

`.geomcli/backups/N/` belongs to one command. For each transaction T it has the old files as `T-INDEX-NAME`,
and then the manifest `T.json`.
"""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple
lazy import json
lazy import shutil

from geomcli.core.digests import compute_digest
from geomcli.core.edits import FileChange
from geomcli.core.errors import FileError, wrap_os_error
from geomcli.core.paths import make_relative
from geomcli.storage.state import create_state_directory, get_state_path, write_atomically, write_durably

BACKUPS_DIRECTORY = "backups"
MAX_BACKUP_COUNT = 20
UNDONE_MARKER = "undone"


class BackupEntry(NamedTuple):
    path: str  # relative to the book
    copy_name: str | None  # None if the command created the file
    link_target: str | None  # if the command deleted a symbolic link
    new_digest: str | None  # None if the command deleted the file


class Backup:
    """The backup of one command. Its directory is created by the first transaction."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.directory: str | None = None
        self.transaction_count = 0
        self.existed_by_path: dict[str, bool] = {}  # for each changed file, before the command

    @property
    def has_replaced_files(self) -> bool:
        return any(self.existed_by_path.values())

    @contextmanager
    def record(self, changes: Sequence[FileChange]) -> Iterator[None]:
        """Save the old contents before the block, and discard them if it aborts with FileError."""
        number = self.transaction_count + 1
        try:
            with wrap_os_error(get_state_path(self.root, BACKUPS_DIRECTORY)):
                self.directory = self.directory or create_backup_directory(self.root)
                prefix = os.path.join(self.directory, str(number))
                entries = [
                    self.save_file(change, f"{prefix}-{index}") for index, change in enumerate(changes)
                ]
                write_atomically(
                    f"{prefix}.json", json.dumps([entry._asdict() for entry in entries]).encode()
                )
            yield
        except FileError:
            self.discard_transaction(number)
            raise
        self.transaction_count = number
        for change in changes:
            self.existed_by_path.setdefault(change.path, change.old is not None)
        if number == 1:
            for directory in list_backup_directories(self.root)[:-MAX_BACKUP_COUNT]:
                shutil.rmtree(directory, ignore_errors=True)

    def save_file(self, change: FileChange, prefix: str) -> BackupEntry:
        target, copy_name = change.target, None
        if change.old is not None:
            copy_path = f"{prefix}-{os.path.basename(target)[-50:]}"
            copy_name = os.path.basename(copy_path)
            write_durably(copy_path, change.old)
            with suppress(FileNotFoundError):
                os.chmod(copy_path, stat.S_IMODE(os.stat(target).st_mode))
        link_target = os.readlink(target) if os.path.islink(target) else None
        return BackupEntry(
            make_relative(target, self.root), copy_name, link_target, compute_digest(change.new)
        )

    def discard_transaction(self, number: int) -> None:
        if self.directory is None:
            return
        with suppress(OSError):
            for name in os.listdir(self.directory):
                if name.startswith((f"{number}-", f"{number}.")):
                    os.unlink(os.path.join(self.directory, name))
            os.rmdir(self.directory)  # This fails if an earlier transaction succeeded.
            self.directory = None
            os.rmdir(get_state_path(self.root, BACKUPS_DIRECTORY))


def list_backup_directories(root: str) -> list[str]:
    """Return them from oldest to newest."""
    parent = get_state_path(root, BACKUPS_DIRECTORY)
    names = os.listdir(parent) if os.path.isdir(parent) else []
    return [os.path.join(parent, name) for name in sorted(filter(str.isdecimal, names), key=int)]


def create_backup_directory(root: str) -> str:
    existing = list_backup_directories(root)
    number = int(os.path.basename(existing[-1])) + 1 if existing else 1
    directory = os.path.join(create_state_directory(root, BACKUPS_DIRECTORY), str(number))
    os.mkdir(directory, mode=0o700)
    return directory


def find_last_backup(root: str) -> tuple[str, list[BackupEntry]] | None:
    """Return the newest backup that has not been undone, with one entry for each file."""
    for directory in reversed(list_backup_directories(root)):
        if not os.path.exists(os.path.join(directory, UNDONE_MARKER)) and (
            entries := read_entries(directory)
        ):
            return directory, entries
    return None


def read_entries(directory: str) -> list[BackupEntry]:
    entries: dict[str, BackupEntry] = {}
    numbers = (name.removesuffix(".json") for name in os.listdir(directory))
    for number in sorted(filter(str.isdecimal, numbers), key=int):
        path = os.path.join(directory, f"{number}.json")
        try:
            with open(path, "rb") as file:
                for entry in (BackupEntry(**fields) for fields in json.load(file)):
                    # A file that was written twice returns from its last content to its first.
                    entries[entry.path] = entries.get(entry.path, entry)._replace(new_digest=entry.new_digest)
        except (ValueError, TypeError) as error:
            raise FileError(path, f"is not a valid backup manifest: {error}") from None
    return list(entries.values())


def mark_undone(directory: str) -> None:
    """The copies remain until the backup is rotated out."""
    write_durably(os.path.join(directory, UNDONE_MARKER), b"")

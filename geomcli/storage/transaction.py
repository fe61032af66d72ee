"""The only writer of a book's files. The changes of one call are applied together or not at all.

Each new content is first written to a temporary file beside its target. Writing the journal commits the
transaction: if the command is killed after that, the next command renames the remaining temporary files.
"""

import marshal
import os
import stat
import zlib
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from typing import NamedTuple
lazy import tempfile

from geomcli.core.edits import CONCURRENT_EDIT, Change, FileChange, merge_changes
from geomcli.core.errors import FileError, IncompleteCommitError, wrap_os_error
from geomcli.core.paths import format_path, join_path, make_relative
from geomcli.core.system import copy_ownership, replace_file
from geomcli.storage.backups import Backup
from geomcli.storage.state import (
    acquire_book_mutex,
    create_state_directory,
    get_state_path,
    read_if_exists,
    remove_empty_state_directory,
    write_atomically,
    write_durably,
)

JOURNAL_NAME = "journal"


class JournalEntry(NamedTuple):
    path: str  # relative to the book, which may be moved
    old_checksum: tuple[int, int] | None
    is_in_place: bool  # A renamed file would lose the target's hard links or attributes.
    is_deletion: bool


def commit_changes(root: str, changes: Iterable[Change], backup: Backup | None = None) -> None:
    """Apply `changes`. Raise FileError and write nothing if a target is unwritable or has changed."""
    file_changes = merge_changes(changes)
    if not file_changes:
        return
    journal_path = get_state_path(root, JOURNAL_NAME)
    with acquire_book_mutex(root):
        recover_transaction(root)
        try:
            entries = [write_temp_file(root, change) for change in file_changes]
            with backup.record(file_changes) if backup else nullcontext():
                for change in file_changes:
                    check_unchanged(change)
                if len(entries) == 1 and not entries[0].is_in_place:  # One rename is atomic already.
                    with wrap_os_error(file_changes[0].path):
                        apply_entry(root, entries[0])
                else:
                    with wrap_os_error(journal_path):
                        create_state_directory(root)
                        write_atomically(journal_path, marshal.dumps(list(map(tuple, entries)), 4))
        finally:
            if not os.path.exists(journal_path):
                remove_temp_files(root, file_changes)
            finish_own_transaction(root)


def finish_own_transaction(root: str) -> None:
    try:
        conflicts = [message for message, is_conflict in apply_journal(root) if is_conflict]
    except FileError as error:
        raise IncompleteCommitError(f"{error}. The next command finishes this update.") from None
    if conflicts:
        raise IncompleteCommitError("\n".join(conflicts))


def remove_temp_files(root: str, changes: Sequence[FileChange]) -> None:
    for change in changes:
        with suppress(OSError):
            os.unlink(get_temp_path(change.target))
    remove_empty_state_directory(root)


def recover_transaction(root: str) -> list[str]:
    """Apply the journal of a committed transaction, if there is one. Return messages for the author."""
    return [message for message, _ in apply_journal(root)]


def apply_journal(root: str) -> list[tuple[str, bool]]:
    """Return a message for each file, and whether the file conflicts with an edit."""
    journal_path = get_state_path(root, JOURNAL_NAME)
    if not os.path.exists(journal_path):
        return []
    with acquire_book_mutex(root):
        if (journal := read_if_exists(journal_path)) is None:
            return []
        try:
            entries = [JournalEntry(*fields) for fields in marshal.loads(journal)]
        except EOFError, TypeError, ValueError:
            reason = "is corrupt, so the last update may be incomplete. Delete it, and run update again."
            raise FileError(journal_path, reason) from None
        results = []
        for entry in entries:
            with wrap_os_error(join_path(root, entry.path)):
                results += recover_entry(root, entry)
        os.unlink(journal_path)
        remove_empty_state_directory(root)
    return results


def recover_entry(root: str, entry: JournalEntry) -> list[tuple[str, bool]]:
    target = join_path(root, entry.path)
    new, current = read_if_exists(get_temp_path(target)), read_if_exists(target)
    if new is None:
        return []
    name = format_path(target)
    finished = f"Finished an interrupted update of {name}."
    if compute_checksum(current) == entry.old_checksum or current == (None if entry.is_deletion else new):
        apply_entry(root, entry)
        return [(finished, False)]
    if entry.is_in_place and current is not None:  # It is either half written or the author's edit.
        conflict_path = save_conflict(root, target, current)
        apply_entry(root, entry)
        return [(f"{finished} Its previous content is kept as {conflict_path}.", True)]
    conflict_path = save_conflict(root, target, new)
    os.unlink(get_temp_path(target))
    message = f"{name} was changed after an interrupted update and is unchanged."
    return [(f"{message} The update is kept as {conflict_path}.", True)]


def save_conflict(root: str, target: str, content: bytes) -> str:
    directory = tempfile.mkdtemp(prefix="conflict-", dir=create_state_directory(root))
    path = os.path.join(directory, os.path.basename(target))
    write_durably(path, content)
    return format_path(path)


def get_temp_path(target: str) -> str:
    """The name is deterministic, so the next update removes what a killed one left."""
    directory, name = os.path.split(target)
    return os.path.join(directory, f".{name[-50:]}.{zlib.crc32(os.fsencode(name)):08x}.geomcli")


def write_temp_file(root: str, change: FileChange) -> JournalEntry:
    target, content = change.target, change.new or b""
    temp_path = get_temp_path(target)
    is_in_place = False
    with wrap_os_error(change.path):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with suppress(FileNotFoundError):
            os.unlink(temp_path)
        open(temp_path, "xb").close()
        if change.new is not None and os.path.exists(target):
            open(target, "r+b").close()  # A rename would bypass a read-only mode.
            is_in_place = not copy_attributes(target, temp_path)
        write_durably(temp_path, content, "r+b")
        if is_in_place:
            check_free_space(temp_path, len(content) - os.path.getsize(target))
    return JournalEntry(
        make_relative(target, root), compute_checksum(change.old), is_in_place, change.new is None
    )


def copy_attributes(target: str, temp_path: str) -> bool:
    """Return whether `temp_path` can replace `target` without loss."""
    status = os.stat(target)
    os.chmod(temp_path, stat.S_IMODE(status.st_mode))
    return copy_ownership(target, temp_path) and status.st_nlink == 1


def check_free_space(temp_path: str, growth_bytes: int) -> None:
    """Fail before the commit if the disk has no room for the target to grow in place."""
    if growth_bytes > 0:
        with open(temp_path, "r+b") as file:
            size = file.seek(0, os.SEEK_END)
            file.write(bytes(growth_bytes))
            file.truncate(size)


def check_unchanged(change: FileChange) -> None:
    with wrap_os_error(change.path):
        # A concurrent update may have written the same content.
        if read_if_exists(change.target) not in (change.old, change.new):
            raise FileError(change.path, CONCURRENT_EDIT)


def apply_entry(root: str, entry: JournalEntry) -> None:
    target = join_path(root, entry.path)
    temp_path = get_temp_path(target)
    if entry.is_deletion:
        with suppress(FileNotFoundError):
            os.unlink(target)
    elif entry.is_in_place:
        write_durably(target, read_if_exists(temp_path) or b"", "r+b")
    else:
        replace_file(temp_path, target)
        return
    os.unlink(temp_path)


def compute_checksum(content: bytes | None) -> tuple[int, int] | None:
    return None if content is None else (len(content), zlib.crc32(content))

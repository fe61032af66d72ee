"""Changes to files, as data. Only `storage.transaction` applies them."""

import os
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from geomcli.core.errors import FileError
from geomcli.core.source_text import SourceFile, encode

CONCURRENT_EDIT = "was changed while geomcli ran, and was not overwritten. Run the command again."


class Edit(NamedTuple):
    """Replaces the characters of `file` from `start` to `end` by `text`."""

    file: SourceFile
    start: int
    end: int
    text: str

    @property
    def path(self) -> str:
        return self.file.path


class FileChange(NamedTuple):
    """Replaces a whole file. None stands for a file that does not exist."""

    path: str
    old: bytes | None
    new: bytes | None

    @property
    def target(self) -> str:
        """The file that is changed. A link is followed for writing, but not for deletion."""
        directory, name = os.path.split(self.path)
        return (
            os.path.join(os.path.realpath(directory), name)
            if self.new is None
            else os.path.realpath(self.path)
        )


type Change = Edit | FileChange


def replace_text(file: SourceFile, text: str) -> Edit:
    return Edit(file, 0, len(file.text or ""), text)


def delete_file(file: SourceFile) -> FileChange:
    return FileChange(file.path, file.content, None)


def select_edits(changes: Iterable[Change], path: str) -> list[Edit]:
    return [change for change in changes if isinstance(change, Edit) and change.path == path]


def apply_edits(edits: Iterable[Edit]) -> str:
    """Return the text that results from the edits of one file. Equal edits count once."""
    ordered = sorted(set(edits), key=lambda edit: (edit.start, edit.end))
    path, text = ordered[0].file
    parts: list[str] = []
    offset = 0
    for edit in ordered:
        if edit.file.text != text:
            raise FileError(path, CONCURRENT_EDIT)
        if edit.start < offset:
            raise FileError(path, "would get two different edits at one location, and was not changed")
        parts += (text or "")[offset : edit.start], edit.text
        offset = edit.end
    return "".join([*parts, (text or "")[offset:]])


def merge_changes(changes: Iterable[Change]) -> Sequence[FileChange]:
    """Return one change for each file, in the order of first mention. Links may give a file several paths."""
    resolve = cache(os.path.realpath)
    groups: dict[str, list[Edit]] = {}
    file_changes = []
    for change in changes:
        if isinstance(change, FileChange):
            file_changes.append(change)
        else:
            groups.setdefault(resolve(change.path), []).append(change)
    edited = [
        FileChange(edits[0].path, edits[0].file.content, encode(apply_edits(edits)))
        for edits in groups.values()
    ]
    by_target: dict[str, FileChange] = {}
    for change in *edited, *file_changes:
        if by_target.setdefault(change.target, change).new != change.new:
            raise FileError(change.path, "would get two different contents, and was not changed")
    return list(by_target.values())

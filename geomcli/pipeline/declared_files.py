"""Collects the files under `writes` and `figures` after a run. A written file is a snapshot of itself."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
lazy import mimetypes

from geomcli.compare import BINARY_MEDIA_TYPE, COMPARATORS
from geomcli.core import limits
from geomcli.core.diagnostics import Diagnostic, FileMismatch, Location, OutputMismatch
from geomcli.core.document import TEXT_MEDIA_TYPE, FigureSnapshot, MediaSnapshot, Snapshot
from geomcli.core.edits import CONCURRENT_EDIT, Change, FileChange, replace_text
from geomcli.core.errors import FileError
from geomcli.core.model import NO_STEP, Chapter, StepResult
from geomcli.core.paths import join_path, make_relative
from geomcli.core.patterns import expand_patterns
from geomcli.core.source_text import SourceFile, decode, encode, is_text, read_bytes
from geomcli.core.system import WRITES_CRLF
from geomcli.pipeline.replacements import Replacer
from geomcli.storage.workspace.workspace import Workspace

NEW_FILE = "This file is new."
NOT_WRITTEN = "The run did not write it. Fix the chapter, or this entry under `{}`."
OBSOLETE = "The run did not write it. update never deletes a file: delete it yourself, or fix `{}`."
CHANGED_IN_BOOK = (
    "It changed in the book during the run, and not in the workspace. Either the chapter writes it through an"
    " absolute path, which must be made relative, or it was saved meanwhile: then run the command again."
)


class FileSnapshot(MediaSnapshot[Any]):
    """`expected` is a string for TEXT_MEDIA_TYPE, and bytes otherwise."""

    description = "written file"

    def refine_mismatch(self, mismatch: OutputMismatch, actual: Any) -> Sequence[Diagnostic]:
        hint = mismatch.hint or (NEW_FILE if self.expected is None else "")
        return [replace(mismatch, kind="file", hint=hint)]

    def render_changes(self, actual: Any, result: StepResult) -> Sequence[Change]:
        if isinstance(actual, str):
            return [replace_text(self.file, actual)]
        return [FileChange(self.file.path, self.expected, actual)]


class FigureFileSnapshot(FigureSnapshot):
    def render_changes(self, actual: bytes, result: StepResult) -> Sequence[Change]:
        return [FileChange(self.file.path, self.expected, actual)]


class DeclaredFiles(NamedTuple):
    outputs: tuple[tuple[Snapshot[Any], str | bytes], ...] = ()  # each with its actual content
    figure_paths: tuple[str, ...] = ()  # drawn, and not compared
    diagnostics: tuple[FileMismatch, ...] = ()


def collect_declared_files(
    workspace: Workspace, chapter: Chapter, figure_patterns: Sequence[str], replacer: Replacer
) -> DeclaredFiles:
    """`figure_patterns` are the entries of `figures` that this run had to draw."""
    if not chapter.writes and not figure_patterns:
        return DeclaredFiles()
    written, drawn = (list_written(workspace, patterns) for patterns in (chapter.writes, figure_patterns))
    hints = dict(find_unwritten(workspace, chapter, figure_patterns))
    for path in expand_patterns(chapter.root, [*chapter.writes, *figure_patterns]):
        if workspace.is_changed_in_book(path) and not workspace.is_written(path):
            hints[path] = CHANGED_IN_BOOK
    compared = {path: media_type for path in drawn if (media_type := get_figure_media_type(chapter, path))}
    outputs = []
    for path, media_type in (compared | dict.fromkeys(written, "")).items():
        snapshot, actual = create_snapshot(read_change(workspace, path, replacer), media_type)
        if workspace.is_changed_in_book(path) and actual != snapshot.expected:
            hints[path] = f"It {CONCURRENT_EDIT}"
        else:
            outputs.append((snapshot, actual))
    diagnostics = tuple(FileMismatch(Location(path), hint=hints[path]) for path in sorted(hints))
    return DeclaredFiles(tuple(outputs), tuple(path for path in drawn if path not in compared), diagnostics)


def list_written(workspace: Workspace, patterns: Sequence[str]) -> list[str]:
    return list(filter(workspace.is_written, workspace.list_files(patterns)))


def find_unwritten(
    workspace: Workspace, chapter: Chapter, figure_patterns: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Yield each entry for which nothing was written, and each stored file that was not written again."""
    for key, patterns in ("writes", chapter.writes), ("figures", figure_patterns):
        for pattern in patterns:
            written = set(list_written(workspace, [pattern]))
            originals = [
                path
                for path in workspace.list_original_files([pattern])
                if key == "writes" or get_figure_media_type(chapter, path)
            ]
            if not written and not originals:
                yield join_path(chapter.root, pattern), NOT_WRITTEN.format(key)
            for path in originals:
                if path not in written:
                    is_named = make_relative(path, chapter.root) in patterns
                    yield path, (NOT_WRITTEN if is_named else OBSOLETE).format(key)


def read_change(workspace: Workspace, path: str, replacer: Replacer | None = None) -> FileChange:
    """Return the book's content and the workspace's. With a `replacer`, text is normalized as output is."""
    copy = workspace.get_workspace_path(path)
    if os.path.islink(copy):
        raise FileError(path, "was created as a link, but only regular files can be stored")
    old = read_bytes(path, limits.MAX_OUTPUT_BYTES)
    try:
        new = read_bytes(copy, limits.MAX_OUTPUT_BYTES) or b""
    except FileError as error:
        raise FileError(path, error.reason) from None
    if replacer and is_text(text := decode(new)):
        text = drop_system_carriage_returns(decode(old or b""), text)
        new = encode(replacer.replace_in_text(workspace.restore_book_paths(text)))
    return FileChange(path, old, new)


def create_snapshot(change: FileChange, figure_media_type: str) -> tuple[Snapshot[Any], str | bytes]:
    path, old, new = change.path, change.old, change.new or b""
    if figure_media_type:
        return FigureFileSnapshot(SourceFile(path, None), NO_STEP, 1, old, figure_media_type), new
    file, text = SourceFile(path, None if old is None else decode(old)), decode(new)
    if is_text(text) and is_text(file.text or ""):
        return FileSnapshot(file, NO_STEP, 1, file.text, TEXT_MEDIA_TYPE), text
    return FileSnapshot(SourceFile(path, None), NO_STEP, 1, old, BINARY_MEDIA_TYPE), new


def get_figure_media_type(chapter: Chapter, path: str) -> str:
    """Return the media type that selects the figure's comparator, or "" if it is not compared."""
    # `guess_type` would also read the machine's own tables.
    media_type = mimetypes.types_map.get(os.path.splitext(path)[1].lower(), "")
    has_comparator = media_type in COMPARATORS.keys() - {TEXT_MEDIA_TYPE, BINARY_MEDIA_TYPE}
    return media_type if has_comparator and chapter.compares_figures else ""


def list_missing_figures(chapter: Chapter) -> list[str]:
    missing = (pattern for pattern in chapter.figures if not expand_patterns(chapter.root, [pattern]))
    return [join_path(chapter.root, pattern) for pattern in missing]


def drop_system_carriage_returns(old: str, new: str) -> str:
    """Windows adds a CR to each line of a text file. `old` shows whether the format has its own."""
    is_intended = "\r\n" in old and "\r\r\n" not in new
    return new.replace("\r\n", "\n") if WRITES_CRLF and not is_intended else new

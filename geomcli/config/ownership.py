"""Decides which files geomcli may write or delete: a golden belongs to one chapter, and is never a source."""

import os
from collections.abc import Iterator

from geomcli.core.errors import UsageError
from geomcli.core.file_names import GOLDEN_DIRECTORY, RESERVED_NAMES
from geomcli.core.model import Book, Chapter
from geomcli.core.paths import get_file_id, is_within, join_path, make_relative, resolve_links
from geomcli.core.patterns import expand_patterns
from geomcli.core.source_text import normalize_nfc
from geomcli.core.system import get_invalid_path_reason
from geomcli.formats import FORMATS


def fold_case(path: str) -> str:
    """Normalize case and Unicode form, as macOS does when it compares file names."""
    return normalize_nfc(path).casefold()


def get_path_key(path: str) -> str:
    """Return a key that is equal for paths that name the same file on any platform."""
    return fold_case(resolve_links(path))


def list_source_files(book: Book) -> Iterator[str]:
    yield book.config
    yield from (os.path.join(book.root, name) for name in RESERVED_NAMES)
    yield from list_text_paths(book)
    for chapter in book.chapters:
        arguments = chapter.args
        if FORMATS[chapter.kind].is_file:
            yield chapter.source
        else:
            arguments += (chapter.source,)
        yield from (join_path(chapter.cwd, argument.rpartition("=")[2]) for argument in arguments)


def group_by_texts(book: Book) -> list[list[Chapter]]:
    """Group the chapters that share one `text` tuple, so that callers iterate over it only once."""
    groups: dict[int, list[Chapter]] = {}
    for chapter in book.chapters:
        if chapter.text:
            groups.setdefault(id(chapter.text), []).append(chapter)
    return list(groups.values())


def list_text_paths(book: Book) -> set[str]:
    return {path for group in group_by_texts(book) for path in group[0].text}


def pair_files_with_chapters(book: Book) -> Iterator[tuple[str, set[str]]]:
    """Yield each source, golden and text with the names of its chapters. A path may repeat."""
    for chapter in book.chapters:
        for path in filter(os.path.isabs, (chapter.source, chapter.expected_path)):
            yield path, {chapter.name}
    for group in group_by_texts(book):
        names = {chapter.name for chapter in group}
        for path in group[0].text:
            yield path, names


def validate_ownership(book: Book) -> None:
    sources = {get_path_key(path) for path in set(list_source_files(book))}
    names: set[str] = set()
    owners: dict[str, str] = {}
    for chapter in book.chapters:
        target, has_golden = resolve_links(chapter.expected_path), FORMATS[chapter.kind].has_golden
        key = fold_case(target)
        reason = None
        if chapter.name in names:
            raise UsageError(f"two chapters are named '{chapter.name}'. Rename a table or a file.")
        if has_golden and (
            invalid_reason := get_invalid_path_reason(make_relative(chapter.expected_path, book.root))
        ):
            reason = invalid_reason
        elif key in owners:
            reason = f"already stores the output of '{owners[key]}' (ignoring case and Unicode form)"
        elif has_golden and not is_within(target, book.root):
            reason = "is outside the book's directory"
        elif has_golden and (key in sources or key.endswith(".py") or ".git" in key.split(os.sep)):
            reason = "is one of the book's sources, which update would overwrite"
        if reason:
            key_path = f"chapters.{chapter.name}.{'golden' if has_golden else chapter.kind}"
            raise UsageError(f"{key_path}: '{make_relative(chapter.expected_path, book.root)}' {reason}.")
        names.add(chapter.name)
        owners[key] = chapter.name


def find_orphans(book: Book) -> tuple[str, ...]:
    """Return the .txt files under golden/ that the book does not reference."""
    golden_directory = os.path.join(book.root, GOLDEN_DIRECTORY)
    if not is_within(os.path.realpath(golden_directory), book.root):
        return ()
    referenced = {*(chapter.expected_path for chapter in book.chapters), *list_source_files(book)}
    referenced.update(
        path for chapter in book.chapters for path in expand_patterns(book.root, chapter.declared_patterns)
    )
    paths = (
        os.path.join(directory, name) for directory, _, names in os.walk(golden_directory) for name in names
    )
    candidates = [path for path in paths if path.endswith(".txt") and path not in referenced]
    referenced_ids = set(map(get_file_id, referenced)) - {None} if candidates else set()
    return tuple(sorted(path for path in candidates if get_file_id(path) not in referenced_ids))

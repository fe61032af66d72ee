"""Validates `writes` and `figures`: each entry is a regular file in the book that has no other role."""

import os

from geomcli.config.ownership import fold_case, get_path_key, group_by_texts, list_text_paths
from geomcli.core.errors import UsageError
from geomcli.core.file_names import RESERVED_NAMES, STATE_DIRECTORY
from geomcli.core.model import Book, Chapter
from geomcli.core.paths import is_within, join_path, make_relative, resolve_links
from geomcli.core.patterns import WILDCARD, PatternSet, expand_patterns

TEXT_OVERLAP_REASON = "also matches a pattern under `text`. Narrow either pattern, or name the figure in full"


def resolve_declared_files(book: Book) -> Book:
    """Validate the declared files, and return `book` without them in any chapter's `text`."""
    roles = get_reserved_roles(book)
    roles_by_key = {get_path_key(path): role for path, role in roles.items()}
    writers = [chapter for chapter in book.chapters if chapter.declared_patterns]
    text_paths = list_text_paths(book)
    declared_paths: set[str] = set()
    for chapter in writers:
        # The pattern itself is included, so that two equal entries conflict before any file exists.
        config_keys = {
            path: key
            for key, pattern in list_declarations(chapter)
            for path in (join_path(book.root, pattern), *expand_patterns(book.root, [pattern]))
        }
        for path, key in config_keys.items():
            name = make_relative(path, book.root)
            reason = get_invalid_reason(book.root, path, roles_by_key)
            if not reason and key == "figures" and path in text_paths and name not in chapter.figures:
                reason = TEXT_OVERLAP_REASON
            if reason:
                raise UsageError(f"chapters.{chapter.name}.{key}: '{name}' {reason}.")
        for path in config_keys:
            roles[path] = roles_by_key[get_path_key(path)] = f"a file that '{chapter.name}' declares"
        declared_paths.update(config_keys)
    missing_roles = {path: role for path, role in roles.items() if not os.path.lexists(path)}
    for chapter in writers:
        validate_future_matches(chapter, missing_roles)
    return exclude_texts(book, declared_paths)


def get_reserved_roles(book: Book) -> dict[str, str]:
    """Return a description of each path that no chapter may declare."""
    roles = {
        book.config: "the book's configuration file",
        **{os.path.join(book.root, name): "reserved by geomcli" for name in RESERVED_NAMES},
    }
    for chapter in book.chapters:
        roles[chapter.expected_path] = f"the golden of '{chapter.name}'"
        roles |= dict.fromkeys(chapter.source_paths, f"a source of '{chapter.name}'")
    for group in group_by_texts(book):
        roles |= dict.fromkeys(group[0].named_texts, "one of the book's texts")
    return roles


def list_declarations(chapter: Chapter) -> list[tuple[str, str]]:
    return [
        *(("writes", pattern) for pattern in chapter.writes),
        *(("figures", pattern) for pattern in chapter.figures),
    ]


def get_invalid_reason(root: str, path: str, roles_by_key: dict[str, str]) -> str:
    """Return why `path` cannot be declared, or ""."""
    real_path = resolve_links(path)
    if os.path.islink(path) or (os.path.isfile(path) and os.stat(path).st_nlink > 1):
        return "is a link"
    if not is_within(real_path, root):
        return "is outside the book's directory"
    if os.path.isdir(path):
        return "is a directory; add a pattern such as /*.csv"
    if {".git", STATE_DIRECTORY} & set(fold_case(real_path[len(root) :]).split(os.sep)):
        return f"is inside .git or {STATE_DIRECTORY}"
    role = roles_by_key.get(fold_case(real_path))
    return f"is {role}" if role else ""


def validate_future_matches(chapter: Chapter, missing_roles: dict[str, str]) -> None:
    """Reject a pattern that will match a reserved path once that file exists."""
    own_paths = {join_path(chapter.root, pattern) for pattern in chapter.declared_patterns}
    for key, pattern in list_declarations(chapter):
        if not WILDCARD.search(pattern):
            continue
        matcher = PatternSet([pattern])
        for path, role in missing_roles.items():
            name = make_relative(path, chapter.root)
            if path not in own_paths and matcher.matches(name):
                raise UsageError(f"chapters.{chapter.name}.{key}: '{pattern}' would match '{name}', {role}.")


def exclude_texts(book: Book, excluded_paths: set[str]) -> Book:
    texts_by_name: dict[str, tuple[str, ...]] = {}
    for group in group_by_texts(book):
        texts = tuple(path for path in group[0].text if path not in excluded_paths)
        texts_by_name |= {chapter.name: texts for chapter in group}
    chapters = (chapter._replace(text=texts_by_name.get(chapter.name, ())) for chapter in book.chapters)
    return book._replace(chapters=tuple(chapters))

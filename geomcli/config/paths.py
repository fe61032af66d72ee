"""Resolves the paths, patterns and templates in chapters.toml."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from geomcli.core.errors import UsageError, format_suggestion
from geomcli.core.paths import is_virtual_environment, is_within, join_path, make_relative
from geomcli.core.patterns import WILDCARD, PatternSet, expand_patterns, split_pattern
from geomcli.core.source_text import normalize_nfc
from geomcli.formats import FORMATS

PROGRAM_SUFFIXES = ".py", ".r", ".sh", ".jl", ".js", ".m", ".pl", ".rb", ".cmd", ".exe"


def find_files(root: str, pattern: str, key_path: str) -> tuple[str | None, list[str]]:
    """Return the directory before the first wildcard (None for a literal path), and the sorted matches."""
    if not pattern.isascii():
        # macOS may store a name in NFD, which Git converts to NFC for other platforms.
        variants = [pattern, *(unicodedata.normalize(form, pattern) for form in ("NFC", "NFD"))]
        pattern = next((variant for variant in variants if expand_patterns(root, [variant])), pattern)
    path = join_path(root, pattern)
    if os.path.isfile(path):
        return None, [path]
    if not WILDCARD.search(pattern):
        raise UsageError(f"{key_path}: {explain_missing_path(root, pattern)}")
    prefix, remainder = split_pattern(pattern)
    base = join_path(root, prefix)

    @cache
    def is_in_environment(directory: str) -> bool:
        """An environment may be created after the pattern is written, and its modules must not run."""
        return is_within(directory, base) and (
            is_virtual_environment(directory) or is_in_environment(os.path.dirname(directory))
        )

    matches = expand_patterns(base, [remainder])
    files = [
        path for path in matches if not (os.path.isdir(path) or is_in_environment(os.path.dirname(path)))
    ]
    if not files:
        hint = "" if os.path.isdir(base) else f" {explain_missing_path(root, prefix)}"
        raise UsageError(f"{key_path}: the pattern '{pattern}' matches no file.{hint}")
    return base, sorted(files, key=get_natural_sort_key)


def compile_exclusions(root: str, patterns: Iterable[str]) -> Callable[[str], bool]:
    """Return a predicate that is true for a path if a pattern matches it, or a directory above it."""
    excluded = PatternSet(
        make_relative(join_path(root, normalize_nfc(pattern)), root) for pattern in patterns
    )
    return lambda path: excluded.matches_or_contains(normalize_nfc(make_relative(path, root)))


def get_natural_sort_key(path: str) -> tuple[list[str | int], str]:
    """Return a key that sorts ch2 before ch10, identically on every file system."""
    parts = re.split(r"(\d+)", normalize_nfc(path).replace(os.sep, "\0"))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path


def explain_missing_path(root: str, path: str) -> str:
    """Return why `path` is not a file, with a suggestion for its first missing component."""
    if os.path.isdir(join_path(root, path)):
        return f"'{path}' is a directory; name a file, or a pattern such as '{path.rstrip('/')}/*.py'."
    if "\\" in path and os.sep == "/":
        return f"'{path}' does not exist. Use / as the path separator."
    directory, name = os.path.split(join_path(root, path))
    while not os.path.isdir(directory):
        directory, name = os.path.split(directory)
    names = os.listdir(directory) if os.access(directory, os.R_OK) else []
    return f"'{path}' does not exist.{format_suggestion(name, names)}"


def expand_template(
    template: str, fields: dict[str, str], key_path: str, pattern_root: str | None = None
) -> str:
    """Substitute {name}, {dir} and {stem}. With `pattern_root`, escape the values for use in a glob."""

    def expand_field(match: re.Match[str]) -> str:
        if match[1] not in fields:
            if pattern_root and os.path.exists(join_path(pattern_root, template)):
                return match[0]  # A file has braces in its name.
            known = ", ".join(f"{{{name}}}" for name in fields)
            raise UsageError(
                f"{key_path}: unknown placeholder {match[0]}; expected one of {known}."
                f"{format_suggestion(match[1], fields)}"
            )
        value = fields[match[1]]
        if pattern_root is None:
            return value
        return WILDCARD.sub(r"[\g<0>]", make_relative(value, pattern_root) if match[1] == "dir" else value)

    return re.sub(r"\{(\w*)\}", expand_field, template)


def list_source_paths(root: str, cwd: str, kind: str, source: str, args: Sequence[str]) -> tuple[str, ...]:
    """Return the files that a chapter's `source` refers to."""
    if FORMATS[kind].is_file:
        return (source,)
    if kind == "runner":
        module = os.path.join(root, *source.partition(":")[0].split("."))
        return tuple(filter(os.path.isfile, [f"{module}.py", os.path.join(module, "__init__.py")]))
    # Later arguments may name what the command writes.
    return tuple(
        join_path(cwd, argument)
        for argument in (source, *args[:1])
        if argument.lower().endswith(PROGRAM_SUFFIXES)
    )

"""Glob patterns, as chapters.toml writes them: relative to the book, with "/" separators."""

import os
import re
from collections.abc import Iterable, Sequence
lazy from fnmatch import fnmatch
lazy from glob import glob

from geomcli.core.paths import join_path, make_relative, resolve_directory

WILDCARD = re.compile(r"[*?[]")


def expand_patterns(root: str, patterns: Iterable[str]) -> list[str]:
    """Return the existing files that match. A pattern that names an existing file is taken literally."""
    paths: list[str] = []
    for pattern in patterns:
        if os.path.lexists(path := join_path(root, pattern)):
            paths.append(path)
        elif WILDCARD.search(pattern):
            paths += sorted(join_path(root, match) for match in glob(pattern, root_dir=root, recursive=True))
    return [path for path in dict.fromkeys(paths) if os.path.islink(path) or not os.path.isdir(path)]


def split_pattern(pattern: str) -> tuple[str, str]:
    """Split `pattern` into its leading directories without wildcards, and the rest."""
    wildcard = WILDCARD.search(pattern)
    directory = os.path.dirname(pattern[: wildcard.start()] if wildcard else pattern)
    return directory, pattern[len(directory) :].lstrip("/")


def resolve_pattern(root: str, pattern: str) -> str:
    """Return `pattern` with the symbolic links among its leading directories resolved."""
    directory, rest = split_pattern(pattern)
    return make_relative(os.path.join(resolve_directory(join_path(root, directory)), rest), root)


def list_prefixes(name: str) -> list[str]:
    """Return "a" and "a/b" for "a/b"."""
    parts = name.split("/")
    return ["/".join(parts[: count + 1]) for count in range(len(parts))]


class PatternSet:
    """Matches relative paths as `expand_patterns` would, whether or not they exist."""

    def __init__(self, patterns: Iterable[str] = (), literals: Iterable[str] = ()) -> None:
        patterns = set(patterns)
        self.literals = {*literals, *patterns}
        self.globs = [pattern.split("/") for pattern in patterns if WILDCARD.search(pattern)]
        self.prefixes = {prefix for literal in self.literals for prefix in list_prefixes(literal)}

    def matches(self, name: str) -> bool:
        return name in self.literals or any(match_parts(glob, name.split("/"), False) for glob in self.globs)

    def matches_or_contains(self, name: str) -> bool:
        """Return whether `name` or a directory above it matches."""
        return bool(self.literals) and any(map(self.matches, list_prefixes(name)))

    def may_match_within(self, name: str) -> bool:
        """Return whether `name` or any path below it could match."""
        return name in self.prefixes or any(match_parts(glob, name.split("/"), True) for glob in self.globs)


def match_parts(pattern: Sequence[str], parts: Sequence[str], allows_prefix: bool) -> bool:
    if not pattern or not parts:
        return not parts and (allows_prefix or not pattern)
    is_hidden = parts[0].startswith(".") and not pattern[0].startswith(".")  # Wildcards skip such names.
    if pattern[0] == "**":
        if not is_hidden and (
            match_parts(pattern, parts[1:], allows_prefix) or len(pattern) == len(parts) == 1
        ):
            return True
        return match_parts(pattern[1:], parts, allows_prefix)
    return (
        not is_hidden and fnmatch(parts[0], pattern[0]) and match_parts(pattern[1:], parts[1:], allows_prefix)
    )

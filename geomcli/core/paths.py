"""Resolves, compares and formats paths."""

import os
from functools import lru_cache

CLOCK_TICK_SECONDS = 0.02  # A file's timestamp may lag the clock by this much.
PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))

resolve_directory = lru_cache(maxsize=1024)(os.path.realpath)


def get_file_id(path: str) -> tuple[int, int] | None:
    """Return a value that is equal for all paths of one file, or None if it does not exist."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def resolve_links(path: str) -> str:
    """Return `os.path.realpath(path)`, with a cache for directories: a large book has many files in few."""
    directory, name = os.path.split(path)
    return (
        os.path.realpath(path) if os.path.islink(path) else os.path.join(resolve_directory(directory), name)
    )


def join_path(directory: str, path: str) -> str:
    return os.path.normpath(os.path.join(directory, path))


def is_within(path: str, directory: str) -> bool:
    return path.startswith(os.path.join(directory, ""))


def make_relative(path: str, directory: str = os.curdir) -> str:
    """Return `path` relative to `directory`, with "/" separators. It stays absolute on another drive."""
    if directory != os.curdir and is_within(path, directory):
        return path[len(os.path.join(directory, "")) :].replace(os.sep, "/")
    try:
        return os.path.relpath(path, directory).replace(os.sep, "/")
    except OSError, ValueError:
        return path.replace(os.sep, "/")


def format_path(path: str) -> str:
    """Return `path` as the user would type it in the current directory."""
    return min(make_relative(path), path.replace(os.sep, "/"), key=len)


def find_directory_with(name: str, directory: str) -> str | None:
    """Return `directory` or its nearest ancestor that contains `name`."""
    while not os.path.lexists(os.path.join(directory, name)):
        directory, child = os.path.split(directory)
        if not child:
            return None
    return directory


def find_repository(directory: str) -> str | None:
    return find_directory_with(".git", directory)


def is_virtual_environment(directory: str) -> bool:
    return any(os.path.exists(os.path.join(directory, name)) for name in ("pyvenv.cfg", "conda-meta"))


def is_library_path(path: str) -> bool:
    """Return whether `path` belongs to an installed package."""
    return not {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep))

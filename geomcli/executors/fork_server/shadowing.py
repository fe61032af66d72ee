"""Checks that no file in a chapter's directories would have changed a fork server's imports."""

import os
from functools import lru_cache

from geomcli.core.errors import ForkUnsafeError
from geomcli.worker.protocol import METADATA_PATTERN, PreloadResult


def check_shadowing(preload: PreloadResult, cwd: str, import_paths: tuple[str, ...]) -> None:
    """Raise ForkUnsafeError if the imports would have found a file in `cwd` or `import_paths`."""
    for path in map(os.fsdecode, preload.accessed_paths):
        if os.path.lexists(os.path.join(cwd, path)):
            raise ForkUnsafeError(f"imports a library that reads {path}")
    for directory in import_paths:
        if name := find_shadowing_module(preload, directory):
            raise ForkUnsafeError(f"has {name} on its import path, which shadows a preloaded import")


def find_shadowing_module(preload: PreloadResult, directory: str) -> str | None:
    """Return the entry of `directory` that one of the preloaded imports would have found."""
    entries = group_entries_by_module(directory, os.stat(directory).st_mtime_ns)
    for module in entries.keys() & preload.searched_modules:
        for name in entries[module]:
            path = os.path.join(directory, name)
            # A namespace package is imported only if no other module has its name.
            is_namespace = os.path.isdir(path) and not os.path.exists(os.path.join(path, "__init__.py"))
            if not (is_namespace and module in preload.modules):
                return name
    return None


@lru_cache(maxsize=64)
def group_entries_by_module(directory: str, _mtime_ns: int) -> dict[str, list[str]]:
    """Return the importable entries of `directory` by module name. `_mtime_ns` is only a cache key."""
    entries: dict[str, list[str]] = {}
    for name in os.listdir(directory):
        if name.endswith((".dist-info", ".egg-info")):
            entries.setdefault(METADATA_PATTERN, []).append(name)
        elif "." not in name or name.endswith((".py", ".pyc", ".so")):
            entries.setdefault(name.partition(".")[0], []).append(name)
    return entries

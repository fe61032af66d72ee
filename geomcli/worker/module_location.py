"""Finds a top-level module without importing it, and tells a library from a book's module."""

from __future__ import annotations

import os

from .protocol import ModuleLocation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LIBRARY_DIRECTORIES = {"site-packages", "dist-packages", "lib-dynload"}


def find_spec(name: str, finders: list[Any]) -> Any:
    return next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)


def get_module_location(spec: Any) -> ModuleLocation:
    paths = spec and (list(spec.submodule_search_locations or []) or [spec.origin or ""])
    if not paths or not os.path.isabs(paths[0]):
        return ModuleLocation(None, spec is not None)
    directory = os.path.dirname(paths[0])
    is_stdlib = directory == os.path.dirname(os.__file__)
    is_installed = not LIBRARY_DIRECTORIES.isdisjoint(directory.split("/"))
    return ModuleLocation(os.fsencode(directory), is_stdlib or is_installed)

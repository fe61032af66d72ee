"""A speculative fork server, which starts before the book is known and is bound to its workspace later."""

from __future__ import annotations

import os
import sys

from .module_location import find_spec, get_module_location
from .preload import PLACEHOLDER_PATH, preload_modules
from .protocol import BindRequest, PreloadResult
from .startup._geomcli_workspace import install_startup_hooks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class LibraryFinder:
    """Refuses a module that is not installed: it may be the book's, which runs only in the workspace."""

    def __init__(self) -> None:
        self.finders = list(sys.meta_path)
        self.has_refused = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        spec = None if path else find_spec(name, self.finders)
        if spec and not get_module_location(spec).is_library:
            self.has_refused = True
            raise ImportError(f"{name} cannot be imported before the workspace is known.")
        return spec


def preload_unbound(modules: tuple[str, ...]) -> PreloadResult:
    finder = LibraryFinder()
    sys.meta_path.insert(0, finder)
    result = preload_modules(modules)
    sys.meta_path.remove(finder)
    return result._replace(is_fork_safe=result.is_fork_safe and not finder.has_refused)


def bind_workspace(request: BindRequest, result: PreloadResult) -> PreloadResult:
    """Apply `request` and install the start-up hooks. Return `result` with the modules that they add."""
    os.environb.update(request.variables)
    os.chdir(request.cwd)
    index = sys.path.index(PLACEHOLDER_PATH)
    install_startup_hooks()
    sys.path[index] = PLACEHOLDER_PATH  # It is redirected if geomcli itself is in the book.
    return result._replace(modules=frozenset(sys.modules))

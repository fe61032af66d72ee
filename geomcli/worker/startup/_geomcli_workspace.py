"""Makes Python import the book's packages from the workspace, even if they are installed in editable mode."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STARTUP_DIRECTORY = os.path.dirname(__file__)
# Each module of this directory is loaded if its variable is set.
HOOK_MODULES = {"GEOMCLI_FIGURE_LOG": "_geomcli_figures", "GEOMCLI_OPEN_LOG": "_geomcli_open_log"}


def redirect_path(path: str) -> str:
    """Return the workspace's copy of `path`, or `path` itself if it is outside the book or not copied."""
    book, workspace = os.environ["GEOMCLI_BOOK"], os.environ["GEOMCLI_WORKSPACE"]
    real = os.path.realpath(path)
    if real != book and not real.startswith(os.path.join(book, "")):
        return path
    copy = workspace + real[len(book) :]
    is_omitted = os.path.exists(real) and not os.path.exists(copy)
    return path if is_omitted or os.path.realpath(copy) == real else copy


class RedirectingFinder:
    """Wraps the import hook of an editable install, which maps module names to absolute paths."""

    def __init__(self, finder: "Any") -> None:
        self.finder = finder

    def __getattr__(self, name: str) -> "Any":
        return getattr(self.finder, name)

    def find_spec(self, name: str, path: object = None, target: object = None) -> "Any":
        spec = self.finder.find_spec(name, path, target)
        if spec is None or not spec.has_location or redirect_path(spec.origin) == spec.origin:
            return spec
        importer = sys.modules["_frozen_importlib_external"]
        return importer.spec_from_file_location(name, redirect_path(spec.origin))


def redirect_imports() -> None:
    sys.path[:] = map(redirect_path, sys.path)
    for index, finder in enumerate(sys.meta_path):
        if "editable" in finder.__module__:
            sys.meta_path[index] = RedirectingFinder(finder)
            # setuptools finds namespace packages through these tables, and not through its finder.
            module = sys.modules.get(finder.__module__)
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(redirect_path, paths)
            mapping = getattr(module, "MAPPING", {})
            mapping.update({name: redirect_path(path) for name, path in mapping.items()})


def unload_book_modules() -> None:
    """A .pth file may have imported the real book's modules, through which a chapter would write there."""
    for name, module in list(sys.modules.items()):
        spec = getattr(module, "__spec__", None)
        path = spec.origin if spec and spec.has_location else ""
        if path and not path.startswith(STARTUP_DIRECTORY) and redirect_path(path) != path:
            del sys.modules[name]


def install_startup_hooks() -> None:
    """Load the hooks and redirect the imports, as the GEOMCLI_* variables specify."""
    sys.path.append(STARTUP_DIRECTORY)
    for variable, module_name in HOOK_MODULES.items():
        if variable in os.environ:
            __import__(module_name)
    sys.path[:] = [path for path in sys.path if path != STARTUP_DIRECTORY]
    if "GEOMCLI_WORKSPACE" in os.environ:
        redirect_imports()

"""Imports libraries in a fork server, and records whatever could make a chapter's own import differ."""

from __future__ import annotations

import builtins
import gc
import io
import os
import sys

from .exceptions import WORKER_DIRECTORY
from .notebook import load_shell
from .protocol import METADATA_PATTERN, SHELL_MODULE, PreloadResult
from .streams import flush_streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Each fork replaces this entry of sys.path with the chapter's import paths.
PLACEHOLDER_PATH = os.path.join(WORKER_DIRECTORY, "<import paths>")
# Common modules that store the working directory in a global at import time. Each fork updates it.
CWD_GLOBALS = {"multiprocessing.process": "ORIGINAL_DIR", "rich": "_IMPORT_CWD"}
PATH_FUNCTIONS = "stat", "lstat", "access", "listdir", "scandir", "open"


class FunctionProxy:
    """Calls `on_call` before `function`. Unlike a wrapper function, it does not bind as a method."""

    def __init__(self, function: Callable[..., Any], on_call: Callable[..., None]) -> None:
        self.__wrapped__ = function
        self.on_call = on_call

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self.on_call(*args)
        return self.__wrapped__(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("__wrapped__"), name)

    # These keep `os.stat in os.supports_fd` true.
    def __eq__(self, other: object) -> bool:
        return self.__wrapped__ == other

    def __hash__(self) -> int:
        return hash(self.__wrapped__)


class ArgvProxy(list):  # type: ignore[type-arg]
    """Detects reads of sys.argv, whose value differs for each chapter."""

    is_read = False

    def __getitem__(self, index: Any) -> Any:
        self.is_read = True
        return super().__getitem__(index)

    def __iter__(self) -> Any:
        self.is_read = True
        return super().__iter__()

    def __contains__(self, argument: object) -> bool:
        self.is_read = True
        return super().__contains__(argument)

    def __len__(self) -> int:
        self.is_read = True
        return super().__len__()


class ImportMonitor:
    """Records the side effects of imports. It is also the path entry finder of PLACEHOLDER_PATH."""

    def __init__(self) -> None:
        self.searched_modules: set[str] = set()
        self.accessed_paths: set[bytes] = set()
        self.has_read_cwd = False
        self.is_fork_safe = True
        self.originals: dict[tuple[Any, str], Any] = {}

    def __enter__(self) -> ImportMonitor:
        sys.path_importer_cache[PLACEHOLDER_PATH] = self
        for module, name in (builtins, "open"), (io, "open"), *[(os, name) for name in PATH_FUNCTIONS]:
            self.patch_function(module, name, self.record_path)
        self.patch_function(os, "getcwd", self.record_getcwd)
        self.patch_function(os, "mkdir", self.record_mkdir)
        # `random` calls this at the end of its import, which is the earliest time to patch `seed`.
        self.patch_function(os, "register_at_fork", self.patch_random_seed)
        self.patch_random_seed()
        if SHELL_MODULE in sys.modules:  # A notebook's imports see a running event loop, and these do not.
            for name in "get_event_loop", "get_running_loop", "run":
                self.patch_function(sys.modules["asyncio"], name, self.mark_unsafe)
            self.patch_function(sys.modules["asyncio.events"], "_get_running_loop", self.mark_unsafe)
        return self

    def __exit__(self, *_: object) -> None:
        for (module, name), original in self.originals.items():
            if isinstance(getattr(module, name), FunctionProxy):
                setattr(module, name, original)

    def patch_function(self, module: Any, name: str, on_call: Callable[..., None]) -> None:
        if (module, name) not in self.originals:
            self.originals[module, name] = getattr(module, name)
            setattr(module, name, FunctionProxy(getattr(module, name), on_call))

    def patch_random_seed(self) -> None:
        if hasattr(sys.modules.get("random"), "seed"):
            self.patch_function(sys.modules["random"], "seed", self.mark_unsafe)

    def find_spec(self, name: str, target: object = None) -> None:
        self.searched_modules.add(name)

    def record_path(self, path: Any = ".", *_: object) -> None:
        if not isinstance(path, (str, bytes, os.PathLike)):
            return
        path = os.fsdecode(path)
        if path == PLACEHOLDER_PATH:
            self.searched_modules.add(METADATA_PATTERN)
        elif path.startswith(PLACEHOLDER_PATH):
            self.mark_unsafe()
        elif path and not os.path.isabs(path):
            self.accessed_paths.add(os.fsencode(path))

    def record_getcwd(self) -> None:
        if sys._getframe(2).f_globals.get("__name__") not in CWD_GLOBALS:
            self.has_read_cwd = True

    def record_mkdir(self, path: Any, *_: object) -> None:
        # The first fork to exit would delete a temporary directory that all forks share.
        if not os.path.isdir(path):
            self.mark_unsafe()

    def mark_unsafe(self, *_: object) -> None:
        self.is_fork_safe = False


def preload_modules(modules: tuple[str, ...]) -> PreloadResult:
    # IPython's shell replaces the main module, and each fork sets the shell's working directory.
    has_shell = SHELL_MODULE in (*modules, *sys.modules)
    initial_state = get_process_state(has_shell)
    argv, sys.argv = sys.argv, ArgvProxy(sys.argv)
    with ImportMonitor() as monitor:
        is_imported = all(map(import_module, modules))
    has_used_argv = getattr(sys.argv, "is_read", True)
    sys.argv = argv
    flush_streams()  # The client rejects a server that has printed.
    if get_process_state(has_shell) != initial_state:
        gc.collect()  # Only garbage may refer to the main module or to a file.
    is_fork_safe = (
        is_imported
        and monitor.is_fork_safe
        and not has_used_argv
        and not is_numpy_seeded()
        and get_process_state(has_shell) == initial_state
        and PLACEHOLDER_PATH in sys.path
    )
    has_read_cwd = monitor.has_read_cwd and SHELL_MODULE not in modules
    return PreloadResult(
        is_fork_safe,
        frozenset(sys.modules),
        frozenset(monitor.searched_modules),
        frozenset(monitor.accessed_paths),
        depends_on_cwd=has_read_cwd or any(map(os.path.lexists, monitor.accessed_paths)),
    )


def import_module(name: str) -> bool:
    """Return whether the import succeeds, and `from a import b` has the same effect as `import a.b`."""
    package, _, submodule = name.rpartition(".")
    try:
        if name == SHELL_MODULE:
            load_shell()
        else:
            __import__(package or name, fromlist=[submodule] if package else [])
    except BaseException:
        return False
    return name in sys.modules


def get_process_state(has_shell: bool) -> tuple[object, ...]:
    """Return what an import must not change: threads, descriptors, cwd and references to main and stdout."""
    main_refcount = 0 if has_shell else sys.getrefcount(sys.modules["__main__"])
    if not has_shell and "__mp_main__" in sys.modules:
        main_refcount -= 1  # Each fork rebinds this alias of multiprocessing's.
    stream = getattr(sys.stdout, "file", sys.stdout) if has_shell else sys.stdout  # The shell wraps it.
    stdout = id(stream), sys.getrefcount(getattr(stream, "buffer", None))
    return os.listdir("/proc/self/task"), os.listdir("/proc/self/fd"), os.getcwd(), main_refcount, stdout


def is_numpy_seeded() -> bool:
    """Return whether `numpy.random.seed` was called, which clears the generator's seed sequence."""
    generator = getattr(sys.modules.get("numpy.random.mtrand"), "_rand", None)
    return getattr(getattr(generator, "_bit_generator", None), "_seed_seq", True) is None

"""Emulates interpreter shutdown in a forked chapter, without finalizing the preloaded modules."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from _weakref import ref

from .chapter import run_task
from .protocol import Task
from .streams import flush_streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

STACK_DEPTH = 8  # from start.py to run_task; a test compares the maximum recursion depth with Python's
FLUSH_ERROR_STATUS = 120  # Python's exit status if flushing stdout fails


def run_and_exit(task: Task, preloaded_modules: frozenset[str]) -> NoReturn:
    status = 1
    try:
        task_status = execute_task(task)
        status = task_status if finalize_interpreter(preloaded_modules) else FLUSH_ERROR_STATUS
    finally:
        os._exit(status)


def execute_task(task: Task) -> int:
    """Return the exit status of `task`."""
    try:
        run_task(task, STACK_DEPTH)
    except SystemExit as error:
        if isinstance(error.code, int):
            return error.code & 0xFF
        if error.code is not None:
            print(error.code, file=sys.stderr)
            return 1
    return 0


def finalize_interpreter(preloaded_modules: frozenset[str]) -> bool:
    """Follow Py_FinalizeEx for the modules that the chapter imported. Return False if output was lost."""
    flush_stdout()
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    is_flushed = flush_stdout()
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    gc.collect()  # As in Python, this orders each file's buffers before it, so they are finalized first.
    new_modules: list[object] = []
    # Pop from the end: iterating over all modules would trigger copy-on-write of their pages.
    while (name := next(reversed(sys.modules))) not in preloaded_modules:
        new_modules.append(sys.modules.pop(name))
    new_modules += [sys.modules.pop(name, None) for name in ("__main__", "__mp_main__")]
    references = [ref(module) for module in new_modules if isinstance(module, type(sys))]
    del new_modules
    gc.collect()
    for reference in references:
        clear_namespace(getattr(reference(), "__dict__", {}))
    gc.collect()
    flush_streams()
    return is_flushed


def clear_namespace(namespace: dict[str, object]) -> None:
    """Set the globals to None in the order of _PyModule_ClearDict. Finalizers may still look them up."""
    for name in sorted(namespace, key=lambda name: str(name)[:1] != "_" or str(name)[:2] == "__"):
        if name != "__builtins__":
            namespace[name] = None


def flush_stdout() -> bool:
    try:
        if sys.stdout is not None and not getattr(sys.stdout, "closed", False):
            sys.stdout.flush()
    except Exception:
        return False
    return True

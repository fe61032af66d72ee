"""Runs one task as the main program."""

from __future__ import annotations

import builtins
import os
import sys

from .cells import run_cells
from .exceptions import strip_worker_frames
from .notebook import run_notebook
from .protocol import SHELL_MODULE, Task
from .runner import call_runner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The frames between `run_task` and the script. Before Python 3.12, the call of `exec` counts as one.
SCRIPT_FRAME_COUNT = 2 if sys.version_info < (3, 12) else 1


def run_script(task: Task, namespace: dict[str, Any]) -> None:
    path = os.path.join(os.getcwd(), sys.argv[0])
    loader = sys.modules["_frozen_importlib_external"].SourceFileLoader("__main__", path)
    namespace.update(__file__=path, __loader__=loader)
    if sys.version_info < (3, 15):
        namespace["__cached__"] = None
    exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), namespace)


MODE_HANDLERS = {"script": run_script, "runner": call_runner, "cells": run_cells, "notebook": run_notebook}


def run_task(task: Task, stack_depth: int) -> None:
    """Run `task`, and return or raise SystemExit as the main program would.

    `stack_depth` is the depth of this call. It is added to the recursion limit, so the chapter loses none.
    """
    sys.argv[:] = map(os.fsdecode, task.argv)
    if sys.version_info >= (3, 10):
        sys.orig_argv[1:] = sys.argv
    if task.mode != "notebook":  # A kernel's frames count against the limit too.
        sys.setrecursionlimit(sys.getrecursionlimit() + stack_depth + SCRIPT_FRAME_COUNT)
    namespace = create_main_module()
    try:
        MODE_HANDLERS[task.mode](task, namespace)
    except SystemExit:
        raise
    except BaseException as error:
        sys.excepthook(type(error), strip_worker_frames(error), error.__traceback__)
        delete_script_globals(namespace)
        sys.exit(1)
    delete_script_globals(namespace)


def delete_script_globals(namespace: dict[str, Any]) -> None:
    """Python deletes these globals before exit handlers run, unless the script raised SystemExit."""
    for name in "__file__", "__cached__":
        namespace.pop(name, None)


def create_main_module() -> dict[str, Any]:
    if SHELL_MODULE in sys.modules:
        return {}  # IPython has already created one.
    main = type(sys)("__main__")
    if "__annotations__" in vars(sys.modules["__main__"]):
        main.__annotations__ = {}
    vars(main)["__builtins__"] = builtins
    sys.modules["__main__"] = main
    if "__mp_main__" in sys.modules:  # multiprocessing's alias of `__main__`
        sys.modules["__mp_main__"] = main
    return vars(main)

"""Runs one task in a new interpreter. The task is read from standard input."""

import os
import sys

from .chapter import run_task
from .protocol import read_record

if sys.platform == "win32":
    from .windows import apply_locale_variable, apply_time_zone_variable, preserve_carriage_returns

STACK_DEPTH = 4  # start.py, its `main`, this `main` and `run_task`


def main() -> None:
    task = read_record(lambda size: os.read(0, size))
    sys.path[:0] = map(os.fsdecode, task.import_paths)
    if sys.platform == "win32":
        apply_locale_variable()
        apply_time_zone_variable()
        if task.mode in ("script", "runner"):
            preserve_carriage_returns()
    run_task(task, STACK_DEPTH)

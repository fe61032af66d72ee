"""Displays the value of an input of an IPython session, without starting IPython's shell."""

from __future__ import annotations

import builtins
import sys

from .protocol import Step
from .session_input import STORED_INPUT, prepare_input

VALUE_MARKER = "Out[]:\n"  # precedes the value; the snapshot supplies the number and the layout
OUTPUT_HISTORY: dict[int, object] = {}


class DisplayHook:
    def __init__(self, step: Step) -> None:
        self.previous_hook = sys.displayhook
        number = f"\n{step.shown_output}".rpartition("\nOut[")[2].partition("]")[0]
        self.number = int(number) if number.isdecimal() else 0

    def __call__(self, value: object) -> None:
        if value is None:
            return
        text = format_value(value)
        sys.stdout.write(("\n" if any(STORED_INPUT.partial_line) else "") + f"{VALUE_MARKER}{text}\n")
        OUTPUT_HISTORY[self.number] = value
        names = vars(builtins)
        names.update(___=names.get("__", ""), __=names.get("_", ""), _=value, Out=OUTPUT_HISTORY)
        names[f"_{self.number}"] = value


def format_value(value: object) -> str:
    try:
        from IPython.lib.pretty import pretty
    except ImportError:
        return repr(value)
    return str(pretty(value))


def prepare_session_step(step: Step) -> Step:
    """Install the hooks that `step` needs, and return the step to compile."""
    prepare_input(step)
    if isinstance(sys.displayhook, DisplayHook):
        sys.displayhook = sys.displayhook.previous_hook
    if step.style != "input":
        return step
    sys.displayhook = DisplayHook(step)
    return step._replace(style="cell")

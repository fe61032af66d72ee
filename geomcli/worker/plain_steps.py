"""Runs the ordinary cells and sessions of a MyST notebook as plain Python, between its IPython cells."""

from __future__ import annotations

import sys

from .cells import StepRunner, evaluate_condition
from .protocol import Step, StepEnd

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class PlainStepRunner:
    """Its steps see the kernel's names, but the kernel does not see theirs: MyST-NB never runs them."""

    def __init__(self, path: str, shell: Any) -> None:
        self.shell = shell
        self.runner = StepRunner(path, {"__name__": "__main__"})
        self.copied_names: dict[str, Any] = {}

    def handle_step(self, step: Step) -> StepEnd | None:
        """Skip or run `step`. Return None if IPython must run it."""
        for condition in step.skip_conditions:
            if reason := evaluate_condition(condition, self.shell.user_ns):
                return StepEnd(skip_reason=reason, is_local_skip=True)
        if step.cell or step.style in ("setup", "code-cell"):
            return None
        self.copy_kernel_names()
        displayhook, sys.displayhook = sys.displayhook, sys.__displayhook__
        try:
            return self.runner.run_step(step)
        finally:
            sys.displayhook = displayhook

    def copy_kernel_names(self) -> None:
        """Copy the names that the kernel has bound since the last call, except for IPython's own."""
        for name, value in list(self.shell.user_ns.items()):
            is_known = any(
                name in names and names[name] is value
                for names in (self.copied_names, self.shell.user_ns_hidden)
            )
            if not is_known:
                self.runner.main_namespace[name] = self.copied_names[name] = value

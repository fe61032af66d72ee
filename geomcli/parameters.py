"""Annotations that describe and validate a runner's parameters.

Example: `radius: Annotated[float, between("the radius", 0.1, 10)] = 1.5`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


class Option:
    """The help text and the constraint of one runner parameter.

    `help` describes the parameter in `--help`.
    `allowed` describes the valid values in `--help` and in the usage error.
    `holds(value, parameters)` returns whether `value` is valid. `parameters` has every parameter of the
    runner as an attribute, so one constraint can depend on another parameter.
    """

    def __init__(self, help: str, allowed: str = "", holds: Callable[[Any, Any], bool] | None = None) -> None:
        self.help = help
        self.allowed = allowed
        self.holds = holds


def between(help: str, low: float, high: float) -> Option:
    """Return an `Option` that requires `low <= value <= high`, which rejects NaN."""
    return Option(help, f"{low} to {high}", lambda value, _: low <= value <= high)

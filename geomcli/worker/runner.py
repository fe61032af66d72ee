"""Calls a runner, module:function, with the manifest's `params` and the command-line options."""

from __future__ import annotations

import os
import sys

from .exceptions import WORKER_DIRECTORY
from .parameters import Arguments, ParameterError, format_option_name
from .protocol import Rejection, RunnerCall, RunnerOptions, RunnerSignature, Task, read_record
from .streams import RecordSender

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MATPLOTLIB_HINT = "needs matplotlib: install geomcli[figures] (in a clone: pip install '.[figures]')."


class GeomcliFinder:
    """Lets a runner import geomcli in an interpreter where it is not installed."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> Any:
        finder = sys.modules["_frozen_importlib_external"].PathFinder
        install_directory = os.path.dirname(os.path.dirname(WORKER_DIRECTORY))
        return finder.find_spec(name, [install_directory]) if name == "geomcli" else None


def call_runner(task: Task, _: dict[str, Any]) -> None:
    call = task.call
    assert call
    module_name, function_name = call.target.split(":")
    sys.meta_path.append(GeomcliFinder)
    __import__(module_name)
    module = sys.modules[module_name]
    function = getattr(module, function_name)
    try:
        values, directory = collect_arguments(function, call, has_drawing(module), task.token)
        if directory is not None:
            create_figure_directory(directory)
    except ParameterError as error:
        RecordSender(task.token).send(Rejection(str(error)))
        sys.exit(2)
    if call.validate_only:
        return
    result = function(**values)
    if hasattr(result, "send"):
        sys.exit(f"{call.target} is a generator or coroutine, so its body did not run. Use a plain function.")
    path_patterns = list(map(os.fsdecode, call.figures))
    if directory is not None:
        path_patterns = [os.path.join(directory, "*.png")]
    if path_patterns and has_drawing(module):
        save_figures(module_name, result, path_patterns)


def save_figures(package: str, result: object, path_patterns: list[str]) -> None:
    """Save each figure to every path pattern that matches its name, in the format of the pattern's suffix."""
    from fnmatch import fnmatch

    try:
        __import__("matplotlib")
    except ImportError:
        sys.exit(f"Drawing the figures {MATPLOTLIB_HINT}")
    os.environ.setdefault("SOURCE_DATE_EPOCH", "0")  # SVG and PDF would contain a timestamp.
    figures = __import__(f"{package}.drawing", fromlist=["figures"]).figures(result)
    for path_pattern in path_patterns:
        directory, pattern = os.path.split(path_pattern)
        by_name = {name + os.path.splitext(pattern)[1]: figure for name, figure in figures.items()}
        matches = {
            name: figure for name, figure in by_name.items() if name == pattern or fnmatch(name, pattern)
        }
        if len(figures) == 1 and not matches and "*" not in pattern:
            matches = {pattern: next(iter(figures.values()))}  # A single figure may have any file name.
        for name, figure in matches.items():
            os.makedirs(directory, exist_ok=True)
            figure.savefig(os.path.join(directory, name))


def has_drawing(module: object) -> bool:
    """Return whether the package has a `drawing` module, whose `figures` takes the runner's result."""
    return any(os.path.exists(os.path.join(path, "drawing.py")) for path in getattr(module, "__path__", ()))


def collect_arguments(
    function: Any, call: RunnerCall, can_draw: bool, token: bytes
) -> tuple[dict[str, Any], str | None]:
    """Return the runner's keyword arguments, and the directory of `--figures` or None."""
    if not call.params and not call.requests_options:
        return {}, None
    arguments = Arguments(function, call)
    options = RunnerOptions({}, None)
    if call.requests_options:
        RecordSender(token).send(
            RunnerSignature(str(function.__doc__ or ""), arguments.list_parameters(), can_draw)
        )
        options = read_record(lambda size: os.read(0, size))
    for name, value in options.values.items():
        arguments.set_value(name, value, format_option_name(name))
    arguments.validate()
    directory = options.figure_directory
    return arguments.values, None if directory is None else os.fsdecode(directory)


def create_figure_directory(path: str) -> None:
    try:
        __import__("matplotlib")
        os.makedirs(path, exist_ok=True)
    except ImportError:
        raise ParameterError(f"--figures {MATPLOTLIB_HINT}") from None
    except OSError as error:
        raise ParameterError(f"--figures: cannot create the directory {path}: {error.strerror}.") from None
    if not os.access(path, os.W_OK):
        raise ParameterError(f"--figures: the directory {path} is read-only.")

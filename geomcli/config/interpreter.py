"""Selects the Python interpreter that runs a book's chapters."""

import os
import sys
lazy from shutil import which

from geomcli.core.errors import UsageError
from geomcli.core.paths import get_file_id, join_path
from geomcli.core.system import VIRTUALENV_PYTHON_PATHS

SCRIPT_DIRECTORY_NAMES = "bin", "Scripts"
PYTHON_NAMES = "python", "python3", "python.exe"


def find_default_python(root: str) -> str:
    """Return the interpreter for a book without a `python` key."""
    if os.path.isdir(os.path.join(root, ".venv")):
        return find_python(root, ".venv", "the book's .venv")
    activated = os.environ.get("VIRTUAL_ENV")
    # pre-commit activates the environment that it made for geomcli, which is not the author's choice.
    if activated and os.environ.get("PRE_COMMIT") and get_file_id(activated) == get_file_id(sys.prefix):
        activated = find_shadowed_environment()
    if activated:
        return find_python(root, os.path.abspath(activated), "VIRTUAL_ENV")
    if (conda := os.environ.get("CONDA_PREFIX")) and os.environ.get("CONDA_DEFAULT_ENV") != "base":
        # A conda environment, such as one for R, may contain no Python.
        return find_in_environment(os.path.abspath(conda)) or sys.executable
    return sys.executable


def find_shadowed_environment() -> str | None:
    """Return the first virtual environment on PATH, other than the one that pre-commit prepended."""
    for prefix in map(os.path.dirname, map(os.path.abspath, os.get_exec_path())):
        if os.path.isfile(os.path.join(prefix, "pyvenv.cfg")) and get_file_id(prefix) != get_file_id(
            sys.prefix
        ):
            return prefix
    return None


def find_python(directory: str, name: str, key_path: str) -> str:
    """Resolve `name`: an executable or an environment relative to `directory`, or a command on PATH."""
    path = join_path(directory, name)
    parent_directory, file_name = os.path.split(path)
    python = find_in_environment(path)
    if not python and os.path.dirname(name):
        python = next(filter(is_executable, [path + ".exe", path] if os.name == "nt" else [path]), None)
        # Accept both env/bin/python and env/Scripts/python.exe on every platform.
        if (
            not python
            and os.path.basename(parent_directory) in SCRIPT_DIRECTORY_NAMES
            and file_name in PYTHON_NAMES
        ):
            python = find_in_environment(os.path.dirname(parent_directory))
    elif not python:
        python = which(name)
    if not python:
        raise UsageError(
            f"{key_path}: '{name}' is neither an executable nor an environment that contains Python."
            " Create it, or select another with --python."
        )
    return normalize_python(os.path.abspath(python))


def find_in_environment(directory: str) -> str | None:
    python = next(
        filter(is_executable, (join_path(directory, path) for path in VIRTUALENV_PYTHON_PATHS)), None
    )
    return python and normalize_python(python)


def is_executable(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def normalize_python(python: str) -> str:
    """Map aliases of `sys.executable` to it. Symlinks stay unresolved: they identify the environment."""
    is_same_file = get_file_id(python) == get_file_id(sys.executable)
    is_same_directory = get_file_id(os.path.dirname(python)) == get_file_id(os.path.dirname(sys.executable))
    return sys.executable if is_same_file and is_same_directory else python

"""Decides whether an interpreter's start-up can depend on the working directory or the workspace."""

import os
import site
import sys

# These run in the interpreter's start-up, and only install import hooks or do nothing.
KNOWN_FILE_PREFIXES = "__editable__", "_virtualenv.", "a1_coverage.", "distutils-precedence."
# With these, the start-up may import the book's modules, or coverage may use the working directory.
UNSAFE_VARIABLES = "PYTHONPATH", "COVERAGE_PROCESS_START", "COVERAGE_PROCESS_CONFIG"


def has_unknown_startup_code() -> bool:
    """Return whether geomcli's own interpreter runs any code at start-up besides the known files."""
    directories = filter(os.path.isdir, {*sys.path, site.getusersitepackages()})
    return any(map(os.environ.get, UNSAFE_VARIABLES)) or any(
        is_startup_code(directory, name)
        for directory in directories
        for name in os.listdir(directory)
        if not name.startswith(KNOWN_FILE_PREFIXES)
    )


def is_startup_code(directory: str, name: str) -> bool:
    if name.endswith(".pth"):
        with open(os.path.join(directory, name), encoding="utf-8-sig", errors="replace") as file:
            return any(line.lstrip().startswith("import") for line in file)
    return name.endswith(".start") or name.startswith(("sitecustomize", "usercustomize"))

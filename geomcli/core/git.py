"""Git's repository, as a chapter sees it."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress

# From `git rev-parse --local-env-vars`. Git sets these for hooks, and they redirect any later Git call.
REPOSITORY_VARIABLES = {
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
}


def drop_repository_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name not in REPOSITORY_VARIABLES}


def read_references(directory: str) -> bytes:
    """Return the commit and name of HEAD and of every reference, or b"" without a repository or Git."""
    argv = "git", "-C", directory, "rev-parse", "HEAD", "--all", "--symbolic-full-name", "HEAD", "--all"
    with suppress(OSError):
        return subprocess.run(argv, env=drop_repository_variables(os.environ), capture_output=True).stdout
    return b""

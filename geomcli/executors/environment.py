"""The pinned environment that every chapter runs in."""

import os
import site
import sys
from functools import cache

from geomcli.core.git import drop_repository_variables
from geomcli.core.paths import PACKAGE_DIRECTORY
from geomcli.core.system import LOCALE_VARIABLES
from geomcli.worker.protocol import BOOK_VARIABLE, FIGURE_LOG_VARIABLE, WORKSPACE_VARIABLE

WORKER_SCRIPT = os.path.join(PACKAGE_DIRECTORY, "worker", "start.py")
STARTUP_DIRECTORY = os.path.join(PACKAGE_DIRECTORY, "worker", "startup")
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)
PINNED_VARIABLES = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    **LOCALE_VARIABLES,
    "TZ": "UTC",
    "COLUMNS": "80",
    "LINES": "24",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "MPLBACKEND": "agg",
    # Otherwise pyarrow, which pandas imports, starts a thread and cannot be preloaded.
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
    **dict.fromkeys(THREAD_VARIABLES, "1"),
}
EXCLUDED_VARIABLE_PREFIXES = (
    "PYTHON",
    "LC_",
    "LANGUAGE",
    "FORCE_COLOR",
    "CLICOLOR",
    "COLORTERM",
    "TTY_",
    "PWD",
    "OLDPWD",
)
# These locate Python's modules, and do not change its behaviour.
MODULE_PATH_VARIABLES = "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYTHONPLATLIBDIR"
# These depend on the book, so a speculative fork server gets them after its start.
LATE_VARIABLES = BOOK_VARIABLE, FIGURE_LOG_VARIABLE, WORKSPACE_VARIABLE
HOME_PATHS = {
    "XDG_CACHE_HOME": ".cache",
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "GIT_CONFIG_GLOBAL": ".gitconfig",
}


@cache
def get_inherited_variables() -> dict[str, str]:
    variables = {
        name: value
        for name, value in drop_repository_variables(os.environ).items()
        if name in MODULE_PATH_VARIABLES or not name.startswith(EXCLUDED_VARIABLE_PREFIXES)
    }
    if python_path := variables.get("PYTHONPATH"):
        variables["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, python_path.split(os.pathsep)))
    return variables


def build_environment(
    python: str, overrides: dict[str, str], book_root: str, workspace_root: str
) -> dict[str, str]:
    """Return a chapter's variables. PATH starts with the directory of `python`, as after activation."""
    search_path = os.pathsep.join([os.path.dirname(python), *os.get_exec_path()])
    variables = get_inherited_variables() | PINNED_VARIABLES | {"PATH": search_path} | overrides
    # The `sitecustomize` in STARTUP_DIRECTORY redirects imports from the book to the workspace.
    python_path = os.pathsep.join(filter(None, [STARTUP_DIRECTORY, variables.get("PYTHONPATH")]))
    variables |= {
        "PYTHONPATH": python_path,
        BOOK_VARIABLE: book_root,
        WORKSPACE_VARIABLE: overrides.get(WORKSPACE_VARIABLE, workspace_root),
    }
    early_variables, late_variables = split_late_variables(variables)
    return early_variables | late_variables  # This is their order in a speculative fork server.


def split_late_variables(variables: dict[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Return the variables that are not in LATE_VARIABLES, and those that are."""
    early_variables = dict(variables)
    return early_variables, {name: early_variables.pop(name) for name in LATE_VARIABLES if name in variables}


def build_isolation_variables(workspace_root: str, home: str) -> dict[str, str]:
    """Return the variables that keep a document's commands in its own workspace and home directory."""
    return {
        **{name: os.path.join(home, *path.split("/")) for name, path in HOME_PATHS.items()},
        **dict.fromkeys(["HOME", "USERPROFILE"] if os.name == "nt" else ["HOME"], home),
        "PYTHONUSERBASE": site.getuserbase(),  # Packages in the real home directory stay importable.
        "GIT_CEILING_DIRECTORIES": os.pathsep.join([os.path.dirname(workspace_root), os.path.dirname(home)]),
        WORKSPACE_VARIABLE: workspace_root,
        # The same locale, since only its character types differ from C's. Each program loads it much faster.
        **({"LANG": "C", "LC_CTYPE": "C.UTF-8"} if sys.platform == "linux" else {}),
    }


def count_cores() -> int:
    return os.process_cpu_count() or 1

"""Builds the expressions with which the book's interpreter decides whether to skip a step.

Each function returns `ALWAYS` for input that it cannot translate exactly.
"""

import re
from typing import NamedTuple

from geomcli.worker.protocol import SkipCondition

ALWAYS = "True"
VERSION_CLAUSE = re.compile(r"\s*(~=|[=!<>]=|[<>])\s*(\d{1,9}(?:\.\d{1,9}){0,2})(\.\*)?\s*")
MODULE_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)*")


class DisabledSpan(NamedTuple):
    lines: range  # line numbers
    condition: SkipCondition


def format_missing_modules(requirements: str) -> str:
    """Return an expression that is true if a module in `requirements` is not installed."""
    names = requirements.replace(",", " ").split()
    if not names or not all(map(MODULE_NAME.fullmatch, names)):
        return ALWAYS
    # It uses no builtin that `from numpy import *` could replace.
    return f"None in [__import__('importlib.util').util.find_spec(name) for name in {names!r}]"


def format_version_mismatch(specifiers: str) -> str:
    """Return an expression that is true if Python's version is outside the PEP 440 `specifiers`."""
    comparisons = []
    for clause in specifiers.split(","):
        match = VERSION_CLAUSE.fullmatch(clause)
        if not match or (match[3] and match[1] not in ("==", "!=")):
            return ALWAYS
        operator, version = match[1], tuple(map(int, match[2].split(".")))
        if operator == "~=":
            comparisons.append(format_version_comparison("==", version[:-1]))
            operator = ">="
        comparisons.append(format_version_comparison(operator, version if match[3] else (*version, 0, 0)[:3]))
    return f"not ({' and '.join(comparisons)})"


def format_version_comparison(operator: str, version: tuple[int, ...]) -> str:
    return f"__import__('sys').version_info[:{len(version)}] {operator} {version}"

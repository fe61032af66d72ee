"""The docstrings that doctestplus's `__doctest_skip__` and `__doctest_requires__` disable."""

import ast
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from geomcli.formats.syntax.conditions import ALWAYS, format_missing_modules
from geomcli.worker.protocol import SkipCondition

VARIABLES = "__doctest_skip__", "__doctest_requires__"


class ModuleSkip(NamedTuple):
    pattern: str
    condition: SkipCondition

    def matches(self, docstring_name: str) -> bool:
        """`docstring_name` is "" for the module, and otherwise like ".Class.method"."""
        if self.pattern in ("*", "."):
            return self.pattern == "*" or not docstring_name
        return fnmatchcase(docstring_name, f".{self.pattern}")


def find_module_skips(tree: ast.Module) -> Iterator[ModuleSkip]:
    """Yield the entries of both variables. Any use but assigning a literal disables every docstring."""
    values: dict[ast.AST, ast.expr | None] = {}
    for node in ast.walk(tree):  # It visits a statement before its target.
        match node:
            case ast.Assign([target], value) | ast.AugAssign(target, _, value):
                values[target] = value
            case ast.AnnAssign(target, _, optional_value):
                values[target] = optional_value
            case ast.Name(name) | ast.alias(name) if name in VARIABLES:
                try:
                    entries = list(parse_entries(ast.literal_eval(values.get(node) or node)))
                except ValueError, TypeError:
                    entries = [("*", ALWAYS)]
                reason = f"disabled for doctestplus by {name}"
                for pattern, expression in entries:
                    yield ModuleSkip(pattern, SkipCondition(expression, reason))


def parse_entries(value: Any) -> Iterator[tuple[str, str]]:
    """Yield each name pattern with its skip expression."""
    if not isinstance(value, dict):
        yield from ((str(pattern), ALWAYS) for pattern in ([value] if isinstance(value, str) else value))
        return
    for patterns, modules in value.items():
        for pattern in patterns if isinstance(patterns, tuple) else [patterns]:
            yield str(pattern), format_missing_modules(" ".join(modules))

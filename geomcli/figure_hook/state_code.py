"""Decides which code a library version identifies. Any other code makes a figure's state unknown."""

from __future__ import annotations

import functools
import hashlib
import sys
from types import FunctionType, ModuleType
from typing import Any

LIBRARIES = frozenset({"cycler", "dateutil", "matplotlib", "numpy", "pandas", "seaborn"})
# `mpl_toolkits` is a namespace package: only these parts are released with matplotlib.
TOOLKITS = ("mpl_toolkits.axes_grid1", "mpl_toolkits.axisartist", "mpl_toolkits.mplot3d")
# The libraries' modules import functions from these packages.
DEPENDENCIES = frozenset({"PIL", "fontTools", "matplotlib_inline", "packaging", "pyparsing", "scipy", "six"})

# For each class or module: its members' ids, the members (so that no id is reused) and its digest.
_namespace_cache: dict[object, tuple[tuple[int, ...], tuple[object, ...], str]] = {}


class UnknownStateError(Exception):
    """The pixels may depend on state that the digest cannot cover."""


def get_library(module_name: str) -> str:
    """Return the library that contains `module_name`, or "" if it is not in `LIBRARIES`."""
    package = "matplotlib" if module_name.startswith(TOOLKITS) else module_name.partition(".")[0]
    return package if package in LIBRARIES else ""


def get_defining_module(function: FunctionType) -> str:
    """Return the name of the module that defines `function`. `functools.wraps` overwrites `__module__`."""
    return str(function.__globals__.get("__name__"))


def check_member(member: object) -> None:
    """Raise `UnknownStateError` if `member` of a library's class or module is a monkeypatch."""
    if isinstance(member, (staticmethod, classmethod)):
        check_member(member.__func__)
    elif isinstance(member, (functools.partial, functools.partialmethod)):
        check_member(member.func)
    elif isinstance(member, property):
        check_member(member.fget)
        check_member(member.fset)
    elif callable(member) or hasattr(type(member), "__get__"):
        if isinstance(member, FunctionType):
            module_name = get_defining_module(member)
        else:
            module_name = getattr(member, "__module__", None) or type(member).__module__
        package = module_name.partition(".")[0]
        is_known = package in DEPENDENCIES or package in getattr(sys, "stdlib_module_names", ())
        is_known = is_known or module_name.startswith("namedtuple_")
        is_hook = module_name.startswith(str(__package__))
        is_mock = module_name == "unittest.mock"
        if is_mock or not (is_known or is_hook or get_library(module_name)):
            raise UnknownStateError(f"{member!r} is defined in module {module_name!r}.")


def _describe_class_attributes(cls: type) -> list[object]:
    attributes: list[object] = []
    for name, value in vars(cls).items():
        if type(value) is FunctionType:
            attributes.append((name, value.__qualname__))
        elif type(value) in (bool, int, float, str) and not name.startswith("__"):
            attributes.append((name, value))
    return attributes


def compute_namespace_digest(owner: type | ModuleType) -> str:
    """Check `owner` for monkeypatches, and return a digest of a class's method names and scalars."""
    namespace: Any = vars(owner)
    member_ids = tuple(map(id, namespace.values()))
    cached = _namespace_cache.get(owner)
    if cached is not None and cached[0] == member_ids:
        return cached[2]
    for member in namespace.values():
        check_member(member)
    # A module's variables include caches and paths.
    attributes = _describe_class_attributes(owner) if isinstance(owner, type) else []
    digest = hashlib.sha256(repr(attributes).encode()).hexdigest()
    _namespace_cache[owner] = (member_ids, tuple(namespace.values()), digest)
    return digest


def describe_code(classes: list[type]) -> object:
    """Check the plotting classes among `classes` and their bases, and return their namespace digests."""
    bases = dict.fromkeys(base for cls in classes for base in cls.__mro__ if get_library(base.__module__))
    plotting_bases = [base for base in bases if get_library(base.__module__) == "matplotlib"]
    plotting_bases += [base for base in bases if base.__module__.startswith("pandas.plotting")]
    for module_name in {base.__module__ for base in plotting_bases}:
        compute_namespace_digest(sys.modules[module_name])
    return [compute_namespace_digest(base) for base in plotting_bases]

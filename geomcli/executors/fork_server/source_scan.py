"""Static analysis of one Python source: its leading imports, and whether it could detect a fork."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from geomcli.core.python_syntax import parse_python

# Names that could detect a fork, by reason. docs/running.md lists them.
UNSAFE_NAMES_BY_REASON = {
    "inspects the stack": """_getframe _current_frames currentframe f_back getouterframes print_stack
        extract_stack format_stack walk_stack stack_info stacklevel inspect.stack RecursionError
        getrecursionlimit setrecursionlimit settrace setprofile addaudithook faulthandler""",
    "inspects the heap": "gc tracemalloc getrefcount getallocatedblocks __subclasses__",
    "inspects the loaded modules": "sys.modules sys.lazy_modules sys.path_importer_cache",
    "inspects its parent process": "getppid",
    "needs a full shutdown": "__del__ __cxa_atexit on_exit .atexit",
}
UNSAFE_REASONS = {name: reason for reason, names in UNSAFE_NAMES_BY_REASON.items() for name in names.split()}
UNSAFE_IDENTIFIERS = frozenset(name.rpartition(".")[2] for name in UNSAFE_REASONS)
NEXT_STATEMENT = re.compile(r"\n(?=[A-Za-z_@])")
LAZY_MODULES = "__lazy_modules__"
IDENTIFIER = re.compile(r"\w+")
# Imports with side effects. The last alternatives patch other modules, as `sklearn.experimental` does.
SIDE_EFFECT_IMPORT = re.compile(r"^(?:this|antigravity|__main__) |\b(?:experimental|enable_\w+|monkey)\b")


class Import(NamedTuple):
    module: str
    names: tuple[str, ...] = ()  # of `from module import names`
    level: int = 0  # the number of leading dots


class ScanResult(NamedTuple):
    leading_imports: tuple[Import, ...]  # before the first side effect
    has_side_effect: bool  # also True if part of the source was not parsed
    all_imports: tuple[Import, ...]  # at any nesting depth
    unsafe_reason: str | None  # why it needs a fresh start
    is_valid_syntax: bool = True


def scan_source(source: str, parse_all: bool) -> ScanResult:
    """Parse only up to the last import, unless the rest may have an unsafe name or decide `has_side_effect`.

    Without `parse_all`, the rest always counts as a side effect.
    """
    candidates = {name for name in UNSAFE_IDENTIFIERS if name in source}
    candidates = candidates and candidates.intersection(IDENTIFIER.findall(source))
    parse_all = parse_all and "\nclass " not in source  # A class is a side effect.
    partial_tree = None if parse_all or candidates else parse_python(truncate_after_imports(source))
    tree = partial_tree or parse_python(source)
    if tree is None:
        reasons = (
            format_unsafe_reason(name) for name in UNSAFE_REASONS if name.rpartition(".")[2] in candidates
        )
        return ScanResult((), True, (), next(reasons, None), is_valid_syntax=False)
    leading: list[Import] = []
    has_side_effect = False
    for statement in tree.body:
        if has_side_effect := enables_lazy_import(statement) or not is_side_effect_free(statement):
            break
        leading += list_imports(statement)
    imports = tuple(item for statement in find_import_statements(tree) for item in list_imports(statement))
    reasons = (
        format_unsafe_reason(name)
        for name in (list_used_names(tree) if candidates else ())
        if name in UNSAFE_REASONS
    )
    return ScanResult(
        tuple(leading), has_side_effect or partial_tree is not None, imports, next(reasons, None)
    )


def has_import_side_effect(imported: Import) -> bool:
    return bool(SIDE_EFFECT_IMPORT.search(f"{imported.module} {imported.names}"))


def enables_lazy_import(statement: ast.stmt) -> bool:
    """A lazy import runs at its first use, after any side effect, so it ends the leading imports."""
    match statement:
        case ast.Assign(targets):
            return any(getattr(target, "id", "") == LAZY_MODULES for target in targets)
        case ast.AnnAssign(ast.Name(name)):
            return name == LAZY_MODULES
    return bool(getattr(statement, "is_lazy", False))


def truncate_after_imports(source: str) -> str:
    """Drop the statements after the last import. If that splits a string, the result does not parse."""
    last = source.rfind("import")
    if last < 0:
        return ""
    end = NEXT_STATEMENT.search(source, last)
    return source[: end.end()] if end else source


def format_unsafe_reason(name: str) -> str:
    return f"{UNSAFE_REASONS[name]} ({name.lstrip('.')})"


def find_import_statements(tree: ast.Module) -> Iterator[ast.AST]:
    queue: list[ast.AST] = list(tree.body)
    for statement in queue:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            yield statement
        elif not isinstance(statement, ast.Expr | ast.Assign):  # These contain no statements.
            for field in "body", "orelse", "finalbody", "handlers", "cases":
                queue += getattr(statement, field, ())


def list_imports(statement: ast.AST) -> list[Import]:
    if isinstance(statement, ast.Import):
        return [Import(alias.name) for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        names = tuple(alias.name for alias in statement.names)
        return [Import(statement.module or "", names, statement.level)]
    return []


def is_side_effect_free(statement: ast.stmt) -> bool:
    """Return True for most imports, a docstring, a literal assignment or a plain `def`."""
    match statement:
        case ast.Import() | ast.ImportFrom():
            return not any(map(has_import_side_effect, list_imports(statement)))
        case ast.Pass() | ast.Expr(ast.Constant()):
            return True
        case ast.Assign(targets, value):
            return all(isinstance(target, ast.Name) for target in targets) and is_literal(value)
        case ast.AnnAssign(ast.Name(), annotation, value):
            return is_plain_annotation(annotation) and is_literal(value)
        case ast.FunctionDef() | ast.AsyncFunctionDef() if not statement.decorator_list:
            args = statement.args
            parameters = [node for node in ast.iter_child_nodes(args) if isinstance(node, ast.arg)]
            annotations = [*(parameter.annotation for parameter in parameters), statement.returns]
            defaults = [*args.defaults, *args.kw_defaults]
            return all(map(is_literal, defaults)) and all(map(is_plain_annotation, annotations))
    return False


def is_literal(node: ast.expr | None) -> bool:
    try:
        if node is not None:
            ast.literal_eval(node)
    except ValueError, TypeError, RecursionError:
        return False
    return True


def is_plain_annotation(node: ast.expr | None) -> bool:
    """Reject calls, and attributes, which could name a submodule that only a later import loads."""
    return node is None or not any(isinstance(part, ast.Attribute | ast.Call) for part in ast.walk(node))


def list_used_names(tree: ast.Module) -> Iterator[str]:
    """Yield the names in `tree`, in the notation of UNSAFE_REASONS, except a variable named `gc`."""
    nodes = list(ast.walk(tree))
    aliased_modules = {node.asname: node.name for node in nodes if isinstance(node, ast.alias)}
    for node in nodes:
        match node:
            case ast.Import(aliases):
                yield from (alias.name for alias in aliases)
            case ast.ImportFrom(module, aliases):
                yield module or ""
                for alias in aliases:
                    yield from (alias.name, f"{module}.{alias.name}")
                    if alias.name == "*":
                        yield from (name for name in UNSAFE_REASONS if name.startswith(f"{module}."))
            case ast.Attribute(owner, name):
                owner_name = getattr(owner, "id", None) or getattr(owner, "attr", "")
                yield from (f".{name}", f"{aliased_modules.get(owner_name, owner_name)}.{name}")
                if name != "gc":
                    yield name
            case ast.Name(name) | ast.FunctionDef(name) | ast.keyword(str(name)) if name != "gc":
                yield name

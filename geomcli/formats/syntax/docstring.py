"""Extracts a module's docstrings as lines with their offsets in the file."""

import ast
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from geomcli.core.errors import FileError
from geomcli.core.python_syntax import parse_python, parse_python_strict
from geomcli.core.source_text import BOM, SourceFile, list_offsets, split_universal_lines
from geomcli.formats import SPHINX_NAME
from geomcli.formats.syntax.block import PROMPT, Line
from geomcli.formats.syntax.module_skips import find_module_skips
from geomcli.worker.protocol import SkipCondition

OPENING_QUOTES = re.compile(r"([rRuU]?)(\"\"\"|'''|\"|')")
LINE_ENDING = re.compile(r"\r\n?|\n")
NON_UTF8_DECLARATION = re.compile(r"(?i)(?:.*\n)?[ \t]*#.*?coding[:=][ \t]*(?!utf[-_]?8)\w")
CODE_LINE = re.compile(rf"^[ \t]*(?:{PROMPT}|In ?\[\d+\]:|\.\. {SPHINX_NAME}::)", re.MULTILINE)


class Docstring(NamedTuple):
    name: str | None  # None if doctest would not find it
    lines: list[Line]
    escape_line: Callable[[str], str | None]
    skip_conditions: tuple[SkipCondition, ...] = ()


def parse_docstrings(file: SourceFile) -> list[Docstring]:
    """Return the strings that contain a prompt or a test directive, sorted by name as in doctest."""
    text = file.text or ""
    source = text.removeprefix(BOM)
    try:
        tree = parse_python_strict(source)
    except SyntaxError as error:
        raise FileError(file.path, f"is not valid Python: {error.msg}", error.lineno) from None
    rows = split_universal_lines(source)
    offsets = list_offsets(rows, len(text) - len(source))

    def find_offset(line: int | None, column: int | None) -> int:
        row = (line or 1) - 1
        return offsets[row] + len(rows[row].encode()[:column].decode())

    module_skips = list(find_module_skips(tree)) if "__doctest_" in source else []
    docstrings = []
    for name, node in find_strings(tree, "", list_tested_names(tree)):
        if CODE_LINE.search(str(node.value)):
            start = find_offset(node.lineno, node.col_offset)
            end = find_offset(node.end_lineno, node.end_col_offset)
            conditions = tuple(skip.condition for skip in module_skips if skip.matches(name or ""))
            docstrings.append(
                parse_literal(name, node, text, start, end)._replace(skip_conditions=conditions)
            )
    return sorted(docstrings, key=lambda docstring: docstring.name or "")


def find_strings(
    node: ast.AST, name: str | None, tested_names: set[str]
) -> Iterator[tuple[str | None, ast.Constant]]:
    """Yield each bare or assigned string with its doctest name, or None if doctest would not find it."""
    can_have_docstring = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef)
    is_local_scope = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) or is_main_guard(node)
    parent_name = None if is_local_scope else name
    for child in ast.iter_child_nodes(node):
        match child:
            case ast.Expr(ast.Constant(str()) as string):
                yield (
                    name if can_have_docstring and child is getattr(node, "body", [None])[0] else None,
                    string,
                )
            case ast.Assign([ast.Name("__test__")], ast.Dict(_, values)) if parent_name == "":
                yield from ((".__test__", value) for value in values if isinstance(value, ast.Constant))
            case ast.Assign([target], ast.Constant(str()) as string):
                is_test = (
                    getattr(target, "attr", "") == "__doc__" or getattr(target, "id", "") in tested_names
                )
                yield ".__test__" if is_test and parent_name is not None else None, string
            case ast.ClassDef(child_name) | ast.FunctionDef(child_name) | ast.AsyncFunctionDef(child_name):
                yield from find_strings(
                    child, None if parent_name is None else f"{parent_name}.{child_name}", tested_names
                )
            case ast.stmt() | ast.ExceptHandler() | ast.match_case():
                yield from find_strings(child, parent_name, tested_names)


def list_tested_names(tree: ast.Module) -> set[str]:
    """Return the variables whose string values doctest runs."""
    names = {"__doc__"}
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name("__test__") | ast.Subscript(ast.Name("__test__"))], value):
                names.update(node.id for node in ast.walk(value) if isinstance(node, ast.Name))
    return names


def is_main_guard(node: ast.AST) -> bool:
    match node:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])):
            return True
    return False


def parse_literal(name: str | None, node: ast.Constant, text: str, start: int, end: int) -> Docstring:
    opening = OPENING_QUOTES.match(text, start)
    assert opening
    is_raw, quotes = opening[1] in ("r", "R"), opening[2]
    lines = list(split_literal(text, opening.end(), end - len(quotes), node.lineno, "" if is_raw else quotes))
    value = str(node.value).expandtabs()
    if len(quotes) == 1 or "\n".join(line.text for line in lines) != value:
        # The value's lines differ from the file's, because of concatenation or an escaped line ending.
        last = node.end_lineno or node.lineno
        numbered = enumerate(value.split("\n"), node.lineno)
        lines = [Line(line, min(number, last), start, start, is_editable=False) for number, line in numbered]

    def escape_line(line: str) -> str | None:
        if not line.isascii() and NON_UTF8_DECLARATION.match(text):
            return None
        if is_raw:
            return None if quotes in line or not line.expandtabs().isprintable() else line
        escaped = "".join(char if char.isprintable() and char != "\\" else repr(char)[1:-1] for char in line)
        return escaped.replace(quotes, f"\\{quotes[0]}" * len(quotes))

    if lines[0].is_prompt and name != ".__test__":
        lines[0] = align_first_line(lines)
    return Docstring(name, lines, escape_line)


def align_first_line(lines: list[Line]) -> Line:
    """Indent the first line to the margin that the compiler strips from a docstring's other lines."""
    margin = min((line.indent for line in lines[1:] if not line.is_blank), default=lines[-1].indent)
    return lines[0]._replace(text=" " * margin + lines[0].text.lstrip(" "))


def split_literal(text: str, start: int, end: int, number: int, quotes: str) -> Iterator[Line]:
    """Yield the lines of a literal. `quotes` is "" if it is raw; otherwise decode its escapes."""
    first = number
    for stop, next_start in [*(match.span() for match in LINE_ENDING.finditer(text, start, end)), (end, end)]:
        line = text[start:stop]
        number += 1
        if quotes and "\\" in line:
            if (len(line) - len(line.rstrip("\\"))) % 2 and stop < end:
                continue
            match parse_python(f"{quotes}{line} {quotes}"):
                case ast.Module([ast.Expr(ast.Constant(str(value)))]):
                    line = value[:-1]
        yield Line(line.expandtabs(), first, start, stop)
        start, first = next_start, number

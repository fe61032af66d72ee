"""Parses the includes of pymdown, mdBook and Sphinx, and selects the lines that they name."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from geomcli.core.python_syntax import parse_python

SNIPPET_MARKER = "-+8<-+"
SNIPPET_LINE = re.compile(rf"""[ \t]*{SNIPPET_MARKER}[ \t]+(["'])(.+)\1[ \t]*""")
SNIPPET_DELIMITER = re.compile(rf"[ \t]*{SNIPPET_MARKER}[ \t]*")
SNIPPET_TARGET = re.compile(
    r"(?P<path>.*?)(?::(?P<anchor>[A-Za-z][\w-]*)|:(?P<ranges>[-\d,]*+(?::[-\d,]*+){0,100}))?"
)
MDBOOK_LINE = re.compile(r"[ \t]*\{\{\s*#(?:rustdoc_)?include\s+([^\s}]+)\s*\}\}[ \t]*")
ANCHOR_PATTERNS = {
    "pymdown": (
        r"-8<-+[ \t]+\[[ \t]*start[ \t]*:[ \t]*{}[ \t]*\]",
        r"-8<-+[ \t]+\[[ \t]*end[ \t]*:[ \t]*{}[ \t]*\]",
    ),
    "mdbook": (r"ANCHOR:\s*{}(?![\w-])", r"ANCHOR_END:\s*{}(?![\w-])"),
}
LINE_NUMBER = re.compile(r"-?\d{1,9}")


class LineRange(NamedTuple):
    """One-based and inclusive. None is an open end, and a negative number counts from the last line."""

    first: int | None
    last: int | None


class Include(NamedTuple):
    syntax: Literal["pymdown", "mdbook", "sphinx"]
    path: str
    ranges: tuple[LineRange, ...] = ()
    anchor: str = ""
    options: Mapping[str, str] | None = None  # of `literalinclude`


def parse_range(first: str, last: str) -> LineRange:
    """Raise ValueError unless both bounds are integers or empty."""
    if not all(LINE_NUMBER.fullmatch(bound) for bound in (first, last) if bound):
        raise ValueError(f"has an invalid line range: expected integers, got {first!r:.20} and {last!r:.20}")
    return LineRange(int(first) if first else None, int(last) if last else None)


def parse_snippet(target: str) -> Include:
    """In pymdown, `a.py:3` selects line 3 and all later lines."""
    match = SNIPPET_TARGET.fullmatch(target.strip())
    assert match
    parts = match["ranges"].split(",") if match["ranges"] else []
    ranges = tuple(parse_range(*part.partition(":")[::2]) for part in parts)
    return Include("pymdown", match["path"], ranges, match["anchor"] or "")


def parse_mdbook_include(target: str) -> Include:
    """In mdBook, `a.py:3` selects only line 3."""
    path, _, selector = target.partition(":")
    first, colon, last = selector.partition(":")
    if not selector or (first and not first.isdecimal()):
        return Include("mdbook", path, anchor=first)
    return Include("mdbook", path, (parse_range(first, last if colon else first),))


def parse_literalinclude(path: str, options: Mapping[str, str]) -> Include:
    parts = (
        [part.strip().partition("-") for part in options["lines"].split(",")] if "lines" in options else []
    )
    ranges = tuple(parse_range(first, last if dash else first) for first, dash, last in parts)
    return Include("sphinx", path, ranges, options=options)


def find_includes(texts: Sequence[str]) -> Iterator[tuple[int, Include | None]]:
    """Yield each row that is an include, or None for a row that is include syntax but inserts nothing."""
    is_in_block = False
    for row, text in enumerate(texts):
        if SNIPPET_DELIMITER.fullmatch(text):
            is_in_block = not is_in_block
            yield row, None
        elif match := MDBOOK_LINE.fullmatch(text):
            yield row, parse_mdbook_include(match[1])
        elif (match := SNIPPET_LINE.fullmatch(text)) or is_in_block:
            target = (match[2] if match else text).strip()
            yield row, parse_snippet(target) if target and not target.startswith("; ") else None


def select_rows(include: Include, lines: Sequence[str]) -> list[int]:
    """Return the zero-based rows that `include` selects. Raise ValueError if they do not exist."""
    rows = range(len(lines))
    if include.anchor:
        start, end = (
            pattern.format(re.escape(include.anchor)) for pattern in ANCHOR_PATTERNS[include.syntax]
        )
        rows = rows[find_index(lines, rows, start, f"section {include.anchor!r}") + 1 :]
        rows = rows[: next((index for index, row in enumerate(rows) if re.search(end, lines[row])), None)]
    if include.options:
        rows = apply_sphinx_options(include.options, lines)
    return [row for bounds in include.ranges or [LineRange(None, None)] for row in slice_rows(rows, bounds)]


def slice_rows(rows: range, bounds: LineRange) -> range:
    first, last = bounds
    selected = rows[max(first - 1, 0) if first and first > 0 else first : last]
    if bounds != (None, None) and (not selected or max(abs(bound or 0) for bound in bounds) > len(rows)):
        raise ValueError(f"has no lines {first or ''}:{last or ''}: its line count is {len(rows)}")
    return selected


def find_index(lines: Sequence[str], rows: range, pattern: str, description: str) -> int:
    for index, row in enumerate(rows):
        if re.search(pattern, lines[row]):
            return index
    raise ValueError(f"has no {description}")


def apply_sphinx_options(options: Mapping[str, str], lines: Sequence[str]) -> range:
    """Apply the options in Sphinx's order. `lines` comes after them, and is relative to their result."""
    rows = find_object(options["pyobject"], lines) if "pyobject" in options else range(len(lines))
    for name, offset in ("start-at", 0), ("start-after", 1), ("end-before", 0), ("end-at", 1):
        if text := options.get(name):
            skipped = int(name == "end-before")  # Sphinx ignores a match on the first line.
            index = skipped + find_index(lines, rows[skipped:], re.escape(text), f"line with {text!r:.60}")
            rows = rows[index + offset :] if name.startswith("start") else rows[: index + offset]
    return rows


def find_object(qualified_name: str, lines: Sequence[str]) -> range:
    tree = parse_python("\n".join(lines))
    body, rows = tree.body if tree else [], range(0)
    for name in qualified_name.split("."):
        definitions = (
            n for n in body if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        )
        if not (node := {definition.name: definition for definition in definitions}.get(name)):
            raise ValueError(f"has no definition of {qualified_name!r:.60}")
        first = node.decorator_list[0] if node.decorator_list else node
        body, rows = node.body, range(first.lineno - 1, node.end_lineno or node.lineno)
    return rows

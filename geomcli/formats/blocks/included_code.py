"""A cell that includes a file. The code is compiled under that file's name, so tracebacks show its lines."""

import ast
import os
from pathlib import Path
from textwrap import dedent

from geomcli.core import limits
from geomcli.core.errors import FileError
from geomcli.core.model import Chapter
from geomcli.core.paths import is_within
from geomcli.core.python_syntax import parse_python
from geomcli.core.source_text import BOM, read_text, require_utf8, split_universal_lines
from geomcli.formats.blocks.include import resolve_include
from geomcli.formats.syntax.block import Block
from geomcli.formats.syntax.includes import Include, find_includes, parse_literalinclude, select_rows

UNSUPPORTED_OPTIONS = "prepend", "append", "diff"


class UnsupportedIncludeError(Exception):
    """The cell is valid, but cannot be run."""


def expand_includes(chapter: Chapter, cell: Block) -> list[str]:
    """Return the cell's code, with one line in place of each include."""
    texts, line = list(cell.texts), cell.line
    try:
        if cell.label == "literalinclude":
            return [format_loader(*read_include(chapter, parse_literalinclude(cell.info, cell.options)))]
        if "load" in cell.options:  # It may contain magics, so IPython needs the text itself.
            return read_include(chapter, Include("sphinx", cell.options["load"]))[1].split("\n")
        for row, include in find_includes(cell.texts):
            line = cell.body[row].number
            if include and texts[row][0].isspace():
                raise UnsupportedIncludeError("it has an indented include")
            texts[row] = format_loader(*read_include(chapter, include)) if include else ""
    except ValueError as error:
        raise FileError(chapter.source, f"the include {error}", line) from None
    return texts


def read_include(chapter: Chapter, include: Include) -> tuple[str, str]:
    """Return the path and the selected code, padded so that its first line keeps its number."""
    if "://" in include.path:
        raise UnsupportedIncludeError("it includes a URL")
    if names := [name for name in UNSUPPORTED_OPTIONS if name in (include.options or ())]:
        raise UnsupportedIncludeError(f"its `{names[0]}` option is not supported")
    try:
        path = os.path.normpath(find_included_file(chapter, include))
        text = require_utf8(path, read_text(path, limits.MAX_DOCUMENT_BYTES)).removeprefix(BOM)
        lines = [line.rstrip("\r\n") for line in split_universal_lines(text)]
        rows = select_rows(include, lines)
    except (FileError, ValueError) as error:
        reason = error.reason if isinstance(error, FileError) else error
        raise ValueError(f"names {include.path!r:.200}, which {reason}") from None
    code = "\n".join(lines[row] for row in rows)
    if code.lstrip().startswith(">>> "):
        raise UnsupportedIncludeError("it includes a session")
    # `dedent` also empties whitespace-only lines, which would change a string literal.
    return path, "\n" * min(rows, default=0) + (dedent(code) if code.lstrip("\n")[:1].isspace() else code)


def find_included_file(chapter: Chapter, include: Include) -> str:
    """pymdown's `base_path` is not read. It is usually the root, or a directory above the document."""
    if include.syntax != "pymdown":
        return resolve_include(chapter, include.path)
    parents = [
        str(path) for path in reversed(Path(chapter.source).parents) if is_within(str(path), chapter.root)
    ]
    paths = [os.path.join(directory, include.path) for directory in (chapter.root, chapter.cwd, *parents)]
    return next(filter(os.path.isfile, paths), paths[0])


def format_loader(path: str, code: str) -> str:
    """Return an expression that runs `code`, and has the value of its final expression, as a cell does."""
    tree, lines = parse_python(code), code.split("\n")
    parts = {"exec": code}
    if tree and tree.body and isinstance(last := tree.body[-1], ast.Expr) and not last.col_offset:
        row = last.lineno - 1
        if parse_python("(" + (expression := "\n" * row + "\n".join(lines[row:])) + "\n)"):  # no semicolon
            parts = {"exec": "\n".join(lines[:row]), "eval": expression}
    builtins = "__import__('builtins')"
    return " or ".join(
        f"{builtins}.eval({builtins}.compile({part!r}, {path!r}, {mode!r}))" for mode, part in parts.items()
    )

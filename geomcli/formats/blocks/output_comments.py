"""Output in comments, such as `#> 42`, at the end of a top-level statement or on the lines after it."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from geomcli.core.document import Snapshot
from geomcli.core.edits import Edit
from geomcli.core.model import StepResult
from geomcli.core.python_syntax import parse_python
from geomcli.core.source_text import SourceFile
from geomcli.formats.abridged import ABRIDGED, match_pieces
from geomcli.formats.blocks.cell_output import extract_printed_text, get_unrecordable_reason, normalise_output
from geomcli.formats.syntax.block import Block, is_blank_or_comment
from geomcli.formats.syntax.rewrite import find_line_ending
from geomcli.formats.tracebacks import (
    format_closest_exception,
    format_exception,
    has_conventional_type,
    parse_exception_type,
)

VALUE_NAME = "__geomcli_value__"
DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


class Comment(NamedTuple):
    row: int  # in the cell
    column: int
    prefix: str
    text: str  # after the prefix and one space
    is_inline: bool  # Code precedes it on its line.


class Segment(NamedTuple):
    """Consecutive statements of a cell that run as one step."""

    row: int
    source: str
    comments: tuple[Comment, ...] = ()
    value_source: str = ""  # a further step, which displays a value for `comments` alone


class Statement(NamedTuple):
    rows: range
    nodes: list[ast.stmt]  # several, if semicolons separate them


def find_comments(texts: Sequence[str], prefixes: Sequence[str]) -> dict[int, Comment]:
    """Return the output comments by row. A prefix whose last character repeats, as in `#>>>`, is not one."""
    alternatives = [f"{re.escape(p)}(?!{re.escape(p[-1])})" for p in sorted(prefixes, key=len, reverse=True)]
    pattern = re.compile(f"({'|'.join(alternatives)}) ?(.*)")
    try:
        tokens = tokenize.generate_tokens(io.StringIO("\n".join(texts) + "\n").readline)
        starts = [(token.start[0] - 1, token.start[1]) for token in tokens if token.type == tokenize.COMMENT]
    except tokenize.TokenError, SyntaxError, ValueError:
        starts = [(row, match.start()) for row, text in enumerate(texts) if (match := pattern.search(text))]
    return {
        row: Comment(row, column, match[1], match[2], bool(texts[row][:column].strip()))
        for row, column in starts
        if (match := pattern.match(texts[row], column))
    }


def list_statements(texts: Sequence[str]) -> list[Statement]:
    """Return the top-level statements, or none if the cell is not plain Python."""
    tree = parse_python("\n".join(texts) + "\n")
    statements: list[Statement] = []
    for node in tree.body if tree else ():
        start = statements[-1].rows.stop if statements else 0
        nodes: list[ast.stmt] = []
        if node.lineno <= start:
            rows, nodes = statements.pop()
            start = rows.start
        while is_blank_or_comment(texts[start]):
            start += 1
        nodes.append(node)
        statements.append(Statement(range(start, node.end_lineno or node.lineno), nodes))
    return statements


def select_comments(
    texts: Sequence[str], statement: Statement, comments: dict[int, Comment]
) -> Iterator[Comment]:
    """Yield the adjacent comments that show all of the statement's output, unless that is ambiguous."""
    node, row = statement.nodes[-1], statement.rows.stop
    is_compound = hasattr(node, "body") or isinstance(node, ast.Match)
    if any(own in comments for own in (statement.rows if is_compound else statement.rows[:-1])):
        return
    if row - 1 in comments:
        yield comments[row - 1]
    else:
        while row < len(texts) and row not in comments and is_blank_or_comment(texts[row]):
            row += 1
    # A comment in a definition's body shows what a later call prints.
    while (comment := comments.get(row)) and not comment.is_inline:
        if comment.column and isinstance(node, DEFINITIONS):
            return
        yield comment
        row += 1


def split_cell(texts: Sequence[str], comments: dict[int, Comment], has_fence: bool) -> list[Segment]:
    """Return a segment for each statement with comments, and one for each run of other statements."""
    statements = list_statements(texts)
    segments = []
    pending_start = None
    for index, statement in enumerate(statements):
        rows = statement.rows
        if own_comments := tuple(select_comments(texts, statement, comments)):
            if (
                pending_start is not None
            ):  # `pass` keeps the value of a final expression from being displayed.
                source = "\n".join([*texts[pending_start : statements[index - 1].rows.stop], "pass\n"])
                segments.append(Segment(pending_start, source))
            hides_value = has_fence and statement is not statements[-1]
            segments.append(build_segment(texts, statement, own_comments, hides_value))
            pending_start = None
        elif pending_start is None:
            pending_start = rows.start
    if segments and pending_start is not None:
        segments.append(Segment(pending_start, "\n".join(texts[pending_start:]) + "\n"))
    return segments


def build_segment(
    texts: Sequence[str], statement: Statement, comments: tuple[Comment, ...], hides_value: bool
) -> Segment:
    """`hides_value` keeps an expression's value out of the output that the cell's fence is compared with."""
    rows, nodes = statement
    lines = list(texts[rows.start : rows.stop])
    if comments[0].is_inline:  # The source must not change when `update` rewrites the comment.
        lines[-1] = lines[-1][: comments[0].column]
    segment = Segment(rows.start, "\n".join(lines) + "\n", comments)
    if list_exception_types(join_comments(comments)):
        return segment
    match nodes:
        case [ast.Expr()] if hides_value:  # The assignment is on the previous line, to preserve the columns.
            source = f"{VALUE_NAME} = \\\n{segment.source}"
            return Segment(rows.start - 1, source, comments, f"globals().pop({VALUE_NAME!r})\n")
        case [ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(ast.Name(name), value=ast.expr())] if (
            comments[0].is_inline
        ):
            return segment._replace(value_source=f"{name}\n")
    return segment


def join_comments(comments: Sequence[Comment]) -> str:
    return normalise_output("\n".join(comment.text for comment in comments))


def list_exception_types(text: str) -> list[str]:
    return [parse_exception_type(line) for line in text.split("\n") if has_conventional_type(line)]


@dataclass(frozen=True)
class OutputComments(Snapshot):
    cell: Block
    comments: tuple[Comment, ...]

    is_hand_editable = True

    def extract_actual(self, result: StepResult) -> str:
        printed, expected = extract_printed_text(result), self.expected or ""
        if not result.end.exception or not list_exception_types(expected):
            return printed
        shown = expected.removeprefix(printed)
        return printed + format_closest_exception(
            result.end.exception,
            shown,
            partial(self.matches, shown),
            lambda form: normalise_output(format_exception(form, shown)),
        )

    def matches(self, expected: str, actual: str) -> bool:
        return self.cell.has_mark("abridged") and match_pieces(expected.split("..."), actual)

    def get_line(self, row: int) -> int:
        return self.line + min(row, len(self.comments) - 1)

    def get_unfixable_reason(self, actual: str, result: StepResult) -> str:
        if "\0" in actual:
            return "The output contains a NUL character, which Python source cannot. Print its repr."
        return get_unrecordable_reason(actual, result)

    def get_review_reason(self, actual: str, result: StepResult) -> str:
        if not actual:
            return "The statement prints nothing. A comment shows the output of only the statement before it."
        if self.expected and list_exception_types(self.expected) != list_exception_types(actual):
            return "The statement does not raise the same type of exception."
        return ABRIDGED if self.expected and self.cell.has_mark("abridged") else ""

    def render_changes(self, actual: str, result: StepResult) -> list[Edit]:
        text, first = self.file.text or "", self.comments[0]
        first_line, last_line = self.cell.body[first.row], self.cell.body[self.comments[-1].row]
        # A container's prefix may be missing or contain tabs, so the offset is counted from the line's end.
        start = first_line.end - len(self.cell.texts[first.row][first.column :])
        if own_line := next((self.cell.body[c.row] for c in self.comments if not c.is_inline), None):
            indentation = text[own_line.start : own_line.end].partition("#")[0]
        else:
            indentation = self.cell.anchor.prefix
        lines = [
            f"{first.prefix} {line}" if line else first.prefix
            for line in actual.removesuffix("\n").split("\n")
        ]
        separator = find_line_ending(text, last_line.end) + indentation
        return [Edit(self.file, start, last_line.end, separator.join(lines))]


def build_comment_snapshot(
    file: SourceFile, step_indexes: list[int], cell: Block, comments: tuple[Comment, ...]
) -> OutputComments:
    line, earlier_steps = cell.body[comments[0].row].number, tuple(step_indexes[:-1])
    return OutputComments(
        file, step_indexes[-1], line, join_comments(comments), cell, comments, earlier_steps=earlier_steps
    )

"""Writes styled rows, escaped so that a terminal, an XML parser or a CI runner interprets nothing in them."""

import os
import re
import sys
from typing import NamedTuple, TextIO
lazy from textwrap import wrap

lazy from rich.cells import cell_len
lazy from rich.console import Console
lazy from rich.segment import Segment, Segments
lazy from rich.style import Style
lazy from rich.table import Table
lazy from rich.text import Text

type Span = tuple[str, str]  # text, and the name of its style
type Row = list[Span]

STYLES = {
    "": "none",
    "success": "green",
    "failure": "red",
    "removed": "red",
    "added": "green",
    "removed change": "bold reverse red",
    "added change": "bold reverse green",
    "location": "cyan",
    "command": "cyan",
    "message": "none",
    "note": "yellow",
    "caret": "yellow",
}
WRAPPED_STYLES = "note", "success", "failure", "message"
UNLIMITED_WIDTH = 100_000


class View(NamedTuple):
    columns: int | None = 200  # None disables truncation
    encoding: str = "utf-8"


def escape_char(char: str) -> str:
    if "\udc80" <= char <= "\udcff":  # a byte that is not UTF-8
        return f"\\x{ord(char) - 0xDC00:02x}"
    return char.encode("unicode_escape").decode()


def escape_unprintable(text: str) -> str:
    """Escape the control and invisible characters in `text`, including line endings."""
    return text if text.isprintable() else "".join(c if c.isprintable() else escape_char(c) for c in text)


def escape_unencodable(text: str, encoding: str) -> str:
    return text if text.isascii() else text.encode(encoding, "backslashreplace").decode(encoding)


def measure_width(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def join_rows(rows: list[Row]) -> str:
    return "\n".join(escape_unprintable("".join(text for text, _ in row)) for row in rows)


def wrap_row(row: Row, columns: int) -> list[Row]:
    """Wrap a message at spaces, and move a command to its own line. A chapter's output is never wrapped."""
    line = join_rows([row])
    if not row or measure_width(line) <= columns:
        return [row]
    *leading_spans, (text, style) = row
    indent = " " * (len(line) - len(line.lstrip()))
    if style == "command":
        return [leading_spans, [(f"{indent}  {text}", style)]]
    if style not in WRAPPED_STYLES or not text.strip():
        return [row]
    margin = " " * measure_width(join_rows([leading_spans]))
    indent += "  " if leading_spans else ""
    first, *rest = wrap(
        escape_unprintable(text),
        columns,
        initial_indent=margin,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )
    return [[*leading_spans, (first[len(margin) :], style)], *([(part, style)] for part in rest)]


def escape_workflow_command(line: str) -> str:
    """Escape what GitHub's runner parses as a command: `::` after any indentation, and `##[` anywhere."""
    if "::" in line:
        line = re.sub(r"^(\s*)::", r"\1\\x3a:", line)
    return line.replace("##[", "##\\x5b") if "##[" in line and is_github_actions() else line


def is_github_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def get_terminal_width(stream: TextIO) -> int | None:
    """Return the column count, or None if `stream` is not a terminal or TERM is "dumb"."""
    if not stream.isatty() or os.environ.get("TERM") == "dumb":
        return None
    try:
        return max(os.get_terminal_size(stream.fileno()).columns or 80, 40)
    except OSError:  # On Windows, isatty() is true for NUL.
        return None


def open_console(stream: TextIO) -> Console:
    """Create a rich console. Plain output avoids it: importing rich adds 10% to a short `verify`."""
    columns = get_terminal_width(stream)
    is_terminal, no_color = columns is not None, bool(os.environ.get("NO_COLOR"))
    width = columns or UNLIMITED_WIDTH
    return Console(file=stream, force_terminal=is_terminal, width=width, no_color=no_color, emoji=False)


def write_rows(stream: TextIO, rows: list[Row]) -> None:
    if not rows:
        return
    if columns := get_terminal_width(stream):
        rows = [part for row in rows for part in wrap_row(row, columns)]
    if columns is None or os.environ.get("NO_COLOR"):
        lines = [escape_workflow_command(join_rows([row])) for row in rows]
        stream.write(escape_unencodable("\n".join(lines), stream.encoding) + "\n")
        stream.flush()
        return
    segments = []
    for row in rows:
        for text, style in row:
            segments.append(
                Segment(
                    escape_unencodable(escape_unprintable(text), stream.encoding), Style.parse(STYLES[style])
                )
            )
        segments.append(Segment.line())
    open_console(stream).print(Segments(segments), crop=False)


def write_table(stream: TextIO, rows: list[Row], gap: int) -> None:
    """Write `rows` as aligned columns, `gap` spaces apart. Empty columns are omitted."""
    columns = [column for column in zip(*rows, strict=True) if any(text for text, _ in column)]
    table = Table.grid(padding=(0, gap, 0, 0))
    for _ in columns:
        table.add_column(overflow="fold")
    for row in zip(*columns, strict=True):
        cells = [
            (escape_unencodable(escape_unprintable(text), stream.encoding), style) for text, style in row
        ]
        table.add_row(*(Text(escape_workflow_command(text), STYLES[style]) for text, style in cells))
    open_console(stream).print(table)


def notify_user(message: str) -> None:
    write_rows(sys.stderr, [[(message, "note")]])

"""Detects mistyped fences and marks, which hide outputs from `verify` and make `update` unsafe."""

import re

from geomcli.core.errors import FileError
from geomcli.formats.syntax.block import RESULT_LABELS, Block
lazy from geomcli.formats.collector import Collector
lazy from geomcli.formats.syntax.markdown import Page

PREFIX = r"(?:[\s\u200b\ufeff>]|[-*+][ \t]|\d{1,9}[.)][ \t])*"
FENCE_LINE = re.compile(rf"{PREFIX}(`{{2,}}(?=[^`]*$)|~{{2,}}|:{{3,}})(.*)")
FENCE_AFTER_PROSE = re.compile(r"[^`]*[^`\s] *(`{3,})( *(?:output|error|pycon))")
MARK_LIKE_LINE = re.compile(r"[^\w`]{1,12}geomcli\W{0,3}(?:skip|unchecked|abridged)[^\w`]*", re.IGNORECASE)
PROMPT_LINE = re.compile(r"(?:\s|[-*+>] )*>>> ")
CHECKED_LABEL = re.compile(r"[ \t{.]*(output|error|pycon|python3?|py)(?![\w-])", re.IGNORECASE)


def is_delimiter_like(fence: Block, text: str) -> bool:
    """Return whether the line `text` resembles a delimiter at least as long as that of `fence`."""
    match = fence.marker in text and FENCE_LINE.fullmatch(text)
    return bool(match and match[1].startswith(fence.marker))


def find_malformed_fence(page: Page) -> str:
    """Return why `update` cannot determine where the page's fences end, or ""."""
    for fence in [*page.blocks, *page.containers]:
        if not fence.is_closed:
            problem = "is never closed"
        elif fence.marker and any(is_delimiter_like(fence, text) for text in fence.texts):
            problem = "contains another fence's delimiter and may lack its own closing line"
        else:
            continue
        return (
            f"The fence at line {fence.line} {problem}, so update does not modify this file."
            " Fix that fence; emptying a fence then accepts its new output."
        )
    return ""


def report_unparsed_fences(collector: Collector, page: Page) -> None:
    """Report each line that resembles the opening of a cell or an output, but is not parsed as one."""
    ignored_lines = {
        fence.line for fence in [*page.blocks, *page.containers] if fence.marker
    } | page.html_lines
    blocks_by_line: dict[int, Block] = {}
    for number, line in enumerate(page.lines, 1):
        if ("``" not in line and "~~" not in line) or number in ignored_lines:
            continue
        text = line.rstrip()
        match = FENCE_LINE.fullmatch(text) or FENCE_AFTER_PROSE.fullmatch(text)
        if match and (label := CHECKED_LABEL.match(match[2])):
            blocks_by_line = blocks_by_line or {
                body_line: block for block in page.blocks for body_line in block.body_lines
            }
            has_output = label[1].lower() in (*RESULT_LABELS, "pycon")
            if hint := explain_unparsed_fence(blocks_by_line.get(number), match[1], text, has_output):
                collector.add_unread(number, text, hint)


def explain_unparsed_fence(enclosing: Block | None, marker: str, text: str, has_output: bool) -> str:
    """Return the likely cause, or "" if the line needs no report."""
    if enclosing and enclosing.marker:
        if enclosing.is_closed and not is_delimiter_like(enclosing, text):
            return ""  # A longer fence displays it as an example.
        return f"This line is inside the fence that opens at line {enclosing.line}. Is that one closed?"
    if not has_output or (enclosing and enclosing.is_exempt):
        return ""
    if len(marker) < 3:
        return "A fence needs at least three backticks."
    return (
        "Markdown does not parse this as a fence."
        " Is it indented too far, preceded by other characters, or in an unclosed comment?"
    )


def report_unfenced_sessions(collector: Collector, page: Page) -> None:
    """Report each session outside a code block, which Markdown parses as nested quotes."""
    numbers = {
        number for number, line in enumerate(page.lines, 1) if ">>> " in line and PROMPT_LINE.match(line)
    }
    if numbers:
        numbers -= page.html_lines | page.code_lines
    hint = "Put this session in a `pycon` fence. If it is a nested quote, write `> > >`."
    for number in sorted(numbers):
        if number - 1 not in numbers:
            collector.add_unread(number, page.lines[number - 1], hint)


def reject_malformed_marks(page: Page) -> None:
    """Raise FileError for a mark in an unsupported syntax, since it may guard a harmful cell."""
    lines = {
        number: line
        for number, line in enumerate(page.lines, 1)
        if "geomcli" in line and MARK_LIKE_LINE.fullmatch(line)
    }
    if not lines:
        return
    mark_lines = {mark.line for block in page.blocks for mark in block.marks}
    for number in sorted(lines.keys() - page.code_lines - mark_lines):
        if number not in page.html_lines or not lines[number].strip().startswith("geomcli"):
            reason = "is not parsed as a mark, so nothing in this file ran. Write <!-- geomcli: skip -->."
            raise FileError(page.file.path, reason, number)

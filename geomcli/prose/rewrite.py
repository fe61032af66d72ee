"""Plan the edits that replace quoted lines with the new output."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from geomcli.core.edits import Edit
from geomcli.core.source_text import get_line_ending
from geomcli.prose.outputs import ChapterOutput
from geomcli.prose.results import Quotation
from geomcli.prose.text import ProseText
from geomcli.prose.tokens import LATEX_ESCAPE
lazy from geomcli.prose.replacement import find_added_latex_specials, format_replacement, is_safe_replacement


class BlockMatch(NamedTuple):
    """The rows of an output that equal consecutive quoted lines."""

    output: ChapterOutput
    rows: list[int]


def get_replacement_lines(match: BlockMatch) -> list[str] | None:
    """Return the new lines for the old rows of `match`, or None if they are ambiguous or blank."""
    rows = match.output.alignment.map_row_range(range(match.rows[0], match.rows[-1] + 1))
    lines = match.output.new_lines[rows.start : rows.stop] if rows else []
    return "\n".join(lines).strip("\n").split("\n") if any(lines) else None


def plan_edits(text: ProseText, quotations: Sequence[Quotation], match: BlockMatch) -> list[Edit] | None:
    """Return the edits that update `quotations`, or None if a new line or its formatting is ambiguous."""
    new_lines = get_replacement_lines(match)
    if new_lines is None:
        return None
    old_lines = [match.output.old_lines[row] for row in match.rows]
    nonblank_lines = list(filter(None, new_lines))
    if len(nonblank_lines) == len(old_lines):
        triples = zip(quotations, old_lines, nonblank_lines, strict=True)
        edits = [plan_line_edit(text, quotation, old, new) for quotation, old, new in triples if old != new]
    else:
        edits = [plan_block_edit(text, quotations, old_lines, new_lines)]
    return None if None in edits else list(filter(None, edits))


def get_indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def plan_line_edit(text: ProseText, quotation: Quotation, old: str, new: str) -> Edit | None:
    start, end = quotation.start, quotation.end
    needs_escapes = bool(find_added_latex_specials(old, new)) and (
        text.is_in_latex_prose(start) if quotation.is_standalone else text.is_latex
    )
    replacement = format_replacement(
        text.view[start:end], old, new, needs_escapes, not quotation.is_standalone
    )
    if replacement is None:
        return None
    if quotation.is_standalone and text.view.endswith(get_indent(old), 0, start):
        start, replacement = start - len(get_indent(old)), get_indent(new) + replacement
    return text.make_edit(start, end, replacement)


def plan_block_edit(
    text: ProseText, quotations: Sequence[Quotation], old_lines: list[str], new_lines: list[str]
) -> Edit | None:
    """Return one edit for a block whose line count changed.

    Return None unless `quotations` are `old_lines` verbatim, after a common prefix.
    """
    prefixes = set(find_line_prefixes(text, quotations, old_lines))
    old, new = "".join(old_lines), "".join(new_lines)
    if len(prefixes) != 1 or None in prefixes or not is_safe_replacement(old, new):
        return None
    if find_added_latex_specials(old, new) and text.is_in_latex_prose(quotations[0].start):
        return None
    prefix = prefixes.pop() or ""
    first_row = text.find_row(quotations[0].start)
    line_ending = get_line_ending(text.lines[first_row])
    replacement = line_ending.join(prefix + line if line else prefix.rstrip() for line in new_lines)
    return text.make_edit(text.line_offsets[first_row], quotations[-1].end, replacement)


def find_line_prefixes(
    text: ProseText, quotations: Sequence[Quotation], old_lines: list[str]
) -> Iterator[str | None]:
    """Yield the text before each quoted line, or None if the line is not quoted verbatim."""
    for quotation, old_line in zip(quotations, old_lines, strict=True):
        text_line = text.lines[text.find_row(quotation.start)].rstrip()
        prefix = text_line.removesuffix(old_line)
        is_verbatim = text_line.endswith(old_line) and not LATEX_ESCAPE.search(prefix)
        yield prefix if is_verbatim else None

"""Builds the edits that replace lines of a block. Unchanged lines keep their bytes."""

import re
from collections.abc import Sequence
from itertools import pairwise

from geomcli.core.edits import Edit
from geomcli.core.source_text import SourceFile, get_line_ending
from geomcli.formats.syntax.block import Block, Enclosure, Line

TRAILING_WHITESPACE = " \t\r"


def replace_lines(
    file: SourceFile,
    enclosure: Enclosure,
    preceding_lines: Sequence[Line],
    old_lines: Sequence[Line],
    new_texts: Sequence[str],
) -> Edit:
    """Replace `old_lines`, which may be empty, in any syntax. Check `enclosure.can_hold` first.

    The new lines follow the last of `preceding_lines`, with the prefix and indentation of the first.
    """
    text = file.text or ""
    template, previous_line = preceding_lines[0], preceding_lines[-1]
    indent = " " * template.indent
    content = text[template.start : template.end].removeprefix(template.prefix)
    if content.startswith("\t"):
        indent = content[: len(content) - len(content.lstrip())]
    original_texts = {line.text[template.indent :]: text[line.start : line.end] for line in old_lines}
    line_ending = find_line_ending(text, previous_line.end)

    def format_line(line: str) -> str:
        if not line:
            return template.prefix.rstrip()
        return template.prefix + indent + (enclosure.escape_line(line) or "")

    replacement = "".join(line_ending + (original_texts.get(line) or format_line(line)) for line in new_texts)
    end = (old_lines[-1] if old_lines else previous_line).end
    if replacement.endswith(("'", '"', "\\")) and text.startswith(("'", '"'), end):
        replacement += line_ending + indent  # Move a docstring's closing quotes to their own line.
    return Edit(file, previous_line.end, end, replacement)


def find_line_ending(text: str, offset: int) -> str:
    """Return the line ending at `offset` or, at the end of a file or a docstring, the previous one."""
    if not text.startswith(("\r", "\n"), offset):
        offset = max(text.rfind("\n", 0, offset), 0)
        return "\r\n" if text.startswith("\r\n", max(offset - 1, 0)) else "\n"
    return "\r\n" if text.startswith("\r\n", offset) else text[offset]


def rewrite_fence(file: SourceFile, fence: Block, rows: range, new_text: str) -> Edit:
    """Replace `rows` of a Markdown fence's body, and lengthen its delimiters if `new_text` needs that."""
    assert fence.delimiters
    text, (first, last) = file.text or "", fence.delimiters
    offsets = [first.start, *(line.start for line in fence.body), last.start, last.end]
    opening, *raw_lines, closing = [text[start:end] for start, end in pairwise(offsets)]
    prefix, line_ending = fence.anchor.prefix, get_line_ending(opening)[-2:]
    old_texts = [fence.texts[row].rstrip(TRAILING_WHITESPACE) for row in rows]
    old_raw_lines = raw_lines[rows.start : rows.stop]
    raw_lines_by_text = dict(zip(old_texts, old_raw_lines, strict=True))
    new_raw_lines = []
    for index, line in enumerate(new_text.split("\n")[:-1]):
        if old_texts[index : index + 1] == [line]:
            new_raw_lines.append(old_raw_lines[index])
        else:
            formatted = (prefix + line if line else prefix.rstrip()) + line_ending
            new_raw_lines.append(raw_lines_by_text.get(line) or formatted)
    raw_lines[rows.start : rows.stop] = new_raw_lines

    marker_run = re.compile(f"{fence.marker[0]}+")
    max_length = max(map(len, marker_run.findall(new_text)), default=0)
    if max_length >= len(fence.marker):
        opening, closing = (
            marker_run.sub(lambda match: match[0].ljust(max_length + 1, fence.marker[0]), line, count=1)
            for line in (opening, closing)
        )
    return Edit(file, first.start, last.end, "".join([opening, *raw_lines, closing]))

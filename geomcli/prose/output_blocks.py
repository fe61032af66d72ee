"""Finds the literal blocks of a manuscript that are not labelled as code."""

import re
from collections.abc import Iterator

from geomcli.core.code_block import PLAIN_TEXT_LABELS
from geomcli.prose.text import ProseText

OPENING = re.compile(
    r"[\s>\ufeff]*(?:(?P<fence>`{3,}|~{3,}|-{4,}|\.{4,})[ {.]*(?P<label>[^\s}`]*)[^`]*"
    r"|\\begin\{(?:[Vv]erbatim|lstlisting|alltt)\}(?P<options>.*)|(?P<html><pre>))\s*"
)
OUTPUT_LABELS = {"", *PLAIN_TEXT_LABELS, "output", "out", "stdout", "console"}
SOURCE_ATTRIBUTE = re.compile(r"\s*(?:\[source,|\.\. (?:code|code-block|sourcecode):: *(?!text|none)\w)")
INDENTS = "   ", "\t"


def find_output_blocks(text: ProseText) -> Iterator[range]:
    """Yield the rows of each fenced, verbatim or indented block."""
    lines, row, previous = text.lines, 0, ""
    while row < len(lines):
        line, start = lines[row], row
        row += 1
        is_after_blank = start > 0 and not lines[start - 1].strip()
        opening = OPENING.fullmatch(line)
        # Hyphens directly below text underline a heading.
        if opening and (not line.startswith("-") or is_after_blank or previous.startswith(("[", "."))):
            closing = opening["fence"] or ("</pre>" if opening["html"] else "\\end{")
            while row < len(lines) and not lines[row].lstrip(" \t>").startswith(closing):
                row += 1
            is_code = (opening["label"] or "") not in OUTPUT_LABELS or "language" in (
                opening["options"] or ""
            )
            if not is_code and not SOURCE_ATTRIBUTE.match(previous):
                yield range(start + 1, row)
            row += 1
        elif is_after_blank and line.startswith(INDENTS) and line.strip():
            while row < len(lines) and lines[row].startswith(INDENTS) and not OPENING.fullmatch(lines[row]):
                row += 1
            if not SOURCE_ATTRIBUTE.match(previous):
                yield range(start, row)
        previous = line if line.strip() else previous

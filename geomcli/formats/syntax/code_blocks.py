"""Decides which blocks show code or output to a reader."""

import re
from collections.abc import Iterable, Iterator

from geomcli.formats.syntax.block import Block

MYST_DIRECTIVE = re.compile(r"\{([a-z][\w:-]*)\}")
CODE_DIRECTIVE = re.compile(
    r"code|source|literal|verbatim|test|py|jupyter|output|plot|console|prompt|runblock|^(?:r|julia|bash|sql)$"
)
RST_DIRECTIVE = re.compile(r" *\.\. +([\w:-]+?) ?::")
INCLUDE_OR_STYLE = re.compile(r"\s*(?:\\(?:lstinputlisting|inputminted|[Vv]erbatim[Ii]nput)\b|\[source[],])")
NON_CODE_LABELS = "math", "include"
# In these files, a paragraph with at least this indentation is literal text.
LITERAL_INDENTS = {".adoc": 1, ".asciidoc": 1, ".asc": 1, ".txt": 4}


def list_code_blocks(suffix: str, blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the outermost blocks of code or output. `suffix` is the file's."""
    for block in blocks:
        if block.label == "eval-rst":
            yield from list_code_blocks(".rst", block.children)
        elif is_code_paragraph(suffix, block) if block.kind == "paragraph" else is_code(block):
            yield block


def is_code(block: Block) -> bool:
    directive = MYST_DIRECTIVE.match(block.info) if block.kind == "fence" else None
    if directive and not CODE_DIRECTIVE.search(directive[1]):
        return False
    has_content = block.kind == "directive" or directive or not all(line.is_blank for line in block.body)
    return bool(has_content) and block.label not in NON_CODE_LABELS


def is_code_paragraph(suffix: str, block: Block) -> bool:
    lines = [line for line in block.body if not line.is_blank]
    if block.is_literal or not lines:  # It is in a comment, or in a directive that is yielded.
        return False
    if directive := RST_DIRECTIVE.match(lines[0].text):
        return ":" not in directive[1] and bool(CODE_DIRECTIVE.search(directive[1]))
    # The attributes of a delimited listing are the end of the paragraph before it.
    is_attribute = block.next and block.next.kind == "listing"
    if any(
        INCLUDE_OR_STYLE.match(line.text) and not (is_attribute and "[source" in line.text) for line in lines
    ):
        return True
    return suffix in LITERAL_INDENTS and min(line.indent for line in lines) >= LITERAL_INDENTS[suffix]


def get_first_line_number(block: Block) -> int:
    """A paragraph starts with the blank line before it."""
    lines = block.body if block.kind == "paragraph" else ()
    return next((line.number for line in lines if not line.is_blank), block.line)

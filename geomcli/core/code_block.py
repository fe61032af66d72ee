"""A block of code or output as a reader sees it, in any syntax."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from geomcli.core.edits import Edit

PLAIN_TEXT_LABELS = "text", "txt", "plain", "plaintext", "none"


class CodeBlock(NamedTuple):
    line: int  # of its opening delimiter, if it has one
    body_lines: Sequence[int]
    texts: Sequence[str]  # the body, without the container's prefix and indentation
    span: range = range(0)  # the offsets of the body
    is_output: bool = False  # by its label
    titles: Sequence[str] = ()  # its titles and captions
    marked_source: str = ""  # from `geomcli: source PATH`
    is_exempt: bool = False
    # Returns the edit that replaces the body, or None if the block cannot hold the new lines.
    render_edit: Callable[[Sequence[str]], Edit | None] = lambda _: None

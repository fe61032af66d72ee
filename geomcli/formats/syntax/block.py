"""The records that every syntax produces and every block type consumes."""

import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from geomcli.formats.marks import Mark, make_misplaced_mark_error

PROMPT, CONTINUATION_PROMPT = ">>>", "..."
IPYTHON_PROMPT = re.compile(r"[ \t]*In ?\[(?:\d*| )\]:(?: |$)")
IPYTHON_DIRECTIVE = re.compile(r" *\.\. +ipython ?::")
RESULT_LABELS = "output", "error"
QUOTED_STRING = re.compile(r"""(?<!\w)"[^"]*"|(?<!\w)'[^']*'""")
UNWRITABLE_CHARACTER = re.compile("[\r\udc80-\udcff]")  # CR, or a byte that is not UTF-8
BEFORE_A_SESSION = (
    "before a session, its block or the paragraph that ends in `::`, with only blank lines between"
)


class Line(NamedTuple):
    """A line of a block, and its location in the file."""

    text: str  # without the prefix and the line ending; outside Markdown, tabs are expanded
    number: int
    start: int
    end: int  # before the line ending
    prefix: str = ""  # what an adjacent new line must start with, such as a quote's `> `
    is_editable: bool = True
    has_markup: bool = False  # HTML tags were stripped from `text`, and replacing the line would lose them.

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip(" "))

    @property
    def is_blank(self) -> bool:
        return not self.text.strip()

    @property
    def is_prompt(self) -> bool:
        return self.text.lstrip(" \t").startswith(PROMPT)


def escape_plain_line(text: str) -> str | None:
    return None if UNWRITABLE_CHARACTER.search(text) else text


class Enclosure(NamedTuple):
    """The constraints that the surrounding syntax puts on a block's lines."""

    is_delimited: bool = False  # The block may contain blank lines.
    closing_pattern: re.Pattern[str] | None = None  # matches a line that would end the block
    markup_pattern: re.Pattern[str] | None = None  # matches text that is not output, such as a callout
    reserved_strings: tuple[str, ...] = ()  # would be parsed as markup
    escape_line: Callable[[str], str | None] = escape_plain_line  # returns None if that is impossible

    def can_represent(self, text: str) -> bool:
        """Return whether the line `text` can be written into the block."""
        return not (
            self.escape_line(text) is None
            or (self.closing_pattern and self.closing_pattern.search(text))
            or any(reserved in text for reserved in self.reserved_strings)
        )


@dataclass(eq=False, kw_only=True)
class Block:
    """A run of lines that may be code or output, in any syntax."""

    # "fence" and "indented" are Markdown's. A "listing" is a LaTeX environment, an AsciiDoc listing, a
    # reStructuredText code block or a fence in plain text. A "directive" is reStructuredText's or MyST's.
    # A "literal" block follows reStructuredText's `::`, and an "html" block is a `<pre>` element.
    kind: Literal["fence", "indented", "listing", "literal", "html", "directive", "paragraph"]
    label: str = ""  # the language, or the directive's name
    info: str = ""  # a fence's info string, a listing's attributes or a directive's argument
    title: str = ""  # AsciiDoc's title line, without its dot
    words: Sequence[str] = ()  # of a fence's info string, without the label and quoted strings
    options: Mapping[str, str] = field(default_factory=dict)  # of a directive or a code block
    quarto_options: dict[str, bool] = field(default_factory=dict)  # of the file

    lines: range  # line numbers, including the delimiters
    body: Sequence[Line]
    # An empty position at the end of the line before the body, with the body's indentation and prefix.
    anchor: Line
    enclosure: Enclosure
    marker: str = ""  # the backticks, tildes or colons of a Markdown fence
    delimiters: tuple[Line, Line] | None = None  # of a Markdown fence
    is_closed: bool = True
    is_literal: bool = False  # It is inside a comment or a literal block, so Sphinx ignores it.
    trailing_blank_count: int = 0  # of the lines that were stripped from a directive's body
    marks: tuple[Mark, ...] = ()

    # If no block type accepts this block, its children are offered instead.
    children: Sequence[Block] = field(default=(), repr=False)
    previous: Block | None = field(default=None, repr=False)
    next: Block | None = field(default=None, repr=False)
    follows_heading: bool = False  # A heading is between it and the previous Markdown fence.
    following_text: str = ""  # the first nonblank text after a paragraph or a listing

    @property
    def line(self) -> int:
        return self.lines.start

    @property
    def body_lines(self) -> range:
        """The line numbers of the body."""
        start = self.body[0].number if self.body else self.anchor.number + 1
        return range(start, start + len(self.body))

    @cached_property
    def texts(self) -> list[str]:
        """The body, without its indentation."""
        indent = self.anchor.indent
        return [line.text[indent:] for line in self.body]

    @property
    def is_markdown_code(self) -> bool:
        return self.kind in ("fence", "indented")

    @property
    def is_result_fence(self) -> bool:
        return self.kind == "fence" and self.label in RESULT_LABELS

    @property
    def has_prompt(self) -> bool:
        return any(line.is_prompt for line in self.body)

    @cached_property
    def is_session(self) -> bool:
        """Whether it is labelled `pycon`, or its first line of code is at Python's or IPython's prompt."""
        first_line = next((text for text in self.texts if not is_blank_or_comment(text)), "")
        is_at_prompt = f"{first_line.lstrip()} ".startswith(f"{PROMPT} ") or IPYTHON_PROMPT.match(first_line)
        return self.label == "pycon" or bool(is_at_prompt)

    @cached_property
    def is_ipython(self) -> bool:
        """Whether its first prompt is IPython's."""
        prompts = (line for line in self.body if line.is_prompt or IPYTHON_PROMPT.match(line.text))
        return not all(line.is_prompt for line in islice(prompts, 1))

    @property
    def is_ipython_directive(self) -> bool:
        """Whether it starts Sphinx's `ipython` directive, whose outputs are computed by each build."""
        if self.kind != "paragraph":
            return self.info.startswith("{ipython}")
        return any(IPYTHON_DIRECTIVE.match(line.text) for line in self.body)

    @property
    def is_exempt(self) -> bool:
        """Whether a mark excludes it from comparison."""
        return self.has_mark("skip") or self.has_mark("unchecked")

    def has_mark(self, word: str) -> bool:
        return any(mark.word == word for mark in self.marks) or (word == "skip" and word in self.words)

    def list_result_fences(self) -> list[Block]:
        """Return the `output` and `error` fences that follow, before any heading, session or other fence."""
        fences = []
        block = self.next
        while block and not block.follows_heading:
            if block.is_result_fence:
                fences.append(block)
            elif block.kind not in ("indented", "html") or block.is_session:
                break
            block = block.next
        return fences


class Outline(NamedTuple):
    """The blocks of a document or a docstring, and the text to search for other tools' directives."""

    blocks: Sequence[Block]
    numbered_lines: Sequence[tuple[int, str]]
    literal_lines: Container[int] = ()  # line numbers at which a directive is only displayed
    container_lines: Sequence[range] = ()  # of each directive that disables the blocks inside it


def link_neighbours(blocks: Iterable[Block]) -> list[Block]:
    linked = list(blocks)
    for first, second in pairwise(linked):
        first.next, second.previous = second, first
    return linked


def list_leaves(blocks: Iterable[Block]) -> list[Block]:
    return [leaf for block in blocks for leaf in list_leaves(block.children) or [block]]


def strip_blank_lines(lines: Sequence[Line]) -> Sequence[Line]:
    indexes = [index for index, line in enumerate(lines) if not line.is_blank]
    return lines[indexes[0] : indexes[-1] + 1] if indexes else ()


def reject_unused_marks(path: str, blocks: Iterable[Block], used_blocks: Iterable[Block]) -> None:
    """Raise FileError for a mark of `blocks` that applies to none of `used_blocks`."""
    used_marks = {mark for block in used_blocks for mark in block.marks}
    for block in blocks:
        for mark in block.marks:
            if mark not in used_marks:
                raise make_misplaced_mark_error(path, mark, BEFORE_A_SESSION)


def is_blank_or_comment(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith("#")

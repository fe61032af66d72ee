"""Turns a Markdown file into blocks, each with the marks that precede it."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from markdown_it.token import Token

from geomcli.core import limits
from geomcli.core.errors import FileError
from geomcli.core.model import Chapter
from geomcli.core.source_text import (
    BOM,
    SourceFile,
    blank_out,
    list_offsets,
    require_utf8,
    split_lines,
    split_universal_lines,
)
from geomcli.formats import SPHINX_NAME
from geomcli.formats.marks import (
    HTML_MARK,
    LINE_MARK,
    MARK_KEYWORD,
    Mark,
    make_misplaced_mark_error,
    parse_mark,
)
from geomcli.formats.syntax.block import (
    QUOTED_STRING,
    RESULT_LABELS,
    Block,
    Enclosure,
    Line,
    Outline,
    link_neighbours,
)
from geomcli.formats.syntax.commonmark import tokenize_blocks
from geomcli.formats.syntax.quarto import read_file_options, read_later_options
lazy from geomcli.formats.syntax.html import parse_elements
lazy from geomcli.formats.syntax.myst import parse_directive

LABEL_ALIASES = {"python3": "python", "py": "python"}
KNOWN_LABELS = "python", "pycon", *LABEL_ALIASES, *RESULT_LABELS
PARSED_DIRECTIVE = re.compile(rf"\{{(?:{SPHINX_NAME}|include|literalinclude|code-cell|eval-rst)\}}")
CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`).{1,1000}?(?<!`)\1(?!`)", re.DOTALL)
BEFORE_A_FENCE = "on a line of its own before a cell or an output, with only blank lines between"


class Page(NamedTuple):
    file: SourceFile
    lines: list[str]  # with their line endings
    offsets: list[int]  # the start of each line in the file, and then the end of the last
    blocks: list[Block]  # fences, indented code and `<pre>` elements
    containers: list[Block]  # MyST directives that contain fences
    html_lines: set[int]  # the line numbers of comments and literal HTML

    @property
    def code_lines(self) -> set[int]:
        return {number for block in self.blocks for number in block.body_lines}


def parse_page(file: SourceFile) -> Page:
    """Parse `file`. Outside `output` and `error` fences, a lone CR ends a line and the text must be UTF-8."""
    text = (file.text or "").removeprefix(BOM)
    for split in split_lines, split_universal_lines:
        lines = split(text)
        tokens = tokenize_blocks(lines)
        prose = remove_result_fences(lines, tokens) if "\r" in text or not text.isascii() else ""
        if prose.count("\r") == prose.count("\r\n"):
            break
    require_utf8(file.path, prose)
    html_tokens = (token for token in tokens if token.type == "html_block")
    # An unclosed comment hides the rest of the file by mistake, so its content is still searched.
    closed_tokens = (token for token in html_tokens if "-->" in token.content or "</" in token.content)
    html_lines = {row + 1 for token in closed_tokens for row in range(*token.map or (0, 0))}
    page = Page(file, lines, list_offsets(lines, len(file.text or "") - len(text)), [], [], html_lines)
    return page._replace(
        blocks=list(parse_blocks(page, tokens)),
        containers=[parse_block(page, token) for token in tokens if token.type == "directive"],
    )


def build_outline(chapter: Chapter, page: Page) -> Outline:
    """Apply Quarto's options and parse MyST's directives."""
    options = read_file_options(chapter, "".join(page.lines))
    if chapter.source.endswith(".qmd"):
        options |= read_later_options(chapter.source, page.lines, page.code_lines | page.html_lines)
    blocks = []
    for block in page.blocks:
        block.quarto_options = options
        is_parsed = PARSED_DIRECTIVE.match(block.info) and chapter.cells in block.info
        blocks.append(parse_directive(page.file.path, block) if is_parsed else block)
    fences = (block for block in page.blocks if block.marker and block.label != "eval-rst")
    return Outline(
        link_neighbours(blocks),
        list(enumerate(page.lines, 1)),
        {number for fence in fences for number in fence.body_lines},
        [container.lines for container in page.containers if container.label.startswith("doctest-")],
    )


def remove_result_fences(lines: list[str], tokens: list[Token]) -> str:
    """Return the text with the bodies of `output` and `error` fences emptied."""
    rows: set[int] = set()
    for token in tokens:
        if token.type == "fence" and token.map and parse_info(token.info.strip())[0] in RESULT_LABELS:
            start = token.map[0] + 1
            rows.update(range(start, start + token.content.count("\n")))
    return "".join(["\n" if row in rows else line for row, line in enumerate(lines)])


def parse_info(info: str) -> tuple[str, list[str]]:
    """Return the label of an info string, and its other words."""
    words = re.findall(r"[^\s,{}]+", QUOTED_STRING.sub('""', info).lower())
    if info.startswith("{{"):  # Quarto displays {{python}} without running it.
        return info, words[1:]
    # In braces the label may be any class, as in {#name .python}.
    classes = [word[1:] for word in words if word.startswith(".")] if info.startswith("{") else []
    label = next((name for name in classes if name in KNOWN_LABELS), words[0] if words else "")
    return LABEL_ALIASES.get(label, label), words[1:]


def parse_block(page: Page, token: Token) -> Block:
    start, stop = token.map or (0, 0)
    marker, info = token.markup, token.info.strip()
    label, words = parse_info(info)
    body_start = start + 1 if marker else start
    body = [
        parse_line(page, row, text) for row, text in enumerate(token.content.split("\n")[:-1], body_start)
    ]
    body_stop = body_start + len(body)
    previous_line = get_whole_line(page, max(body_start - 1, 0))
    prefix = get_body_prefix(previous_line.text, marker) if marker else body[0].prefix
    return Block(
        kind="fence" if marker else "indented",
        label=label,
        info=info,
        words=words,
        lines=range(start + 1, body_stop + (2 if marker else 1)),
        body=body,
        anchor=Line("", body_start, previous_line.end, previous_line.end, prefix),
        enclosure=get_enclosure(marker),
        marker=marker,
        delimiters=(previous_line, get_whole_line(page, body_stop)) if marker else None,
        is_closed=not marker or stop == body_stop + 1,
    )


@cache
def get_enclosure(marker: str) -> Enclosure:
    return Enclosure(is_delimited=True, closing_pattern=re.compile(rf"^[ >]*{marker}") if marker else None)


def get_whole_line(page: Page, row: int) -> Line:
    text = page.lines[row].rstrip("\r\n") if row < len(page.lines) else ""
    return Line(text, row + 1, page.offsets[row], page.offsets[row] + len(text))


def parse_line(page: Page, row: int, text: str) -> Line:
    """Return the line at `row`. `text` is its content without the prefix of a list or quote."""
    whole_line = get_whole_line(page, row)
    if whole_line.text == text:
        return whole_line
    indent = whole_line._replace(text=text.expandtabs()).indent
    prefix = whole_line.text[: len(whole_line.text) - len(text.lstrip())]
    if indent or not prefix.isspace():
        prefix = re.sub(r"[^>\s]", " ", prefix).expandtabs(4)
    return whole_line._replace(text=text, prefix=prefix[: len(prefix) - indent])


def get_body_prefix(opening_line: str, marker: str) -> str:
    """Return the prefix that the enclosing lists and quotes require on each line of a fence's body."""
    prefix = opening_line[: opening_line.index(marker)]
    if not prefix.strip():
        return prefix
    # List markers become spaces. A quote's `>` consumes one space, which must not be the output's.
    return re.sub(r"[^>\s]", " ", re.sub(r">(?! )", "> ", prefix.expandtabs(4)))


def parse_blocks(page: Page, tokens: list[Token]) -> Iterator[Block]:
    path = page.file.path
    marks: list[Mark] = []
    follows_heading = False
    for token in tokens:
        if token.level >= limits.MAX_MARKDOWN_DEPTH - 1:
            line = (token.map or [0])[0] + 1
            raise FileError(path, f"nests deeper than the limit of {limits.MAX_MARKDOWN_DEPTH} levels", line)
        if token.type in ("fence", "code_block"):
            block = parse_block(page, token)
            if not block.marker and (match := HTML_MARK.fullmatch(token.content.strip())):
                mark = parse_mark(path, block.line, match[1])
                raise make_misplaced_mark_error(path, mark, "without indentation")
            block.marks = tuple(marks)
            block.follows_heading = follows_heading
            yield block
            marks = []
            follows_heading = follows_heading and not block.marker
        elif token.tag == "pre":
            for block in parse_html(page, token, tuple(marks)):
                block.follows_heading = follows_heading
                yield block
            marks = []
        elif token.type in ("inline", "html_block", "hr", "container_open"):
            if token.type == "inline" and "</pre>" in token.content:
                yield from parse_html(page, token, ())
            new_marks, has_other_text = parse_marks(path, token)
            if marks and has_other_text:
                raise make_misplaced_mark_error(path, marks[0], BEFORE_A_FENCE)
            marks += new_marks
        elif token.type == "heading_open":
            follows_heading = True
    if marks:
        raise make_misplaced_mark_error(path, marks[0], BEFORE_A_FENCE)


def parse_html(page: Page, token: Token, marks: tuple[Mark, ...]) -> Iterator[Block]:
    """Yield the `<pre>` elements of an HTML block or a paragraph."""
    text, is_inline = token.content.removesuffix("\n"), token.type == "inline"
    if is_inline:
        text = CODE_SPAN.sub(
            lambda span: blank_out(span[0]), HTML_MARK.sub(lambda mark: blank_out(mark[0]), text)
        )
    rows = enumerate(text.split("\n"), (token.map or [0])[0])
    # A paragraph's text is stripped, so its offsets are not exact.
    lines = [parse_line(page, row, line)._replace(is_editable=not is_inline) for row, line in rows]
    return parse_elements(page.file.path, lines, marks)


def parse_marks(path: str, token: Token) -> tuple[list[Mark], bool]:
    """Return the marks at the end of a token's text, and whether it has any other text."""
    text = token.content
    if not MARK_KEYWORD.search(text):
        return [], True
    if token.type == "inline":
        text = CODE_SPAN.sub(lambda span: "`" + "\n" * span[0].count("\n"), text)
    matches = sorted([*HTML_MARK.finditer(text), *LINE_MARK.finditer(text)], key=re.Match.start)
    first_line = (token.map or [0])[0] + 1
    marks = [parse_mark(path, first_line + text.count("\n", 0, match.start()), match[1]) for match in matches]
    if matches and LINE_MARK.sub("", HTML_MARK.sub("", text[matches[0].start() :])).strip():
        raise make_misplaced_mark_error(path, marks[0], BEFORE_A_FENCE)
    return marks, not matches or bool(text[: matches[0].start()].strip())

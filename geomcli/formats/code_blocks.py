"""Reads the blocks of code or output of any document, without regard to whether they run."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from textwrap import dedent

from geomcli.core.code_block import PLAIN_TEXT_LABELS, CodeBlock
from geomcli.core.edits import Edit
from geomcli.core.source_text import SourceFile
from geomcli.formats import MARKDOWN_SUFFIXES
from geomcli.formats.syntax.block import Block, Enclosure, strip_blank_lines
from geomcli.formats.syntax.code_blocks import get_first_line_number, list_code_blocks
from geomcli.formats.syntax.rewrite import replace_lines, rewrite_fence
lazy from geomcli.formats.notebook.ipynb import parse_notebook
lazy from geomcli.formats.syntax.malformed_markdown import find_malformed_fence
lazy from geomcli.formats.syntax.markdown import parse_page
lazy from geomcli.formats.syntax.myst import parse_directive
lazy from geomcli.formats.syntax.text import parse_text, split_text

MYST_CODE_DIRECTIVES = "{code}", "{code-block}", "{code-cell}", "{sourcecode}", "{eval-rst}"
OUTPUT_LABELS = *PLAIN_TEXT_LABELS, "output", "error", "console", "pycon", "testoutput"
TITLE_NAMES = "title", "caption", "filename", "file"
ATTRIBUTE_VALUE = r"""(?:"([^"]*)"|'([^']*)'|\{((?:[^{}]|\{[^{}]*\})*)\}|([^\s,\]}]+))"""
TITLE_ATTRIBUTE = re.compile(rf"\b(?:{'|'.join(TITLE_NAMES)}) *= *{ATTRIBUTE_VALUE}|^\w+:(\S+)")
CAPTION_WINDOW = 400  # characters
# LaTeX's caption, mdBook's attribute, a labelled line, or a file's name alone.
CAPTION_BEFORE = re.compile(
    r"""(?:\\begin\S*)?\\caption\{(.*)\}|<Listing .*file-name="([^"]*)".*"""
    r"|(?:<[^<>]*>|\W){0,4}(?:Listing|Example|File(?: ?name)?|예제|코드|파일)(?: [\d.-]+:?|:)\W(.{0,100})"
    r"|[*_`]{1,4}([\w./-]+\.\w+)[*_`:]{1,5}"
)
CAPTION_AFTER = re.compile(r"\s*\\end\{\w+\}\s*\\caption\{(.*)\}")


def read_code_blocks(file: SourceFile) -> list[CodeBlock]:
    suffix = os.path.splitext(file.path)[1].lower()
    if suffix == ".ipynb":
        return list(read_notebook_blocks(file))
    is_editable = True
    if suffix in MARKDOWN_SUFFIXES.split():
        page = parse_page(file)
        is_editable = not find_malformed_fence(page)
        blocks = [
            parse_directive(file.path, block) if block.info.startswith(MYST_CODE_DIRECTIVES) else block
            for block in page.blocks
        ]
    else:
        blocks = parse_text(file.path, split_text(file.text or ""), Enclosure())
    return [convert_block(file, block, is_editable) for block in list_code_blocks(suffix, blocks)]


def read_notebook_blocks(file: SourceFile) -> Iterator[CodeBlock]:
    """Yield the blocks of the Markdown cells. They are not edited."""
    for cell in parse_notebook(file).cells:
        if cell.cell_type == "markdown" and re.search(r"```|~~~|<pre|(?:^|\n\n)(?:    |\t)", cell.source):
            node = cell.node.children["source"]
            # A mark at the end of a cell belongs to the next code cell.
            source = re.sub(r"<!--[^\n]*-->\s*\Z", "", cell.source)
            for block in read_code_blocks(SourceFile(f"{file.path}.md", source)):
                first, *body_lines = (
                    node.get_element_line(line - 1) for line in (block.line, *block.body_lines)
                )
                yield block._replace(
                    line=first, body_lines=body_lines, span=range(0), render_edit=lambda _: None
                )


def convert_block(file: SourceFile, block: Block, is_editable: bool) -> CodeBlock:
    body = strip_blank_lines(block.body) if block.kind == "paragraph" else block.body
    texts = block.texts
    if not block.is_markdown_code and block.kind != "html" and not block.marker:  # Its tabs were expanded.
        raw_lines = ((file.text or "")[line.start : line.end].removeprefix(line.prefix) for line in body)
        texts = dedent("\n".join(raw_lines)).split("\n")[: len(body)]
    titles = [block.title, *(block.options.get(name, "") for name in TITLE_NAMES)]
    titles += map("".join, TITLE_ATTRIBUTE.findall(block.info))
    titles += find_captions(file.text or "", body[0].start, body[-1].end) if body else []
    code_block = CodeBlock(
        line=get_first_line_number(block),
        body_lines=[line.number for line in body],
        texts=texts,
        span=range(body[0].start, body[-1].end) if body else range(0),
        is_output=block.label in OUTPUT_LABELS,
        titles=list(filter(None, titles)),
        marked_source=next((mark.path for mark in block.marks if mark.path), ""),
        is_exempt=block.is_exempt or block.label == "diff",
    )
    is_editable = is_editable and block.kind not in ("paragraph", "html")
    return code_block._replace(render_edit=partial(render_edit, file, block)) if is_editable else code_block


def find_captions(text: str, start: int, end: int) -> list[str]:
    """Return the captions on the lines around the body from `start` to `end`, outside its delimiters."""
    before = text[max(start - CAPTION_WINDOW, 0) : start].rstrip().split("\n")[:-1]
    previous_line = next((line.strip() for line in reversed(before) if line.strip()), "")
    after = text[end : end + CAPTION_WINDOW]
    matches = CAPTION_BEFORE.fullmatch(previous_line), CAPTION_AFTER.match(after)
    return ["".join(match.groups("")) for match in matches if match]


def render_edit(file: SourceFile, block: Block, texts: Sequence[str]) -> Edit | None:
    if block.kind == "fence":
        is_encodable = all(block.enclosure.escape_line(text) is not None for text in texts)
        new_text = "".join(f"{text}\n" for text in texts)
        return rewrite_fence(file, block, range(len(block.body)), new_text) if is_encodable else None
    if not all(map(block.enclosure.can_represent, texts)) or block.body[0].number == 1:
        return None
    return replace_lines(file, block.enclosure, [block.anchor], block.body, texts)

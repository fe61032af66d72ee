"""A CommonMark block parser that also descends into MkDocs containers, MyST directives and HTML."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, fence, html_block
from markdown_it.token import Token

from geomcli.core import limits
from geomcli.formats import SPHINX_NAME

MKDOCS_CONTAINER = re.compile(r"(?:!!!|\?\?\?\+?|===[+!]{0,2})[ \t]*[\w\"']|:[ \t]+[^\s`~]|\[\^[^\]]+\]:")
MYST_DIRECTIVE = re.compile(r"[ \t]*\{([a-z][\w:-]*)\}")
# The content of these directives is not Markdown.
LITERAL_DIRECTIVES = re.compile(
    r"code.*|sourcecode|literalinclude|raw|verbatim|embed|markdown|md|eval-rst|py.*|output|r|julia|bash"
    rf"|{SPHINX_NAME}"
)
# Other colon fences are parsed as paragraphs, so that the blocks inside them are found.
COLON_FENCE = re.compile(
    rf"(:{{3,}})([ \t]*\{{(?:{SPHINX_NAME}|doctest-[\w-]+|include|literalinclude|eval-rst"
    r"|code|code-cell|code-block|sourcecode)\}.*)"
)
FENCE_LINE_START = re.compile(r"^(?:[ \t]|>(?!>>)|[-*+] |\d+[.)] )*+(?:```|~~~|:::)", re.MULTILINE)
LITERAL_HTML = re.compile(r"<!--|<(?:script|style|textarea)\b", re.IGNORECASE)
PRE_OPENING = re.compile(r"(?:<(?!script|style|textarea)[^<>]*+>[ \t]*+)*?<pre(?![^\s>])", re.IGNORECASE)
PRE_TAG = re.compile(r"<(/?)pre(?![^\s>])", re.IGNORECASE)


def match_line(pattern: re.Pattern[str], state: StateBlock, row: int) -> bool:
    return bool(pattern.match(state.src, state.bMarks[row] + state.tShift[row], state.eMarks[row]))


def parse_mkdocs_container(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse an admonition, tab, definition or footnote: one line, then blocks indented by four columns."""
    if state.is_code_block(start) or not match_line(MKDOCS_CONTAINER, state, start):
        return False
    if not silent:
        indent, state.blkIndent = state.blkIndent, state.sCount[start] + 4
        state.push("container_open", "", 1).map = [start, start + 1]
        state.line = start + 1
        state.md.block.tokenize(state, start + 1, end)
        state.push("container_close", "", -1)
        state.blkIndent = indent
    return True


def parse_fence_or_directive(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if not fence(state, start, end, silent):
        return False
    if not silent:
        parse_directive_content(state, start)
    return True


def is_container_directive(token: Token) -> bool:
    """Return whether the fence is a MyST directive with fences in its Markdown content."""
    name = MYST_DIRECTIVE.match(token.info)
    if not name or LITERAL_DIRECTIVES.fullmatch(name[1]):
        return False
    if name[1].startswith("doctest-"):  # The content may also be a session that prints backticks.
        return bool(FENCE_LINE_START.search(token.content))
    return "```" in token.content or "~~~" in token.content or bool(COLON_FENCE.search(token.content))


def parse_directive_content(state: StateBlock, start: int) -> None:
    """If the last token is a container directive, append the tokens of its content."""
    token = state.tokens[-1]
    if is_container_directive(token):
        token.type = "directive"
        next_row, last_row = state.line, state.lineMax
        state.lineMax = start + 1 + token.content.count("\n")
        state.push("container_open", "", 1).map = [start, start + 1]
        state.md.block.tokenize(state, start + 1, state.lineMax)
        state.push("container_close", "", -1)
        state.line, state.lineMax = next_row, last_row


def parse_colon_fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    opening = COLON_FENCE.match(state.src, state.bMarks[start] + state.tShift[start], state.eMarks[start])
    if not opening or state.is_code_block(start):
        return False
    if silent:
        return True
    closing_pattern = re.compile(rf"{opening[1]}:*[ \t]*$")
    row, is_closed = start + 1, False
    while row < end and (state.isEmpty(row) or state.sCount[row] >= state.blkIndent):
        if is_closed := match_line(closing_pattern, state, row) and not state.is_code_block(row):
            break
        row += 1
    state.line = row + is_closed
    token = state.push("fence", "code", 0)
    token.markup, token.info, token.map = opening[1], opening[2], [start, state.line]
    token.content = state.getLines(start + 1, row, state.sCount[start], True)
    parse_directive_content(state, start)
    return True


def parse_literal_html(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse only literal HTML. Other elements become paragraphs, so a fence may follow them directly."""
    if match_line(PRE_OPENING, state, start):
        return parse_pre_element(state, start, end, silent)
    return match_line(LITERAL_HTML, state, start) and html_block(state, start, end, silent)


def parse_pre_element(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Unlike `html_block`, this allows other tags before `<pre>`, as highlighters write them."""
    if state.is_code_block(start):
        return False
    if silent:
        return True
    row, is_closed = start, False
    while not is_closed and row < end and (state.isEmpty(row) or state.sCount[row] >= state.blkIndent):
        is_closed = PRE_TAG.findall(state.src, state.bMarks[row], state.eMarks[row])[-1:] == ["/"]
        row += 1
    state.line = max(row, start + 1)
    token = state.push("html_block", "pre", 0)
    token.map, token.content = [start, state.line], state.getLines(start, state.line, state.blkIndent, True)
    return True


PARSER = MarkdownIt("commonmark", {"maxNesting": limits.MAX_MARKDOWN_DEPTH})
PARSER.block.ruler.at(
    "fence", parse_fence_or_directive, {"alt": ["paragraph", "reference", "blockquote", "list"]}
)
PARSER.block.ruler.at("html_block", parse_literal_html, {"alt": ["paragraph", "reference", "blockquote"]})
PARSER.block.ruler.after(
    "fence", "colon_fence", parse_colon_fence, {"alt": ["paragraph", "reference", "blockquote", "list"]}
)
PARSER.block.ruler.after(
    "fence", "mkdocs_container", parse_mkdocs_container, {"alt": ["paragraph", "reference"]}
)
PARSER.block.ruler.getRules("")  # The rules are compiled on first use, which is not safe in threads.


def tokenize_blocks(lines: list[str]) -> list[Token]:
    source = "".join([line.removesuffix("\n").removesuffix("\r") + "\n" for line in lines])
    tokens: list[Token] = []
    # Unlike the full parser, the block parser preserves CR and NUL.
    PARSER.block.parse(source, PARSER, {}, tokens)
    return tokens

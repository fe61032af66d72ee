"""Turns the `<pre>` elements of an HTML file, or of HTML in Markdown, into blocks."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
lazy import html

from geomcli.formats.marks import HTML_MARK, Mark, make_misplaced_mark_error, parse_mark
from geomcli.formats.syntax.block import Block, Enclosure, Line, Outline, escape_plain_line, link_neighbours

ATTRIBUTES = r"""(?:\s(?:[^<>"']|"[^"<]*+"|'[^'<]*+')*+)?"""
# html.parser reports no end offsets, which an edit needs. Comments and raw text hide the elements in them.
TOKEN = re.compile(
    r"<!--.*?(?:-->|\Z)|<(?P<raw>script|style|textarea)\b.*?(?:</(?P=raw)|\Z)"
    rf"|(?P<opening><pre{ATTRIBUTES}>(?P<code>\s*+<code{ATTRIBUTES}>)?)"
    r"(?P<body>.*?)(?P<closing>(?(code)(?:</code>\s*+)?)</pre\s*+>|\Z)",
    re.IGNORECASE | re.DOTALL,
)
TAG = re.compile(rf"<(/?)[a-z][\w:.-]*+{ATTRIBUTES}>|<!--[^<>]*+>", re.IGNORECASE)
LINE_BREAK = re.compile(r"<br\s*+/?>", re.IGNORECASE)
LANGUAGE = re.compile(r"""\blang(?:uage)?(?:-|=["']?)([\w+-]+)""", re.IGNORECASE)
BEFORE_AN_ELEMENT = "directly before a `<pre>` element"


def escape_line(text: str) -> str | None:
    return escape_plain_line(html.escape(text, quote=False))


def build_outline(path: str, lines: Sequence[Line]) -> Outline:
    blocks = link_neighbours(parse_elements(path, lines))
    literal_lines = {line.number for block in blocks for line in block.body}
    return Outline(blocks, [(line.number, line.text) for line in lines], literal_lines)


def parse_elements(path: str, lines: Sequence[Line], marks: tuple[Mark, ...] = ()) -> Iterator[Block]:
    """Yield a block for each element. Each of `lines` has its source text, and `marks` precede the first."""
    source = Source(lines)
    previous_end = 0
    for token in TOKEN.finditer(source.text):
        if marks and TAG.sub("", source.text[previous_end : token.start()]).strip():
            break
        previous_end = token.end()
        if token["opening"]:
            yield parse_element(source, token, marks)
            marks = ()
        elif mark := HTML_MARK.fullmatch(token[0]):
            marks += (parse_mark(path, lines[source.find_row(token.start())].number, mark[1]),)
    if marks:
        raise make_misplaced_mark_error(path, marks[0], BEFORE_AN_ELEMENT)


class Source:
    """Maps offsets in the joined text of `lines` to their locations in the file."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self.text = "\n".join(line.text for line in lines)
        self.offsets = list(accumulate((len(line.text) + 1 for line in lines), initial=0))

    def find_row(self, offset: int) -> int:
        return bisect_right(self.offsets, offset) - 1

    def slice_lines(self, start: int, stop: int) -> Iterator[Line]:
        for row in range(self.find_row(start), self.find_row(stop) + 1):
            line, offset = self.lines[row], self.offsets[row]
            first, last = max(start - offset, 0), min(stop - offset, len(line.text))
            origin = line.end - len(line.text)  # A list's or a quote's prefix precedes the text.
            yield line._replace(
                text=line.text[first:last], start=origin + first if first else line.start, end=origin + last
            )


def parse_element(source: Source, token: re.Match[str], marks: tuple[Mark, ...]) -> Block:
    lines = list(source.slice_lines(*token.span("body")))
    anchor = lines[0]._replace(text="", end=lines[0].start)
    if lines[0].is_blank:
        anchor = lines.pop(0)._replace(text="")
    if lines and not TAG.sub("", lines[-1].text).strip():
        lines.pop()
    is_closed = bool(token["closing"])
    first_line, last_line = (source.lines[source.find_row(offset)] for offset in token.span())
    return Block(
        kind="html",
        label="".join(LANGUAGE.findall(token["opening"])[-1:]).lower(),
        info=token["opening"],
        lines=range(first_line.number, last_line.number + 1),
        body=[decoded for line in lines for decoded in decode_line(line, is_closed)],
        anchor=anchor._replace(start=anchor.end),
        enclosure=Enclosure(is_delimited=True, escape_line=escape_line),
        is_closed=is_closed,
        marks=marks,
    )


def decode_line(line: Line, is_closed: bool) -> list[Line]:
    """Return the lines that a browser displays for `line`."""
    # A longer decimal reference would exceed the digit limit of `int`.
    text = re.sub(r"&(?=#\d{10})", "&amp;", TAG.sub("", LINE_BREAK.sub("\n", line.text)))
    texts = html.unescape(text.replace("&nbsp;", " ")).split("\n")
    slashes = [tag[1] for tag in TAG.finditer(line.text)]
    # Replacing a line that has only one tag of an element would corrupt the markup around it.
    is_editable = line.is_editable and is_closed and slashes.count("") == slashes.count("/")
    return [
        line._replace(text=text, is_editable=is_editable and len(texts) == 1, has_markup=bool(slashes))
        for text in texts
    ]

"""Find the quotations within sentences, and reject code and ordinary prose that resemble one."""

import re
from collections.abc import Container, Iterator

from geomcli.prose.line_index import ScopedLineIndex
from geomcli.prose.numbers import THOUSANDS_SEPARATOR
from geomcli.prose.results import Quotation
from geomcli.prose.text import ProseText, is_blank
from geomcli.prose.tokens import (
    MIN_DISTINCTIVE_WORDS,
    TOKEN_PATTERN,
    LineTemplate,
    count_words,
    is_distinctive,
    make_key,
)

MAX_WRAPPED_LINES = 4  # on either side of a quotation's rarest word
MAX_SEARCH_RANGE_ROWS = 1000  # limits the tokens in memory
CONTEXT_CHARACTERS = 80
MARKUP_CHARACTERS = frozenset("~$*`\\")
LINE_PREFIX = re.compile(r"[\s>#%]*")
CODE_PREFIX = re.compile(
    r"""(?:\w\(|[=+] ?|\b(?:echo|puts|print|return) |^\s+)[frb]{0,2}["'][^"']{0,70}$"""  # within a string
    r"""|[A-Za-z_]\($|\w ?(?:=|<-) ?$|^\s*(?:>>>|\.\.\.) [^#]*$""",  # an argument, a value, a prompt
    re.ASCII,
)
OPENING_DELIMITER = re.compile(
    r"(?:[`\"'“‘«「|]|<code>|\\(?:texttt|code|enquote|lstinline|mintinline\{\w+\})\{|\\verb[^\w\s]) ?$"
)
CLOSING_DELIMITER = re.compile(r"[.,]? ?(?:[`\"'”’»」|}+!]|</code>)")
# A suffix that makes a number part of a longer one, as in 10,000 or 10^5 or 10k.
NUMBER_SUFFIX = re.compile(
    rf"(?:(?:{THOUSANDS_SEPARATOR})\d{{3}}(?!\d))+|\$?\^\S+|[./:]\d+|[A-Za-z만천억²³]+|\s?(?:×|\\times)\s?\d+"
)


def find_search_ranges(
    text: ProseText, candidate_rows: list[int], standalone_rows: Container[int]
) -> Iterator[range]:
    """Yield the row ranges around `candidate_rows`, within a paragraph, that a quotation could span."""

    def find_boundary(row: int, direction: int) -> int:
        for _ in range(MAX_WRAPPED_LINES):
            next_row = row + direction
            if (
                not 0 <= next_row < len(text.lines)
                or next_row in standalone_rows
                or is_blank(text.lines[next_row])
            ):
                break
            row = next_row
        return row

    rows = range(0)
    for row in candidate_rows:
        first_row, last_row = find_boundary(row, -1), find_boundary(row, 1)
        if first_row >= rows.stop or (len(rows) > MAX_SEARCH_RANGE_ROWS and row >= rows.stop):
            if rows:
                yield rows
            rows = range(max(first_row, rows.stop), last_row + 1)
        else:
            rows = range(rows.start, last_row + 1)
    if rows:
        yield rows


def find_inline_quotations(text: ProseText, rows: range, index: ScopedLineIndex) -> Iterator[Quotation]:
    tokens: list[re.Match[str]] = []
    for row in rows:
        prefix = LINE_PREFIX.match(text.lines[row]) if tokens else None
        start = text.line_offsets[row] + (prefix.end() if prefix else 0)
        tokens += TOKEN_PATTERN.finditer(text.view, start, text.line_offsets[row + 1])
    exact_matches = list(match_tokens(text, tokens, index, allow_capitalized=False))
    yield from exact_matches
    # A line with added markup or a capital counts only if it has the values of a printed line.
    exact_ends = {quotation.end for quotation in exact_matches}
    plain_tokens = [token for token in tokens if token[2] not in MARKUP_CHARACTERS]
    for quotation in match_tokens(text, plain_tokens, index, allow_capitalized=True):
        if quotation.end not in exact_ends and index.find_by_key(quotation.key):
            yield quotation._replace(is_delimited=False)


def match_tokens(
    text: ProseText, tokens: list[re.Match[str]], index: ScopedLineIndex, allow_capitalized: bool
) -> Iterator[Quotation]:
    """Yield the longest non-overlapping matches in `tokens`. `allow_capitalized` is for the first word."""
    lengths_by_prefix = index.book_index.lengths_by_prefix
    template = make_key(tokens)[0]
    start = 0
    while start < len(template):
        prefix = template[start : start + 2]
        if allow_capitalized and prefix not in lengths_by_prefix:
            prefix = prefix[0].lower(), *prefix[1:]
        for length in lengths_by_prefix.get(prefix, ()):
            candidate = prefix + template[start + 2 : start + length]
            if len(candidate) == length and index.has_template(candidate):
                quotation = make_inline_quotation(text, tokens[start : start + length], candidate)
                if is_inline_quotation(text, quotation, index):
                    yield quotation._replace(
                        is_delimited=quotation.is_delimited and is_distinctive(candidate)
                    )
                    start += length - 1
                    break
        start += 1


def make_inline_quotation(text: ProseText, tokens: list[re.Match[str]], template: LineTemplate) -> Quotation:
    """Build a quotation from `tokens`, extending a first or last value that is part of a longer number."""
    start, end = tokens[0].start(), tokens[-1].end()
    values = make_key(tokens)[1]
    if tokens[-1][1] and (suffix := NUMBER_SUFFIX.match(text.view, end)):
        end = suffix.end()
        values = *values[:-1], values[-1] + re.sub(THOUSANDS_SEPARATOR, "", suffix[0])
    if tokens[0][1] and re.search(r"\d(?:,|\{,\}|\\,|\^\{?)$", text.view[max(start - 4, 0) : start]):
        values = "…" + values[0], *values[1:]
    has_opening = OPENING_DELIMITER.search(text.view[max(start - 30, 0) : start])
    is_delimited = bool(has_opening and CLOSING_DELIMITER.match(text.view, end))
    return Quotation(start, end, (template, values), is_standalone=False, is_delimited=is_delimited)


def is_in_code(text: ProseText, offset: int) -> bool:
    line_start = text.line_offsets[text.find_row(offset)]
    return bool(CODE_PREFIX.search(text.view[max(line_start, offset - CONTEXT_CHARACTERS) : offset]))


def is_inline_quotation(text: ProseText, quotation: Quotation, index: ScopedLineIndex) -> bool:
    """Return whether the candidate `quotation` is neither code nor a likely coincidence."""
    template, values = quotation.key
    previous_char = text.view[max(quotation.start - 1, 0) : quotation.start]
    is_in_identifier = previous_char == "_" or text.view.startswith(("_", "\\_"), quotation.end)
    if is_in_identifier or is_in_code(text, quotation.start):
        return False
    if not is_distinctive(template):
        return quotation.is_delimited and index.is_labeled_value(quotation.key)
    if "가" <= previous_char <= "힣" and "가" <= template[0] <= "힣":  # the middle of a Korean word
        return False
    if (previous_char and previous_char in "`\"'“‘«「{|") or not {"=", ":", "_", "|"}.isdisjoint(template):
        return True
    # Plain words may be the author's own, so require a value, and more words or an exact match.
    return bool(values) and (
        count_words(template) > MIN_DISTINCTIVE_WORDS or bool(index.find_by_key(quotation.key))
    )

"""Finds references to lines of a file: in sentences, in links and in the options of includes."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple
lazy from urllib.parse import unquote

from geomcli.prose.views import find_matches

MAX_NAME_COUNT = 3  # on each side of a detached line number
NUMBER = r"(?<![\d.])[1-9]\d{0,6}(?!\d|\.\d)"
DASH = r"(?: ?(?:--?|[–—~～]) ?L?| to | through |행(?:부터|에서) )"
RANGE = rf"{NUMBER}(?:{DASH}{NUMBER})?"
RANGES = rf"{RANGE}(?:(?:,? and |, ?){RANGE})*"
WORDED_RANGES = rf"(?:[Ll]ines[\s~](?P<plural>{RANGES})|[Ll]ine[\s~](?P<singular>{RANGE}))"
NAME = r"(?<![\w./\\%-])(?P<name>(?:[\w./%-]|\\_){1,200}\.[A-Za-z][A-Za-z0-9]{0,9})(?![A-Za-z0-9_])"
CLOSING_DELIMITERS = r"""[`*}"'”’]{0,3}"""
# These are compiled on first use, since most texts have no reference.
SENTENCE_PATTERNS = (
    (
        rf"{NAME}(?:(?::|#L)(?P<compact>{NUMBER}(?:(?:--?|–)L?{NUMBER})?)"
        rf"|{CLOSING_DELIMITERS}(?:[,:]?\s{{1,20}}\(?(?:(?:at|on|in) )?{WORDED_RANGES}"
        rf"|의?,?\s?\(?(?P<korean>{RANGES}) ?행))"
    ),
    (rf"""\b{WORDED_RANGES}\s(?:of|in)\s{{1,20}}(?:\\\w+\{{|[`*"'“‘\[]{{0,3}}){NAME}"""),
)
# Most lines have none of these, so the patterns above need not be tried on them.
SENTENCE_HINT = re.compile(r"(?::|L|ines?[\s~])\d|\d ?(?:행|번)")
# A line number that is not next to a file's name may refer to another in its sentence.
DETACHED_PATTERN = rf"\b{WORDED_RANGES}|\bL(?P<compact>{RANGE})|(?P<korean>{RANGES}) ?(?:행|번째? 줄)"
SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?!\s)|\n(?![\s*|#-]))+")
OPTION_LINES = r"(?:\r?\n[ \t>]*(?::?(?!pyobject|start-|end-)[\w-]+:.*|---))"
INCLUDE_PATTERNS = (
    (
        rf"literalinclude(?: ?::|\}}) +(?P<name>.{{0,300}}\S)[ \t]*{OPTION_LINES}*?"
        r"\r?\n[ \t>]*:?lines: *(?P<ranges>[\d, -]+)"
        rf"(?={OPTION_LINES}*+(?!\r?\n[ \t>]*:?(?:pyobject|start-|end-)))"
    ),
    (r"""(?:--8<-- +["']|\{\{#(?:rustdoc_)?include +)(?P<name>[^:"'}\n]{1,300})(?P<ranges>:[\d:,]+)["' }]"""),
    (r"""include::(?P<name>[^\[\n]{1,300})\[[^\]\n]{0,300}\blines=["']?(?P<ranges>[\d.;,]+)"""),
    (
        r"\\(?:lstinputlisting|inputminted|VerbatimInput)\[[^\]]{0,500}?"
        r"(?P<ranges>firstline *= *\d+, *lastline *= *\d+|(?<=linerange=\{)[\d, -]+|(?<=linerange=)[\d-]+)"
        r"[^\]]{0,500}\](?:\{\w+\})?\{(?P<name>[^}]+)\}"
    ),
)
INCLUDE_HINT = re.compile(r"include|--8<--|[Ii]nput")
LIST_ITEM_END = re.compile(r"\s*(?:[.,;:)\]행]|(?:and|of|in)\b|\Z)")
RANGE_PARTS = re.compile(rf"(\d{{1,7}})(?:(?:{DASH}|:|\.\.|, *lastline *= *)(\d{{1,7}}))?")


class Reference(NamedTuple):
    names: tuple[str, ...]  # of the files that it may refer to, as written; the most likely first
    spans: tuple[tuple[int, int], ...]  # of its first and, if it has one, its last number
    first: int
    last: int
    is_include: bool
    is_ambiguous: bool  # It may count something else, as in "lines 4-6, 10 times".


def find_references(text: str) -> Iterator[Reference]:
    """Yield the references in the sentences and links of `text`."""
    offset = 0
    for hint in find_matches(SENTENCE_HINT, text):
        if hint.start() < offset:
            continue
        # A reference may be wrapped, so the paragraph is searched.
        start = max(text.rfind("\n\n", offset, hint.start()), offset)
        offset = end if (end := text.find("\n\n", hint.end())) >= 0 else len(text)
        for sentence in SENTENCE.finditer(text, start, offset):
            if SENTENCE_HINT.search(text, *sentence.span()):
                yield from find_in_sentence(text, *sentence.span())


def find_in_sentence(text: str, start: int, end: int) -> Iterator[Reference]:
    attached = [
        reference
        for pattern in SENTENCE_PATTERNS
        for match in re.compile(pattern).finditer(text, start, end)
        for reference in split_ranges(match, (parse_name(match),))
    ]
    # A URL may name another repository or revision.
    yield from (reference for reference in attached if not reference.names[0].startswith("//"))
    known_offsets = {offset for reference in attached for offset, _ in reference.spans}
    certain = {(item.first, item.last): item for item in attached if not item.is_ambiguous}
    names = list(re.compile(NAME).finditer(text, start, end))
    name_offsets = [name.start() for name in names]
    for match in re.compile(DETACHED_PATTERN).finditer(text, start, end) if names else ():
        index = bisect_left(name_offsets, match.start())
        nearby = (
            *reversed(names[max(index - MAX_NAME_COUNT, 0) : index]),
            *names[index : index + MAX_NAME_COUNT],
        )
        for reference in split_ranges(match, tuple(map(parse_name, nearby))):
            if reference.spans[0][0] in known_offsets:
                continue
            if twin := certain.get((reference.first, reference.last)):  # such as a link's text and its target
                yield twin._replace(spans=reference.spans)
            else:
                yield reference._replace(is_ambiguous=True)


def parse_name(match: re.Match[str]) -> str:
    name = match["name"].replace("\\_", "_")
    return unquote(name) if "%" in name else name  # Importing urllib takes longer than the search.


def find_includes(text: str) -> Iterator[Reference]:
    for pattern in INCLUDE_PATTERNS if INCLUDE_HINT.search(text) else ():
        for match in re.finditer(pattern, text):
            yield from split_ranges(match, (match["name"].strip(),), is_include=True)


def split_ranges(
    match: re.Match[str], names: tuple[str, ...], is_include: bool = False
) -> Iterator[Reference]:
    group = next(name for name, text in match.groupdict().items() if text and name != "name")
    for part in RANGE_PARTS.finditer(match.string, *match.span(group)):
        spans = tuple(part.span(index) for index in (1, 2) if part[index])
        is_later = part.start() > match.start(group) and not is_include
        is_ambiguous = is_later and not LIST_ITEM_END.match(match.string, part.end())
        yield Reference(names, spans, int(part[1]), int(part[2] or part[1]), is_include, is_ambiguous)

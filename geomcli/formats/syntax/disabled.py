"""Directives with which other tools disable code, and the lines that each one covers."""

import re
from bisect import bisect_left
from collections.abc import Callable, Container, Iterator, Sequence
from enum import Enum, auto
from itertools import product
from typing import NamedTuple

from geomcli.formats.syntax.conditions import (
    ALWAYS,
    DisabledSpan,
    format_missing_modules,
    format_version_mismatch,
)
from geomcli.worker.protocol import SkipCondition


class Extent(Enum):
    EXAMPLE = auto()  # the next cell, or the first example of the next session
    BLOCK = auto()  # the next cell or session, or the body of a reStructuredText directive
    START = auto()  # up to the next END
    END = auto()
    REST = auto()
    FILE = auto()


class Rule(NamedTuple):
    tool: str
    pattern: str  # matches from the start of a line's content
    extent: Extent
    format_condition: Callable[[str], str] | None = None  # takes the pattern's first group


class CodeSpan(NamedTuple):
    lines: range  # line numbers, with the opening line
    is_runnable: bool


CONTAINER_PREFIX = re.compile(r"(?:[\s\ufeff]|>(?!>>)|[-*+] |\d{1,9}[.)] )*+")
COMMENT = r"(?:\.\.(?!\.)|%++|;|<!--++;?|\{/\*)[\s;]*+"
FENCE = r"(?:`{3,}+|~{3,}+|:{3,}+)"
DOCTESTPLUS = rf"(?:{COMMENT}|#\s++|{FENCE}\{{)doctest-"
ARGUMENT = r"\s*+(?:::|\})(.*?)(?:-->.*)?$"
# The first rule that matches applies. A rule without `format_condition` skips whatever its condition is.
RULES = (
    Rule("doctestplus", rf"{DOCTESTPLUS}(?:skip|remote-data)-all\b", Extent.REST),
    Rule("doctestplus", rf"{DOCTESTPLUS}requires-all{ARGUMENT}", Extent.REST, format_missing_modules),
    Rule("doctestplus", rf"{DOCTESTPLUS}requires{ARGUMENT}", Extent.BLOCK, format_missing_modules),
    Rule("doctestplus", rf"{DOCTESTPLUS}(?:skip|remote-data)\b", Extent.BLOCK),
    Rule("sybil", rf"{COMMENT}skip:*\s*next\b", Extent.EXAMPLE),
    Rule("sybil", rf"{COMMENT}skip:*\s*start\b", Extent.START),
    Rule("sybil", rf"{COMMENT}skip:*\s*end\b", Extent.END),
    Rule(
        "phmdoctest",
        rf"{COMMENT}phmdoctest-mark\.skipif<(3\.\d+)",
        Extent.BLOCK,
        lambda version: format_version_mismatch(f">={version}"),
    ),
    Rule("phmdoctest", rf"{COMMENT}phmdoctest-(?:mark\.)?skip", Extent.BLOCK),
    Rule("pytest-codeblocks", rf"{COMMENT}pytest-codeblocks:[-\s]*skipfile", Extent.FILE),
    Rule(
        "pytest-codeblocks",
        rf"{COMMENT}pytest-codeblocks:[-\s]*importorskip\(([\w.]+)\)",
        Extent.BLOCK,
        format_missing_modules,
    ),
    Rule("pytest-codeblocks", rf"{COMMENT}pytest-codeblocks:[-\s]*(?:importor)?skip", Extent.BLOCK),
    Rule("pytest-codeblocks", rf"{COMMENT}pytest\.mark\.(?:skip|xfail\(.*\brun\s*=)", Extent.BLOCK),
    Rule(
        "pytest-markdown-docs",
        rf"(?:{FENCE}|{COMMENT}pmd-metadata:).*(?<![^\s:{{])notest(?![^\s}}*])",
        Extent.BLOCK,
    ),
    Rule("pytest-examples", rf"""{FENCE}.*(?<![^\s{{])test=["']skip""", Extent.BLOCK),
)
KEYWORD = re.compile("skip|doctest-|notest|xfail", re.IGNORECASE)  # a fast prefilter for RULES
EXAMPLE_PROMPT = re.compile(r">>> +[^\s#]")


def find_disabled_spans(
    lines: Sequence[tuple[int, str]], blocks: Sequence[CodeSpan], literal_lines: Container[int] = ()
) -> Iterator[DisabledSpan]:
    """Yield a span for each directive outside `literal_lines`. `lines` has each line's number and text."""
    blocks = sorted(blocks, key=lambda block: block.lines.start)
    if not any(KEYWORD.search(text) for _, text in lines):
        return
    texts = dict(lines)
    continuation_lines = set(find_comment_continuations(lines, literal_lines))
    start, stop = min(texts, default=0), max(texts, default=0) + 1
    open_spans: list[DisabledSpan] = []
    for number, text in lines:
        if number in literal_lines or not (matched := match_rule(text, number in continuation_lines)):
            continue
        rule, condition = matched
        match rule.extent:
            case Extent.START:
                open_spans.append(DisabledSpan(range(number, stop), condition))
            case Extent.END:
                yield from (span._replace(lines=range(span.lines.start, number)) for span in open_spans)
                open_spans.clear()
            case Extent.REST | Extent.FILE:
                yield DisabledSpan(range(number if rule.extent is Extent.REST else start, stop), condition)
            case Extent.BLOCK:
                covered = find_body(texts, number) or find_next_block(
                    texts, blocks, number, continuation_lines
                )
                yield DisabledSpan(covered, condition)
            case Extent.EXAMPLE:
                covered = find_next_block(texts, blocks, number, continuation_lines)
                ends = (line + 1 for line in covered if EXAMPLE_PROMPT.search(texts.get(line, "")))
                yield DisabledSpan(range(covered.start, next(ends, covered.stop)), condition)
    yield from open_spans


def strip_container_prefix(text: str) -> str:
    return CONTAINER_PREFIX.sub("", text, count=1).rstrip()


def find_comment_continuations(
    lines: Sequence[tuple[int, str]], literal_lines: Container[int]
) -> Iterator[int]:
    """Yield the number of each line that continues an HTML comment or follows a bare `..`."""
    is_in_html_comment = follows_rst_marker = False
    for number, text in lines:
        if is_in_html_comment or follows_rst_marker:
            yield number
        content = "" if number in literal_lines else strip_container_prefix(text)
        is_in_html_comment = (is_in_html_comment or content.startswith("<!--")) and "-->" not in content
        follows_rst_marker = content == ".."


def match_rule(text: str, is_in_comment: bool) -> tuple[Rule, SkipCondition] | None:
    if not KEYWORD.search(text):
        return None
    content = strip_container_prefix(text)
    candidates = [content, f"<!-- {content}"] if is_in_comment else [content]
    for rule, candidate in product(RULES, candidates):
        if match := re.match(rule.pattern, candidate, re.IGNORECASE):
            expression = rule.format_condition(match[1]) if rule.format_condition else ALWAYS
            return rule, SkipCondition(expression, f"disabled for {rule.tool} by {content:.80}")
    return None


def find_body(texts: dict[int, str], number: int) -> range:
    """Return the indented lines under a reStructuredText directive, or an empty range."""
    margin, marker, _ = texts[number].partition(".. ")
    if not marker or margin.strip():
        return range(0)
    stop = line = number + 1
    while line in texts and not texts[line][: len(margin) + 1].strip():
        stop = line + 1 if texts[line].strip() else stop
        line += 1
    return range(number + 1, stop)


def find_next_block(
    texts: dict[int, str], blocks: Sequence[CodeSpan], number: int, comment_lines: Container[int]
) -> range:
    """Return the block directly after line `number` or, if prose comes first, the next runnable one."""
    first_index = bisect_left(blocks, number, key=lambda block: block.lines.start)
    for index in range(first_index, len(blocks)):
        lines, is_runnable = blocks[index]
        numbers = (line for line in range(number + 1, lines.start) if line not in comment_lines)
        between = (strip_container_prefix(texts.get(line, "")) for line in numbers)
        if is_runnable or all(not text or re.match(COMMENT, text) for text in between):
            return lines
    return range(0)

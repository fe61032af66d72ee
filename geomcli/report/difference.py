"""Formats one differing line, so that the change is visible with or without color."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from geomcli.core.diagnostics import LineDifference
from geomcli.core.source_text import normalize_nfc
from geomcli.report.quantities import NUMBER, Token, format_quantity_change
from geomcli.report.text import Row, View, escape_char, escape_unencodable, escape_unprintable, measure_width

TOKEN = re.compile(rf"{NUMBER}|[^\W\d]\w*| +|.", re.DOTALL)
MAX_ANNOTATION_COUNT = 3
MAX_TOKENIZED_LENGTH = 20_000  # characters of a line, without --full
MAX_ANNOTATED_TOKEN_LENGTH = 60
TOKEN_CONTEXT_LENGTH = 30
MIN_VISIBLE_CHANGE_COLUMNS = 16
ELLIPSIS = "..."
INDENT = "    "
MARGIN = INDENT + "  "


class Segment(NamedTuple):
    text: str
    is_changed: bool = False


def format_difference(difference: LineDifference, view: View) -> list[Row]:
    _, expected, actual = difference
    old, new = ((line or "").removesuffix("\n") for line in (expected, actual))
    if view.columns and max(len(old), len(new)) > MAX_TOKENIZED_LENGTH:
        start = max(count_common_prefix(old, new) - view.columns, 0)
        prefix = ELLIPSIS if start else ""
        old, new = (prefix + line[start : start + MAX_TOKENIZED_LENGTH] for line in (old, new))
    if expected is None or actual is None:
        old_segments, new_segments = [Segment(old)], [Segment(new)]
        is_newline_changed = False
    else:
        old_segments, new_segments = diff_tokens(old, new)
        is_newline_changed = expected.endswith("\n") != actual.endswith("\n")
    is_confusable = old != new and escape_unprintable(normalize_nfc(old)) == escape_unprintable(
        normalize_nfc(new)
    )

    rows: list[Row] = []
    carets = ""
    sides = ("-", "removed", expected, old_segments), ("+", "added", actual, new_segments)
    for sign, style, line, segments in sides:
        if line is None:
            continue
        segments = escape_segments(segments, is_confusable, view.encoding)
        if is_newline_changed and not line.endswith("\n"):
            segments += Segment(" "), Segment("(no final newline)", True)
        if view.columns:
            segments = truncate_segments(segments, view.columns - len(MARGIN))
        spans = [(text, f"{style} change" if is_changed else style) for text, is_changed in segments]
        rows.append([(f"{INDENT}{sign} ", style), *spans])
        carets = format_carets(segments)
        if carets and sign == "-" and not any(segment.is_changed for segment in new_segments):
            rows.append([(MARGIN + carets, "caret")])
    return rows + format_caret_rows(carets, ", ".join(list_annotations(old_segments, new_segments)), view)


def format_carets(segments: list[Segment]) -> str:
    return "".join(("^" if changed else " ") * measure_width(text) for text, changed in segments).rstrip()


def format_caret_rows(carets: str, annotations: str, view: View) -> list[Row]:
    """Put `annotations` after `carets` if both fit on one line, and otherwise below them."""
    line = " ".join(filter(None, [carets, annotations]))
    if view.columns is None or len(MARGIN + line) <= view.columns:
        return [[(MARGIN + line, "caret")]] if line else []
    return [[(MARGIN + text, style)] for text, style in ((carets, "caret"), (annotations, "note")) if text]


def count_common_prefix(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(first), len(second)))


def diff_tokens(old: str, new: str) -> tuple[list[Segment], list[Segment]]:
    """Compare tokens pairwise if their counts are equal. Otherwise mark all but the common ends."""
    old_tokens, new_tokens = TOKEN.findall(old), TOKEN.findall(new)
    if len(old_tokens) == len(new_tokens):
        flags = [left != right for left, right in zip(old_tokens, new_tokens, strict=True)]
        old_segments = list(map(Segment, old_tokens, flags, strict=True))
        return old_segments, list(map(Segment, new_tokens, flags, strict=True))
    prefix_count = count_common_prefix(old_tokens, new_tokens)
    suffix_count = count_common_prefix(old_tokens[prefix_count:][::-1], new_tokens[prefix_count:][::-1])

    def mark_middle(tokens: list[str]) -> list[Segment]:
        changed_indexes = range(prefix_count, len(tokens) - suffix_count)
        return [Segment(token, index in changed_indexes) for index, token in enumerate(tokens)]

    return mark_middle(old_tokens), mark_middle(new_tokens)


def escape_segments(segments: list[Segment], is_confusable: bool, encoding: str) -> list[Segment]:
    """Show confusable characters as escapes, and spaces as dots if only spaces changed."""
    only_spaces_changed = not any(is_changed and text.strip(" ") for text, is_changed in segments)

    def escape_text(text: str, is_changed: bool) -> str:
        if is_changed and is_confusable:
            return "".join(map(escape_char, text))
        return "·" * len(text) if is_changed and only_spaces_changed else escape_unprintable(text)

    return [
        Segment(escape_unencodable(escape_text(text, is_changed), encoding), is_changed)
        for text, is_changed in segments
    ]


def truncate_segments(segments: list[Segment], columns: int) -> list[Segment]:
    """Return the part around the first change that fits in `columns`."""
    if sum(measure_width(segment.text) for segment in segments) <= columns:
        return segments
    chars = [Segment(char, is_changed) for text, is_changed in segments for char in text]
    change_index = next((index for index, char in enumerate(chars) if char.is_changed), 0)
    free_columns = columns - 2 * len(ELLIPSIS)
    start = max(min(change_index - columns // 4, len(chars) - free_columns), 0)
    max_prefix_width = columns - MIN_VISIBLE_CHANGE_COLUMNS
    while measure_width("".join(char.text for char in chars[start:change_index])) > max_prefix_width:
        start += 1
    visible = [Segment(ELLIPSIS)] if start else []
    for char, is_changed in chars[start:]:
        free_columns -= measure_width(char)
        if free_columns < 0:
            return [*visible, Segment(ELLIPSIS)]
        previous_text = visible.pop().text if visible and visible[-1].is_changed == is_changed else ""
        visible.append(Segment(previous_text + char, is_changed))
    return visible


def list_changed_tokens(segments: list[Segment]) -> list[Token]:
    line = "".join(segment.text for segment in segments)
    tokens = []
    start = 0
    for text, is_changed in segments:
        end = start + len(text)
        if is_changed and text.strip(" "):
            prefix = line[max(start - TOKEN_CONTEXT_LENGTH, 0) : start]
            tokens.append(Token(prefix, text, line[end : end + TOKEN_CONTEXT_LENGTH]))
        start = end
    return tokens


def list_annotations(old_segments: list[Segment], new_segments: list[Segment]) -> list[str]:
    old, new = list_changed_tokens(old_segments), list_changed_tokens(new_segments)
    if len(old) != len(new):
        old, new = ([token for token in side if re.fullmatch(NUMBER, token.text)] for side in (old, new))
    if len(old) != len(new):
        return []
    return list(islice(filter(None, map(annotate_change, old, new, strict=True)), MAX_ANNOTATION_COUNT))


def annotate_change(old: Token, new: Token) -> str:
    if max(len(old.text), len(new.text)) > MAX_ANNOTATED_TOKEN_LENGTH:
        return ""
    return format_quantity_change(old, new) or format_character_change(old.text, new.text)


def format_character_change(old: str, new: str) -> str:
    """Return the Unicode names if the tokens differ in one character that may be confusable, or ""."""
    pair = "".join(left + right for left, right in zip(old, new, strict=False) if left != right)
    if len(old) == len(new) and len(pair) == measure_width(pair) == 2 and not pair.isascii():
        return " -> ".join(f"U+{ord(char):04X} {unicodedata.name(char, '')}".strip() for char in pair)
    return ""

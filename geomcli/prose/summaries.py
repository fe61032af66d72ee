"""Check quotations of `SUMMARY name:` lines, which may have any subset of the `key=value` pairs."""

import re
from collections.abc import Iterator

from geomcli.prose.inline_search import NUMBER_SUFFIX, is_in_code
from geomcli.prose.line_index import ScopedLineIndex
from geomcli.prose.outputs import ChapterOutput
from geomcli.prose.results import QuotationResult
from geomcli.prose.text import ProseText
from geomcli.prose.tokens import normalize_minus, unescape_latex
lazy from geomcli.prose.replacement import format_replacement

SUMMARY_HEADER = re.compile(r"\bSUMMARY\s+([^\s:]+):")
# Pairs may be wrapped over lines, and an ellipsis may replace some. Group 1 is the key; 2 is the value.
KEY_VALUE_PAIR = re.compile(
    r"(?:[ \t]*(?:\r?\n[ \t>#%]*)?(?:\[?(?:\.\.\.|…)\]?)?[ \t]*)((?:\w|\\_|[.-])+)=(\S+)"
)
VALUE_TERMINATOR = re.compile(r"[.,;:]*(?:$|[`\"'”’»」|}]|</|\\\\|[가-힣])")
PLACEHOLDER = re.compile(r"\.\.\.|…|<[a-z]|\{")

SummaryLines = list[tuple[ChapterOutput, str]]


def normalize_text(text: str) -> str:
    return normalize_minus(unescape_latex(text))


def parse_pairs(line: str) -> dict[str, str]:
    return dict(re.findall(r"([^\s=]+)=(\S+)", normalize_minus(line.partition(":")[2])))


def check_summaries(
    text: ProseText, index: ScopedLineIndex, standalone_rows: set[int]
) -> Iterator[QuotationResult]:
    """Yield a result for each SUMMARY quotation outside `standalone_rows`, which are checked as blocks."""
    if "SUMMARY" not in text.view:
        return
    lines_by_name = group_summaries_by_name(index)
    for header in SUMMARY_HEADER.finditer(text.view):
        name, start = normalize_text(header[1]), header.start()
        if name not in lines_by_name or text.find_row(start) in standalone_rows or is_in_code(text, start):
            continue
        if pairs := [pair for pair in match_pairs(text.view, header.end()) if not PLACEHOLDER.match(pair[2])]:
            yield check_summary(text, start, pairs, *lines_by_name[name])


def group_summaries_by_name(index: ScopedLineIndex) -> dict[str, tuple[SummaryLines, SummaryLines]]:
    """Return the old and the new SUMMARY lines for each name."""
    groups: dict[str, tuple[SummaryLines, SummaryLines]] = {}
    for output, rows in index.filter_outputs(index.book_index.summary_rows).items():
        for version, lines in enumerate((output.old_lines, output.new_lines)):
            for row in rows[version]:
                if header := SUMMARY_HEADER.search(lines[row]):
                    groups.setdefault(header[1], ([], []))[version].append((output, lines[row].strip()))
    return groups


def match_pairs(view: str, start: int) -> Iterator[re.Match[str]]:
    while pair := KEY_VALUE_PAIR.match(view, start):
        yield pair
        if re.search(r"[`\"”}.]$", pair[2]) and not pair[2].endswith("..."):
            return  # The sentence or the code span ends here.
        start = pair.end()


def match_value_length(quoted: str, value: str | None) -> int | None:
    """Return the length of the prefix of `quoted` that equals `value`, if only punctuation follows it."""
    if value is None:
        return None
    for length in range(len(value), 2 * len(value) + 1):  # Each character may be escaped.
        if normalize_text(quoted[:length]) == value:
            is_terminated = VALUE_TERMINATOR.match(quoted, length) or quoted[length:].strip(").,;") == ""
            return length if is_terminated and not NUMBER_SUFFIX.match(quoted, length) else None
    return None


def match_value_lengths(pairs: list[re.Match[str]], line: str) -> list[int] | None:
    """Return the length of each value of `pairs`, or None unless `line` contains every pair."""
    printed = parse_pairs(line)
    lengths = [match_value_length(pair[2], printed.get(normalize_text(pair[1]))) for pair in pairs]
    return None if None in lengths else list(filter(None, lengths))


def check_summary(
    text: ProseText, start: int, pairs: list[re.Match[str]], old_lines: SummaryLines, new_lines: SummaryLines
) -> QuotationResult:
    new_matches = [
        (output, line, lengths) for output, line in new_lines if (lengths := match_value_lengths(pairs, line))
    ]
    valid_names = {output.name for output, _, _ in new_matches}
    changed = [
        (output, line, lengths)
        for output, line in old_lines
        if output.name not in valid_names and (lengths := match_value_lengths(pairs, line))
    ]
    last_value_start = pairs[-1].start(2)
    if not changed:
        if new_matches:
            output, _, lengths = new_matches[0]
            lines = tuple((output.name, line) for output, line, _ in new_matches)
            return QuotationResult(output.name, start, last_value_start + lengths[-1], printed_lines=lines)
        end = last_value_start + len(pairs[-1][2].rstrip('.,;`"”}'))
        output, line = (new_lines or old_lines)[0]
        if new_lines:
            return QuotationResult(output.name, start, end, is_stale=True, replacements=(line,))
        return QuotationResult(output.name, start, end, is_stale=True, old_output=line)
    output, line, lengths = changed[0]
    end = last_value_start + lengths[-1]
    replacements = tuple(new_line for new_output, new_line in new_lines if new_output.name == output.name)
    edit = None
    if len(old_lines) == len(replacements) == 1 and output.change.new:
        replacement = format_pairs(text, start, pairs, lengths, line, replacements[0])
        edit = text.make_edit(start, end, replacement) if replacement else None
    edits = (edit,) if edit else ()
    return QuotationResult(
        output.name, start, end, is_stale=True, replacements=replacements[:5], old_output=line, edits=edits
    )


def format_pairs(
    text: ProseText, start: int, pairs: list[re.Match[str]], lengths: list[int], old_line: str, new_line: str
) -> str | None:
    """Return the quotation at `start` with the values of `new_line`, or None if that is ambiguous."""
    old, new = parse_pairs(old_line), parse_pairs(new_line)
    keys = [normalize_text(pair[1]) for pair in pairs]
    if keys == list(old) != list(new):  # The whole line is quoted, and its keys changed.
        quoted = text.view[start : pairs[-1].start(2) + lengths[-1]]
        return format_replacement(quoted, old_line, new_line, text.is_latex, is_inline=True)
    parts: list[str] = []
    for pair, key, length in zip(pairs, keys, lengths, strict=True):
        if key not in new:
            return None
        value = format_replacement(pair[2][:length], old[key], new[key], text.is_latex, is_inline=True)
        if value is None:
            return None
        parts += text.view[start : pair.start(2)], value
        start = pair.start(2) + length
    return "".join(parts)

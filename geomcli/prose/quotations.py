"""Check the quotations of a text against the outputs, and attach edits where the fix is unambiguous."""

from collections.abc import Sequence
from itertools import islice

from geomcli.core.edits import Edit
from geomcli.prose.adjacent_lines import check_adjacent_lines
from geomcli.prose.alignment import NO_ROW
from geomcli.prose.line_index import MAX_CANDIDATE_ROWS, ScopedLineIndex
from geomcli.prose.line_order import list_conflicting_lines, mark_nonadjacent_lines
from geomcli.prose.outputs import ChapterOutput
from geomcli.prose.results import Quotation, QuotationResult
from geomcli.prose.rewrite import BlockMatch, get_replacement_lines, plan_edits
from geomcli.prose.search import find_quotations
from geomcli.prose.summaries import check_summaries
from geomcli.prose.text import ProseText
from geomcli.prose.tokens import LineKey, parse_key, parse_values

MAX_BLOCK_LINES = 2000  # A longer block is matched in parts.


def check_quotations(text: ProseText, index: ScopedLineIndex) -> list[QuotationResult]:
    """Return a result for each quotation in `text` that is not exempt, sorted by offset."""
    blocks = list(find_quotations(text, index))
    quotations = [quotation for block in blocks for quotation in block]
    matched_rows = {text.find_row(quotation.start) for quotation in quotations if quotation.is_standalone}
    # A value that contains a space truncates the SUMMARY pairs, so a longer whole-line match wins.
    end_by_start = {quotation.start: quotation.end for quotation in quotations}
    summaries = check_summaries(text, index, matched_rows)
    results = [result for result in summaries if result.end >= end_by_start.get(result.start, 0)]
    summary_offsets = {offset for result in results for offset in range(result.start, result.end)}

    def needs_check(quotation: Quotation) -> bool:
        return quotation.start not in summary_offsets and not text.is_exempt(quotation.start)

    blocks = [remaining for block in blocks if (remaining := list(filter(needs_check, block)))]
    reworded = [
        result for block in blocks for result in check_adjacent_lines(text, block, index, matched_rows)
    ]
    reworded_rows = {text.find_row(result.start) for result in reworded}
    results += reworded
    for block in blocks:
        adjacent_rows = text.find_row(block[0].start) - 1, text.find_row(block[-1].start) + 1
        results += check_block(text, block, index, is_complete=reworded_rows.isdisjoint(adjacent_rows))
    results = [result for result in results if not text.is_exempt(result.start)]
    return sorted(results, key=lambda result: result.start)


def check_block(
    text: ProseText, block: list[Quotation], index: ScopedLineIndex, is_complete: bool
) -> list[QuotationResult]:
    """Return a result for each line of `block`.

    Edits are kept only if `is_complete` and every stale line has one, so no block is partly rewritten.
    """
    results: list[QuotationResult] = []
    while len(results) < len(block):
        results += check_block_prefix(text, block[len(results) : len(results) + MAX_BLOCK_LINES], index)
    if len(block) > 1 and not any(result.edits for result in results):
        mark_nonadjacent_lines(block, results, index)
        if not any(result.is_stale for result in results):
            mark_wrong_continuation(block, results, index)
    if is_complete and all(result.edits for result in results if result.is_stale):
        return results
    return attach_edits(results, None)


def mark_wrong_continuation(
    block: list[Quotation], results: list[QuotationResult], index: ScopedLineIndex
) -> None:
    """Mark the line after the longest printed prefix of `block`, if the output has other values there."""
    matches = find_longest_matches(block, index, is_old=False)
    length = get_match_length(matches)
    if not 2 <= length < len(block) or len(matches) == MAX_CANDIDATE_ROWS:
        return
    quotation = block[length]
    starts_other_excerpt = get_match_length(find_longest_matches(block[length:], index, is_old=False)) > 1
    if starts_other_excerpt or quotation.template == block[length - 1].template:
        return
    conflicts = [list_conflicting_lines(output, rows[-1], 1, quotation.key) for output, rows in matches]
    if all(conflicts) and conflicts[0]:
        results[length] = quotation.make_stale_result(matches[0].output.name, (conflicts[0][0].strip(),))


def find_longest_matches(
    block: Sequence[Quotation], index: ScopedLineIndex, is_old: bool
) -> list[BlockMatch]:
    """Return the occurrences of the longest prefix of `block` in the old or the new outputs."""
    starts = (
        (output, row)
        for output, rows in index.find_by_key(block[0].key).items()
        for row in (rows.old if is_old else rows.new)
    )
    matches = []
    for output, first_row in islice(starts, MAX_CANDIDATE_ROWS):
        lines = output.get_lines(is_old)
        nonblank_rows = (row for row in range(first_row + 1, len(lines)) if lines[row])
        rows = [first_row]
        for quotation, row in zip(block[1:], nonblank_rows, strict=False):
            if parse_key(lines[row]) != quotation.key:
                break
            rows.append(row)
        matches.append(BlockMatch(output, rows))
    max_length = get_match_length(matches)
    return [match for match in matches if len(match.rows) == max_length]


def get_match_length(matches: list[BlockMatch]) -> int:
    """Return the row count of the longest of `matches`, or 0 if there are none."""
    return max((len(match.rows) for match in matches), default=0)


def check_block_prefix(
    text: ProseText, block: list[Quotation], index: ScopedLineIndex
) -> list[QuotationResult]:
    """Check the longest prefix of `block` that is contiguous in an output, or else its first line."""
    new_matches = find_longest_matches(block, index, is_old=False)
    has_changes = any(output.is_changed for output in index.find_by_key(block[0].key))
    old_matches = find_longest_matches(block, index, is_old=True) if has_changes else new_matches
    if not old_matches and not new_matches:
        return [check_unmatched_line(block[0], index)]
    length = get_match_length(old_matches + new_matches)
    old_matches = [match for match in old_matches if len(match.rows) == length]
    new_matches = [match for match in new_matches if len(match.rows) == length]
    quotations = block[:length]
    old_outputs = [match.output for match in old_matches]
    new_outputs = [match.output for match in new_matches]
    changed = [
        match for match in old_matches if new_outputs.count(match.output) < old_outputs.count(match.output)
    ]
    if length == 1 and not changed and index.is_line_changed(block[0].key):
        # The line occurs more than MAX_CANDIDATE_ROWS times, so the counts above are truncated.
        changed = [match for match in old_matches if match.output.is_changed][:1]
    if not changed:
        chapter_name = (new_outputs or old_outputs)[0].name
        results = [
            quotation.make_valid_result(chapter_name, index.list_printed_lines(quotation.key))
            for quotation in quotations
        ]
        return attach_edits(results, plan_whitespace_edits(text, quotations, old_matches))
    replacements = {tuple(get_replacement_lines(match) or ()) for match in old_matches}
    is_certain = len(set(old_outputs)) == len(replacements) == 1 and not new_matches
    can_rewrite = is_certain and all(quotation.is_delimited for quotation in quotations)
    edits = plan_edits(text, quotations, changed[0]) if can_rewrite else None
    results = [
        check_changed_line(quotation, changed[0].output, row, index)
        for quotation, row in zip(quotations, changed[0].rows, strict=True)
    ]
    return attach_edits(results, edits)


def plan_whitespace_edits(
    text: ProseText, quotations: list[Quotation], old_matches: list[BlockMatch]
) -> list[Edit] | None:
    """Return edits for valid `quotations` whose output changed only in spacing, to keep a table aligned."""
    if len(old_matches) != 1 or not old_matches[0].output.is_changed:
        return None
    if list_replacement_keys(old_matches[0]) != [quotation.key for quotation in quotations]:
        return None
    return plan_edits(text, quotations, old_matches[0])


def list_replacement_keys(match: BlockMatch) -> list[LineKey]:
    return [parse_key(line) for line in get_replacement_lines(match) or () if line]


def attach_edits(results: list[QuotationResult], edits: list[Edit] | None) -> list[QuotationResult]:
    """Set the same `edits` on all `results` of a block. The writer deduplicates them."""
    shared_edits = tuple(edits or ())
    return [result._replace(edits=shared_edits) for result in results]


def check_changed_line(
    quotation: Quotation, output: ChapterOutput, row: int, index: ScopedLineIndex
) -> QuotationResult:
    """Check `quotation`, which equals the old `row` of `output`, in a block that changed."""
    mapped_row = output.alignment.map_row(row)
    aligned_row = output.alignment.aligned_rows[row]
    occurrences = index.find_by_key(quotation.key)[output]
    is_unchanged = mapped_row is not None and parse_key(output.new_lines[mapped_row]) == quotation.key
    if is_unchanged or len(occurrences.new) >= len(occurrences.old):
        return quotation.make_valid_result(output.name, index.list_printed_lines(quotation.key))
    replacements: tuple[str, ...] = () if aligned_row == NO_ROW else (output.new_lines[aligned_row].strip(),)
    if mapped_row is None and not occurrences.new:
        replacements = check_unmatched_line(quotation, index).replacements or replacements
    return quotation.make_stale_result(output.name, replacements, output.old_lines[row].strip())


def check_unmatched_line(quotation: Quotation, index: ScopedLineIndex) -> QuotationResult:
    """Return a stale result that suggests the line with the same template and the most equal values."""

    def count_equal_values(location: tuple[ChapterOutput, int]) -> int:
        output, row = location
        pairs = zip(parse_values(output.new_lines[row]), quotation.values, strict=False)
        return sum(printed == quoted for printed, quoted in pairs)

    if nearest := max(index.find_new_rows(quotation.template), key=count_equal_values, default=None):
        output, row = nearest
        return quotation.make_stale_result(output.name, (output.new_lines[row].strip(),))
    output, rows = next(iter(index.find_by_template(quotation.template).items()))  # only an old line
    return quotation.make_stale_result(output.name, (), output.old_lines[rows.old[0]].strip())

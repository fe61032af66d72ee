"""Find the quotations of a text. This module matches standalone lines; `inline_search` matches the rest."""

import re
from collections.abc import Iterator

from geomcli.prose.inline_search import CONTEXT_CHARACTERS, find_inline_quotations, find_search_ranges
from geomcli.prose.line_index import ScopedLineIndex
from geomcli.prose.output_blocks import find_output_blocks
from geomcli.prose.results import Quotation
from geomcli.prose.text import ProseText, is_blank
from geomcli.prose.tokens import (
    TOKEN_PATTERN,
    LineTemplate,
    count_words,
    is_distinctive,
    list_words,
    make_key,
    parse_template,
)

PREFIX_CHARACTERS = frozenset(">#%/|*-;:.=!<\ufeff")  # markup that may precede a quoted line
MAX_PREFIX_TOKENS = 8
MIN_WORDLESS_BLOCK_VALUES = 3
CODE_LINE = re.compile(
    r"(?i)\b(?:python|py|julia|matlab|toml|ini|lstlisting|minted|code-block)\b"
    r"|^\s*(?:import|from|def|for|if|>>>) "
    r"|\w\(.*\)[;:]?\s*$|^\s*[\w.]+ *[-+*/]?= *\S"
)
PARAGRAPH_LINE = re.compile(r"[^\W\d]\S*(?: +\S+){2,}[^:\s]\s*")


def find_quotations(text: ProseText, index: ScopedLineIndex) -> Iterator[list[Quotation]]:
    """Yield each block of standalone quotations, and each inline quotation as a block of one."""
    candidate_rows = list(index.book_index.paragraph_filter.list_candidate_rows(text.lines))
    standalone: dict[int, Quotation] = {}  # by row
    enclosed = dict.fromkeys(find_enclosed_rows(text, index))
    for row in *candidate_rows, *find_wordless_rows(text, index), *enclosed:
        if row not in standalone and (quotation := match_standalone_line(text, row, index)):
            standalone[row] = quotation
            # Lines of numbers have no indexed word, so they are found from an adjacent match.
            for direction in -1, 1:
                add_adjacent_matches(text, row, direction, standalone, index)
    for block in group_blocks(text, standalone, index):
        accepted = {quotation.start: quotation for quotation in filter_block(text, block, index)}
        # The other lines may match by coincidence, so `update` must not rewrite them.
        quotations = [
            accepted.get(quotation.start) or quotation._replace(is_delimited=False)
            for quotation in block
            if quotation.start in accepted
            or text.find_row(quotation.start) in enclosed
            or index.is_bound_and_removed(quotation.key)
        ]
        if quotations:
            yield quotations
    remaining_rows = [row for row in candidate_rows if row not in standalone]
    for rows in find_search_ranges(text, remaining_rows, standalone):
        yield from ([quotation] for quotation in find_inline_quotations(text, rows, index))


def find_wordless_rows(text: ProseText, index: ScopedLineIndex) -> list[int]:
    """Return the rows of `text` that equal an output line without words."""
    printed = index.book_index.wordless_lines
    if not printed:
        return []
    return [row for row, line in enumerate(text.lines) if tuple(line.lstrip(" \t>").split()) in printed]


def find_enclosed_rows(text: ProseText, index: ScopedLineIndex) -> Iterator[int]:
    """Yield the rows of each output block that has a number, and only lines with printed templates."""
    for block in find_output_blocks(text):
        rows = [row for row in block if not is_blank(text.lines[row])]
        if all(match_standalone_line(text, row, index) for row in rows) and any(
            "" in parse_template(text.lines[row]) for row in rows
        ):
            yield from rows


def add_adjacent_matches(
    text: ProseText, start_row: int, direction: int, standalone: dict[int, Quotation], index: ScopedLineIndex
) -> None:
    """Add to `standalone` the consecutive matching rows from `start_row` in `direction`."""
    row = find_nonblank_row(text, start_row, direction)
    while (
        row is not None and row not in standalone and (quotation := match_standalone_line(text, row, index))
    ):
        standalone[row] = quotation
        row = find_nonblank_row(text, row, direction)


def find_nonblank_row(text: ProseText, row: int, direction: int) -> int | None:
    """Return the nearest nonblank row above (`direction` -1) or below (1) `row`, or None."""
    row += direction
    while 0 <= row < len(text.lines) and is_blank(text.lines[row]):
        row += direction
    return row if 0 <= row < len(text.lines) else None


def match_standalone_line(text: ProseText, row: int, index: ScopedLineIndex) -> Quotation | None:
    """Return a quotation if `row`, after any markup prefix, has the template of an output line."""
    line = text.lines[row]
    template = parse_template(line)
    end = len(template) - 2 if template[-2:] == ("\\", "\\") else len(template)  # a LaTeX line break
    is_prompt = line.lstrip().startswith((">>>", "..."))
    for start in range(min(end, MAX_PREFIX_TOKENS)):
        if index.has_template(template[start:end]):
            line_tokens = TOKEN_PATTERN.finditer(
                text.view, text.line_offsets[row], text.line_offsets[row + 1]
            )
            if tokens := list(line_tokens)[start:end]:
                key = make_key(tokens)
                return Quotation(
                    tokens[0].start(), tokens[-1].end(), key, is_standalone=True, is_delimited=True
                )
        if is_prompt or template[start] not in PREFIX_CHARACTERS:
            break
    return None


def is_assignment(template: LineTemplate) -> bool:
    return (
        "=" in template and count_words(template[: template.index("=")]) <= 1 and template[0].isidentifier()
    )


def is_descriptive(template: LineTemplate) -> bool:
    """Return False for a line of numbers or an assignment, which may occur in any code listing."""
    return bool(list_words(template)) and not is_assignment(template)


def is_printed_consecutively(first: LineTemplate, second: LineTemplate, index: ScopedLineIndex) -> bool:
    for output, indices in index.find_by_template(first).items():
        for lines, rows in (output.old_lines, indices.old), (output.new_lines, indices.new):
            for row in *rows[:20], *rows[-20:]:
                if parse_template(next(filter(None, lines[row + 1 : row + 4]), "")) == second:
                    return True
    return False


def is_same_block(text: ProseText, above: Quotation, below: Quotation, index: ScopedLineIndex) -> bool:
    previous_row, row = text.find_row(above.start), text.find_row(below.start)
    templates = above.template, below.template
    if row == previous_row + 1 and all(
        is_descriptive(template) or is_distinctive(template) for template in templates
    ):
        return True
    return find_nonblank_row(text, previous_row, 1) == row and is_printed_consecutively(*templates, index)


def group_blocks(
    text: ProseText, standalone: dict[int, Quotation], index: ScopedLineIndex
) -> Iterator[list[Quotation]]:
    block: list[Quotation] = []
    for row in sorted(standalone):
        if block and not is_same_block(text, block[-1], standalone[row], index):
            yield block
            block = []
        block.append(standalone[row])
    if block:
        yield block


def filter_wordless_block(block: list[Quotation], index: ScopedLineIndex) -> list[Quotation]:
    """Return the printed lines of a matrix or list."""
    printed = [quotation for quotation in block if index.find_by_key(quotation.key)]
    if sum(len(quotation.values) for quotation in printed) < MIN_WORDLESS_BLOCK_VALUES:
        return []
    # The match may be a coincidence, so `update` must not rewrite it.
    return [quotation._replace(is_delimited=False) for quotation in printed]


def filter_block(text: ProseText, block: list[Quotation], index: ScopedLineIndex) -> list[Quotation]:
    """Return the lines of `block` that count as quotations."""
    templates = {quotation.template for quotation in block}
    if not any(map(list_words, templates)):
        block = filter_wordless_block(block, index)
    elif len(block) == 1 and not is_distinctive(block[0].template):
        # A heading or an exercise may equal a short line by coincidence, so `update` must not rewrite it.
        block = [block[0]._replace(is_delimited=False)] if index.is_labeled_value(block[0].key) else []
    if not block:
        return []
    first_row, last_row = text.find_row(block[0].start), text.find_row(block[-1].start)
    rows = find_nonblank_row(text, first_row, -1), find_nonblank_row(text, last_row, 1)
    if not any(map(is_descriptive, templates)):
        # A block of assignments is code if it is near code or the start of a listing.
        nearby_lines = [
            text.lines[row]
            for row, boundary in zip(rows, (first_row, last_row), strict=True)
            if row is not None and abs(row - boundary) <= 3
        ]
        if any(CODE_LINE.search(line[: 2 * CONTEXT_CHARACTERS]) for line in nearby_lines):
            return []
    adjacent_lines = [
        text.lines[row] for row in rows if row in (first_row - 1, last_row + 1) and row is not None
    ]
    is_single_unindented_line = len(block) == 1 and block[0].start == text.line_offsets[first_row]
    if is_single_unindented_line and any(map(PARAGRAPH_LINE.fullmatch, adjacent_lines)):
        return [block[0]._replace(is_delimited=False)]  # It is one line of a wrapped sentence.
    return block

"""Index the output lines by template, once for all texts, so that searching takes linear time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from geomcli.prose.outputs import ChapterOutput
from geomcli.prose.prefilter import ParagraphFilter
from geomcli.prose.records import normalize_line
from geomcli.prose.results import ChapterLines
from geomcli.prose.text import ProseText
from geomcli.prose.tokens import (
    LineKey,
    LineTemplate,
    LineValues,
    has_words,
    is_summary,
    list_words,
    parse_template,
    parse_values,
)

MAX_INLINE_TOKENS = 300  # A longer output line is matched only as a standalone line.
MAX_CANDIDATE_ROWS = 100


class RowIndices(NamedTuple):
    """The rows at which a line occurs in the old and the new version of one output."""

    old: list[int]
    new: list[int]


RowsByOutput = dict[ChapterOutput, RowIndices]


class LineIndex:
    """The lines of `outputs` that `texts` could quote."""

    def __init__(self, outputs: Iterable[ChapterOutput], texts: Iterable[ProseText]) -> None:
        # A chunk is a whitespace-delimited part of a text.
        self.chunk_counts = chunk_counts = Counter[str]()
        for text in texts:
            for start in range(0, len(text.lines), 1000):
                chunk_counts.update("".join(text.lines[start : start + 1000]).split())
        templates_by_chunk = {chunk: parse_template(chunk) for chunk in chunk_counts}
        self.word_counts: Counter[str] = Counter()
        for chunk, template in templates_by_chunk.items():
            for word in list_word_variants(template):
                self.word_counts[word] += chunk_counts[chunk]

        self.rows_by_template: dict[LineTemplate, RowsByOutput] = {}
        self.summary_rows: RowsByOutput = {}
        self.wordless_lines: set[tuple[str, ...]] = set()
        for output in outputs:
            self.add_output(output)

        self.paragraph_filter = ParagraphFilter(self.rows_by_template, templates_by_chunk, self.word_counts)
        self.lengths_by_prefix = self.group_lengths_by_prefix()
        self.group_by_values = cache(self.group_by_values)  # type: ignore[method-assign]

    def add_output(self, output: ChapterOutput) -> None:
        for version, lines in enumerate(output.versions):
            for row, line in enumerate(lines):
                template = parse_template(line)
                if is_summary(template):
                    get_or_create_rows(self.summary_rows, output)[version].append(row)
                if line and not has_words(template) and line.split(None, 1)[0] in self.chunk_counts:
                    self.wordless_lines.add(tuple(line.split()))
                if template in self.rows_by_template or self.could_be_quoted(template):
                    rows_by_output = self.rows_by_template.setdefault(template, {})
                    get_or_create_rows(rows_by_output, output)[version].append(row)

    def could_be_quoted(self, template: LineTemplate) -> bool:
        """Return whether every word of `template` occurs in a text. Other templates are not stored."""
        return bool(template) and all(word in self.word_counts for word in list_words(template))

    def group_lengths_by_prefix(self) -> dict[LineTemplate, list[int]]:
        """Map the first two tokens of the templates that may be inline to their lengths, descending."""
        lengths: dict[LineTemplate, set[int]] = {}
        for template in self.rows_by_template:
            if len(template) <= MAX_INLINE_TOKENS and has_words(template):
                lengths.setdefault(template[:2], set()).add(len(template))
        return {prefix: sorted(group, reverse=True) for prefix, group in lengths.items()}

    def group_by_values(self, template: LineTemplate) -> dict[LineValues, RowsByOutput]:
        groups: dict[LineValues, RowsByOutput] = {}
        for output, rows in self.rows_by_template.get(template, {}).items():
            for version, lines in enumerate(output.versions):
                for row in rows[version]:
                    rows_by_output = groups.setdefault(parse_values(lines[row]), {})
                    get_or_create_rows(rows_by_output, output)[version].append(row)
        return groups


def list_word_variants(template: LineTemplate) -> list[str]:
    """Return the words of `template`, and the lowercase form of each that may start a sentence."""
    words = list_words(template)
    return words + [word.lower() for word in words if word.istitle()]


def get_or_create_rows(rows_by_output: RowsByOutput, output: ChapterOutput) -> RowIndices:
    if output not in rows_by_output:
        old_rows: list[int] = []
        # An unchanged output shares one list between both versions.
        rows_by_output[output] = RowIndices(old_rows, [] if output.is_changed else old_rows)
    return rows_by_output[output]


class ScopedLineIndex:
    """A view of `book_index` restricted to `outputs`, those of the chapters that list one text."""

    def __init__(self, book_index: LineIndex, outputs: Sequence[ChapterOutput]) -> None:
        self.book_index = book_index
        self.outputs = {output: rank for rank, output in enumerate(outputs)}
        self.find_by_template = cache(self.find_by_template)  # type: ignore[method-assign]
        self.find_by_key = cache(self.find_by_key)  # type: ignore[method-assign]

    def filter_outputs(self, rows_by_output: RowsByOutput) -> RowsByOutput:
        """Return the items of `rows_by_output` that are in scope, in the order of `self.outputs`."""
        outputs = sorted(rows_by_output.keys() & self.outputs.keys(), key=self.outputs.__getitem__)
        return {output: rows_by_output[output] for output in outputs}

    def find_by_template(self, template: LineTemplate) -> RowsByOutput:
        return self.filter_outputs(self.book_index.rows_by_template[template])

    def has_template(self, template: LineTemplate) -> bool:
        return template in self.book_index.rows_by_template and bool(self.find_by_template(template))

    def find_by_key(self, key: LineKey) -> RowsByOutput:
        template, values = key
        return self.filter_outputs(self.book_index.group_by_values(template).get(values, {}))

    def is_line_changed(self, key: LineKey) -> bool:
        """Return whether a chapter prints the line `key` fewer times than before."""
        return any(len(rows.new) < len(rows.old) for rows in self.find_by_key(key).values())

    def is_labeled_value(self, key: LineKey) -> bool:
        """Return whether the line `key` has a word and a value, and is or was printed."""
        template, values = key
        return bool(values and has_words(template) and self.find_by_key(key))

    def is_bound_and_removed(self, key: LineKey) -> bool:
        return any(not output.change.new for output in self.find_by_key(key))

    def list_printed_lines(self, key: LineKey) -> ChapterLines:
        locations = iterate_new_rows(self.find_by_key(key))
        return tuple((output.name, normalize_line(output.new_lines[row])) for output, row in locations)

    def find_new_rows(self, template: LineTemplate) -> Iterator[tuple[ChapterOutput, int]]:
        """Yield up to `MAX_CANDIDATE_ROWS` rows of the new outputs that have `template`."""
        return iterate_new_rows(self.find_by_template(template) if self.has_template(template) else {})


def iterate_new_rows(rows_by_output: RowsByOutput) -> Iterator[tuple[ChapterOutput, int]]:
    """Yield the first `MAX_CANDIDATE_ROWS` new rows of `rows_by_output`, each with its output."""
    locations = ((output, row) for output, rows in rows_by_output.items() for row in rows.new)
    return islice(locations, MAX_CANDIDATE_ROWS)

"""The records that the prose searches and checks return."""

from typing import NamedTuple

from geomcli.core.edits import Edit
from geomcli.prose.tokens import LineKey, LineTemplate, LineValues

type ChapterLines = tuple[tuple[str, str], ...]  # each line with the name of its chapter


class QuotationResult(NamedTuple):
    chapter_name: str
    start: int
    end: int
    is_stale: bool = False
    replacements: tuple[str, ...] = ()  # the corresponding or most similar current output
    old_output: str | None = None  # the old or bound line that it matches, if it is stale
    edits: tuple[Edit, ...] = ()  # the edits that fix it
    printed_lines: ChapterLines = ()  # the lines that it matches, if it is valid


class Quotation(NamedTuple):
    """A span of a text that matches the template of an output line."""

    start: int
    end: int
    key: LineKey
    is_standalone: bool  # on a line of its own
    is_delimited: bool  # standalone, or in backticks or quotes; required for a rewrite

    @property
    def template(self) -> LineTemplate:
        return self.key[0]

    @property
    def values(self) -> LineValues:
        return self.key[1]

    def make_valid_result(self, chapter_name: str, printed_lines: ChapterLines) -> QuotationResult:
        return QuotationResult(chapter_name, self.start, self.end, printed_lines=printed_lines)

    def make_stale_result(
        self, chapter_name: str, replacements: tuple[str, ...], old_output: str | None = None
    ) -> QuotationResult:
        return QuotationResult(chapter_name, self.start, self.end, True, replacements, old_output)

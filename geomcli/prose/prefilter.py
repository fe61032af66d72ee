"""Rejects the paragraphs that cannot contain a quotation, without tokenizing them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from geomcli.prose.tokens import LineTemplate, list_words

IGNORED_TOKENS = frozenset("~$*`\\>#%")  # markup and line prefixes, which a quotation may add
MAX_PARAGRAPH_ROWS = 100  # A longer one is not filtered, so that the time stays linear.
MAX_CHECKED_PHRASES = 100


def make_phrase(template: LineTemplate) -> str:
    """Return a form of `template` that is a substring of the form of any text that quotes it."""
    return "".join([token or "0" for token in template if token not in IGNORED_TOKENS]).lower()


class ParagraphFilter:
    def __init__(
        self,
        templates: Iterable[LineTemplate],
        templates_by_chunk: Mapping[str, LineTemplate],
        word_counts: Counter[str],
    ) -> None:
        """A chunk is a whitespace-delimited part of a text."""
        phrases_by_word = defaultdict(set)  # by the template's rarest word
        for template in templates:
            if words := list_words(template):
                phrases_by_word[min(words, key=word_counts.__getitem__).lower()].add(make_phrase(template))
        self.phrase_by_chunk = {
            chunk: make_phrase(template) for chunk, template in templates_by_chunk.items()
        }
        self.candidates_by_chunk = {
            chunk: candidates
            for chunk, template in templates_by_chunk.items()
            if (
                candidates := [
                    phrases_by_word[word] for word in map(str.lower, template) if word in phrases_by_word
                ]
            )
        }

    def list_candidate_rows(self, lines: list[str]) -> Iterator[int]:
        """Yield the rows that have the rarest word of a template which their paragraph may quote."""
        start = 0
        for _, group in groupby(lines, key=str.isspace):
            paragraph = list(group)
            chunks = "".join(paragraph).split()
            phrase = "".join(map(self.phrase_by_chunk.__getitem__, chunks))
            anchors = {
                chunk
                for chunk in self.candidates_by_chunk.keys() & chunks
                for phrases in self.candidates_by_chunk[chunk]
                if len(paragraph) > MAX_PARAGRAPH_ROWS
                or len(phrases) > MAX_CHECKED_PHRASES
                or any(map(phrase.__contains__, phrases))
            }
            if anchors:
                yield from (
                    row for row, line in enumerate(paragraph, start) if not anchors.isdisjoint(line.split())
                )
            start += len(paragraph)

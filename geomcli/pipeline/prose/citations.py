"""Checks the numbers of one text against the outputs and the lock."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property

from geomcli.pipeline.prose.scope import Scope
from geomcli.prose.bindings import BoundValue
from geomcli.prose.citations import NumberIndex, PrintedNumber, filter_nearest_cell, is_citation
from geomcli.prose.mentions import MAX_BOUND_LINES, Mention
from geomcli.prose.numbers import CitedNumber, Spelling, get_binding_key, may_be_citation
from geomcli.prose.output_numbers import parse_float
from geomcli.prose.results import ChapterLines
from geomcli.prose.text import ProseText
lazy from geomcli.prose.suggestions import LineSuggester, suggest_number

MAX_SUGGESTION_COUNT = 5


class CitationChecker:
    def __init__(
        self, scope: Scope, get_index: Callable[[], NumberIndex], suggest_line: LineSuggester
    ) -> None:
        """`get_index` returns the numbers of all the chapters that list a text."""
        self.scope = scope
        self.get_index = get_index
        self.suggest_line = suggest_line
        self.find_matches = cache(self.find_matches)  # type: ignore[method-assign]
        self.find_broken_values = cache(scope.find_broken_values)

    @cached_property
    def own_index(self) -> NumberIndex:
        return NumberIndex([self.scope.own_output] if self.scope.own_output else [])

    def find_matches(self, spelling: Spelling) -> list[PrintedNumber]:
        own, listing = self.scope.own_output, self.scope.listing_outputs
        matches = self.get_index().find_matches(spelling, listing) if listing else []
        return (
            matches + self.own_index.find_matches(spelling, [own]) if own and own not in listing else matches
        )

    def list_citations(self, text: ProseText, name: str, quotations: Sequence[Mention]) -> Iterator[Mention]:
        """Yield a mention for each number outside `quotations` that is, was or could be a citation."""
        starts = [quotation.start for quotation in quotations]
        results: dict[tuple[Spelling, int], Mention | None] = {}

        def check_number(number: CitedNumber) -> Mention | None:
            arguments = number.spelling, bisect_right(text.step_starts, number.start)
            if arguments not in results:
                results[arguments] = self.check_spelling(text, name, *arguments)
            mention = results[arguments]
            return mention and mention._replace(start=number.start, end=number.end)

        for number in text.numbers:
            if (index := bisect_right(starts, number.start)) and quotations[index - 1].end > number.start:
                continue
            mention = check_number(number)
            if number.parts and (not mention or mention.status == "unprinted"):
                parts = list(filter(None, map(check_number, number.parts)))
                if any(part.status != "unprinted" for part in parts):
                    yield from parts
                    continue
            if mention:
                yield mention

    def check_spelling(
        self, text: ProseText, name: str, spelling: Spelling, next_step: int
    ) -> Mention | None:
        scope, key = self.scope, (name, get_binding_key(spelling))
        is_bound = scope.index.is_bound(key)
        bindings = scope.index.lock.bindings
        broken = self.find_broken_values(spelling)
        if key not in bindings and may_be_citation(spelling):
            broken = [*broken, *scope.find_moved_values(spelling)]
        if not (is_bound or broken or may_be_citation(spelling)):
            return None
        mention = Mention("citation", text, 0, 0, key, "ignored")
        stale = [value for value in broken if not value.is_relabelled(bindings[value.bound.key])]
        if scope.is_ignored(key, is_stale=bool(stale)):
            return mention
        matches = self.find_matches(spelling)
        lines = self.select_lines(spelling, next_step, matches, is_bound)
        if stale:
            return self.create_stale_mention(
                mention._replace(printed_lines=lines), spelling, stale, bool(matches)
            )
        if lines:
            status = "unbound" if broken else scope.get_binding_status(key)
            names = tuple(dict.fromkeys(chapter_name for chapter_name, _ in lines))
            return mention._replace(status=status, chapter_names=names, printed_lines=lines)
        return mention._replace(status="unprinted") if spelling.is_distinctive and not matches else None

    def select_lines(
        self, spelling: Spelling, next_step: int, matches: list[PrintedNumber], is_bound: bool
    ) -> ChapterLines:
        """Return the lines to bind. A number that has been bound stays a citation while it is printed."""
        if not is_bound and not is_citation(spelling, matches):
            return ()
        own = [number for number in matches if number.output is self.scope.own_output]
        nearest = filter_nearest_cell(spelling, next_step, own) or (own if is_bound else [])
        lines: list[tuple[str, str]] = []
        selected = *nearest, *(number for number in matches if number.output is not self.scope.own_output)
        for output, line in dict.fromkeys((number.output, number.line) for number in selected):
            lines += [(output.name, line)] * min(output.records.line_counts[line], MAX_BOUND_LINES)
        return tuple(lines)

    def create_stale_mention(
        self, mention: Mention, spelling: Spelling, stale: list[BoundValue], is_printed: bool
    ) -> Mention:
        stale_lines: dict[tuple[str, str], int] = {}
        new_values: dict[float, str] = {}
        replacements = set()
        for value in stale:
            line = value.bound.line
            output = self.scope.choose_output(line, value.outputs)
            stale_lines[output.name, line] = max(
                value.bound.copy_count, stale_lines.get((output.name, line), 0)
            )
            new = suggest_number(line, value.field, self.suggest_line(output, line, value.field))
            if new:
                new_values.setdefault(parse_float(new.text), new.text)
            replacements.add(
                spelling.format_replacement(value.literal, new.text) if new and new.is_certain else None
            )
        # If the value is still printed, the sentence may mean that line, or may have been corrected already.
        replacement = replacements.pop() if len(replacements) == 1 and not is_printed else None
        return mention._replace(
            status="stale",
            chapter_names=tuple(dict.fromkeys(name for name, _ in stale_lines)),
            stale_lines=tuple(line for line, count in stale_lines.items() for _ in range(count)),
            old_value=stale[0].literal,
            new_values=tuple(new_values.values())[: 1 if replacement else MAX_SUGGESTION_COUNT],
            replacement=replacement,
        )

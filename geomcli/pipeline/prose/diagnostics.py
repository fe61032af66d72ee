"""Converts mentions into the diagnostics, counts and edits of each chapter."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from geomcli.core.diagnostics import (
    ComparedItem,
    Diagnostic,
    Location,
    OutdatedLock,
    StaleProse,
    Unchecked,
    UnreadBlock,
    convert_file_error,
)
from geomcli.core.file_names import LOCK_NAME
from geomcli.pipeline.findings import ProseFindings
from geomcli.pipeline.prose.checker import ProseChecker
from geomcli.prose.mentions import Mention
from geomcli.prose.numbers import parse_spelling
from geomcli.prose.text import ProseText
from geomcli.prose.tokens import parse_key

UNCERTAIN_REWRITE = "update rewrites a quotation only when it is set apart and its new line is certain."
LINE_NOT_PRINTED = "No chapter prints this line here. Fix it, or list a part of it under not_quotations."
NUMBER_NOT_PRINTED = "No chapter prints this number. Fix it, or list a part of its line under not_quotations."


def get_location(mention: Mention) -> Location:
    return Location(mention.text.file.path, mention.text.find_line_number(mention.start))


class MentionReporter:
    def __init__(
        self, checker: ProseChecker, lists_compared: bool = False, requires_bindings: bool = False
    ) -> None:
        self.checker = checker
        self.lists_compared = lists_compared
        self.requires_bindings = requires_bindings
        self.entries = {text: entry for entry, text in checker.texts.items()}
        self.list_default_names = cache(self.list_default_names)  # type: ignore[method-assign]

    def group_by_chapter(self, mentions: Sequence[Mention]) -> dict[str, list[Mention]]:
        """Assign each mention to the first chosen chapter that it concerns. Drop it if there is none."""
        groups = defaultdict(list)
        for mention in mentions:
            names = mention.chapter_names or self.list_default_names(mention.text)
            if name := next((name for name in names if name in self.checker.chapter_names), None):
                groups[name].append(mention)
        return groups

    def list_default_names(self, text: ProseText) -> list[str]:
        """Return the first chosen chapter that lists `text`, preferring one with `every_number`."""
        checker = self.checker
        names = checker.get_chapter_names(self.entries[text].groups)
        strict = (n for n in names if n in checker.chapter_names and checker.library.chapters[n].every_number)
        return list(filter(None, [next(strict, None), *names[:1], self.entries[text].owner_name]))

    def report_chapters(self, mentions: Sequence[Mention]) -> dict[str, ProseFindings]:
        groups, errors = self.group_by_chapter(mentions), self.checker.text_errors
        quoted_rows = {
            (m.text, m.text.find_row(m.start)): m.chapter_names for m in mentions if m.kind == "quotation"
        }
        return {
            name: ProseFindings((convert_file_error(errors[name]),))
            if name in errors
            else self.report_chapter(name, groups.get(name, []), quoted_rows)
            for name in self.checker.chapter_names
        }

    def report_chapter(
        self, name: str, mentions: list[Mention], quoted_rows: dict[tuple[ProseText, int], tuple[str, ...]]
    ) -> ProseFindings:
        diagnostics: list[Diagnostic] = []
        if name not in self.checker.output_errors:  # Otherwise its own check reports the cause.
            diagnostics += filter(None, (self.diagnose_mention(name, mention) for mention in mentions))
            if self.requires_bindings and not self.checker.output_changes.keys() & {name}:
                diagnostics += report_unbound(mentions)
        # The lines of a block share one tuple of edits.
        edits = {id(mention.edits): mention.edits for mention in mentions}
        return ProseFindings(
            tuple(diagnostics),
            tuple(self.list_unchecked(name, mentions)),
            sum(mention.kind == "quotation" and mention.status != "ignored" for mention in mentions),
            frozenset(self.find_quoting_blocks(name, quoted_rows)),
            tuple(edit for group in edits.values() for edit in group),
            tuple(list_compared(mentions)) if self.lists_compared else (),
        )

    def is_failure(self, name: str, mention: Mention) -> bool:
        if mention.status == "unprinted" and mention.kind == "citation":
            spelling = parse_spelling(mention.key[1])
            return self.checker.library.chapters[name].every_number and not (spelling and spelling.is_integer)
        return mention.status in ("stale", "unprinted")

    def diagnose_mention(self, name: str, mention: Mention) -> StaleProse | None:
        if not self.is_failure(name, mention):
            return None
        new_values = mention.new_values
        if mention.status == "unprinted" and mention.kind == "citation":
            new_values = self.find_nearest(mention)
        quoted = mention.source_text.replace("\n", " ")
        diagnostic = StaleProse(get_location(mention), mention.kind, quoted, " or ".join(new_values) or None)
        if mention.status == "unprinted":
            return replace(
                diagnostic, hint=LINE_NOT_PRINTED if mention.kind == "quotation" else NUMBER_NOT_PRINTED
            )
        if mention.edits:
            return replace(diagnostic, is_fixable=True)
        output = self.checker.get_output(name)
        if output.is_changed and all(line in output.old_rows_by_line for _, line in mention.stale_lines):
            # It is stale only if the new output is accepted.
            return replace(diagnostic, hint=UNCERTAIN_REWRITE) if mention.kind == "quotation" else None
        return replace(
            diagnostic, old_value=mention.old_value, is_guess=not mention.replacement, is_bound=True
        )

    def find_nearest(self, mention: Mention) -> tuple[str, ...]:
        spelling, scope = parse_spelling(mention.key[1]), self.checker.scopes[self.entries[mention.text]]
        nearest = spelling and self.checker.number_index.find_nearest(spelling, scope.listing_outputs)
        return (nearest,) if nearest else ()

    def list_unchecked(self, name: str, mentions: list[Mention]) -> Iterator[Unchecked]:
        for mention in mentions:
            if mention.status == "ignored":
                yield Unchecked(get_location(mention), f"{LOCK_NAME} ignores {mention.key[1]:.60}")
            elif (
                mention.status == "unprinted"
                and self.entries[mention.text].groups
                and not self.is_failure(name, mention)
            ):
                yield Unchecked(get_location(mention), f"no chapter prints {mention.source_text}")

    def find_quoting_blocks(
        self, name: str, quoted_rows: dict[tuple[ProseText, int], tuple[str, ...]]
    ) -> Iterator[UnreadBlock]:
        """An output fence that belongs to no cell counts as checked if it only quotes other chapters."""
        checker = self.checker
        entry = checker.library.own_entries.get(name)
        if not entry or not entry.groups:
            return
        text, index = checker.texts[entry], checker.get_line_index(checker.scopes[entry])

        def is_quoted(row: int) -> bool:
            matches = index.find_by_key(parse_key(text.lines[row].lstrip(" \t>")))
            names = *quoted_rows.get((text, row), ()), *(o.name for o, rows in matches.items() if rows.new)
            return any(other != name for other in names)

        for block in checker.library.read_document(checker.library.chapters[name])[1].list_quotable_blocks():
            rows = range(text.find_row(block.span.start), text.find_row(block.span.stop - 1) + 1)
            nonblank_rows = [row for row in rows if text.lines[row].strip(" \t\r\n>")]
            if nonblank_rows and all(map(is_quoted, nonblank_rows)):
                yield block


def list_quoted_lines(mentions: list[Mention]) -> Iterator[Location]:
    for mention in mentions:
        if mention.kind == "quotation":
            first, last = map(mention.text.find_line_number, (mention.start, mention.end - 1))
            yield from (Location(mention.text.file.path, line) for line in range(first, last + 1))


def list_compared(mentions: list[Mention]) -> Iterator[ComparedItem]:
    for mention in mentions:
        if mention.status in ("valid", "unbound", "stale"):
            yield ComparedItem(get_location(mention), f"{mention.kind}: {mention.key[1]:.60}")


def report_unbound(mentions: list[Mention]) -> Iterator[OutdatedLock]:
    """Yield one diagnostic for each text, since one command binds all its mentions."""
    groups = defaultdict(list)
    for mention in mentions:
        if mention.status == "unbound":
            groups[mention.text].append(mention)
    for group in groups.values():
        first = min(group, key=lambda mention: mention.start)
        others = f", nor for {len(group) - 1:,} more in this file" if len(group) > 1 else ""
        yield OutdatedLock(
            get_location(first), hint=f"{LOCK_NAME} has no binding for {first.key[1]:.60}{others}."
        )

"""Arranges a command's result into the sections of the page."""

import os
import sys
from collections.abc import Sequence

from geomcli.core.results import CommandResult
from geomcli.report.audit import format_untried_reasons, tabulate_factors
from geomcli.report.html.cards import Card, CardBuilder, Entry
from geomcli.report.html.coverage import summarize_coverage
from geomcli.report.html.templates import render_page
from geomcli.report.report_file import FileReporter
from geomcli.report.terminal import (
    NOTHING_COMPARED,
    TerminalReporter,
    format_interpreters,
    format_known_files,
    format_totals,
)
from geomcli.report.text import format_count


class HtmlReporter(FileReporter):
    signature = b'<meta name="generator" content="geomcli">'

    def __init__(
        self,
        path: str,
        is_full: bool = False,
        command_prefix: Sequence[str] = (),
        selection: Sequence[str] = (),
    ) -> None:
        super().__init__(path)
        # It only formats the rows about the whole command, and writes nothing.
        self.terminal = TerminalReporter(sys.stdout, True, command_prefix, selection)
        self.is_full = is_full

    def render_error(self, command: str, message: str) -> bytes:
        return render_page("error.html", command=command, lines=message.split("\n"))

    def render_result(self, result: CommandResult) -> bytes:
        builder = CardBuilder(self.is_full)
        # Failures come first, so they have priority within the size limit for images.
        chapters = sorted(result.chapters, key=lambda chapter: not chapter.exit_status)
        cards = [*self.list_book_cards(result), *map(builder.build_card, chapters)]
        known = [builder.build_known_card(chapter) for chapter in result.chapters if chapter.known]
        if rows := format_known_files(result):
            known.append(Card("Files", "known", False, "", [Entry(rows)]))
        is_audit = result.command == "audit"  # It compares runs with each other, and no stored output.
        return render_page(
            "report.html",
            command=result.command,
            book_name=os.path.basename(result.root),
            has_failed=bool(result.exit_status),
            verdict=format_verdict(result),
            totals=format_totals(result),
            interpreters=format_interpreters(result.environments),
            next_steps=self.terminal.suggest_next_steps(result),
            failures=[card for card in cards if card.has_failed],
            known=known,
            changes=[card for card in cards if card.entries and not card.has_failed],
            factor_table=tabulate_factors(result.chapters) if is_audit else [],
            factor_notes=format_untried_reasons(result.chapters),
            documents=[] if is_audit else list(map(summarize_coverage, result.chapters)),
        )

    def list_book_cards(self, result: CommandResult) -> list[Card]:
        nothing_compared = [[(NOTHING_COMPARED, "note")]] if result.compared_nothing else []
        groups = (
            ("Orphaned goldens", result.failing_orphans, self.terminal.format_orphans(result)),
            ("Undeclared files", result.undeclared, self.terminal.format_undeclared_files(result)),
            ("Nothing was compared", result.compared_nothing, nothing_compared),
        )
        return [
            Card(name, "book", bool(has_failed), "", [Entry(rows)])
            for name, has_failed, rows in groups
            if rows
        ]


def format_verdict(result: CommandResult) -> str:
    chapters = format_count(len(result.chapters), "chapter")
    if failed_count := sum(bool(chapter.exit_status) for chapter in result.chapters):
        return f"{failed_count:,} of {chapters} failed"
    if result.exit_status:
        return "The book failed the check"
    if written_count := sum(bool(chapter.written_paths) for chapter in result.chapters):
        return f"{written_count:,} of {chapters} updated"
    return f"{chapters} passed"

"""The human-readable report: a line for each chapter as it finishes, then the next steps."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TextIO

from geomcli.core.diagnostics import Diagnostic, OutdatedLock, OutputMismatch, StaleProse
from geomcli.core.file_names import BASELINE_NAME, LOCK_NAME
from geomcli.core.paths import format_path
from geomcli.core.results import ChapterResult, CommandResult, FileChangeKind
from geomcli.core.system import quote_command
from geomcli.report.chapter import (
    COUNT_TEMPLATES,
    MAX_SHOWN_DIAGNOSTICS,
    format_chapter,
    format_chapter_counts,
    format_known,
    format_paths,
    get_status_label,
)
from geomcli.report.diagnostics import format_diagnostic, format_message, format_undeclared
from geomcli.report.text import Row, View, format_count, get_terminal_width, write_rows, write_table
lazy from geomcli.report.audit import format_untried_reasons, tabulate_factors
lazy from geomcli.report.baseline_notes import format_baseline_notes

NOTHING_COMPARED = (
    "Nothing was compared. A chapter must print something, or have an `output` fence after a cell;"
    " update fills in an empty one. A notebook must have been run in Jupyter, and saved with its outputs."
    " Shell transcripts run only with `shell = true`."
)
MAX_SUGGESTED_NAMES = 10
MAX_SUGGESTED_NAMES_LENGTH = 60  # so that the command fits on a line
PLURAL_LABELS = {"differs": "differ", "error": "errors"}


class TerminalReporter:
    def __init__(
        self,
        stream: TextIO,
        is_full: bool = False,
        command_prefix: Sequence[str] = (),
        selection: Sequence[str] = (),
        lists_unchecked: bool = False,
    ) -> None:
        """`command_prefix` starts each suggested command, and `selection` is the chapters' arguments."""
        self.stream = stream
        self.command_prefix = command_prefix
        self.selection = selection
        self.lists_unchecked = lists_unchecked
        self.view = View(None if is_full else get_terminal_width(stream) or View().columns, stream.encoding)

    def report_chapter(self, result: ChapterResult) -> None:
        remarks = [] if result.errors else [format_chapter_counts(result.counts)]
        if result.known:
            remarks.append(format_count(len(result.known), "known failure"))
        if result.written_paths:
            remarks.append("wrote " + format_paths(result.written_paths, self.view))
        remark = "; ".join(filter(None, remarks))
        label = f"{get_status_label(result):<9}", "failure" if result.exit_status else "success"
        rows = format_chapter(result, self.view)
        if self.view.columns is None:
            rows += format_known(result, self.view)
        if self.lists_unchecked:
            rows += [
                format_message(location, f"not compared: {reason}") for location, reason in result.unchecked
            ]
        if rows:
            rows.append([])
        write_rows(self.stream, [[label, (result.name, ""), (remark and f"  ({remark})", "message")], *rows])

    def report_command(self, result: CommandResult) -> None:
        if result.command == "audit":
            write_rows(self.stream, [[]])
            write_table(self.stream, tabulate_factors(result.chapters), gap=1)
            write_rows(self.stream, [[], *format_untried_reasons(result.chapters)])
        rows = [
            *self.format_orphans(result),
            *self.format_undeclared_files(result),
            *(format_known_files(result) if self.view.columns is None else ()),
            *format_interpreters(
                {chapter.python: "" for chapter in result.chapters} | dict(result.environments)
            ),
            *self.suggest_next_steps(result),
        ]
        if result.compared_nothing:
            rows.append([(NOTHING_COMPARED, "note")])
        write_rows(
            self.stream, [*rows, [(format_totals(result), "failure" if result.exit_status else "success")]]
        )

    def format_orphans(self, result: CommandResult) -> list[Row]:
        remaining, pruned, _ = result.orphans
        rows: list[Row] = [[("deleted  ", "success"), (format_path(path), "")] for path in pruned]
        for path in remaining if self.view.columns is None else remaining[:MAX_SHOWN_DIAGNOSTICS]:
            rows.append([("ORPHAN   ", "failure"), (f"{format_path(path)}  (no chapter owns it)", "")])
        if remaining:
            purpose = f"To delete {format_count(len(remaining), 'orphan')}"
            if any(chapter.exit_status for chapter in result.chapters):
                purpose += " once nothing fails"
            rows += self.suggest_command(purpose, "update", "--all", "--prune")
        return rows

    def format_undeclared_files(self, result: CommandResult) -> list[Row]:
        rows: list[Row] = []
        for path in (
            result.undeclared if self.view.columns is None else result.undeclared[:MAX_SHOWN_DIAGNOSTICS]
        ):
            rows += [("CHANGED  ", "failure"), (format_path(path), "")], *format_undeclared(path, result.root)
        if result.discarded:
            rows.append(
                [(f"Discarded new undeclared files: {format_paths(result.discarded, self.view)}", "note")]
            )
        return rows

    def suggest_next_steps(self, result: CommandResult) -> list[Row]:
        rows = self.format_lock_change(result.root, result.lock_change)
        rows += self.format_lock_change(result.root, result.baseline_change, BASELINE_NAME)
        diagnostics = [diagnostic for chapter in result.chapters for diagnostic in chapter.unresolved]
        if any(isinstance(diagnostic, OutdatedLock) for diagnostic in diagnostics):
            rows += self.suggest_command("To update the lock", "lock")
        rows += self.suggest_review(diagnostics, has_pending_outputs=result.command == "update")
        names = [chapter.name for chapter in result.chapters if is_fixable(chapter)]
        if names and result.command == "verify":
            is_short = (
                len(names) <= MAX_SUGGESTED_NAMES and len(" ".join(names)) <= MAX_SUGGESTED_NAMES_LENGTH
            )
            arguments = names if is_short else self.selection
            rows += self.suggest_command("If the new output is right, accept it", "update", *arguments)
        rows += format_baseline_notes(result) if result.command == "baseline" else []
        if result.known_count and result.command == "baseline":
            rows += self.suggest_command("To see the known failures", "verify", "--all", "--full")
        if (count := result.obsolete_entry_count) and not result.exit_status:
            purpose = (
                f"To drop {format_count(count, 'known failure')} that no longer occur{'s' * (count == 1)}"
            )
            rows += self.suggest_command(purpose, "update", *self.selection)
        if result.command == "update" and any(item.is_fixable for c in result.chapters for item in c.known):
            rows += self.suggest_command("To review the known failures", "review")
        return rows + self.suggest_undo() if result.can_undo else rows

    def suggest_review(
        self, diagnostics: Sequence[Diagnostic], has_pending_outputs: bool = False
    ) -> list[Row]:
        if has_pending_outputs and any(
            isinstance(item, OutputMismatch) and item.needs_review for item in diagnostics
        ):
            return self.suggest_command("To review what was not replaced", "review")
        if any(map(is_reviewable_prose, diagnostics)):
            return self.suggest_command("To review the stale prose", "review")
        return []

    def format_lock_change(self, root: str, change: FileChangeKind, name: str = LOCK_NAME) -> list[Row]:
        path = format_path(os.path.join(root, name))
        if change == "created":
            return [[(f"Created {path}. Commit it: ", ""), (quote_command(["git", "add", path]), "command")]]
        return [[(f"{change.capitalize()} {path}.", "")]] if change else []

    def format_prose_failures(self, diagnostics: Sequence[Diagnostic]) -> list[Row]:
        rows = [
            row for item in diagnostics[:MAX_SHOWN_DIAGNOSTICS] for row in format_diagnostic(item, self.view)
        ]
        return rows + self.suggest_review(diagnostics)

    def suggest_undo(self) -> list[Row]:
        return self.suggest_command("To restore the replaced files", "undo")

    def suggest_command(self, purpose: str, *arguments: str) -> list[Row]:
        if not self.command_prefix:
            return []
        return [[(f"{purpose}: ", ""), (quote_command([*self.command_prefix, *arguments]), "command")]]


def is_reviewable_prose(item: Diagnostic) -> bool:
    if isinstance(item, OutputMismatch):
        return item.needs_review and item.kind in ("listing", "reference")
    return isinstance(item, StaleProse) and item.is_bound


def is_fixable(result: ChapterResult) -> bool:
    return not result.errors and any(diagnostic.is_fixable for diagnostic in result.diagnostics)


def format_interpreters(descriptions: Mapping[str, str]) -> list[Row]:
    """`descriptions` is keyed by path, where "" is geomcli's own Python. A description may be empty."""
    texts = (
        ": ".join(filter(None, [path and format_path(path), text])) for path, text in descriptions.items()
    )
    return [[(f"Ran with {text}.", "message")] for text in texts if text]


def format_known_files(result: CommandResult) -> list[Row]:
    return [
        [("known    ", "success"), (f"{entry.document}  ({entry.kind})", "")] for entry in result.known_files
    ]


def format_totals(result: CommandResult) -> str:
    labels = Counter(get_status_label(chapter).lower() for chapter in result.chapters)
    labels["with known failures"] = labels.pop("known", 0)
    labels["orphaned"] = len(result.orphans.remaining)
    labels["undeclared"] = len(result.undeclared)
    statuses = ", ".join(
        f"{count:,} {PLURAL_LABELS.get(label, label) if count > 1 else label}"
        for label, count in labels.items()
        if count
    )
    counts = format_chapter_counts(
        {name: total for name in COUNT_TEMPLATES if (total := result.sum_counts(name))}
    )
    known = format_count(result.known_count, "known failure") if result.known_count else ""
    chapters = format_count(len(result.chapters), "chapter")
    return f"{chapters}: {'; '.join(filter(None, [statuses, known, counts]))} ({result.seconds:.2f} s)"

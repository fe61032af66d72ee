"""Builds a Document from the steps and snapshots that a parser finds."""

import os
from collections import Counter

from geomcli.core.diagnostics import Location, Unchecked, UnreadBlock
from geomcli.core.document import Candidate, Document, ProseView, Snapshot
from geomcli.core.model import Chapter, Program
from geomcli.core.source_text import SourceFile, blank_out, list_offsets, split_universal_lines
from geomcli.formats.syntax.conditions import ALWAYS, DisabledSpan
from geomcli.worker.protocol import SkipCondition, Step


def list_scanned_sources(step: Step) -> list[str]:
    """Return the code that the fork server scans. A condition is a call, which prevents preloading."""
    return [*(f"bool({condition.expression}\n)" for condition in step.skip_conditions), step.source]


class Collector:
    """Accumulates a document's steps in execution order, with their snapshots."""

    def __init__(self, chapter: Chapter, file: SourceFile, *first_steps: Step) -> None:
        self.chapter = chapter
        self.file = file
        self.steps = [*first_steps, Step(chapter.setup, 0, "setup")] if chapter.setup else list(first_steps)
        self.snapshots: list[Snapshot] = []
        self.candidates: list[Candidate] = []
        self.unread: list[UnreadBlock] = []
        self.unchecked: list[Unchecked] = []
        self.counts = Counter(compared_cells=0, unchecked_cells=0, skipped_cells=0)
        self.code_lines: set[int] = set()  # line numbers that the prose view blanks out
        self.marked_lines: set[int] = set()  # line numbers that a prose fix must not edit
        self.disabled_spans: list[DisabledSpan] = []
        self.exception_hints: dict[str, str] = {}  # by step style
        self.scope_count = 0

    def allocate_scope(self) -> int:
        self.scope_count += 1
        return self.scope_count

    def list_skip_conditions(self, line: int) -> list[SkipCondition]:
        """Return the conditions that other tools' directives impose on `line`."""
        return [span.condition for span in self.disabled_spans if line in span.lines]

    def add_enabled_step(self, step: Step) -> int | None:
        """Add `step` and return its index. If it can never run, list it and return None."""
        conditions = (*step.skip_conditions, *self.list_skip_conditions(step.line))
        for condition in conditions:
            if condition.expression == ALWAYS:
                self.add_unchecked(step.line, condition.reason, "skipped_cells")
                return None
        return self.add_step(step._replace(skip_conditions=conditions))

    def add_step(self, step: Step) -> int:
        """Add `step` and return its index."""
        self.steps.append(step)
        return len(self.steps) - 1

    def add_snapshots(self, *snapshots: Snapshot) -> None:
        """Add the snapshots of one cell, and count the cell."""
        self.snapshots += snapshots
        self.counts["compared_cells" if snapshots else "unchecked_cells"] += 1

    def add_unchecked(self, line: int, reason: str, count_name: str = "", cell: int = 0) -> None:
        """List something that is not compared. It does not fail the check."""
        if count_name:
            self.counts[count_name] += 1
        self.unchecked.append(Unchecked(Location(self.file.path, line, cell), reason))

    def add_unread(self, line: int, text: str, hint: str, span: range = range(0)) -> None:
        """Report code or output that belongs to no step. It fails the check."""
        self.unread.append(UnreadBlock(Location(self.file.path, line), text.strip(), span, hint=hint))

    def build_document(self, unfixable_reason: str = "") -> Document:
        import_paths = tuple(dict.fromkeys([self.chapter.cwd, os.path.dirname(self.chapter.source)]))
        python_steps = (step for step in self.steps if step.executor == "python")
        code = tuple(source for step in python_steps for source in list_scanned_sources(step))
        return Document(
            Program("python", (self.chapter.source,), "cells", import_paths, tuple(self.steps), code=code),
            tuple(self.snapshots),
            tuple(dict.fromkeys(self.unread)),  # A block of several groups is collected once for each.
            tuple(sorted(self.unchecked, key=lambda item: item.location)),
            self.counts,
            unfixable_reason,
            self.exception_hints,
            self.build_prose_view,
        )

    def split_lines(self) -> list[str]:
        """Return the file's lines, as line numbers count them."""
        return split_universal_lines(self.file.text or "")

    def build_prose_view(self) -> ProseView:
        lines = self.split_lines()
        offsets = list_offsets(lines)
        view = [
            blank_out(line) if number in self.code_lines else line for number, line in enumerate(lines, 1)
        ]
        step_starts = [offsets[max(step.line - 1, 0)] for step in self.steps]
        return ProseView("".join(view), step_starts, {offsets[number - 1] for number in self.marked_lines})

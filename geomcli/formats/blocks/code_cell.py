"""The block type of a Python cell, with the comments and fences that show its output."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

from geomcli.core.document import Snapshot
from geomcli.core.source_text import BOM
from geomcli.formats.blocks.cell_output import (
    build_error_snapshots,
    build_output_snapshot,
    find_printed_line,
)
from geomcli.formats.blocks.schedule import Entry, Schedule
from geomcli.formats.blocks.text_output import build_candidate, find_text_fence
from geomcli.formats.blocks.unclaimed import report_stray_fence
from geomcli.formats.collector import Collector
from geomcli.formats.marks import make_misplaced_mark_error, parse_code_marks
from geomcli.formats.syntax.block import RESULT_LABELS, Block
from geomcli.formats.syntax.quarto import get_skip_reason, read_cell_options
from geomcli.worker.protocol import Step
lazy from geomcli.formats.blocks import included_code, myst_cell, output_comments
lazy from geomcli.formats.markdown import MarkdownCollector

EXCEPTION_HINT = (
    "If the cell is not meant to run, put <!-- geomcli: skip --> before it."
    " If it is meant to raise, add an `error` fence."
)
CODE_CELL_HINT = (
    "If the cell is not meant to run, tag it `skip-execution`."
    " If it is meant to raise, tag it `raises-exception`."
)
PRINTED_LINE_HINT = "This is not part of the traceback. Move printed output to a preceding `output` fence."
AMBIGUOUS_COMMENT = "the output comment does not end a top-level statement of plain Python"
ONLY_DISPLAYED = "only displayed, because it shows no output and the page has a `code-cell`"


def schedule_blocks(collector: Collector, blocks: Sequence[Block], schedule: Schedule) -> None:
    collector.exception_hints |= {"cell": EXCEPTION_HINT, "code-cell": CODE_CELL_HINT}
    kernel_language = ""
    if any(block.label == "code-cell" for block in blocks):
        kernel_language = myst_cell.find_kernel_language((collector.file.text or "").removeprefix(BOM))
    for block in blocks:
        cell = Cell(cast("MarkdownCollector", collector), block, kernel_language)
        schedule.claim(*cell.results, *filter(None, [cell.text_fence]))
        schedule.add(Entry(block, cell.collect))


class Cell:
    def __init__(self, collector: MarkdownCollector, block: Block, kernel_language: str) -> None:
        """`kernel_language` is empty unless the page is a MyST notebook."""
        self.collector = collector
        self.block = block
        self.kernel_language = kernel_language
        self.results = block.list_result_fences()
        self.text_fence = find_text_fence(collector.chapter, block, self.results)
        self.snapshots: list[Snapshot] = []

    @cached_property
    def comments(self) -> dict[int, output_comments.Comment]:
        prefixes, texts = self.collector.chapter.output_comments, self.block.texts
        has_prefix = any(prefix in text for prefix in prefixes for text in texts)
        return output_comments.find_comments(texts, prefixes) if has_prefix else {}

    @cached_property
    def directives(self) -> dict[str, str]:
        is_myst = self.block.label == "code-cell"
        return myst_cell.parse_cell_directives(self.block, self.kernel_language) if is_myst else {}

    def collect(self, template: Step) -> None:
        collector = self.collector
        self.apply_marks()
        block = self.block
        collector.code_lines.update(block.body_lines)
        if block.is_exempt:
            self.protect_results()
        options = read_cell_options(collector.file.path, block)
        if reason := get_skip_reason(block, options) or self.get_myst_skip_reason():
            self.add_unchecked_cell(f"the cell is {reason}", "skipped_cells")
            return
        texts = block.texts
        if self.has_include():
            try:
                texts = included_code.expand_includes(collector.chapter, block)
            except included_code.UnsupportedIncludeError as error:
                self.add_unchecked_cell(f"the cell is not run, because {error}", "skipped_cells")
                return
            included_text = "\n".join(set(texts) - set(block.texts))
            if any(prefix in included_text for prefix in collector.chapter.output_comments):
                collector.add_unchecked(block.line, "the output comments in the included file")
        outputs, errors = (
            [fence for fence in self.results if fence.label == label] for label in RESULT_LABELS
        )
        for fence in errors[1:]:
            report_stray_fence(collector, fence, "A cell raises at most one exception.")
        step = template._replace(
            source="\n".join(texts) + "\n",
            line=block.body_lines.start if block.body or block.kind == "fence" else block.line,
            style="code-cell" if block.label == "code-cell" else "cell",
            may_raise=bool(errors) or options.get("error", False) or "raises" in self.directives,
        )
        step_index = collector.add_enabled_step(step)
        if step_index is None:
            self.protect_results()
            self.add_unchecked_text_fence("the fence follows a cell that is not run")
        elif block.has_mark("unchecked") or "unchecked" in self.directives:
            self.add_unchecked_cell("the cell is marked unchecked", "unchecked_cells")
        else:
            step_indexes = self.collect_comments(step_index, texts) if self.comments else [step_index]
            self.collect_fences(step_indexes, outputs, errors[:1])

    def apply_marks(self) -> None:
        path, block = self.collector.file.path, self.block
        if code_marks := parse_code_marks(path, block.body_lines.start, block.texts):
            self.block = replace(block, marks=(*block.marks, *code_marks))
        if marks := tuple(mark for mark in self.block.marks if mark.word == "abridged"):
            if not (self.results or self.comments or self.text_fence):
                raise make_misplaced_mark_error(path, marks[0], "before an output")
            self.results = [replace(fence, marks=fence.marks + marks) for fence in self.results]
            if fence := self.text_fence:
                self.text_fence = replace(fence, marks=fence.marks + marks)

    def has_include(self) -> bool:
        block = self.block
        has_syntax = any("-8<-" in text or "include" in text for text in block.texts)
        return has_syntax or block.label == "literalinclude" or "load" in block.options

    def get_myst_skip_reason(self) -> str:
        if "skip" in self.directives:
            return f"disabled by {self.directives['skip']}"
        is_displayed = self.kernel_language and self.block.label != "code-cell"
        return (
            ONLY_DISPLAYED if is_displayed and not (self.results or self.comments or self.text_fence) else ""
        )

    def protect_results(self) -> None:
        self.collector.marked_lines.update(number for fence in self.results for number in fence.body_lines)

    def add_unchecked_cell(self, reason: str, count_name: str) -> None:
        self.collector.add_unchecked(self.block.line, reason, count_name)
        self.add_unchecked_text_fence("the fence follows a cell that is not compared")

    def add_unchecked_text_fence(self, reason: str) -> None:
        if fence := self.text_fence:
            self.collector.add_unchecked(fence.line, reason)
            if fence.is_exempt:
                self.collector.marked_lines.update(fence.body_lines)

    def collect_comments(self, first_index: int, texts: Sequence[str]) -> list[int]:
        """Split the step at `first_index` by statement. Return the steps that print the cell's own output."""
        collector, block = self.collector, self.block
        has_fence = bool(self.results or self.text_fence)
        segments = (
            [] if "load" in block.options else output_comments.split_cell(texts, self.comments, has_fence)
        )
        compared_rows = {comment.row for segment in segments for comment in segment.comments}
        for row in sorted(self.comments.keys() - compared_rows):
            collector.add_unchecked(block.body[row].number, AMBIGUOUS_COMMENT)
        if not segments:
            return [first_index]
        whole, step_indexes = collector.steps.pop(), []
        for segment in segments:
            # The worker continues after an exception, so only the last step inherits `may_raise`.
            ends_in_error = whole.may_raise and segment is segments[-1]
            shows_exception = output_comments.list_exception_types(
                output_comments.join_comments(segment.comments)
            )
            may_raise = ends_in_error or bool(shows_exception)
            step = whole._replace(source=segment.source, line=whole.line + segment.row, may_raise=may_raise)
            own_indexes = [collector.add_step(step)]
            step_indexes.append(own_indexes[0])
            if segment.value_source:  # It raises NameError if the statement has failed, which is reported.
                own_indexes.append(
                    collector.add_step(step._replace(source=segment.value_source, may_raise=True))
                )
            if segment.comments:
                self.snapshots.append(
                    output_comments.build_comment_snapshot(
                        collector.file, own_indexes, block, segment.comments
                    )
                )
        collector.first_steps |= dict.fromkeys(range(first_index + 1, len(collector.steps)), first_index)
        return step_indexes

    def collect_fences(self, step_indexes: list[int], outputs: list[Block], errors: list[Block]) -> None:
        collector, snapshots = self.collector, self.snapshots
        for fence in *outputs, *errors:
            if fence.is_exempt:
                collector.add_unchecked(fence.line, f"the {fence.label} fence is marked")
            else:
                collector.code_lines.update(fence.body_lines)
        if compared_outputs := [fence for fence in outputs if not fence.is_exempt]:
            snapshots.append(build_output_snapshot(collector.file, step_indexes, compared_outputs))
        for fence in errors:
            if not fence.is_exempt:
                snapshots += build_error_snapshots(collector.file, step_indexes[-1], fence)
                if line := find_printed_line(fence):
                    collector.add_unread(line.number, line.text, PRINTED_LINE_HINT)
        collector.add_snapshots(*snapshots)
        cell_entry = None
        if not (snapshots or self.results):
            collector.add_unchecked(self.block.line, "the cell has no output fence")
            cell_entry = collector.unchecked[-1]
        if self.text_fence and not self.text_fence.is_exempt:
            collector.candidates.append(
                build_candidate(collector.file, step_indexes, self.text_fence, cell_entry)
            )
        else:
            self.add_unchecked_text_fence("the fence is marked")

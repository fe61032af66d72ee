"""The `output` and `error` fences of a cell: how they are compared, and when `update` may rewrite them."""

import re
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from geomcli.core.diagnostics import Diagnostic, OutputMismatch, UnreadBlock
from geomcli.core.document import Snapshot
from geomcli.core.edits import Edit
from geomcli.core.model import StepResult
from geomcli.core.source_text import SourceFile, split_lines
from geomcli.formats.abridged import ABRIDGED, match_pieces
from geomcli.formats.blocks.unclaimed import describe_stray_fence
from geomcli.formats.syntax.block import Block, Line
from geomcli.formats.syntax.rewrite import TRAILING_WHITESPACE, rewrite_fence
from geomcli.formats.tracebacks import (
    NO_EXCEPTION,
    format_closest_exception,
    format_exception,
    is_frame_line,
    parse_exception,
    parse_exception_type,
    split_chain,
)
lazy from geomcli.formats.notebook.outputs import format_as_text

NOT_UTF8 = re.compile("[\\udc80-\\udcff]")


def normalise_output(text: str) -> str:
    """Keep only the last state of a line that is redrawn with CR, and strip trailing whitespace."""
    lines = [line.rstrip(TRAILING_WHITESPACE).rpartition("\r")[2] for line in text.split("\n")]
    text = "\n".join(lines).rstrip("\n")
    return text + "\n" if text else ""


def extract_printed_text(result: StepResult) -> str:
    """Return the normalised output. IPython sends a value, and also an exception, as a display."""
    pieces = tuple(piece for piece in result.pieces if isinstance(piece, str) or piece.kind != "error")
    has_displays = not all(isinstance(piece, str) for piece in pieces)
    return normalise_output(format_as_text(result._replace(pieces=pieces)) if has_displays else result.stdout)


def get_unrecordable_reason(actual: str, result: StepResult) -> str:
    if any(not isinstance(piece, str) and piece.kind == "command_failed" for piece in result.pieces):
        return "A shell command in the cell exited with a non-zero status, so update does not record it."
    return get_unencodable_reason(actual)


def get_unencodable_reason(actual: str) -> str:
    if NOT_UTF8.search(actual):
        return "The output is not UTF-8, and would corrupt the file. Print its repr."
    return ""


class Part(NamedTuple):
    fence: Block
    row_count: int


@dataclass(frozen=True)
class OutputFences(Snapshot):
    parts: tuple[Part, ...]

    is_hand_editable = True

    def extract_actual(self, result: StepResult) -> str:
        return extract_printed_text(result)

    def matches(self, expected: str, actual: str) -> bool:
        return self.count_matching_parts(expected, actual) == len(self.parts)

    def count_matching_parts(self, expected: str, actual: str) -> int:
        """Return the number of leading fences that together match all of `actual`, or 0."""
        lines, rest = split_lines(expected), actual
        for index, (fence, row_count) in enumerate(self.parts):
            text, lines = "".join(lines[:row_count]), lines[row_count:]
            if fence.has_mark("abridged"):
                return (
                    len(self.parts) if match_pieces(self.split_at_ellipses(index, text, lines), rest) else 0
                )
            if index:  # A blank line may fall between two fences.
                text, rest = text.lstrip("\n"), rest.lstrip("\n")
            if not rest.startswith(text):
                return 0
            rest = rest[len(text) :]
            if not rest:
                return index + 1 if lines else len(self.parts)
        return 0

    def split_at_ellipses(self, index: int, text: str, lines: list[str]) -> list[str]:
        """Split the text from the fence at `index` onward at each `...` of an abridged fence."""
        pieces = text.split("...")
        for fence, row_count in self.parts[index + 1 :]:
            text, lines = "".join(lines[:row_count]), lines[row_count:]
            first, *others = text.split("...") if fence.has_mark("abridged") else [text]
            pieces[-1:] = pieces[-1] + first, *others
        return pieces

    def get_line(self, row: int) -> int:
        for fence, row_count in self.parts[:-1]:
            if row < row_count:
                return fence.body_lines.start + row
            row -= row_count
        return self.parts[-1].fence.body_lines.start + row

    def refine_mismatch(self, mismatch: OutputMismatch, actual: str) -> list[Diagnostic]:
        matching_count = self.count_matching_parts(self.expected or "", actual)
        return [*self.list_optional_blocks(matching_count)] if matching_count else [mismatch]

    def list_optional_blocks(self, start: int = 1) -> list[UnreadBlock]:
        cause = "The preceding fences already contain all of the cell's output."
        return [describe_stray_fence(self.file, fence, cause) for fence, count in self.parts[start:] if count]

    def get_unfixable_reason(self, actual: str, result: StepResult) -> str:
        if len(self.parts) > 1:
            return (
                "This output is split over several fences, which update never rewrites. Edit them manually."
            )
        return get_unrecordable_reason(actual, result)

    def get_review_reason(self, actual: str, result: StepResult) -> str:
        if not actual:
            return "The cell prints nothing. If the fence is a solution, mark it `skip`."
        return ABRIDGED if self.expected and self.parts[0].fence.has_mark("abridged") else ""

    def render_changes(self, actual: str, result: StepResult) -> list[Edit]:
        fence, row_count = self.parts[0]
        return [rewrite_fence(self.file, fence, range(row_count), actual)]


@dataclass(frozen=True)
class ErrorFence(Snapshot):
    fence: Block
    rows: range  # of the body, after the frames
    depth: int  # how many exceptions follow it in a chain

    is_hand_editable = True

    def extract_actual(self, result: StepResult) -> str:
        exception = result.end.exception
        for _ in range(self.depth):
            exception = exception and exception.cause
        if exception is None:
            return NO_EXCEPTION
        expected = self.expected or ""
        return format_closest_exception(
            exception,
            expected,
            partial(self.matches, expected),
            lambda form: normalise_output(format_exception(form, expected)),
        )

    def matches(self, expected: str, actual: str) -> bool:
        return (
            self.fence.has_mark("abridged")
            and actual != NO_EXCEPTION
            and match_pieces(expected.split("..."), actual)
        )

    def get_unfixable_reason(self, actual: str, result: StepResult) -> str:
        if self.depth:
            return "update does not rewrite an earlier exception of a chain. Edit it, or empty the fence."
        if actual == NO_EXCEPTION:
            return "The cell raised nothing. Fix the cell, or label the fence `output`."
        return get_unencodable_reason(actual)

    def get_review_reason(self, actual: str, result: StepResult) -> str:
        if not (expected := self.expected):
            return ""
        is_last_line = (
            actual.endswith("\n" + expected) and expected.count("\n") == 1
        )  # of a message with several lines
        if not is_last_line and parse_exception_type(expected) != parse_exception_type(actual):
            return "The cell raises another exception."
        return ABRIDGED if self.fence.has_mark("abridged") else ""

    def render_changes(self, actual: str, result: StepResult) -> list[Edit]:
        return [rewrite_fence(self.file, self.fence, self.rows, actual)]


def build_output_snapshot(file: SourceFile, step_indexes: list[int], fences: list[Block]) -> OutputFences:
    texts = [normalise_output("\n".join(fence.texts)) for fence in fences]
    parts = tuple(Part(fence, text.count("\n")) for fence, text in zip(fences, texts, strict=True))
    line, earlier_steps = fences[0].body_lines.start, tuple(step_indexes[:-1])
    return OutputFences(file, step_indexes[-1], line, "".join(texts), parts, earlier_steps=earlier_steps)


def build_error_snapshots(file: SourceFile, step_index: int, fence: Block) -> list[ErrorFence]:
    """Return a snapshot for each chained exception in `fence`."""
    lines = [normalise_output(text)[:-1] for text in fence.texts]
    snapshots = []
    for depth, rows in enumerate(reversed(split_chain(lines))):
        frame_count, expected = parse_exception(lines[rows.start : rows.stop])
        compared_rows = range(rows.start + frame_count, rows.stop)
        line = fence.body_lines.start + compared_rows.start
        snapshots.append(ErrorFence(file, step_index, line, expected, fence, compared_rows, depth))
    return snapshots


def find_printed_line(fence: Block) -> Line | None:
    """Return the first line of printed output above a traceback, where it would be ignored as a frame."""
    texts = [text.rstrip() for text in fence.texts]
    frame_count, _ = parse_exception(texts[: split_chain(texts)[0].stop])
    leading_lines = takewhile(lambda line: "Traceback" not in line.text, fence.body[:frame_count])
    return next((line for line in leading_lines if not is_frame_line(line.text.rstrip())), None)

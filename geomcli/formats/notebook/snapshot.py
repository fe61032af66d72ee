"""The snapshot of one cell: its outputs, flattened into one text for comparison."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from geomcli.core.diagnostics import Diagnostic, ImagePair, OutputMismatch
from geomcli.core.document import Snapshot
from geomcli.core.edits import Edit
from geomcli.core.masks import ADDRESS, Masks
from geomcli.core.model import StepResult
from geomcli.core.paths import format_path
from geomcli.formats.abridged import ABRIDGED, match_pieces
from geomcli.formats.notebook.displays import (
    PLACEHOLDER_LINE,
    FigurePair,
    find_lost_figure,
    has_same_placeholders,
    list_figure_items,
    list_placeholders,
    pair_figures,
    pair_images,
)
from geomcli.formats.notebook.ipynb import Output, render_outputs
from geomcli.formats.notebook.json_spans import Node
from geomcli.formats.notebook.json_style import JsonStyle
from geomcli.formats.notebook.merge import list_lost_media_types, merge_outputs
from geomcli.formats.notebook.outputs import (
    OMITTED_OUTPUT,
    OutputItem,
    build_outputs,
    list_indexes,
    list_items,
)
from geomcli.formats.notebook.stderr import parse_stderr_exception
from geomcli.formats.notebook.timings import remove_timings

TIMEIT_RESULT = re.compile(r"<TimeitResult : .*>")
STYLED_TABLE_ID = re.compile(r"\bT_[0-9a-f]{5}(?![0-9a-z])")  # pandas generates it at random.
ELLIPSIS = re.compile(r"\.\.\.|[…⋮]")
RERUN = "Rerun the cell in Jupyter."
FIX_OR_RERUN = "Fix it, or rerun it in Jupyter."


def format_items(
    items: list[OutputItem], placeholders: list[str], is_timed: bool, stderr_exception: str
) -> str:
    """Return the text to compare. A header such as `(value)` precedes each output that is not a stream."""
    parts = []
    for item in items:
        if item.kind == "stdout":
            parts.append(remove_timings(item.text) if is_timed else item.text)
        elif item.kind == "error" or item.media_type:
            parts.append(f"({'error' if item.kind == 'error' else 'value'})\n{item.text}\n")
    if placeholders and "".join(parts)[-1:] not in ("", "\n"):  # A placeholder must start its line.
        parts.append(" (no final newline)\n")
    parts += placeholders
    if stderr_exception:
        parts.append(f"(error)\n{stderr_exception}")
    return "".join(parts)


def list_exception_types(text: str) -> list[str]:
    return re.findall(r"\(error\)\n(\w*)", text)


def list_contents(result: StepResult, kind: str) -> list[str]:
    """Return the content of each `Display` record of this `kind`."""
    return [piece.content for piece in result.pieces if not isinstance(piece, str) and piece.kind == kind]


@dataclass(frozen=True)
class CellSnapshot(Snapshot):
    outputs_node: Node
    items: list[OutputItem]
    stderr_exception: str  # an expected exception that is stored as standard error
    execution_count: int | None
    is_timed: bool
    is_abridged: bool
    ignores_errors: bool
    style: JsonStyle
    varies: Masks
    compares_figures: bool

    default_masks = ADDRESS, TIMEIT_RESULT, STYLED_TABLE_ID

    def build_actual_outputs(self, result: StepResult) -> list[Output]:
        outputs = build_outputs(result, self.execution_count)
        return [output for output in outputs if output["output_type"] != "error" or not self.ignores_errors]

    def pair_figures(self, result: StepResult) -> dict[int, FigurePair]:
        masks = *self.varies, *self.default_masks
        return pair_figures(self.outputs_node.value, self.build_actual_outputs(result), masks)

    def has_wildcards(self, result: StepResult) -> bool:
        """Return whether the cell can match although the texts differ."""
        return self.is_abridged or bool(list_contents(result, "omitted_output"))

    def extract_actual(self, result: StepResult) -> str:
        outputs = self.build_actual_outputs(result)
        placeholders = list_placeholders(outputs, self.outputs_node.value, self.compares_figures)
        # An Output widget prints an exception and suppresses it, and then the cell has not raised.
        stderr = list_contents(result, "stderr") if result.end.exception and not self.ignores_errors else []
        return format_items(list_items(outputs), placeholders, self.is_timed, parse_stderr_exception(stderr))

    def matches(self, expected: str, actual: str) -> bool:
        if not has_same_placeholders(expected, actual):
            return False  # `...` must not match a placeholder.
        if OMITTED_OUTPUT in actual:
            has_same_exceptions = list_exception_types(expected) == list_exception_types(actual)
            return has_same_exceptions and match_pieces(actual.split(OMITTED_OUTPUT), expected)
        return expected == actual or (self.is_abridged and match_pieces(expected.split("..."), actual))

    def get_line(self, row: int) -> int:
        line = self.outputs_node.line
        for node, header_row_count, row_count in self.list_text_nodes():
            line = node.get_element_line(max(row - header_row_count, 0))
            if row < row_count:
                break
            row -= row_count
        return line

    def list_text_nodes(self) -> Iterator[tuple[Node, int, int]]:
        """Yield each node that contributes to `expected`, with its header row count and total row count."""
        for item in self.items:
            for index in item.indexes:
                fields = self.outputs_node.children[index].children
                if item.kind == "stdout":
                    yield fields["text"], 0, "".join(fields["text"].value).count("\n")
                elif item.kind == "error" or item.media_type:
                    node = fields["data"].children[item.media_type] if item.media_type else fields["evalue"]
                    yield node, 1, item.text.count("\n") + 2

    def refine_mismatch(self, mismatch: OutputMismatch, actual: str) -> list[Diagnostic]:
        differences = tuple(
            item._replace(actual=item.actual and item.actual.replace(OMITTED_OUTPUT, "(not compared) "))
            for item in mismatch.differences
        )
        lines = (line for _, *sides in differences for line in sides if line)
        kind: Literal["figure", "output"] = "figure" if all(map(PLACEHOLDER_LINE.match, lines)) else "output"
        return [replace(mismatch, differences=differences, kind=kind)]

    def list_image_pairs(self, expected: str, actual: str, result: StepResult) -> list[ImagePair]:
        if has_same_placeholders(expected, actual):
            return []
        return list(pair_images(self.outputs_node.value, self.build_actual_outputs(result)))

    def get_failure_reason(self, result: StepResult) -> str:
        """Return why nothing of this run may be recorded, or ""."""
        failures = list_contents(result, "command_failed")
        if (exception := result.end.exception) and self.expected and not self.extract_actual(result):
            failures.append(f"The cell raised {exception.name} and produced no other output")
        return f"{failures[0]}, so update does not record this cell. {FIX_OR_RERUN}" if failures else ""

    def get_unfixable_reason(self, actual: str, result: StepResult) -> str:
        if reason := self.get_failure_reason(result):
            return reason
        if self.stderr_exception and not actual.endswith(self.stderr_exception):
            return f"The exception is stored as standard error, which update never rewrites. {RERUN}"
        if OMITTED_OUTPUT in actual:
            return f"The output of %timeit or an installer cannot be separated from the rest. {RERUN}"
        return ""

    def get_review_reason(self, actual: str, result: StepResult) -> str:
        expected = self.expected or ""
        if lost := find_lost_figure(expected, actual):
            return f"The cell no longer produces a stored {lost}."
        values = (self.outputs_node.value[item.indexes[0]] for item in self.items if item.kind == "value")
        has_rich_value = any(output["data"].keys() - {"text/plain"} for output in values)
        if has_rich_value and actual.count("(value)\n") < expected.count("(value)\n"):
            return "The cell no longer produces a stored display."
        if list_exception_types(expected) != list_exception_types(actual):
            return "The exception type differs from the stored one."
        if self.is_abridged and expected:
            return ABRIDGED
        if expected and not actual:
            return "The cell produces no output. Mark it `skip` if it is an exercise."
        if len(ELLIPSIS.findall(expected)) > len(ELLIPSIS.findall(actual)):
            return "If the `...` is an elision, mark the cell `abridged`."
        return ""

    def render_changes(self, actual: str, result: StepResult) -> list[Edit]:
        stored, masks = self.outputs_node.value, (*self.varies, *self.default_masks)
        # A paired figure with the same text is left to its own snapshot. Any other is replaced.
        kept_indexes, is_replaced = set(), {}
        if self.compares_figures:
            kept_indexes = {index for index, pair in self.pair_figures(result).items() if pair.has_same_text}
            indexes = (item.indexes[0] for item in list_figure_items(stored))
            is_replaced = {index: index not in kept_indexes for index in indexes}
        merged = merge_outputs(stored, self.build_actual_outputs(result), masks, self.is_timed, is_replaced)
        return render_outputs(self.file, self.style, self.outputs_node, merged, kept_indexes)

    def render_refresh(self, result: StepResult) -> list[Edit]:
        if self.has_wildcards(result) or self.get_failure_reason(result):
            return []
        return self.render_changes(self.extract_actual(result), result)

    def list_warnings(self, result: StepResult) -> list[str]:
        indexes = [] if self.compares_figures else list_indexes(self.outputs_node.value, "image")
        nodes = [self.outputs_node.children[index] for index in indexes]
        outputs = self.build_actual_outputs(result) if nodes else []
        return [
            f"{format_path(self.file.path)}:{node.line}: this image was not updated, because the run"
            f" produced no {', '.join(media_types)}. Rerun it in Jupyter."
            for node, index in zip(nodes, list_indexes(outputs, "image"), strict=False)
            if (media_types := list_lost_media_types(node.value, outputs[index]))
        ]

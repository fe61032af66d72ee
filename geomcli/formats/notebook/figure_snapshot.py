"""The snapshots of a cell's images and JSON displays: one for each media type of each output."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from geomcli.core.document import IMAGE_MEDIA_TYPES, JSON_MEDIA_TYPE, FigureSnapshot
from geomcli.core.edits import Edit
from geomcli.core.model import StepResult
from geomcli.formats.notebook.displays import FigurePair, list_figure_items, list_figure_types
from geomcli.formats.notebook.ipynb import Output, render_output
from geomcli.formats.notebook.merge import merge_fields
from geomcli.formats.notebook.outputs import OutputItem, decode_display
from geomcli.formats.notebook.snapshot import CellSnapshot


class PairedCell(NamedTuple):
    cell: CellSnapshot
    result: StepResult
    pairs: dict[int, FigurePair]


class FigurePairer:
    """Caches only the last cell's pairs: a cell may have hundreds of figures, and the pairs hold images."""

    cached: PairedCell | None = None

    def pair_figures(self, cell: CellSnapshot, result: StepResult) -> dict[int, FigurePair]:
        if not (cached := self.cached) or cached.cell is not cell or cached.result is not result:
            cached = self.cached = PairedCell(cell, result, cell.pair_figures(result))
        return cached.pairs


@dataclass(frozen=True)
class DisplaySnapshot(FigureSnapshot):
    cell: CellSnapshot
    item: OutputItem
    mime_key: str  # in the output's `data`
    pairer: FigurePairer

    def find_actual_output(self, result: StepResult) -> Output | None:
        """Return None if the cell's own snapshot differs at this output, and so replaces it."""
        pair = self.pairer.pair_figures(self.cell, result).get(self.item.indexes[0])
        return pair.actual if pair and (pair.has_same_text or self.cell.has_wildcards(result)) else None

    def extract_actual(self, result: StepResult) -> bytes:
        output = self.find_actual_output(result)
        return decode_display(output["data"], self.mime_key) if output else self.expected or b""

    def get_unfixable_reason(self, actual: bytes, result: StepResult) -> str:
        return self.cell.get_failure_reason(result)

    def render_changes(self, actual: bytes, result: StepResult) -> list[Edit]:
        node = self.cell.outputs_node.children[self.item.indexes[0]]
        output = merge_fields(node.value, self.find_actual_output(result) or node.value, self.item)
        return [render_output(self.file, self.cell.style, node, output)]


def create_display_snapshots(cell: CellSnapshot, pairer: FigurePairer) -> Iterator[DisplaySnapshot]:
    outputs = cell.outputs_node.value
    for item in list_figure_items(outputs) if cell.compares_figures else ():
        node = cell.outputs_node.children[item.indexes[0]]
        for key in list_figure_types(item, outputs):
            if item.kind == "chart" or key in IMAGE_MEDIA_TYPES:
                media_type = JSON_MEDIA_TYPE if item.kind == "chart" else key
                content = decode_display(node.value["data"], key)
                yield DisplaySnapshot(
                    cell.file, cell.step_index, node.line, content, media_type, cell, item, key, pairer
                )

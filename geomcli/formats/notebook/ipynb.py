"""The ipynb syntax: parses and validates a notebook's cells, and rewrites a cell's `outputs` array."""

import json
import re
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from geomcli.core.edits import Edit
from geomcli.core.errors import FileError
from geomcli.core.source_text import SourceFile, require_utf8
from geomcli.formats.notebook.json_spans import Node, Shape, parse_json
from geomcli.formats.notebook.json_style import JsonStyle

type Output = dict[str, Any]  # an nbformat output

NOTEBOOK_SHAPE: Shape = {"cells": [{"outputs": [{"data": {}}]}]}
OUTPUTS_DEPTH = 3  # the indentation level of a cell's `outputs`
CONFLICT_MARKER = re.compile(r"^(?:<{7}|={7}|>{7})(?: |\r?$)", re.MULTILINE)
REQUIRED_OUTPUT_FIELDS: dict[str, dict[str, Any]] = {
    "stream": {"text": list | str},
    "error": {"ename": str, "evalue": str},
    "display_data": {"data": dict},
    "execute_result": {"data": dict},
}


class Cell(NamedTuple):
    number: int  # from 1, over all cell types
    cell_type: str
    source: str
    tags: list[str]
    node: Node


class Notebook(NamedTuple):
    cells: list[Cell]
    language: str  # of the kernel; empty if the metadata does not name one


def parse_notebook(file: SourceFile) -> Notebook:
    root = parse_root(file)
    if not has_fields(root.value, {"nbformat": int}):
        raise FileError(file.path, "is not a notebook: expected an integer `nbformat` field")
    if (version := root.value["nbformat"]) != 4:
        raise FileError(file.path, f"has nbformat {version}: expected 4. Open it in Jupyter and save it.")
    if not has_fields(root.value, {"cells": list}):
        raise FileError(file.path, "is not a notebook: expected a `cells` array")
    nodes = root.children["cells"].children
    cells = [parse_cell(file, number, node) for number, node in enumerate(nodes, 1)]
    metadata = root.value.get("metadata")
    language = get_field(metadata, "kernelspec", "language") or get_field(metadata, "language_info", "name")
    return Notebook(cells, str(language or ""))


def parse_root(file: SourceFile) -> Node:
    text = require_utf8(file.path, file.text or "")
    try:
        return parse_json(text, NOTEBOOK_SHAPE)
    except json.JSONDecodeError as error:
        if conflict := CONFLICT_MARKER.search(text):
            line = text.count("\n", 0, conflict.start()) + 1
            raise FileError(file.path, "contains a merge conflict. Resolve it first.", line) from None
        raise FileError(file.path, f"is not valid JSON: {error.msg}", error.lineno) from None
    except RecursionError, ValueError:
        raise FileError(file.path, "exceeds the JSON parser's limit on nesting or integer length") from None


def parse_cell(file: SourceFile, number: int, node: Node) -> Cell:
    cell = node.value
    if not is_valid_cell(cell):
        reason = f"has an invalid cell {number}: `cell_type`, `source` or `outputs` is missing or malformed"
        raise FileError(file.path, reason, node.line)
    tags = get_field(cell, "metadata", "tags")
    tags = list(map(str, tags)) if isinstance(tags, list) else []
    return Cell(number, cell["cell_type"], join_text(cell["source"]), tags, node)


def is_valid_cell(cell: Any) -> bool:
    if not has_fields(cell, {"cell_type": str, "source": list | str}):
        return False
    if cell["cell_type"] != "code":
        return True
    return has_fields(cell, {"outputs": list}) and all(map(is_valid_output, cell["outputs"]))


def is_valid_output(output: Any) -> bool:
    if not has_fields(output, {"output_type": str}) or output["output_type"] not in REQUIRED_OUTPUT_FIELDS:
        return False
    if isinstance(output.get("text"), list) and not all(isinstance(line, str) for line in output["text"]):
        return False
    required_fields = REQUIRED_OUTPUT_FIELDS[output["output_type"]]
    return isinstance(output.get("data", {}), dict) and has_fields(output, required_fields)


def has_fields(value: Any, types: dict[str, Any]) -> bool:
    return isinstance(value, dict) and all(isinstance(value.get(key), types[key]) for key in types)


def get_field(value: Any, *keys: str) -> Any:
    """Return the nested field at `keys`, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def join_text(value: object) -> str:
    """Join an nbformat multiline string, and escape lone surrogates."""
    text = "".join(map(str, value)) if isinstance(value, list) else str(value)
    return text.encode(errors="backslashreplace").decode()


def render_output(file: SourceFile, style: JsonStyle, node: Node, output: Output) -> Edit:
    return Edit(file, node.start, node.end, style.format_value(output, OUTPUTS_DEPTH + 1))


def render_outputs(
    file: SourceFile,
    style: JsonStyle,
    outputs_node: Node,
    outputs: Iterable[Output | int],
    excluded_indexes: Collection[int],
) -> list[Edit]:
    """Return the edits that store `outputs`. An index copies that stored output byte for byte.

    No edit covers the outputs at `excluded_indexes`, so that each can get an edit of its own.
    """
    text, nodes = file.text or "", outputs_node.children
    old = [
        "\0" if index in excluded_indexes else text[node.start : node.end] for index, node in enumerate(nodes)
    ]
    new = [
        old[output] if isinstance(output, int) else style.format_value(output, OUTPUTS_DEPTH + 1)
        for output in outputs
    ]
    if new == old:
        return []
    excluded = [nodes[index] for index in sorted(excluded_indexes)]
    starts = [outputs_node.start, *(node.end for node in excluded)]
    ends = [*(node.start for node in excluded), outputs_node.end]
    parts = style.format_array(new, OUTPUTS_DEPTH).split("\0")
    return [Edit(file, *fields) for fields in zip(starts, ends, parts, strict=True)]

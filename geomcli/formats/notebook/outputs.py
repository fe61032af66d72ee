"""Builds a cell's nbformat outputs from a run, and normalizes outputs into the items that are compared."""

import binascii
import json
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple

from geomcli.core.model import StepResult
from geomcli.core.source_text import encode
from geomcli.formats.notebook.charts import extract_charts
from geomcli.formats.notebook.ipynb import Output, join_text

WIDGET_MEDIA_TYPE = "application/vnd.jupyter.widget-view+json"
RICH_TEXT_MEDIA_TYPES = "text/markdown", "text/latex", "text/html"
DEFAULT_REPR = re.compile(r"<[^<>\n]* (?:object|at 0x[0-9a-fA-F]+)>")
INTERACTIVE_HTML = re.compile("<script|<iframe")  # Such HTML usually contains random ids.
SYNTAX_ERROR_LOCATION = re.compile(r" \((?:\d+\.py|<[\w-]+>), line \d+\)$")  # It names a temporary file.
# Whether `evalue` includes Python's suggestion depends on the kernel that saved it. A notebook has no
# separate field for the suggestion, so this covers more types than `tracebacks.EMBEDDED_SUGGESTION`.
EVALUE_SUGGESTION = re.compile(
    r"^((?:Name|Attribute|Import|ModuleNotFound|Type|Syntax)Error: .*?)[.:]? Did you (?:mean|forget).*\?$"
)
# A placeholder for standard output that the worker omits: an installer's, or a statement's under %timeit.
OMITTED_OUTPUT = "\ufdd0"


class OutputItem(NamedTuple):
    """One display, one error, or consecutive writes to standard output."""

    kind: Literal["stdout", "value", "error", "image", "chart", "other"]
    text: str
    indexes: tuple[int, ...]  # in the cell's outputs; only "stdout" has more than one
    media_type: str = ""  # the key in `data` that `text` comes from


def is_ignored(output: Output) -> bool:
    is_stderr = output["output_type"] == "stream" and output.get("name") != "stdout"
    return is_stderr or WIDGET_MEDIA_TYPE in output.get("data", ())


def list_items(outputs: Sequence[Output]) -> list[OutputItem]:
    items = []
    indexes = (index for index, output in enumerate(outputs) if not is_ignored(output))
    for is_stdout, group in groupby(indexes, lambda index: outputs[index]["output_type"] == "stream"):
        if is_stdout:
            stream_indexes = tuple(group)
            chunks = [join_text(outputs[index]["text"]) for index in stream_indexes]
            if text := apply_control_characters("".join(chunks)):
                items.append(OutputItem("stdout", text, stream_indexes))
        else:
            items += (normalize_output(outputs[index], index) for index in group)
    return items


def list_indexes(outputs: Sequence[Output], kind: str) -> list[int]:
    return [item.indexes[0] for item in list_items(outputs) if item.kind == kind]


def normalize_output(output: Output, index: int) -> OutputItem:
    if output["output_type"] == "error":
        text = SYNTAX_ERROR_LOCATION.sub("", join_text([output["ename"], ": ", output["evalue"]]))
        return OutputItem("error", EVALUE_SUGGESTION.sub(r"\1", text), (index,))
    data = output["data"]
    media_type = select_text_media_type(data)
    text = join_text(data[media_type]) if media_type else ""
    if extract_charts(data):  # JupyterLab adds an image to a chart.
        return OutputItem("chart", text, (index,), media_type)
    if is_image(data):
        return OutputItem("image", "", (index,))
    if media_type:
        return OutputItem("value", text, (index,), media_type)
    return OutputItem("other", "", (index,))


def list_image_types(data: dict[str, Any]) -> list[str]:
    return sorted(media_type for media_type in data if media_type.startswith(("image/", "application/pdf")))


def decode_display(data: dict[str, Any], media_type: str) -> bytes:
    """Return the content of an image or a JSON display, as a file would contain it."""
    if media_type not in list_image_types(data):
        return json.dumps(extract_charts(data)[media_type], sort_keys=True).encode()
    text = join_text(data[media_type]).encode()
    try:
        return text if media_type == "image/svg+xml" else binascii.a2b_base64(text)
    except binascii.Error:
        return text  # The comparator reports it as an invalid image.


def is_image(data: dict[str, Any]) -> bool:
    # A formula also has an image if LaTeX is installed, and is still compared as text.
    return bool(list_image_types(data)) and "text/latex" not in data


def select_text_media_type(data: dict[str, Any]) -> str:
    """Return the media type to compare, or "". Rich text takes the place of a missing or default repr."""
    plain_text = join_text(data.get("text/plain", ""))
    if "text/plain" not in data or DEFAULT_REPR.fullmatch(plain_text):
        is_display_object = plain_text.endswith(" object>")  # such as IPython's `HTML`
        for media_type in filter(data.__contains__, RICH_TEXT_MEDIA_TYPES):
            if is_display_object or not INTERACTIVE_HTML.search(join_text(data[media_type])):
                return media_type
    return "text/plain" if "text/plain" in data else ""


def apply_control_characters(text: str) -> str:
    """Apply carriage returns and backspaces, as Jupyter does when it renders, and sometimes saves, text."""
    if "\r" not in text and "\b" not in text:
        return text
    lines = []
    for line in text.split("\n"):
        characters: list[str] = []
        column = 0
        for token in re.split(r"([\r\x08])", line):
            if token == "\r":
                column = 0
            elif token == "\b":
                del characters[max(column - 1, 0) : column]
                column = max(column - 1, 0)
            else:
                characters[column : column + len(token)] = token
                column += len(token)
        lines.append("".join(characters))
    return "\n".join(lines)


def build_outputs(result: StepResult, execution_count: int | None) -> list[Output]:
    """Return the outputs that Jupyter would store for `result`."""
    outputs: list[Output] = []
    is_clear_pending = False
    capture_depth = 0  # Output inside an Output widget belongs to the widget.
    for piece in result.pieces:
        kind = "stream" if isinstance(piece, str) else piece.kind
        if kind in ("capture_start", "capture_end"):
            capture_depth = max(capture_depth + (1 if kind == "capture_start" else -1), 0)
            continue
        if capture_depth or kind == "command_failed":
            continue
        if kind == "clear_output" or (is_clear_pending and kind != "clear_output_wait"):
            outputs = []
        is_clear_pending = kind == "clear_output_wait"
        if isinstance(piece, str) or kind == "omitted_output":
            text = encode(piece).decode(errors="replace") if isinstance(piece, str) else OMITTED_OUTPUT
            outputs.append({"name": "stdout", "output_type": "stream", "text": text})
        elif kind in ("execute_result", "display_data", "error"):
            count_field = {"execution_count": execution_count} if kind == "execute_result" else {}
            outputs.append({**json.loads(piece.content), **count_field, "output_type": kind})
    return outputs


def format_as_text(result: StepResult) -> str:
    """Return a cell's standard output and the text of its displays."""
    items = (item for item in list_items(build_outputs(result, None)) if item.text)
    return "".join(
        item.text.replace(OMITTED_OUTPUT, "") if item.kind == "stdout" else item.text + "\n" for item in items
    )

"""Parses a chapter's standard output into the text of each step and the worker's records."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from geomcli.core.errors import UsageError
from geomcli.core.model import StepResult
from geomcli.core.source_text import decode
from geomcli.core.system import WRITES_CRLF
from geomcli.worker.protocol import HEADER_BYTES, Display, Rejection, StepEnd, unpack


def split_stream(stdout: bytes, token: bytes) -> Iterator[Any]:
    """Yield the printed bytes and the complete records, in order. It inverts `protocol.encode_frames`."""
    leading_output, *frames = stdout.split(token)
    yield leading_output
    data = bytearray()
    for frame in frames:
        end = 2 + int.from_bytes(frame[:2], "big")
        data += frame[2:end]
        if len(data) == HEADER_BYTES + int.from_bytes(data[:HEADER_BYTES], "big"):
            yield unpack(bytes(data[HEADER_BYTES:]))
            data.clear()
        yield frame[end:]


def decode_output(data: bytes) -> str:
    """Decode `data`. On Windows, remove the CR that is added before each LF (see `worker/windows.py`)."""
    return decode(data.replace(b"\r\n", b"\n") if WRITES_CRLF else data)


def parse_results(stdout: bytes, token: bytes) -> tuple[StepResult, ...]:
    items: list[Any] = [*filter(None, split_stream(stdout, token)), StepEnd()]
    # A display with an id shows the last content that any cell assigned to that id.
    latest_contents = {item.name: item.content for item in items if isinstance(item, Display) and item.name}
    results = []
    outputs: list[str | Display] = []
    for is_printed, group in groupby(items, key=lambda item: isinstance(item, bytes)):
        for item in [decode_output(b"".join(group))] if is_printed else group:
            if isinstance(item, Rejection):
                raise UsageError(item.message)
            if isinstance(item, StepEnd):
                text = "".join([output for output in outputs if isinstance(output, str)])
                results.append(StepResult(text, item, tuple(outputs)))
                outputs = []
            elif isinstance(item, str):
                outputs.append(item)
            elif isinstance(item, Display) and item.kind != "update_display_data":
                outputs.append(item._replace(content=latest_contents[item.name]) if item.name else item)
    return tuple(results)

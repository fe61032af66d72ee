"""Compares JSON as data: key order, whitespace and number formatting do not matter."""

import json
from collections.abc import Iterator
from typing import Any, cast

from geomcli.compare import Diff, text
from geomcli.core.document import Snapshot
from geomcli.core.masks import Masks, keep_varying_lines
from geomcli.core.source_text import decode


def reconcile(snapshot: Snapshot[bytes], expected: bytes, actual: bytes, masks: Masks) -> bytes:
    expected_lines = flatten_json(expected)
    is_equal = keep_varying_lines(expected_lines, flatten_json(actual), masks) == expected_lines
    return expected if is_equal else actual


def diff(snapshot: Snapshot[bytes], expected: bytes, actual: bytes, max_count: int | None) -> Diff:
    return text.diff(cast(Snapshot, snapshot), flatten_json(expected), flatten_json(actual), max_count)


def flatten_json(content: bytes) -> str:
    """Return a line such as `.data[0].y[1] = 2` for each value. Invalid JSON is compared as text."""
    try:
        return "".join(list_values("", json.loads(content)))
    except ValueError, RecursionError:
        return decode(content)


def list_values(path: str, value: Any) -> Iterator[str]:
    if value and isinstance(value, dict):
        for key in sorted(value):
            yield from list_values(f"{path}.{key if key.isidentifier() else format_value(key)}", value[key])
    elif value and isinstance(value, list):
        for index, item in enumerate(value):
            yield from list_values(f"{path}[{index}]", item)
    else:
        yield f"{path} = {format_value(value)}\n"


def format_value(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():  # A browser saves 1.0 as 1.
        value = int(value)
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()

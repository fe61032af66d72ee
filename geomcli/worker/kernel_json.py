"""Serializes a display as a Jupyter kernel does, and raises for the same values."""

from __future__ import annotations

import base64
import json
import math
import numbers
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import Any


def serialize_bundle(data: Any, metadata: Any) -> str:
    bundle = {"data": data, "metadata": metadata or {}}
    try:
        return serialize_strict_json(bundle)
    except (TypeError, ValueError):
        # The second attempt accepts NaN and any key, but fewer iterables.
        return serialize_strict_json(clean_value(bundle))


def serialize_strict_json(value: Any) -> str:
    text = json.dumps(value, default=convert_value, ensure_ascii=False, allow_nan=False)
    return text.encode(errors="surrogateescape").decode(errors="replace")


def convert_value(value: Any) -> Any:
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.astimezone()).isoformat().replace("+00:00", "Z")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, Iterable):
        return list(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    raise TypeError(f"{value!r} is not JSON serializable")


def clean_value(value: Any) -> Any:
    """Convert `value` to JSON types. The error messages are the kernel's, because notebooks store them."""
    if isinstance(value, dict):
        cleaned = {str(key): clean_value(item) for key, item in value.items()}
        if len(cleaned) < len(value):
            raise ValueError(
                "dict cannot be safely converted to JSON: key collision would lead to dropped values"
            )
        return cleaned
    if isinstance(value, (list, tuple, set, Iterator)):
        return [clean_value(item) for item in value]
    if isinstance(value, date):
        return value.strftime("%Y-%m-%dT%H:%M:%S.%f")
    if isinstance(value, numbers.Real):
        return value if math.isfinite(value) else repr(value)
    if value is None or isinstance(value, (str, bytes)):
        return value
    raise ValueError(f"Can't clean for JSON: {value!r}")

"""Comparators, registered by media type. A comparator is a module with the functions of `Comparator`."""

from importlib import import_module
from typing import Any, NamedTuple, Protocol, cast

from geomcli.core.diagnostics import LineDifference
from geomcli.core.document import IMAGE_MEDIA_TYPES, JSON_MEDIA_TYPE, TEXT_MEDIA_TYPE, Snapshot
from geomcli.core.masks import Masks

BINARY_MEDIA_TYPE = "application/octet-stream"

# Each value names a module of this package, which is imported on first use. All but `text` compare bytes.
COMPARATORS = {
    TEXT_MEDIA_TYPE: "text",
    BINARY_MEDIA_TYPE: "binary",
    JSON_MEDIA_TYPE: "json_data",
    **dict.fromkeys(IMAGE_MEDIA_TYPES, "image"),
}


class Diff(NamedTuple):
    differences: tuple[LineDifference, ...]  # at most `max_count` of them
    difference_count: int
    hint: str = ""


class Comparator[Content](Protocol):
    def reconcile(
        self, snapshot: Snapshot[Content], expected: Content, actual: Content, masks: Masks
    ) -> Content:
        """Return `expected` if `actual` is equivalent to it, and otherwise the content to store."""

    def diff(
        self, snapshot: Snapshot[Content], expected: Content, actual: Content, max_count: int | None
    ) -> Diff:
        """Describe how two contents that are not equivalent differ."""


def get_comparator(media_type: str) -> Comparator[Any]:
    return cast(Comparator[Any], import_module(f"{__name__}.{COMPARATORS[media_type]}"))

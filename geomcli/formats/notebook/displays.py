"""Pairs a cell's stored images and JSON displays with those of a run."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from geomcli.core.diagnostics import ImagePair
from geomcli.core.document import IMAGE_MEDIA_TYPES
from geomcli.core.masks import Masks, keep_varying_lines
from geomcli.formats.notebook.charts import extract_charts
from geomcli.formats.notebook.ipynb import Output
from geomcli.formats.notebook.outputs import (
    OutputItem,
    decode_display,
    list_image_types,
    list_indexes,
    list_items,
)

FIGURE_KINDS = "image", "chart"
PLACEHOLDER_LINE = re.compile(r"^\((?:image|chart)(?:: .*)?\)$", re.MULTILINE)


class FigurePair(NamedTuple):
    actual: Output
    has_same_text: bool  # A chart may also have text, which the cell's own snapshot compares.


def list_figure_items(outputs: Sequence[Output]) -> list[OutputItem]:
    return [item for item in list_items(outputs) if item.kind in FIGURE_KINDS]


def list_figure_types(item: OutputItem, outputs: Sequence[Output]) -> list[str]:
    data = outputs[item.indexes[0]]["data"]
    return list_image_types(data) if item.kind == "image" else list(extract_charts(data))


def list_placeholders(
    outputs: Sequence[Output], stored: Sequence[Output], compares_figures: bool
) -> list[str]:
    """Return a line for each figure, so that a cell's text shows when one is added, lost or converted."""
    if compares_figures:
        return [
            f"({item.kind}: {', '.join(list_figure_types(item, outputs))})\n"
            for item in list_figure_items(outputs)
        ]
    # A missing figure is still a difference, but an additional one is not.
    counts = {kind: min(len(list_indexes(side, kind)) for side in (outputs, stored)) for kind in FIGURE_KINDS}
    return [f"({kind})\n" for kind, count in counts.items() for _ in range(count)]


def find_lost_figure(expected_text: str, actual_text: str) -> str:
    """Return a kind or media type that has fewer placeholders in `actual_text`, or ""."""
    expected, actual = (
        Counter(re.findall(r"[^(): ,]+", " ".join(PLACEHOLDER_LINE.findall(text))))
        for text in (expected_text, actual_text)
    )
    return next(iter(expected - actual), "")


def has_same_placeholders(expected_text: str, actual_text: str) -> bool:
    return PLACEHOLDER_LINE.findall(expected_text) == PLACEHOLDER_LINE.findall(actual_text)


def pair_figures(expected: Sequence[Output], actual: Sequence[Output], masks: Masks) -> dict[int, FigurePair]:
    """Return a pair for the index of each stored figure, or none unless both sides have the same types."""
    if list_placeholders(expected, (), True) != list_placeholders(actual, (), True):
        return {}
    return {
        old.indexes[0]: FigurePair(
            actual[new.indexes[0]], keep_varying_lines(old.text, new.text, masks) == old.text
        )
        for old, new in zip(list_figure_items(expected), list_figure_items(actual), strict=True)
    }


def pair_images(expected: Sequence[Output], actual: Sequence[Output]) -> Iterator[ImagePair]:
    """Yield the images that differ, by position."""
    for media_type in IMAGE_MEDIA_TYPES:
        old, new = (list(list_images(outputs, media_type)) for outputs in (expected, actual))
        yield from (ImagePair(media_type, *pair) for pair in zip_longest(old, new) if pair[0] != pair[1])


def list_images(outputs: Sequence[Output], media_type: str) -> Iterator[bytes]:
    bundles = (outputs[index]["data"] for index in list_indexes(outputs, "image"))
    return (decode_display(data, media_type) for data in bundles if media_type in data)

"""Axis-aligned boxes in any dimension."""

import math
from typing import NamedTuple

import numpy as np

from geomcli.chapters.common import Array


class Box(NamedTuple):
    """A closed box, which is empty if `lows[i] > highs[i]` on any axis."""

    lows: tuple[float, ...]
    highs: tuple[float, ...]


def intersect_boxes(a: Box, b: Box) -> Box:
    return Box(tuple(map(max, a.lows, b.lows)), tuple(map(min, a.highs, b.highs)))


def compute_bounding_box(a: Box, b: Box) -> Box:
    return Box(tuple(map(min, a.lows, b.lows)), tuple(map(max, a.highs, b.highs)))


def compute_cell_centres(box: Box, grid_size: int) -> list[Array]:
    """Return the coordinates of the `grid_size` cell centres along each axis of `box`."""
    return [
        low + (np.arange(grid_size) + 0.5) * ((high - low) / grid_size)
        for low, high in zip(*box, strict=True)
    ]


def count_membership_mismatches(candidate: Box, a: Box, b: Box, grid_size: int) -> int:
    """Count the cell centres in the symmetric difference of `candidate` and `a` ∩ `b`."""
    axes = compute_cell_centres(compute_bounding_box(a, b), grid_size)

    def count_common_cells(*boxes: Box) -> int:
        # Membership separates by axis, so the dense grid's count is a product.
        return math.prod(
            int(np.all([(box.lows[i] <= axis) & (axis <= box.highs[i]) for box in boxes], axis=0).sum())
            for i, axis in enumerate(axes)
        )

    return count_common_cells(candidate) + count_common_cells(a, b) - 2 * count_common_cells(candidate, a, b)

"""The lens of two equal balls and its smallest enclosing ball, in closed form, on a grid and by sampling."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from geomcli.chapters.boxes_vs_balls.boxes import Box, compute_cell_centres
from geomcli.chapters.common import Array

# For each grid row, the start and the exclusive end of a range of column indices.
RowIntervals: TypeAlias = "tuple[Array, Array]"


class Lens(NamedTuple):
    """The intersection of two balls of equal `radius`, centred at (0, 0) and (`distance`, 0)."""

    radius: float
    distance: float

    @property
    def centre_x(self) -> float:
        return self.distance / 2

    @property
    def ball_radius(self) -> float:
        """Return h, the radius of the enclosing ball and the distance from the x axis to each corner."""
        return math.sqrt((self.radius - self.centre_x) * (self.radius + self.centre_x))

    @property
    def half_angle(self) -> float:
        """Return arccos(d/2r) in a form that keeps its precision as d approaches 2r."""
        return math.atan2(self.ball_radius, self.centre_x)

    @property
    def area(self) -> float:
        """Return 2r²·arccos(d/2r) − d·h in a form that keeps its precision as d approaches 2r."""
        angle = 2 * self.half_angle
        return self.radius**2 * (angle - math.sin(angle))

    @property
    def ball_area(self) -> float:
        return math.pi * self.ball_radius**2

    @property
    def area_fraction(self) -> float:
        """Return the fraction of the enclosing ball that the lens covers."""
        return self.area / self.ball_area

    @property
    def bounding_square(self) -> Box:
        return Box(
            (self.centre_x - self.ball_radius, -self.ball_radius),
            (self.centre_x + self.ball_radius, self.ball_radius),
        )


class SegmentGeometry(NamedTuple):
    """One of the two circular segments that form the lens: a sector minus a triangle."""

    half_angle: float
    sector_area: float
    triangle_area: float
    segment_area: float


class GridCounts(NamedTuple):
    lens: int
    ball: int
    lens_outside_ball: int
    max_lens_distance: float | None  # from the centre of the enclosing ball; None if no cell is in the lens
    cell_size: float


class FalsePositive(NamedTuple):
    point: tuple[float, float]
    distance_to_a: float
    distance_to_b: float
    distance_to_centre: float


def compute_segment_geometry(lens: Lens) -> SegmentGeometry:
    sector_area = lens.radius**2 * lens.half_angle
    triangle_area = lens.centre_x * lens.ball_radius
    return SegmentGeometry(lens.half_angle, sector_area, triangle_area, sector_area - triangle_area)


def count_cells_within(dx2: Array, dy2: Array, radius: float) -> Array:
    """Count, for each row, the entries of the sorted array `dx2` with dx2 + dy2 <= radius²."""
    squared_radius = radius * radius
    counts = np.searchsorted(dx2, squared_radius - dy2, side="right")
    # Subtraction rounds differently from addition, so correct each count with the dense grid's predicate.
    padded = np.concatenate(([-np.inf], dx2, [np.inf]))
    while True:
        is_undercount = padded[counts + 1] + dy2 <= squared_radius
        is_overcount = padded[counts] + dy2 > squared_radius
        correction = is_undercount.astype(int) - is_overcount
        if not correction.any():
            return counts
        counts += correction


def compute_row_intervals(xs: Array, dy2: Array, centre: float, radius: float) -> RowIntervals:
    """Return the cells inside the ball at (`centre`, 0). By convexity they form one interval in each row."""
    centre_index = int(np.searchsorted(xs, centre))
    dx2 = (xs - centre) ** 2
    left_counts = count_cells_within(dx2[:centre_index][::-1], dy2, radius)
    right_counts = count_cells_within(dx2[centre_index:], dy2, radius)
    return centre_index - left_counts, centre_index + right_counts


def intersect_intervals(a: RowIntervals, b: RowIntervals) -> RowIntervals:
    return np.maximum(a[0], b[0]), np.minimum(a[1], b[1])


def count_interval_cells(intervals: RowIntervals) -> int:
    return int(np.maximum(intervals[1] - intervals[0], 0).sum(dtype=np.int64))


def count_grid_cells(lens: Lens, grid_size: int) -> GridCounts:
    xs, ys = compute_cell_centres(lens.bounding_square, grid_size)
    dy2 = ys**2
    lens_intervals = intersect_intervals(
        compute_row_intervals(xs, dy2, 0, lens.radius),
        compute_row_intervals(xs, dy2, lens.distance, lens.radius),
    )
    ball_intervals = compute_row_intervals(xs, dy2, lens.centre_x, lens.ball_radius)
    starts, ends = lens_intervals
    is_nonempty = starts < ends
    dx2 = (xs - lens.centre_x) ** 2
    squared_distances = np.maximum(dx2[starts[is_nonempty]], dx2[ends[is_nonempty] - 1]) + dy2[is_nonempty]
    lens_count = count_interval_cells(lens_intervals)
    enclosed_count = count_interval_cells(intersect_intervals(lens_intervals, ball_intervals))
    return GridCounts(
        lens=lens_count,
        ball=count_interval_cells(ball_intervals),
        lens_outside_ball=lens_count - enclosed_count,
        max_lens_distance=math.sqrt(squared_distances.max()) if squared_distances.size else None,
        cell_size=2 * lens.ball_radius / grid_size,
    )


def find_worst_false_positive(lens: Lens, sample_count: int, seed: int) -> FalsePositive | None:
    """Return the sample in the enclosing ball that is farthest outside the lens, if any is outside."""
    x, y = np.random.default_rng(seed).uniform(*lens.bounding_square, size=(sample_count, 2)).T
    is_in_ball = np.sqrt((x - lens.centre_x) ** 2 + y**2) <= lens.ball_radius
    max_dx = np.maximum(np.abs(x), np.abs(x - lens.distance))
    max_distances = np.sqrt(max_dx**2 + y**2) * is_in_ball
    index = max_distances.argmax()
    if max_distances[index] <= lens.radius:
        return None
    point_x, point_y = x[index], y[index]
    distances = (math.hypot(point_x - centre, point_y) for centre in (0, lens.distance, lens.centre_x))
    return FalsePositive((point_x, point_y), *distances)

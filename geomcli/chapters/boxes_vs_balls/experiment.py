"""Compute the chapter's results and check them against the closed forms."""

import math
from typing import NamedTuple

from geomcli.chapters.boxes_vs_balls.boxes import Box, count_membership_mismatches, intersect_boxes
from geomcli.chapters.boxes_vs_balls.lens import (
    FalsePositive,
    GridCounts,
    Lens,
    SegmentGeometry,
    compute_segment_geometry,
    count_grid_cells,
    find_worst_false_positive,
)
from geomcli.chapters.invariants import check_close, check_invariant


class Result(NamedTuple):
    lens: Lens
    grid_size: int
    counts: GridCounts
    sample_count: int
    seed: int
    false_positive: FalsePositive | None
    box_a: Box
    box_b: Box
    box_intersection: Box
    mismatch_count: int
    parameter_counts: list[tuple[int, int, int]]  # dimension, ball, box
    segment_geometry: SegmentGeometry


def run_experiment(radius: float, distance: float, grid_size: int, sample_count: int, seed: int) -> Result:
    lens = Lens(radius, distance)
    counts = count_grid_cells(lens, grid_size)
    check_invariant(counts.lens_outside_ball == 0, "the enclosing ball contains the lens")
    # Only cells within half a diagonal of a boundary can be miscounted; the ball's boundary is the longer.
    area_tolerance = (
        2 * math.pi * lens.ball_radius * math.sqrt(2) * counts.cell_size + 2 * counts.cell_size**2
    )
    check_close(counts.lens * counts.cell_size**2, lens.area, area_tolerance, "the area of the lens")
    check_close(counts.ball * counts.cell_size**2, lens.ball_area, area_tolerance, "the area of the ball")

    box_a, box_b = (Box((centre - radius, -1.0), (centre + radius, 1.0)) for centre in (0, distance))
    box_intersection = intersect_boxes(box_a, box_b)
    mismatch_count = count_membership_mismatches(box_intersection, box_a, box_b, grid_size)
    check_invariant(mismatch_count == 0, "corner arithmetic gives the intersection of two boxes")

    segment_geometry = compute_segment_geometry(lens)
    check_close(
        2 * segment_geometry.segment_area, lens.area, 1e-12 * radius**2, "the area of the two segments"
    )

    false_positive = find_worst_false_positive(lens, sample_count, seed)
    parameter_counts = [(dimension, dimension + 1, 2 * dimension) for dimension in (2, 16, 64)]
    return Result(
        lens,
        grid_size,
        counts,
        sample_count,
        seed,
        false_positive,
        box_a,
        box_b,
        box_intersection,
        mismatch_count,
        parameter_counts,
        segment_geometry,
    )

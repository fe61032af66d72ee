"""Format the text output. Sections 1 to 3 and the SUMMARY line must match the book byte for byte."""

from collections.abc import Iterator

from geomcli.chapters.boxes_vs_balls.boxes import Box
from geomcli.chapters.boxes_vs_balls.experiment import Result
from geomcli.chapters.formatting import (
    format_fixed,
    format_scientific,
    format_shortest,
    format_vector,
    join_sections,
)


def format_report(result: Result) -> str:
    lens, false_positive = result.lens, result.false_positive
    formatters = (
        format_lens_section,
        format_false_positive_section,
        format_box_section,
        format_parameter_count_section,
        format_derivation_section,
    )
    return join_sections(
        "boxes_vs_balls",
        [format_section(result) for format_section in formatters],
        ball_radius=format_fixed(lens.ball_radius),
        fp_point=format_vector(false_positive.point, separator=",") if false_positive else "none",
        fp_ratio=format_fixed(1 - lens.area_fraction),
        lens_area=format_fixed(lens.area),
        ball_area=format_fixed(lens.ball_area),
        box_mismatches=result.mismatch_count,
    )


def format_lens_section(result: Result) -> Iterator[str]:
    lens, counts = result.lens, result.counts
    r, centre_x = format_shortest(lens.radius), format_shortest(lens.centre_x)
    h, h_squared = format_fixed(lens.ball_radius), format_shortest(lens.ball_radius**2)
    span = f"[{format_fixed(lens.distance - lens.radius, 2)}, {format_fixed(lens.radius, 2)}]"
    max_lens_distance = "none" if counts.max_lens_distance is None else format_fixed(counts.max_lens_distance)
    yield "1. two balls and their lens"
    yield f"   A = ball((0.0, 0.0), r = {r})   B = ball(({format_shortest(lens.distance)}, 0.0), r = {r})"
    yield f"   lens spans x ∈ {span} on the axis; boundaries cross at ({centre_x}, ±{h})"
    yield f"   smallest enclosing ball: center ({centre_x}, 0.0), radius √{h_squared} = {h}"
    yield (
        f"   grid check ({result.grid_size}×{result.grid_size}):"
        f" lens points escaping the ball = {counts.lens_outside_ball}"
    )
    yield (
        f"   farthest lens point from the center: {max_lens_distance}"
        f" (= radius {h} — the crossing points are diameter ends)"
    )


def format_false_positive_section(result: Result) -> Iterator[str]:
    lens, counts, false_positive = result.lens, result.counts, result.false_positive
    point = format_vector(false_positive.point) if false_positive else "none"
    yield "2. the ball's false positives (the price of forcing a lens into a ball)"
    yield f"   exhibit p = {point}   [seeded search, rng({result.seed}), {result.sample_count} samples]"
    if false_positive:
        for ball, distance in ("A", false_positive.distance_to_a), ("B", false_positive.distance_to_b):
            membership = f"inside {ball}" if distance <= lens.radius else f"OUTSIDE {ball}  ⇒ p ∉ lens A ∩ B"
            comparison = f"{format_fixed(distance)}  vs {format_shortest(lens.radius)}"
            yield f"     |p − c_{ball}|    = {comparison}  →  {membership}"
        comparison = f"{format_fixed(false_positive.distance_to_centre)}  vs {format_fixed(lens.ball_radius)}"
        yield f"     |p − c_ball| = {comparison}  →  inside the enclosing ball"
    yield "   areas               analytic |  grid"
    for label, area, cell_count in (
        ("lens A ∩ B", lens.area, counts.lens),
        ("best ball", lens.ball_area, counts.ball),
    ):
        yield f"     {label:<16}{format_fixed(area):>9} | {format_fixed(cell_count * counts.cell_size**2)}"
    yield (
        "   false-positive fraction (ball − lens)/ball"
        f" = {format_fixed(1 - lens.area_fraction)} | {format_fixed(1 - counts.lens / counts.ball)}"
    )


def format_box_section(result: Result) -> Iterator[str]:
    yield "3. boxes: intersection by corner arithmetic IS a box"
    yield f"   A′ = {format_box(result.box_a)}"
    yield f"   B′ = {format_box(result.box_b)}"
    yield f"   A′ ∩ B′ = [max lows, min highs] = {format_box(result.box_intersection)}"
    yield (
        f"   grid check ({result.grid_size}×{result.grid_size} over the union's bounding box):"
        f" membership mismatches = {result.mismatch_count}"
    )


def format_parameter_count_section(result: Result) -> Iterator[str]:
    yield "4. the price of closure: parameters of one region in d dimensions"
    yield "             ball (d + 1) | box (2d)"
    for dimension, ball, box in result.parameter_counts:
        yield f"     d = {dimension:<4}{ball:>12} | {box}"


def format_derivation_section(result: Result) -> Iterator[str]:
    lens, segment_geometry, cell_size = result.lens, result.segment_geometry, result.counts.cell_size
    excess_area = format_fixed(lens.ball_area - lens.area)
    excess_percent = format_fixed(100 * (1 - lens.area_fraction), 2)
    yield "5. the working by hand, with centres d apart and h = √(r² − d²/4)"
    for label, value in (
        ("r²", format_shortest(lens.radius**2)),
        ("chord, 2h", format_fixed(2 * lens.ball_radius)),
        ("the ball's leftmost x, d/2 − h", format_fixed(lens.centre_x - lens.ball_radius, 3)),
        (
            "side of a cell, 2h/grid",
            format_fixed(cell_size) if cell_size >= 0.001 else format_scientific(cell_size, 2),
        ),
        ("cells in the grid", f"{result.grid_size**2:,}"),
        ("half-angle θ = arccos(d/2r)", format_fixed(segment_geometry.half_angle, 6)),
        ("sector, r²θ", format_fixed(segment_geometry.sector_area, 5)),
        ("triangle, dh/2", format_fixed(segment_geometry.triangle_area, 5)),
        ("segment, sector − triangle", format_fixed(segment_geometry.segment_area, 5)),
        ("lens, two segments", format_fixed(2 * segment_geometry.segment_area, 5)),
        ("the lens's share of the ball", format_fixed(lens.area_fraction)),
        ("false positives, ball − lens", f"{excess_area}, or {excess_percent} %"),
    ):
        yield f"   {label:<32}{value}"


def format_box(box: Box) -> str:
    return " × ".join(
        f"[{format_shortest(low)}, {format_shortest(high)}]" for low, high in zip(*box, strict=True)
    )

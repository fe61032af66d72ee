"""Draw the lens in its enclosing ball, beside the two boxes and their intersection."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from geomcli.chapters.boxes_vs_balls.boxes import Box
from geomcli.chapters.boxes_vs_balls.experiment import Result
from geomcli.chapters.style import BLUE, GREY, ORANGE, SKY, VERMILION, add_legend, create_figure

OUTLINE_STYLES: list[dict[str, Any]] = [
    {"fill": False, "linewidth": 1.8, "edgecolor": BLUE, "linestyle": "-"},
    {"fill": False, "linewidth": 1.8, "edgecolor": GREY, "linestyle": "--"},
]


def figures(result: Result) -> dict[str, Figure]:
    figure, (ball_axis, box_axis) = create_figure(
        f"Balls: {1 - result.lens.area_fraction:.1%} of the best cover is false positives",
        "Boxes: the intersection is a box",
        width_ratios=(3, 2),
    )
    draw_balls(ball_axis, result)
    draw_boxes(box_axis, result)
    for axis in ball_axis, box_axis:
        axis.set_aspect("equal", adjustable="datalim")
        axis.set(xlabel="x", ylabel="y")
        axis.autoscale()
    add_legend(figure, 3)
    return {"boxes-vs-balls": figure}


def draw_balls(axis: Axes, result: Result) -> None:
    lens = result.lens
    cover_style: dict[str, Any] = {
        "facecolor": "#FBE6B8",
        "edgecolor": ORANGE,
        "hatch": "//",
        "linewidth": 1.5,
    }
    axis.add_patch(Circle((lens.centre_x, 0), lens.ball_radius, label="false positives", **cover_style))
    y = lens.ball_radius * np.sin(np.linspace(-np.pi / 2, np.pi / 2, 200))
    half_width = np.sqrt(np.maximum(lens.radius**2 - y**2, 0))
    axis.fill_betweenx(y, lens.distance - half_width, half_width, color=SKY, label="true intersection")
    for name, centre, side, outline_style in zip(
        "AB", (0, lens.distance), (-1, 1), OUTLINE_STYLES, strict=True
    ):
        axis.add_patch(Circle((centre, 0), lens.radius, **outline_style))
        label_region(axis, name, centre + 0.8 * side * lens.radius, outline_style["edgecolor"])
    for name, point, offset in (
        ("$c_A$", (0, 0), (10, -9)),
        ("$c_B$", (lens.distance, 0), (-10, -9)),
        (r"$c_\mathrm{ball}$", (lens.centre_x, 0), (0, 11)),
        ("$q_+$", (lens.centre_x, lens.ball_radius), (0, 16)),
        ("$q_-$", (lens.centre_x, -lens.ball_radius), (0, -16)),
    ):
        axis.plot(*point, "ko", markersize=4.5)
        label_point(axis, name, point, offset)
    if result.false_positive:
        label = "exhibit p: covered, yet outside the lens"
        axis.plot(
            *result.false_positive.point,
            "*",
            color=VERMILION,
            markersize=11,
            mec="black",
            mew=0.6,
            label=label,
        )
        label_offset = 12 if result.false_positive.point[0] > lens.centre_x else -12
        label_point(axis, "$p$", result.false_positive.point, (label_offset, 0))


def draw_boxes(axis: Axes, result: Result) -> None:
    axis.add_patch(create_rectangle(result.box_intersection, color=SKY))
    for name, box, side, outline_style in zip(
        "AB", (result.box_a, result.box_b), (-1, 1), OUTLINE_STYLES, strict=True
    ):
        axis.add_patch(create_rectangle(box, **outline_style))
        centre = (box.lows[0] + box.highs[0]) / 2
        label_region(axis, f"{name}′", centre + 0.6 * side * result.lens.radius, outline_style["edgecolor"])


def label_region(axis: Axes, name: str, x: float, colour: str) -> None:
    axis.annotate(name, (x, 0), ha="center", va="center", size=14, color=colour)


def label_point(axis: Axes, name: str, point: tuple[float, float], offset: tuple[float, float]) -> None:
    axis.annotate(name, point, offset, textcoords="offset points", ha="center", va="center", size=12)


def create_rectangle(box: Box, **style: Any) -> Rectangle:
    (left, bottom), (right, top) = box
    return Rectangle((left, bottom), right - left, top - bottom, **style)

"""Draw the two normals, additive and multiplicative colour mixing, and the geodesics on the simplex."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from geomcli.chapters.common import Array
from geomcli.chapters.formatting import format_shortest
from geomcli.chapters.geodesics.experiment import MAGENTA, YELLOW, Result
from geomcli.chapters.geodesics.paths import GEODESICS, normalise_weights
from geomcli.chapters.geodesics.report import CLASS_NAMES, format_percentages
from geomcli.chapters.style import BLUE, GREY, LINE_STYLES, VERMILION, add_legend, create_figure

SIMPLEX_VERTICES = np.array([[0, 0], [0.5, np.sqrt(3) / 2], [1, 0]])
# Centres of three mutually overlapping unit discs.
PRIMARY_DISC_CENTRES = 0.62 * np.array([[0, 1], [-np.sqrt(3) / 2, -0.5], [np.sqrt(3) / 2, -0.5]])


def figures(result: Result) -> dict[str, Figure]:
    return {
        "geodesics-normals": draw_normal_figure(result),
        "geodesics-colours": draw_colour_figure(result),
        "geodesics-primaries": draw_primary_figure(),
        "geodesics-simplex": draw_simplex_figure(result),
    }


def draw_normal_figure(result: Result) -> Figure:
    x, left, right, mixture, exponential, *_ = result.normals
    cell_size = x[1] - x[0]
    figure, (axis,) = create_figure(f"From N(−2, 1) to N(2, 1), at t = {format_shortest(result.t)}")
    axis.plot(x, mixture / cell_size, color=BLUE, linewidth=3.5, label="m-geodesic: their mixture")
    axis.plot(x, exponential / cell_size, color=VERMILION, linewidth=1.8, label="e-geodesic: a normal again")
    for name, density in ("P", left / cell_size), ("Q", right / cell_size):
        axis.plot(x, density, ":", color=GREY, label="P and Q" if name == "P" else None)
        peak = x[density.argmax()], density.max()
        axis.annotate(name, peak, (0, 6), textcoords="offset points", ha="center", size=14)
    axis.set(xlim=(-6, 6), ylim=(0, 1.12 * left.max() / cell_size), xlabel="x", ylabel="density")
    add_legend(figure, 3)
    return figure


def draw_colour_figure(result: Result) -> Figure:
    figure, (lamps, sheets) = create_figure(
        "Two lamps add, like the m-geodesic", "Stacked sheets multiply, like the e-geodesic", height=3.8
    )
    centres, colours = np.array([[-0.5, 0], [0.5, 0]]), np.array([YELLOW, MAGENTA])
    draw_lamps(lamps, centres, colours)
    draw_sheets(sheets, centres, colours)
    for axis, combined in (lamps, result.light.lamps), (sheets, result.light.stacked):
        add_label(axis, (-1, 0), f"yellow\n{format_percentages(YELLOW)}")
        add_label(axis, (1, 0), f"magenta\n{format_percentages(MAGENTA)}")
        normalised = format_percentages(normalise_weights(combined))
        add_label(axis, (0, 0), f"both\n{format_percentages(combined)}\n\nas shares\n{normalised}")
    figure.supxlabel("red/green/blue, in % of white light", size=11)
    return figure


def draw_primary_figure() -> Figure:
    figure, (lamps, sheets) = create_figure(
        "Three lamps: brighter where they overlap", "Three sheets: darker where they overlap", height=4.9
    )
    draw_lamps(lamps, PRIMARY_DISC_CENTRES, np.eye(3))
    draw_sheets(sheets, PRIMARY_DISC_CENTRES, 1 - np.eye(3))
    for centre, name, colour in zip(
        PRIMARY_DISC_CENTRES, ("red", "green", "blue"), ("white", "black", "white"), strict=True
    ):
        add_label(lamps, 1.75 * centre, name, colour)
    for centre, name in zip(PRIMARY_DISC_CENTRES, ("cyan", "magenta", "yellow"), strict=True):
        add_label(sheets, 1.75 * centre, name)
    add_label(lamps, (0, 0), "white")
    add_label(sheets, (0, 0), "black", "white")
    return figure


def draw_lamps(axis: Axes, centres: Array, lamps: Array) -> None:
    """Draw discs on black, adding the RGB intensities in `lamps` where they overlap."""
    light = np.where(compute_disc_masks(centres), lamps, 0).sum(axis=2)
    draw_light(axis, centres, light / light.max())


def draw_sheets(axis: Axes, centres: Array, sheets: Array) -> None:
    """Draw discs on white, multiplying the RGB transmittances in `sheets` where they overlap."""
    draw_light(axis, centres, np.where(compute_disc_masks(centres), sheets, 1).prod(axis=2))


def compute_extent(centres: Array) -> tuple[float, float, float, float]:
    """Return (left, right, bottom, top) of an image that contains the unit discs at `centres`."""
    (left, bottom), (right, top) = centres.min(axis=0) - 1.12, centres.max(axis=0) + 1.12
    return left, right, bottom, top


def compute_disc_masks(centres: Array) -> Array:
    """Return whether each pixel is in each disc, with shape (rows, columns, discs, 1)."""
    left, right, bottom, top = compute_extent(centres)
    x, y = np.meshgrid(np.linspace(left, right, 600), np.linspace(top, bottom, 600))
    return np.stack([np.hypot(x - cx, y - cy) <= 1 for cx, cy in centres], axis=-1)[..., None]


def draw_light(axis: Axes, centres: Array, light: Array) -> None:
    # `light` is linear, so encode it for a display gamma of 2.2.
    axis.imshow(light ** (1 / 2.2), extent=compute_extent(centres), interpolation="nearest")
    for centre in centres:
        axis.add_patch(Circle(centre, 1, fill=False, edgecolor=GREY, linewidth=1.2))
    axis.set_axis_off()


def add_label(axis: Axes, position: Iterable[float], text: str, colour: str = "black") -> None:
    x, y = position
    axis.text(x, y, text, ha="center", va="center", color=colour)


def project_onto_triangle(models: Array) -> Array:
    """Return the x and y coordinates of `models`. All classes after the second map to the third vertex."""
    first, second = models[..., 0], models[..., 1]
    return np.asarray(np.stack([first, second, 1 - first - second], axis=-1) @ SIMPLEX_VERTICES).T


def draw_simplex_figure(result: Result) -> Figure:
    class_count = len(result.model_a)
    figure, (axis,) = create_figure(
        f"Three paths between two classifiers; the marks are at t = {format_shortest(result.t)}", height=5.5
    )
    axis.fill(*SIMPLEX_VERTICES.T, facecolor="#F4F4F4", edgecolor=GREY)
    third_name = "all others" if class_count > 2 else ""
    names = CLASS_NAMES if class_count == len(CLASS_NAMES) else ("class 1", "class 2", third_name)
    for name, vertex, y_offset in zip(names, SIMPLEX_VERTICES, (-14, 6, -14), strict=True):
        axis.annotate(name, vertex, (0, y_offset), textcoords="offset points", ha="center")
    times = np.linspace(0, 1, 400)[:, None]
    for (name, geodesic), line_style, marker in zip(GEODESICS.items(), LINE_STYLES, "osD", strict=False):
        label = f"{name}, length {result.lengths[name]:.4f}"
        axis.plot(
            *project_onto_triangle(geodesic(result.model_a, result.model_b, times)), label=label, **line_style
        )
        axis.plot(
            *project_onto_triangle(result.interpolated_models[name]),
            marker,
            color=line_style["color"],
            markersize=8,
        )
    for name, model in ("A", result.model_a), ("B", result.model_b):
        axis.plot(*project_onto_triangle(model), "ko")
        axis.annotate(
            name, project_onto_triangle(model), (0, -16), textcoords="offset points", ha="center", size=13
        )
    axis.set(aspect="equal", ylim=(-0.07, 0.95))
    axis.set_axis_off()
    add_legend(figure, 3)
    return figure

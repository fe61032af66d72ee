"""The style of all figures: the Okabe–Ito palette, with line styles so that colour is never the only cue."""

from typing import Any

import matplotlib
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, VERMILION, SKY, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#555555"
# Assigned in order to the curves of one panel.
LINE_STYLES: list[dict[str, Any]] = [
    {"color": BLUE, "linestyle": "-"},
    {"color": VERMILION, "linestyle": "--"},
    {"color": GREEN, "linestyle": "-."},
    {"color": GREY, "linestyle": ":"},
]


def create_figure(*titles: str, height: float = 4.2, **subplot_options: Any) -> tuple[Figure, Any]:
    """Return a figure of the book's page width and its row of axes, one for each title."""
    matplotlib.rcdefaults()  # Ignore the user's matplotlibrc.
    matplotlib.rcParams.update(
        {
            "font.size": 11,
            "axes.titlesize": 12,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "lines.linewidth": 2,
            "legend.frameon": False,
            "legend.fontsize": 10,
        }
    )
    figure = Figure(figsize=(9, height), dpi=150, layout="constrained")
    axes = figure.subplots(1, len(titles), squeeze=False, **subplot_options)[0]
    for axis, title in zip(axes, titles, strict=True):
        axis.set_title(title)
    return figure, axes


def add_legend(figure: Figure, column_count: int) -> None:
    """Add the legend below the axes, where it cannot overlap a curve."""
    figure.legend(loc="outside lower center", ncols=column_count)

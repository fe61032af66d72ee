"""Figures for the tests of the content record. Each function draws on `axes` from the 1-D array `y`.

As a script, prints the matplotlib version and each figure's digest as JSON.
"""

import io
import json

import matplotlib
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import colors, patches, patheffects
from matplotlib.figure import Figure

from geomcli.figure_hook.content import compute_content_digest

X = np.linspace(0, 3, 12)
Y = 2 + np.sin(2 * X)
GALLERY = {}


def register_figure(projection=None, layout=None):
    def register(draw):
        GALLERY[draw.__name__.removeprefix("draw_")] = (draw, projection, layout)

    return register


def create_figure(name, y=Y):
    draw, projection, layout = GALLERY[name]
    figure = Figure(figsize=(4, 3), dpi=50, layout=layout)
    draw(figure.add_subplot(projection=projection), y)
    return figure


def render_figure(figure, **options):
    """Return the pixels and the content digest of `figure`."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="raw", **options)
    return buffer.getvalue(), compute_content_digest(figure, options)


@register_figure()
def draw_lines(axes, y):
    axes.plot(X, y, "o--", label="$y^2$", path_effects=[patheffects.withStroke(linewidth=3)])
    axes.axhline(2, color="gray")
    axes.set(title="Title", xlabel="x", ylabel="y")
    axes.legend()
    axes.grid()
    axes.figure.tight_layout()


@register_figure(layout="constrained")
def draw_scatter(axes, y):
    axes.figure.colorbar(axes.scatter(X, y, c=y, s=20 * y), label="y")
    axes.figure.suptitle("Scatter")


@register_figure()
def draw_bars(axes, y):
    axes.bar_label(axes.bar(list("abcd"), y[:4], yerr=0.1, hatch="/", edgecolor="black"), fmt="%.1f")


@register_figure()
def draw_log_axis(axes, y):
    axes.semilogy(X, y * 10.0 ** (-4 * X[::-1]))


@register_figure()
def draw_large_offset(axes, y):
    axes.plot(X, 1e6 + y)


@register_figure()
def draw_missing_values(axes, y):
    axes.plot(X, np.ma.masked_greater(y, 2.9))
    axes.fill_between(X, np.where(X > 2, np.nan, y), alpha=0.3)


@register_figure(layout="tight")
def draw_image(axes, y):
    axes.figure.colorbar(axes.imshow(np.outer(y, y), norm=colors.PowerNorm(0.5), cmap="magma"))


@register_figure()
def draw_mesh(axes, y):
    axes.pcolormesh(X, X, np.outer(y, Y))


@register_figure()
def draw_contours(axes, y):
    axes.contourf(X, X, np.outer(y, Y) + 0.1)
    axes.contour(X, X, np.outer(y, Y) + 0.1, colors="black")


@register_figure(layout="constrained")
def draw_quiver(axes, y):
    axes.quiverkey(axes.quiver(X, X, y, Y[::-1]), 0.2, 0.9, 2, "key")


@register_figure(layout="constrained")
def draw_annotations(axes, y):
    axes.add_patch(patches.Circle((1, y[1]), 0.5))
    axes.add_patch(patches.FancyArrowPatch((0, 0), (2, 1), mutation_scale=20))
    axes.annotate("peak", (1, y[1]), (2, 2), arrowprops={"arrowstyle": "->"}, bbox={"boxstyle": "round"})
    axes.text(0.1, 0.5, "two\nlines", transform=axes.transAxes)
    axes.set(xlim=(0, 3), ylim=(0, 4))


@register_figure()
def draw_table(axes, y):
    axes.table([[f"{value:.3f}" for value in y[:3]]], colLabels=list("abc"), loc="center")
    axes.set_axis_off()


@register_figure()
def draw_pie(axes, y):
    axes.pie(y[:3], labels=list("abc"), autopct="%d")


@register_figure("polar")
def draw_polar(axes, y):
    axes.plot(X, y)


@register_figure("3d")
def draw_surface(axes, y):
    axes.plot_surface(*np.meshgrid(X, X), np.outer(y, Y), cmap="viridis")


@register_figure("3d")
def draw_points_3d(axes, y):
    axes.scatter(X, Y, y, s=10 * Y)
    axes.plot(X, y, Y)
    axes.text(1, 2, 2, "label")


@register_figure()
def draw_pandas_dates(axes, y):
    pd.DataFrame({"y": y}, pd.date_range("2020-01-01", periods=len(y))).plot(ax=axes)


@register_figure()
def draw_seaborn_histogram(axes, y):
    sns.histplot(x=y, kde=True, ax=axes)


@register_figure()
def draw_seaborn_heatmap(axes, y):
    sns.heatmap(y.reshape(3, 4), annot=True, ax=axes)


if __name__ == "__main__":
    digests = {name: render_figure(create_figure(name))[1] for name in GALLERY}
    print(json.dumps({"version": matplotlib.__version__, "digests": digests}))

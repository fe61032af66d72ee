"""The content digest changes with what a figure shows, and with nothing else."""

import functools
import json
import os
import random
import subprocess
from pathlib import Path

import figure_gallery
import matplotlib
import numpy as np
import pytest
from figure_gallery import GALLERY, X, Y, create_figure, render_figure
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from geomcli.figure_hook.content import compute_content_digest
from geomcli.figure_hook.content_rounding import describe_array, describe_fractions, round_number

MUTATION_COUNT = int(os.environ.get("FIGURE_MUTATION_COUNT", "2"))
# Arguments for `set_<name>`.
MUTATIONS = {
    "visible": False,
    "alpha": 0.4,
    "zorder": -5,
    "clip_on": False,
    "color": "purple",
    "facecolor": "pink",
    "edgecolor": "lime",
    "linewidth": 4.5,
    "linestyle": ":",
    "drawstyle": "steps",
    "marker": "^",
    "markersize": 13,
    "markerfacecolor": "cyan",
    "markevery": 2,
    "fillstyle": "left",
    "hatch": "x",
    "hatch_linewidth": 3,
    "hatchcolor": "red",
    "fill": False,
    "antialiased": False,
    "capstyle": "round",
    "sizes": [150],
    "cmap": "cool",
    "clim": (-1, 20),
    "interpolation": "bicubic",
    "text": "changed",
    "fontsize": 17,
    "fontweight": "bold",
    "fontfamily": "serif",
    "rotation": 25,
    "horizontalalignment": "right",
    "linespacing": 2.5,
    "backgroundcolor": "yellow",
    "x": 0.3,
    "y": 0.3,
    "xlim": (0.5, 2),
    "zlim": (0, 30),
    "yscale": "symlog",
    "xticks": [1, 1.5],
    "aspect": "equal",
    "box_aspect": 0.5,
    "frame_on": False,
    "position": [0.3, 0.3, 0.4, 0.4],
    "loc": "lower left",
    "boxstyle": "sawtooth",
    "figwidth": 5,
}


@functools.cache
def compute_gallery_digest(name):
    return render_figure(create_figure(name))[1]


@pytest.mark.parametrize("name", GALLERY)
def test_digest_ignores_noise_and_finds_a_one_percent_change(name):
    noise = 1 + 1e-15 * np.random.default_rng(0).integers(-4, 5, len(Y))
    changed = Y.copy()
    changed[1] *= 1.01
    expected = compute_gallery_digest(name)
    assert len(expected) == 64
    assert render_figure(create_figure(name, Y * noise))[1] == expected
    assert render_figure(create_figure(name, changed))[1] not in (expected, "")


@pytest.mark.parametrize("name", GALLERY)
def test_mutation_that_changes_pixels_changes_the_digest(name):
    generator = random.Random(name)
    figure = create_figure(name)
    render_figure(figure)  # An automatic layout moves slightly on the second rendering.
    pixels, digest = render_figure(figure)
    for _ in range(MUTATION_COUNT):
        artists_by_type = {}
        for artist in figure.findobj(lambda artist: artist.get_visible()):
            artists_by_type.setdefault(type(artist), []).append(artist)
        artist = generator.choice(generator.choice(list(artists_by_type.values())))
        key = generator.choice([key for key in MUTATIONS if hasattr(artist, f"set_{key}")])
        figure.set_layout_engine("none")
        try:
            getattr(artist, f"set_{key}")(MUTATIONS[key])
            new_pixels, new_digest = render_figure(figure)
        except AttributeError, NotImplementedError, RuntimeError, TypeError, ValueError:
            figure = create_figure(name)  # The value does not suit this class.
            render_figure(figure)
            pixels, digest = render_figure(figure)
            continue
        assert new_pixels == pixels or new_digest != digest or not digest, (artist, key)
        pixels, digest = new_pixels, new_digest


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("lines", lambda axes: axes.figure.subplots_adjust(top=0.7)),
        ("lines", lambda axes: axes.yaxis.set_major_formatter("{x} m")),
        ("lines", lambda axes: axes.locator_params(nbins=2)),
        ("lines", lambda axes: axes.tick_params(pad=12)),
        ("lines", lambda axes: axes.get_xticklabels()[2].set_color("red")),
        ("large_offset", lambda axes: axes.ticklabel_format(useOffset=False)),
        ("lines", lambda axes: axes.legend(loc="center")),
        ("lines", lambda axes: axes.set_title("Title", pad=20)),
        ("scatter", lambda axes: axes.figure.get_layout_engine().set(w_pad=0.3)),
        ("bars", lambda axes: axes.set_xticks(range(4), list("abce"))),
        ("image", lambda axes: axes.images[0].set_norm("log")),
        ("surface", lambda axes: axes.view_init(30, 10)),
        ("annotations", lambda axes: setattr(axes.texts[0], "xy", (2, 3))),
    ],
)
def test_visible_setting_changes_the_digest(name, change):
    figure = create_figure(name)
    change(figure.axes[0])
    assert render_figure(figure)[1] not in (compute_gallery_digest(name), "")


def test_only_visible_options_and_rc_params_change_the_digest():
    figure = create_figure("large_offset")
    expected = render_figure(figure)[1]
    assert compute_content_digest(figure, {"metadata": {"Date": "today"}}) == expected
    assert compute_content_digest(figure, {"bbox_inches": "tight"}) not in (expected, "")
    with matplotlib.rc_context({"savefig.directory": "elsewhere", "interactive": True}):
        assert compute_content_digest(figure, {}) == expected
    with matplotlib.rc_context({"font.sans-serif": ["STIXGeneral"]}):
        assert compute_content_digest(figure, {}) not in (expected, "")


@pytest.mark.parametrize("value", [0.0, 0.5, 0.125, 1 / 3, 0.123455, 0.000005, 1.0, 1024.0])
def test_common_values_are_not_on_a_rounding_boundary(value):
    lower, upper = value - 1e-15 * (value or 1), value + 1e-15 * (value or 1)
    assert repr(round_number(lower)) == repr(round_number(upper))
    assert repr(describe_fractions([lower])) == repr(describe_fractions([upper]))
    assert repr(describe_array([lower, 2000])) == repr(describe_array([upper, 2000]))


def test_digest_is_independent_of_earlier_figures(monkeypatch):
    # `bar` changes this path for the rest of the process.
    monkeypatch.setattr(matplotlib.path.Path.unit_rectangle(), "_interpolation_steps", 1)
    expected = render_figure(create_figure("large_offset"))[1]
    create_figure("bars")
    assert render_figure(create_figure("large_offset"))[1] == expected


class CustomLine(Line2D):
    def draw(self, renderer):
        super().draw(renderer)


def create_patched_line():
    line = Line2D(X, Y)
    line.draw = lambda renderer: None
    return line


@pytest.mark.parametrize(
    "create_artist",
    [
        type("CustomArtist", (Artist,), {}),
        lambda: CustomLine(X, Y),
        lambda: Line2D(X, Y, agg_filter=lambda image, dpi: (image, 0, 0)),
        create_patched_line,
    ],
)
def test_undescribable_artist_gives_an_empty_digest(create_artist):
    figure = Figure(dpi=20)
    figure.add_artist(create_artist())
    assert render_figure(figure)[1] == ""


def test_digest_has_no_side_effects(capsys, recwarn):
    figure = create_figure("missing_values")
    figure.axes[0].xaxis.set_major_formatter(lambda value, index: print(value) or "tick")
    expected = render_figure(figure)
    capsys.readouterr()
    assert compute_content_digest(figure, {}) == expected[1]
    assert capsys.readouterr() == ("", "")
    assert not recwarn
    assert render_figure(figure) == expected


@pytest.mark.skipif("OLD_MATPLOTLIB_PYTHON" not in os.environ, reason="OLD_MATPLOTLIB_PYTHON is not set")
def test_digests_are_equal_under_an_older_matplotlib():
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [os.environ["OLD_MATPLOTLIB_PYTHON"], figure_gallery.__file__]
    old = json.loads(subprocess.check_output(command, env=environment))
    assert old["version"] != matplotlib.__version__
    assert old["digests"] == {name: compute_gallery_digest(name) for name in GALLERY}

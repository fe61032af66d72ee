"""Test the figures of the built-in chapters."""

import importlib
import io

import matplotlib
import pytest

from geomcli.chapters import boxes_vs_balls, geodesics, heat, symmetry


@pytest.fixture(autouse=True)
def restore_rcparams():
    """The drawings set their style in rcParams, which would affect later tests of this process."""
    with matplotlib.rc_context():
        yield


@pytest.mark.parametrize(
    ("arguments", "figure_count"),
    [
        ("boxes-vs-balls --samples 1 --distance 0.01", 1),
        ("geodesics --model-a .5,.5 --model-b .1,.9", 4),
        ("symmetry --steps 1", 1),
        ("heat", 3),
    ],
)
def test_figures_option_writes_png_files_without_changing_stdout(book, arguments, figure_count):
    assert (
        book.run("run", *arguments.split(), "--figures", "a b").stdout
        == book.run("run", *arguments.split()).stdout
    )
    assert [data[:4] for data in book.read_tree().values()] == [b"\x89PNG"] * figure_count


def draw_figures(chapter, **parameters):
    return importlib.import_module(f"{chapter.__name__}.drawing").figures(chapter.run(**parameters))


def collect_labels(figure):
    return {line for axis in figure.axes for text in axis.texts for line in text.get_text().splitlines()}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("chapter", [boxes_vs_balls, geodesics, symmetry, heat])
def test_figures_have_chapter_name_prefix_and_render_without_warnings(chapter, caplog):
    for name, figure in draw_figures(chapter).items():
        assert name.startswith(chapter.__name__.rpartition(".")[2].replace("_", "-"))
        figure.savefig(io.BytesIO())
    assert [record.message for record in caplog.records if "font cache" not in record.message] == []


def test_lens_figure_labels_centres_and_corners():
    assert collect_labels(draw_figures(boxes_vs_balls)["boxes-vs-balls"]) >= {
        "$c_A$",
        "$c_B$",
        "$q_+$",
        "$q_-$",
        "$p$",
    }


def test_normal_figure_has_dotted_endpoints_and_solid_midpoints():
    figure = draw_figures(geodesics)["geodesics-normals"]
    assert collect_labels(figure) >= {"P", "Q"}
    assert sorted(line.get_linestyle() for line in figure.axes[0].lines) == ["-", "-", ":", ":"]


def test_colour_figures_label_percentages_and_primaries():
    figures = draw_figures(geodesics)
    assert collect_labels(figures["geodesics-colours"]) >= {"90/90/10", "90/10/90", "81/9/9", "47/26/26"}
    assert collect_labels(figures["geodesics-primaries"]) >= {
        "red",
        "green",
        "blue",
        "cyan",
        "magenta",
        "yellow",
    }

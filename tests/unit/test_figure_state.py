"""The state digest covers whatever changes the pixels, and deferred rendering is unobservable."""

import collections
import contextlib
import datetime
import functools
import gc
import io
import json
import os
import random
import subprocess
import sys
import warnings
import weakref
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from matplotlib import dates, patheffects

from geomcli.figure_hook.deferred import defer_rendering, finish_rendering
from geomcli.figure_hook.reuse import get_display_state
from geomcli.figure_hook.state import compute_state_digest, hash_figure_state

OPTIONS = {"format": "png", "dpi": 40, "bbox_inches": "tight"}
X = np.linspace(0.5, 6, 12)
GRID = np.outer(np.sin(X), np.cos(X))
FRAME = pd.DataFrame({"x": X, "y": np.sin(X), "group": list("abc") * 4})
DAYS = [datetime.date(2020, 1, 1) + datetime.timedelta(days=9 * index) for index in range(12)]

# Each value is code that draws on `figure` and `ax`.
FIGURES = {
    "line": "ax.plot(X, np.sin(X), 'bo--', label='sine'); ax.legend(title='key'); ax.set_title('title'); ax.grid()",
    "scatter": "figure.colorbar(ax.scatter(X, np.sin(X), c=X, s=X * 30, cmap='plasma'), label='x')",
    "image": "figure.colorbar(ax.imshow(GRID + 2, norm='log'), extend='both')",
    "categories": "ax.bar_label(ax.bar(list('abc'), [1, 2, 3], yerr=0.2, hatch='/')); figure.tight_layout()",
    "contour": "ax.contourf(GRID, cmap='RdBu'); ax.clabel(ax.contour(GRID, 2))",
    "mesh": "ax.pcolormesh(GRID); ax.quiver(X, X, X, X); figure.set_layout_engine('constrained')",
    "dates": "ax.plot(DAYS, X); ax.xaxis.set_major_locator(dates.MonthLocator()); figure.autofmt_xdate()",
    "text": "ax.annotate('$x^2$', (0.2, 0.2), (0.6, 0.6), arrowprops={'arrowstyle': '->'}, bbox={'boxstyle': 'round'}, path_effects=[patheffects.withStroke(linewidth=3)]); figure.suptitle('top')",
    "twin": "ax.fill_between(X, X); ax.twinx().hist(X); figure.set_layout_engine('tight')",
    "pie": "ax.pie([1, 2], labels=['a', 'b'], shadow=True); ax.table([['1', '2']])",
    "polar": "ax.remove(); figure.add_subplot(projection='polar').plot(X, X)",
    "surface": "ax.remove(); ax = figure.add_subplot(projection='3d'); ax.plot_surface(*np.meshgrid(X, X), GRID, rstride=5, cstride=5, cmap='viridis'); ax.scatter(X, X, X); ax.plot(X, X, -X)",
    "inset": "ax.loglog(X, X); ax.indicate_inset_zoom(ax.inset_axes([0.5, 0.5, 0.4, 0.4])); ax.secondary_xaxis('top')",
    "statistics": "ax.boxplot(GRID[:, :2]); ax.violinplot(GRID[:, :2]); ax.tripcolor(X, np.sin(X), X); ax.xaxis.set_major_formatter('{x:.1f}')",
    "pandas_bar": "FRAME.groupby('group').sum().plot.bar(ax=ax)",
    "pandas_periods": "pd.Series(X, pd.date_range('2020-01-01', periods=12)).plot.area(ax=ax)",
    "pandas_dates": "pd.Series(X, pd.to_datetime(DAYS)).iloc[[0, 1, 5]].plot(ax=ax)",
    "seaborn_scatter": "sns.scatterplot(FRAME, x='x', y='y', hue='group', ax=ax)",
    "seaborn_heatmap": "sns.heatmap(GRID[:3, :3], annot=True, ax=ax)",
    "seaborn_box": "sns.boxplot(FRAME, x='group', y='y', ax=ax)",
}


@pytest.fixture(autouse=True)
def isolate_pyplot():
    plt.switch_backend("agg")
    with mpl.rc_context():
        yield
    plt.close("all")


def create_figure(code):
    figure, ax = plt.subplots(figsize=(3, 2.5))
    modules = {"dates": dates, "patheffects": patheffects, "sns": sns}
    exec(code, {**globals(), **modules, "figure": figure, "ax": ax})
    plt.close(figure)
    return figure


def render_figure(figure, options=OPTIONS):
    buffer = io.BytesIO()
    figure.canvas.print_figure(buffer, **options)
    return buffer.getvalue()


def run_function(name, argument, directory):
    """Start a process that calls the function `name` of this module and prints its result as JSON."""
    code = f"import json, {Path(__file__).stem} as module; print(json.dumps(module.{name}({argument!r})))"
    search_path = os.pathsep.join([str(Path(__file__).parent), str(Path(__file__).parents[2])])
    environment = {**os.environ, "PYTHONPATH": search_path, "PYTHONHASHSEED": "0", "MPLBACKEND": "agg"}
    environment["IPYTHONDIR"] = str(directory)
    process = subprocess.run(
        [sys.executable, "-c", code], cwd=directory, env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout.splitlines()[-1])


# Stability


def compute_digests(is_reversed):
    """Return the digests of `FIGURES`. `is_reversed` renders each figure; otherwise rendering is deferred."""
    digests, deferred_images = {}, []
    shared_colormap = "ax.scatter(X, X, c=X, cmap=plt.cm.plasma)"
    saved = "ax.plot(X, X); figure.savefig(io.BytesIO(), format='svg'); figure.savefig(io.BytesIO())"
    codes = {"shared_1": shared_colormap, "saved": saved, **FIGURES, "shared_2": shared_colormap}
    for name in reversed(codes) if is_reversed else codes:
        figure = create_figure(codes[name])
        digests[name] = hash_figure_state(figure, OPTIONS)
        if is_reversed:
            figure.draw_without_rendering()
        else:
            deferred_images.append(defer_figure(figure))
    assert not any(deferred_images), "Creating a figure rendered an earlier one."
    return digests


def test_digest_is_independent_of_process_and_earlier_figures(tmp_path):
    first = run_function("compute_digests", False, tmp_path)
    (tmp_path / "other").mkdir()
    assert run_function("compute_digests", True, tmp_path / "other") == first
    assert len(set(first.values())) == len(first) - 1


def test_digest_does_not_change_the_figure_or_log(caplog):
    code = FIGURES["line"] + "; ax.set_xlabel('x', family='Missing Family')"
    figure = create_figure(code)
    assert compute_state_digest(figure, OPTIONS) == compute_state_digest(figure, OPTIONS) != ""
    assert not caplog.records
    assert render_figure(figure) == render_figure(create_figure(code))


def test_font_is_identified_by_content(tmp_path):
    digests = []
    for index, name in enumerate(["DejaVuSans.ttf", "DejaVuSans.ttf", "DejaVuSerif.ttf"]):
        path = tmp_path / f"{index}.ttf"
        path.write_bytes(Path(mpl.get_data_path(), "fonts", "ttf", name).read_bytes())
        digests.append(
            compute_state_digest(create_figure(f"ax.set_title('a', font=Path({str(path)!r}))"), OPTIONS)
        )
    assert digests[0] == digests[1] != digests[2]


# Unknown state


@pytest.mark.parametrize(
    "code",
    [
        "ax.xaxis.set_major_formatter(lambda value, index: 'a')",
        "ax.xaxis.set_major_formatter(functools.wraps(plt.plot)(lambda value, index: 'a'))",
        "ax.add_line(type('Line2D', (plt.Line2D,), {})([0], [0]))",
        "ax.draw = lambda renderer: None",
        "ax.callbacks.connect('xlim_changed', lambda axes: None)",
        "figure.canvas.mpl_connect('draw_event', lambda event: None)",
        "ax.set_title('a', usetex=True)",
        "ax.set_agg_filter(np.random.normal)",
        "ax.cycle = []; ax.cycle.append(ax.cycle)",
        "ax.sharex(plt.figure().add_subplot())",
        "other = plt.figure().add_subplot(projection='3d'); other.shareview(figure.add_subplot(projection='3d'))"
        "; weakref.finalize(figure, id, other)",
        "ax.extra = type('Custom', (), {})",
        "ax.extra = type('Custom', (dict,), {})()",
        "ax.extra = type('Custom', (), {'__module__': 'matplotlib.lines', '__slots__': ('value',)})()",
        "ax.extra = type('Derived', (type('Base', (), {}),), {'__module__': 'matplotlib.lines'})()",
    ],
)
def test_unknown_state_has_no_digest(code):
    assert compute_state_digest(create_figure(code), OPTIONS) == ""


@pytest.mark.parametrize(
    ("target", "value"),
    [
        ("matplotlib.lines.Line2D.draw", lambda self, renderer: None),
        ("matplotlib.artist.Artist.get_visible", lambda self: True),
        ("matplotlib.lines._mark_every_path", lambda *arguments: None),
        ("matplotlib.backends.backend_agg.RendererAgg.draw_path", lambda *arguments: None),
        ("matplotlib.lines.Line2D.draw", functools.partialmethod(lambda self, renderer: None)),
        ("matplotlib.artist.Artist.sticky_edges", property(lambda self: self._sticky_edges)),
        ("matplotlib.__version_info__", (3, 9, 4)),
        ("locale.setlocale", lambda category: "de_DE.UTF-8"),
    ],
)
def test_patched_or_old_library_has_no_digest(monkeypatch, target, value):
    figure = create_figure("ax.plot(X)")
    assert compute_state_digest(figure, OPTIONS)
    monkeypatch.setattr(target, value)
    assert compute_state_digest(figure, OPTIONS) == ""


@pytest.mark.parametrize("options", [{"backend": "cairo"}, {"format": "pgf"}])
def test_another_renderer_has_no_digest(options):
    assert compute_state_digest(create_figure("ax.plot(X)"), OPTIONS | options) == ""


def test_error_filter_changes_the_display_state():
    figure = create_figure("ax.plot(X)")
    states = []
    for action in "default", "ignore", "error":
        with warnings.catch_warnings(action=action, category=UserWarning):
            states.append(get_display_state(figure, OPTIONS, "agg"))
    assert states[0] == states[1] != states[2]


def test_global_state_changes_the_digest(monkeypatch):
    figure = create_figure("ax.plot(X, 'b')")
    digests = [compute_state_digest(figure, OPTIONS)]
    monkeypatch.setitem(mpl.colors.get_named_colors_mapping(), "b", "#123456")
    digests.append(compute_state_digest(figure, OPTIONS))
    monkeypatch.setattr(plt.Line2D, "zorder", 0)
    digests.append(compute_state_digest(figure, OPTIONS))
    monkeypatch.setattr(plt.Line2D, "draw", plt.Artist.draw)
    digests.append(compute_state_digest(figure, OPTIONS))
    assert all(digests)
    assert len(set(digests)) == 4


# Random mutations

VALUES = [
    *(True, False, None, 0, 1, 2, 7, 25, 0.3, 0.8, 1.5, -1),
    *("red", "C3", "none", "--", ":", "s", "x", "//", "text", "$y_1$", "bold", "italic", "serif", "log"),
    *("left", "right", "top", "bottom", "center", "round", "equal", "steps", "bilinear", "gray", "tight"),
    *((0.2, 0.7), (1, 3), (0.1, 0.5, 0.9), (0.1, 0.2, 0.5, 0.6), [[0.1, 0.2], [0.6, 0.9]], list(X[::-1])),
    *([patheffects.withStroke(linewidth=4)], {"facecolor": "yellow"}),
]
OPTION_VALUES = {
    "dpi": [30, 41],
    "facecolor": ["red", "none"],
    "bbox_inches": [None, mpl.transforms.Bbox([[0, 0], [1, 1]])],
    "pad_inches": [0, 0.3],
}
# These would start another program or toolkit.
EXCLUDED_NAMES = {"backend", "interactive", "set_usetex", "text.usetex"}
COMPONENT_GETTERS = [
    *("get_major_locator", "get_major_formatter", "get_minor_locator", "get_fontproperties", "get_cmap"),
    *("get_gridspec", "get_boxstyle", "get_arrowstyle", "get_transform", "get_path"),
]


def list_targets(figure):
    """Return the artists of `figure` and their components, grouped by class. It does not use the digest's walk."""
    targets = collections.defaultdict(list)
    for artist in figure.findobj(lambda artist: artist.get_visible()):
        components = [getattr(artist, name, None) for name in COMPONENT_GETTERS]
        components = [value and value() for value in components]
        if isinstance(artist, mpl.colorizer.ColorizingArtist):
            components += [artist.norm, artist.colorbar]
        for target in [artist, *components]:
            if hasattr(target, "__dict__"):
                targets[type(target)].append(target)
    return list(targets.values())


def apply_random_value(generator, apply):
    """Call `apply` with random values until it accepts one."""
    for value in generator.sample(VALUES, len(VALUES)):
        with contextlib.suppress(Exception):
            apply(value)
            return value
    return None


def apply_mutation(generator, targets, options, cleanup):
    """Apply one random mutation, and return its kind and its description."""
    kind = generator.choices(["setter", "array", "rcParams", "options"], [14, 3, 2, 1])[0]
    if kind == "options":
        name = generator.choice(list(OPTION_VALUES))
        options[name] = generator.choice(OPTION_VALUES[name])
        return kind, f"{name}={options[name]}"
    if kind == "rcParams":
        names = generator.sample(sorted(set(mpl.rcParams) - EXCLUDED_NAMES), 10)
        values = [
            apply_random_value(generator, lambda value, name=name: mpl.rcParams.update({name: value}))
            for name in names
        ]
        return kind, str(list(zip(names, values, strict=True)))
    while True:
        target = generator.choice(generator.choice(targets))
        if kind == "setter":
            names = [name for name in dir(target) if name.startswith("set_") and name not in EXCLUDED_NAMES]
        else:
            names = [
                name
                for name, value in vars(target).items()
                if isinstance(value, np.ndarray)
                and value.dtype.kind == "f"
                and value.size
                and value.flags.writeable
            ]
        if names:
            break
    name = generator.choice(names)
    member = getattr(target, name)
    if kind == "setter":
        return kind, f"{type(target).__name__}.{name}({apply_random_value(generator, member)!r})"
    index = tuple(generator.randrange(length) for length in member.shape)
    # The array can be a constant that other figures share.
    cleanup.callback(member.__setitem__, index, member[index])
    member[index] = member[index] * 0.5 + 0.1
    return kind, f"{type(target).__name__}.{name}[{index}]"


def run_trial(name, is_rendered, generator=None):
    """Return the mutation, the digest and the image of a figure. The image is None if rendering fails."""
    with mpl.rc_context(), warnings.catch_warnings(action="ignore"), contextlib.ExitStack() as cleanup:
        figure, options = create_figure(FIGURES[name]), dict(OPTIONS)
        if is_rendered:
            render_figure(figure)
        targets = list_targets(figure)
        mutation = generator and apply_mutation(generator, targets, options, cleanup)
        # Every setter sets this flag, which would change the digest trivially.
        for group in targets:
            for target in group:
                if "_stale" in vars(target):
                    target._stale = True
        digest = compute_state_digest(figure, options)
        try:
            return mutation, digest, render_figure(figure, options)
        except Exception:
            return mutation, digest, None


def test_mutation_that_changes_the_pixels_changes_the_digest():
    trial_count = int(os.environ.get("FIGURE_MUTATIONS", "20"))
    first_seed = int(os.environ.get("FIGURE_MUTATION_SEED", "0"))
    baselines, images_by_digest, counts = {}, {}, collections.Counter()
    for seed in range(first_seed, first_seed + trial_count):
        generator = random.Random(seed)
        key = generator.choice(list(FIGURES)), generator.random() < 0.25
        if key not in baselines:
            _, digest, baselines[key] = run_trial(*key)
            assert digest, key
            images_by_digest[digest] = baselines[key]
        (kind, description), digest, image = run_trial(*key, generator)
        if digest:
            assert images_by_digest.setdefault(digest, image) == image, (seed, key, description)
        outcome = "error" if image is None else "unchanged" if image == baselines[key] else "changed"
        counts[kind, outcome, "digest" if digest else "no digest"] += 1
    print(*sorted(counts.items()), sep="\n")
    assert counts["setter", "changed", "digest"]


# Deferred rendering


def defer_figure(figure):
    """Defer the rendering of `figure`, and return the list that receives its image."""
    images = []
    defer_rendering(figure, lambda: images.append(render_figure(figure)))
    return images


def test_deferring_again_finishes_the_earlier_rendering():
    figure = create_figure(FIGURES["line"])
    first, second = defer_figure(figure), defer_figure(figure)
    assert (len(first), len(second)) == (1, 0)


def test_deferred_rendering_uses_the_earlier_rcparams():
    expected = render_figure(create_figure(FIGURES["line"]))
    figure = create_figure(FIGURES["line"])
    images = defer_figure(figure)
    mpl.rcParams["savefig.pad_inches"] = 1
    assert images == []
    finish_rendering(figure)
    finish_rendering(figure)
    assert images == [expected]
    assert mpl.rcParams["savefig.pad_inches"] == 1


@pytest.mark.parametrize("name", ["image", "surface", "pandas_periods"])
def test_deferred_rendering_leaves_the_state_of_real_rendering(name):
    rendered, deferred = create_figure(FIGURES[name]), create_figure(FIGURES[name])
    render_figure(rendered)
    defer_figure(deferred)
    assert hash_figure_state(rendered, OPTIONS) == hash_figure_state(deferred.figure, OPTIONS)


def test_deferred_figure_is_garbage_collected():
    figure = create_figure(FIGURES["scatter"])
    images, reference = defer_figure(figure), weakref.ref(figure)
    del figure
    gc.collect()
    assert reference() is None
    assert images == []


ORDINARY_CELLS = [
    "import matplotlib.pyplot as plt, pandas as pd",
    "fig, ax = plt.subplots(); ax.plot([1, 2])",
    "fig, ax = plt.subplots(); fig.colorbar(ax.imshow([[1, 2]], cmap=plt.cm.gray)); plt.show()",
    "plt.imshow([[2, 1]], cmap=plt.cm.gray); plt.close(fig)",
    "pd.Series([1, 2]).plot.bar()",
]
OBSERVING_CELLS = [
    "fig, ax = plt.subplots(layout='constrained'); line, = ax.plot([1, 2e7]); transform = ax.transData; formatter = ax.yaxis.get_major_formatter()",
    "ax.get_position()",
    "fig, ax = plt.subplots(layout='tight'); ax.imshow([[1, 2]]); transform = ax.transData; plt.show(); transform.transform((1, 1))",
    "fig, ax = plt.subplots(); line, = ax.plot([1, 2e7]); formatter = ax.yaxis.get_major_formatter(); plt.show(); formatter.get_offset()",
    "fig, ax = plt.subplots(layout='constrained'); line, = ax.plot([1, 2])",
    "plt.rcParams['font.size'] = 20; line.set_color('red'); fig",
    "fig, ax = plt.subplots(); ax.plot([1, 3]); fig",
    "fig, ax = plt.subplots(); ax.plot([1, 4]); plt.show(); type(ax), fig.get_tightbbox().bounds, ax",
]


def run_notebook(is_deferred):
    """Return the cells' results and, for each displayed figure, its digest and image if it was rendered."""
    from IPython.core.interactiveshell import InteractiveShell
    from matplotlib.backend_bases import FigureCanvasBase

    print_figure, displays = FigureCanvasBase.print_figure, []

    def display_figure(canvas, file, **options):
        finish_rendering(canvas.figure)
        display = {"digest": hash_figure_state(canvas.figure, options)}
        displays.append(display)

        def render():
            buffer = io.BytesIO()
            print_figure(canvas, buffer, **options)
            display["image"] = buffer.getvalue().hex()

        defer_rendering(canvas.figure, render) if is_deferred else render()
        file.write(b"image")

    # The digest accepts a replaced method only from the package of the hook.
    hook = {"__name__": "geomcli.figure_hook", "display_figure": display_figure}
    exec("def print_figure(*arguments, **options): display_figure(*arguments, **options)", hook)
    FigureCanvasBase.print_figure = hook["print_figure"]
    shell = InteractiveShell.instance()
    shell.enable_gui = lambda gui: None
    shell.display_formatter.active_types = shell.display_formatter.format_types
    shell.enable_matplotlib("inline")
    results = []
    for cell in ORDINARY_CELLS + OBSERVING_CELLS:
        result = shell.run_cell(cell)
        result.raise_error()
        if cell in OBSERVING_CELLS:
            results.append(repr(result.result))
    return results, displays


def test_deferred_rendering_is_unobservable_in_a_notebook(tmp_path):
    expected_results, expected_displays = run_function("run_notebook", False, tmp_path)
    results, displays = run_function("run_notebook", True, tmp_path)
    assert results == expected_results
    assert len(displays) == 12
    for display, expected in zip(displays, expected_displays, strict=True):
        assert display.items() <= expected.items()
    assert ["image" in display for display in displays[:7]] == [False] * 4 + [True] * 3

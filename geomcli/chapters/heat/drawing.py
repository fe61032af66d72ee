"""Draw the heat kernel, the decay of stripes, and the reverse flow."""

import numpy as np
from matplotlib.figure import Figure

from geomcli.chapters.heat import lattice, reversal
from geomcli.chapters.heat.experiment import Result
from geomcli.chapters.style import BLUE, GREY, LINE_STYLES, ORANGE, add_legend, create_figure


def figures(result: Result) -> dict[str, Figure]:
    return {
        "heat-kernel": draw_kernel_figure(result),
        "heat-stripes": draw_stripe_figure(result),
        "heat-flow": draw_flow_figure(result),
    }


def draw_kernel_figure(result: Result) -> Figure:
    figure, (axis,) = create_figure("A point of heat on the plane lattice, summed along one axis")
    x = np.linspace(-15, 15, 400)
    for walk, line_style, marker in zip(result.walks, LINE_STYLES, "os", strict=False):
        step_count, marginal, *_ = walk.plane
        twice_variance = 4 * result.diffusivity.measured * step_count
        axis.plot(
            np.arange(-step_count, step_count + 1),
            marginal,
            marker,
            color=line_style["color"],
            label=f"lattice, {step_count} steps",
        )
        axis.plot(
            x,
            np.exp(-(x**2) / twice_variance) / np.sqrt(np.pi * twice_variance),
            label=f"heat kernel, t = {step_count}",
            **line_style,
        )
    axis.set(xlim=(x[0], x[-1]), xlabel="distance from the start, in cells", ylabel="share of the heat")
    add_legend(figure, 4)
    return figure


def draw_stripe_figure(result: Result) -> Figure:
    end_time = lattice.STRIPE_TIME
    figure, (stripe_axis, decay_axis) = create_figure(
        f"Stripes at time 0 (above) and {end_time} (below)", "Fine stripes fade first"
    )
    x, times = np.linspace(0, 64, 800), np.linspace(0, end_time, 100)
    for index, (stripe, line_style) in enumerate(zip(result.stripes, LINE_STYLES, strict=True)):
        image = np.outer([1, stripe.fine_amplitude.measured], np.cos(2 * np.pi * x / stripe.wavelength))
        extent = x[0], x[-1], index + 0.42, index - 0.42
        stripe_axis.imshow(
            image, cmap="gray", vmin=-1, vmax=1, extent=extent, aspect="auto", interpolation="nearest"
        )
        decay_axis.plot(
            times,
            0.5 ** (times / stripe.halving_time.predicted),
            label=f"wavelength {stripe.wavelength}",
            **line_style,
        )
    decay_axis.plot(
        [end_time] * len(result.stripes),
        [s.fine_amplitude.measured for s in result.stripes],
        "ko",
        label="measured",
    )
    stripe_axis.set_yticks(range(len(result.stripes)), [stripe.wavelength for stripe in result.stripes])
    stripe_axis.set(ylim=(len(result.stripes) - 0.5, -0.5), xlabel="x", ylabel="wavelength")
    decay_axis.set(xlabel="time", ylabel="amplitude, $e^{-Dk^2t}$", ylim=(0, 1.05))
    add_legend(figure, 5)
    return figure


def draw_flow_figure(result: Result) -> Figure:
    flows = {"True score": result.flows.true, "Gaussian score": result.flows.gaussian}
    titles = (
        f"{name}: {flow.valley_count} of {reversal.QUANTILE_COUNT} end in the valley"
        for name, flow in flows.items()
    )
    figure, axes = create_figure(*titles, sharey=True)
    for axis, flow in zip(axes, flows.values(), strict=True):
        times = np.linspace(reversal.END_TIME, 0, len(flow.positions))
        valley = axis.axhspan(-1, 1, color=ORANGE, alpha=0.25, linewidth=0)
        paths = axis.plot(times, flow.positions[:, 2::5], color=BLUE, linewidth=0.8)
        endpoints = axis.plot(
            np.full(reversal.QUANTILE_COUNT, -0.25), flow.positions[-1], "_", color=GREY, markeredgewidth=0.5
        )
        axis.set(xlim=(reversal.END_TIME, -0.6), xlabel="time, running back")
    for artist, label in (
        (paths[0], "every fifth quantile"),
        (endpoints[0], "all of them at time 0"),
        (valley, "valley, |x| < 1"),
    ):
        artist.set_label(label)
    axes[0].set_ylabel("x")
    add_legend(figure, 3)
    return figure

"""Draw the orbits and the angular momentum, with and without the external field."""

import numpy as np
from matplotlib.figure import Figure

from geomcli.chapters.formatting import format_shortest
from geomcli.chapters.style import GREY, LINE_STYLES, add_legend, create_figure
from geomcli.chapters.symmetry.experiment import Result

MAX_PLOTTED_POINTS = 20_000


def figures(result: Result) -> dict[str, Figure]:
    orbits = result.free_orbit, result.field_orbit
    names = "no field", f"field k = {format_shortest(result.field_orbit.field)}"
    figure, (*orbit_axes, momentum_axis) = create_figure(
        *(f"Orbits, {name}" for name in names), "Angular momentum", height=3.2
    )
    state_count = len(result.free_orbit.angular_momentum)
    indices = np.arange(0, state_count, 1 + state_count // MAX_PLOTTED_POINTS)
    orbit_axes[1].sharex(orbit_axes[0])
    orbit_axes[1].sharey(orbit_axes[0])
    for axis, orbit in zip(orbit_axes, orbits, strict=True):
        for mass, line_style in enumerate(LINE_STYLES[:3]):
            label = f"mass {mass + 1}" if orbit is result.free_orbit else None
            axis.plot(orbit.x[indices, mass], orbit.y[indices, mass], linewidth=1, label=label, **line_style)
        axis.plot(
            orbit.x[0], orbit.y[0], "ko", markersize=4, label="start" if orbit is result.free_orbit else None
        )
        axis.set(xlabel="x", ylabel="y", aspect="equal")
    for orbit, name, colour, linestyle in zip(orbits, names, ("black", GREY), "-:", strict=True):
        momentum_axis.plot(
            indices * result.dt,
            orbit.angular_momentum[indices],
            color=colour,
            linestyle=linestyle,
            label=f"L, {name}",
        )
    momentum_axis.set(xlabel="time", ylabel="L")
    add_legend(figure, 6)
    return {"symmetry": figure}

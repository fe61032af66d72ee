"""Balls are not closed under intersection; axis-aligned boxes are."""

from typing import Annotated

from geomcli.chapters.boxes_vs_balls.experiment import Result, run_experiment
from geomcli.chapters.boxes_vs_balls.report import format_report
from geomcli.chapters.common import SEED_OPTION
from geomcli.parameters import Option, between

DISTANCE_OPTION = Option(
    "distance between the centres",
    "0 < distance < 2 * radius",
    lambda distance, parameters: 0 < distance < 2 * parameters.radius,
)


def run(
    radius: Annotated[float, between("radius of both balls", 0.0001, 10_000)] = 1.5,
    distance: Annotated[float, DISTANCE_OPTION] = 2.0,
    grid: Annotated[int, between("cells along each side of the grid", 1, 1_000_000)] = 2000,
    samples: Annotated[int, between("points drawn in search of a false positive", 1, 2_000_000)] = 20000,
    seed: Annotated[int, SEED_OPTION] = 0,
) -> Result:
    """Show that axis-aligned boxes are closed under intersection and that balls are not."""
    result = run_experiment(radius, distance, grid, samples, seed)
    print(format_report(result))
    return result

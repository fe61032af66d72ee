"""Common mistakes about diffusion, each beside the experiment that refutes it."""

from typing import Annotated

from geomcli.chapters.heat.experiment import Result, run_experiment
from geomcli.chapters.heat.report import format_report
from geomcli.parameters import between


def run(
    alpha: Annotated[float, between("fraction of a checkerboard cell that diffuses per step", 0, 1)] = 1.0,
    sigma: Annotated[float, between("width of the blur", 1, 2000)] = 3.0,
    leaves: Annotated[int, between("leaves of the star", 2, 1_000_000)] = 4,
    ring: Annotated[int, between("nodes of the ring", 3, 2000)] = 6,
) -> Result:
    """Refute common mistakes about diffusion, each with an experiment."""
    result = run_experiment(alpha, sigma, leaves, ring)
    print(format_report(result))
    return result

"""Groups, representations, equivariance and Noether's theorem."""

import math
from typing import Annotated

from geomcli.chapters.common import SEED_OPTION
from geomcli.chapters.symmetry.experiment import Result, run_experiment
from geomcli.chapters.symmetry.report import format_report
from geomcli.parameters import Option, between

DT_OPTION = Option(
    "length of a time step",
    "0 < dt < 2 / sqrt(3 + field), where Verlet is stable",
    lambda dt, parameters: 0 < dt < 2 / math.sqrt(3 + parameters.field),
)


def run(
    seed: Annotated[int, SEED_OPTION] = 0,
    set_size: Annotated[int, between("elements of the set", 2, 1000)] = 6,
    field: Annotated[float, between("strength k of the external field", 0, 1_000_000)] = 0.5,
    steps: Annotated[int, between("Verlet steps", 1, 1_000_000)] = 2000,
    dt: Annotated[float, DT_OPTION] = 0.01,
) -> Result:
    """Demonstrate groups, representations, equivariance and Noether's theorem."""
    result = run_experiment(seed, set_size, field, steps, dt)
    print(format_report(result))
    return result

"""The m-, e- and Levi-Civita geodesics between probability distributions."""

import math
from typing import Annotated, Any

from geomcli.chapters.geodesics.experiment import Result, run_experiment
from geomcli.chapters.geodesics.report import format_report
from geomcli.parameters import Option, between

Model = tuple[float, ...]


def is_distribution(model: Model, _: Any) -> bool:
    # Transport divides by the probabilities; below 1e-12 that would print rounding noise.
    return 2 <= len(model) <= 1000 and all(p >= 1e-12 for p in model) and math.isclose(sum(model), 1)


COIN_OPTION = Option(
    "a coin's probability of heads", "above 0 and below 1", lambda probability, _: 0 < probability < 1
)
MODEL_A_OPTION = Option(
    "the first classifier's output",
    "2 to 1000 positive probabilities (1e-12 or more) that sum to 1",
    is_distribution,
)
MODEL_B_OPTION = Option(
    "the second classifier's output",
    f"{MODEL_A_OPTION.allowed}, as many as --model-a has",
    lambda model, parameters: is_distribution(model, parameters) and len(model) == len(parameters.model_a),
)


def run(
    t: Annotated[float, between("interpolation parameter of each geodesic", 0, 1)] = 0.5,
    coin_p: Annotated[float, COIN_OPTION] = 0.1,
    coin_q: Annotated[float, COIN_OPTION] = 0.5,
    model_a: Annotated[Model, MODEL_A_OPTION] = (0.8, 0.15, 0.05),
    model_b: Annotated[Model, MODEL_B_OPTION] = (0.05, 0.15, 0.8),
) -> Result:
    """Compare the m-, e- and Levi-Civita geodesics between two distributions."""
    result = run_experiment(t, coin_p, coin_q, model_a, model_b)
    print(format_report(result))
    return result

"""Compute the chapter's results and check them against the closed forms."""

from typing import NamedTuple

import numpy as np

from geomcli.chapters.common import Array
from geomcli.chapters.geodesics import paths
from geomcli.chapters.invariants import check_close, check_invariant

# Transmittance of red, green and blue.
YELLOW = (0.9, 0.9, 0.1)
MAGENTA = (0.9, 0.1, 0.9)


class NormalInterpolation(NamedTuple):
    """Two normals and their interpolations, as the probabilities of the grid cells at `x`."""

    x: Array
    left: Array
    right: Array
    mixture: Array
    exponential: Array
    mean: float
    predicted_mean: float
    variance: float


class LightMixtures(NamedTuple):
    stacked: Array
    lamps: Array


class FisherProducts(NamedTuple):
    """The Fisher product of u and v at model A, and after each pair of transports to model B."""

    initial: float
    e_and_m: float
    both_m: float
    both_e: float


class Result(NamedTuple):
    t: float
    coins: tuple[float, float]
    heads_probabilities: dict[str, float]
    normals: NormalInterpolation
    light: LightMixtures
    model_a: Array
    model_b: Array
    interpolated_models: dict[str, Array]
    logit_average: Array
    expert_product: Array
    lengths: dict[str, float]
    distance: float
    fisher_products: FisherProducts


def count_peaks(density: Array) -> int:
    interior = density[1:-1]
    return int(((interior > density[:-2]) & (interior >= density[2:])).sum())


def interpolate_normals(t: float) -> NormalInterpolation:
    x = np.linspace(-12, 12, 2401)
    left, right = (paths.apply_softmax(-((x - centre) ** 2) / 2) for centre in (-2, 2))
    exponential = paths.interpolate_e_geodesic(left, right, t)
    mean, predicted_mean = (x * exponential).sum(), -2 + 4 * t
    variance = ((x - mean) ** 2 * exponential).sum()
    check_invariant(count_peaks(exponential) == 1, "the e-geodesic between normals has one peak")
    check_close(mean, predicted_mean, 1e-9, "the mean on the e-geodesic")
    check_close(variance, 1, 1e-9, "the variance on the e-geodesic")
    return NormalInterpolation(
        x,
        left,
        right,
        paths.interpolate_m_geodesic(left, right, t),
        exponential,
        mean,
        predicted_mean,
        variance,
    )


def compute_fisher_products(a: Array, b: Array) -> FisherProducts:
    u, v = np.zeros((2, len(a)))
    # u = (0.1, −0.1, 0, …) and v = (0.1, 0, −0.1, …). With two classes, v = u.
    u[[0, 1]] = v[[0, min(2, len(a) - 1)]] = 0.1, -0.1
    transported_u, transported_v = paths.apply_e_transport(u, a, b), paths.apply_e_transport(v, a, b)
    products = FisherProducts(
        initial=paths.compute_fisher_product(a, u, v),
        e_and_m=paths.compute_fisher_product(b, transported_u, v),
        both_m=paths.compute_fisher_product(b, u, v),
        both_e=paths.compute_fisher_product(b, transported_u, transported_v),
    )
    check_close(products.e_and_m, products.initial, 1e-12 / a.min(), "the product after e- and m-transport")
    return products


def run_experiment(
    t: float, coin_p: float, coin_q: float, model_a: tuple[float, ...], model_b: tuple[float, ...]
) -> Result:
    p, q = (np.array([coin, 1 - coin]) for coin in (coin_p, coin_q))
    a, b = (paths.normalise_weights(np.array(model)) for model in (model_a, model_b))

    interpolated_models = {name: geodesic(a, b, t) for name, geodesic in paths.GEODESICS.items()}
    logit_average = paths.apply_softmax(paths.interpolate_m_geodesic(np.log(a), np.log(b), t))
    check_invariant(
        np.allclose(logit_average, interpolated_models["e"]), "averaging logits follows the e-geodesic"
    )

    lengths = {
        name: paths.integrate_fisher_length(geodesic, a, b) for name, geodesic in paths.GEODESICS.items()
    }
    distance = float(paths.compute_fisher_distance(a, b))
    check_close(lengths["Levi-Civita"], distance, 1e-9, "the length of the great circle")
    check_invariant(min(lengths.values()) >= distance - 1e-9, "no path is shorter than the great circle")

    return Result(
        t=t,
        coins=(coin_p, coin_q),
        heads_probabilities={name: geodesic(p, q, t)[0] for name, geodesic in paths.GEODESICS.items()},
        normals=interpolate_normals(t),
        light=LightMixtures(stacked=np.multiply(YELLOW, MAGENTA), lamps=np.add(YELLOW, MAGENTA)),
        model_a=a,
        model_b=b,
        interpolated_models=interpolated_models,
        logit_average=logit_average,
        expert_product=paths.normalise_weights(a * b),
        lengths=lengths,
        distance=distance,
        fisher_products=compute_fisher_products(a, b),
    )

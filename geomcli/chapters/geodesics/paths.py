"""Geometry of the probability simplex. Distributions lie along the last axis; `t` may be an array."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from geomcli.chapters.common import Array

Time: TypeAlias = "float | Array"
Geodesic: TypeAlias = "Callable[[Array, Array, Time], Array]"


def normalise_weights(weights: Array) -> Array:
    probabilities: Array = weights / weights.sum(axis=-1, keepdims=True)
    return probabilities


def apply_softmax(logits: Array) -> Array:
    return normalise_weights(np.exp(logits - logits.max(axis=-1, keepdims=True)))


def interpolate_m_geodesic(p: Array, q: Array, t: Time) -> Array:
    return np.asarray((1 - t) * p + t * q)


def interpolate_e_geodesic(p: Array, q: Array, t: Time) -> Array:
    return normalise_weights(p ** (1 - t) * q**t)


def interpolate_levi_civita(p: Array, q: Array, t: Time) -> Array:
    """Interpolate along the great circle from √p to √q. The sinc form avoids dividing by zero at p = q."""
    angle_over_pi = compute_fisher_distance(p, q) / (2 * np.pi)
    p_weight, q_weight = (weight * np.sinc(weight * angle_over_pi) for weight in (1 - t, t))
    return normalise_weights((p_weight * np.sqrt(p) + q_weight * np.sqrt(q)) ** 2)


GEODESICS: dict[str, Geodesic] = {
    "m": interpolate_m_geodesic,
    "e": interpolate_e_geodesic,
    "Levi-Civita": interpolate_levi_civita,
}


def compute_fisher_distance(p: Array, q: Array) -> Array:
    """Return 2·arccos Σ√(pq), computed from the chord to keep its precision when `p` is near `q`."""
    chord = np.sqrt(((np.sqrt(p) - np.sqrt(q)) ** 2).sum(axis=-1))
    distance: Array = 4 * np.arcsin(chord / 2)
    return distance


def integrate_fisher_length(geodesic: Geodesic, p: Array, q: Array) -> float:
    """Return the length of `geodesic` from `p` to `q`, bisecting each arc until its length converges."""
    length, interval_width = 0.0, 1 / 32
    starts = np.arange(0, 1, interval_width)
    while starts.size:
        times = starts + interval_width * np.array([[0], [0.5], [1]])
        a, middle, b = geodesic(p, q, times[..., None])
        bisected_length = compute_fisher_distance(a, middle) + compute_fisher_distance(middle, b)
        length_gain = bisected_length - compute_fisher_distance(a, b)
        is_converged = length_gain < 1e-10
        # Richardson extrapolation: each further bisection would add a quarter of the previous gain.
        length += (bisected_length + length_gain / 3)[is_converged].sum()
        interval_width /= 2
        starts = np.concatenate((starts[~is_converged], starts[~is_converged] + interval_width))
    return float(length)


def compute_fisher_product(p: Array, u: Array, v: Array) -> float:
    return float((u * v / p).sum())


def apply_e_transport(u: Array, p: Array, q: Array) -> Array:
    """Transport the tangent vector `u` from `p` to `q`. The m-transport is the identity."""
    score = u / p
    transported: Array = q * (score - (q * score).sum())
    return transported

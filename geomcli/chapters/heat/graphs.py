"""Averaging on graphs: problems 6 to 8."""

import math
from typing import NamedTuple

import numpy as np

from geomcli.chapters.common import Array
from geomcli.chapters.heat.measurement import Measurement, check_measurement
from geomcli.chapters.invariants import check_invariant

FEEDBACK_WEIGHT = 0.1  # Weight of the initial state in each step of problem 8.


class StarAverage(NamedTuple):
    leaf_count: int
    limit: Measurement
    unweighted_mean: float
    weighted_sum: Measurement


class RingEigenvalues(NamedTuple):
    """The minimum eigenvalue of each averaging operator on a ring."""

    node_count: int
    plain: Measurement
    lazy: Measurement
    with_loops: Measurement


class PathPropagation(NamedTuple):
    spectrum: Array
    spectrum_with_loops: Array
    oscillation: tuple[Array, Array]  # the limits of the even and the odd steps without self-loops
    limit: Array
    predicted_limit: Array
    feedback_limit: Array  # with self-loops, and with the initial state added in each step
    predicted_feedback_limit: Array


def simulate_star(leaf_count: int) -> StarAverage:
    hub_value, leaf_values = 1.0, np.zeros(leaf_count)
    unweighted_mean = (hub_value + leaf_values.sum()) / (leaf_count + 1)
    for _ in range(64):  # All eigenvalues except 1 have magnitude at most ½.
        hub_value, leaf_values = (
            (hub_value + leaf_values.sum()) / (leaf_count + 1),
            (leaf_values + hub_value) / 2,
        )
    weighted_sum = (leaf_count + 1) * hub_value + 2 * leaf_values.sum()
    return StarAverage(
        leaf_count,
        check_measurement(hub_value, (leaf_count + 1) / (3 * leaf_count + 1), "the star's limit"),
        unweighted_mean,
        check_measurement(weighted_sum, leaf_count + 1, "the star's weighted sum", 1e-9 * leaf_count),
    )


def normalise_adjacency(adjacency: Array) -> Array:
    """Return D^(−½)·A·D^(−½) for A = `adjacency`. On a regular graph this is neighbour averaging."""
    root_degree = np.sqrt(adjacency.sum(axis=0))
    return np.asarray(adjacency / np.outer(root_degree, root_degree))


def compute_ring_eigenvalues(node_count: int) -> RingEigenvalues:
    identity = np.eye(node_count)
    adjacency = np.roll(identity, 1, axis=0) + np.roll(identity, -1, axis=0)
    min_cosine = math.cos(2 * math.pi * (node_count // 2) / node_count)

    def measure_min_eigenvalue(loop_weight: int) -> Measurement:
        measured = np.linalg.eigvalsh(normalise_adjacency(adjacency + loop_weight * identity))[0]
        return check_measurement(
            measured, (loop_weight + 2 * min_cosine) / (loop_weight + 2), "the ring's minimum eigenvalue"
        )

    return RingEigenvalues(
        node_count,
        plain=measure_min_eigenvalue(0),
        lazy=measure_min_eigenvalue(2),
        with_loops=measure_min_eigenvalue(1),
    )


def simulate_path(node_count: int) -> PathPropagation:
    adjacency = np.eye(node_count, k=1) + np.eye(node_count, k=-1)
    plain, with_loops = normalise_adjacency(adjacency), normalise_adjacency(adjacency + np.eye(node_count))
    # Column 0 of the nth power is the state n steps after (1, 0, …).
    even, limit = (np.linalg.matrix_power(operator, 1024)[:, 0] for operator in (plain, with_loops))
    odd = plain @ even
    check_invariant(
        np.allclose(plain @ odd, even) and not np.allclose(odd, even),
        "propagation without self-loops oscillates",
    )
    root_degree = np.sqrt(adjacency.sum(axis=0) + 1)
    predicted = root_degree * root_degree[0] / (root_degree**2).sum()
    check_invariant(np.allclose(limit, predicted), "with self-loops the limit is a multiple of √(degree + 1)")
    feedback_limit, predicted_feedback_limit = iterate_with_feedback(with_loops)
    check_invariant(
        np.ptp(feedback_limit / root_degree) > 1e-6,
        "with feedback the limit is not a multiple of √(degree + 1)",
    )
    spectrum, spectrum_with_loops = np.linalg.eigvalsh(plain), np.linalg.eigvalsh(with_loops)
    return PathPropagation(
        spectrum, spectrum_with_loops, (even, odd), limit, predicted, feedback_limit, predicted_feedback_limit
    )


def iterate_with_feedback(operator: Array) -> tuple[Array, Array]:
    """Iterate `operator` with feedback of (1, 0, …). Return the final state and the exact fixed point."""
    identity = np.eye(len(operator))
    damped, source = (1 - FEEDBACK_WEIGHT) * operator, FEEDBACK_WEIGHT * identity[0]
    state = identity[0]
    for _ in range(256):  # Each step multiplies the error by at most 1 − FEEDBACK_WEIGHT.
        state = damped @ state + source
    fixed_point = np.linalg.solve(identity - damped, source)
    check_invariant(np.allclose(state, fixed_point), "propagation with feedback converges to the fixed point")
    return state, fixed_point

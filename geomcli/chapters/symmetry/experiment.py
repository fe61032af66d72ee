"""Compute the chapter's results and check its invariants. Seed-dependent counterexamples are not checked."""

from typing import NamedTuple

import numpy as np

from geomcli.chapters.invariants import check_close, check_invariant
from geomcli.chapters.symmetry.groups import GroupProperties, evaluate_groups
from geomcli.chapters.symmetry.layers import (
    CloudProperties,
    SetLayerProperties,
    evaluate_point_cloud,
    evaluate_set_layers,
)
from geomcli.chapters.symmetry.springs import Orbit, simulate_orbits


class Result(NamedTuple):
    groups: GroupProperties
    cloud: CloudProperties
    layers: SetLayerProperties
    free_orbit: Orbit
    field_orbit: Orbit
    dt: float


def run_experiment(seed: int, set_size: int, field: float, step_count: int, dt: float) -> Result:
    groups = evaluate_groups()
    check_invariant(groups.rotations_compose, "rotations compose by adding their angles")
    check_invariant(groups.quarter_turns_closed and groups.permutations_closed, "C4 and S3 are closed")
    check_invariant(groups.permutations_orthogonal, "permutation matrices are orthogonal")
    check_invariant(groups.determinants == (-1, 1), "two reflections compose to a rotation")

    rng = np.random.default_rng(seed)
    cloud = evaluate_point_cloud(rng)
    check_invariant(cloud.distances_invariant, "a rigid motion preserves distances")
    check_invariant(cloud.centroid_equivariant, "the centroid is equivariant")
    layers = evaluate_set_layers(rng, set_size)
    check_invariant(
        layers.equivariant and layers.sum_invariant,
        "the set layer is permutation-equivariant and its sum invariant",
    )

    free_orbit, field_orbit = simulate_orbits(field, step_count, dt)
    check_close(
        free_orbit.drift,
        0,
        step_count * free_orbit.rounding_tolerance,
        "the drift of angular momentum without a field",
    )
    check_close(field_orbit.torque_residual, 0, field_orbit.rounding_tolerance, "the torque residual")
    return Result(groups, cloud, layers, free_orbit, field_orbit, dt)

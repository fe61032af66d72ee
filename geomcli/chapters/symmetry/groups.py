"""Matrix representations of rotations, reflections and permutations."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from geomcli.chapters.common import Array


class GroupProperties(NamedTuple):
    rotations_compose: bool
    quarter_turns_closed: bool
    permutation_count: int
    permutations_closed: bool
    permutations_orthogonal: bool
    determinants: tuple[int, int]


def build_rotation_matrix(angle: float) -> Array:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def build_reflection_matrix(angle: float) -> Array:
    """Return the reflection in the line at `angle` radians from the x axis."""
    return np.asarray(build_rotation_matrix(2 * angle) @ np.diag([1, -1]))


def build_permutation_matrices(size: int) -> Array:
    return np.eye(size)[list(itertools.permutations(range(size)))]


def is_closed_under_product(matrices: Array) -> bool:
    products = matrices[:, None, None] @ matrices[None, :, None]
    return bool(np.isclose(products, matrices).all(axis=(-2, -1)).any(axis=-1).all())


def evaluate_groups() -> GroupProperties:
    s3 = build_permutation_matrices(3)
    f1, f2 = build_reflection_matrix(0), build_reflection_matrix(0.6)
    return GroupProperties(
        rotations_compose=np.allclose(
            build_rotation_matrix(0.7) @ build_rotation_matrix(-1.9), build_rotation_matrix(-1.2)
        ),
        quarter_turns_closed=is_closed_under_product(
            np.array([build_rotation_matrix(turn * math.pi / 2) for turn in range(4)])
        ),
        permutation_count=len(s3),
        permutations_closed=is_closed_under_product(s3),
        permutations_orthogonal=np.allclose(s3 @ s3.transpose(0, 2, 1), np.eye(3)),
        determinants=(round(np.linalg.det(f1)), round(np.linalg.det(f1 @ f2))),
    )

"""Invariance and equivariance of functions of a point cloud or a set.

The random draws must stay in the book's order, because they determine its output.
"""

from typing import NamedTuple

import numpy as np

from geomcli.chapters.common import Array
from geomcli.chapters.symmetry.groups import build_rotation_matrix


class CloudProperties(NamedTuple):
    distances_invariant: bool
    centroid_equivariant: bool
    mlp_invariant: bool
    mlp_equivariant: bool


class SetLayerProperties(NamedTuple):
    equivariant: bool
    sum_invariant: bool
    dense_equivariant: bool
    parameter_count: int
    dense_parameter_count: int


def compute_sorted_distances(points: Array) -> Array:
    return np.sort(np.linalg.norm(points[:, None] - points, axis=-1), axis=None)


def evaluate_point_cloud(rng: np.random.Generator) -> CloudProperties:
    points, weights = rng.standard_normal((5, 2)), rng.standard_normal((10, 2))
    rotation, translation = build_rotation_matrix(1.1), np.array([0.5, -2])
    rotated = points @ rotation.T
    transformed = rotated + translation

    def apply_mlp(inputs: Array) -> Array:
        return np.asarray(np.tanh(inputs.ravel() @ weights))

    return CloudProperties(
        distances_invariant=np.allclose(
            compute_sorted_distances(transformed), compute_sorted_distances(points)
        ),
        centroid_equivariant=np.allclose(
            transformed.mean(axis=0), rotation @ points.mean(axis=0) + translation
        ),
        mlp_invariant=np.allclose(apply_mlp(transformed), apply_mlp(points)),
        mlp_equivariant=np.allclose(apply_mlp(rotated), rotation @ apply_mlp(points)),
    )


def evaluate_set_layers(rng: np.random.Generator, set_size: int) -> SetLayerProperties:
    elements, self_weights, mean_weights, bias = (
        rng.standard_normal(shape) for shape in ((set_size, 4), (4, 3), (4, 3), (3,))
    )
    permutation = rng.permutation(set_size)
    while (permutation == np.arange(set_size)).all():
        permutation = rng.permutation(set_size)
    dense_weights = rng.standard_normal((4 * set_size, 3 * set_size))

    inputs = elements, elements[permutation]
    output, permuted_output = (h @ self_weights + h.mean(axis=0) @ mean_weights + bias for h in inputs)
    dense_output, dense_permuted_output = ((h.ravel() @ dense_weights).reshape(set_size, 3) for h in inputs)
    return SetLayerProperties(
        equivariant=np.allclose(permuted_output, output[permutation]),
        sum_invariant=np.allclose(permuted_output.sum(axis=0), output.sum(axis=0)),
        dense_equivariant=np.allclose(dense_permuted_output, dense_output[permutation]),
        parameter_count=self_weights.size + mean_weights.size + bias.size,
        dense_parameter_count=dense_weights.size,
    )

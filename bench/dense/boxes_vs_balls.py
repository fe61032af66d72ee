"""boxes-vs-balls in dense numpy: the peer tools' workload, and the tests' reference implementation."""

import numpy as np


def compute_summary(radius=1.5, distance=2.0, grid=2000, samples=20000, seed=0):
    r, d = radius, distance
    h = np.sqrt(r * r - d * d / 4)
    offsets = np.arange(grid) + 0.5
    x, y = np.meshgrid(d / 2 - h + offsets * (2 * h / grid), -h + offsets * (2 * h / grid))
    lens = (x**2 + y**2 <= r * r) & ((x - d) ** 2 + y**2 <= r * r)
    squared_distances = (x - d / 2) ** 2 + y**2
    ball = squared_distances <= h * h

    points = np.random.default_rng(seed).uniform([d / 2 - h, -h], [d / 2 + h, h], (samples, 2))
    points = points[np.linalg.norm(points - [d / 2, 0], axis=1) <= h]
    max_distances = np.maximum(np.linalg.norm(points, axis=1), np.linalg.norm(points - [d, 0], axis=1))

    x, y = np.meshgrid(-r + offsets * ((d + 2 * r) / grid), -1 + offsets * (2 / grid))
    in_a, in_b, in_both = (
        (low <= x) & (x <= high) & (abs(y) <= 1) for low, high in ((-r, r), (d - r, d + r), (d - r, r))
    )
    area = 2 * r * r * np.arccos(d / (2 * r)) - d * h
    return {
        "ball_radius": h,
        "fp_point": points[max_distances.argmax()] if (max_distances > r).any() else None,
        "fp_ratio": 1 - area / (np.pi * h * h),
        "lens_area": area,
        "ball_area": np.pi * h * h,
        "box_mismatches": (in_both != (in_a & in_b)).sum(),
        "cells": (lens.sum(), ball.sum(), (lens & ~ball).sum()),
        "farthest": np.sqrt(squared_distances[lens].max()) if lens.any() else None,
    }


if __name__ == "__main__":
    print(compute_summary())

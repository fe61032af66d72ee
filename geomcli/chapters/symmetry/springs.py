"""Three unit masses joined pairwise by springs, with and without an external field along the x axis."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from geomcli.chapters.common import Array

# The state along one axis: three positions, then three velocities.
INITIAL_STATE_X = (1.0, -0.5, -0.4, 0.0, -0.5, 0.4)
INITIAL_STATE_Y = (0.0, 0.8, -0.9, 0.6, -0.2, -0.3)


class Orbit(NamedTuple):
    field: float
    x: Array  # shape (step_count + 1, 3), one column for each mass
    y: Array
    angular_momentum: Array
    drift: float  # max |L(t) − L(0)|
    torque_residual: float  # max |ΔL − torque·dt| over all steps
    rounding_tolerance: float  # bound on the rounding error of L in one step


def integrate_verlet(
    initial_state: tuple[float, ...], field: float, step_count: int, dt: float
) -> Iterator[tuple[float, ...]]:
    """Yield the state along one axis at each step. The two axes are decoupled.

    Use Python floats: unlike BLAS and SIMD kernels, they round identically on every platform.
    """
    half_dt = dt / 2

    def compute_half_kicks(a: float, b: float, c: float) -> tuple[float, float, float]:
        ab, bc, ca = b - a, c - b, a - c
        return (
            half_dt * (ab - ca - field * a),
            half_dt * (bc - ab - field * b),
            half_dt * (ca - bc - field * c),
        )

    a, b, c, va, vb, vc = initial_state
    ka, kb, kc = compute_half_kicks(a, b, c)
    yield initial_state
    for _ in range(step_count):
        va, vb, vc = va + ka, vb + kb, vc + kc
        a, b, c = a + dt * va, b + dt * vb, c + dt * vc
        ka, kb, kc = compute_half_kicks(a, b, c)
        va, vb, vc = va + ka, vb + kb, vc + kc
        yield a, b, c, va, vb, vc


def simulate_orbits(field: float, step_count: int, dt: float) -> tuple[Orbit, Orbit]:
    """Return the orbit without the external field and the orbit with strength `field`."""

    def simulate_axis(initial_state: tuple[float, ...], strength: float) -> list[Array]:
        states = np.fromiter(
            chain.from_iterable(integrate_verlet(initial_state, strength, step_count, dt)),
            float,
            6 * (step_count + 1),
        )
        return np.hsplit(states.reshape(-1, 6), 2)

    y, vy = simulate_axis(INITIAL_STATE_Y, 0)

    def simulate_orbit(strength: float) -> Orbit:
        x, vx = simulate_axis(INITIAL_STATE_X, strength)
        terms = x * vy - y * vx
        angular_momentum = terms[:, 0] + terms[:, 1] + terms[:, 2]
        torque = strength * (x * y).sum(axis=1)
        torque_residual = np.abs(np.diff(angular_momentum) - dt * (torque[:-1] + torque[1:]) / 2).max()
        max_position = max(np.abs(x).max(), np.abs(y).max())
        # The second term bounds the velocity at half steps.
        max_speed = max(np.abs(vx).max(), np.abs(vy).max()) + max_position * (3 + strength) * dt
        drift = np.abs(angular_momentum - angular_momentum[0]).max()
        return Orbit(
            strength, x, y, angular_momentum, drift, torque_residual, 1e-13 * max_position * max_speed
        )

    return simulate_orbit(0.0), simulate_orbit(field)

"""symmetry in dense numpy: the peer tools' workload, and the tests' reference implementation."""

import itertools

import numpy as np


def simulate_angular_momentum(field, steps, dt):
    x = np.array([[1, 0], [-0.5, 0.8], [-0.4, -0.9]])
    v = np.array([[0, 0.6], [-0.5, -0.2], [0.4, -0.3]])
    stiffness = np.array([3 + field, 3])
    force = x.sum(axis=0) - stiffness * x
    momenta = [x[:, 0] @ v[:, 1] - x[:, 1] @ v[:, 0]]
    for _ in range(steps):
        v = v + dt / 2 * force
        x = x + dt * v
        force = x.sum(axis=0) - stiffness * x
        v = v + dt / 2 * force
        momenta.append(x[:, 0] @ v[:, 1] - x[:, 1] @ v[:, 0])
    return np.array(momenta)


def compute_summary(seed=0, set_size=6, field=0.5, steps=2000, dt=0.01):
    s3 = [np.eye(3)[list(permutation)] for permutation in itertools.permutations(range(3))]
    rng = np.random.default_rng(seed)
    cloud, w, h, self_weights, mean_weights, bias = map(
        rng.standard_normal, ((5, 2), (10, 2), (set_size, 4), (4, 3), (4, 3), 3)
    )
    while ((permutation := rng.permutation(set_size)) == range(set_size)).all():
        pass
    dense_weights = rng.standard_normal((4 * set_size, 3 * set_size))
    rotated = cloud @ np.array([[np.cos(1.1), np.sin(1.1)], [-np.sin(1.1), np.cos(1.1)]])
    field_momenta = simulate_angular_momentum(field, steps, dt)
    return {
        "s3_order": len(s3),
        "s3_closed": all(any(np.allclose(a @ b, c) for c in s3) for a in s3 for b in s3),
        "mlp_invariant": np.allclose(
            np.tanh((rotated + np.array([0.5, -2])).ravel() @ w), np.tanh(cloud.ravel() @ w)
        ),
        "dense_equivariant": np.allclose(
            h[permutation].ravel() @ dense_weights,
            (h.ravel() @ dense_weights).reshape(-1, 3)[permutation].ravel(),
        ),
        "params_equivariant": self_weights.size + mean_weights.size + bias.size,
        "params_dense": dense_weights.size,
        "L0": field_momenta[0],
        "drift_symmetric": np.ptp(simulate_angular_momentum(0, steps, dt)),
        "drift_broken": abs(field_momenta - field_momenta[0]).max(),
    }


if __name__ == "__main__":
    print(compute_summary())

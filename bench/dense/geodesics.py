"""geodesics in dense numpy: the peer tools' workload, and the tests' reference implementation."""

import numpy as np


def interpolate_e_geodesic(p, q, t):
    weights = p ** (1 - t) * q**t
    return weights / weights.sum(axis=-1, keepdims=True)


def compute_summary(t=0.5, coin_p=0.1, coin_q=0.5, model_a=(0.8, 0.15, 0.05), model_b=(0.05, 0.15, 0.8)):
    a, b = np.array(model_a), np.array(model_b)
    x = np.linspace(-12, 12, 2401)
    normal = interpolate_e_geodesic(np.exp(-((x + 2) ** 2) / 2), np.exp(-((x - 2) ** 2) / 2), t)
    yellow, magenta = np.array([0.9, 0.9, 0.1]), np.array([0.9, 0.1, 0.9])

    angle = np.arccos(np.sqrt(a * b).sum())
    times = (np.arange(10_000)[:, None] + 0.5) / 10_000
    e_points, log_ratio = interpolate_e_geodesic(a, b, times), np.log(b / a)
    speed_m = np.sqrt(((b - a) ** 2 / (a + times * (b - a))).sum(axis=1))
    speed_e = np.sqrt((e_points * (log_ratio - (e_points @ log_ratio)[:, None]) ** 2).sum(axis=1))

    u, v = np.zeros((2, len(a)))
    u[:2] = v[[0, 2 if len(a) > 2 else 1]] = 0.1, -0.1
    eu, ev = (b * (w / a - b @ (w / a)) for w in (u, v))
    return {
        "coin_m": (1 - t) * coin_p + t * coin_q,
        "coin_e": interpolate_e_geodesic(np.array([coin_p, 1 - coin_p]), np.array([coin_q, 1 - coin_q]), t)[
            0
        ],
        "normal_e": (x @ normal, x**2 @ normal - (x @ normal) ** 2),
        "stacked_pct": 100 * yellow * magenta,
        "lamps_pct": 100 * (yellow + magenta) / (yellow + magenta).sum(),
        "classifier_m": (1 - t) * a + t * b,
        "classifier_e": interpolate_e_geodesic(a, b, t),
        "great_circle": ((np.sin((1 - t) * angle) * a**0.5 + np.sin(t * angle) * b**0.5) / np.sin(angle))
        ** 2,
        "lengths": (speed_m.mean(), speed_e.mean(), 2 * angle),
        "duality": (u @ (v / a), eu @ (v / b), u @ (v / b), eu @ (ev / b)),
    }


if __name__ == "__main__":
    print(compute_summary())

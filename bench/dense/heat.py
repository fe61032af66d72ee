"""heat in dense numpy: the peer tools' workload, and the tests' reference implementation."""

import math

import numpy as np


def diffuse_heat(u, steps, alpha=1.0):
    for _ in range(steps):
        neighbour_sum = np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1)
        u = (1 - alpha) * u + alpha / 4 * neighbour_sum
    return u


def compute_mean_square_distance(steps, alpha=1.0):
    x, y = np.meshgrid(*[np.arange(-steps, steps + 1)] * 2)
    return (diffuse_heat(1.0 * (x == 0) * (y == 0), steps, alpha) * (x**2 + y**2)).sum()


def compute_stripe_amplitude(wavelength, cells_per_unit):
    wave = np.cos(2 * np.pi * np.arange(wavelength * cells_per_unit) / (wavelength * cells_per_unit))
    return diffuse_heat(wave[None], 4 * cells_per_unit**2)[0, 0]


def count_valley_points(score):
    erf = np.vectorize(math.erf)
    low, high = np.full(200, -20.0), np.full(200, 20.0)
    for _ in range(40):
        x = (low + high) / 2
        is_below = (2 + erf((x - 2) / 18**0.5) + erf((x + 2) / 18**0.5)) / 4 < (np.arange(200) + 0.5) / 200
        low, high = np.where(is_below, x, low), np.where(is_below, high, x)
    h = 8.75 / 100
    for v in 9 - h * np.arange(100):
        k1 = score(x, v) / 2
        k2 = score(x + h / 2 * k1, v - h / 2) / 2
        k3 = score(x + h / 2 * k2, v - h / 2) / 2
        x = x + h / 6 * (k1 + 2 * k2 + 2 * k3 + score(x + h * k3, v - h) / 2)
    return (abs(x) < 1).sum()


def compute_summary(alpha=1.0, sigma=3.0, leaves=4, ring=6):
    x = np.arange(-int(8 * sigma), int(8 * sigma) + 1)
    double_blur = np.convolve(*[np.exp(-(x**2) / (2 * sigma**2))] * 2)
    star = np.eye(leaves + 1)
    star[0] = star[:, 0] = 1
    ring_operator = (np.roll(np.eye(ring), 1, 0) + np.roll(np.eye(ring), -1, 0)) / 2
    adjacency = np.eye(4) + np.eye(4, k=1) + np.eye(4, k=-1)
    operator = adjacency / np.sqrt(np.outer(adjacency.sum(0), adjacency.sum(0)))
    feedback = start = np.eye(4)[0]
    for _ in range(256):
        feedback = 0.9 * operator @ feedback + 0.1 * start
    first_lost_modes = {t: np.exp(-t * np.arange(33) ** 2 / 4).round(6).argmin() for t in (0.4, 1, 4)}
    image = np.pad(np.ones((4, 4)), 2)
    noisy = image + np.random.default_rng(0).normal(0, 0.5**0.5, (2, 400, 8, 8)).cumsum(axis=0)
    variances = noisy.var(axis=1, ddof=1).mean(axis=(1, 2))
    return {
        "D": compute_mean_square_distance(32) / (4 * 32),
        "checkerboard": diffuse_heat(np.array([[1.0, -1], [-1, 1]]), 1, alpha)[0, 0],
        "blur_sigma": np.sqrt(np.average(np.arange(2 * x[0], 2 * x[-1] + 1) ** 2, weights=double_blur)),
        "star_limit": np.linalg.matrix_power(star / star.sum(axis=1, keepdims=True), 200)[0, 0],
        "ring_min": np.linalg.eigvalsh(ring_operator)[0],
        "lazy_ring_min": np.linalg.eigvalsh((ring_operator + np.eye(ring)) / 2)[0],
        "first_lost_mode": list(first_lost_modes.values()),
        "growth": [np.exp(t * (mode - 1) ** 2 / 4) for t, mode in first_lost_modes.items()],
        "valley_true": count_valley_points(lambda x, v: (2 * np.tanh(2 * x / v) - x) / v),
        "valley_gaussian": count_valley_points(lambda x, v: -x / (4 + v)),
        "valley_wrong_sign": count_valley_points(lambda x, v: (x - 2 * np.tanh(2 * x / v)) / v),
        "mean_squares": [
            compute_mean_square_distance(n, a)
            for n, a in ((2, 1), (8, 1), (10, 1), (40, 1), (8, 0.5), (32, 0.5))
        ],
        "stripes": [
            compute_stripe_amplitude(wavelength, cells_per_unit)
            for cells_per_unit in (1, 8)
            for wavelength in (32, 16, 8, 4)
        ],
        "path": np.linalg.eigvalsh(operator),
        "feedback": feedback,
        "image": (diffuse_heat(image, 2).var(), *variances, (variances[1] - variances[0]) / 2),
    }


if __name__ == "__main__":
    print(compute_summary())

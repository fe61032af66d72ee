"""Diffusion on a lattice: problems 1 to 5, and the comparison of blur with noise."""

import math
from typing import NamedTuple

import numpy as np

from geomcli.chapters.common import Array
from geomcli.chapters.heat.measurement import Measurement, check_measurement
from geomcli.chapters.invariants import check_close, check_invariant

D = 0.25  # diffusivity of the lattice at α = 1
STRIPE_TIME = 4
FINE_CELLS_PER_UNIT = 8
IMAGE_STEP_COUNT = 2
IMAGE_SAMPLE_COUNT = 400


class Distribution(NamedTuple):
    """The distribution of a unit point source after `step_count` steps."""

    step_count: int
    marginal: Array  # the probability of each offset along one axis
    mean_square_distance: Measurement
    centre_probability: float


class Stripe(NamedTuple):
    wavelength: int
    coarse_amplitude: float
    fine_amplitude: Measurement
    halving_time: Measurement


class ImageComparison(NamedTuple):
    total: Measurement
    variances: tuple[float, float]  # across pixels, before and after the blur
    edge_heights: tuple[float, float, float]  # original, blurred, mean of the noisy samples
    noise_variances: dict[int, Measurement]  # across samples, at each time
    noise_diffusivity: Measurement


def diffuse_heat(heat: Array, step_count: int, alpha: float = 1.0) -> Array:
    """Apply `step_count` steps on a periodic grid. Each moves `alpha`/4 of a cell to each neighbour."""
    for _ in range(step_count):
        # Slicing padded copies is faster than np.roll or an index array.
        padded_y = np.concatenate((heat[-1:], heat, heat[:1]))
        padded_x = np.concatenate((heat[:, -1:], heat, heat[:, :1]), axis=1)
        neighbour_sum = padded_y[:-2] + padded_y[2:] + padded_x[:, :-2] + padded_x[:, 2:]
        heat = (1 - alpha) * heat + alpha / 4 * neighbour_sum
    return heat


def compute_variance(weights: Array) -> float:
    """Return the second moment of `weights` about the middle index, in squared cells."""
    offsets = np.arange(len(weights)) - len(weights) // 2
    return float((offsets**2 * weights).sum() / weights.sum())


def simulate_bead(step_count: int) -> Distribution:
    """Return the distribution of a random walk with steps of ±½, on cells of width ½."""
    marginal = np.ones(1)
    for _ in range(step_count):
        marginal = np.convolve(marginal, [0.5, 0, 0.5])
    return Distribution(
        step_count,
        marginal,
        check_measurement(compute_variance(marginal) / 4, step_count / 4, "the bead's mean square distance"),
        marginal[step_count],
    )


def simulate_plane(step_count: int, alpha: float = 1.0) -> Distribution:
    heat = np.zeros((2 * step_count + 1, 2 * step_count + 1))
    heat[step_count, step_count] = 1
    heat = diffuse_heat(heat, step_count, alpha)
    marginal, y_marginal = heat.sum(axis=0), heat.sum(axis=1)
    mean_square_distance = check_measurement(
        compute_variance(marginal) + compute_variance(y_marginal),
        alpha * step_count,
        "the mean square distance",
    )
    return Distribution(step_count, marginal, mean_square_distance, heat[step_count, step_count])


def compute_return_probability(step_count: int) -> float:
    """Return the probability that a 1D walk is at the origin after an even `step_count`. Square it for 2D."""
    return math.comb(step_count, step_count // 2) / (1 << step_count)


def measure_checkerboard_factor(alpha: float) -> Measurement:
    board = 1.0 - 2 * (np.indices((4, 4)).sum(axis=0) % 2)
    return check_measurement(
        (diffuse_heat(board, 1, alpha) * board).mean(), 1 - 2 * alpha, "the checkerboard's factor"
    )


def measure_double_blur_width(sigma: float) -> Measurement:
    kernel_radius = int(8 * sigma)
    kernel = np.exp(-((np.arange(-kernel_radius, kernel_radius + 1) / sigma) ** 2) / 2)
    width = math.sqrt(compute_variance(np.convolve(kernel, kernel)))
    return check_measurement(width, math.sqrt(2) * sigma, "the width of two blurs", 1e-6 * sigma)


def compute_stripe_amplitudes(wavelengths: tuple[int, ...], cells_per_unit: int) -> Array:
    """Return each wave's amplitude at `STRIPE_TIME`. Diffusion is linear, so one run handles their sum."""
    x = np.arange(math.lcm(*wavelengths) * cells_per_unit) / cells_per_unit
    waves = np.cos(2 * np.pi * x / np.array(wavelengths)[:, None])
    diffused = diffuse_heat(waves.sum(axis=0, keepdims=True), STRIPE_TIME * cells_per_unit**2)
    return np.asarray(2 * (waves * diffused).mean(axis=1))


def measure_stripes(wavelengths: tuple[int, ...]) -> list[Stripe]:
    def measure_stripe(wavelength: int, coarse_amplitude: float, fine_amplitude: float) -> Stripe:
        k = 2 * math.pi / wavelength
        tolerance = (k / FINE_CELLS_PER_UNIT) ** 2  # relative discretisation error of the decay rate
        halving_time = math.log(2) / (D * k**2)
        return Stripe(
            wavelength,
            coarse_amplitude,
            check_measurement(
                fine_amplitude, math.exp(-D * k**2 * STRIPE_TIME), "a stripe's amplitude", tolerance
            ),
            check_measurement(
                -STRIPE_TIME / math.log2(fine_amplitude),
                halving_time,
                "a stripe's halving time",
                tolerance * halving_time,
            ),
        )

    coarse_amplitudes = compute_stripe_amplitudes(wavelengths, 1)
    fine_amplitudes = compute_stripe_amplitudes(wavelengths, FINE_CELLS_PER_UNIT)
    return list(map(measure_stripe, wavelengths, coarse_amplitudes, fine_amplitudes))


def compare_blur_with_noise() -> ImageComparison:
    image = np.pad(np.ones((4, 4)), 2)
    blurred = diffuse_heat(image, IMAGE_STEP_COUNT)
    increments = np.random.default_rng(0).standard_normal(
        (IMAGE_STEP_COUNT, IMAGE_SAMPLE_COUNT, *image.shape)
    )
    history = image + math.sqrt(2 * D) * increments.cumsum(axis=0)
    noisy = history[-1]
    original_edge, blurred_edge, mean_edge = (
        np.abs(np.diff(x[2:-2].mean(axis=0))).max() for x in (image, blurred, noisy.mean(0))
    )
    check_invariant(blurred.var() < image.var(), "blur shrinks the variance across pixels")
    check_close(
        mean_edge, original_edge, 5 / math.sqrt(IMAGE_SAMPLE_COUNT), "the edge of the mean noisy image"
    )
    tolerance = 5 * math.sqrt(2 / noisy.size)  # five standard errors of a unit variance
    noise_variances = {
        time: check_measurement(
            samples.var(axis=0, ddof=1).mean(), 2 * D * time, "the noise's variance", tolerance
        )
        for time, samples in enumerate(history, 1)
    }
    slope = noise_variances[IMAGE_STEP_COUNT].measured - noise_variances[IMAGE_STEP_COUNT - 1].measured
    return ImageComparison(
        total=check_measurement(blurred.sum(), image.sum(), "the sum of the blurred image"),
        variances=(image.var(), blurred.var()),
        edge_heights=(original_edge, blurred_edge, mean_edge),
        noise_variances=noise_variances,
        noise_diffusivity=check_measurement(slope / 2, D, "the noise's diffusivity", tolerance / 2),
    )

"""Time reversal of diffusion: problems 9 and 10."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from geomcli.chapters.common import Array
from geomcli.chapters.heat import lattice
from geomcli.chapters.heat.measurement import Measurement, check_measurement
from geomcli.chapters.invariants import check_invariant

STORED_DECIMALS = 6
MAX_MODE = 32

# ρ_t is the even mixture of N(±PEAK_OFFSET, INITIAL_VARIANCE + 2Dt).
D = 0.5
PEAK_OFFSET = 2
INITIAL_VARIANCE = 0.25
END_TIME = 8.75
QUANTILE_COUNT = 200
RK4_STEP_COUNT = 100


class ModeLoss(NamedTuple):
    """The lowest Fourier mode that rounds to zero after diffusing for `time`."""

    time: float
    first_lost_mode: Measurement
    growth: Measurement  # amplification of the preceding mode under time reversal


class Flow(NamedTuple):
    positions: Array  # one row for each time, from END_TIME down to 0
    standard_deviation: float
    valley_count: int  # final positions with |x| < 1


class Flows(NamedTuple):
    true: Flow
    wrong_sign: Flow
    gaussian: Flow
    target_standard_deviation: float
    target_valley_count: int


def measure_mode_loss(time: float) -> ModeLoss:
    modes = np.arange(MAX_MODE + 1)
    decay = np.exp(-lattice.D * modes**2 * time)
    stored = decay.round(STORED_DECIMALS)
    recovered = np.divide(stored, decay, out=np.zeros(len(modes)), where=stored > 0)
    predicted = math.ceil(math.sqrt(math.log(2 * 10**STORED_DECIMALS) / (lattice.D * time)))
    lost_mode = int(modes[recovered == 0][0])
    growth = math.exp(lattice.D * (predicted - 1) ** 2 * time)
    return ModeLoss(
        time,
        check_measurement(lost_mode, predicted, "the first lost mode"),
        check_measurement(
            recovered[lost_mode - 1] / stored[lost_mode - 1], growth, "a mode's growth", 1e-9 * growth
        ),
    )


def compute_peak_variance(time: float) -> float:
    return INITIAL_VARIANCE + 2 * D * time


def compute_density(x: Array, time: float) -> Array:
    variance = compute_peak_variance(time)
    right, left = (np.exp(-((x - mean) ** 2) / (2 * variance)) for mean in (PEAK_OFFSET, -PEAK_OFFSET))
    return np.asarray((right + left) / math.sqrt(8 * math.pi * variance))


def compute_cdf(x: Array, time: float) -> Array:
    scale = math.sqrt(2 * compute_peak_variance(time))
    return np.array(
        [
            (2 + math.erf((a - PEAK_OFFSET) / scale) + math.erf((a + PEAK_OFFSET) / scale)) / 4
            for a in x.tolist()
        ]
    )


def compute_true_score(x: Array, time: float) -> Array:
    variance = compute_peak_variance(time)
    return np.asarray((PEAK_OFFSET * np.tanh(PEAK_OFFSET / variance * x) - x) / variance)


def compute_gaussian_score(x: float, time: float) -> float:
    return -x / (PEAK_OFFSET**2 + compute_peak_variance(time))


def integrate_reverse_flow(x: Any, score: Callable[[Any, float], Any], sign: Any) -> Array:
    """Integrate the velocity `sign`·D·`score` from `END_TIME` down to 0 with RK4, starting at `x`.

    `x` and `sign` are both floats or both arrays. The result has one row for each time.
    """
    dt = END_TIME / RK4_STEP_COUNT
    step_scale = sign * D * dt
    half_scale, sixth_scale = step_scale / 2, step_scale / 6
    positions = [x]
    for step in range(RK4_STEP_COUNT):
        time = END_TIME - step * dt
        k1 = score(x, time)
        k2 = score(x + half_scale * k1, time - dt / 2)
        k3 = score(x + half_scale * k2, time - dt / 2)
        k4 = score(x + step_scale * k3, time - dt)
        x = x + sixth_scale * (k1 + 2 * (k2 + k3) + k4)
        positions.append(x)
    return np.array(positions)


def measure_flow(positions: Array) -> Flow:
    return Flow(positions, float(positions[-1].std()), int((np.abs(positions[-1]) < 1).sum()))


def simulate_flows() -> Flows:
    probabilities = (np.arange(QUANTILE_COUNT) + 0.5) / QUANTILE_COUNT
    quantiles = np.zeros(QUANTILE_COUNT)
    for _ in range(10):  # Newton's method converges from 0 because ρ is unimodal at END_TIME.
        quantiles -= (compute_cdf(quantiles, END_TIME) - probabilities) / compute_density(quantiles, END_TIME)
    signs = np.repeat([1, -1], QUANTILE_COUNT)  # The points are independent, so one pass moves both sets.
    both_flows = integrate_reverse_flow(np.tile(quantiles, 2), compute_true_score, signs)
    true_flow, wrong_sign_flow = map(measure_flow, np.hsplit(both_flows, 2))
    gaussian_factors = integrate_reverse_flow(1.0, compute_gaussian_score, 1)  # A linear flow only scales x.
    check_invariant(
        np.allclose(compute_cdf(true_flow.positions[-1], 0), probabilities, atol=1e-4),
        "the flow preserves quantiles",
    )
    return Flows(
        true=true_flow,
        wrong_sign=wrong_sign_flow,
        gaussian=measure_flow(np.outer(gaussian_factors, quantiles)),
        target_standard_deviation=math.sqrt(PEAK_OFFSET**2 + INITIAL_VARIANCE),
        target_valley_count=int(
            np.diff(np.searchsorted(probabilities, compute_cdf(np.array([-1, 1]), 0)))[0]
        ),
    )

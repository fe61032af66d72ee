"""Round numbers and arrays past floating-point noise."""

from __future__ import annotations

import hashlib
import math
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba_array

# As a fraction of an axis or a colour scale: a hundredth of a pixel in 1,000.
RESOLUTION = 1e-5
NOISE_FLOOR = 1e-12
# Irrational, so that no rounding boundary falls on a value such as 0.5, 0.125 or 1/3.
BOUNDARY_OFFSET = math.sqrt(2) - 1
MAX_LISTED_VALUE_COUNT = 16


def round_number(value: float) -> float:
    """Round a style value, such as a line width, to six significant digits."""
    if abs(value) < NOISE_FLOOR:
        return 0.0
    return float(f"{value * (1 + BOUNDARY_OFFSET * 1e-7):.6g}")


def convert_to_floats(values: Any) -> Any:
    """Return `values` as a float array, with NaN for masked elements."""
    if isinstance(values, np.ma.MaskedArray):
        return values.astype(float).filled(np.nan)
    return np.asarray(values, dtype=float)


def describe_fractions(values: Any) -> Any:
    """Describe values whose visible range is about 0 to 1. The step grows with distance from that range."""
    steps = np.floor(np.arcsinh(convert_to_floats(values)) / RESOLUTION + BOUNDARY_OFFSET)
    if steps.size <= MAX_LISTED_VALUE_COUNT:
        return steps.tolist()
    # NaN has many bit patterns. Finite steps are below 2**27.
    integers = np.nan_to_num(steps, copy=False, nan=2**29, posinf=2**30, neginf=-(2**30)).astype("<i4")
    return f"{steps.shape} {hashlib.sha256(integers.tobytes()).hexdigest()}"


def describe_array(values: Any) -> Any:
    """Describe values of unknown scale relative to their range, so that a large offset hides no change."""
    array = convert_to_floats(values)
    finite = array[np.isfinite(array)]
    if not finite.size:
        return describe_fractions(array)
    minimum, maximum = float(finite.min()), float(finite.max())
    span = maximum - minimum
    if span <= NOISE_FLOOR * abs(maximum):
        return [round_number(maximum), describe_fractions(array * 0)]
    exponent = math.floor(math.log2(span) + BOUNDARY_OFFSET)
    unit = 2.0**exponent
    origin = math.floor(minimum / unit + BOUNDARY_OFFSET)
    return [exponent, origin, describe_fractions(array / unit - origin)]


def describe_colors(colors: Any) -> Any:
    """Describe a colour or a sequence of colours by RGBA value, whatever the notation."""
    if colors is None:
        return None
    rows = to_rgba_array(colors)
    # Colours are cycled, so a repeated colour equals a single one.
    return describe_fractions(rows[:1] if (rows == rows[:1]).all() else rows)

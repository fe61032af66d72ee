"""A measured value paired with its prediction."""

from typing import NamedTuple

from geomcli.chapters.invariants import check_close


class Measurement(NamedTuple):
    measured: float
    predicted: float


def check_measurement(
    measured: float, predicted: float, quantity: str, tolerance: float = 1e-9
) -> Measurement:
    """Return both values, or raise `InvariantError` if they differ by more than `tolerance`."""
    check_close(measured, predicted, tolerance, quantity)
    return Measurement(float(measured), float(predicted))

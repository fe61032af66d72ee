"""Run-time checks of simulations against closed forms. Unlike `assert`, they also run under `python -O`."""


class InvariantError(Exception):
    """A simulation disagrees with its closed form."""


def check_invariant(condition: object, description: str) -> None:
    if not condition:
        raise InvariantError(f"Invariant violated: {description}.")


def check_close(measured: float, predicted: float, tolerance: float, quantity: str) -> None:
    if not abs(measured - predicted) <= tolerance:  # Negated so that NaN fails.
        raise InvariantError(
            f"Invariant violated: {quantity} is {measured:.10g}, expected {predicted:.10g} ± {tolerance:.2g}."
        )

"""Compute the chapter's results, in the order of the book's problems."""

import math
from typing import NamedTuple

from geomcli.chapters.heat import graphs, lattice, reversal
from geomcli.chapters.heat.measurement import Measurement, check_measurement


class WalkComparison(NamedTuple):
    bead: lattice.Distribution
    plane: lattice.Distribution
    bead_centre: Measurement
    plane_centre: Measurement


class Result(NamedTuple):
    walks: list[WalkComparison]
    lazy_distributions: list[lattice.Distribution]
    checkerboards: list[tuple[float, Measurement]]  # (α, factor); the last α is the `alpha` option
    sigma: float
    blur_width: Measurement
    widths: dict[int, Measurement]
    diffusivity: Measurement
    stripes: list[lattice.Stripe]
    star: graphs.StarAverage
    ring: graphs.RingEigenvalues
    odd_ring: graphs.RingEigenvalues
    path: graphs.PathPropagation
    losses: list[reversal.ModeLoss]
    flows: reversal.Flows
    image: lattice.ImageComparison


def compare_walks(step_count: int) -> WalkComparison:
    bead, plane, probability = (
        lattice.simulate_bead(step_count),
        lattice.simulate_plane(step_count),
        lattice.compute_return_probability(step_count),
    )
    return WalkComparison(
        bead,
        plane,
        check_measurement(bead.centre_probability, probability, "the bead's centre probability"),
        check_measurement(plane.centre_probability, probability**2, "the plane's centre probability"),
    )


def measure_width(step_count: int) -> Measurement:
    measured = math.sqrt(lattice.compute_variance(lattice.simulate_plane(step_count).marginal))
    return check_measurement(measured, math.sqrt(2 * lattice.D * step_count), "the width along one axis")


def run_experiment(alpha: float, sigma: float, leaf_count: int, ring_size: int) -> Result:
    widths = {step_count: measure_width(step_count) for step_count in (2, 8, 32)}
    max_step_count = max(widths)
    return Result(
        walks=[compare_walks(step_count) for step_count in (10, 40)],
        lazy_distributions=[lattice.simulate_plane(step_count, alpha=0.5) for step_count in (8, 32)],
        checkerboards=[
            (fraction, lattice.measure_checkerboard_factor(fraction)) for fraction in (0.25, 0.5, 0.75, alpha)
        ],
        sigma=sigma,
        blur_width=lattice.measure_double_blur_width(sigma),
        widths=widths,
        diffusivity=check_measurement(
            widths[max_step_count].measured ** 2 / (2 * max_step_count), lattice.D, "the diffusivity"
        ),
        stripes=lattice.measure_stripes((32, 16, 8, 4)),
        star=graphs.simulate_star(leaf_count),
        ring=graphs.compute_ring_eigenvalues(ring_size),
        odd_ring=graphs.compute_ring_eigenvalues(5),
        path=graphs.simulate_path(4),
        losses=[reversal.measure_mode_loss(time) for time in (0.4, 1, 4)],
        flows=reversal.simulate_flows(),
        image=lattice.compare_blur_with_noise(),
    )

"""Format the text output. The book quotes none of it."""

import math
from collections.abc import Iterator

from geomcli.chapters.formatting import (
    append_note,
    format_fixed,
    format_scientific,
    format_shortest,
    format_vector,
    join_sections,
    remove_noise,
)
from geomcli.chapters.heat import graphs, lattice, reversal
from geomcli.chapters.heat.experiment import Result
from geomcli.chapters.heat.measurement import Measurement

LEGEND = [
    "Each block names a mistake and refutes it.",
    "Two values with a bar between them are measured | predicted.",
]


def format_report(result: Result) -> str:
    formatters = (
        format_walk_section,
        format_distance_section,
        format_blur_section,
        format_width_section,
        format_stripe_section,
        format_star_section,
        format_ring_section,
        format_path_section,
        format_reversal_section,
        format_flow_section,
        format_image_section,
    )
    sections = [
        format_numbered_section(number, format_section(result))
        for number, format_section in enumerate(formatters, 1)
    ]
    return join_sections(
        "heat",
        [LEGEND, *sections],
        D=format_fixed(result.diffusivity.measured),
        checkerboard=format_fixed(result.checkerboards[-1][1].measured),
        blur_sigma=format_fixed(result.blur_width.measured, 2),
        star_limit=format_fixed(result.star.limit.measured),
        ring_min=format_fixed(result.ring.plain.measured),
        lazy_ring_min=format_fixed(result.ring.lazy.measured),
        first_lost_mode=format_vector((loss.first_lost_mode.measured for loss in result.losses), 0, ","),
        valley_true=result.flows.true.valley_count,
        valley_gaussian=result.flows.gaussian.valley_count,
    )


def format_numbered_section(number: int, lines: Iterator[str]) -> list[str]:
    """Return `lines` with the first item, which may span several lines, formatted as heading `number`."""
    prefix = f"{number}. mistake: "
    return [prefix + next(lines).replace("\n", "\n" + " " * len(prefix)), *lines]


def format_measurement(measurement: Measurement, digits: int = 4) -> str:
    return f"{format_fixed(measurement.measured, digits):>8} | {format_fixed(measurement.predicted, digits)}"


def format_row(label: str, measurement: Measurement, note: str = "", digits: int = 4) -> str:
    return append_note(f"   {label:<37}{format_measurement(measurement, digits):<18}", note)


def describe_decay(factor: float) -> str:
    """Describe the long-term behaviour of a mode that is multiplied by `factor` in each step."""
    factor = remove_noise(round(factor, 10))
    if factor < 0:
        return "oscillates for ever" if factor == -1 else "oscillates and fades"
    return {0.0: "gone in one step", 1.0: "stays as it is"}.get(factor, "fades")


def format_walk_section(result: Result) -> Iterator[str]:
    yield "a bead stepping ±½ spreads like the plane lattice,\nand its centre share falls like 1/n"
    for walk in result.walks:
        yield f"   after n = {walk.bead.step_count} steps"
        yield format_row("  mean square distance, bead", walk.bead.mean_square_distance, "n/4")
        yield format_row("  mean square distance, plane", walk.plane.mean_square_distance, "n")
        yield format_row("  centre share, bead", walk.bead_centre, "falls like 1/√n")
        yield format_row("  centre share, plane", walk.plane_centre, "falls like 1/n")


def format_distance_section(result: Result) -> Iterator[str]:
    yield "distance adds up, and keeping any share stops oscillation"
    yield "   root mean square distance at α = ½"
    for distribution in result.lazy_distributions:
        rms_distance = Measurement(*map(math.sqrt, distribution.mean_square_distance))
        yield format_row(f"  after n = {distribution.step_count} steps", rms_distance, "√(αn)")
    yield "   a step multiplies a checkerboard by 1 − 2α"
    for alpha, factor in dict(result.checkerboards).items():
        yield format_row(f"  at α = {format_shortest(alpha)}", factor, describe_decay(factor.measured))


def format_blur_section(result: Result) -> Iterator[str]:
    sigma = result.sigma
    yield "two blurs add their widths"
    yield f"   a Gaussian of width σ = {format_shortest(sigma)} is blurred by itself"
    yield format_row("width of the result", result.blur_width, f"√{2 * sigma**2:.8g}, not {2 * sigma:.8g}", 2)


def format_width_section(result: Result) -> Iterator[str]:
    yield "width grows like time"
    for step_count, width in result.widths.items():
        yield format_row(f"width along one axis after {step_count} steps", width, "√(2Dt)")
    yield format_row("diffusivity D, from σ² = 2Dt", result.diffusivity)


def format_stripe_section(result: Result) -> Iterator[str]:
    yield "all patterns fade alike, and the fine ones return first"
    yield f"   stripes      amplitude at time {lattice.STRIPE_TIME}                    halving time"
    yield "   wavelength   cell size 1   cell size ⅛ | e^(−Dk²t)  measured | ln 2/(Dk²)"
    for wavelength, coarse_amplitude, fine_amplitude, halving_time in result.stripes:
        yield (
            f"   {wavelength:>10}{format_fixed(coarse_amplitude):>14}"
            f"      {format_measurement(fine_amplitude)}     {format_measurement(halving_time, 2)}"
        )
    yield "   halving time grows with the wavelength squared,"
    yield "   so in reverse the coarse stripes return first"


def format_star_section(result: Result) -> Iterator[str]:
    leaf_count, limit, unweighted_mean, weighted_sum = result.star
    yield "repeated neighbour averaging ends at the plain mean"
    yield f"   a star starts with 1 at its hub and 0 at its {leaf_count} leaves"
    yield format_row("limit", limit, f"not the mean, {format_fixed(unweighted_mean)}")
    yield format_row("sum weighted by degree + 1", weighted_sum, "kept from the start")


def format_ring_section(result: Result) -> Iterator[str]:
    node_count, plain, lazy, with_loops = result.ring
    yield "simultaneous averaging always settles"
    yield "   least eigenvalue of neighbour averaging"
    for label, min_eigenvalue in (
        (f"a ring of {node_count}", plain),
        ("that ring, lazy (keep half)", lazy),
        ("that ring with self-loops", with_loops),
        (f"a ring of {result.odd_ring.node_count}, for contrast", result.odd_ring.plain),
    ):
        yield format_row(f"  on {label}", min_eigenvalue, describe_decay(min_eigenvalue.measured))


def format_path_section(result: Result) -> Iterator[str]:
    path, weight = result.path, graphs.FEEDBACK_WEIGHT
    even, odd = path.oscillation
    yield "self-loops are there to hold off oversmoothing"
    yield f"   GCN propagation x ← Px on a path of {len(even)}, from x₀ = (1, 0, 0, 0)"
    yield "   without loops, the eigenvalue −1 makes x oscillate for ever"
    yield f"     eigenvalues      {format_vector(path.spectrum)}"
    yield f"     even steps       {format_vector(even)}"
    yield f"     odd steps        {format_vector(odd)}"
    yield "   loops remove the −1, yet x collapses to a multiple of √(degree + 1)"
    yield f"     eigenvalues      {format_vector(path.spectrum_with_loops)}"
    yield f"     measured limit   {format_vector(path.limit)}"
    yield f"     predicted limit  {format_vector(path.predicted_limit)}"
    recurrence = f"x ← {format_shortest(1 - weight)}·Px + {weight}·x₀"
    yield f"   feeding the start back, {recurrence}, ends at no such multiple"
    yield f"     measured limit   {format_vector(path.feedback_limit)}"
    yield f"     predicted limit  {format_vector(path.predicted_feedback_limit)}"


def format_reversal_section(result: Result) -> Iterator[str]:
    yield "the heat equation can be run backwards"
    modes = f"modes 0 to {reversal.MAX_MODE}"
    yield f"   {modes} are diffused, rounded to {reversal.STORED_DECIMALS} decimals, and run backwards"
    yield "   time t   first mode that comes back as 0   growth of the one before, e^(Dk²t)"
    for time, first_lost_mode, growth in result.losses:
        factors = " | ".join(format_scientific(factor, 3) for factor in growth)
        mode = format_measurement(first_lost_mode, 0)
        yield f"   {format_shortest(time):>6}{mode:^36} {factors:^33}".rstrip()


def format_flow_section(result: Result) -> Iterator[str]:
    true, wrong_sign, gaussian, standard_deviation, valley_count = result.flows
    yield (
        "a long-diffused distribution cannot be recovered;\n"
        "the velocity keeps its sign in reverse;\n"
        "a score with the right mean and variance is enough"
    )
    yield (
        f"    {reversal.QUANTILE_COUNT} quantiles go back from t = {reversal.END_TIME} to 0;"
        " ρ₀ is the prediction"
    )
    yield "    carried by          standard deviation   in the valley |x| < 1"
    for label, flow in (
        ("the true score", true),
        ("the wrong sign", wrong_sign),
        ("a Gaussian score", gaussian),
    ):
        deviations = Measurement(flow.standard_deviation, standard_deviation)
        valley_counts = Measurement(flow.valley_count, valley_count)
        yield (
            f"      {label:<18}{format_measurement(deviations, 2)}"
            f"      {format_measurement(valley_counts, 0)}"
        )


def format_image_section(result: Result) -> Iterator[str]:
    total, (before, after), edge_heights, noise_variances, noise_diffusivity = result.image
    original_edge, blurred_edge, noisy_edge = (format_fixed(edge, 2) for edge in edge_heights)
    yield "variance-exploding noise and image blur\nare one equation in one space"
    yield f"    blur spreads a bright square across its pixels, until t = {lattice.IMAGE_STEP_COUNT}"
    yield format_row("   sum of the pixels", total, "kept from the start")
    yield f"      the variance across pixels shrinks from {format_fixed(before)} to {format_fixed(after)}"
    yield f"      an edge of height {original_edge} softens to {blurred_edge}"
    yield f"    noise spreads {lattice.IMAGE_SAMPLE_COUNT} samples of that square apart"
    for time, variance in noise_variances.items():
        yield format_row(f"   variance across samples at t = {time}", variance, "2Dt", 2)
    yield format_row("   diffusivity D = ½ dσ²/dt", noise_diffusivity, digits=2)
    yield f"      in their mean, an edge of height {original_edge} stays sharp at {noisy_edge}"

"""Format the text output. The book specifies the numbers but not the layout."""

from collections.abc import Iterable, Iterator

from geomcli.chapters.formatting import (
    append_note,
    format_fixed,
    format_scientific,
    format_shortest,
    format_vector,
    join_sections,
    remove_noise,
)
from geomcli.chapters.geodesics.experiment import MAGENTA, YELLOW, Result, count_peaks
from geomcli.chapters.geodesics.paths import normalise_weights

CLASS_NAMES = ("cat", "fox", "dog")
CLASSES_PER_LINE = 5


def format_report(result: Result) -> str:
    normals, light = result.normals, result.light
    formatters = (
        format_coin_section,
        format_normal_section,
        format_light_section,
        format_classifier_section,
        format_length_section,
        format_duality_section,
    )
    return join_sections(
        "geodesics",
        [format_section(result) for format_section in formatters],
        coin_m=format_fixed(result.heads_probabilities["m"], 2),
        coin_e=format_fixed(result.heads_probabilities["e"], 2),
        normal_e="N" + format_vector((normals.mean, normals.variance), 2, ","),
        stacked_pct=format_vector(100 * light.stacked, 0, ","),
        lamps_pct=format_vector(100 * normalise_weights(light.lamps), 0, ","),
        classifier_m=format_vector(result.interpolated_models["m"], 3, ","),
        classifier_e=format_vector(result.interpolated_models["e"], 3, ","),
    )


def format_row(label: str, value: str, note: str = "") -> str:
    return append_note(f"   {label:<36}{value}", note)


def format_coin_section(result: Result) -> Iterator[str]:
    p, q = map(format_shortest, result.coins)
    m, e, great_circle = map(remove_noise, result.heads_probabilities.values())
    note = "between them" if min(m, e) <= great_circle <= max(m, e) else "not between them"
    yield f"1. between two coins: the chance of heads at t = {format_shortest(result.t)}"
    yield format_row("the coins", f"p = {p}, q = {q}")
    yield format_row("m-geodesic, (1 − t)p + tq", format_fixed(m, 2))
    yield format_row("e-geodesic, p^(1−t)·q^t normalised", format_fixed(e, 2))
    yield format_row("Levi-Civita, the great circle", format_fixed(great_circle), note)


def format_normal_section(result: Result) -> Iterator[str]:
    normals = result.normals
    yield f"2. from N(−2, 1) to N(2, 1) on a grid, at t = {format_shortest(result.t)}"
    for label, density in ("the mixture (m)", normals.mixture), ("the e-geodesic", normals.exponential):
        peak_count = count_peaks(density)
        yield format_row(f"{label} has", "1 peak" if peak_count == 1 else f"{peak_count} peaks")
    yield format_row(
        "its mean, measured | predicted",
        f"{format_fixed(normals.mean, 2)} | {format_fixed(normals.predicted_mean, 2)}",
    )
    yield format_row("its variance, measured | predicted", f"{format_fixed(normals.variance, 2)} | 1.00")


def format_light_section(result: Result) -> Iterator[str]:
    stacked, lamps = result.light
    yield "3. yellow and magenta cellophane, in red/green/blue"
    yield format_row("yellow passes", f"{format_percentages(YELLOW)} % of the light")
    yield format_row("magenta passes", f"{format_percentages(MAGENTA)} % of the light")
    yield format_row("stacked sheets multiply (like e)", f"{format_percentages(stacked)} % of the light")
    yield format_row("stacked sheets, as shares", f"{format_percentages(normalise_weights(stacked))} %")
    yield format_row("two lamps add (like m), as shares", f"{format_percentages(normalise_weights(lamps))} %")


def format_percentages(fractions: Iterable[float]) -> str:
    return "/".join(format_fixed(100 * fraction, 0) for fraction in fractions)


def format_classifier_section(result: Result) -> Iterator[str]:
    class_count = len(result.model_a)
    classes = f"({', '.join(CLASS_NAMES)})" if class_count == len(CLASS_NAMES) else f"{class_count} classes"
    yield f"4. two classifiers over {classes}, blended at t = {format_shortest(result.t)}"
    for label, model, note in (
        ("model A", result.model_a, ""),
        ("model B", result.model_b, ""),
        ("mean of probabilities (m)", result.interpolated_models["m"], ""),
        ("softmax of mean logits", result.logit_average, "= the e-geodesic"),
        ("e-geodesic", result.interpolated_models["e"], ""),
        ("Levi-Civita", result.interpolated_models["Levi-Civita"], ""),
        ("product of experts, no square root", result.expert_product, ""),
    ):
        entries = [format_fixed(p, 3) for p in model]
        lines = [
            ", ".join(entries[i : i + CLASSES_PER_LINE]) for i in range(0, class_count, CLASSES_PER_LINE)
        ]
        yield format_row(label, "(" + f",\n{'':40}".join(lines) + ")", note)


def format_length_section(result: Result) -> Iterator[str]:
    is_tie = max(result.lengths.values()) - result.distance < 1e-8
    yield "5. Fisher length of each path from model A to model B"
    for name in "m", "e":
        yield format_row(f"along the {name}-geodesic", format_fixed(result.lengths[name]))
    yield format_row(
        "Levi-Civita, measured | predicted",
        f"{format_fixed(result.lengths['Levi-Civita'])} | {format_fixed(result.distance)}",
        "the three tie" if is_tie else "the shortest",
    )


def format_duality_section(result: Result) -> Iterator[str]:
    products = [format_fixed(x) if abs(x) < 1e7 else format_scientific(x, 5) for x in result.fisher_products]
    width = max(map(len, products))
    initial, e_and_m, both_m, both_e = (product.rjust(width) for product in products)
    yield "6. duality: the Fisher product of u and v, carried from A to B"
    yield f"   {format_tangent_vectors(len(result.model_a))}"
    yield format_row("at A, before they are carried", initial)
    for label, product in (
        ("one carried by e, one by m", e_and_m),
        ("both by m", both_m),
        ("both by e", both_e),
    ):
        yield format_row(label, product, "kept" if product == initial else "not kept")


def format_tangent_vectors(class_count: int) -> str:
    if class_count == 2:
        return "u = v = (0.1, −0.1)"
    padding = ", 0, …" if class_count > 3 else ""
    return f"u = (0.1, −0.1, 0{padding}) and v = (0.1, 0, −0.1{padding})"

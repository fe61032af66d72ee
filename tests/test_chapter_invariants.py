"""Check each built-in chapter against its invariants and the reference in bench/dense."""

import itertools
import math
import random
import re

import numpy as np
import pytest
from dense import boxes_vs_balls as dense_boxes
from dense import geodesics as dense_geodesics
from dense import heat as dense_heat
from dense import symmetry as dense_symmetry

from geomcli.chapters import boxes_vs_balls, geodesics, heat, symmetry
from geomcli.chapters.boxes_vs_balls import boxes
from geomcli.chapters.heat import lattice
from geomcli.chapters.invariants import InvariantError
from geomcli.chapters.symmetry import groups


@pytest.fixture(autouse=True)
def reject_rounding_noise_and_numpy_reprs(capsys):
    yield
    output = capsys.readouterr().out
    assert not re.search(r"-0\.0+(?!\d)|nan|inf\b|np\.|array\(", output)


def generate_parameters(chapter, rng):
    if chapter == "boxes-vs-balls":
        radius = rng.uniform(0.1, 5)
        return {
            "radius": radius,
            "distance": radius * rng.uniform(0.01, 1.99),
            "grid": rng.randint(1, 300),
            "seed": rng.randrange(99),
        }
    if chapter == "geodesics":
        weights = np.random.default_rng(rng.randrange(99)).dirichlet([4] * rng.randint(2, 9), 2).tolist()
        coins = {name: rng.uniform(0.01, 0.99) for name in ("t", "coin_p", "coin_q")}
        return {**coins, "model_a": tuple(weights[0]), "model_b": tuple(weights[1])}
    if chapter == "symmetry":
        return {
            "seed": rng.randrange(99),
            "set_size": rng.randint(2, 30),
            "field": rng.uniform(1, 3),
            "dt": rng.uniform(0.01, 0.5),
            "steps": 300,
        }
    return {
        "alpha": rng.random(),
        "sigma": rng.uniform(1, 20),
        "leaves": rng.randint(2, 50),
        "ring": rng.randint(3, 50),
    }


@pytest.mark.parametrize("chapter", [boxes_vs_balls, geodesics, symmetry, heat])
def test_invariants_hold_at_default_parameters(chapter):
    chapter.run()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("chapter", "reference"),
    [
        ("boxes-vs-balls", dense_boxes),
        ("geodesics", dense_geodesics),
        ("symmetry", dense_symmetry),
        ("heat", dense_heat),
    ],
)
def test_summary_matches_reference_for_random_options(book, chapter, reference, seed):
    parameters = generate_parameters(chapter, random.Random(seed))
    options = [f"--{name.replace('_', '-')}={str(value).strip('()')}" for name, value in parameters.items()]
    expected = reference.compute_summary(**parameters)
    for field in book.run("run", chapter, *options).text.splitlines()[-1].split()[2:]:
        key, value = field.split("=")
        if value.startswith("<"):
            assert expected[key] < float(value[1:])
        else:
            for text, number in zip(re.findall(r"-?[\d.]+", value), np.ravel(expected[key]), strict=True):
                assert abs(float(text) - number) <= 0.5001 * 10 ** -len(text.partition(".")[2]), key


def test_grid_counts_match_dense_grid():
    rng = random.Random(0)
    for grid in [*range(1, 120), 333, 1000]:
        radius = rng.choice([1, 1.5, 2.5, 10 ** rng.uniform(-3, 3)])
        distance = radius * rng.choice([1e-9, 0.5, 1, 1.2, 1.6, 1.9999, rng.uniform(0, 2)])
        reference = dense_boxes.compute_summary(radius, distance, grid, 3)
        result = boxes_vs_balls.run(radius, distance, grid, 3)
        assert result.counts[:3] == reference["cells"]
        assert result.counts.max_lens_distance == pytest.approx(reference["farthest"])
        assert (result.false_positive is None) == (reference["fp_point"] is None)
    assert boxes_vs_balls.run().counts[:2] == (1_238_948, 3_141_676)


def test_box_intersection_and_mismatch_count_match_pointwise_membership():
    rng = np.random.default_rng(0)
    for dimension in [1, 2, 3] * 20:
        a, b, candidate = (
            boxes.Box(*map(tuple, np.sort(rng.normal(size=(2, dimension)), axis=0))) for _ in range(3)
        )
        points = np.array(
            list(itertools.product(*boxes.compute_cell_centres(boxes.compute_bounding_box(a, b), 9)))
        )
        in_a, in_b, in_both, in_candidate = (
            ((box.lows <= points) & (points <= box.highs)).all(axis=1)
            for box in (a, b, boxes.intersect_boxes(a, b), candidate)
        )
        assert (in_both == in_a & in_b).all()
        assert boxes.count_membership_mismatches(candidate, a, b, 9) == (in_candidate != in_both).sum()


def test_levi_civita_geodesic_is_shortest_and_transports_are_dual():
    rng = random.Random(1)
    for _ in range(20):
        parameters = generate_parameters("geodesics", rng)
        result, reference = geodesics.run(**parameters), dense_geodesics.compute_summary(**parameters)
        assert list(result.lengths.values()) == pytest.approx(reference["lengths"], abs=1e-7)
        assert result.lengths["Levi-Civita"] <= min(result.lengths.values()) + 1e-9
        assert result.interpolated_models["Levi-Civita"] == pytest.approx(reference["great_circle"])
        assert result.fisher_products == pytest.approx(reference["duality"])


def test_lengths_are_zero_for_equal_models_and_equal_for_two_classes():
    assert max(geodesics.run(model_b=(0.8, 0.15, 0.05)).lengths.values()) < 1e-12
    lengths = geodesics.run(model_a=(0.999, 0.001), model_b=(0.2, 0.8)).lengths.values()
    assert list(lengths) == pytest.approx([2 * (math.asin(0.999**0.5) - math.asin(0.2**0.5))] * 3)


def test_invariants_hold_at_parameter_bounds():
    rng = random.Random(2)
    for radius, fraction, grid in itertools.product(
        (1e-4, 1, 1e4), (1e-300, 1e-9, 2 - 1e-9, 2 - 4e-16), (1, 2, 3, 5001)
    ):
        assert boxes_vs_balls.run(radius, radius * fraction, grid, 1).counts.lens_outside_ball == 0
    for _ in range(100):
        weights = [[10 ** rng.uniform(-11, 0) for _ in range(size)] for size in [rng.randint(2, 8)] * 2]
        a, b = (tuple(weight / sum(model) for weight in model) for model in weights)
        result = geodesics.run(rng.choice([0, 1, rng.random()]), 1e-300, 1 - 1e-16, a, b)
        assert result.distance <= math.pi
    for field, fraction, steps in itertools.product((0, 1e-9, 1, 1e6), (1e-200, 0.3, 1 - 1e-12), (1, 5000)):
        result = symmetry.run(rng.randrange(999), 2, field, steps, fraction * 2 / math.sqrt(3 + field))
        assert result.free_orbit.angular_momentum[0] == pytest.approx(1.58)
        assert (result.layers.parameter_count, result.layers.dense_parameter_count) == (27, 48)
    for alpha, sigma, leaves, ring in (0, 1, 2, 3), (0.5, 1.124, 100_000, 4), (1e-9, 300, 3, 301):
        result = heat.run(alpha, sigma, leaves, ring)
        assert (result.ring.plain.measured == pytest.approx(-1)) == (ring % 2 == 0)


def test_segment_geometry_is_computed_from_the_options():
    geometry = boxes_vs_balls.run(radius=2, distance=2, grid=10).segment_geometry
    assert geometry.half_angle == pytest.approx(math.pi / 3)
    assert geometry.sector_area == pytest.approx(4 * math.pi / 3)
    assert geometry.triangle_area == pytest.approx(math.sqrt(3))
    assert geometry.segment_area == pytest.approx(4 * math.pi / 3 - math.sqrt(3))


def test_feedback_limit_and_mode_growth_match_reference():
    result, reference = heat.run(), dense_heat.compute_summary()
    assert result.path.feedback_limit == pytest.approx(reference["feedback"])
    assert [loss.growth.measured for loss in result.losses] == pytest.approx(reference["growth"])


@pytest.mark.parametrize(
    ("option", "field"),
    [
        ("--steps=100000", "drift_symmetric=<1e-9"),
        ("--field=1e-11", "drift_broken=<1e-9"),
        ("--field=1e-6", "drift_broken=8.0e-6"),
        ("--field=1e-4", "drift_broken=8.0e-4"),
        ("--field=1e-2", "drift_broken=0.06"),
    ],
)
def test_drift_format_depends_on_magnitude(book, option, field):
    assert field in book.run("run", "symmetry", option).text.split()


def test_violated_invariant_raises_invariant_error(monkeypatch):
    assert not groups.is_closed_under_product(groups.build_permutation_matrices(3)[:4])
    monkeypatch.setattr(lattice, "D", 0.3)
    with pytest.raises(InvariantError, match="width"):
        heat.run()


def test_labels_depend_on_computed_values(book):
    assert "fp_point=none" in book.run("run", "boxes-vs-balls", "--distance", "0.001", "--samples", "2").text
    assert "center: none" in book.run("run", "boxes-vs-balls", "--distance", "2.99", "--grid", "2").text
    assert "OUTSIDE A" in book.run("run", "boxes-vs-balls", "--seed", "3").text
    assert "peaks" not in book.run("run", "geodesics", "--t", "0").text
    assert "drift_broken=<1e-12" in book.run("run", "symmetry", "--field", "0").text


@pytest.mark.parametrize(
    "arguments",
    [
        "boxes-vs-balls --distance 3",
        "boxes-vs-balls --radius nan",
        "boxes-vs-balls --grid 1000000000",
        "boxes-vs-balls --grid 2.5",
        "boxes-vs-balls --seed -1",
        "geodesics --model-a 0.5,0.6,0.1",
        "geodesics --model-a -0.1,0.6,0.5",
        "geodesics --model-b 0.5,0.5",
        "geodesics --coin-p 0",
        "symmetry --dt 1.1",
        "symmetry --field -1e-3",
        "heat --sigma inf",
        "heat --ring 2",
    ],
)
def test_invalid_option_value_prints_one_line_usage_error(book, arguments):
    result = book.run("run", *arguments.split(), status=2)
    assert result.stdout == b""
    assert re.fullmatch(rf"Error: {arguments.split()[1]} takes .*\(.+\), not .*\n", result.text)

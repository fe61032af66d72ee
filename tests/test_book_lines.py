"""Compare the chapters with literal copies of the book's output, which `update` cannot overwrite."""

import re
import subprocess

import pytest
from conftest import ENV, GEOMCLI_EXECUTABLE, PROJECT_DIRECTORY, needs_posix

EXPECTED_OUTPUT = {
    "boxes-vs-balls": """\
1. two balls and their lens
   A = ball((0.0, 0.0), r = 1.5)   B = ball((2.0, 0.0), r = 1.5)
   lens spans x ∈ [0.50, 1.50] on the axis; boundaries cross at (1.0, ±1.1180)
   smallest enclosing ball: center (1.0, 0.0), radius √1.25 = 1.1180
   grid check (2000×2000): lens points escaping the ball = 0
   farthest lens point from the center: 1.1175 (= radius 1.1180 — the crossing points are diameter ends)

2. the ball's false positives (the price of forcing a lens into a ball)
   exhibit p = (-0.1173, -0.0160)   [seeded search, rng(0), 20000 samples]
     |p − c_A|    = 0.1184  vs 1.5  →  inside A
     |p − c_B|    = 2.1174  vs 1.5  →  OUTSIDE B  ⇒ p ∉ lens A ∩ B
     |p − c_ball| = 1.1174  vs 1.1180  →  inside the enclosing ball
   areas               analytic |  grid
     lens A ∩ B         1.5487 | 1.5487
     best ball          3.9270 | 3.9271
   false-positive fraction (ball − lens)/ball = 0.6056 | 0.6056

3. boxes: intersection by corner arithmetic IS a box
   A′ = [-1.5, 1.5] × [-1.0, 1.0]
   B′ = [0.5, 3.5] × [-1.0, 1.0]
   A′ ∩ B′ = [max lows, min highs] = [0.5, 1.5] × [-1.0, 1.0]
   grid check (2000×2000 over the union's bounding box): membership mismatches = 0

SUMMARY boxes_vs_balls: ball_radius=1.1180 fp_point=(-0.1173,-0.0160) fp_ratio=0.6056 lens_area=1.5487 ball_area=3.9270 box_mismatches=0
""",
    "geodesics": """\
SUMMARY geodesics: coin_m=0.30 coin_e=0.25 normal_e=N(0.00,1.00) stacked_pct=(81,9,9) lamps_pct=(47,26,26) classifier_m=(0.425,0.150,0.425) classifier_e=(0.364,0.273,0.364)
""",
    "symmetry": """\
ρ(a) ρ(b) = ρ(a + b) : True
C4 닫힘              : True
S3 원소 수, 닫힘     : 6 True
치환 행렬은 직교     : True
det F1, det(F1 F2)   : -1 1

거리   불변  f(gX) = f(X)       : True
중심   등변  f(gX) = R f(X) + t : True
MLP    불변                     : False
MLP    등변(회전만)             : False

등변  f(PH) = P f(H)      : True
불변  sum f(PH) = sum f(H): True
dense 층 등변             : False
파라미터 수  등변 층 = 27   dense 층 = 432

외부장 k = 0.0:  L(0) = 1.5800  최대 |L(t) - L(0)| = < 1e-12
외부장 k = 0.5:  L(0) = 1.5800  최대 |L(t) - L(0)| = 3.04

SUMMARY symmetry: s3_order=6 params_equivariant=27 params_dense=432 L0=1.5800 drift_symmetric=<1e-12 drift_broken=3.04
""",
    "heat": """\
SUMMARY heat: D=0.2500 checkerboard=-1.0000 blur_sigma=4.24 star_limit=0.3846 ring_min=-1.0000 lazy_ring_min=0.0000 first_lost_mode=(13,8,4) valley_true=4 valley_gaussian=72
""",
}
# Values that must occur in the sections that the book does not quote, separated by "; ".
EXPECTED_VALUES = {
    "boxes-vs-balls": "3 | 4; 17 | 32; 65 | 128",
    "geodesics": "0.2764; 2 peaks; 82/9/9; (0.403, 0.194, 0.403); (0.390, 0.220, 0.390); 1.9930; 2.0206; 1.9769; 0.0125; 0.2000; -0.1486",
    "heat": "0.2461; 0.1254; 0.0606; 0.0157; √18, not 6; 0.9621; 0.8562; 0.5308; 0.0625; 0.5395; 0.0845; 0.0848; -0.3333; -0.8090; (-0.2287, 0.1667, 0.7287, 1.0000); (0.2000, 0.2449, 0.2449, 0.2000); 14.60; 2.06",
}


@pytest.mark.parametrize("name", EXPECTED_OUTPUT)
def test_output_contains_the_quoted_sections_and_expected_values(book, name):
    output = book.run("run", name).stdout.decode()
    *sections, summary = EXPECTED_OUTPUT[name].split("\n\n")
    assert all(f"{section}\n\n" in output for section in sections)
    assert output.endswith(f"\n\n{summary}")
    assert [value for value in EXPECTED_VALUES.get(name, "").split("; ") if value not in output] == []


@pytest.mark.parametrize(
    "arguments",
    [
        *EXPECTED_OUTPUT,
        "boxes-vs-balls --radius 9999.123456789 --distance 0.123456789 --grid 100000",
        "geodesics --t 0.123456789012 --coin-p 0.123456789012 --coin-q 0.987654321098",
        "geodesics --model-a .2,.2,.2,.2,.2 --model-b .1,.1,.1,.1,.6",
        "geodesics --model-a .1,.1,.1,.1,.1,.1,.4 --model-b 1e-12,.4,.2,.1,.1,.1,.1",
        "heat --alpha 0.987654321098 --sigma 199.123456789 --leaves 100000 --ring 101",
    ],
)
def test_unquoted_lines_fit_in_80_columns(book, arguments):
    name, *options = arguments.split()
    sections = book.run("run", name, *options).text.split("\n\n")
    quoted_section_count = EXPECTED_OUTPUT[name].count("\n\n")
    unquoted_output = "\n".join(sections[quoted_section_count:-1])
    assert [row for row in unquoted_output.splitlines() if len(row) > 80] == []


def test_lens_derivation_matches_the_book_precision(book):
    heading, *rows = book.run("run", "boxes-vs-balls").text.split("\n\n")[4].splitlines()
    assert heading.startswith("5. ")
    assert [re.split(r"  +", row)[-1] for row in rows] == [
        "2.25",
        "2.2361",
        "-0.118",
        "0.0011",
        "4,000,000",
        "0.841069",
        "1.89240",
        "1.11803",
        "0.77437",
        "1.54874",
        "0.3944",
        "2.3782, or 60.56 %",
    ]


@pytest.mark.parametrize(
    ("section_index", "pattern"),
    [
        (8, r"\(0\.3558, 0\.2604, 0\.1719, 0\.1148\)"),
        (9, r"13 \| 13 .* 1\.79e6 \| 1\.79e6"),
        (9, r"8 \| 8 .* 2\.09e5 \| 2\.09e5"),
        (9, r"4 \| 4 .* 8\.10e3 \| 8\.10e3"),
        (11, r"D = ½ dσ²/dt.* 0\.25 \| 0\.25"),
    ],
)
def test_heat_section_contains_expected_values(book, section_index, pattern):
    assert re.search(pattern, book.run("run", "heat").text.split("\n\n")[section_index])


@pytest.mark.parametrize("name", EXPECTED_OUTPUT)
def test_output_matches_golden_regardless_of_locale_and_terminal_width(book, name):
    result = book.run("run", name, env={"LC_ALL": "C", "PYTHONIOENCODING": "cp949", "COLUMNS": "30"})
    assert (result.stdout, result.stderr) == (
        (PROJECT_DIRECTORY / "golden" / f"{name}.txt").read_bytes(),
        b"",
    )


@needs_posix
def test_broken_pipe_writes_nothing_to_stderr(book):
    book.write_scripts(long="print('line\\n' * 500_000)")
    result = subprocess.run(
        ["sh", "-c", '"$0" run long | head -1', GEOMCLI_EXECUTABLE],
        cwd=book.root,
        env=ENV,
        capture_output=True,
    )
    assert (result.stdout, result.stderr) == (b"line\n", b"")

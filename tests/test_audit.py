"""`geomcli audit`."""

import subprocess
import sys

import pytest
from conftest import dedent_source, needs_posix

BLAS_SOURCE_TEMPLATE = (
    "import numpy, threadpoolctl\nprint([pool.get(%r) for pool in threadpoolctl.threadpool_info()])"
)
SOURCES_BY_FACTOR = {
    "rerun": "import os\nprint(os.urandom(8))",
    "hash-seed": "print({'a', 'b', 'c', 'd'})",
    "locale": "print(open(__file__).encoding.lower())",
    "time-zone": "import time\nprint(time.ctime(0))",
    "blas-threads": BLAS_SOURCE_TEMPLATE % "num_threads",
    "blas-kernel": BLAS_SOURCE_TEMPLATE % "architecture",
    "simd": "import numpy, sys\ncore = sys.modules.get('numpy._core._multiarray_umath') or numpy.core._multiarray_umath\nprint([n for n in core.__cpu_dispatch__ if core.__cpu_features__[n]])",
}


def test_each_chapter_differs_only_under_its_own_factor(book):
    chapters = book.write_scripts(
        stable="print(1)", **{f"by-{name}": code for name, code in SOURCES_BY_FACTOR.items()}
    ).get_chapter_reports("audit", "--all", status=1)
    stable = chapters.pop("stable")
    assert stable["status"] == "match"
    assert list(stable["factors"]) == list(SOURCES_BY_FACTOR)
    for name, chapter in chapters.items():
        name = name.removeprefix("by-")  # A script called locale.py would shadow the standard module.
        differing_factors = [factor for factor, status in chapter["factors"].items() if status == "differs"]
        if name.startswith(("blas", "simd")) and stable["factors"][name] == "not-tried":
            assert differing_factors == []
        else:
            assert differing_factors == [name]
            assert f"Factor {name}" in chapter["differences"][0]["cause"]


@pytest.fixture
def bare_python(book):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", book.root / "env"], check=True)
    return "env/bin/python"


@needs_posix
def test_ineffective_variation_is_reported_as_not_tried(book, bare_python):
    book.write({"fixed-zone": f'#!/bin/sh\nTZ=UTC exec "{book.root / bare_python}" "$@"\n'})
    (book.root / "fixed-zone").chmod(0o755)
    factors = book.write_scripts(
        'python = "./fixed-zone"', a=SOURCES_BY_FACTOR["time-zone"]
    ).get_chapter_reports("audit", "a")["a"]["factors"]
    assert {factors[name] for name in ("time-zone", "blas-threads", "blas-kernel", "simd")} == {"not-tried"}
    assert factors["hash-seed"] == "same"


def test_additional_interpreter_is_a_factor(book, bare_python):
    book.write_scripts(a="import sys\nprint(sys.prefix)", b="import numpy", c="print(1)")
    chapters = book.get_chapter_reports("audit", "--all", "--python", bare_python, status=1)
    assert [c["factors"][f"python:{bare_python}"] for c in chapters.values()] == [
        "differs",
        "differs",
        "same",
    ]


def test_chapter_without_output_fails_the_audit(book):
    assert "Nothing was compared" in book.write_scripts(a="").run("audit", "a", status=1).text


@pytest.mark.parametrize(
    "condition",
    ["runs == 1", "seed == '1' and runs < 3", "seed == '1' or runs > 3"],
    ids=["at once", "once", "later"],
)
def test_unreproducible_difference_is_attributed_to_rerun(book, condition):
    source = dedent_source(f"""
        import os
        with open("../runs", "a") as log:
            runs, seed = log.tell(), os.environ["PYTHONHASHSEED"]
            log.write("x")
        print({condition})
    """)
    factors = book.write_scripts(a=source).get_chapter_reports("audit", "a", status=1)["a"]["factors"]
    assert [name for name, status in factors.items() if status == "differs"] == ["rerun"]


def test_crash_under_one_factor_is_a_difference_and_not_an_error(book):
    book.write_scripts(a="import os\nassert os.environ['TZ'] == 'UTC'\nprint(1)")
    report = book.get_chapter_reports("audit", "--all", status=1)["a"]
    assert (report["status"], report["factors"]["time-zone"]) == ("differs", "differs")

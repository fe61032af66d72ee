"""The factors that differ between machines, with the variations and the remedy for each."""

import platform
from typing import NamedTuple

from geomcli.core.system import list_extreme_time_zones
from geomcli.executors.environment import THREAD_VARIABLES, count_cores

RERUN = "rerun"
FOREIGN_LOCALE = "de_DE.UTF-8"
ROUNDING_REMEDY = "Print fewer digits, and print rounding noise as a bound, such as < 1e-12."
REMEDIES = {
    RERUN: "Seed the random draws, and print timings and dates to stderr.",
    "hash-seed": "Sort sets before printing or drawing from them, and do not print hash().",
    "locale": 'Format without the locale, and open files with encoding="utf-8".',
    "time-zone": "Use an explicit time zone, such as datetime.timezone.utc.",
    "blas-threads": ROUNDING_REMEDY,
    "blas-kernel": ROUNDING_REMEDY,
    "simd": ROUNDING_REMEDY,
}
OTHER_PYTHON_REMEDY = (
    "Print fewer digits and plain floats, not numpy's repr, or tell readers which versions to install."
)
NUMPY_FACTORS = ("blas-threads", "blas-kernel", "simd")
UNTRIED_REASONS = {
    "locale": "no locale with a decimal comma is installed, and localedef could not build one",
    "blas-threads": "numpy is absent, or its BLAS did not start a second thread",
    "blas-kernel": "numpy is absent, or its BLAS has no other kernel for this processor",
    "simd": "numpy is absent, or has no optional SIMD level on this processor",
}


class Variation(NamedTuple):
    factor: str
    label: str
    env: dict[str, str]
    probe_key: str  # the probed value that changes if the variation takes effect
    python: str | None = None


def create_variation(
    factor: str, name: str, value: str, probe_key: str = "", **extra_variables: str
) -> Variation:
    return Variation(factor, f"{name}={value}", {name: value, **extra_variables}, probe_key or factor)


def list_variations(
    simd_levels: list[str], locale_variables: dict[str, str], pythons: dict[str, str]
) -> list[Variation]:
    thread_count = str(min(max(count_cores(), 2), 8))
    is_arm = platform.machine().lower() in ("arm64", "aarch64")
    # Let the locale select the default encoding, but keep stdout in UTF-8 so that outputs are comparable.
    encoding_variables = {
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONIOENCODING": "utf-8:surrogateescape",
    }
    return [
        # A set of two elements has the same order under half of all seeds.
        *(create_variation("hash-seed", "PYTHONHASHSEED", seed) for seed in "12345"),
        create_variation("locale", "LC_ALL", FOREIGN_LOCALE, **encoding_variables, **locale_variables),
        create_variation("locale", "LC_ALL", "C", "encoding", **encoding_variables),
        # With both extreme UTC offsets, every instant has a different date in at least one.
        *(create_variation("time-zone", "TZ", zone) for zone in list_extreme_time_zones()),
        create_variation(
            "blas-threads",
            "OPENBLAS_NUM_THREADS",
            thread_count,
            **dict.fromkeys(THREAD_VARIABLES, thread_count),
        ),
        *(
            create_variation("blas-kernel", "OPENBLAS_CORETYPE", core)
            for core in (["ARMV8"] if is_arm else ["Nehalem", "Haswell"])
        ),
        create_variation("simd", "NPY_DISABLE_CPU_FEATURES", " ".join(simd_levels)),
        *(
            Variation(f"python:{name}", f"--python {name}", {}, "python", path)
            for name, path in pythons.items()
        ),
    ]

"""Prints this interpreter's effective value of each `audit` factor as JSON, omitting the unknown ones."""

from __future__ import annotations

import sys

if sys.platform == "win32":
    from .windows import apply_locale_variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def main() -> None:
    import contextlib
    import json
    import locale
    import runpy
    import time

    factors: dict[str, Any] = {
        "python": [sys.prefix, sys.version],
        "hash-seed": hash("geomcli"),
        "time-zone": time.strftime("%d %H:%M", time.localtime(1_000_000)),
    }
    if sys.platform == "win32":
        apply_locale_variable()
    with contextlib.suppress(locale.Error):
        locale.setlocale(locale.LC_ALL, "")
        factors["locale"] = locale.localeconv()["decimal_point"]
        factors["encoding"] = locale.getpreferredencoding(False)
    with contextlib.suppress(Exception):  # numpy is absent, or lacks these private attributes.
        numpy = __import__("numpy")
        numpy.ones((64, 64)) @ numpy.ones((64, 64))  # This crashes if the CPU lacks the BLAS kernel.
        core = sys.modules.get("numpy._core._multiarray_umath") or sys.modules["numpy.core._multiarray_umath"]
        factors["simd"] = [name for name in core.__cpu_dispatch__ if core.__cpu_features__.get(name)]
        # argv[2] is the path of geomcli's threadpoolctl, which the book's interpreter may lack.
        pools = runpy.run_path(sys.argv[2])["threadpool_info"]()
        factors["blas-threads"] = [pool["num_threads"] for pool in pools if pool["user_api"] == "blas"]
        factors["blas-kernel"] = [pool["architecture"] for pool in pools if "architecture" in pool]
    print(json.dumps(factors))

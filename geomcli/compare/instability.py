"""Explains why two runs differ, as far as the differing lines show it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from geomcli.compare.varies_suggestion import suggest_varies
from geomcli.core.diagnostics import OutputMismatch

ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")
TIMING = re.compile(
    r"(?i)\d ?(?:[nµμum]?s|secs?|seconds?|min|it/s)\b|\d\d:\d\d:\d\d|\b(?:took|elapsed|time|duration)\b"
)
MAX_LINE_LENGTH = 1000
ADDRESS_HINT = "An address differs from run to run. Give the object a __repr__, or print something else."
TIMING_HINT = "A timing differs from run to run. Print timings and dates to stderr."
FIGURE_HINT = "Two runs draw different figures. Seed the random draws, or set compare_figures = false."
RANDOMNESS_HINT = (
    "Two runs print different lines. Seed the random draws, and print timings and dates to stderr."
)


def explain_instability(mismatch: OutputMismatch) -> str:
    """Return a hint for a figure, or a first differing line with an address or a timing. Otherwise ""."""
    if mismatch.images:
        return FIGURE_HINT
    _, first, second = mismatch.differences[0]
    first, second = (first or "")[:MAX_LINE_LENGTH], (second or "")[:MAX_LINE_LENGTH]
    if ADDRESS.search(first) and ADDRESS.sub("", first) == ADDRESS.sub("", second):
        return ADDRESS_HINT
    return TIMING_HINT if TIMING.search(first) and TIMING.search(second) else ""


def add_varies_suggestion(
    mismatches: Sequence[OutputMismatch], outputs: Iterable[str]
) -> list[OutputMismatch]:
    """Add the `varies` entry that covers all `mismatches`. `outputs` is the chapter's actual output."""
    differences = [difference for mismatch in mismatches for difference in mismatch.differences]
    is_complete = sum(mismatch.difference_count for mismatch in mismatches) == len(differences)
    suggestion = suggest_varies(differences, outputs) if is_complete else ""
    return [replace(mismatch, varies_suggestion=suggestion) for mismatch in mismatches]

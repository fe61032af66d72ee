"""Loads the baseline. A book without one imports none of the code that applies it."""

import os

from geomcli.core.file_names import BASELINE_NAME
lazy from geomcli.core.diagnostics import Baseline
lazy from geomcli.storage.baseline import parse_baseline, read_baseline_file


def load_baseline(root: str) -> Baseline | None:
    exists = os.path.exists(os.path.join(root, BASELINE_NAME))
    return Baseline(parse_baseline(read_baseline_file(root))) if exists else None

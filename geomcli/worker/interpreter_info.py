"""Prints the Python version, numpy version and platform, for a failure report."""

import os
import sys


def main() -> None:
    import platform

    # `importlib.metadata` would take longer to import than most chapters take to run.
    names = (name for directory in sys.path if os.path.isdir(directory) for name in os.listdir(directory))
    metadata_names = (name for name in names if name.startswith("numpy-") and name.endswith("-info"))
    numpy = next((name.rpartition(".")[0].replace("-", " ") for name in metadata_names), "no numpy")
    print(f"Python {platform.python_version()}, {numpy}, {platform.system()} {platform.machine()}")

"""Measure the content record across two matplotlib versions.

    python bench/figure_upgrade.py SCRIPT_DIRECTORY OLD_PYTHON NEW_PYTHON

Runs each plotting script under both interpreters, and again under the new one with its data changed by 1%.
The scripts are executed, so use only ones that you trust.
"""

import argparse
import contextlib
import functools
import hashlib
import importlib
import io
import json
import random
import runpy
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).resolve().parent.parent / "geomcli"
DATA_CHANGE_FACTOR = 1.01


def change_data(figure):
    """Scale one value of the first suitable artist in `figure` by 1%. Return whether there was one."""
    import numpy as np

    def scale_value(values):
        values = np.ma.masked_invalid(np.ma.array(values, dtype=float, copy=True))
        values.flat[np.ma.argmax(abs(values))] *= DATA_CHANGE_FACTOR
        return values

    for axes in figure.axes:
        for artist in [*axes.images, *axes.collections, *axes.lines, *axes.patches]:
            with contextlib.suppress(TypeError, ValueError):
                if hasattr(artist, "get_data_3d"):
                    x, y, z = artist.get_data_3d()
                    artist.set_data_3d(x, y, scale_value(z))
                elif getattr(artist, "_A", None) is not None and artist.get_array().ndim < 3:
                    artist.set_array(scale_value(artist.get_array()))
                elif axes.name == "3d":
                    continue
                elif hasattr(artist, "set_ydata"):
                    artist.set_ydata(scale_value(artist.get_ydata(orig=False)))
                elif hasattr(artist, "set_height"):
                    artist.set_height(artist.get_height() * DATA_CHANGE_FACTOR)
                elif hasattr(artist, "get_offsets") and len(artist.get_offsets()) > 1:
                    artist.set_offsets(scale_value(artist.get_offsets()))
                elif hasattr(artist, "get_paths") and artist.get_paths():
                    path = artist.get_paths()[0]
                    path.vertices = scale_value(path.vertices).filled(np.nan)
                else:
                    continue
                return True
    return False


def record_figure(content, figure):
    buffer = io.BytesIO()
    start = time.process_time()
    figure.savefig(buffer, format="raw")
    rendered = time.process_time()
    digest = content.compute_content_digest(figure, {})
    record = {
        "digest": digest,
        "pixels": hashlib.sha256(buffer.getvalue()).hexdigest(),
        "render_seconds": rendered - start,
        "digest_seconds": time.process_time() - rendered,
    }
    try:
        record["description"] = content.describe_content(figure, {})
    except Exception as error:
        record["description"] = repr(error)
    return record


def record_scripts(script_directory, output_path, should_change_data):
    """Write a record of each figure of each script to `output_path`, using this interpreter's matplotlib."""
    import matplotlib
    import numpy as np

    matplotlib.use("agg")
    import matplotlib.pyplot as plt

    sys.path.append(str(PACKAGE_DIRECTORY))
    content = importlib.import_module("figure_hook.content")
    warnings.simplefilter("ignore")
    np.random.default_rng = functools.partial(
        lambda create, seed=None: create(0 if seed is None else seed), np.random.default_rng
    )
    records = {}
    for script in sorted(script_directory.rglob("*.py")):
        sys.argv = [str(script)]
        random.seed(0)
        np.random.seed(0)
        with matplotlib.rc_context(), contextlib.redirect_stdout(io.StringIO()):
            try:
                runpy.run_path(str(script), run_name="__main__")
                for number in plt.get_fignums():
                    figure = plt.figure(number)
                    if not should_change_data or change_data(figure):
                        name = f"{script.relative_to(script_directory)}:{number}"
                        records[name] = record_figure(content, figure)
            except (Exception, SystemExit) as error:
                print(f"Skipped {script.name}: {error!r:.100}", file=sys.stderr)
        plt.close("all")
    output_path.write_text(json.dumps(records))


def collect_records(python, script_directory, *flags):
    with tempfile.TemporaryDirectory() as directory:
        output_path = Path(directory, "records.json")
        command = [python, Path(__file__).resolve(), script_directory, "--record", output_path, *flags]
        subprocess.run(command, cwd=directory, check=True)
        return json.loads(output_path.read_text())


def find_difference(old, new, path=""):
    """Return the path and values of the first difference between two descriptions."""
    if isinstance(old, dict) and isinstance(new, dict):
        pairs = [(key, old.get(key), new.get(key)) for key in old | new]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = [(index, old[index], new[index]) for index in range(len(old))]
    else:
        pairs = []
    for key, old_child, new_child in pairs:
        if json.dumps(old_child, sort_keys=True) != json.dumps(new_child, sort_keys=True):
            return find_difference(old_child, new_child, f"{path}/{key}")
    return f"{path}: {old!s:.100} -> {new!s:.100}"


def print_share(label, count, total):
    print(f"{label}: {count} of {total} ({count / max(total, 1):.1%})")


def print_report(old, new, changed):
    names = sorted(old.keys() & new.keys())
    equal = [name for name in names if old[name]["digest"] == new[name]["digest"] != ""]
    for name in names:
        if name not in equal:
            print(name, find_difference(old[name]["description"], new[name]["description"]))
    print_share("Equal digests", len(equal), len(names))
    print_share("Equal pixels", sum(old[name]["pixels"] == new[name]["pixels"] for name in names), len(names))
    visible = [name for name in equal if name in changed and changed[name]["pixels"] != new[name]["pixels"]]
    missed = [name for name in visible if changed[name]["digest"] == old[name]["digest"]]
    print_share("Visible 1% data changes found", len(visible) - len(missed), len(visible))
    for name in missed:
        print("Missed", name)
    seconds = [sum(record[key] for record in new.values()) for key in ("digest_seconds", "render_seconds")]
    print("Digests took {:.1f} s; rendering took {:.1f} s".format(*seconds))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("script_directory", type=lambda text: Path(text).resolve())
    parser.add_argument("pythons", nargs="*", type=lambda text: Path(text).absolute())
    parser.add_argument("--record", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--change-data", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.record:
        record_scripts(arguments.script_directory, arguments.record, arguments.change_data)
        return
    if len(arguments.pythons) != 2:
        parser.error("expected two interpreters: OLD_PYTHON NEW_PYTHON")
    old_python, new_python = arguments.pythons
    print_report(
        collect_records(old_python, arguments.script_directory),
        collect_records(new_python, arguments.script_directory),
        collect_records(new_python, arguments.script_directory, "--change-data"),
    )


if __name__ == "__main__":
    main()

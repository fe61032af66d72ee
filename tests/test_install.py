"""Test installation from a wheel and from a Git URL into an empty virtual environment."""

import shutil
import subprocess
import sys

import pytest
from conftest import ENV, IS_WINDOWS, PROJECT_DIRECTORY, Book, create_virtualenv, needs_git


def run_command(*command, cwd, status=0):
    result = subprocess.run(command, cwd=cwd, env=ENV, capture_output=True)
    assert result.returncode == status, (result.stdout + result.stderr).decode()
    return result


@pytest.mark.parametrize("source_type", ["wheel", pytest.param("git", marks=needs_git)])
def test_installed_package_runs_outside_the_checkout(tmp_path, source_type):
    clone = shutil.copytree(
        PROJECT_DIRECTORY, tmp_path / "clone", ignore=shutil.ignore_patterns(".*", "__pycache__")
    )
    if source_type == "wheel":
        run_command(sys.executable, "-m", "pip", "wheel", "--no-deps", clone, cwd=tmp_path)
        (source,) = tmp_path.glob("*.whl")
    else:
        Book(clone).commit()
        source = f"git+{clone.as_uri()}"
    create_virtualenv(tmp_path / "env")
    run_command(sys.executable, "-m", "pip", "--python", "env", "install", source, cwd=tmp_path)
    geomcli = tmp_path / ("env/Scripts/geomcli.exe" if IS_WINDOWS else "env/bin/geomcli")

    assert (
        run_command(geomcli, "run", "heat", cwd=tmp_path).stdout
        == (PROJECT_DIRECTORY / "golden/heat.txt").read_bytes()
    )
    assert b"4 ok" in run_command(geomcli, "verify", "--all", "--builtin", cwd=tmp_path).stdout
    assert (
        b"installed package"
        in run_command(geomcli, "update", "--all", "--builtin", cwd=tmp_path, status=2).stderr
    )
    (error_line,) = run_command(
        geomcli, "run", "heat", "--figures", "f", cwd=tmp_path, status=2
    ).stderr.splitlines()
    assert b"geomcli[figures]" in error_line

    report_module = clone / "geomcli/chapters/heat/report.py"
    report_module.write_bytes(report_module.read_bytes().replace(b"mistake", b"error"))
    assert b"DIFFERS  heat" in run_command(geomcli, "verify", "--all", cwd=clone, status=1).stdout

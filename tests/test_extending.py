"""A format, an executor and a comparator are each one new file and one registry entry."""

import re
import shutil
import subprocess
import sys

import pytest
from conftest import ENV, PROJECT_DIRECTORY

REVERSING_EXECUTOR = """
from geomcli.core.model import RunResult, StepResult

class ReversingExecutor:
    def __init__(self, launcher):
        pass

    def execute(self, chapter, program, fresh_reason):
        return RunResult((*(StepResult(step.source[::-1]) for step in program.steps), StepResult("")), "", None)
"""
CSV_COMPARATOR = """
from geomcli.compare.binary import diff

def reconcile(snapshot, expected, actual, masks):
    return expected if expected.split() == actual.split() else actual
"""


@pytest.fixture
def run_copy(book, tmp_path):
    """Copy the package to `../geomcli`, and return a function that runs that copy in the book."""
    shutil.copytree(PROJECT_DIRECTORY / "geomcli", tmp_path / "geomcli")

    def run_command(command, status):
        argv = [sys.executable, "-m", "geomcli", *command.split()]
        env = ENV | {"PYTHONPATH": str(tmp_path)}
        process = subprocess.run(argv, cwd=book.root, env=env, capture_output=True)
        assert process.returncode == status, process
        return process.stdout

    return run_command


def register(book, path, registry, entry):
    path = f"../geomcli/{path}"
    (header,) = re.findall(rf"(?m)^{registry}\b[^=]*= {{", book.read_text(path))
    book.edit(path, header, header + entry)


def add_documented_format(book):
    recipe = (PROJECT_DIRECTORY / "docs/architecture.md").read_text(encoding="utf-8")
    module, entry = re.findall(r"```python\n(.*?)```", recipe, re.DOTALL)[:2]
    register(book.write({"../geomcli/formats/arrows.py": module}), "formats/__init__.py", "FORMATS", entry)


def test_documented_format_recipe_works(book, run_copy):
    add_documented_format(book.write({"sums.arrows": "Sums\r\n\r\n6 * 7 => 41\r\n"}))
    run_copy("init sums.arrows", 0)
    assert b"sums.arrows:3" in run_copy("verify --all", 1)
    run_copy("update --all", 0)
    assert book.read_text("sums.arrows") == "Sums\r\n\r\n6 * 7 => 42\r\n"


def test_executor_is_selected_by_step(book, run_copy):
    add_documented_format(book.write({"../geomcli/executors/reversing.py": REVERSING_EXECUTOR}))
    entry = '"reversing": __import__("geomcli.executors.reversing", fromlist="*").ReversingExecutor,'
    register(book, "executors/pool.py", "EXECUTORS", entry)
    step = 'Step(match[1], line, executor="reversing")'
    book.edit("../geomcli/formats/arrows.py", "Step(match[1], line)", step)
    book.write_document("arrows", "a.arrows", "abc => 0\nx + 1 => 0\n")
    run_copy("update --all", 0)
    assert book.read_text("a.arrows") == "abc => cba\nx + 1 => 1 + x\n"


def test_comparator_is_selected_by_media_type(book, run_copy):
    book.write_scripts('figures = ["a.csv"]', a="open('a.csv', 'w').write('1 2')")
    book.write({"a.csv": "1  2", "../geomcli/compare/csv_values.py": CSV_COMPARATOR})
    assert b"Nothing was compared" in run_copy("verify --all", 1)
    register(book, "compare/__init__.py", "COMPARATORS", '"text/csv": "csv_values",')
    run_copy("verify --all", 0)
    book.write({"a.csv": "1 3"})
    run_copy("verify --all", 1)

"""Test the confirming run of `update`, and the hints for output that varies between runs."""

import pytest
from conftest import needs_symlinks
from stub_book import list_mismatches

from geomcli.core.model import RunResult, StepResult


def write_output_sequence(stub_book, *outputs):
    """Write chapter `a`, whose golden is "0" and whose successive runs print `outputs`.

    None simulates a crash, and a function is called for its output.
    """
    remaining_outputs = iter(outputs)

    def run_chapter(fresh_reason):
        output = next(remaining_outputs)
        if callable(output):
            return output()
        return RunResult((StepResult(output or ""),), "", None if output else "crashed", fresh_reason)

    stub_book.programs["a"] = run_chapter
    return stub_book.write_scripts(a="").write({"golden/a.txt": "0"})


@pytest.mark.parametrize(("outputs", "expected_golden"), [(["0"], "0"), (["1", "1"], "1"), ([None], "0")])
def test_confirming_run_happens_only_for_changed_output(stub_book, outputs, expected_golden):
    write_output_sequence(stub_book, *outputs).update_in_process()
    assert (len(stub_book.executed_names), stub_book.read_text("golden/a.txt")) == (
        len(outputs),
        expected_golden,
    )


@pytest.mark.parametrize(
    ("outputs", "expected_hint"),
    [
        (["1", "2", "3"], "Seed the random draws"),
        (["1", "2", None], "Seed the random draws"),
        (["1 ms", "2 ms"], "A timing differs"),
        (["1", "2", "2", "1"], "Pass --fresh"),
        (["1", "2", "2", "2"], "Seed the random draws"),
    ],
)
def test_unstable_output_gets_a_hint_and_is_not_stored(stub_book, outputs, expected_hint):
    (result,) = write_output_sequence(stub_book, *outputs).update_in_process()
    assert expected_hint in list_mismatches(result)[0].hint
    assert result.is_unstable is True
    assert (len(stub_book.executed_names), stub_book.read_text("golden/a.txt")) == (len(outputs), "0")
    assert not list_mismatches(result)[0].is_fixable


@pytest.mark.parametrize("later_outputs", [["2", "2", "2"], [None]])
@needs_symlinks
def test_hint_names_the_workspace_files_that_the_first_run_created(stub_book, later_outputs):
    def create_files():
        # a.py exists already and 0env is linked, so neither is a new file in the workspace.
        stub_book.workspace.write(dict.fromkeys(["a", "b", "c/c", "d", "a.py", "0env/lib/a"], ""))
        return "1"

    stub_book.write({"0env/pyvenv.cfg": ""})
    (result,) = write_output_sequence(stub_book, create_files, *later_outputs).update_in_process()
    hint = result.errors[0].hint if result.errors else list_mismatches(result)[0].hint
    assert "the first one created (a, b, c)." in hint


def test_crash_in_the_confirming_run_writes_nothing(stub_book):
    (result,) = write_output_sequence(stub_book, "1", None).update_in_process()
    assert [(error.message, error.hint) for error in result.errors] == [("on a second run: crashed", "")]
    assert (list_mismatches(result), stub_book.read_text("golden/a.txt")) == ([], "0")


def test_verify_suggests_varies_only_for_a_single_timing_line(stub_book):
    def get_suggestion(golden, output, run_command=stub_book.verify_in_process):
        stub_book.write_scripts(a="").write({"golden/a.txt": golden}).programs["a"] = output
        (result,) = run_command()
        return list_mismatches(result)[0].varies_suggestion

    assert get_suggestion("took 1 s", "took 2 s")
    assert not get_suggestion("n 1", "n 2")
    assert not get_suggestion("took 1 s\nn 1", "took 2 s\nn 2")
    assert not get_suggestion("took 1 s", "took 2 s", stub_book.update_in_process)

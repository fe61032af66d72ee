"""Test what `verify` reports and `update` stores for files under `writes` and `figures`."""

import os

import pytest
from conftest import needs_symlinks
from stub_book import list_mismatches

from geomcli.core.model import RunResult, StepResult
from geomcli.pipeline import declared_files

WRITES_AND_FIGURES_CONFIG = 'writes = ["out/*"]\nfigures = ["fig/*"]'


def write_file_chapter(stub_book, config, files, stdout="1", stderr=""):
    """Write chapter `a`, whose golden is "1" and whose run writes `files` and prints `stdout`."""

    def run_chapter(_):
        stub_book.workspace.write(files)
        return RunResult((StepResult(stdout),), stderr, None)

    stub_book.programs["a"] = run_chapter
    return stub_book.write_scripts(config, a="").write({"golden/a.txt": "1", "out/a": "old", "fig/a": "old"})


@pytest.mark.parametrize(
    ("files", "stdout", "expected_mismatches", "expected_written"),
    [
        ({"out/a": "old", "fig/a": "new"}, "1", [], []),
        ({"out/a": "new", "fig/a": "new"}, "1", ["out/a"], ["out/a", "fig/a"]),
        ({"out/a": "old", "fig/a": "new"}, "2", ["golden/a.txt"], ["golden/a.txt", "fig/a"]),
        ({"out/a": "old", "fig/a": "old"}, "2", ["golden/a.txt"], ["golden/a.txt"]),
        ({"out/a": "old", "out/b": "", "fig/a": "old"}, "1", ["out/b"], ["out/b"]),
        ({"out/a": "old", "fig/a": "new", "fig/b": "new"}, "1", [], ["fig/a", "fig/b"]),
        ({"out/b": "new", "fig/a": "new"}, "1", ["out/b", "out/a"], []),
        ({"fig/a": "new"}, "2", ["golden/a.txt", "out/a"], []),
        ({"out/a": "new"}, "1", ["out/a", "fig/*"], []),
        ({"out/a": "new", "fig/a": "new"}, "", ["golden/a.txt", "out/a"], []),
    ],
)
def test_verify_reports_and_update_stores_the_expected_paths(
    stub_book, files, stdout, expected_mismatches, expected_written
):
    def make_relative(paths):
        return [os.path.relpath(path).replace(os.sep, "/") for path in paths]

    before = write_file_chapter(stub_book, WRITES_AND_FIGURES_CONFIG, files, stdout).read_tree()
    (verify_result,) = stub_book.verify_in_process()
    mismatched_paths = make_relative(mismatch.location.path for mismatch in list_mismatches(verify_result))
    assert (mismatched_paths, stub_book.read_tree()) == (expected_mismatches, before)
    (update_result,) = stub_book.update_in_process()
    assert make_relative(update_result.written_paths) == expected_written
    assert stub_book.read_tree() == before | {
        name: files.get(name, stdout).encode() for name in expected_written
    }
    assert any(mismatch.is_fixable for mismatch in list_mismatches(update_result)) == bool(
        expected_mismatches and expected_written
    )


def test_file_mismatches_have_the_expected_fields_and_hints(stub_book):
    write_file_chapter(
        stub_book, 'writes = ["out/*", "none/*"]', {"out/b": b"\0\xff", "out/c": "1"}, stdout="1"
    )
    stub_book.write({"out/c": "2"})
    binary, text, unwritten, obsolete = list_mismatches(stub_book.verify_in_process()[0])
    assert [
        (
            mismatch.kind,
            mismatch.location.line,
            mismatch.difference_count,
            mismatch.differences[0].actual,
            mismatch.hint,
        )
        for mismatch in (binary, text)
    ] == [
        ("file", 1, 1, "binary, 2 bytes, checksum 6cdbfd72\n", "This file is new."),
        ("file", 1, 1, "1", ""),
    ]
    assert unwritten.hint.endswith("this entry under `writes`.")
    assert obsolete.hint.endswith("or fix `writes`.")


def test_unsupported_figures_are_unchecked_and_each_missing_figure_is_reported_once(stub_book):
    write_file_chapter(stub_book, 'figures = ["fig/a", "fig/b", "fig/c"]', {"fig/a": "", "fig/b": ""})
    (result,) = stub_book.verify_in_process()
    assert [(mismatch.location.path[-1], mismatch.is_fixable) for mismatch in list_mismatches(result)] == [
        ("c", False),
        ("b", True),
    ]
    assert {(item.location.line, item.reason) for item in result.unchecked} == {
        (1, "a figure in an unsupported format")
    }


@pytest.mark.parametrize(
    ("figure_content", "redraws", "expected_warning"),
    [("old", False, None), ("new", False, "fig/a was drawn differently"), ("new", True, "UserWarning: Odd")],
)
def test_update_warns_about_a_changed_figure_or_forwards_its_warnings(
    stub_book, figure_content, redraws, expected_warning
):
    write_file_chapter(
        stub_book, 'figures = ["fig/a"]', {"fig/a": figure_content}, stderr="a.py:1: UserWarning: Odd\n" * 2
    )
    (result,) = stub_book.update_in_process(redraws=redraws)
    assert [text[: len(expected_warning)] for text in result.warnings] == (
        [expected_warning] if expected_warning else []
    )
    assert (stub_book.read_text("fig/a"), stub_book.executed_names) == ("new" if redraws else "old", ["a"])


def test_writes_takes_precedence_over_figures(stub_book):
    write_file_chapter(stub_book, 'writes = ["out/a"]\nfigures = ["out/*"]', {"out/a": "old", "out/b": "old"})
    stub_book.write({"out/b": "old"})
    assert stub_book.update_in_process(redraws=True)[0].written_paths == ()


@needs_symlinks
def test_declared_file_created_as_a_symlink_is_an_error(stub_book):
    write_file_chapter(stub_book, 'writes = ["link"]', {})
    stub_book.programs["a"] = lambda _: (stub_book.workspace.root / "link").symlink_to("out/a")
    assert "was created as a link" in stub_book.update_in_process()[0].errors[0].message
    assert "link" not in stub_book.read_tree()


@pytest.mark.parametrize(
    ("scenario", "is_update", "expected_content"),
    [("success", False, "new"), ("success", True, "new"), ("crash", False, "old"), ("rejected", True, "old")],
)
def test_declared_files_are_reset_for_later_chapters_after_a_crash_or_rejected_update(
    stub_book, scenario, is_update, expected_content
):
    def run_writer(_):
        stub_book.workspace.write({"out/a": "new"})
        stdout = "" if scenario == "rejected" else "1"  # `update` does not empty a golden.
        return RunResult((StepResult(stdout),), "", "crashed" if scenario == "crash" else None)

    write_file_chapter(stub_book, 'writes = ["out/a"]\n[chapters.b]\nscript = "b.py"', {})
    stub_book.write({"b.py": "", "golden/b.txt": "0"})
    stub_book.programs = {"a": run_writer, "b": lambda _: stub_book.workspace.read_text("out/a")}
    _, reader_result = stub_book.update_in_process() if is_update else stub_book.verify_in_process()
    assert list_mismatches(reader_result)[0].differences[0].actual == expected_content


@pytest.mark.parametrize(
    ("old", "new", "expected_on_windows"),
    [
        ("", "a\r\n", "a\n"),
        ("b\n", "a\r\n", "a\n"),
        ("b\r\n", "a\r\n", "a\r\n"),
        ("b\r\n", "a\r\r\n", "a\r\n"),
    ],
)
@pytest.mark.parametrize("is_windows", [True, False])
def test_carriage_returns_added_by_windows_are_removed(
    monkeypatch, old, new, expected_on_windows, is_windows
):
    monkeypatch.setattr(declared_files, "WRITES_CRLF", is_windows)
    assert declared_files.drop_system_carriage_returns(old, new) == (
        expected_on_windows if is_windows else new
    )


def test_binary_file_keeps_its_carriage_returns_on_windows(stub_book, monkeypatch):
    monkeypatch.setattr(declared_files, "WRITES_CRLF", True)
    write_file_chapter(stub_book, 'writes = ["out/a"]', {"out/a": "\0\r\n"}).update_in_process()
    assert stub_book.read_bytes("out/a") == b"\0\r\n"


@pytest.mark.parametrize(
    ("stdout", "golden", "expected_status"), [("", None, 0), ("1", None, 1), ("", "1", 1)]
)
def test_writer_requires_a_golden_only_if_it_prints(stub_book, stdout, golden, expected_status):
    write_file_chapter(stub_book, 'writes = ["out/a"]', {"out/a": "old"}, stdout)
    if golden is None:
        (stub_book.root / "golden/a.txt").unlink()
    assert stub_book.verify_in_process()[0].exit_status == expected_status

"""Test that `update` reruns chapters until the files that they write stop changing."""

import pytest

from geomcli.core.model import RunResult, StepResult


def write_writer_chapters(stub_book, **content_functions):
    """Write one chapter per keyword, which stores its function's result in the file of the same name.

    An empty result simulates a crash. Each file initially contains "0".
    """

    def create_program(name, get_content):
        def run_chapter(_):
            content = get_content()
            stub_book.workspace.write({name: content})
            return RunResult((StepResult(""),), "", None if content else "crashed")

        return run_chapter

    stub_book.programs = {
        name: create_program(name, function) for name, function in content_functions.items()
    }
    stub_book.write_scripts('writes = ["{stem}"]', **dict.fromkeys(content_functions, ""))
    return stub_book.write(dict.fromkeys(content_functions, "0"))


def test_change_propagates_through_a_chain_of_readers(stub_book):
    write_writer_chapters(
        stub_book,
        c=lambda: stub_book.workspace.read_text("b"),
        b=lambda: stub_book.workspace.read_text("a"),
        a=lambda: "1",
    )
    stub_book.update_in_process()
    assert [stub_book.read_text(name) for name in "abc"] == ["1"] * 3


def test_up_to_date_chapter_does_not_stop_later_reruns(stub_book):
    write_writer_chapters(
        stub_book,
        z=lambda: stub_book.workspace.read_text("c"),
        c=lambda: stub_book.workspace.read_text("b"),
        b=lambda: stub_book.workspace.read_text("a"),
        a=lambda: "1",
    )
    stub_book.update_in_process()
    assert stub_book.read_text("z") == "1"


@pytest.mark.parametrize(("after", "expected_names"), [('["a"]', "aab"), ("[]", "aabb")])
def test_chapter_is_rerun_only_for_a_change_outside_its_dependencies(stub_book, after, expected_names):
    write_writer_chapters(stub_book, a=lambda: "1", b=lambda: "0")
    stub_book.edit("chapters.toml", '"b.py"', f'"b.py"\nafter = {after}')
    stub_book.update_in_process()
    assert stub_book.executed_names == list(expected_names)


def test_reader_that_failed_on_the_old_file_is_rerun_with_the_new_file(stub_book):
    write_writer_chapters(stub_book, b=lambda: stub_book.workspace.read_text("a").strip("0"), a=lambda: "1")
    stub_book.update_in_process()
    assert stub_book.read_text("b") == "1"


def test_update_writes_nothing_if_writers_do_not_converge(stub_book):
    write_writer_chapters(
        stub_book,
        a=lambda: stub_book.workspace.read_text("b") + "x",
        b=lambda: stub_book.workspace.read_text("a") + "x",
        c=lambda: "1",
    )
    assert [result.status for result in stub_book.update_in_process()] == ["error", "error", "differs"]
    assert [stub_book.read_text(name) for name in "abc"] == ["0"] * 3

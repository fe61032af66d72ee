"""Test how a broken binding follows later changes to the outputs, the prose and the configuration."""

import pytest
from stub_prose import SUM, list_replacements, write_prose_chapters

from geomcli.core.diagnostics import StaleProse


@pytest.mark.parametrize(
    ("prose", "outputs", "expected"),
    [
        ("0.123", ["x 0.1234", "x 0.5678", "x 0.9"], "0.9"),
        ("0.123", ["x 0.1234", "x 0.5678", "x 0.1231"], None),
        ("0.123", ["x 0.1234", "x 0.5678", "gone"], "None?"),
        ("0.123", ["x 0.1234", "x 0.5678", "x 0.5678/y 0.1234"], "0.5678?"),
        ("0.123", ["x 0.1234", "gone", "x 0.1234"], None),
        ("0.123", ["x 0.1234", "gone", "away"], "None?"),
        ("0.123", ["x 0.1234", "x -0.5", "x -0.6"], "-0.6?"),
        ("0.123", ["x 0.1234/y 1", "x 0.5/y 0.5", "x 0.6/y 0.7"], "0.6"),
        ("0.123", ["x 0.1234/y 1", "x 0.5/y 0.5", "x 0.6/y 0.6"], "0.6"),
        ("0.123", ["x 0.1234/y 1", "x 0.5/y 0.5", "x 0.6"], "0.6"),
        ("0.123", ["x 0.1234/y 1", "x 0.5/y 0.5", "x 0.6/y 0.123"], "0.6?"),
        (f"So {SUM} 1.", [f"{SUM} 1", f"{SUM} 2", f" {SUM} 3"], f"{SUM} 3"),
        (f"So {SUM} 1.", [f"{SUM} 1", f"{SUM} 2", f"{SUM} 1"], None),
        (f"So {SUM} 1.", [f"{SUM} 1", f"{SUM} 2", "gone"], "None?"),
    ],
)
def test_binding_tracks_later_output_changes(stub_book, prose, outputs, expected):
    write_prose_chapters(stub_book, prose, a=outputs[:2]).update_in_process()
    stub_book.programs["a"] = outputs[2].replace("/", "\n")
    stub_book.update_in_process()
    assert list_replacements(stub_book.verify_in_process()) == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("old_texts", "new_texts", "expected_locations"),
    [
        ({"t.md": "A 0.123."}, {"t.md": "A 0.568."}, []),
        ({"t.md": "A 0.123."}, {"t.md": "\nReworded 0.123 thus."}, ["t.md:2"]),
        ({"t.md": "A 0.123."}, {"t.md": "New 0.123.\nReworded 0.123."}, ["t.md:1", "t.md:2"]),
        ({"t.md": "A 0.123."}, {"t.md": "New 0.123.\nA 0.123."}, ["t.md:1", "t.md:2"]),
        ({"t.md": "A 1 0.123."}, {"t.md": "New 0.123.\nA 2 0.123."}, ["t.md:1", "t.md:2"]),
        ({"t.md": "A 1 0.123."}, {"t.md": "A 2 0.123.\nA 1 0.123."}, ["t.md:1", "t.md:2"]),
        ({"t.md": "A 0.123."}, {"t.md": "New 0.123.", "u.md": "A 0.123."}, ["t.md:1", "u.md:1"]),
        ({"u.md": "A 0.123."}, {"t.md": "A 0.123."}, ["t.md:1", "u.md:1"]),
        ({"t.md": "A 0.123."}, {"t.md": "", "u.md": "New 0.123."}, ["u.md:1"]),
        ({"t.md": "A 0.123."}, {"t.md": "Once 0.123."}, []),
        ({"t.md": "A 0.123.\nA 0.123."}, {"t.md": "A 0.568.\nA 0.123."}, ["t.md:2"]),
        ({"t.md": "A 0.123.\nB 0.123."}, {"t.md": "C 0.123.\nA 0.123."}, ["t.md:1", "t.md:2"]),
        ({"t.md": f"So {SUM} 1."}, {"t.md": "\n> Thus the sum of\n> the rows is 1."}, ["t.md:2"]),
        ({"t.md": "> So the sum of\n> the rows is 1."}, {"t.md": f"So {SUM} 1."}, ["t.md:1"]),
        ({"t.md": f"So {SUM} 1."}, {"t.md": f"So {SUM} 12."}, []),
        ({"t.md": f"So {SUM} 1."}, {"t.md": f"So {SUM} 1,200."}, []),
        ({"t.md": "So 5 of the columns are left."}, {"t.md": "So 15 of the columns are left."}, []),
        ({"t.md": "So 5 of the columns are left."}, {"t.md": "1.5 of the columns are left."}, []),
    ],
)
def test_stale_mentions_are_found_after_the_prose_is_edited(
    stub_book, old_texts, new_texts, expected_locations
):
    outputs = [f"0.1234/{SUM} 1/5 of the columns are left", f"0.5678/{SUM} 2/6 of the columns are left"]
    write_prose_chapters(stub_book, "", 'not_quotations = ["Once"]', a=outputs)
    stub_book.write(old_texts).update_in_process()
    recorded = [
        mismatch
        for mismatch in stub_book.write(new_texts).verify_in_process()[0].select(StaleProse)
        if mismatch.is_bound
    ]
    assert (
        sorted(f"{mismatch.location.path[-4:]}:{mismatch.location.line}" for mismatch in recorded)
        == expected_locations
    )


@pytest.mark.parametrize(("prose", "line"), [("It is 0.123.", "x %s"), (f"So {SUM} 0.1234.", f"{SUM} %s")])
@pytest.mark.parametrize(("value", "expected"), [("0.1234", []), ("0.9", ["0.9"])])
def test_binding_is_reevaluated_when_the_golden_is_replaced(stub_book, prose, line, value, expected):
    write_prose_chapters(stub_book, prose, a=(line % 0.1234, line % 0.5678)).update_in_process()
    stub_book.write({"golden/a.txt": line % value}).programs["a"] = line % value
    assert [text.split()[-1] for text in list_replacements(stub_book.verify_in_process())] == expected
    assert stub_book.review_in_process("s\n")[0] == len(expected)


@pytest.mark.parametrize("prose", ["It is 0.123.", f"So {SUM} 0.1234."])
@pytest.mark.parametrize("renamed", [["chapter"], ["text"], ["chapter", "text"]])
@pytest.mark.parametrize("value", ["0.1234", "0.5678"])
def test_renaming_keeps_a_broken_binding_and_rebinds_one_that_holds(stub_book, prose, renamed, value):
    write_prose_chapters(stub_book, prose, a=(f"{SUM} 0.1234", f"{SUM} {value}")).update_in_process()
    if "chapter" in renamed:
        stub_book.edit("chapters.toml", "chapters.a", "chapters.b").programs["b"] = stub_book.programs["a"]
        (stub_book.root / "golden/a.txt").unlink()
    if "text" in renamed:
        (stub_book.root / "t.md").rename(stub_book.root / "u.md")
    stub_book.run_lock()
    expected_status = int(value != "0.1234")
    assert stub_book.update_in_process()[0].exit_status == expected_status
    assert stub_book.verify_in_process()[0].exit_status == expected_status


@pytest.mark.parametrize(
    ("old", "new", "is_stale"),
    [
        ("row 1 0.1234/row 2 0.9", "row 2 0.9/row 1 0.1231", False),
        ("row 1 0.1234/row 2 0.9", "row 1 0.9/row 2 0.1234", True),
        ("x 0.1234/x 0.1234", "x 0.1234/x 0.9", True),
        ("x 0.1234/x 0.1234", "x 0.1234", False),
        ("train 0.1234 test 0.1234", "train 0.1234 test 0.9", True),
        ('"a": 0.1234, ' + '"b": 1, ' * 100, '"a": 0.1234, ' + '"b": 2, ' * 100, False),
        ('"a": 0.1234, ' + '"b": 1, ' * 100, '"a": 0.9, ' + '"b": 1, ' * 100, True),
    ],
)
def test_bound_line_holds_by_its_words_and_its_other_numbers(stub_book, old, new, is_stale):
    write_prose_chapters(stub_book, "It is 0.123.", a=(old, new)).update_in_process()
    assert stub_book.verify_in_process()[0].exit_status == is_stale


@pytest.mark.parametrize(
    ("output", "is_bound"), [("x 0.9534", True), ("x 0.9534/y 95.34%", True), ("x 0.9534/y 0.9498", False)]
)
def test_two_digit_number_is_bound_only_if_one_printed_value_matches(stub_book, output, is_bound):
    write_prose_chapters(stub_book, "It is 0.95.", a=(output, output)).run_lock()
    assert ("geomcli.lock" in stub_book.read_tree()) == is_bound


@pytest.mark.parametrize(
    ("block", "is_stale"),
    [
        ("```\nAccuracy: 0.59\n```", True),
        ("It prints:\n\n    Accuracy: 0.59\n", True),
        ("\\begin{verbatim}\nAccuracy: 0.59\n\\end{verbatim}", True),
        ("```\nAccuracy: 0.95\n```", False),
        ("```yaml\nAccuracy: 0.59\n```", False),
        ("```\nAccuracy: 0.59\nother text\n```", False),
        ("Accuracy: 0.59", False),
    ],
)
def test_block_of_printed_lines_with_other_numbers_is_stale(stub_book, block, is_stale):
    (result,) = write_prose_chapters(stub_book, block, a=["Accuracy: 0.95"] * 2).update_in_process()
    assert (result.exit_status, stub_book.read_text("t.md")) == (is_stale, block)


def assert_stale_after_lock(stub_book):
    assert stub_book.run_lock()
    assert any(result.exit_status for result in stub_book.verify_in_process())


def test_broken_binding_follows_its_sentence_to_the_text_of_another_chapter(stub_book):
    write_prose_chapters(stub_book, "It is 0.123.", a=("x 0.1234", "x 0.9"), b=("y", "y")).write(
        {"u.txt": ""}
    )
    stub_book.edit("chapters.toml", 'b.py"\ntext = ["*.md"]', 'b.py"\ntext = ["u.txt"]').update_in_process()
    assert_stale_after_lock(stub_book.write({"t.md": "", "u.txt": "It is 0.123."}))


def test_line_that_was_bound_already_is_no_relabelling_of_another(stub_book):
    outputs = "train 0.123/test 0.123", "train 0.123/test nan"
    write_prose_chapters(stub_book, "Test is 0.123.", a=outputs).update_in_process()
    assert_stale_after_lock(stub_book)


def test_other_chapters_equal_line_does_not_satisfy_a_renamed_chapters_binding(stub_book):
    write_prose_chapters(stub_book, "0.123", a=("x 0.123", "x 0.9"), z=["x 0.123"] * 2).update_in_process()
    stub_book.edit("chapters.toml", "chapters.a", "chapters.b").programs["b"] = "x 0.9"
    (stub_book.root / "golden/a.txt").rename(stub_book.root / "golden/b.txt")
    assert_stale_after_lock(stub_book)


def test_bare_number_is_not_rebound_to_another_line(stub_book):
    write_prose_chapters(stub_book, "It is 0.123.", a=("0.123", "baseline 0.123")).update_in_process()
    assert_stale_after_lock(stub_book)

"""Test which citations and quotations are stale, and to which chapter they are attributed."""

import pytest
from conftest import format_fence
from stub_book import list_mismatches
from stub_prose import SUM, format_stale_prose, list_replacements, write_prose_chapters

from geomcli.core.diagnostics import StaleProse, UnreadBlock
from geomcli.core.model import RunResult, StepResult


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("x 0.1234", "x 0.5678", "0.5678"),
        ("x 0.1234", "x 0.1231", None),
        ("x 1 0.1234", "x 2 0.5678", "0.5678"),
        ("x 0.1234", "x -0.1234", "-0.1234?"),
        ("x 0.1234/y 1", "y 1", "None?"),
        ("x 0.1234/y 0.1229", "x 0.5678/y 0.1228", "0.5678?"),
        ("y 0.1229/x 0.1234", "y 0.5678/x 0.1233", "0.5678?"),
        ("x 0.1234/y 0.1233", "x 0.5678/y 0.5679", "0.5679"),
        ("x 0.1233/y 0.1234/z 0.1234", "x 0.5/y 0.6/z 0.50", "0.5 or 0.6?"),
        ("x 0.1234/y 1/z 2", "y 1/z 3/x 0.1234", None),
        ("e 0.1234/e 0.5", "e 0.5/e 0.1234", None),
        ("the value is 0.1234", "the value is 0.1234 of 7", None),
        ("the value is 0.1234/y 0.1234", "the value is 0.1234 of 7/y 0.9", "0.9?"),
        ("the value is 0.1234", "the value is 0.5678 of 7", "None?"),
        ("x 0.1234/y 0.9", "x 0.5678/y 0.1234", "0.5678?"),
        (
            "/".join(f"{label} 0.123" for label in "abcdefgh"),
            "/".join(f"{label} {ord(label)}" for label in "abcdefgh"),
            "97 or 98 or 99 or 100 or 101?",
        ),
    ],
)
def test_citation_is_mapped_to_the_new_value_of_the_number_that_it_matched(stub_book, old, new, expected):
    write_prose_chapters(stub_book, "It is 0.123.", a=(old, new))
    assert format_stale_prose(stub_book.verify_in_process()) == []
    assert (
        format_stale_prose(stub_book.update_in_process())
        == format_stale_prose(stub_book.verify_in_process())
        == ([f"1: 0.123 > {expected}"] if expected else [])
    )


@pytest.mark.parametrize(
    ("other_outputs", "expected"),
    [
        (("0.1234", "0.5678"), "0.5678"),
        (("0.1234", "0.9"), "0.5678 or 0.9?"),
        (("0.1234", "0.1234"), "0.5678?"),
        (("0.1234 1", "0.1234 2"), "0.5678?"),
        (("0.9", "0.1234"), "0.5678?"),
        (("0.9", "0.9"), "0.5678"),
    ],
)
def test_replacement_is_certain_only_if_other_chapters_agree(stub_book, other_outputs, expected):
    assert format_stale_prose(
        write_prose_chapters(
            stub_book, "It is 0.123.", a=("0.1234", "0.5678"), b=other_outputs
        ).update_in_process()
    ) == [f"1: 0.123 > {expected}"]


def test_text_is_not_checked_against_a_chapter_that_does_not_list_it(stub_book):
    write_prose_chapters(
        stub_book, f"It is 0.123.\n\n{SUM} 2\n", a=("1", "1"), b=(f"0.1234/{SUM} 1", f"0.5678/{SUM} 1")
    )
    stub_book.write({"u.txt": ""}).edit("chapters.toml", 'b.py"\ntext = ["*.md"]', 'b.py"\ntext = ["u.txt"]')
    assert format_stale_prose(stub_book.update_in_process()) == []


def test_unselected_chapter_is_represented_by_its_golden_and_gets_no_diagnostics(stub_book):
    write_prose_chapters(
        stub_book,
        f"{SUM} 1\n\n{SUM} 2\n\nSUMMARY b: x=9",
        a=(f"{SUM} 1",) * 2,
        b=(f"{SUM} 2/SUMMARY b: x=1", ""),
    )
    stub_book.run_lock()
    (result,) = stub_book.verify_in_process("a")
    assert (list_mismatches(result), result.counts) == ([], {"quotations": 1})


def test_line_that_two_chapters_print_is_attributed_to_the_selected_one(stub_book):
    write_prose_chapters(stub_book, f"{SUM} 1", a=(f"{SUM} 1",) * 2, b=(f"{SUM} 1",) * 2)
    assert stub_book.verify_in_process("b")[0].counts == {"quotations": 1}


def test_number_in_a_quotation_or_on_an_exempt_line_is_not_a_citation(stub_book):
    line = "0.1234 is the sum of 0.1234"
    write_prose_chapters(
        stub_book,
        f"0.123\n\n{line}\n\nOnce 0.123.\n\n0.123",
        'not_quotations = ["Once"]',
        a=(line, line.replace("1234", "5678")),
    )
    (result,) = stub_book.update_in_process()
    assert [
        (mismatch.location.line, mismatch.text)
        for mismatch in result.select(StaleProse)
        if mismatch.kind == "citation"
    ] == [(1, "0.123"), (7, "0.123")]
    assert result.counts == {"quotations": 1}


@pytest.mark.parametrize(
    ("prose", "expected_hint", "is_fixable"),
    [
        (f"{SUM} 1", "", True),
        (f"So {SUM} 1.", "update rewrites a quotation only", False),
        (f"{SUM} 3", "No chapter", False),
    ],
)
def test_verify_reports_whether_update_can_fix_a_quotation(stub_book, prose, expected_hint, is_fixable):
    before = write_prose_chapters(stub_book, prose, a=(f"{SUM} 1", f"{SUM} 2")).read_tree()
    mismatch = list_mismatches(stub_book.verify_in_process()[0])[-1]
    assert mismatch.hint[: len(expected_hint) or None] == expected_hint
    assert (mismatch.is_fixable, mismatch.is_bound) == (is_fixable, False)
    assert stub_book.read_tree() == before


@pytest.mark.parametrize(
    ("output", "prose", "expected"),
    [
        ("0.25 0.5 9", "0.260 0.490 0.100 99.9", ["0.25", "0.5", "0.25", "9"]),
        ("-0.52 0.1", "0.500", ["-0.52"]),
        ("50 0.2", "21.0%", ["0.2"]),
        ("1 100", "40.5", ["1"]),
        ("1 2", "40.5", ["2"]),
        ("1", "40.5", ["1"]),
        ("none", "0.260", ["None"]),
        ("0.25", "0.250 and 12345", []),
    ],
)
def test_every_number_reports_the_nearest_printed_value(stub_book, output, prose, expected):
    write_prose_chapters(stub_book, prose, "every_number = true", a=(output, output))
    assert list_replacements(stub_book.verify_in_process()) == expected


def test_unmatched_numbers_are_listed_as_unchecked(stub_book):
    write_prose_chapters(stub_book, "0.250\n0.260 0.123", a=("0.25 0.1234", "0.25 0.5678"), b=("", ""))
    stub_book.update_in_process()
    (unchecked_item,), other_chapter_items = (result.unchecked for result in stub_book.verify_in_process())
    assert (unchecked_item.location.line, unchecked_item.reason, other_chapter_items) == (
        2,
        "no chapter prints 0.260",
        (),
    )


def test_every_number_does_not_duplicate_a_stale_citation(stub_book):
    write_prose_chapters(stub_book, "0.123", "every_number = true", a=("0.1234", "0.5678"))
    stub_book.update_in_process()
    assert format_stale_prose(stub_book.verify_in_process()) == ["1: 0.123 > 0.5678"]


def write_page_with_outputs(stub_book, items, extra=""):
    """Write a Markdown chapter in which each item is a paragraph, or a cell's (old, new) output."""
    cells = [item for item in items if isinstance(item, tuple)]
    parts = (
        f"{item}\n\n"
        if isinstance(item, str)
        else format_fence("python", "x") + format_fence("output", item[0])
        for item in items
    )
    stub_book.programs["m"] = RunResult((*(StepResult(new) for _, new in cells), StepResult("")), "", None)
    return stub_book.write_page("".join(parts), extra)


UNRELATED_CELL = "1", "1"
CHANGED_CELL = "a 1234 0.1234", "a 4321 0.4321"
UNCHANGED_CELL = "b 1234 0.1234", "b 1234 0.1234"


@pytest.mark.parametrize(
    ("items", "is_stale"),
    [
        ([CHANGED_CELL, "0.123", UNCHANGED_CELL], True),
        ([UNCHANGED_CELL, "0.123", CHANGED_CELL], False),
        ([UNCHANGED_CELL, UNRELATED_CELL, "0.123", CHANGED_CELL], True),
        ([CHANGED_CELL, UNRELATED_CELL, "0.123", UNCHANGED_CELL], False),
        ([CHANGED_CELL, UNRELATED_CELL, "0.123", UNRELATED_CELL, UNCHANGED_CELL], True),
        ([CHANGED_CELL, UNRELATED_CELL, UNRELATED_CELL, UNRELATED_CELL, UNRELATED_CELL, "0.123"], True),
        ([CHANGED_CELL, UNRELATED_CELL, UNRELATED_CELL, "1234"], True),
        ([CHANGED_CELL, UNRELATED_CELL, UNRELATED_CELL, UNRELATED_CELL, "1234"], False),
        (["1234", UNRELATED_CELL, UNRELATED_CELL, CHANGED_CELL], True),
        (["1234", UNRELATED_CELL, UNRELATED_CELL, UNRELATED_CELL, CHANGED_CELL], False),
        ([("1\n2\n3\n4", "1\n2\n3\n4"), UNCHANGED_CELL, CHANGED_CELL, "0.123"], True),
        ([CHANGED_CELL, "0.987"], False),
    ],
)
@pytest.mark.parametrize("extra", ["", 'text = ["m.md"]'])
def test_citation_in_a_page_is_matched_to_the_nearest_output(stub_book, items, is_stale, extra):
    assert (
        len(format_stale_prose(write_page_with_outputs(stub_book, items, extra).update_in_process()))
        == is_stale
    )
    assert len(format_stale_prose(stub_book.verify_in_process())) == is_stale


@pytest.mark.parametrize(
    ("body", "is_valid"),
    [(f"{SUM} 1\n\n7", True), (f"{SUM} 1\nx\n", False), ("7", True), ("8", False), ("", False)],
)
def test_output_fence_without_a_cell_passes_if_it_quotes_another_chapter(stub_book, body, is_valid):
    write_page_with_outputs(
        stub_book,
        [("8", "8"), "# Next\n" + format_fence("output", body)],
        'text = ["m.md"]\n[chapters.a]\nscript = "a.py"\ntext = ["m.md"]',
    )
    stub_book.write({"a.py": "", "golden/a.txt": f"{SUM} 1\n7"}).programs["a"] = f"{SUM} 1\n7"
    stub_book.run_lock()
    assert list(map(type, stub_book.verify_in_process("m")[0].diagnostics)) == (
        [] if is_valid else [UnreadBlock]
    )


def test_undecodable_text_fails_its_chapters_and_preserves_their_bindings(stub_book):
    write_prose_chapters(stub_book, "0.123", a=("0.1234", "0.5678"), b=("1", "1")).update_in_process()
    before = stub_book.write({"u.md": b"\xff"}).read_tree()
    stub_book.programs["a"] = "0.9"
    assert [result.status for result in stub_book.update_in_process()] == ["error", "error"]
    assert stub_book.read_tree() == before


def test_undecodable_page_does_not_prevent_prose_checks_of_other_chapters(stub_book):
    stub_book.write({"m.md": "", "t.md": f"{SUM} 2", "a.py": "", "golden/a.txt": f"{SUM} 1"})
    stub_book.write({"m.md": b"\xff"})
    config = '[chapters.m]\nmarkdown = "m.md"\n[chapters.a]\nscript = "a.py"\ntext = ["t.md"]'
    stub_book.write({"chapters.toml": config}).programs["a"] = f"{SUM} 1"
    assert [result.status for result in stub_book.verify_in_process()] == ["error", "differs"]


def test_cells_and_outputs_of_a_page_under_text_are_not_checked_as_prose(stub_book):
    write_page_with_outputs(stub_book, [(f"{SUM} 2",) * 2], '[chapters.a]\nscript = "a.py"\ntext = ["m.md"]')
    stub_book.write({"a.py": "", "golden/a.txt": f"{SUM} 1"}).programs["a"] = f"{SUM} 1"
    assert [result.status for result in stub_book.verify_in_process()] == ["match", "match"]

"""Test the prompts of `review`, and the edits that each answer makes."""

import pytest
from stub_prose import SUM, format_stale_prose, write_prose_chapters


@pytest.mark.parametrize(
    ("stdin_text", "expected_status", "expected_prose", "expected_text"),
    [
        ("y\nY \n", 0, "0.568 0.568 0.888", "3 locations rewritten, 0 left"),
        ("y\nq\ny\n", 1, "0.568 0.568 0.777", "2 locations rewritten, 1 left"),
        ("y\n", 1, "0.568 0.568 0.777", "2 locations rewritten, 1 left"),
        ("s\ny\n", 1, "0.123 0.123 0.888", "1 location rewritten, 2 left"),
        ("no\ny\n", 1, "0.123 0.123 0.888", "not one of the choices"),
        ("k\nk\n", 0, "0.123 0.123 0.777", "0 locations rewritten, 0 left"),
    ],
)
def test_answers_determine_the_prose_summary_and_exit_status(
    stub_book, stdin_text, expected_status, expected_prose, expected_text
):
    write_prose_chapters(stub_book, "0.123 0.123 0.777", a=("x 0.1234/y 0.777", "x 0.5678/y 0.888"))
    stub_book.update_in_process()
    status, stdout = stub_book.review_in_process(stdin_text)
    assert (status, stub_book.read_text("t.md")) == (expected_status, expected_prose)
    assert stub_book.verify_in_process()[0].exit_status == expected_status
    assert expected_text in stdout
    assert ("not one of" in stdout) == stdin_text.startswith("no")


def test_review_prompts_once_per_old_value(stub_book):
    write_prose_chapters(
        stub_book,
        "So 0.777 and\n0.123 or 0.777, and 0.999.",
        a=("x 0.1234/y 0.777/z 0.999", "x 0.5678/y 10.888"),
    )
    stub_book.update_in_process()
    assert stub_book.review_in_process("y\ny\ny\n")[1].split("\n")[:-3] == [
        "(1/3) 0.777 is now 10.888",
        "  t.md:1",
        "    - So 0.777 and",
        "    + So 10.888 and",
        "  t.md:2",
        "    - 0.123 or 0.777, and 0.999.",
        "    + 0.123 or 10.888, and 0.999.",
        "[y] rewrite, [k] keep as true, [s] skip, [q] quit: ",
        "",
        "(2/3) 0.1234 is now 0.5678",
        "  t.md:2",
        "    - 0.123 or 10.888, and 0.999.",
        "    + 0.568 or 10.888, and 0.999.",
        "[y] rewrite, [k] keep as true, [s] skip, [q] quit: ",
        "",
        "(3/3) 0.999 has no replacement",
        "  t.md:2",
        "    - 0.568 or 10.888, and 0.999.",
        "Fix it manually afterwards, or: [k] keep as true, [s] skip, [q] quit: ",
        "",
        "That is not one of the choices, so this value is skipped.",
        "",
    ]


def test_review_offers_no_rewrite_unless_all_occurrences_can_be_rewritten(stub_book):
    write_prose_chapters(
        stub_book, f"So {SUM} 1.\n\nSo the sum of\nthe rows is 1.", a=(f"{SUM} 1", f"{SUM} now 2")
    )
    stub_book.update_in_process()
    assert " + " not in stub_book.review_in_process("y\n")[1]
    assert "now" not in stub_book.read_text("t.md")


def test_review_does_not_insert_a_quotation_mark_into_a_sentence(stub_book):
    write_prose_chapters(stub_book, f"So {SUM} 1.", a=(f"{SUM} 1", f"{SUM} '2'")).update_in_process()
    assert stub_book.review_in_process("y\n")[0] == 1


def test_kept_quotation_is_neither_prompted_for_nor_reported_again(stub_book):
    write_prose_chapters(stub_book, f"So {SUM} 1.", a=(f"{SUM} 1", f"{SUM} 2")).update_in_process()
    assert stub_book.review_in_process("k\n")[0] == 0
    assert (stub_book.review_in_process(""), format_stale_prose(stub_book.verify_in_process())) == (
        (0, "Nothing to review. Run `geomcli update` to check the outputs.\n"),
        [],
    )


def test_each_two_digit_mention_gets_its_own_question(stub_book):
    prose = "We reach 0.953, about %s%%. We use a 95%% interval."
    write_prose_chapters(stub_book, prose % 95, a=("x 0.9534", "x 0.9127")).update_in_process()
    assert stub_book.review_in_process("y\ny\nk\n")[0] == 0
    assert stub_book.read_text("t.md") == (prose % 91).replace("0.953", "0.913")

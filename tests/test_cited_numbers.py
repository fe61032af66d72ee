"""Test how `verify`, `update` and `review` handle output numbers that the prose cites."""

import json

import pytest
from prose_book import format_print_cell, write_changed_book, write_prose_book


@pytest.mark.parametrize(
    ("old", "new", "cited", "corrected"),
    [
        ("0.6056", "0.5512", "0.606", "0.551"),
        ("0.6056", "0.5512", "$\\pi-0.6056$ or 1 -0.606", "$\\pi-0.5512$ or 1 -0.551"),
        ("0.6056", "0.55125", "$\\approx0.6056$", "$\\approx0.55125$"),
        ("0.6056", "0.05512", "60.6\\%", "5.51\\%"),
        ("0.6056", "0.5512", "약 60.56퍼센트", "약 55.12퍼센트"),
        ("0.6056", "0.5512", "_0.6056_ or so", "_0.5512_ or so"),
        ("0.6056", "0.5512", "$0<r < .606$ and $b>0$", "$0<r < .551$ and $b>0$"),
        ("-0.6056", "-0.5512", "falls by 0.6056", "falls by 0.5512"),
        ("-0.6056", "0.5512", "is −0.6056.", "is 0.5512."),
        ("20000", "1250000", "$20{,}000$", "$1{,}250{,}000$"),
        ("123456", "234567", "123,000", "235,000"),
        ("1.79e6", "2.09e-5", "$1.79\\times10^6$", "$2.09\\times10^{-5}$"),
    ],
)
def test_stale_citation_fails_until_review_rewrites_it_in_the_original_format(
    book, old, new, cited, corrected
):
    write_changed_book(book, f"x {old}", f"x {new}", f"Text.\n{cited}\n").update(1, f"now {new}")
    book.write({"t.md": f"Moved.\nText.\nSo, {cited}\n"}).verify(1, "t.md:3").run_review("y\n").verify()
    assert book.read_text("t.md") == f"Moved.\nText.\nSo, {corrected}\n"
    assert old not in book.read_text("geomcli.lock")


@pytest.mark.parametrize(
    "text",
    [
        "1 and 900",
        "Theorem 1.25, \\linespread{1.25}",
        "x1.25 11.25 1.251 v1.25.3",
        "1.25\\textwidth [width=1.25cm]",
        '<img height="1.25"> [a](b/1.25)',
        "```py\nr = 1.25\n```",
        ".. code-block:: python\n\n   r = 1.25\n",
    ],
)
def test_short_numbers_labels_markup_and_code_are_not_citations(book, text):
    write_changed_book(book, "r 1.25 n 900", "r 1.6 n 800", text).update()


def test_citation_is_checked_only_against_the_value_that_it_matched(book):
    write_changed_book(book, "r 1.25\nq 7\np 2.5001", "r 1.6\nq 1.2490\np 2.5002", "1.25 and 2.50")
    assert "cites 2.50" not in book.update(1, "cites 1.25").run("verify", "a", status=1).text


def test_binding_tracks_the_output_and_holds_again_when_the_output_reverts(book):
    write_changed_book(book, "x 0.6056", "x 0.5512", "It is 0.606.").update(1)
    book.edit("a.py", "0.5512", "0.7771").update(1, "now 0.7771").edit("a.py", "0.7771", "0.6061")
    book.update().verify()
    assert "x 0.6061" in book.read_text("geomcli.lock")


def test_binding_tracks_a_sentence_moved_to_another_text(book):
    book.write({"u.md": ""})
    write_changed_book(book, "x 0.6056", "x 0.5512", "It is 0.6056.", name="t.md")
    book.edit("chapters.toml", '"t.md"', '"*.md"').update(1)
    book.write({"t.md": "", "u.md": "\nIt is 0.6056."}).verify(1, "u.md:2")


@pytest.mark.parametrize("content", ["[[stale]", "stale = 1", "[[stale]]\npath = 1", "<<<<<<< HEAD"])
def test_malformed_stale_list_is_an_error_that_names_the_file(book, content):
    book.write_scripts(a="print(1)")
    book.write({"stale-prose.toml": content}).assert_update_writes_nothing(3, "stale-prose.toml")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x 0.125", "x -0.342"),
        ("x -0.125", "x 0.125"),
        ("error 0.512\nerror 0.125", "error 0.126\nerror 0.512"),
        ("name mean median\nage 0.125 0.397", "name median mean\nage 0.398 0.126"),
    ],
)
def test_citation_with_an_uncertain_replacement_fails_and_is_not_rewritten(book, old, new):
    write_changed_book(book, old, new, "It is 0.125.").update(1).run_review("y\n", status=1)
    book.verify(1, "t.md:1")


def test_number_that_another_chapter_still_prints_is_not_rewritten(book):
    book.write_scripts('text = ["t.md"]', a="print(1.234)", b="print(1.234)").write({"t.md": "B is 1.234."})
    book.update().edit("a.py", "1.234", "2.345").update(1).run_review("y\n", status=1)
    assert book.read_text("t.md") == "B is 1.234."


def test_number_that_two_chapters_change_identically_is_rewritten(book):
    book.write_scripts('text = ["t.md"]', a="print(1266.71)", b="print('x', 1266.71)")
    book.write({"t.md": "Pay 1,267."})
    book.update().edit("a.py", "1266.71", "1304.12").edit("b.py", "1266.71", "1304.12").update(1)
    assert book.run_review("y\n").read_text("t.md") == "Pay 1,304."


def test_corrected_number_that_equals_another_old_value_needs_one_answer(book):
    write_changed_book(book, "a 1.234\nb 2.345", "a 2.345\nb 3.456", "A is 1.234, and b is 2.345.").update(1)
    book.write({"t.md": "A is 2.345, and b is 3.456."}).run_review("k\n").verify()


def test_second_review_does_not_rewrite_an_already_corrected_number(book):
    write_changed_book(book, "a 0.111\nb 0.222", "a 0.222\nb 0.333", "a is 0.111 and b is 0.222").update(1)
    book.run_review("y\ns\n", status=1).update(1).run_review("y\n", status=1)
    assert book.read_text("t.md") == "a is 0.222 and b is 0.222"


def test_replacements_that_format_identically_are_merged(book):
    write_changed_book(book, "a 0.6056\nb 60.56 %", "a 0.5740\nb 57.40 %", "It is 60.56%.")
    book.update(1, "now 57.40 %\n")
    assert book.run_review("y\n").read_text("t.md") == "It is 57.40%."


def test_review_lists_multiple_replacements_and_offers_none(book):
    write_changed_book(book, "a 0.125\nb 0.125", "a 0.5\nb 0.75", "It is 0.125.")
    book.update(1).run_review("y\nq\n", status=1)
    assert "0.5 or 0.75" in book.last_review.text
    assert "[y]" not in book.last_review.text


def test_review_preview_includes_earlier_replacements(book):
    write_changed_book(book, "a 1.234\nb 5.678", "a 1.111\nb 5.555", "So 1.234 and 5.678.")
    book.update(1).run_review("y\ny\n")
    assert "+ So 1.111 and 5.555." in book.last_review.text


def test_citation_in_a_page_is_matched_to_the_nearest_output(book):
    text = (
        format_print_cell("60.78")
        + "Near 60.78.\n\n"
        + format_print_cell("1234")
        + format_print_cell("1") * 3
        + format_print_cell("60.78 ")
        + "Also 60.78, 1234.\n"
    )
    book.write_page(text).edit("m.md", "print(60.78)", "print(71.25)")
    book.edit("m.md", "print(1234)", "print(4321)").update(1)
    differences = book.get_chapter_reports("verify", "m", status=1)["m"]["differences"]
    assert [difference["line"] for difference in differences] == [9, 51]  # One binding covers both sentences.


def test_citations_in_notebook_markdown_cells_are_checked_and_rewritten(book):
    code_cell = {"cell_type": "code", "execution_count": 1, "metadata": {}, "source": "print(0.5512)"}
    code_cell["outputs"] = [{"name": "stdout", "output_type": "stream", "text": "0.6056\n"}]
    cells = [
        code_cell,
        {"cell_type": "markdown", "metadata": {}, "source": ['약 "60.56퍼센트"\n', "$\\approx0.606$"]},
    ]
    book.write_document("notebook", "a.ipynb", json.dumps({"cells": cells, "nbformat": 4}, indent=1))
    book.update(1).run_review("y\n").verify()
    assert json.loads(book.read_text("a.ipynb"))["cells"][1]["source"] == [
        '약 "55.12퍼센트"\n',
        "$\\approx0.551$",
    ]


def test_every_number_fails_a_number_that_is_neither_printed_nor_exempt(book):
    text = "0.364, 36.4% and 1.5 of 12345.\nSee 18.25.\nBut 0.346.\n"
    write_prose_book(
        book, text, "share 0.3636 of 9.0\n", extra='every_number = true\nnot_quotations = ["See 18"]'
    )
    (difference,) = book.lock(1).get_chapter_reports("verify", "a", status=1)["a"]["differences"]
    assert (difference["kind"], difference["line"], difference["actual"]) == ("citation", 3, "0.3636")
    assert (
        "t.tex:1: not compared: no chapter prints 12345"
        in book.run("verify", "a", "--unchecked", status=1).text
    )


def test_every_number_applies_to_the_prose_of_a_markdown_chapter(book):
    page = format_print_cell("0.5678") + "It is 0.568, not 0.123.\n"
    book.write_page(page, "every_number = true").verify(1, "cites 0.123")


@pytest.mark.parametrize(
    ("old", "new"), [("30,506.69", "30,521.65"), ("30,506.69", "30,1521.65"), ("506.69,125", "521.65,125")]
)
def test_csv_field_can_be_cited(book, old, new):
    write_changed_book(
        book, f"years,payment\n{old}", f"years,payment\n{new}", "Pay 506.69.", "every_number = true"
    )
    book.update(1, "521.65").run_review("y\n").verify()


def test_replacement_keeps_an_extra_digit_at_a_rounding_tie(book):
    write_changed_book(book, "share 0.4518", "share 0.4675", "It is 45.2%.").update(1)
    book.run_review("y\n").verify()
    assert book.read_text("t.md") == "It is 46.75%."


def test_possible_year_is_not_rewritten(book):
    write_changed_book(book, "x 2019.6", "x 2345.1", "As was shown in 2020.")
    book.update(1).run_review("y\n", status=1)
    assert book.read_text("t.md") == "As was shown in 2020."


def test_pruning_a_renamed_chapters_golden_keeps_its_citation_stale(book):
    write_changed_book(book, "pay 1266.71", "pay 1304.12", "Pay 1266.71.")
    book.edit("chapters.toml", "chapters.a", "chapters.b")
    assert "t.md:1: cites 1266.71" in book.run("update", "--all", "--prune", status=1).text
    book.verify(1, "ORPHAN").write({"t.md": "Pay 1304.12."}).run("update", "--all", "--prune")
    assert "golden/a.txt" not in book.read_tree()

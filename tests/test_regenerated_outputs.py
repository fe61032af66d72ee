"""Test that prose is checked against the lock when outputs were regenerated without `update`."""

import pytest
from conftest import format_fence
from prose_book import format_print_cell

WRITER_TEMPLATE = "open('table.tex', 'w').write('error {}')"


def simulate_manual_run(book, number):
    """Write the script and its table.tex for `number`, as if the author had run it without geomcli."""
    return book.write({"a.py": WRITER_TEMPLATE.format(number), "table.tex": f"error {number}"})


@pytest.fixture
def locked_book(book):
    book.write_scripts('writes = ["table.tex"]\ntext = ["t.md"]', a="").write({"t.md": "It is 0.123."})
    return simulate_manual_run(book, 0.1234).lock()


def test_manual_run_makes_citations_stale(locked_book):
    simulate_manual_run(locked_book, 0.5678).verify(1, "t.md:1: cites 0.123", "0.5678", "geomcli review")
    assert locked_book.update(1).run_review("y\n").verify().read_text("t.md") == "It is 0.568."


def test_prose_corrected_together_with_a_manual_run_passes(locked_book):
    simulate_manual_run(locked_book, 0.5678).write({"t.md": "It is 0.568."}).lock().verify()
    locked_book.assert_update_writes_nothing(0)


@pytest.mark.parametrize("is_manual_run", [True, False])
def test_kept_citation_is_not_reported_again(locked_book, is_manual_run):
    simulate_manual_run(locked_book, 0.5678)
    if not is_manual_run:
        locked_book.write({"table.tex": "error 0.1234"})
    locked_book.update(1).run_review("k\n").verify().assert_update_writes_nothing(0).verify()


def test_second_manual_run_is_compared_with_the_last_update(locked_book):
    simulate_manual_run(locked_book, 0.5678).update(1).run_review("y\n")
    simulate_manual_run(locked_book, 0.9876).verify(1, "cites 0.568", "0.9876")


def test_citations_of_an_emptied_fence_are_checked_against_the_lock(book):
    page = format_fence("python", "print(0.5678)") + format_fence("output", "0.1234") + "It is 0.123.\n"
    book.write_page(page).lock().edit("m.md", "0.1234\n", "").update(1, "cites 0.123", "0.5678")


def test_line_restored_to_its_first_value_is_not_stale(locked_book):
    simulate_manual_run(locked_book, 0.5678).update(1).run_review("y\n")
    table = "rows 7\nerror 0.1234"
    locked_book.write({"a.py": f"open('table.tex', 'w').write({table!r})", "table.tex": table})
    locked_book.write({"t.md": "It is 0.123."}).lock().verify()


def format_section(value, cited=None):
    return format_print_cell(value) + f"It is {cited or value}.\n\n"


SECTION_A, SECTION_B, SECTION_C = map(format_section, ["3.1429", "14.2857", "0.1429"])


@pytest.mark.parametrize(
    "page",
    [
        SECTION_C + SECTION_A + SECTION_B,
        SECTION_B,
        SECTION_B + SECTION_A,
    ],
)
def test_adding_removing_or_moving_cells_makes_no_citation_stale(book, page):
    book.write_page(SECTION_A + SECTION_B).lock().write_page(page).lock().verify()


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (format_section("2.5", "3.1429") + SECTION_B, "cites 3.1429"),
        (SECTION_C + format_section("2.5", "3.1429") + SECTION_B, "cites 3.1429, which is no longer printed"),
        ("It is 3.1429.\n\n" + SECTION_B, "cites 3.1429, perhaps now"),
    ],
)
def test_changed_or_removed_cell_makes_its_citation_stale(book, page, message):
    book.write_page(SECTION_A + SECTION_B).lock().write_page(page)
    assert book.run("verify", "m", status=1).text.count("cites") == 1
    book.verify(1, message)


def test_quotation_of_a_deleted_golden_stays_stale_until_it_is_reviewed(book):
    line = "the sum of the rows is %d\n"
    book.write_scripts('text = ["t.md"]', a=f"print(end={line % 2!r})")
    book.write({"t.md": line % 1, "golden/a.txt": line % 1}).lock()
    (book.root / "golden/a.txt").unlink()
    assert book.update(1, "t.md:1").run_review("y\n").verify().read_text("t.md") == line % 2

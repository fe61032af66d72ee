"""Test which stored outputs `update` replaces, and how `review` and `--force` accept the others."""

import random
import shutil

import pytest
from conftest import format_fence

from geomcli.pipeline.overwrite import preserves_text


def format_cell(code, output):
    return format_fence("python", code) + format_fence("output", output)


@pytest.mark.parametrize(
    ("stored", "printed", "is_replaced"),
    [
        ("", "anything", True),
        ("loss 0.5 after 3 steps", "loss -1e-07 after 1,000 steps", True),
        ("[1]", "[1, 2]", True),
        ("a\nc", "a\nb\nc", True),
        ("4\n(Your number may differ.)", "5", False),
        ("row 0\n[39 more lines omitted]", "row 0\nrow 1", False),
        ("1\n...", "1. Done. Done. Done.", False),
        ("[1, 2]", "[1]", False),
        ("old", "new", False),
        ("42", "Error: 3 items", False),
        ("done\n...", "done\nloading... ok", False),
    ],
)
def test_unrecorded_output_is_replaced_only_if_all_its_text_is_kept(book, stored, printed, is_replaced):
    book.write_page(format_cell(f"print({printed!r})", stored)).update(0 if is_replaced else 1)
    assert book.read_text("m.md") == format_cell(f"print({printed!r})", printed if is_replaced else stored)
    book.force_update().verify()


def test_recorded_output_is_replaced_until_the_author_edits_it(book):
    book.write_page(format_cell("print('one')", "one")).update()
    shutil.rmtree(book.root / ".geomcli")
    book.edit("m.md", "'one'", "'two'").update().verify()
    book.edit("m.md", "\ntwo\n", "\ntwo (a note)\n").update(1, "geomcli review")
    assert "(a note)" in book.read_text("m.md")


def test_answer_that_equals_a_recorded_output_is_kept(book):
    page = format_cell("print('yes')", "yes") + format_cell("print('todo')", "yes")
    assert book.write_page(page).update(1).update(1).read_text("m.md") == page


def test_review_stores_the_accepted_outputs_and_runs_no_code(book):
    counter = book.root.parent / "runs"
    code = f"open({str(counter)!r}, 'a').write('x');"
    session = ">>> 'new a'\n'%s a'\n>>> 'new b'\n'%s b'"
    page = format_fence("python", code) + format_fence("pycon", session)
    book.write_page(page.replace("%s", "old")).update(1)
    run_count = len(counter.read_text())
    assert "+ 'new a'" in book.run_review("y\nq\n", status=1).last_review.text
    assert "'old a'" not in book.read_text("m.md") and "'old b'" in book.read_text("m.md")
    assert book.run_review("y\n").read_text("m.md") == page.replace("%s", "new")
    assert len(counter.read_text()) == run_count
    book.verify().edit("m.md", ">>> 'new a'", ">>> 'newer'").update().run("undo")


def test_review_asks_for_update_if_the_document_has_changed(book):
    book.write_page(format_cell("print('new')", "old")).update(1).edit("m.md", "'new'", "'newer'")
    assert "geomcli update" in book.run_review("y\n", status=1).last_review.text
    assert "\nold\n" in book.read_text("m.md")


def test_corrupt_pending_record_counts_as_missing(book):
    book.write_page(format_cell("print('new')", "old")).update(1)
    (path,) = book.root.glob(".geomcli/pending/*")
    path.write_bytes(path.read_bytes()[:-5])
    assert "\nold\n" in book.run_review("y\n").verify(1).read_text("m.md")


def test_unstable_output_is_not_offered_for_review(book):
    book.write_page(format_cell("import os\nprint(os.urandom(8).hex())", "old")).update(1, "UNSTABLE")
    assert "\nold\n" in book.run_review("y\n").force_update(1).read_text("m.md")


def test_accepted_output_makes_its_citation_stale_in_the_same_review(book):
    book.write_page(format_cell("print('score', 0.8712)", "score 0.9534 (rounded)") + "It is 0.953.\n")
    book.update(1).run_review("y\ns\n", status=1).verify(1, "cites 0.953")
    assert "score 0.8712\n" in book.read_text("m.md")


def test_golden_is_emptied_only_through_review(book):
    book.write_scripts(a="", b="print(1)").write({"golden/a.txt": "1\n"}).update(1).run_review("y\n").verify()
    assert book.read_text("golden/a.txt") == ""


def test_inserted_note_is_never_kept_by_an_output_that_lacks_it():
    rng = random.Random(0)
    tokens = ["loss", "step", ":", "[", "]", ",", "\n", "\n", "{}", "{}"]
    for _ in range(2000):
        template = rng.choices(tokens, k=rng.randint(1, 12))
        old, new = ([token.format(rng.uniform(-9, 9)) for token in template] for _ in range(2))
        assert preserves_text(" ".join(old), " ".join(new))
        old.insert(rng.randint(0, len(old)), rng.choice(["# note", "...", "(about)", "①", "<1>", "주석"]))
        assert not preserves_text(" ".join(old), " ".join(new))

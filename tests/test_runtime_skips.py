"""`pytest.skip()` and `unittest.SkipTest` skip the rest of a document."""

import pytest
from conftest import dedent_source, format_fence

WRITE_MARKER = "open('marker', 'w').close()"


@pytest.mark.parametrize(
    "statement",
    [
        "import pytest; pytest.skip('no_such_module')",
        "import pytest; pytest.importorskip('no_such_module')",
        "import unittest; raise unittest.SkipTest('no_such_module')",
    ],
)
def test_skip_lists_the_remaining_examples(book, statement):
    book.write_document("sessions", "a.rst", f">>> 1\n1\n>>> {statement}\n>>> {WRITE_MARKER}\n2\n")
    chapter = book.get_chapter_reports("verify", "m")["m"]
    assert [item["line"] for item in chapter["unchecked"]] == [3, 4]
    assert "no_such_module" in chapter["unchecked"][1]["reason"]
    assert chapter["counts"] == {"compared_cells": 1, "unchecked_cells": 0, "skipped_cells": 2}
    assert "marker" not in book.read_tree()


def test_update_rewrites_only_outputs_before_the_skip(book):
    text = format_fence("python", "6 * 7") + format_fence("output", "41")
    text += (
        format_fence("python", "import unittest\nraise unittest.SkipTest")
        + format_fence("python", "1")
        + format_fence("output", "2")
    )
    assert book.write_page(text).update().verify(0, "2 skipped").read_text("m.md") == text.replace("41", "42")


def test_skip_in_a_docstring_ends_only_that_docstring(book):
    module = dedent_source(f'''
        def first():
            """
            >>> import pytest; pytest.skip("no GPU")
            >>> {WRITE_MARKER}
            """

        def second():
            """
            >>> 6 * 7
            41
            """
    ''')
    assert "marker" not in book.write_document("sessions", "a.py", module).verify(1, "+ 42").read_tree()


def test_skip_in_setup_skips_every_example(book):
    book.write_document("sessions", "a.rst", ">>> 1\n2\n", "setup = 'import pytest; pytest.skip()'")
    assert book.get_chapter_reports("verify", "m", status=1)["m"]["counts"]["skipped_cells"] == 1


@pytest.mark.parametrize(
    ("template", "status"),
    [
        ("<A at 0x{}>", 0),
        ("<function f.<locals>.g at 0x{}>", 0),
        ('<code object f at 0x{}, file "<stdin>", line 1>', 0),
        ("<weakref at 0x{0}; to A at 0x{0}>", 0),
        ("loaded at 0x{}", 1),
        ("<td>loaded at 0x{}</td>", 1),
        ("loaded at 0x{}, size>4", 1),
        ("<A> at 0x{} -> 4", 1),
    ],
)
def test_address_varies_only_inside_a_repr(book, template, status):
    text = f">>> print({template.format('1f')!r})\n{template.format('2e')}\n"
    book.write_document("sessions", "a.rst", text).verify(status)

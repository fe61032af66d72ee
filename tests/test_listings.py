"""Test listings and line references against their source files."""

from textwrap import indent

import pytest
from conftest import format_fence
from notebooks import format_notebook

SOURCE = "import math\n\n\ndef area(radius):\n    square = radius * radius\n    return math.pi * square\n\n\nprint(1)\n"
EXCERPT = "def area(radius):\n    square = radius * radius\n    return math.pi * square"
EDIT = "a.py", "radius * radius", "radius**2"


def write_text_book(book, text, name="b.md", extra=""):
    book.write_scripts(f'text = ["{name}"]\n{extra}', a=SOURCE)
    return book.write({name: text, "golden/a.txt": "1\n"})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("b.md", "\ufeff" + format_fence('python title="a.py"', SOURCE.rstrip()).replace("\n", "\r\n")),
        ("b.md", "1. Step\n\n" + indent(format_fence("python", f"# a.py\n{EXCERPT}"), "   ")),
        ("b.md", "<!-- geomcli: source a.py -->\n" + format_fence("", f"import math\n# ...\n{EXCERPT}")),
        ("b.md", format_fence("{code-block} python", f":caption: a.py\n\n{EXCERPT}")),
        (
            "b.rst",
            f".. code-block:: python\n   :caption: The file a.py\n\n{indent(EXCERPT, '   ')}\n\nText.\n",
        ),
        ("b.rst", f".. geomcli: source a.py\n\nSee::\n\n{indent(EXCERPT, '  ')}\n"),
        ("b.md", "Listing 1-2: `a.py`\n\n" + format_fence("python", f"# ... imports\n{EXCERPT}")),
        ("b.tex", f"\\begin{{minted}}{{python}}\n{EXCERPT}\n\\end{{minted}}\n\\caption{{a.py}}\n"),
        ("b.adoc", f".a.py (step 1)\n[source,python]\n----\n{EXCERPT}  <1>\n----\n"),
        ("b.tex", f"\\begin{{lstlisting}}[caption={{\\texttt{{a.py}}}}]\n{EXCERPT}\n\\end{{lstlisting}}\n"),
    ],
)
def test_named_listing_follows_its_source(book, name, text):
    write_text_book(book, text, name).lock().edit(*EDIT).verify(1, "stale listing", "radius**2")
    assert book.update().verify(0, "1 listing").read_text(name) == text.replace(*EDIT[1:])


def test_listing_in_another_language_in_a_chapters_own_document(book):
    code = "fn main() {\n\tlet x = 1;\n\tdone(x);\n}"
    book.write_page(format_fence("rust", f"// src/main.rs\n{code}"), 'sources = ["**/*.rs"]')
    book.write({"code/src/main.rs": f"{code}\n"}).update().edit("code/src/main.rs", "= 1;", "= 2;\n\tlog(x);")
    assert "\tlet x = 2;\n\tlog(x);\n" in book.verify(1).update().verify(0).read_text("m.md")


def test_listing_that_is_a_cell_is_rewritten_before_it_runs(book):
    page = format_fence('python title="a.py"', "print(1)") + format_fence("output", "1")
    book.write_page(page, 'sources = ["a.py"]').write({"a.py": "print(1)\n"}).update().edit("a.py", "1", "2")
    assert book.update().verify(0).read_text("m.md") == page.replace("1", "2")


def test_line_must_stay_in_its_block(book):
    listing = "# a.py\n" + EXCERPT.replace("    ", "\t")
    write_text_book(book, format_fence("python", listing)).verify(0).edit(
        "b.md", "\treturn", "return"
    ).verify(1)


@pytest.mark.parametrize("listing", [EXCERPT, "# a.py\n" + EXCERPT.replace("* radius", "* radius  # <1>")])
def test_uncertain_rewrite_is_left_for_review(book, listing):
    write_text_book(book, format_fence("python", listing)).update().edit(*EDIT).assert_update_writes_nothing(
        1, "review"
    )
    assert "radius**2" in book.run_review("y\n").verify(0).read_text("b.md")


def test_kept_listing_is_listed(book):
    write_text_book(book, format_fence("python", "# a.py\ndef area(radius):\n    return 3"))
    book.assert_update_writes_nothing(1).run_review("k\n").update()
    assert "was kept" in book.run("verify", "a", "--unchecked").text


def test_unnamed_listing_needs_a_binding_that_survives_a_rename(book):
    write_text_book(book, format_fence("python", EXCERPT)).verify(1, "geomcli lock").lock().edit(*EDIT)
    (book.root / "b.md").rename(book.root / "c.md")
    book.edit("chapters.toml", "b.md", "c.md").lock(1).verify(1, "c.md:3")


@pytest.mark.parametrize("text", [format_fence("c", "// b.c\nint x;"), "See b.c:1."])
def test_deleted_source_fails(book, text):
    write_text_book(book, text, extra='sources = ["*.c"]').write({"b.c": "int x;\n", "c.c": ""}).lock()
    (book.root / "b.c").unlink()
    book.verify(1, "does not exist").lock(1).verify(1)


def test_listing_in_a_notebook_is_checked_but_not_rewritten(book):
    cell = {"cell_type": "markdown", "metadata": {}, "source": format_fence("python", f"# a.py\n{EXCERPT}")}
    write_text_book(book, format_notebook(cell), "b.ipynb").lock().edit(*EDIT).assert_update_writes_nothing(1)


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("b.md", "See [`a.py:{0}-{1}`](a.py#L{0}-L{1}), `a.py` (line {0}) and lines {0}–{1}\nof `a.py`.\n"),
        ("b.md", "[lines {0}–{1}](a.py#L{0}-L{1}). a.py {0}행부터 {1}행까지.\n"),
        ("b.md", "a.py, lines {0} and {1}. 넓이(a.py {0}~{1}행).\n"),
        ("b.md", '```python\n--8<-- "a.py:{0}:{1}"\n{{{{#include a.py:{0}:{1}}}}}\n```\n'),
        ("b.rst", ".. literalinclude:: a.py\n   :language: python\n   :lines: {0}-{1}\n"),
        ("b.adoc", "----\ninclude::a.py[lines={0}..{1}]\n----\n"),
        (
            "b.tex",
            "\\texttt{{a.py}}, lines~{0}--{1}. \\lstinputlisting[firstline={0}, lastline={1}]{{a.py}}\n",
        ),
    ],
)
def test_reference_follows_moved_lines(book, name, template):
    write_text_book(book, template.format(4, 6), name).verify(1, "geomcli lock").lock()
    book.write({"a.py": "\n" * 6 + SOURCE}).verify(1, "is now at")
    assert book.update().verify(0).read_text(name) == template.format(10, 12)


def test_reference_to_changed_or_missing_lines_is_left_for_review(book):
    write_text_book(book, "a.py:4-6 and a.py:40\n").lock(1).edit(*EDIT)
    book.assert_update_writes_nothing(1, "has changed", "There is no").run_review("k\nk\n").verify(0)


def test_line_numbers_in_output_and_urls_are_not_references(book):
    text = format_fence("text", 'File "a.py", line 40') + "https://example.org/v1/a.py#L40\n"
    write_text_book(book, text).verify(0)


def test_references_that_the_author_renumbered_are_not_moved_again(book):
    write_text_book(book, "a.py:4, a.py:5 and a.py:6\n").lock().write({"a.py": "\n" + SOURCE})
    book.write({"b.md": "a.py:5, a.py:6 and a.py:7\n"}).lock(1).assert_update_writes_nothing(1)
    book.run_review("k\nk\n").verify(0)


def test_conflicting_bindings_of_a_reference_fail(book):
    ours = write_text_book(book, "a.py:5\n").lock().read_text("geomcli.lock")
    theirs = book.edit(*EDIT).run_review("k\n").read_text("geomcli.lock")
    book.write({"geomcli.lock": f"<<<<<<< a\n{ours}=======\n{theirs}>>>>>>> b\n"}).lock(1).verify(1)


def test_number_after_a_list_of_lines_is_not_renumbered_unasked(book):
    write_text_book(book, "See a.py, lines 4-6, 9 times.\n").lock().write({"a.py": "\n" + SOURCE})
    assert book.update(1).read_text("b.md") == "See a.py, lines 5-7, 9 times.\n"


def test_include_in_a_skipped_block_is_not_renumbered(book):
    text = "<!-- geomcli: skip -->\n" + format_fence("text", '--8<-- "a.py:4:6"')
    write_text_book(book, text).lock().write({"a.py": "\n" + SOURCE}).assert_update_writes_nothing(0)


def test_reference_stays_bound_when_its_name_becomes_ambiguous(book):
    write_text_book(book, "b.c:1\n", extra='sources = ["*/*.c"]').write({"x/b.c": "int x;\n"}).lock()
    book.write({"x/b.c": "int y;\n", "y/b.c": "int x;\n"}).verify(1, "x/b.c:1")


def test_listing_of_a_whole_file_grows_with_it(book):
    write_text_book(book, format_fence('python title="a.py"', SOURCE.rstrip())).lock()
    assert "pass" in book.write({"a.py": SOURCE + "pass\n"}).verify(1).update().read_text("b.md")


def test_detached_line_number_is_renumbered_in_review(book):
    write_text_book(book, "In a.py, line 4 and then line 6.\n").lock().write({"a.py": "\n" + SOURCE})
    assert book.update(1).run_review("y\n").read_text("b.md") == "In a.py, line 5 and then line 7.\n"


def test_reference_added_after_a_move_is_not_renumbered_unasked(book):
    write_text_book(book, "a.py:5\n").lock().write({"a.py": "\n" + SOURCE, "b.md": "a.py:5 and a.py:5\n"})
    book.assert_update_writes_nothing(1)


def test_earlier_step_is_not_overwritten_by_a_later_one(book):
    step = format_fence("python", f"# a.py\n{EXCERPT}")
    write_text_book(book, step).lock().edit(*EDIT).write({"b.md": step + step.replace(*EDIT[1:])})
    assert book.update(1).read_text("b.md").startswith(step)


def test_reference_fails_if_a_line_leaves_its_block(book):
    write_text_book(book, "a.py:4-6\n").lock().edit("a.py", "    return", "return").lock(1)


def test_source_mark_names_any_file_relative_to_its_document(book):
    text = "<!-- geomcli: source lib/c.py -->\n" + format_fence("python", EXCERPT)
    write_text_book(book, text, "part/b.md").write({"part/lib/c.py": SOURCE}).lock().verify(0, "1 listing")
    book.edit("part/lib/c.py", *EDIT[1:]).verify(1, "stale listing")


def test_references_in_later_paragraphs_are_checked(book):
    write_text_book(book, "See a.py:1 and a.py:4.\n\nSee a.py:5.\n").lock().verify(0, "3 line references")


def test_bound_listing_fails_after_its_document_loses_all_sources(book):
    page = format_fence('text title="a.py"', EXCERPT) + format_fence("pycon", ">>> 1\n1")
    book.write_page(page, 'sources = ["*.py"]').write({"a.py": SOURCE}).lock().verify(0, "1 listing")
    book.edit("chapters.toml", 'sources = ["*.py"]', "").edit(*EDIT).verify(1, "stale listing")

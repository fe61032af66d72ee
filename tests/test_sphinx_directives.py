"""What the differential tests cannot show of Sphinx's directives: updates, listings and side effects."""

import pytest

WRITE_MARKER = "open('marker', 'w').close()"
RST_CODE = ".. testcode::\n\n   print('a\\n\\n b')\n\n"
MYST_CODE = "```{testcode}\nprint('a\\n\\n b')\n```\n\n"


def write_document(book, name, text, keys=""):
    return book.write_document("markdown" if name.endswith(".md") else "sessions", name, text, keys)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "template", "old", "new"),
    [
        ("a.rst", RST_CODE + ".. testoutput::@\n\nText.\n", "", "\n\n   a\n\n    b"),
        ("a.rst", RST_CODE + ".. testoutput::\n  :hide:@", "", "\n\n  a\n\n   b"),
        ("a.rst", RST_CODE + ".. testoutput::\n\n    @\n\nText.\n", "old", "a\n\n     b"),
        ("a.rst", ".. doctest:: one, two\n\n   >>> 6 * 7\n   @\n", "41", "42"),
        ("a.md", MYST_CODE + ":::{testoutput}\n:hide:\n@:::\n", "", "a\n\n b\n"),
        ("a.md", MYST_CODE + "> ```{testoutput}\n> @\n> ```\n", "old", "a\n>\n>  b"),
        ("a.md", "- :::{doctest}\n  >>> print('a\\n')\n@  :::\n", "", "  a\n  <BLANKLINE>\n"),
        ("a.md", MYST_CODE + "- ```{eval-rst}\n  .. testoutput::@\n  ```\n", "", "\n\n     a\n\n      b"),
    ],
)
def test_update_rewrites_only_the_output(book, name, template, old, new, line_end):
    before, after = (template.replace("@", output).replace("\n", line_end) for output in (old, new))
    assert write_document(book, name, before).force_update().verify().read_text(name) == after


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.rst", RST_CODE, "Add an empty one"),
        ("a.rst", ".. testsetup::\n\n   print(1)\n", "prints nothing"),
        ("a.rst", ".. testcode::\n\n   print(' a')\n\n.. testoutput::\n", "NORMALIZE_WHITESPACE"),
        ("a.md", "```{testcode}\nprint(':a: b')\n```\n```{testoutput}\n```\n", "as options"),
        ("a.md", "```{testcode}\nprint('a\\n:::')\n```\n:::{testoutput}\n:::\n", "cannot hold"),
        ("a.md", MYST_CODE + ":::{testoutput}\nold\n\nText.\n", "never closed"),
    ],
)
def test_update_refuses_an_output_that_the_directive_cannot_hold(book, name, text, message):
    write_document(book, name, text).assert_update_writes_nothing(1, message)


def test_update_refuses_an_output_that_differs_between_groups(book):
    text = ".. testsetup:: a\n\n   x = 1\n\n.. testsetup:: b\n\n   x = 2\n\n.. doctest:: a, b\n\n   >>> x\n   1\n"
    write_document(book, "a.rst", text).assert_update_writes_nothing(3, "was not changed")


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        (".. testcode::\n   :skipif: limit > 1", "is true"),
        (".. doctest::\n   :pyversion: > 3.0rc1", "pyversion"),
        (".. geomcli: skip\n\n.. testcode::", "marked"),
    ],
)
def test_skipped_directive_is_listed(book, header, reason):
    prompt = ">>> " if "doctest" in header else ""
    write_document(
        book, "a.rst", f">>> 1\n1\n\n{header}\n\n   {prompt}{WRITE_MARKER}\n", "setup = 'limit = 2'"
    )
    chapter = book.get_chapter_reports("verify", "m")["m"]
    assert [reason in item["reason"] for item in chapter["unchecked"]] == [True]
    assert chapter["counts"]["skipped_cells"] == 1
    assert "marker" not in book.read_tree()


def test_failed_setup_stops_only_its_group(book):
    text = f".. testsetup:: a\n\n   1 / 0\n\n.. testcode:: a\n\n   {WRITE_MARKER}\n\n>>> 6 * 7\n41\n"
    chapter = write_document(book, "a.rst", text).get_chapter_reports("verify", "m", status=3)["m"]
    assert [item["line"] for item in chapter["errors"] + chapter["differences"]] == [3, 10]
    assert "marker" not in book.read_tree()


def test_exit_after_a_skipped_directive_is_a_failure(book):
    text = ".. testcode::\n   :skipif: True\n\n   pass\n\n>>> import os; os._exit(0)\n"
    write_document(book, "a.rst", text).verify(3, "ended its process")


PASSING_SESSION = ">>> 1\n1\n\n"
PASSING_FENCE = "```pycon\n>>> 1\n1\n```\n\n"
RAISING_CODE = ".. testcode::\n\n   1 / 0\n"


@pytest.mark.parametrize(
    ("table", "status", "message"),
    [
        (".. list-table::\n\n   * - .. testcode::\n\n          1 / 0\n", 3, "ZeroDivisionError"),
        ("+---------------+\n| .. testcode:: |\n|               |\n|    1 / 0      |\n+---------------+\n", 1, "a.rst:5"),
        ("=  =============\na  .. testcode::\n\n      1 / 0\n=  =============\n", 1, "a.rst:5"),
        (":field: .. TestCode::\n\n      1 / 0\n", 1, "a.rst:4"),
        ("Write ``.. testcode::`` or ``- .. testcode::`` first.\n", 0, ""),
        ("For example::\n\n   | .. testcode:: |\n", 0, ""),
    ],
)  # fmt: skip
def test_directive_after_other_markup_runs_or_fails(book, table, status, message):
    write_document(book, "a.rst", PASSING_SESSION + table).verify(status, message)


@pytest.mark.parametrize(
    ("name", "text", "mark"),
    [
        ("a.rst", PASSING_SESSION + "@.. include:: part.inc\n", ".. geomcli: skip\n"),
        ("part/a.rst", PASSING_SESSION + "@.. include:: /part.inc\n", ".. geomcli: skip\n"),
        ("a.md", PASSING_FENCE + "@```{include} part.inc\n:end-before: [x]\n```\n", "% geomcli: skip\n"),
        ("a.md", PASSING_FENCE + "@:::{include} part.inc\n:::\n", "% geomcli: skip\n"),
    ],
)
def test_include_of_code_fails_until_it_is_marked(book, name, text, mark):
    write_document(book, name, text.replace("@", "")).write({"part.inc": RAISING_CODE})
    book.verify(1, "nothing checks this", "part.inc")
    write_document(book, name, text.replace("@", mark))
    assert len(book.get_chapter_reports("verify", "m")["m"]["unchecked"]) == 1


@pytest.mark.parametrize(
    ("directive", "unchecked_count"),
    [
        (".. include:: prose.inc", 0),
        (".. include:: <isonum.txt>", 0),
        (".. include:: code.inc\n   :literal:", 0),
        ("Write::\n\n   .. include:: code.inc", 1),
        (".. include:: missing.inc", 1),
    ],
)
def test_include_without_runnable_code_passes(book, directive, unchecked_count):
    write_document(book, "a.rst", f"{PASSING_SESSION}{directive}\n")
    book.write({"prose.inc": "Text.\n", "code.inc": RAISING_CODE})
    assert len(book.get_chapter_reports("verify", "m")["m"]["unchecked"]) == unchecked_count


def test_skipif_that_raises_is_an_error(book):
    text = f"{PASSING_SESSION}.. testcode::\n   :skipif: sys.platform == 'none'\n\n   {WRITE_MARKER}\n"
    write_document(book, "a.rst", text).verify(3, "a.rst:4", "NameError", "doctest_global_setup")
    assert "marker" not in book.read_tree()
    write_document(book, "a.rst", text, "setup = 'import sys'").verify()


@pytest.mark.parametrize("comment", [".. geomcli: skip", ".. doctest-skip-all"])
def test_skipif_of_disabled_directive_is_not_evaluated(book, comment):
    text = f"{PASSING_SESSION}{comment}\n\n.. testcode::\n   :skipif: 1 / 0\n\n   pass\n"
    write_document(book, "a.rst", text).verify(0, "1 skipped")


@pytest.mark.parametrize(("header", "status"), [("", 1), ("Traceback (most recent call last):\n   ", 0)])
@pytest.mark.parametrize(
    "code", [".. testcode::\n\n   int('x')\n\n.. testoutput::\n", ".. doctest::\n\n   >>> int('x')"]
)
def test_exception_message_is_compared_if_there_is_no_traceback_header(book, code, header, status):
    write_document(book, "a.rst", f"{code}\n   {header}ValueError: other\n").verify(status)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rst", ".. testcode::\n\n   print('a\\u2028b')\n\n.. testoutput::\n"),
        ("a.rst", ".. doctest::\n\n   >>> print('a\\x0cb')\n"),
        ("a.rst", ">>> print('a\\x85b')\n"),
        ("a.md", "```{testcode}\nprint('a\\u2028b')\n```\n```{testoutput}\n```\n"),
    ],
)
def test_update_refuses_a_character_that_sphinx_parses_as_a_line_ending(book, name, text):
    write_document(book, name, text).assert_update_writes_nothing(1, "cannot hold")


def test_mismatch_in_a_shared_directive_names_its_groups(book):
    text = ".. testsetup:: a\n\n   x = 1\n\n.. testsetup:: b\n\n   x = 2\n\n"
    text += ".. testcode:: a, b\n\n   print(x)\n\n.. testoutput:: a, b\n\n   1\n"
    write_document(book, "a.rst", text).verify(1, "group `b`", "groups a, b")


@pytest.mark.parametrize(("name", "text"), [("a.rst", RAISING_CODE), ("a.md", "```{testcode}\n1 / 0\n```\n")])
def test_hint_for_a_raising_testcode_applies_to_testcode(book, name, text):
    report = write_document(book, name, text).run("verify", "m", status=3).text
    assert ":skipif:" in report
    assert "+SKIP" not in report
    assert "`error` fence" not in report

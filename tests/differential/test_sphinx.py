"""A directive of `sphinx.ext.doctest` gets Sphinx's verdict, apart from DEPARTURES."""

import re
import subprocess
import sys
from textwrap import indent

from conftest import ENV
from verdicts import assert_documented, assert_verdict, verify_corpus, write_corpus

CONFIG = """
extensions = ["sphinx.ext.doctest", "myst_parser"]
myst_enable_extensions = ["colon_fence"]
"""
FAILURE = re.compile(r'^File "(?:.*[/\\])?(\w+)\.(?:rst|md)", line', re.MULTILINE)
HEADER = "Traceback (most recent call last):\n"


def format_rst(header, body, *options):
    name, _, groups = header.partition(" ")
    return f".. {name}:: {groups}\n" + indent("\n".join([*options, "", body]), "   ") + "\n\n"


def format_myst(header, body, *options, marker="```"):
    name, _, groups = header.partition(" ")
    return "\n".join([f"{marker}{{{name}}} {groups}", *options, body, marker]) + "\n\n"


PRINT = "testcode", "print(6 * 7)"
CORRECT_OUTPUT, WRONG_OUTPUT = ("testoutput", "42"), ("testoutput", "41")
FAILING = ">>> 1\n2"
# Each is a list of directives, and runs in both syntaxes.
DIRECTIVES = {
    "output": [PRINT, CORRECT_OUTPUT],
    "wrong_output": [PRINT, WRONG_OUTPUT],
    "missing_output": [PRINT],
    "no_echo": [("testcode", "6 * 7")],
    "code_raises": [("testcode", "1 / 0")],
    "code_awaits": [("testcode", "import asyncio\nawait asyncio.sleep(0)")],
    "blank_line": [("testcode", r"print('a\n\n b')"), ("testoutput", "a\n\n b")],
    "blankline_marker": [("testcode", r"print('a\n\nb')"), ("testoutput", "a\n<BLANKLINE>\nb")],
    "comment_after_output": [PRINT, ("testoutput", "42\n\n# note")],
    "trailing_space": [("testcode", "print('a ')"), ("testoutput", "a ")],
    "indented_output": [("testcode", "print('  a')"), ("testoutput", "  a")],
    "indented_under_option": [("testcode", "print('  a')"), ("testoutput", "  a", ":hide:")],
    "prompt_in_output": [("testcode", "print('>>> 1 / 0')"), ("testoutput", ">>> 1 / 0")],
    "default_ellipsis": [PRINT, ("testoutput", "4..."), ("doctest", ">>> 'abc'\n'a...'")],
    "ellipsis_off": [PRINT, ("testoutput", "4...", ":options: -ELLIPSIS")],
    "default_detail": [("testcode", "{}[1]"), ("testoutput", f"{HEADER}KeyError: 2")],
    "wrong_exception": [("testcode", "{}[1]"), ("testoutput", f"{HEADER}OSError: 1")],
    "printed_exception": [("testcode", "print('KeyError: 1')"), ("testoutput", "KeyError: 2")],
    "example_overrides": [("doctest", ">>> 'ab'  # doctest: -ELLIPSIS\n'a...'", ":options: +ELLIPSIS")],
    "skip_option": [("testcode", "1 / 0"), ("testoutput", "1", ":options: +SKIP")],
    "hidden": [(*PRINT, ":hide:"), (*WRONG_OUTPUT, ":hide:")],
    "setup_runs_first": [("doctest", ">>> x\n1"), ("testsetup", "x = 1")],
    "setup_prints": [("testsetup", "print(1)"), PRINT, CORRECT_OUTPUT],
    "setup_raises": [("testsetup", "1 / 0"), PRINT, CORRECT_OUTPUT],
    "cleanup_runs_last": [("testcleanup", "del x"), ("testcode", "x = 1")],
    "cleanup_raises": [("testcleanup", "del x"), PRINT, CORRECT_OUTPUT],
    "groups_are_isolated": [("testcode", "x = 1"), ("doctest a", ">>> 'x' in globals()\nFalse")],
    "groups_interleave": [("testcode a", "print(1)"), ("testcode b", "print(2)"), ("testoutput a", "1"), ("testoutput b", "2")],
    "several_groups": [("testsetup a, b", "x = 1"), ("doctest a", ">>> x\n1"), ("doctest b", ">>> x\n1")],
    "fails_in_second_group": [("testsetup a", "x = 1"), ("testsetup b", "x = 2"), ("doctest a,b", ">>> x\n1")],
    "star_comes_last": [("testsetup *", "x = 1"), ("testsetup a", "x = 2"), ("doctest a", ">>> x\n1")],
    "star_without_group": [("doctest *", FAILING)],
    "no_module_name": [("testcode", "class A: pass\nprint(A, __name__)"), ("testoutput", "<class 'A'> builtins")],
    "skipif_true": [("doctest", FAILING, ":skipif: 1 < 2")],
    "skipif_false": [("doctest", FAILING, ":skipif: 1 > 2")],
    "skipif_on_both": [(*PRINT, ":skipif: False"), (*WRONG_OUTPUT, ":skipif: False")],
    "skipif_on_output": [PRINT, (*CORRECT_OUTPUT, ":skipif: True")],
    "skipif_selects_first": [PRINT, (*CORRECT_OUTPUT, ":skipif: False"), (*WRONG_OUTPUT, ":skipif: True")],
    "skipif_selects_last": [PRINT, (*WRONG_OUTPUT, ":skipif: True"), (*CORRECT_OUTPUT, ":skipif: False")],
    "version_included": [("doctest", FAILING, ":pyversion: ~=3.9, !=3.10.*")],
    "version_excluded": [("doctest", FAILING, ":pyversion: <3.9")],
    "version_is_exact": [("doctest", FAILING, ":pyversion: ==3")],
    "version_on_testcode": [(*PRINT, ":pyversion: <3"), WRONG_OUTPUT],
}  # fmt: skip
RST = {
    "continued_options": format_rst("doctest", ">>> [1, 2]\n[1,   2]", ":options: -ELLIPSIS,", "   +NORMALIZE_WHITESPACE"),
    "plain_session_is_default": format_rst("testsetup", "x = 1") + ">>> x\n1\n",
    "in_admonition": ".. note::\n\n" + indent(format_rst(*PRINT) + format_rst(*WRONG_OUTPUT), "   "),
    "in_list_item": "- .. testcode::\n\n     print(1)\n",
    "in_code_block": ".. code-block:: rst\n\n" + indent(format_rst("testcode", "1 / 0"), "   "),
    "in_literal_block": "Write::\n\n" + indent(format_rst("doctest", FAILING), "   "),
    "in_comment": "..\n" + indent(format_rst("testcode", "1 / 0"), "   "),
    "orphan_output": format_rst(*WRONG_OUTPUT),
    "replaced_output": format_rst(*PRINT) + format_rst(*WRONG_OUTPUT) + format_rst(*CORRECT_OUTPUT),
    "text_in_doctest": format_rst("doctest", ">>> 1\n1\n\n2"),
    "no_blank_line": ".. testcode::\n   1 / 0\n",
    "unknown_option": format_rst("doctest", FAILING, ":skip-if: True"),
    "literal_session": "Type::\n\n" + indent(FAILING, "   ") + "\n",
    "session_before_output": format_rst(*PRINT) + ">>> 1\n1\n\n" + format_rst(*CORRECT_OUTPUT),
    "output_of_skipped_code": format_rst("testcode", "pass") + format_rst(*PRINT, ":skipif: True") + format_rst(*CORRECT_OUTPUT),
}  # fmt: skip
MYST = {
    "colon": format_myst(*PRINT, marker=":::") + format_myst(*CORRECT_OUTPUT, marker=":::"),
    "colon_wrong": format_myst("doctest", FAILING, marker=":::"),
    "colon_nested": format_myst("note", format_myst(*PRINT, marker=":::"), marker="::::"),
    "colon_in_backticks": format_myst("note", format_myst(*PRINT, marker=":::")),
    "colon_shown": format_myst("code-block md", format_myst(*PRINT, marker=":::"), marker="::::"),
    "yaml_options": format_myst("doctest", FAILING, "---", "skipif: >", "  1 <", "  2", "---"),
    "eval_rst": format_myst("testsetup a", "x = 1") + format_myst("eval-rst", format_rst("doctest a", ">>> x\n1")),
    "eval_rst_wrong": format_myst("eval-rst", format_rst(*PRINT) + format_rst(*WRONG_OUTPUT)),
}  # fmt: skip
FILES = {
    **{f"rst_{name}.rst": "".join(format_rst(*item) for item in items) for name, items in DIRECTIVES.items()},
    **{
        f"myst_{name}.md": "".join(format_myst(*item) for item in items) for name, items in DIRECTIVES.items()
    },
    **{f"{name}.rst": text for name, text in RST.items()},
    **{f"{name}.md": text for name, text in MYST.items()},
}

UNUSED_OUTPUT = "A `testoutput` that Sphinx would ignore fails."
DEPARTURES = {
    "orphan_output": UNUSED_OUTPUT,
    "replaced_output": UNUSED_OUTPUT,
    "text_in_doctest": "Text after a blank line fails within `doctest`.",
    "no_blank_line": "Code directly under a directive's first line runs, where Sphinx parses it as a group name.",
    "unknown_option": "An unknown option is an error.",
    "literal_session": "A session outside the directives always runs, also in a literal block.",
    "session_before_output": "A session outside the directives does not separate a `testcode` from its `testoutput`.",
    "output_of_skipped_code": "The `testoutput` of a skipped `testcode` is skipped with it.",
}


def test_verdicts_match_sphinx(tmp_path, subtests):
    book = write_corpus(tmp_path, FILES)
    reports = verify_corpus(book)
    book.write({"conf.py": CONFIG, "index.rst": ""})
    command = [sys.executable, "-m", "sphinx", "-b", "doctest", ".", "_build"]
    process = subprocess.run(command, cwd=tmp_path, env=ENV, capture_output=True, text=True)
    assert "Doctest summary" in process.stdout, process.stderr
    failed = set(FAILURE.findall(book.read_text("_build/output.txt")))
    for name in reports | DEPARTURES:
        with subtests.test(name):
            assert_verdict(reports[name], name not in failed, name in DEPARTURES)


def test_departures_are_documented():
    assert_documented(DEPARTURES.values())

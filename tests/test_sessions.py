"""Sessions at the `>>>` prompt, with doctest itself as the reference."""

import contextlib
import doctest
import io
import random
import re
from textwrap import indent

import pytest
from conftest import Book, create_virtualenv, dedent_source, format_fence, scale_chapter_count

TRACEBACK = "Traceback (most recent call last):\n  ...\n"
# Each entry is a source, its correct output, and then other outputs that may or may not pass.
EXAMPLES = [
    ("6 * 7", "42\n", "41\n", "42 \n", "", " 42\n", "42\n42\n"),
    ("x = [1, 2]", "", "[1, 2]\n"),
    ("print('a', end='')", "a\n", "b\n"),
    ("print('a\\n\\nb')", "a\n<BLANKLINE>\nb\n", "a\nb\n"),
    ("print(' ')", "<BLANKLINE>\n", ""),
    ("for i in range(2):\n...     i", "0\n1\n", "0 1\n", "1\n0\n"),
    ("list(range(30))  # doctest: +ELLIPSIS", f"{list(range(30))}\n", "[0, ..., 29]\n", "[0, ..., 28]\n"),
    ("[1, 2]  # doctest: +NORMALIZE_WHITESPACE", "[1, 2]\n", "[1,\n  2]\n", "[1,2]\n"),
    ("1 / 0  # doctest: +SKIP", "", "3\n"),
    (
        "{}['k']",
        TRACEBACK + "KeyError: 'k'\n",
        TRACEBACK + "KeyError: 'j'\n",
        TRACEBACK + "OSError: 'k'\n",
        "3\n",
    ),
    (
        "{}[1]  # doctest: +IGNORE_EXCEPTION_DETAIL",
        TRACEBACK + "KeyError: 1\n",
        TRACEBACK + "a.KeyError: 2\n",
    ),
    ("raise ValueError('a\\nb')", TRACEBACK + "ValueError: a\nb\n", TRACEBACK + "ValueError: a\n"),
    ("print('KeyError: 1')", "KeyError: 1\n", TRACEBACK + "KeyError: 1\n"),
    ("1 +", TRACEBACK + "SyntaxError: invalid syntax\n", "1\n"),
    ("'é\\\\'", "'é\\\\'\n", "'e'\n"),
    ("2; _ + 1", "2\n3\n", "3\n"),
    ("__name__", "'__main__'\n", "'m'\n"),
    ("import os; os.system('echo child >&2')", "0\n", "child\n0\n"),
]


def list_doctest_failures(text):
    """Return the first line number of each example that doctest fails."""

    class Runner(doctest.DocTestRunner):
        def report_failure(self, out, test, example, actual):
            failed_lines.append(example.lineno + 1)

        report_unexpected_exception = report_failure

    failed_lines = []
    with contextlib.redirect_stdout(io.StringIO()):
        Runner(verbose=False).run(
            doctest.DocTestParser().get_doctest(text, {"__name__": "__main__"}, "", "", 0)
        )
    return failed_lines


def test_generated_sessions_get_doctests_verdicts(book):
    rng = random.Random(0)
    texts = {}
    for number in range(scale_chapter_count(60)):
        examples = [f">>> {source}\n{rng.choice(outputs)}" for source, *outputs in rng.choices(EXAMPLES, k=8)]
        texts[str(number)] = "".join(
            indent(text, rng.choice(["", "    "])) + "\nProse.\n\n" for text in examples
        )
    book.write(
        {"chapters.toml": '[chapters.s]\nsessions = "*.txt"', **{f"{n}.txt": t for n, t in texts.items()}}
    )
    for name, chapter in book.get_chapter_reports("verify", "--all", status=3).items():
        text = texts[name[2:]]
        prompts = [number for number, line in enumerate(text.split("\n"), 1) if ">>>" in line]
        lines = [
            diagnostic["line"]
            for diagnostic in chapter["differences"] + chapter["errors"]
            if diagnostic["line"]
        ]
        assert sorted({max(p for p in prompts if p <= line) for line in lines}) == list_doctest_failures(
            text
        ), text


WRAPPERS = {
    "rst": lambda session: "Title\n-----\n\nProse::\n\n" + indent(session, "    ") + "\nThe end.\n",
    "tex": lambda session: "Prose é.\n\\begin{verbatim}\n" + session + "\\end{verbatim}\nThe end.\n",
    "adoc": lambda session: "[source,pycon]\n----\n" + session + "----\nThe end.\n",
    "py": lambda session: (
        'def f():\n    """Prose.\n\n' + indent(session.replace("\\", "\\\\"), "    ") + '    """\n'
    ),
    "md": lambda session: "- Prose\n\n" + indent("```pycon\n" + session + "```\n", "  > ") + "\nThe end.\n",
}
PRINTED = ["1", "  two", "한글", "a\\b", "", "'", '"', "# 3", "x ", "<a>"]


def test_update_then_verify_passes_and_only_outputs_change(book):
    rng = random.Random(0)
    texts = {}
    for number in range(scale_chapter_count(100)):
        session = ""
        for _ in range(rng.randint(1, 4)):
            printed = "\n".join(rng.choices(PRINTED, k=rng.randint(1, 4)))
            session += f">>> print({printed!r})  # doctest: +REPORT_NDIFF\n" + "999\n" * rng.randint(0, 2)
        suffix = rng.choice(list(WRAPPERS))
        text = WRAPPERS[suffix](session + ">>> pass\n").replace("\n", rng.choice(["\n", "\r\n"]))
        texts[f"{'pages' if suffix == 'md' else 'texts'}/d{number}.{suffix}"] = (
            rng.choice(["", "\ufeff"]) + text
        )
    config = '[chapters.s]\nsessions = "texts/*"\n[chapters.m]\nmarkdown = "pages/*"'
    book.write({"chapters.toml": config, **texts}).force_update().verify()
    output = re.compile(r"(?s)(?<=NDIFF)(\r?\n).*?(?=>>> p)")
    for name, text in texts.items():
        assert output.sub(r"\1", book.read_text(name)) == output.sub(r"\1", text)
        assert (
            (b"\r" in book.read_bytes(name))
            == ("\r" in text)
            == (b"\n" not in book.read_bytes(name).replace(b"\r\n", b""))
        )
        if name.endswith(".rst"):
            assert list_doctest_failures(book.read_text(name).replace("\r", "")) == []


@pytest.mark.parametrize(
    "session",
    [
        ">>> print('a\\n\\nb')\na\n\nb\n>>>\n",
        ">>> print('a\\n')\na\n\n>>> 1\n1\n\n# A comment.\n>>> 2\n2\n",
        ">>> if 0:\n        pass\n    else:\n        print(' a')\n\n a\n",
        ">>> def f():\n        x = 1\n\n        return x\n\n>>> f()\n1\n",
        ">>> def f():\n    return 1\n>>> f()\n1\n",
        ">>> int('x')\nValueError: invalid literal for int() with base 10: 'x'\n",
        '>>> 1 +\n  File "<stdin>", line 1\n    1 +\n       ^\nSyntaxError: invalid syntax\n',
        ">>> class Oops(Exception): pass\n>>> raise Oops(1)\nOops: 1\n",
        ">>> 1 / 0\n?\n>>> object()\n<object object at 0x1>\n",
    ],
)
@pytest.mark.parametrize("suffix", ["tex", "adoc"])
def test_the_forms_that_books_use_pass(book, session, suffix):
    book.write_document("sessions", f"a.{suffix}", WRAPPERS[suffix](session)).verify()


@pytest.mark.parametrize(
    ("session", "message"),
    [
        (">>> list(range(9))\n[0, ..., 8]\n", "hand-written"),
        (">>> 6 * 7\n41  # the answer\n", "hand-written"),
        (">>> x = 1\nThe prose goes on\n", "prints nothing"),
        (">>> 6 * 7\n41\nThe prose goes on here.\n", "hand-written"),
        ("\\begin{code}\n>>> 6 * 7\n41\n\ndef f(): pass\n\\end{code}\n", "hand-written"),
        (">>> 2\n2\nwhich is two\n", "hand-written"),
        ("So::\n\n  >>> print('a\\n\\nb')\n  a\n\n  b\n", "Write <BLANKLINE>"),
        ("[source]\n----\n>>> 2\n2 <1>\n>>> 3\n4 <2>\n----\n", "1 differs"),
        (">>> 1\n1\n\n* >>> 2\n  3\n", "must start its line"),
        (">>> {}[1]\nIndexError: 1\n", "another exception"),
        (">>> print('>>> 1')\n0\n", "cannot hold"),
        (">>> print('a\\tb')\na b\n", "NORMALIZE_WHITESPACE"),
        (">>> 1 == 1\n1  # true\n", "hand-written"),
    ],
)
def test_update_preserves_text_that_may_not_be_output(book, session, message):
    book.write_document("sessions", "a.txt", session).assert_update_writes_nothing(1, message)


def test_true_does_not_match_one_and_flags_apply_to_every_session(book):
    book.write_document("sessions", "a.txt", ">>> 1 == 1\n1\n").verify(1)
    text = ">>> 'abc'\n'a...'\n>>> 'abc'  # doctest: -ELLIPSIS\n'a...'\n"
    differences = book.write_document("sessions", "a.txt", text, 'flags = ["ELLIPSIS"]').get_chapter_reports(
        "verify", "m", status=1
    )
    assert [diagnostic["line"] for diagnostic in differences["m"]["differences"]] == [4]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rst", ".. geomcli: skip\n\nSee\nthis::\n\n  >>> 1 / 0\n\n  >>> 1 / 0\n\n"),
        ("a.rst", ".. geomcli: skip\n.. code-block:: pycon\n   :linenos:\n\n   >>> 1 / 0\n\n"),
        ("a.rst", ".. geomcli: unchecked\n\n>>> 1\n2\n\n"),
        ("a.tex", "% geomcli: skip\n\\begin{minted}{pycon}\n>>> 1 / 0\n\n>>> 1 / 0\n\\end{minted}\n"),
        ("a.adoc", "// geomcli: abridged\n[source]\n----\n>>> 'abc'\n'a...'\n----\n"),
        ("a.txt", ">>> # geomcli: skip\n>>> 1 / 0\n\n"),
    ],
)
def test_a_mark_covers_its_block_and_no_more(book, name, text):
    chapter = book.write_document("sessions", name, text + ">>> 6 * 7\n41\n").get_chapter_reports(
        "verify", "m", status=1
    )["m"]
    assert [diagnostic["actual"] for diagnostic in chapter["differences"]] == ["42"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.py", 'def f():\n    """\n    >>> 1\n', "a.py:2: is not valid Python: unterminated"),
        ("a.txt", "  >>> 1\n1\n", "a.txt:2: is indented less"),
        ("a.txt", ">>> if 1:\n  ...   pass\n", "a.txt:2: must have its `...` under"),
        ("a.txt", ">>>>>>> main\n", "merge conflict"),
        ("a.txt", ">>> 1  # doctest: +ELIPSIS\n", "'+ELLIPSIS'"),
        (
            "a.rst",
            ".. geomcli: skip\n\nProse.\n\n>>> open('harm', 'w')\n",
            "a.rst:1: this `skip` marks nothing",
        ),
        ("a.txt", ">>> lenn('ab')\n2\n>>> 1\n2\n", "a.txt:1: the example raised NameError"),
        ("a.py", '"""\n>>> 1\n2\n"""\n1 / 0', "a.py:5: the module raised ZeroDivisionError"),
    ],
)
def test_invalid_input_is_reported_and_not_modified(book, name, text, message):
    book.write_document("sessions", name, text).assert_update_writes_nothing(3, message)


def test_a_module_is_imported_and_each_docstring_has_its_own_namespace(book):
    module = dedent_source(r'''
        """
        >>> mine = helper.VALUE; __name__, os.path.basename(os.getcwd())
        ('pack.a', 'pack')
        """
        from . import helper

        class A:
            def method(self):
                r"""
                >>> 'mine' in globals(), '\n'
                OLD"""

        def f():
            """\
            >>> print('\\\\', 3 * '"')
            OLD
            """

        if __name__ == "__main__":
            1 / 0
    ''')
    book.write_document("sessions", "pack/a.py", module, 'setup = "import os"')
    book.write({"pack/__init__.py": "", "pack/helper.py": "VALUE = 1"}).force_update().verify()
    assert book.read_text("pack/a.py") == module.replace("OLD", r"(False, '\n')", 1).replace(
        "OLD", r"\\ \"\"\""
    )


def test_strings_assigned_to_test_and_doc_attributes_run(book):
    module = 'more = """\n>>> 1\nOLD\n"""\n__test__ = {"a": more}\ndef f(): pass\nf.__doc__ = """\n>>> 1\nOLD\n"""\n'
    assert book.write_document("sessions", "a.py", module).force_update().read_text("a.py") == module.replace(
        "OLD", "1"
    )


def test_a_session_that_doctest_would_miss_fails_as_unread(book):
    module = 'def f():\n    def inner():\n        """\n        >>> 1\n        2\n        """\n'
    book.write_document("sessions", "a.py", module).verify(1, "a.py:4: nothing checks this")


def test_markdown_sessions_share_the_namespace_of_the_cells(book):
    text = (
        format_fence("python", "x = 6")
        + format_fence("python", "# Try it.\n>>> x = x * 7")
        + format_fence("", ">>> x\n41")
    )
    text += (
        format_fence("python", "import os; os.system('echo child'); x")
        + format_fence("output", "child\n41")
        + "    >>> x\n    41\n"
    )
    assert book.write_page(text).update().read_text("m.md") == text.replace("41", "42")
    assert book.run("m").stdout == b"42\nchild\n42\n42\n"


def test_sessions_can_be_audited(book):
    book.write_document("sessions", "a.txt", ">>> list({'a', 'b', 'c', 'd'})\n")
    assert book.get_chapter_reports("audit", "m", status=1)["m"]["factors"]["hash-seed"] == "differs"


@pytest.mark.parametrize("value", ["4", "3"])
@pytest.mark.parametrize(
    "expected",
    [
        "{} |\\label{{four}}|",
        "\\emph{{{}}}",
        "{}  ← the sum",
        "{} ❶",
        "{}\n--snip--",
        "{}\n.. index:: addition",
        "{}\nEasy!",
        "{}\n참고: 이것은 정수이다",
        "{}\n:returns: an int",
        "{}\n</pre>",
        "{}\n}}",
        "{}, \\ldots",
        "{}\nNext section\n------------",
    ],
)
def test_the_authors_own_text_in_an_output_is_not_erased(book, expected, value):
    book.write_document(
        "sessions", "a.txt", f">>> 2 + 2\n{expected.format(value)}\n"
    ).assert_update_writes_nothing(1, "a.txt:")


@pytest.mark.parametrize(
    ("name", "options", "code"),
    [
        ("alltt", "", "dict(a=1)"),
        ("alltt", "", "chr(10)"),
        ("Verbatim", "[commandchars=\\\\\\{\\}]", "dict(a=1)"),
        ("lstlisting", "[escapechar=|]", "chr(124)"),
        ("lstlisting", "[escapeinside={(*@}{@*)}]", "'(*' + '@'"),
    ],
)
def test_output_that_latex_would_parse_as_markup_is_not_written(book, name, options, code):
    text = f"\\begin{{{name}}}{options}\n>>> {code}\n\\end{{{name}}}\n"
    book.write_document("sessions", "a.tex", text).assert_update_writes_nothing(1, "cannot hold")


def test_braces_are_escaped_under_commandchars(book):
    text = "\\begin{Verbatim}[commandchars=\\\\\\{\\}]\n>>> dict(a=1)\n\\{'a': 1\\}\n\\end{Verbatim}\n"
    book.write_document("sessions", "a.tex", text).verify()


def test_a_module_in_another_encoding_gets_only_ascii(book):
    source = '# -*- coding: latin-1 -*-\n"""\n>>> print(chr(233))\n"""\n'
    book.write_document("sessions", "a.py", source).assert_update_writes_nothing(1, "cannot hold")


WRITE_MARKER = ">>> open('ran', 'w').close()"


@pytest.mark.parametrize("option", [":options: +SKIP", ":skipif: 1 < 2", ":pyversion: < 3"])
def test_an_example_that_sphinx_may_skip_does_not_run(book, option):
    book.write_document("sessions", "a.rst", f".. doctest::\n   {option}\n\n   {WRITE_MARKER}\n\n>>> 1\n1\n")
    assert "ran" not in book.verify(0, "1 cell compared, 1 skipped").read_tree()


def test_sphinx_options_apply_only_to_their_directive(book):
    example = ">>> list(range(9))\n[0, ..., 8]\n"
    text = ".. doctest::\n   :options: +ELLIPSIS\n\n" + indent(example, "   ") + "\n" + example
    (diagnostic,) = book.write_document("sessions", "a.rst", text).get_chapter_reports(
        "verify", "m", status=1
    )["m"]["differences"]
    assert diagnostic["line"] == 8


def test_output_after_a_blank_line_in_a_code_block_fails(book):
    text = ".. code-block:: pycon\n\n    >>> print('head')\n    head\n\n    {}\n\nProse.\n"
    book.write_document("sessions", "a.rst", text.format("total 42")).verify(1, "a.rst:6", "<BLANKLINE>")
    book.write_document("sessions", "a.rst", text.format("# A comment.")).verify()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", f'# geomcli: skip\ndef f():\n    """\n    {WRITE_MARKER}\n    """\n'),
        ("a.tex", f"\\begin{{verbatim}} % geomcli: skip\n{WRITE_MARKER}\n\\end{{verbatim}}\n"),
    ],
)
def test_a_misplaced_mark_prevents_the_file_from_running(book, name, text):
    book.write_document("sessions", name, text).assert_update_writes_nothing(3, "marks nothing")


@pytest.mark.parametrize("expected", ["4 (the sum)", "WARNING:root:careful\n4", "4\nchild"])
def test_a_correct_output_with_extra_text_is_not_rewritten(book, expected):
    book.write_page(format_fence("pycon", f">>> 2 + 2\n{expected}")).assert_update_writes_nothing(
        1, "hand-written"
    )


def test_a_library_that_keeps_stdout_prints_into_the_session_from_a_warm_start(book):
    Book(create_virtualenv(book.root / ".venv")).write({"says.py": "import sys\nsay = sys.stdout.write"})
    session = ">>> import says\n>>> says.say('hi ')\nhi 3\n"
    book.write(
        {"chapters.toml": '[chapters.s]\nsessions = "*.rst"', "a.rst": session, "b.rst": session}
    ).verify()


@pytest.mark.parametrize("line", ["\\textbf{>>> 1 + 1}", ">{}>{}> 1 + 1", "1 >>> 1 + 1"])
def test_a_prompt_within_markup_fails(book, line):
    book.write_document(
        "sessions", "a.tex", f">>> 1\n1\n\n\\begin{{alltt}}\n{line}\n3\n\\end{{alltt}}\n"
    ).verify(1, "a.tex:5")


@pytest.mark.parametrize("suggestion", ["", ". Did you mean: 'length'?"])
@pytest.mark.parametrize(
    "template", ["```pycon\n>>> {}\n{}\n```\n", "```python\n{}\n```\n```error\n{}\n```\n"]
)
def test_update_keeps_a_correct_suggestion_and_adds_none(book, template, suggestion):
    text = template.format("length = 1; lenght", f"NameError: name 'lenght' is not defined{suggestion}")
    assert book.write_page(text.replace("'lenght'", "'lengt'")).force_update().read_text("m.md") == text


def test_update_indents_the_output_of_a_docstrings_first_line(book):
    module = 'def f():\n    """>>> 6 * 7\n{}    """\n'
    assert book.write_document("sessions", "a.py", module.format("")).update().read_text(
        "a.py"
    ) == module.format("    42\n")


def test_document_that_skips_itself_compares_nothing(book):
    text = ">>> import unittest; raise unittest.SkipTest('no GPU')\n>>> 1\n1\n"
    book.write_document("sessions", "a.rst", text).verify(1, "ran      m", "Nothing was compared")

"""Fences and sessions: comparison, the locations of differences, and what `update` writes or refuses."""

import pytest
from conftest import format_fence
from stub_book import list_mismatches

from geomcli.core.model import RunResult, StepResult
from geomcli.formats import parse_document
from geomcli.pipeline.comparison import compare_run, diff_runs
from geomcli.worker.protocol import ExceptionInfo, StepEnd

KEY_ERROR = ExceptionInfo("", "KeyError", "1")
EXCEPTION_GROUP = ExceptionInfo("", "ExceptionGroup", "g", (KEY_ERROR,))
ABRIDGED = "<!-- geomcli: abridged -->\n"
CELL = format_fence("python", "x")
TRACEBACK = "Traceback (most recent call last):\n  ...\n"


def stub_results(stub_book, *results, failure=None):
    """Stub the chapter's run. Each of `results` is a step's printed text or its exception."""
    step_results = [
        StepResult(item) if isinstance(item, str) else StepResult("", StepEnd(item, 1)) for item in results
    ]
    stub_book.programs["m"] = RunResult((*step_results, StepResult("")), "", failure)
    return stub_book


def list_mismatch_lines(stub_book):
    (result,) = stub_book.verify_in_process()
    return [
        entry.line
        for mismatch in list_mismatches(result)
        for entry in getattr(mismatch, "differences", [mismatch.location])
    ]


def format_outputs(*bodies):
    """Return an `output` fence for each body. A leading `~` marks it `abridged`."""
    return "".join(
        ABRIDGED * body.startswith("~") + format_fence("output", body.lstrip("~")) for body in bodies
    )


@pytest.mark.parametrize(
    ("fences", "printed", "lines"),
    [
        (format_outputs("a  \n\nb\n"), "a\n\nx\rb\t\n\n", []),
        (format_outputs("a\nb"), "a\nc\n", [7]),
        (format_outputs(""), "", []),
        (format_outputs("a"), "\na\n", [6]),
        (format_outputs("a", "b\nc"), "a\n\nb\nc\n", []),
        (format_outputs("a", "\nb"), "a\nb\n", []),
        (format_outputs("a", "b\nc"), "a\nb\nd\n", [11]),
        (format_outputs("a\nb", "c"), "a\nx\nc\n", [7]),
        (format_outputs("a", "b", "c"), "a\nx\ny\n", [10, 14]),
        (format_outputs("a", "b"), "a\nb\nc\n", [11]),
        (format_outputs("a", ""), "a \n", []),
        (format_outputs("a", "b", ""), "a\n\nb\n", []),
        (format_outputs("a", "b", "", "c"), "a\n", [9, 16]),
        (format_outputs("~a...d"), "a\nb\nd\n", []),
        (format_outputs("~a...d"), "a\nb\nc\n", [7, 8, 8]),
        (format_outputs("a", "~b...", "d...", "~...f"), "a\nb c\nd...\ne f\n", []),
        (format_outputs("~a...", "d..."), "ab\nde\n", [7, 11]),
        (format_outputs("~a...b...c", "d", "e"), "a b c\nd\ne\n", []),
        (format_outputs("a", "b", "~c...", "d"), "a\nb\nc c\nd\n", []),
        (format_outputs("a..."), "ab\n", [6]),
    ],
)
def test_output_fence_mismatch_lines(stub_book, fences, printed, lines):
    assert list_mismatch_lines(stub_results(stub_book.write_page(CELL + fences), printed)) == lines


CHAIN_SEPARATOR = "The above exception was the direct cause of the following exception:"


@pytest.mark.parametrize(
    ("expected", "exception", "lines"),
    [
        ("KeyError: 1", KEY_ERROR, []),
        (TRACEBACK + "KeyError: 2", KEY_ERROR, [8]),
        ("KeyError: 1", "", [6]),
        ("~Key...", KEY_ERROR, []),
        ("~OS...", KEY_ERROR, [7]),
        ("~...", "", [7]),
        ("Key...", KEY_ERROR, [6]),
        (
            f"OSError\n\n{CHAIN_SEPARATOR}\n\nKeyError: 1",
            KEY_ERROR._replace(cause=ExceptionInfo("", "OSError", "")),
            [],
        ),
        (f"OSError\n\n{CHAIN_SEPARATOR}\n\nKeyError: 2", KEY_ERROR, [10, 6]),
        (
            f"{TRACEBACK}OSError\n{CHAIN_SEPARATOR}\nso far\nKeyError: 1",
            KEY_ERROR._replace(cause=ExceptionInfo("", "OSError", "")),
            [],
        ),
        ("\nstep one\nstep two\n" + TRACEBACK + "KeyError: 1", KEY_ERROR, [7]),
        ('  File "a"\n' + TRACEBACK + "so on\nKeyError: 1", KEY_ERROR, []),
    ],
)
def test_error_fence_mismatch_lines(stub_book, expected, exception, lines):
    page = CELL + ABRIDGED * expected.startswith("~") + format_fence("error", expected.lstrip("~"))
    assert list_mismatch_lines(stub_results(stub_book.write_page(page), exception)) == lines


@pytest.mark.parametrize(
    ("fences", "actual", "message"),
    [
        (format_outputs("1"), "\udcff", "not UTF-8"),
        (format_outputs("~1"), "2", "is abridged"),
        (format_outputs("1\n..."), "2", "hand-written"),
        ("Prose.\n\n" + format_outputs("a 1"), "b 1", "hand-written"),
        (format_outputs("1\n``"), "2", "hand-written"),
        (format_outputs("1\n:class:"), "2", "hand-written"),
        (format_outputs("1\n\n2\n"), "a", "hand-written"),
        (format_outputs("1\n\nSo it goes on.\n2"), "a\n\nb", "hand-written"),
        (format_outputs("1", "2"), "3", "several fences"),
        (format_outputs("1"), "", "prints nothing"),
        (format_fence("error", "KeyError: 1"), "", "raised nothing"),
        (format_fence("error", "OSError: 1"), KEY_ERROR, "another exception"),
        (format_fence("error", "b\nc"), KEY_ERROR._replace(message="a\nb\nc"), "another exception"),
        (format_fence("error", "+" + "-" * 20), KEY_ERROR, "another exception"),
        (
            format_fence("error", f"OSError\n{CHAIN_SEPARATOR}\nKeyError: 1"),
            KEY_ERROR._replace(cause=KEY_ERROR),
            "earlier exception of a chain",
        ),
        (ABRIDGED + format_fence("error", "KeyError: 2"), KEY_ERROR, "is abridged"),
    ],
)
def test_unfixable_fence_reasons(stub_book, fences, actual, message):
    (result,) = stub_results(stub_book.write_page(CELL + fences), actual).update_in_process()
    assert message in list_mismatches(result)[0].hint
    assert (result.exit_status, stub_book.read_text("m.md")) == (1, CELL + fences)


@pytest.mark.parametrize(
    ("before", "actual", "after"),
    [
        (format_outputs("~"), "a", format_outputs("~a")),
        ("Prose.\n\n" + format_outputs("a 1"), "a  -2.5", "Prose.\n\n" + format_outputs("a  -2.5")),
        (format_outputs("1\n\n2"), "a", format_outputs("a")),
        (format_outputs("1\n\n2\n"), "a\n\nb", format_outputs("a\n\nb\n")),
        (format_outputs("So it goes on.\n\n1"), "a", format_outputs("a")),
        (
            format_outputs("1\n\nSo it goes on."),
            "a\n\nSo it ends here.",
            format_outputs("a\n\nSo it ends here."),
        ),
        (format_outputs("``\n1"), "``\na", format_outputs("``\na")),
        (format_outputs("a \nb\na  \nc\t"), "a\nx\na\ny\nc", format_outputs("a \nx\na  \ny\nc\t")),
        (format_outputs("1"), "a ``", format_outputs("a ``")),
        (format_outputs("1"), "a ```", "````output\na ```\n````\n\n"),
        ("~~~output ~\n~~~~~~\n", "a ~~~~ ```", "~~~~~output ~\na ~~~~ ```\n~~~~~~\n"),
        ("\t\n  ```output\r\n  ```", "a\n\n b", "\t\n  ```output\r\n  a\r\n\r\n   b\r\n  ```"),
        (">1. ```output\n>    ```", "a\n\nb", ">1. ```output\n>    a\n>\n>    b\n>    ```"),
        (">```output\n>```", " a", ">```output\n>  a\n>```"),
        (format_fence("error", ""), KEY_ERROR, format_fence("error", "KeyError: 1")),
        (
            format_fence("error", TRACEBACK + "KeyError: 2\n"),
            KEY_ERROR,
            format_fence("error", TRACEBACK + "KeyError: 1\n"),
        ),
        (
            format_fence("error", "b"),
            KEY_ERROR._replace(message="a\nb"),
            format_fence("error", "KeyError: a\nb"),
        ),
        (
            format_fence("error", "+" + "-" * 20),
            EXCEPTION_GROUP,
            format_fence("error", "ExceptionGroup: g\n    KeyError: 1"),
        ),
    ],
)
def test_update_rewrites_a_fence(stub_book, before, actual, after):
    (result,) = stub_results(stub_book.write_page(CELL + before), actual).update_in_process(forces=True)
    assert (result.exit_status, stub_book.read_text("m.md")) == (0, CELL + after)


def test_an_unfixable_fence_does_not_block_the_others(stub_book):
    (result,) = stub_results(
        stub_book.write_page(CELL + format_outputs("1") + CELL + format_outputs("1")), "", "2"
    ).update_in_process()
    assert (result.exit_status, stub_book.read_text("m.md")) == (
        1,
        CELL + format_outputs("1") + CELL + format_outputs("2"),
    )


def test_output_that_would_end_an_outer_fence_is_not_written(stub_book):
    page = "````{note}\n" + CELL + format_outputs("1") + "````\n"
    (result,) = stub_results(stub_book.write_page(page), "a ```").update_in_process(forces=True)
    assert "would not parse the same" in result.errors[0].message
    assert stub_book.read_text("m.md") == page


def test_a_page_does_not_grow_past_its_limit(stub_book):
    (result,) = stub_results(
        stub_book.write_page(CELL + format_outputs("")), "x" * (16 << 20)
    ).update_in_process()
    assert "grow past the limit of 16 MiB" in result.errors[0].message


def test_only_successful_steps_are_compared(stub_book):
    stub_book.write_page((CELL + format_outputs("1")) * 4)
    (result,) = stub_results(stub_book, KEY_ERROR, "2", failure="timed out").verify_in_process()
    assert [mismatch.location.line for mismatch in list_mismatches(result)] == [14]
    assert [failure.location.line for failure in result.errors] == [1, 18]


def test_what_a_crashed_script_printed_is_not_compared(stub_book):
    stub_book.write_scripts(a="").write({"golden/a.txt": "1\n2\n"}).programs["a"] = RunResult(
        (StepResult("1\n"),), "", "crashed"
    )
    (result,) = stub_book.verify_in_process()
    assert (result.status, list_mismatches(result), result.python) == ("error", [], "")
    assert 0 <= result.seconds < 600


def write_session(stub_book, old_output, is_delimited, code="x"):
    session = f">>> {code}\n{old_output}"
    return stub_book.write_document(
        "sessions",
        "a.tex",
        f"\\begin{{verbatim}}\n{session}\\end{{verbatim}}\n" if is_delimited else f"\n{session}",
    )


@pytest.mark.parametrize(
    ("old_output", "code", "actual", "lines"),
    [
        ("1\n2\n", "x", "1\n3", [4]),
        ("", "x", "1\n", [2]),
        ("1\n", "x", "1\n2\n3\n", [3, 3]),
        ("1\n<BLANKLINE>\n", "x", "1\n \n", []),
        ("<BLANKLINE>\n", "x  # doctest: +DONT_ACCEPT_BLANKLINE", "\n", [3]),
        ("1\n\n\n\n", "x", "1\n\n\n\n", []),
        ("1\n\n", "x", "1\n\n\n", [3, 3]),
        ("1\n\n\n\n\n", "x", "1\n\n\n\n\n", [3, 3, 3, 3]),
        ("1\n\n# So.\n\n# And.\n", "x", "1\n", []),
        ("1\n# So.\n", "x", "1\n", [4]),
        ("1\n\n2\n", "x", "1\n", [4, 5]),
        ("<f at 0x1>\n", "x", "<f at 0x2>\n", []),
        (TRACEBACK + "KeyError: 1\n\n# So.\n", "x", KEY_ERROR, []),
        (TRACEBACK + "KeyError: 2\n", "x", KEY_ERROR, [5]),
        (TRACEBACK + "KeyError: 1\n", "x", TRACEBACK + "KeyError: 1\n", []),
        (TRACEBACK + "KeyError: 1\n", "x", "KeyError: 1\n", [5]),
        (TRACEBACK + "...\n", "x  # doctest: +ELLIPSIS", "", [3, 4, 5]),
        (TRACEBACK + "ExceptionGroup: g\n", "x", EXCEPTION_GROUP, []),
        (TRACEBACK + "ExceptionGroup: g\n    KeyError: 2\n", "x", EXCEPTION_GROUP, [6]),
        ("a.b.KeyError: 2\n", "x  # doctest: +IGNORE_EXCEPTION_DETAIL", KEY_ERROR._replace(module="c.d"), []),
        ("OSError: 1\n", "x  # doctest: +IGNORE_EXCEPTION_DETAIL", KEY_ERROR, [3]),
        ("1\n", "x  # doctest: +IGNORE_EXCEPTION_DETAIL", "2\n", [3]),
    ],
)
def test_session_mismatch_lines(stub_book, old_output, code, actual, lines):
    assert (
        list_mismatch_lines(stub_results(write_session(stub_book, old_output, True, code), actual)) == lines
    )


@pytest.mark.parametrize(
    ("old_output", "is_delimited", "actual", "message"),
    [
        ("OSError: 1\n", True, KEY_ERROR, "another exception"),
        ("[1, ...]\n", True, "[2]", "hand-written"),
        ("1 #one\n", True, "2", "hand-written"),
        ("1 ①\n", True, "2", "hand-written"),
        ("1\n", True, "", "prints nothing"),
        ("1\n>> 4\n4\n", True, "1", "hand-written"),
        ("1\n====\n", True, "2", "hand-written"),
        ("1\nifdef::x[]\n", True, "2", "hand-written"),
        ("1\n|===\n", True, "1", "hand-written"),
        ("1 <>\n", True, "1", "hand-written"),
        ("1>>> y\n2\n", True, "3", "hand-written"),
        ("KeyError: 2\nThis shows it\n", True, KEY_ERROR, "hand-written"),
        ("1\n\n2\n", True, "3", "hand-written"),
        ("1\n$ ls\n", True, "1", "hand-written"),
        ("1\n2\nword\n", True, "1", "hand-written"),
        ("1\n(word)\n", False, "2", "hand-written"),
        ("1\nSo it goes on.\n", False, "2\n3", "hand-written"),
        ("1\n\nb 2\n", False, "1\n\nb 3\nc", "Write <BLANKLINE>"),
        ("1\n", True, "a\tb", "expands the tabs"),
        ("1\n", True, "... a", "cannot hold"),
        ("1\n", True, "a\n >>> b", "cannot hold"),
        ("1\n", True, "a\rb", "cannot hold"),
        ("1\n", True, "a\n\\end{verbatim}", "cannot hold"),
    ],
)
def test_unfixable_session_reasons(stub_book, old_output, is_delimited, actual, message):
    before = write_session(stub_book, old_output, is_delimited).read_tree()
    (result,) = stub_results(stub_book, actual).update_in_process()
    assert message in list_mismatches(result)[0].hint
    assert (result.exit_status, stub_book.read_tree()) == (1, before)


@pytest.mark.parametrize(
    ("old_output", "is_delimited", "actual", "after"),
    [
        ("1\n2\n", False, "1", "1\n"),
        ("1 2\n", False, "1", "1\n"),
        ("a 1\na 2\n", False, "a 3", "a 3\n"),
        ("a\nb\n", False, "c\nd", "c\nd\n"),
        ("a\nb\n", False, "b\na", "b\na\n"),
        ("a\nb\n", True, "a\na", "a\na\n"),
        ("line 1\nline 2\n", True, "line 1", "line 1\n"),
        ("1\nword\n", True, "2", "2\n"),
        ("1\nSo it goes on.\n", True, "2\n3", "2\n3\n"),
        ("So it goes on.\n", False, "2", "2\n"),
        ("1\nSo it goes on.\n", False, "2\nSo it ends here.", "2\nSo it ends here.\n"),
        ("[1, ...] #a\n", True, "[2, ...] #a\n...", "[2, ...] #a\n...\n"),
        ("1\n\n2\n", True, "3\n\n4", "3\n\n4\n"),
        ("1\n<BLANKLINE>\n2\n", True, "3", "3\n"),
        ("1\n<BLANKLINE>\n2\n", True, "3\n\n4", "3\n<BLANKLINE>\n4\n"),
        ("", True, "\n3\n\n4\n\n", "<BLANKLINE>\n3\n\n4\n<BLANKLINE>\n"),
        ("", True, "\n\n", "<BLANKLINE>\n<BLANKLINE>\n"),
        ("1\n\nProse.\n", False, "3\n\n4", "3\n<BLANKLINE>\n4\n\nProse.\n"),
        ("1\n\n5\n", False, "3", "3\n\n5\n"),
        ("1\n", False, "3\n\n4", "3\n<BLANKLINE>\n4\n"),
        (TRACEBACK + "KeyError: 2\n", True, KEY_ERROR, TRACEBACK + "KeyError: 1\n"),
    ],
)
def test_update_rewrites_a_session(stub_book, old_output, is_delimited, actual, after):
    expected = write_session(stub_book, after, is_delimited).read_text("a.tex")
    (result,) = stub_results(write_session(stub_book, old_output, is_delimited), actual).update_in_process(
        forces=True
    )
    assert (result.exit_status, stub_book.read_text("a.tex")) == (0, expected)


@pytest.mark.parametrize(
    ("name", "before", "printed", "after"),
    [
        ("a.txt", "\t>>> x\n\t1\n        2\n", "3\n2", "\t>>> x\n\t3\n        2\n"),
        ("a.txt", "a\r\n>>> x", "1", "a\r\n>>> x\r\n1"),
        ("a.txt", "\r\n>>> x", "1", "\r\n>>> x\r\n1"),
        ("a.txt", "\n\r\n\n>>> x", "1", "\n\r\n\n>>> x\n1"),
        ("a.txt", ">>> x", "1", ">>> x\n1"),
        ("a.txt", ">>> x\r", "1", ">>> x\r1\r"),
        ("a.txt", ">>> x\r\n", "1", ">>> x\r\n1\r\n"),
        (
            "a.txt",
            ">>> x  # doctest: +NORMALIZE_WHITESPACE\n",
            "a\tb",
            ">>> x  # doctest: +NORMALIZE_WHITESPACE\na\tb\n",
        ),
        ("a.txt", ">>> x  # doctest: +ELLIPSIS\n[1, ...]\n", "[2, ...]", None),
        ("a.tex", "\\begin{alltt}\n>>> x\n\\end{alltt}", "1", "\\begin{alltt}\n>>> x\n1\n\\end{alltt}"),
        ("a.tex", "\\begin{alltt}\n>>> x\n\\end{alltt}", "{1}", None),
        ("a.py", '">>> x"', "2", None),
        ("a.adoc", "----\n>>> x\n1 <1>\n----\n", "2", None),
        ("a.md", "> ```pycon\n> >>> x\n> ```\n", "1\n\n2", "> ```pycon\n> >>> x\n> 1\n>\n> 2\n> ```\n"),
        ("a.py", '"""\n  >>> x\n  1"""', "2", '"""\n  >>> x\n  2"""'),
        ("a.py", '"""\n  >>> x\n  1"""', "'a'", '"""\n  >>> x\n  \'a\'\n  """'),
        ("a.py", '">>> x\\n1"', "2", None),
    ],
)
def test_update_preserves_prefixes_and_line_endings(stub_book, name, before, printed, after):
    stub_book.write_document("markdown" if name == "a.md" else "sessions", name, before)
    (result,) = stub_results(stub_book, *[""] * (name == "a.py"), printed).update_in_process(
        forces=after is not None
    )
    assert (result.exit_status, stub_book.read_text(name)) == (0 if after else 1, after or before)


def test_two_runs_are_compared_in_the_cells_that_succeeded_in_both(stub_book):
    (chapter,) = stub_book.write_page((CELL + format_outputs("1")) * 2).load_config().chapters
    document = parse_document(chapter)
    first, second = (
        compare_run(chapter, document, stub_results(stub_book, *run).programs["m"])
        for run in (("2", "2"), (KEY_ERROR, "3"))
    )
    (mismatch,) = diff_runs(chapter, document, first, second, None)
    assert mismatch.differences == ((14, "2\n", "3\n"),)


def test_output_that_would_parse_as_a_mark_is_not_written(stub_book):
    before = write_session(stub_book, "1\n", is_delimited=True).read_tree()
    (result,) = stub_results(stub_book, "% geomcli: what").update_in_process(forces=True)
    assert "It then 'what' is not a valid mark" in result.errors[0].message
    assert stub_book.read_tree() == before

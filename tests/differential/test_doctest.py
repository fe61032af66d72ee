"""A session gets doctest's verdict, apart from DEPARTURES."""

import doctest
import json
import random
import subprocess
import sys

import pytest
from _pytest.doctest import _get_checker, _get_flag_lookup
from conftest import ENV
from verdicts import assert_documented, assert_verdict, verify_corpus, write_corpus

from geomcli.formats.blocks.example_output import check_with_doctest

REFERENCE = """
import contextlib, doctest, importlib, io, json, sys

verdicts = {}
for name in sys.argv[1:]:
    stem, _, suffix = name.partition(".")
    with contextlib.redirect_stdout(io.StringIO()):
        try:
            if suffix == "py":
                result = doctest.testmod(importlib.import_module(stem), verbose=False)
            else:
                result = doctest.testfile(name, module_relative=False, verbose=False, encoding="utf-8")
            verdicts[stem] = not result.failed
        except ValueError:  # doctest cannot parse it
            verdicts[stem] = False
with open("verdicts.json", "w") as file:
    json.dump(verdicts, file)
"""
VARIES = r"varies = ['took \d+ ms']"
HEADER = "Traceback (most recent call last):\n"


def format_example(source, output="", flags=""):
    first, *rest = source.split("\n")
    comment = f"  # doctest: {flags}" if flags else ""
    return f">>> {first}{comment}\n" + "".join(f"... {line}\n" for line in rest) + (output and f"{output}\n")


def format_raising(source, message, flags=""):
    return format_example(source, HEADER + message, flags)


NO_APEND = "AttributeError: 'list' object has no attribute 'apend'"
NO_LENN = "NameError: name 'lenn' is not defined"
NO_KEYWORD = "TypeError: split() got an unexpected keyword argument 'max_split'"
NOTED = format_example("error = KeyError(1); error.add_note('see also')")
TIMED = "print('took 12 ms for', [1, 2, 3], object())"
SESSIONS = {
    "value": format_example("6 * 7", "42"),
    "wrong_value": format_example("6 * 7", "41"),
    "missing_output": format_example("6 * 7"),
    "extra_output": format_example("x = 1", "1"),
    "none_is_silent": format_example("None"),
    "trailing_space_expected": format_example("1", "1 "),
    "trailing_space_printed": format_example("print('a ')", "a"),
    "leading_space": format_example("1", " 1"),
    "no_final_newline": format_example("print('a', end='')", "a"),
    "carriage_return": format_example(r"print('a\rb')", "b"),
    "tab": format_example(r"print('a\tb')", "a\tb"),
    "tab_normalized": format_example(r"print('a\tb')", "a\tb", "+NORMALIZE_WHITESPACE"),
    "blankline": format_example(r"print('a\n\nb')", "a\n<BLANKLINE>\nb"),
    "blankline_missing": format_example(r"print('a\n')", "a"),
    "blankline_with_spaces": format_example("print('  ')", "<BLANKLINE>"),
    "blankline_refused": format_example("print()", "<BLANKLINE>", "+DONT_ACCEPT_BLANKLINE"),
    "blankline_printed": format_example("print('<BLANKLINE>')", "<BLANKLINE>"),
    "unicode": format_example("'한글 é'", "'한글 é'"),
    "underscore": format_example("3", "3") + format_example("_ + 1", "4"),
    "semicolons": format_example("1; 2;", "1\n2"),
    "loop_echo": format_example("for i in range(2):\n    i", "0\n1"),
    "two_statements": format_example("x = 1\ny = 2"),
    "decorator": format_example("@staticmethod\ndef f(): pass\n") + format_example("f.__name__", "'f'"),
    "comment_only": format_example("# note") + format_example("1", "1"),
    "indented": "Text::\n\n    >>> 1\n    1\n",
    "underindented_output": "  >>> 1\n1\n",
    "no_space_after_prompt": ">>>1\n1\n",
    "main_name": format_example("class A: pass") + format_example("A", "<class '__main__.A'>"),
    "stderr_is_ignored": format_example("import sys; print(1, file=sys.stderr)"),
    "descriptor_is_ignored": format_example("import os; n = os.write(1, b'x')"),
    "warning_is_ignored": format_example("import warnings; warnings.warn('old')"),
    "ellipsis": format_example("list(range(20))", "[0, ..., 19]", "+ELLIPSIS"),
    "ellipsis_wrong_end": format_example("list(range(20))", "[0, ..., 18]", "+ELLIPSIS"),
    "ellipsis_off": format_example("list(range(20))", "[0, ..., 19]"),
    "ellipsis_lines": format_example(r"print('a\nb\nc\nd')", "a\n...\nd", "+ELLIPSIS"),
    "normalized": format_example("[1, 2]", "[1,\n   2]", "+NORMALIZE_WHITESPACE"),
    "normalized_needs_a_space": format_example("[1, 2]", "[1,2]", "+NORMALIZE_WHITESPACE"),
    "two_flags": format_example("[1, 2, 3]", "[1,\n  ...]", "+ELLIPSIS, +NORMALIZE_WHITESPACE"),
    "flag_on_continuation": format_example("'abc'\n# doctest: +ELLIPSIS", "'a...'"),
    "flag_in_string": format_example("'# doctest: +SKIP'", "1"),
    "unknown_flag": format_example("1", "1", "+NO_SUCH_FLAG"),
    "skip": format_example("1 / 0", "3", "+SKIP"),
    "report_flag": format_example("1", "2", "+REPORT_NDIFF"),
    "address_ellipsis": format_example("object()", "<object object at ...>", "+ELLIPSIS"),
    "address_digits_ellipsis": format_example("object()", "<object object at 0x...>", "+ELLIPSIS"),
    "address_wrong_type": format_example("object()", "<list object at ...>", "+ELLIPSIS"),
    "address_ellipsis_off": format_example("object()", "<object object at ...>"),
    "address_wrapped": format_example("object()", "<object object\n at ...>", "+ELLIPSIS +NORMALIZE_WHITESPACE"),
    "hexadecimal_result": format_example("print('ends at', hex(255))", "ends at 0xfe"),
    "varies_under_ellipsis": format_example(TIMED, "took ... ms for [1, ...] <...>", "+ELLIPSIS"),
    "varies_split_by_ellipsis": format_example(TIMED, "took 1...>", "+ELLIPSIS"),
    "varies_normalized": format_example("print('took 12 ms')", "took   12\nms", "+NORMALIZE_WHITESPACE"),
    "varies_with_wrong_rest": format_example(TIMED, "took 99 ms for [2, ...] <...>", "+ELLIPSIS"),
    "exception": format_raising("{}[1]", "KeyError: 1"),
    "exception_frames": format_raising("{}[1]", '  File "<stdin>", line 1\n    ...\nKeyError: 1'),
    "exception_dots": format_raising("{}[1]", "...\nKeyError: 1"),
    "exception_old_header": format_example("{}[1]", "Traceback (innermost last):\nKeyError: 1"),
    "exception_wrong_message": format_raising("{}[1]", "KeyError: 2"),
    "exception_wrong_type": format_raising("{}[1]", "LookupError: 1"),
    "exception_not_raised": format_raising("1", "KeyError: 1"),
    "exception_unexpected": format_example("{}[1]", "1"),
    "exception_under_ellipsis": format_example("print('a'); {}[1]", "a...", "+ELLIPSIS"),
    "exception_after_output": format_raising("print('a'); {}[1]", "KeyError: 1"),
    "exception_without_message": format_raising("raise ValueError", "ValueError"),
    "exception_two_lines": format_raising(r"raise ValueError('a\nb')", "ValueError: a\nb"),
    "exception_ellipsis": format_raising("int('x')", "ValueError: invalid ...", "+ELLIPSIS"),
    "exception_type_ellipsis": format_raising("int('x')", "Value...", "+ELLIPSIS"),
    "exception_module": format_raising("import struct; raise struct.error('x')", "struct.error: x"),
    "exception_module_omitted": format_raising("import decimal; raise decimal.Inexact('x')", "Inexact: x"),
    "exception_note": NOTED + format_raising("raise error", "KeyError: 1\nsee also"),
    "exception_note_omitted": NOTED + format_raising("raise error", "KeyError: 1"),
    "exception_cause": format_raising("raise KeyError(1) from OSError()", "KeyError: 1"),
    "exception_group": format_raising("raise ExceptionGroup('g', [OSError()])", "ExceptionGroup: g (1 sub-exception)"),
    "exception_indented_line": format_raising(r"raise ExceptionGroup('g\n h', [OSError()])", "ExceptionGroup: g\n h (1 sub-exception)"),
    "exception_printed": format_example("print('KeyError: 1')", "KeyError: 1"),
    "system_exit": format_raising("raise SystemExit(2)", "SystemExit: 2") + format_example("1", "1"),
    "expected_skip_test": format_raising("import unittest; raise unittest.SkipTest('x')", "unittest.case.SkipTest: x") + format_example("1", "2"),
    "detail_ignored": format_raising("{}[1]", "a.b.KeyError: other", "+IGNORE_EXCEPTION_DETAIL"),
    "detail_wrong_type": format_raising("{}[1]", "OSError: 1", "+IGNORE_EXCEPTION_DETAIL"),
    "detail_type_ellipsis": format_raising("{}[1]", "KeyError...", "+IGNORE_EXCEPTION_DETAIL +ELLIPSIS"),
    "detail_of_printed_text": format_example("print('KeyError: 1')", "KeyError: 2", "+IGNORE_EXCEPTION_DETAIL"),
    "syntax_error": format_raising("1 +", "SyntaxError: invalid syntax"),
    "syntax_error_in_eval": format_raising("eval('1 +')", "SyntaxError: invalid syntax"),
    "await_raises": format_raising("await f()", "SyntaxError: 'await' outside function"),
    "await_does_not_run": format_example("import asyncio") + format_example("await asyncio.sleep(0, 1)", "1"),
    "asyncio_run": format_example("import asyncio; asyncio.run(asyncio.sleep(0, 1))", "1"),
    "name_error": format_raising("lenn", NO_LENN),
    "import_suggestion": format_raising("zlib", "NameError: name 'zlib' is not defined. Did you forget to import 'zlib'?"),
    "attribute_suggestion": format_raising("[].apend", f"{NO_APEND}. Did you mean '.append' instead of '.apend'?"),
    "attribute_suggestion_ellipsis": format_raising("[].apend", f"{NO_APEND}. Did...", "+ELLIPSIS"),
    "wrong_suggestion": format_raising("[].apend", f"{NO_APEND}. Did you mean '.pop' instead of '.apend'?"),
    "cross_language_suggestion": format_raising("[].push", "AttributeError: 'list' object has no attribute 'push'. Did you mean '.append'?"),
    "mutable_type_suggestion": format_raising("().append", "AttributeError: 'tuple' object has no attribute 'append'. Did you mean to use a 'list' object?"),
    "keyword_suggestion": format_raising("whille True: pass", "SyntaxError: invalid syntax. Did you mean 'while'?"),
    "argument_suggestion": format_raising("''.split(max_split=1)", f"{NO_KEYWORD}. Did you mean 'maxsplit'?"),
    "module_suggestion": format_raising("import jsonn", "ModuleNotFoundError: No module named 'jsonn'. Did you mean: 'json'?"),
    "template_string": format_example("t'a{1}'.strings", "('a', '')"),
    "deferred_annotation": format_example("def f(x: Missing): pass") + format_raising("f.__annotations__", "NameError: name 'Missing' is not defined"),
    "except_without_parentheses": format_example("try: 1 / 0\nexcept KeyError, ZeroDivisionError: 2", "2"),
    "lazy_import": format_example("lazy import no_such_module") + format_example("lazy import json") + format_example("json.dumps(1)", "'1'"),
    "frozen_dict": format_example("frozendict(a=1)", "frozendict({'a': 1})"),
    "unpacking_comprehension": format_example("[*row for row in [[1], [2]]]", "[1, 2]"),
    "true_for_one": format_example("1 == 1", "1"),
    "escape_for_character": format_example("chr(233)", r"'\xe9'"),
    "text_after_blank_line": ".. code-block:: pycon\n\n   >>> 1\n   1\n\n   2\n",
    "prompt_inside_line": format_example("1", "1") + "\n* >>> 1\n  2\n",
    "address_varies": format_example("object()", "<object object at 0x1>"),
    "address_and_ellipsis": format_example("object(), object()", "(<object object at 0x1>, <object object at ...>)", "+ELLIPSIS"),
    "varies_and_ellipsis": format_example(TIMED, "took 99 ms for [1, ...] <object object at ...>", "+ELLIPSIS"),
    "suggestion_omitted": format_raising("[].apend", NO_APEND),
    "argument_suggestion_omitted": format_raising("''.split(max_split=1)", NO_KEYWORD),
    "suggestion_from_frame": format_raising("lenn", f"{NO_LENN}. Did you mean: 'len'?"),
    "exception_without_header": format_example("{}[1]", "KeyError: 1"),
    "exception_trailing_space": format_raising("raise ValueError('a ')", "ValueError: a"),
    "body_without_dots": ">>> for i in range(2):\n        print(i)\n0\n1\n",
    "listing_end": "\\begin{verbatim}\n>>> 1\n1\n\\end{verbatim}\n",
    "exercise": format_example("6 * 7", "?"),
    "future_import": format_example("from __future__ import annotations") + format_example("def f(x: int): pass") + format_example("f.__annotations__", "{'x': 'int'}"),
    "skip_test": format_example("import unittest; raise unittest.SkipTest") + format_example("1", "2"),
    "input_answer": format_example("name = input('Name? ')", "Name? Ada"),
    "input_at_eof": format_raising("input()", "EOFError: EOF when reading a line"),
    "input_replaced": format_example("input = lambda prompt: 'a'") + format_example("input('? ')", "'a'"),
    "input_patched": format_example("import builtins; old, builtins.input = input, str") + format_example("input('a')", "'a'") + format_example("builtins.input = old"),
    "stdin_replaced": format_example("import io, sys; old, sys.stdin = sys.stdin, io.StringIO('a')") + format_example("input('? ')", "? 'a'") + format_example("sys.stdin = old"),
    "ipython_prompt": "In [1]: 1\nOut[1]: 2\n",
    "other_tool_directive": ".. doctest-skip::\n\n   >>> 1\n   2\n",
}  # fmt: skip
MODULES = {
    "first_line": 'def f():\n    """>>> 1\n    1\n    >>> 2\n    2\n    """\n',
    "first_line_wrong": 'def f():\n    """>>> 1\n    2\n    """\n',
    "first_line_continued": 'def f():\n    """ >>> if 1:\n    ...     2\n    2"""\n',
    "first_line_indented_output": 'def f():\n    """>>> 1\n      1\n    """\n',
    "separate_namespaces": 'def f():\n    """\n    >>> x = 1\n    """\ndef g():\n    """\n    >>> x\n    1\n    """\n',
    "module_globals": '"""\n>>> VALUE, __name__\n(1, \'module_globals\')\n"""\nVALUE = 1\n',
    "property_docstring": 'class A:\n    @property\n    def p(self):\n        """\n        >>> 1\n        2\n        """\n',
    "test_dictionary": '__test__ = {"a": """\n>>> 1\n2\n"""}\n',
    "module_future_import": '"""\n>>> def f(x: int): pass\n>>> f.__annotations__\n{\'x\': \'int\'}\n"""\nfrom __future__ import annotations\n',
    "nested_function": 'def f():\n    def g():\n        """\n        >>> 1\n        1\n        """\n',
}
FILES = {f"{name}.txt": text for name, text in SESSIONS.items()} | {
    f"{name}.py": text for name, text in MODULES.items()
}

VARYING = "Text that `varies` matches, and an address inside an object's `<...>`, may differ."
SUGGESTION = "An exception passes with or without Python's suggestion."
DEPARTURES = {
    "true_for_one": "`True` never matches `1`.",
    "escape_for_character": r"`'\xe9'` never matches `'é'`.",
    "text_after_blank_line": "Text after a blank line fails within `.. code-block::`.",
    "prompt_inside_line": "A prompt that does not start its line fails.",
    "nested_function": "A session in a string that doctest would not find fails.",
    "address_varies": VARYING,
    "address_and_ellipsis": VARYING,
    "varies_and_ellipsis": VARYING,
    "suggestion_omitted": SUGGESTION,
    "argument_suggestion_omitted": SUGGESTION,
    "suggestion_from_frame": SUGGESTION,
    "exception_without_header": "An exception's line needs no `Traceback` header.",
    "exception_trailing_space": "Trailing whitespace in an exception's message is not compared.",
    "body_without_dots": "An indented body needs no `...` prompts.",
    "listing_end": "Output ends where its fence or listing does, and may contain blank lines inside one.",
    "exercise": "An example whose output is `?` is an exercise, which runs and is not compared.",
    "future_import": "`from __future__ import annotations` applies to later examples, as at a real prompt.",
    "skip_test": "`pytest.skip()` and `unittest.SkipTest` skip the rest of the document.",
    "input_answer": "`input()` reads what the output shows after its prompt.",
    "ipython_prompt": "IPython's sessions are compared too.",
    "other_tool_directive": "Code that another tool's directive disables does not run.",
}


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    book = write_corpus(tmp_path_factory.mktemp("doctest"), FILES, VARIES)
    reports = verify_corpus(book)
    subprocess.run(
        [sys.executable, "-c", REFERENCE, *FILES],
        cwd=book.root,
        env=ENV,
        input=b"",
        check=True,
        capture_output=True,
    )
    return reports, json.loads(book.read_text("verdicts.json"))


def test_verdicts_match_doctest(verdicts, subtests):
    reports, reference = verdicts
    for name in SESSIONS | MODULES | DEPARTURES:
        with subtests.test(name):
            assert_verdict(reports[name], reference[name], name in DEPARTURES)


FLOAT_GROUPS = [
    ["0.33", "0.333333", "0.3333333333", ".333333", "0.34", "0.35", "3.33333e-1", "3.3E-1"],
    ["1", "1.", "1.0", "1.000001", "1.0001", "+1.0", "-1.0", "1e0", "2."],
    ["0.0", "-0.0", "1e-9", "1e-7", "nan", "inf", "-inf"],
    ["1e3", "1000.001", "1999.0", "1.2.3", "1e+03"],
]
FLOAT_TEMPLATES = ["{} {}", "[{}, {}]", "[ {},  {}]", "({}+{}j)", "x={}\ny: {}.", "a{} '{}'", "{{{}: {}}}"]


def generate_float_cases(flag):
    """Yield (expected, actual, flags) with similar numbers."""
    rng = random.Random(0)
    for _ in range(5000):
        groups = rng.choices(FLOAT_GROUPS, k=2)
        templates = (
            rng.choices(FLOAT_TEMPLATES, k=2) if rng.random() < 0.2 else [rng.choice(FLOAT_TEMPLATES)] * 2
        )
        expected, actual = (template.format(*map(rng.choice, groups)) for template in templates)
        expected_end, actual_end = rng.choice([("", ""), (" a...z", " abz"), (" a...z", " a 2.5 z")])
        flags = {flag, *rng.sample(["ELLIPSIS", "NORMALIZE_WHITESPACE"], rng.randrange(3))}
        yield f"{expected}{expected_end}\n", f"{actual}{actual_end}\n", frozenset(flags)


def assert_same_float_verdicts(checker, flag):
    pass_count = 0
    for expected, actual, flags in generate_float_cases(flag):
        verdict = checker.check_output(expected, actual, sum(map(doctest.OPTIONFLAGS_BY_NAME.get, flags)))
        assert check_with_doctest(expected, actual, flags) == verdict, (expected, actual, flags)
        pass_count += verdict
    assert 100 < pass_count < 4900


def test_number_matches_pytest():
    assert "NUMBER" in _get_flag_lookup()  # This also registers the flag.
    assert_same_float_verdicts(_get_checker(), "NUMBER")


def test_float_cmp_matches_doctestplus():
    module = pytest.importorskip("pytest_doctestplus.output_checker")
    assert_same_float_verdicts(module.OutputChecker(), "FLOAT_CMP")


@pytest.mark.parametrize(
    ("expected", "is_match"),
    [
        ("... b=2.0 ...", True),
        ("... b=1.0 ...", False),  # doctestplus accepts the 1.0 of `a`.
        ("a=1.0 b=2.0 [1.0, ..., 3.0]", True),  # doctestplus rejects the space before the ellipsis.
        ("a=1.0 ... 2.0]", False),
    ],
)
def test_float_cmp_aligns_numbers_with_their_text(expected, is_match):
    actual = "a=1.0 b=2.0000001 [1.0, 2.0, 3.0]\n"
    assert check_with_doctest(f"{expected}\n", actual, frozenset({"FLOAT_CMP", "ELLIPSIS"})) == is_match


def test_departures_are_documented():
    assert_documented(DEPARTURES.values())

"""Text fences, output comments, MyST's `code-cell` and includes."""

import ast
import random

import pytest
from conftest import format_fence

from geomcli.formats.blocks.output_comments import find_comments, split_cell
from geomcli.formats.syntax.includes import find_includes, parse_literalinclude, select_rows

LIBRARY = (
    "print('first')\n# --8<-- [start:area]\n# ANCHOR: area\nprint('second')\n# ANCHOR_END: area\n"
    "# --8<-- [end:area]\ndef double(n):\n    return 2 * n\ndouble(21)\n"
)


def format_cell(code):
    return format_fence("python", code)


def get_unchecked_lines(book):
    return [item["line"] for item in book.get_chapter_reports("verify", "--all")["m"]["unchecked"]]


def test_text_fence_is_updated_only_if_it_is_the_output(book):
    text = "".join(
        format_cell("print('n =', 6 * 7)") + separator + format_fence(label, body)
        for separator, label, body in [
            ("It prints:\n\n", "text", "n = 41"),
            ("", "", "m = 40"),
            ("# Heading\n\n", "text", "n = 39"),
            ("", "text", ""),
            ("<!-- geomcli: skip -->\n", "text", "n = 38"),
        ]
    )
    book.write_page(text).verify(1, "m.md:8").update()
    assert book.read_text("m.md") == text.replace("41", "42")
    lines = get_unchecked_lines(book)
    assert {11, 15, 19, 29, 33, 41} <= set(lines)
    assert not {1, 7} & set(lines)
    book.verify(0, "1 cell compared")


def test_recorded_text_fence_fails_until_it_is_rewritten(book):
    text = format_cell("print('old words')") + format_fence("text", "old words")
    book.write_page(text + format_cell("pass") + format_fence("text", "old words")).update().verify()
    book.write_page(text).edit("m.md", "print('old words')", "print('new')\nassert 0").update(3)
    book.edit("m.md", "\nassert 0", "").verify(1, "m.md:6")
    book.edit("m.md", "print('new')", "None").update(1).verify(1).run_review("y\n")
    assert "old words" not in book.read_text("m.md")


def test_text_fence_that_varies_stays_tied_to_its_cell(book):
    text = format_cell("print('user ann is here')") + format_fence("text", "user bob is here")
    book.write_page(text, r"varies = ['user \w+']").update().edit("m.md", "here')", "gone')").verify(1)


COMMENTS = '''\
text = """
#> not a comment"""
print("unshown")
6 * 7  #> {0}
total = 6 * 7  #> {0}
for n in 1, 2:
    print(n, total)
    #> 1 {0}
    #> 2 {0}
print(total); print("\\n  indented")

#> {0}
#>
#>   indented
int("x" + str(total))
#> ValueError: invalid literal for int() with base 10: 'x{0}'
def show():
    print(1)
    #> 7
if total:
    print(2)  #> 8
    print(3)
'''


@pytest.mark.parametrize(("indentation", "line_ending"), [("", "\n"), ("> ", "\r\n")])
def test_output_comments_are_updated_by_statement(book, indentation, line_ending):
    def format_page(number):
        lines = format_cell(COMMENTS.format(number)).splitlines()
        return "".join(f"{indentation}{line}".rstrip() + line_ending for line in lines)

    book.write_page(format_page(41)).verify(1, "m.md:5", "m.md:17").update()
    assert book.read_text("m.md") == format_page(42)
    assert get_unchecked_lines(book) == [20, 22]


def test_empty_comment_is_filled_and_the_fence_has_what_the_cell_prints(book):
    code = "print('a')\n1 + 1  # =>{}\nprint('b\\nc')  # =>{}\n3"
    text = format_cell(code) + format_fence("output", "a\nb\nc\n3")
    book.write_page(text.format("", ""), 'output_comments = ["# =>"]').update().verify()
    assert book.read_text("m.md") == text.format(" 2", " b\n# => c")


@pytest.mark.parametrize(
    ("code", "status", "message"),
    [
        ("print('a')\n#> a remark", 1, "hand-written"),
        ("1 / 0\n#> KeyError: 1", 1, "type of exception"),
        ("print(1)\n#> 1\n\nprint(1 / 0)\n#> 2", 3, 'm.md", line 5'),
    ],
)
def test_comment_is_not_overwritten_unasked(book, code, status, message):
    book.write_page(format_cell(code)).assert_update_writes_nothing(status, message)


def test_myst_notebook(book):
    text = (
        format_fence("{code-cell} ipython3", "%env A=1\nnames = {'b'}\nint")
        + format_fence("output", "env: A=1\nint")
        + ":::{code-cell}\n---\ntags: [raises-exception]\nmystnb:\n  image: {width: 1}\n---\n1 / 0\n:::\n\n"
        + format_fence("{code-cell} python", ":tags: [hide-input, skip-execution]\n1 / 0")
        + format_fence("{code-cell} r", "x <- 1")
        + format_cell("only displayed")
        + format_cell("plain = 1\nint")
        + format_fence("output", "<class 'int'>")
        + format_fence("pycon", ">>> names, plain, int\n({'b'}, 1, <class 'int'>)")
        + format_fence("{code-cell}", "6 * 7\n#> 41")
    )
    assert book.write_page(text).update().read_text("m.md") == text.replace("41", "42")
    book.write_page(text + format_fence("{code-cell}", "%time plain")).verify(3, "NameError")


def test_includes_run_as_cells(book):
    text = "".join(
        format_fence(label, body) + format_fence("output", output)
        for label, body, output in [
            ("python", '--8<-- "lib/my 책.py"', "first\nsecond\n42"),
            ("python", '--8<-- "lib/a.py:area"\n1 + 1  #> 2', "second\n2"),
            ("python", "--8<--\nlib/a.py:1:1,4:4\n; missing.py\n--8<--", "first\nsecond"),
            ("python", "{{#include lib/a.py:area}}", "second"),
            ("python", "{{#include lib/a.py:1}}", "first"),
            ("{literalinclude} lib/a.py", ":start-after: end:area", "42"),
        ]
    )
    book.write({"lib/a.py": LIBRARY, "lib/my 책.py": "\ufeff" + LIBRARY.replace("\n", "\r\n")})
    book.write_page(text).lock().verify()
    book.edit("lib/a.py", "2 * n", "n / 0").verify(3, 'a.py", line 8', "m.md:49")
    book.write_page(format_fence("{code-cell}", ":load: lib/a.py")).verify(3, "ZeroDivisionError")
    book.write_page(format_cell('--8<-- "gone.py"')).verify(3, "m.md:2", "does not exist")


def test_quarto_inline_code_and_includes_are_listed(book):
    text = "It is `{python} x`.\n\n{{< include _a.qmd >}}\n\n{{{< include b >}}} and `{python}`\n\n"
    assert get_unchecked_lines(book.write_page(text + format_cell("1\n#> 1"))) == [1, 3]


def test_segments_preserve_the_statements_of_any_cell():
    generator = random.Random(0)
    fragments = [
        *("x = 1", "x", "x; x", "x;", "f(", ")", "'''", "if x:", "    x", "def f():", "@f", "x = \\", "%ls"),
        *("", "#> 1", "#>", "    #> 2", "x  #> 3", ")  #> 4", "# remark", "'#> é'  #> 5", "\f", "\0"),
    ]
    split_count = 0
    for _ in range(5000):
        texts = generator.choices(fragments, k=generator.randint(1, 6))
        comments = find_comments(texts, ["#>"])
        segments = split_cell(texts, comments, has_fence=False)
        used = [comment for segment in segments for comment in segment.comments]
        assert len(used) == len(set(used))
        for segment in split_cell(texts, comments, has_fence=True):
            ast.parse(segment.source)
        if segments:
            split_count += 1
            sources = [segment.source.removesuffix("pass\n") for segment in segments]
            assert ast.dump(ast.parse("".join(sources))) == ast.dump(ast.parse("\n".join(texts) + "\n"))
    assert split_count > 100


def test_any_include_selects_existing_rows_or_raises_value_error():
    generator = random.Random(0)
    lines = LIBRARY.splitlines()
    selected_count = 0
    for _ in range(3000):
        selector = "".join(generator.choices([":", ":", ",", "-", "0", "2", "7", "99", "area", "²"], k=3))
        try:
            texts = [generator.choice(['--8<-- "a.py:%s"', "{{#include a.py:%s}}"]) % selector]
            includes = [include for _, include in find_includes(texts)]
            if generator.random() < 0.3:
                includes = [parse_literalinclude("a.py", {"lines": selector})]
            rows = select_rows(includes[0], lines)
        except ValueError as error:
            assert str(error).startswith("has ")
            continue
        selected_count += 1
        assert rows and set(rows) <= set(range(len(lines)))
    assert selected_count > 100


def test_prose_cites_a_text_fence_only_if_it_is_an_output(book):
    text = format_cell("print('mean', 3.958)\nprint('sum', 71.25)") + format_fence(
        "text", "mean 3.958\nsum 71.25"
    )
    other = format_cell("pass") + format_fence("text", "ratio 6.125")
    book.write_page(f"{text}The mean is 3.958 and the sum 71.25.\n\n{other}Not 6.125.\n").update().verify()
    assert "6.125" not in book.read_text("geomcli.lock")
    book.edit("m.md", "3.958)", "4.125)").verify(1, "m.md:7").update(1, "m.md:11").verify(1)
    book.edit("m.md", "is 3.958", "is 4.125").lock().verify()


def test_text_fence_that_is_not_the_output_may_be_a_quotation(book):
    text = format_cell("1\n#> 1") + format_fence("text", "the mean gap between primes is 3.958")
    book.write_page(text, '[chapters.a]\nscript = "a.py"\ntext = ["m.md"]')
    book.write({"a.py": "print('the mean gap between primes is', 3.958)"}).update().verify()
    assert book.edit("a.py", "3.958", "4.125").update().verify().read_text("m.md") == text.replace(
        "3.958", "4.125"
    )

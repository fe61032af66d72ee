import random
import re
import subprocess
import sys
from textwrap import indent

import pytest
from conftest import format_fence, scale_chapter_count
from markdown_it import MarkdownIt


def format_cell(code, output=None, label="output"):
    return f"```python\n{code}\n```\n\n" + ("" if output is None else f"```{label}\n{output}```\n\n")


def test_cells_share_a_namespace_and_echo_like_a_notebook(book):
    text = (
        format_cell("x = 2")
        + format_cell("print('a  ')\nx * 3", "a\n6  \n\n")
        + format_cell("x;", "")
        + format_cell("'é'", "'é'\n")
    )
    text += format_cell("import os\nos.system('echo child');", "child\n") + format_cell(
        "x", "wrong\n", "output skip"
    )
    text += (
        "```python skip\n1 / 0\n```\n"
        + format_cell("#| eval: false\n1 / 0")
        + format_cell("print(9)")
        + "# Heading\n```output skip\nstray\n```\n"
    )
    text += format_cell("lenn", "Traceback\nNameError: name 'lenn' is not defined\n", "error")
    counts = book.write_page(text).get_chapter_reports("verify", "m")["m"]["counts"]
    assert counts.pop("unchecked") == 4
    assert counts == {"compared_cells": 5, "unchecked_cells": 3, "skipped_cells": 2, "stray_fences": 0}
    assert book.run("run", "m").stdout.decode() == "a  \n6\n'é'\nchild\n2\n9\n"


def test_fences_are_parsed_as_in_commonmark(book):
    hidden = (
        "````markdown\n"
        + format_cell("1 / 0")
        + "````\n\n    ```python\n    1 / 0\n    ```\n\n<!--\n"
        + format_cell("1 / 0")
        + "-->\n"
    )
    visible = (
        "- ```py\n  1\n  ```\n  ```output\n  0\n  ```\n\n> ~~~{python}\n> 2\n> ~~~\n> ~~~output\n> 0\n> ~~~\n"
    )
    differences = book.write_page(visible + "\n" + hidden).get_chapter_reports("verify", "m", status=1)["m"][
        "differences"
    ]
    assert [(d["line"], d["expected"], d["actual"]) for d in differences] == [(5, "0", "1"), (12, "0", "2")]


@pytest.mark.parametrize("code", ["x = 1\nx / 0", "x = 1\nx +* 2", "import sys\nsys.exit(0)"])
def test_an_exception_is_an_error_at_its_line_and_later_cells_run(book, code):
    text = "Prose.\n" + format_cell(code) + format_cell("3", "4\n")
    chapter = book.write_page(text).get_chapter_reports("update", "m", status=3)["m"]
    assert (chapter["errors"][0]["line"], chapter["differences"][0]["line"]) == (4, 12)
    assert "line 4" in chapter["errors"][0]["details"]
    assert "worker" not in chapter["errors"][0]["details"]
    assert book.read_bytes("m.md").decode() == text


def test_a_cell_that_exits_the_process_is_an_error(book):
    book.write_page(
        format_cell("1", "1\n") + format_cell("import os\nos._exit(0)") + format_cell("2", "2\n")
    ).run("verify", "m", status=3)


def test_a_run_that_compared_nothing_fails(book):
    assert (
        "Nothing was compared"
        in book.write_page(format_cell("print(1)")).run("verify", "--all", status=1).text
    )


def test_update_keeps_the_frames_of_an_error(book):
    book.write_page(format_cell("{}[1]", "Traceback, abridged\nKeyError: 2\n", "error")).run("update", "m")
    assert book.read_bytes("m.md").decode() == format_cell(
        "{}[1]", "Traceback, abridged\nKeyError: 1\n", "error"
    )


@pytest.mark.parametrize(
    "text",
    [
        format_cell("# your code here", "the solution\n"),
        format_cell("1", "KeyError: 1\n", "error"),
        format_cell("1") + "```output\n2\n\nThe rest of the chapter.\n",
        format_cell("1") + "```output\n2\n\nProse.\n\n" + format_cell("3"),
        format_cell("import random\nrandom.random()", "0.5\n"),
    ],
)
def test_update_reports_what_it_must_not_overwrite(book, text):
    assert "m.md:" in book.write_page(text).run("update", "m", status=1).text
    assert book.read_bytes("m.md").decode() == text


def test_an_edit_saved_during_update_is_kept(book):
    text = format_cell(
        f"with open({str(book.root / 'm.md')!r}, 'a') as file:\n    file.write('edit')\n1", "0\n"
    )
    assert "changed while" in book.write_page(text).run("update", "m", status=3).text
    assert book.read_bytes("m.md").decode() == text + "edit" * 2


@pytest.mark.parametrize("encoding", ["cp949", "utf-16"])
def test_a_non_utf8_encoding_is_reported(book, encoding):
    text = ("서론\n" + format_cell("1", "0\n")).encode(encoding)
    assert "save it as UTF-8" in book.write_page(text).run("update", "m", status=3).text
    assert book.read_bytes("m.md") == text


def test_invalid_bytes_are_compared_but_only_utf8_is_written(book):
    book.write_page(
        format_cell(r"import os; os.write(1, b'\xff\0\x1b a\n');", "")
    ).assert_update_writes_nothing(1, "not UTF-8")
    book.write({"m.md": book.read_bytes("m.md").replace(b"output\n", b"output\n\xff\0\x1b a\n")}).verify()
    book.write({"m.md": book.read_bytes("m.md").replace(b"\xff", b"\xfe")}).verify(1)


CONTAINERS = [
    ("", ""),
    ("  ", "  "),
    ("> ", "> "),
    (">", ">"),
    ("- ", "  "),
    ("10. ", "    "),
    ("> - ", ">   "),
    ("- > ", "  > "),
    ("-\t", "\t"),
]
LINES = [
    "1",
    "  indented",
    "\ttab",
    "```",
    "`````x",
    "~~~",
    "> q",
    "- item",
    "# h",
    "",
    "한글",
    "<div>",
    "a\u2028b",
    "\x0c",
]


def generate_page(rng):
    parts, outputs = [], []
    for _ in range(rng.randint(1, 5)):
        outputs.append("".join(f"{line}\n" for line in [*rng.choices(LINES, k=rng.randint(0, 4)), "end"]))
        for info, body in (
            (rng.choice(["python", "py"]), [f"print(end={outputs[-1]!r})"]),
            ("output", ["old"] * rng.randint(0, 2)),
        ):
            first, rest = rng.choice(CONTAINERS)
            fence = rng.choice(["```", "````", "~~~"])
            parts += [
                first + fence + info,
                *(rest + line for line in body),
                rest + fence,
                "",
                "Prose é  " if info == "output" else "<!-- é -->",
                "",
            ]
    return rng.choice(["", "\ufeff"]) + rng.choice(["\n", "\r\n", "\r"]).join(
        parts[: -rng.randint(1, 3)]
    ), outputs


def split_page(data):
    """Return the lines other_lines the output fences and the fences' contents, using the full parser."""
    fences = [t for t in MarkdownIt().parse(data.decode("utf-8-sig")) if t.info == "output"]
    fence_rows = {row for fence in fences for row in range(*fence.map)}
    other_lines = [line for row, line in enumerate(data.splitlines(keepends=True)) if row not in fence_rows]
    return other_lines, [fence.content for fence in fences]


def test_update_then_verify_passes_and_other_lines_are_unchanged(book):
    rng = random.Random(0)
    documents = {f"{number}.md": generate_page(rng) for number in range(scale_chapter_count(80))}
    book.write(
        {
            "chapters.toml": '[chapters.m]\nmarkdown = "*.md"',
            **{name: text for name, (text, _) in documents.items()},
        }
    )
    book.force_update().verify()
    for name, (text, outputs) in documents.items():
        assert split_page(book.read_bytes(name)) == (split_page(text.encode())[0], outputs)


CELL, WRONG_OUTPUT = format_fence("python", "print(6 * 7)"), format_fence("output", "41")


@pytest.mark.parametrize(
    "text",
    [
        format_fence("python3", "print(6 * 7)") + WRONG_OUTPUT,
        format_fence("{#answer .python}", "print(6 * 7)") + format_fence("{.output}", "41"),
        format_fence("python title='we skip it' name=skip", "print(6 * 7)") + WRONG_OUTPUT,
        '??? tip "Try"\n' + indent(CELL + WRONG_OUTPUT, "    "),
        '=== "One"\n\n    !!! note\n\n' + indent(CELL + WRONG_OUTPUT, "\t\t") + '=== "Two"\n\n    Text.\n',
        "`````{tab-set}\n````{tab-item} One\n" + CELL + WRONG_OUTPUT + "````\n`````\n",
        "Term\n:   Its meaning.\n\n" + indent(CELL + WRONG_OUTPUT, "    "),
        ":::{note}\n" + CELL + WRONG_OUTPUT + ":::\n",
        '<div class="a">\n' + CELL + "</div>\n<details>\n" + WRONG_OUTPUT + "</details>\n",
        "> 1. Text\n>\n" + indent(CELL + WRONG_OUTPUT, ">    ", lambda _: True),
    ],
)
def test_cells_are_found_in_every_dialect(book, text):
    assert book.write_page(text).verify(1, "+ 42").update().read_text("m.md") == text.replace("41", "42")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (CELL + "Output\n------\n\n" + WRONG_OUTPUT, 8, "A heading separates"),
        (format_fence("pyton", "print(6 * 7)") + WRONG_OUTPUT, 5, "`pyton` fence at line 1"),
        (format_fence("{{python}}", "print(6 * 7)") + WRONG_OUTPUT, 5, "only `python` fences"),
        (CELL + format_fence("outptu", "41"), 5, "meant to be `output`"),
        (CELL + format_fence("text output", "41"), 5, "meant to be `output`"),
        (CELL + format_fence("output", "42") + format_fence("eror", "KeyError"), 9, "meant to be `output`"),
        (CELL + indent(WRONG_OUTPUT, "    "), 5, "indented too far"),
        (CELL + indent(WRONG_OUTPUT, "\t"), 5, "indented too far"),
        (CELL + indent(WRONG_OUTPUT, "\u3000"), 5, "other characters"),
        (CELL + "Output: " + WRONG_OUTPUT, 5, "not parse this as a fence"),
        (CELL + format_fence("python output", "41"), 5, "meant to be `output`"),
        (
            format_fence("python", "1 / 0")
            + format_fence("error", "total 9\nZeroDivisionError: division by zero"),
            6,
            "not part of",
        ),
        (CELL + "``output\n41\n``\n", 5, "three backticks"),
        (CELL + "<!-- a note\n\n" + WRONG_OUTPUT, 7, "in an unclosed comment"),
        ("```sh\nls\n``\n\n" + WRONG_OUTPUT, 5, "opens at line 1"),
        (CELL + format_fence("output", "42") + "And:\n\n" + WRONG_OUTPUT, 11, "already contain all"),
        (format_fence("text", ">>> 6 * 7\n41"), 1, "session"),
    ],
)
def test_an_output_that_nothing_checks_fails_at_its_line(book, text, line, cause):
    (difference,) = book.write_page(text).get_chapter_reports("verify", "m", status=1)["m"]["differences"]
    assert (difference["kind"], difference["line"]) == ("unread", line)
    assert cause in difference["cause"]
    book.assert_update_writes_nothing()


def test_marks_and_missing_outputs_are_listed_as_unchecked(book):
    text = "<!-- geomcli: skip -->\n\n" + format_fence("python", "1 / 0") + WRONG_OUTPUT
    text += format_fence("python", "# geomcli unchecked\nx = 2") + WRONG_OUTPUT
    text += "% geomcli: skip\n" + WRONG_OUTPUT.replace("output", "error") + format_fence("python", "x + 1")
    text += format_fence("python", "x") + format_fence("output", "2") + "Write `<!-- geomcli: word -->`.\n"
    unchecked = book.write_page(text).get_chapter_reports("verify", "m")["m"]["unchecked"]
    assert [item["line"] for item in unchecked] == [3, 7, 11, 16, 21, 25]
    assert "m.md:25: not compared: the cell has no" in book.run("verify", "m", "--unchecked").text


@pytest.mark.parametrize(
    "text",
    [
        "<!-- geomcli: skipp -->\n",
        "<!-- geomcli: skip -->\nProse.\n\n",
        "<!-- geomcli: skip --> Prose.\n",
        "See <!-- geomcli: skip --> this.\n",
        "    <!-- geomcli: skip -->\n\n",
        "<!-- geomcli: skip -->\n" + format_fence("sh", "ls"),
        "<!-- geomcli: abridged -->\n",
        "[//]: # (geomcli: skip)\n",
        "{/* geomcli: skip */}\n",
        format_fence("python", "x = 1  # geomcli: skip"),
        format_fence("python", "x = 1\n# geomcli: skip"),
    ],
)
def test_an_invalid_mark_prevents_the_file_from_running(book, text):
    book.write_page(text + format_fence("python", "open('harm', 'w')")).assert_update_writes_nothing(
        3, "m.md:", "nothing in this file ran"
    )


@pytest.mark.parametrize(
    "text",
    [
        format_fence("{python}", "# | eval: False  # slow\n1 / 0"),
        format_fence("{python, eval=FALSE}", "1 / 0"),
        format_fence("{python}", "#| label: a\n#| error: true\n1 / 0"),
        "---\nexecute: {eval: false}\n---\n" + format_fence("{python}", "1 / 0"),
        "---\nformat:\n  html:\n    execute:\n      error: true\n---\n" + format_fence("{python}", "1 / 0"),
    ],
)
def test_quarto_options_apply_and_a_cell_overrides_them(book, text):
    text += format_fence("{python}", "#| eval: true\n6 * 7") + WRONG_OUTPUT
    book.write_document("markdown", "m.qmd", text).verify(1, "+ 42")


def test_a_quarto_project_sets_options_too(book):
    book.write_document("markdown", "part/m.qmd", format_fence("{python}", "1 / 0") + CELL + WRONG_OUTPUT)
    book.verify(3).write({"_quarto.yml": "execute:\n  error: true\n"}).verify(1)


TWO_LINES = "import json\nraise json.JSONDecodeError('bad\\nworse', '', 0)"
FRAMES = 'Traceback (most recent call last):\n  File "<stdin>", line 1, in <module>\n'


@pytest.mark.parametrize(
    ("expected", "status"),
    [
        ("JSONDecodeError: bad\nworse: line 1 column 1 (char 0)", 0),
        (FRAMES + "json.decoder.JSONDecodeError: bad\nworse: line 1 column 1 (char 0)", 0),
        ("other.JSONDecodeError: bad\nworse: line 1 column 1 (char 0)", 1),
        ("JSONDecodeError: good\nworse: line 1 column 1 (char 0)", 1),
        ("KeyError: 1\nJSONDecodeError: bad\nworse: line 1 column 1 (char 0)", 1),
        ("JSONDecodeError: bad", 1),
    ],
)
def test_an_exception_is_its_type_and_whole_message(book, expected, status):
    book.write_page(format_fence("python", TWO_LINES) + format_fence("error", expected)).verify(status)


def test_notes_and_the_members_of_a_group_count(book):
    code = "e = KeyError(1)\ne.add_note('a note')\nraise ExceptionGroup('two', [e, ExceptionGroup('in', [OSError()])])"
    traceback = book.write_scripts(a=code).get_chapter_reports("verify", "a", status=3)["a"]["errors"][0][
        "details"
    ]
    for expected in traceback.rstrip(), "":
        book.write_page(format_fence("python", code) + format_fence("error", expected)).update().verify()
        book.edit("m.md", "'a note'", "'no note'").verify(1).update().edit(
            "m.md", "OSError()", "EOFError()"
        ).verify(1)


def test_update_completes_a_last_line_and_never_changes_a_type(book):
    book.write_page(
        format_fence("python", TWO_LINES) + format_fence("error", "worse: line 1 column 1 (char 0)")
    ).update()
    assert "```error\njson.decoder.JSONDecodeError: bad\nworse: line" in book.read_text("m.md")
    book.edit("m.md", "import json", "import jsno").assert_update_writes_nothing(1, "another exception")


def test_the_earlier_exceptions_of_a_chain_count(book):
    code = "try:\n    {}['old']\nexcept KeyError as error:\n    raise ValueError(1) from error"
    traceback = book.write_scripts(a=code).get_chapter_reports("verify", "a", status=3)["a"]["errors"][0][
        "details"
    ]
    book.write_page(format_fence("python", code) + format_fence("error", traceback.rstrip())).verify()
    book.write_page(
        format_fence("python", code.replace("old", "new")) + format_fence("error", traceback.rstrip())
    ).verify(1, "'new'")


def test_output_and_an_error_are_both_compared(book):
    text = (
        format_fence("python", "print(1)\n{}[2]")
        + format_fence("output", "3")
        + format_fence("error", "KeyError: 4")
    )
    assert book.write_page(text).update().read_text("m.md") == text.replace("3", "1").replace("4", "2")


def test_split_output_passes_together_and_is_never_rewritten(book):
    text = (
        format_fence("python", "print('1\\n\\n2\\n3')")
        + format_fence("output", "1")
        + "Then\n\n"
        + format_fence("output", "2\n3")
    )
    book.write_page(text).verify().edit("m.md", "n3", "n4").assert_update_writes_nothing(1, "split over")


def test_output_includes_child_processes_and_applies_carriage_returns(book):
    code = "import os\nprint('a', end='')\nos.system('echo b')\nprint('10%\\r99%\\r')"
    book.write_page(format_fence("python", code) + format_fence("output", "ab\n5%\r99%")).verify()


@pytest.mark.parametrize(
    ("between", "expected", "is_rewritten"),
    [
        ("", "words", False),
        ("Text.\n\n", "-1.5", True),
        ("Text.\n\n", "", True),
        ("Text.\n\n", "words", False),
        ("", "4\n...", False),
        ("", "[4, ..., 2]", False),
        ("", "42\n\n결과는 다음과 같다\n", False),
    ],
)
def test_update_rewrites_only_an_unambiguous_output_fence(book, between, expected, is_rewritten):
    book.write_page(CELL + between + format_fence("output", expected))
    if is_rewritten:
        assert book.update().read_text("m.md") == CELL + between + format_fence("output", "42")
    else:
        book.assert_update_writes_nothing(1, "geomcli review")


def test_an_abridged_output_must_match_around_the_ellipses(book):
    text = (
        format_fence("python", "print(*range(50), sep='\\n')")
        + "<!-- geomcli: abridged -->\n"
        + format_fence("output", "0\n...\n7\n...\n49")
    )
    book.write_page(text).verify().edit("m.md", "\n7\n", "\n77\n").assert_update_writes_nothing(
        1, "is abridged"
    )


def test_after_an_exception_later_failures_are_brief(book):
    book.write_page(format_fence("python", "x = 1 / 0") + format_fence("python", "x") + CELL + WRONG_OUTPUT)
    text = book.run("verify", "m", status=3).text
    assert "  m.md:6: the cell raised NameError: name 'x' is not defined\n  m.md:14: differs\n" in text
    assert book.run("verify", "m", "--full", status=3).text.count("Traceback") == 2


def test_setup_output_is_discarded_and_cells_may_await(book):
    text = (
        format_fence("python", "1 / 0")
        + format_fence("python live", "await asyncio.sleep(0, 7)")
        + format_fence("output", "7")
    )
    book.write_page(text, 'setup = "import asyncio; print(1)"\ncells = "live"').verify()
    assert book.run("m").stdout == b"7\n"


def test_a_fence_that_quotes_another_chapter_is_checked_against_it(book):
    line = "the lab found 34 clusters in all"
    book.write_page(
        CELL + format_fence("output", "42") + format_fence("output", line),
        '[chapters.lab]\nscript = "lab.py"\ntext = ["m.md"]',
    )
    book.write({"lab.py": f"print({line!r})"}).update().verify().edit("m.md", "34", "35").verify(1, "m.md:10")


def generate_malformed_page(rng):
    """Return a page with stale outputs, and one or two delimiters deleted, shortened or indented."""
    lines = []
    for number in range(rng.randint(2, 4)):
        marker, prefix = rng.choice(["```", "```", "````", "~~~"]), rng.choice(["", "", "", "> "])
        blocks = [("python", f"print('new {number}')"), ("output", "old")]
        blocks += rng.sample(
            [("", f"PROSE listing {number}"), ("sh", f"PROSE command {number}")], rng.randint(0, 2)
        )
        for label, body in blocks:
            lines += [prefix + line for line in (marker + label, body, marker, "")]
            if label != "python":
                lines += [prefix + rng.choice([f"## PROSE {number}", f"PROSE {number} took a week."]), ""]
    rows = [row for row, line in enumerate(lines) if re.match("(> )?(```|~~~)", line)]
    for row in rng.sample(rows, rng.randint(1, 2)):
        line = lines[row]
        lines[row] = rng.choice(
            [None, re.sub("[`~]", "", line, count=1), re.sub("(?=[`~])", "    ", line, count=1)]
        )
    return "".join(f"{line}\n" for line in lines if line is not None)


def test_update_preserves_the_prose_of_a_malformed_page(book):
    rng = random.Random(1)
    pages = {
        f"{number}.md": generate_malformed_page(rng).replace("old", "new 77")
        for number in range(scale_chapter_count(400))
    }
    book.write({"chapters.toml": '[chapters.m]\nmarkdown = "*.md"', **pages}).run("update", "--all", status=3)
    for name, text in pages.items():
        assert re.sub(r"(?m)^(> )?new \d$", r"\1new 77", book.read_text(name)) == text
    assert any(book.read_text(name) != text for name, text in pages.items())


@pytest.mark.parametrize(
    "block",
    [
        format_fence("{code-block} pycon", ":caption: Adding\n\n>>> 1 + 1\n3"),
        format_fence("console", "$ python\n>>> 1 + 1\n3"),
        format_fence("", "Python 3\n>>> 1 + 1\n3"),
        format_fence("testcode", "print(1 + 1)") + format_fence("testoutput", "3"),
        "> >>> 1 + 1\n> 3\n",
        "    $ python\n    >>> 1 + 1\n    3\n",
        "Try this: ```pycon\n",
        ":::{code-block} pycon\n>>> 1 + 1\n3\n:::\n",
    ],
)
def test_an_expected_output_in_an_unsupported_form_fails(book, block):
    book.write_page(format_cell("1", "1\n") + block).verify(1, "nothing checks this")


def test_a_session_that_is_only_shown_as_source_passes(book):
    book.write_page(
        format_cell("1", "1\n") + format_fence("markdown", "Type:\n\n    >>> 1 + 1") + "<!--\n>>> 2\n-->\n"
    ).verify()


@pytest.mark.parametrize("note", ["  # (1)!", " ← the sum", " ❶", " \\label{sum}", "\n--snip--"])
def test_an_annotation_in_a_fence_is_not_erased(book, note):
    book.write_page(format_cell("3", f"2{note}\n")).assert_update_writes_nothing(1, "hand-written")


def test_an_unclosed_fence_is_reported_with_the_error_that_it_causes(book):
    book.write_page("```python\nprint(1)\n\n```output\n1\n```\n").verify(3, "Is that one closed?")


def test_only_pythons_own_suggestions_are_dropped(book):
    book.write_page(
        format_cell("raise ValueError('No. Did you mean a?')", "ValueError: No. Did you mean b?\n", "error")
    ).verify(1)


@pytest.mark.parametrize("session", [">>> 1\n1\n>>>\n99", ">>> chr(233)\n'\\xe9'"])
def test_false_passes_of_doctest_fail(book, session):
    book.write_page(format_fence("pycon", session)).verify(1)


def test_a_lone_surrogate_in_a_message_is_escaped_as_in_python(book):
    book.write_page(
        format_cell("raise ValueError(chr(0xd83d))", "ValueError: x\n", "error")
    ).get_chapter_reports("verify", "m", status=1)
    assert "ValueError: \\ud83d" in book.force_update().verify().read_text("m.md")


@pytest.mark.parametrize("before", ["", format_fence("python", "f()")])
def test_a_marked_output_is_not_rewritten_as_a_quotation(book, before):
    page = "<!-- geomcli: skip -->\n" + before + format_fence("output", "the value here is 1")
    book.write_page(page, '[chapters.a]\nscript = "a.py"\ntext = ["m.md"]')
    book.write({"a.py": "print('the value here is 2')", "golden/a.txt": "the value here is 1\n"})
    assert book.update(1, "stale quotation").read_text("m.md") == page


def test_a_page_of_plain_cells_imports_no_session_or_sphinx_code(book):
    code = (
        "import sys; from types import SimpleNamespace; from geomcli.formats import parse_document;"
        "chapter = SimpleNamespace(kind='markdown', source='m.md', expected_path='m.md', cwd='.', setup='', output_comments=['#>'], cells='',"
        "shell=False, sources=());"
        "assert parse_document(chapter).snapshots; print(*sys.modules)"
    )
    book.write_page(CELL + WRONG_OUTPUT)
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=book.root, text=True).split()
    names = {name.rpartition(".")[2] for name in modules if name.startswith(("geomcli.formats", "doctest"))}
    assert "code_cell" in names
    assert not names & {"doctest", "session", "examples", "sphinx", "testcode", "myst", "rst", "text"}

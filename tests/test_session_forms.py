"""IPython sessions, sessions in HTML, answers to `input()`, and the flags for floats."""

import html
import json
import random
from textwrap import indent

import pytest
from conftest import create_virtualenv, format_fence

HEADER = "Traceback (most recent call last):\n"
IPYTHON_TRACEBACK = f"""\
{"-" * 75}
KeyError                                  Traceback (most recent call last)
Cell In[1], line 1
----> 1 {{}}[6 * 7]

KeyError: 41"""
# In these documents, every 41 is a stale 42.
IPYTHON = f"""\
In [1]: x = 6
   ...: print(x * 7)
   ...: x * 7
41
Out[1]: 41

In [2]: _ + Out[1] - _1;

In [3]: for i in range(2):
   ...:     i
   ...:

# A comment between inputs.
In [4]: {{3, 20, 100}}, int, x * 7
Out[4]: ({{3, 20, 100}}, int, 41)

In [5]: ["a" * 40, "b" * 40, x * 7]
Out[5]:
['{"a" * 40}',
 '{"b" * 40}',
 41]

In [6]: _

Out[6]: ['{"a" * 40}',
         '{"b" * 40}',
         41]

In [7]: {{}}[6 * 7]
{IPYTHON_TRACEBACK}

In [8]: print(x * 7); {{}}[6 * 7]
41
{IPYTHON_TRACEBACK}

In [9]: 1 +
  Cell In[9], line 1
    1 +
       ^
SyntaxError: invalid syntax

In [10]: import json; json.loads("")
JSONDecodeError: Expecting value: line 1 column 1 (char 0)

In [11]: print("a\\n\\nb ", end=""); int(input("? ")) * 7
a

b ? 6
Out[11]: 41

In [12]:
"""
SHORT_IPYTHON = "In [1]: 6 * 7\nOut[1]: 41"
INPUTS = f"""\
>>> int(input("Width: ")) * int(input("Height: "))
Width: 6
Height: 7
41
>>> print("Enter two numbers."); int(input()) * int(input())
Enter two numbers.
6
7
41
>>> print("> 1"); print("> ", end=""); int(input()) * 7
> 1
> 6
41
>>> input("Name? "), input(), input("Menu\\n> "), 6 * 7
Name?
<BLANKLINE>
Menu
> a: b
('', '', 'a: b', 41)
>>> {{}}[int(input("Key? ")) * 7]
Key? 6
{HEADER}  ...
KeyError: 41
>>> input
<built-in function input>
"""


def write_documents(book, documents):
    config = "".join(
        f'[chapters.d{index}]\n{"markdown" if name.endswith(".md") else "sessions"} = "{name}"\n'
        for index, name in enumerate(documents)
    )
    return book.write({"chapters.toml": config, **documents})


def assert_updates_stale_numbers(book, documents):
    reports = write_documents(book, documents).get_chapter_reports("verify", "--all", status=1)
    assert [report for report in reports.values() if report["errors"] or not report["differences"]] == []
    book.update().verify()
    for name, text in documents.items():
        assert book.read_text(name) == text.replace("41", "42")


def list_unchecked_lines(book):
    reports = book.get_chapter_reports("verify", "--all", "--unchecked")
    return [[item["line"] for item in report["unchecked"]] for report in reports.values()]


def test_ipython_session_is_updated_in_every_syntax(book):
    labels = "ipython", "ipython3", "python", "pycon", "text", ""
    documents = {
        "a.md": "".join(format_fence(label, SHORT_IPYTHON) for label in labels)
        + indent(SHORT_IPYTHON, "    "),
        "b.md": indent(format_fence("ipython", IPYTHON), "> ", bool).replace("\n", "\r\n"),
        "a.rst": f".. code-block:: ipython\n\n{indent(IPYTHON, '   ')}\nSo::\n\n{indent(SHORT_IPYTHON, '  ')}\n",
        "a.tex": f"\\begin{{verbatim}}\n{IPYTHON}\\end{{verbatim}}\n",
        "a.adoc": f"[source,ipython]\n----\n{SHORT_IPYTHON}\n----\n",
        "a.html": f"<pre>{SHORT_IPYTHON}</pre>",
        "a.txt": f"{SHORT_IPYTHON}\n\n>>> int\n<class 'int'>\n",
        "a.py": f'"""Example:\n{SHORT_IPYTHON}\n\n>>> x = 1\n"""\n',
    }
    assert_updates_stale_numbers(book, documents)


def test_update_adds_the_value_with_its_prompt(book):
    book.write_page(format_fence("ipython", "In [7]: 1\n\nIn [8]: ['a' * 80, 1]")).update().verify()
    expected = f"In [7]: 1\nOut[7]: 1\n\nIn [8]: ['a' * 80, 1]\nOut[8]:\n['{'a' * 80}',\n 1]"
    assert book.read_text("m.md") == format_fence("ipython", expected)


def test_ipython_output_of_the_wrong_kind_fails(book):
    sessions = [
        "In [1]: print(1)\nOut[1]: 1",
        "In [1]: 1\n1",
        "In [1]: 1;\nOut[1]: 1",
        f"In [1]: 1\n{IPYTHON_TRACEBACK}",
        f"In [1]: print(1); {{}}[41]\n2\n{IPYTHON_TRACEBACK}",
    ]
    book.write_page("".join(format_fence("ipython", session) for session in sessions))
    differences = book.get_chapter_reports("verify", "--all", status=1)["m"]["differences"]
    assert {difference["line"] for difference in differences} == {3, 8, 13, 23, 28}


def test_ipython_output_that_a_blank_line_truncates_is_never_rewritten(book):
    text = f"In [1]: {{}}[41]\n{IPYTHON_TRACEBACK}\n\nIn [2]: 1\n\nOut[2]: 1\n"
    book.write_document("sessions", "a.txt", text).verify(1, "Put the session in a code block")
    assert book.force_update(1).read_text("a.txt") == text


def test_values_use_repr_without_ipython(book, tmp_path):
    create_virtualenv(tmp_path / "venv")
    python = next((tmp_path / "venv").glob("[bS]*/python*"))
    book.write_page(format_fence("ipython", "In [1]: int\nOut[1]: <class 'int'>"))
    book.write(
        {"chapters.toml": f"[book]\npython = {json.dumps(str(python))}\n{book.read_text('chapters.toml')}"}
    )
    book.verify()


def test_inputs_that_do_not_run_are_listed(book):
    magics = "In [1]: %timeit 1\n5 ns\nIn [2]: a = !ls\nIn [3]: len?\nIn [4]: cd ..\nIn [5]: 7 % 4  # why?\nOut[5]: 3"
    failing = format_fence("ipython", "In [1]: 1 / 0\nOut[1]: 3")
    documents = {
        "a.md": format_fence("ipython", magics),
        "b.md": f"<!-- geomcli: skip -->\n{failing}<!-- geomcli: unchecked -->\n{failing}",
        "a.rst": "Text\n\n.. ipython::\n\n   In [1]: 1 / 0\n\n   In [2]: 1\n\nIn [3]: x = 1\n",
        "b.rst": "So::\n\n   In [1]: 1\n   Out[1]: 1\n\n   # geomcli: skip\n   # Fails.\n   In [2]: 1 / 0\n",
    }
    assert list_unchecked_lines(write_documents(book, documents)) == [[2, 4, 5, 6], [2, 9], [3], [8]]


def test_html_session_is_updated(book):
    session = "&gt;&gt;&gt; print('&lt;a&gt; &amp;\\n'); 6 * 7\n&#60;a> &amp;\n\n41"
    elements = (
        f"<pre>{session}</pre>\n\n"
        f'<div class="x"><PRE class="y"><code class="language-pycon">{session}\n</code></PRE></div>\n\n'
        "<pre>\n>>> 6 * 7\n41\n</pre><pre><b>>>></b> 6 * 7\n41</pre>\n\n"
        "<!-- geomcli: skip -->\n<pre>>>> 1 / 0</pre>\n\n"
        "<!-- <pre>>>> 1 / 0</pre> -->\n<script>'<pre>>>> 1 / 0</pre>'</script>\n\n"
        "<pre>def f():\n    '''\n    >>> 1 / 0\n    '''</pre>\n\n"
    )
    cell = format_fence("python", "6 * 7") + "<pre>a</pre>\n\n" + format_fence("output", "41")
    documents = {
        "a.html": "\ufeff" + elements.replace("\n", "\r\n"),
        "a.md": elements + cell + "Write `<pre>>>> 1 / 0</pre>`.\n",
        "b.md": "- " + indent(elements, "  ")[2:] + indent(elements, "> ", bool),
    }
    assert_updates_stale_numbers(book, documents)


def test_update_escapes_html(book):
    rng = random.Random(0)
    fragments = ["<", ">", "&", "&lt;", "</pre>", "<!--", "<br>", "&nbsp;", "\xa0", "'", '"', "한", " "]
    outputs = ["a" + "".join(rng.choices(fragments, k=5)) for _ in range(40)]
    sources = [html.escape(f">>> print({output!r})") for output in outputs]
    book.write_document("sessions", "a.html", "".join(f"<pre>{source}</pre>" for source in sources))
    assert book.update().verify().read_text("a.html") == "".join(
        f"<pre>{source}\n{html.escape(output, quote=False)}</pre>"
        for source, output in zip(sources, outputs, strict=True)
    )


def test_highlighted_output_is_left_to_review(book):
    text = '<pre><span class="gp">&gt;&gt;&gt; </span>6 * 7\n<span class="go">42</span>\n</pre>\n'
    book.write_page(text).verify().edit("m.md", "42", "41").assert_update_writes_nothing(1, "HTML markup")
    assert "</span>6 * 7\n42\n</pre>" in book.run_review("y\n").verify().read_text("m.md")


@pytest.mark.parametrize(
    "text",
    ["<pre><b>>>> 6 * 7\n41</b></pre>\n", "<pre>>>> 6 * 7<br>41</pre>\n", "So <pre>>>> 6 * 7\n41</pre>\n"],
)
def test_markup_that_spans_lines_is_never_rewritten(book, text):
    assert book.write_page(text).force_update(1).read_text("m.md") == text


def test_input_reads_the_stored_answers(book):
    assert_updates_stale_numbers(book, {"a.txt": INPUTS})


def test_update_keeps_the_answer_when_the_prompt_changes(book):
    text = ">>> print(end=''); int(input('Age? ')) * 7\nAge? 6\n42\n"
    book.write_document("sessions", "a.txt", text).update()
    book.edit("a.txt", "'Age? '", "'Years: '").verify(1).update().edit("a.txt", "end=''", "1").update()
    assert book.read_text("a.txt") == ">>> print(1); int(input('Years: ')) * 7\n1\nYears: 6\n42\n"


@pytest.mark.parametrize("output", ["", "Who: a: b\n"])
def test_input_without_a_clear_answer_is_an_error(book, output):
    book.write_document("sessions", "a.txt", f">>> name = input('Name? ')\n{output}")
    book.assert_update_writes_nothing(3, "shows no answer to input() after the prompt 'Name? '")


@pytest.mark.parametrize("flag", ["FLOAT_CMP", "NUMBER"])
def test_float_outside_the_tolerance_is_left_to_review(book, flag):
    book.write_document("sessions", "a.txt", ">>> 1 / 3\n0.333333\n", f'flags = ["{flag}"]').verify()
    book.edit("a.txt", "1 / 3", "2 / 3").assert_update_writes_nothing(1, f"even under +{flag}")

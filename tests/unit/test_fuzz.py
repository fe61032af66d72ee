"""Parsing mutated input returns a document or raises UsageError, and never hangs.

Each test tries a thousand inputs. `FUZZ_SECONDS=600` continues for that much CPU time.
"""

import contextlib
import faulthandler
import os
import random
import sys
import time
from textwrap import indent

import pytest

from geomcli.core.errors import UsageError
from geomcli.core.lock import Lock
from geomcli.core.source_text import SourceFile
from geomcli.formats import parse_document
from geomcli.pipeline.prose.phase import ProsePhase
from geomcli.pipeline.sources.checker import CheckedDocument, SourceChecker
from geomcli.pipeline.sources.findings import diagnose_document
from geomcli.pipeline.sources.library import DocumentSources
from geomcli.prose.mentions import build_bindings
from geomcli.storage.lockfile import format_lock

TIMEOUT_SECONDS = 20  # for one input
TRACEBACK = "Traceback (most recent call last):"
SESSION = f"""\
>>> x = 1
>>> for i in range(2):
...     print(i)
0
1
>>> 1 / 0  # doctest: +ELLIPSIS
{TRACEBACK}
  File "<stdin>", line 1
ZeroDivisionError: division by zero
>>> x
?
"""
INDENTED = indent(SESSION, "    ")
IPYTHON = f"""\
In [1]: for i in range(2):
   ...:     input()
a
Out[1]:
1

In [2]: %time 1
In [3]: 1 / 0
a
{"-" * 75}
ZeroDivisionError   {TRACEBACK}

ZeroDivisionError: division by zero
"""
HTML = f'<!-- geomcli: skip -->\n<pre>{SESSION}</pre>\n<div><pre><code class="language-pycon"><b>&gt;</b>>> 1<br>1\n</code></pre>\n'
DOCUMENTS = {
    "a.html": f"{HTML}<script>1</script><pre>\n{IPYTHON}</pre>",
    "c.md": f"{HTML}\n{indent(HTML, '> ')}\nSo <pre>>>> 1\n1</pre>\n\n```ipython\n{IPYTHON}```\n",
    "c.rst": f".. ipython::\n\n   In [1]: 1\n\n.. code:: ipython\n\n{indent(IPYTHON, '   ')}\n{IPYTHON}",
    "a.rst": f"T\n===\n\n.. geomcli: skip\n\nSee::\n\n{INDENTED}\n.. doctest::\n    :options: +ELLIPSIS\n\n{INDENTED}",
    "b.rst": ".. testsetup:: *\n\n   x = 1\n\n.. skip: next\n\n.. testcode:: a, b\n   :skipif: x\n\n   print(x)\n\n"
    f".. testoutput:: a\n   :options: +ELLIPSIS,\n      +SKIP\n\n   1\n\n.. doctest-requires:: os\n\n{INDENTED}",
    "b.md": "% skip: start\n:::{testcode} a\n:skipif: x\n\nprint(1)\n:::\n% skip: end\n\n- ```{testoutput} a\n  ---\n  hide:\n  ---\n  1\n  ```\n\n"
    f"```{{eval-rst}}\n.. doctest::\n    :pyversion: > 3\n\n{INDENTED}```\n",
    "a.tex": f"% geomcli: abridged\n\\begin{{alltt}}\n{SESSION}\\end{{alltt}}\n\\begin{{minted}}{{pycon}}\n{SESSION}1\\end{{minted}}\n",
    "a.py": f'"""\n{SESSION}"""\ndef f():\n    r"""x\n{INDENTED}    """\ny = """\n# geomcli: skip\n>>> 1\n"""\n',
    "a.adoc": f"// geomcli: skip\n[source]\n----\n{SESSION}----\n\n{SESSION}",
    "a.md": f"<!-- geomcli: skip -->\n```pycon\n{SESSION}```\n\n- a\n\n  ```python\n  # geomcli: unchecked\n  1\n  ```\n"
    f"  ```output\n  1\n  ```\n\n{indent(SESSION, '>     ')}\n```python\n1 / 0\n```\n```error\n{TRACEBACK}\nKeyError\n```\n",
}
SPECIAL_STRINGS = [
    *"\n\r\t\x0c\x00\ufeff\u2028\x85\udc80한\\\"' :,=[]{}+-?",
    "\r\n",
    "\n\n",
    "    ",
    "> ",
    "\\\n",
]
SESSION_FRAGMENTS = [
    *SPECIAL_STRINGS,
    *[">>> ", ">>>", "... ", "...", '"""', "'''", "```", "~~~", "----", "::", "# doctest: ", "<BLANKLINE>"],
    *[
        "In [1]: ",
        "Out[1]:",
        "   ...: ",
        "<pre>",
        "</pre>",
        "<code>",
        "<pre a='",
        "<!--",
        "&#10;",
        "&#" + "9" * 5000,
    ],
    *[
        TRACEBACK,
        "\\begin{verbatim}",
        "\\end{verbatim}",
        "[escapechar=",
        ":skipif:",
        'f"',
        "\\N{DASH}",
        "\\x",
    ],
]
MARK_FRAGMENTS = [
    *SPECIAL_STRINGS,
    *["skip", "abridged", "unchecked", "<!--", "-->", "skip " * 300, " " * 3000],
    *(
        f"{prefix}geomcli{colon}"
        for prefix in ("<!-- ", "% ", ".. ", "// ", "# ", "")
        for colon in (": ", " ")
    ),
]
LOCK_FRAGMENTS = [
    *SPECIAL_STRINGS,
    *[
        "<<<<<<< a\n",
        "=======\n",
        ">>>>>>> b\n",
        "[prose.x]\n",
        "lines = [1]\n",
        "ignore = 1\n",
        "true",
        "nan",
    ],
    *["1979-05-27", "1e999", "e999", "9" * 5000, "[" * 2000, "\\u0000", "\\ud800", "«", "../", "−", ",000"],
]


def mutate_text(rng, text, fragments, target):
    for _ in range(rng.choice([1, 1, 2, 3, 6])):
        offset = rng.randrange(len(text) + 1)
        if rng.random() < 0.6:
            offset = max(text.find(target, offset), 0) + rng.choice([0, 1, rng.randrange(24)])
        start = rng.randrange(len(text) + 1)
        inserted = rng.choice(
            [rng.choice(fragments), rng.choice(fragments), "", text[start : start + rng.randrange(60)]]
        )
        text = text[:offset] + inserted + text[offset + rng.choice([0, 0, 0, 1, 4, 40]) :]
    return text


def run_fuzzer(parse, samples, fragments, target):
    rng, end = random.Random(0), time.process_time() + float(os.environ.get("FUZZ_SECONDS", "0"))
    input_count = accepted_count = 0
    try:
        while input_count < 1000 or time.process_time() < end:
            name = rng.choice(list(samples))
            text = mutate_text(rng, samples[name], fragments, target)
            faulthandler.dump_traceback_later(TIMEOUT_SECONDS, exit=True, file=sys.__stderr__)
            input_count += 1
            with contextlib.suppress(UsageError):
                parse(name, text)
                accepted_count += 1
    finally:
        faulthandler.cancel_dump_traceback_later()
        print(f"{input_count:,} inputs, {accepted_count:,} accepted. The last: {text!a:.2000}")
    assert 0 < accepted_count < input_count


@pytest.mark.filterwarnings("ignore")  # Mutated Python has invalid escapes.
@pytest.mark.parametrize(
    ("fragments", "target"),
    [(SESSION_FRAGMENTS, "\n"), (MARK_FRAGMENTS, "geomcli")],
    ids=["sessions", "marks"],
)
def test_mutated_document(stub_book, fragments, target):
    chapters = {}
    for name, text in DOCUMENTS.items():
        (chapters[name],) = (
            stub_book.write_document("markdown" if name.endswith(".md") else "sessions", name, text)
            .load_config()
            .chapters
        )
        assert parse_document(chapters[name]).program.steps
    run_fuzzer(
        lambda name, text: parse_document(chapters[name], SourceFile(chapters[name].source, text)),
        DOCUMENTS,
        fragments,
        target,
    )


LOCK = """\
version = 1

[prose."t.md"]
"0.606" = { lines = { a = ["x 0.6056", "y 1,200 60.56%"] }, count = 2 }
"2020" = { ignore = true }
"the sum of it is 1" = { lines = { gone = ["the sum of it is 1"] } }

[outputs]
"m.md" = ["0123456789ab"]
"""


def test_mutated_lock(stub_book):
    prose = "It is 0.606 in 2020. So the sum of it is 1.\n"
    stub_book.write_scripts('text = ["t.md"]', a="").write({"t.md": prose, "golden/a.txt": "x 0.5512\n"})
    config = stub_book.load_config()

    def check_prose(name, text):
        stub_book.write({name: text.encode(errors="surrogateescape")})
        format_lock(Lock(build_bindings(ProsePhase(config).create_checker(config.chapters).list_mentions())))

    run_fuzzer(check_prose, {"geomcli.lock": LOCK}, LOCK_FRAGMENTS, '"')


LISTING_DOCUMENTS = {
    "b.md": 'See [a.py:1-2](a.py#L1-L2), lines 1, 2 of `a.py`.\n\nListing 1: a.py\n\n```python title="a.py"\nx = 1 # <1>\n'
    '...\nz = 3\n```\n\n<!-- geomcli: source a.py -->\n```\n--8<-- "a.py:1:2"\n```\n\n    # a.py\n    y = 9\n',
    "b.rst": ".. literalinclude:: a.py\n   :lines: 1-2,3\n\na.py 1~2행::\n\n  # a.py\n  x = 1\n  z = 3\n",
    "b.tex": "\\lstinputlisting[linerange={1-2}]{a.py}\n\\begin{minted}{c}\nx = 1\ny\n\\end{minted}\n\\caption{a.py}\n",
    "b.adoc": ".a.py\n[source]\n----\nx = 1\n\ny = 3 <1>\n----\ninclude::a.py[lines=1..2]\n",
}


def test_mutated_listings_and_references(stub_book):
    stub_book.write_scripts('text = ["b.*"]', a="x = 1\ny = 2\nz = 3\n").write(LISTING_DOCUMENTS)
    book = stub_book.load_config()
    checker = SourceChecker(book)

    def check_document(name, text):
        stub_book.write({name: text.encode(errors="replace")})
        path = os.path.join(book.root, name)
        sources = DocumentSources(checker.library, path, checker.list_source_sets(path))
        document = checker.check_document(CheckedDocument(path, name, "a"), sources)
        list(diagnose_document(document, requires_bindings=True))

    fragments = [*SESSION_FRAGMENTS, *MARK_FRAGMENTS, "a.py", ":0", "9" * 30, "행", " <1>", "lines "]
    run_fuzzer(check_document, LISTING_DOCUMENTS, fragments, "a.py")

"""Notebooks, with nbclient running them in a real kernel as the reference."""

import copy
import json
import random
import sys

import pytest
from conftest import (
    create_virtualenv,
    dedent_source,
    import_native_module,
    needs_linux,
    needs_posix,
    scale_chapter_count,
)
from notebooks import (
    execute_in_kernel,
    format_notebook,
    make_cell,
    make_display,
    make_error,
    make_result,
    make_stream,
)

KERNEL_SOURCES = [
    "import numpy as np, pandas as pd, sympy\nimport matplotlib.pyplot as plt",
    "np.arange(40).reshape(2, 20) / 3",
    "pd.DataFrame(np.arange(120).reshape(3, 40) * 1001)",
    "x = sympy.Symbol('x')\nsympy.integrate(sympy.exp(-x**2), x)",
    "plt.plot([1, 2])",
    "%matplotlib inline\nplt.figure()\nprint('before')\nplt.plot([1])\nplt.show()\nprint('after')",
    "print('a', end='')\ndisplay({3, 1, 2}, type(1))\nprint('b')\n{'k' * 50: list(range(30))}",
    "_.keys(), len(In) > 3, __name__",
    "name = 'world'\n!echo hello $name",
    "lines = !echo one\nlines",
    "%%time\nprint(6 * 7)",
    "%timeit -n2 -r2 print('timed')\nprint('rest')",
    "%%capture caught\nprint(1)",
    "%precision 2\ncaught.stdout, 1 / 3",
    "import asyncio\nawait asyncio.sleep(0, 'awaited')",
    "print('first')\n{}['key']",
    "def broken(:",
    "from IPython.display import Markdown, clear_output\nprint('gone')\nclear_output(wait=True)\nMarkdown('**1**')",
    "handle = display(1, display_id=True)",
    "handle.update(2)",
    "import sys\nprint('10%\\r99%')\nprint('note', file=sys.stderr)\nobject()",
    "import ipywidgets\n_ = ipywidgets.interact(lambda n: print(n), n=3)\nprint('outside')",
    "len?",
    "import helper\nhelper.VALUE",
]


def write_notebook(book, *cells, extra=""):
    return book.write_document("notebook", "a.ipynb", format_notebook(*cells), extra)


def read_outputs(book, name="a.ipynb"):
    return [cell["outputs"] for cell in json.loads(book.read_text(name))["cells"]]


@pytest.fixture(scope="module")
def executed_notebook(tmp_path_factory):
    directory = tmp_path_factory.mktemp("kernel")
    (directory / "helper.py").write_text("VALUE = 3")
    cells = [
        make_cell(execution.source, *execution.outputs)
        for execution in execute_in_kernel(directory, KERNEL_SOURCES)
    ]
    return import_native_module("nbformat").from_dict(json.loads(format_notebook(*cells)))


def perturb_output(output):
    """Change a compared part of `output`. Return False if it has none."""
    if output.get("name") == "stdout" and "per loop" not in output.text and "timed" not in output.text:
        output.text = "stale " + output.text.replace("\r9", "\r8")
    elif output.output_type == "error":
        output.evalue = "stale"
    elif "text/markdown" in output.get("data", ()):
        output.data["text/markdown"] = "stale"
    elif "data" in output and not any(
        "png" in media_type or "widget" in media_type for media_type in output.data
    ):
        output.data["text/plain"] = "stale"
    else:
        return False
    return True


needs_unix_socket = pytest.mark.skipif(
    sys.platform == "win32", reason="The reference kernel is reached over a Unix socket."
)


@needs_unix_socket
@pytest.mark.parametrize("mode", ["warm", "fresh"])
def test_each_cell_gets_the_kernels_verdict(book, executed_notebook, mode):
    stale = copy.deepcopy(executed_notebook)
    perturbed_numbers = [
        number
        for number, code_cell in enumerate(stale.cells, 1)
        if any(map(perturb_output, code_cell.outputs))
    ]
    book.write({"chapters.toml": '[chapters.n]\nnotebook = "part/*.ipynb"', "part/helper.py": "VALUE = 3"})
    book.write({"part/true.ipynb": json.dumps(executed_notebook), "part/stale.ipynb": json.dumps(stale)})
    chapters = book.get_chapter_reports("verify", "--all", *["--fresh"][: mode == "fresh"], status=1)
    assert (chapters["n/true"]["status"], chapters["n/true"]["started"]) == ("match", mode)
    assert (
        sorted({diagnostic["cell"] for diagnostic in chapters["n/stale"]["differences"]}) == perturbed_numbers
    )
    assert len(perturbed_numbers) >= 17


SOURCE_TEMPLATES = [
    "print('é 한', {n})",
    "{n}",
    "print({n}); display([{n}]); 'a\\nb'",
    "import sys; print({n}, flush=True); print('e', file=sys.stderr); print(1)",
    "from IPython.display import HTML; HTML('<b>{n}</b>')",
    "x = {n}\nx",
]
STORED_OUTPUTS = [
    make_stream("old\n"),
    make_stream("e\n", "stderr"),
    make_result("0"),
    make_result("0", text_html=["<i>"]),
]
JSON_STYLES = [
    {},
    {"indent": 2},
    {"indent": "\t"},
    {"indent": None},
    {"indent": None, "separators": (",", ":")},
    {"ensure_ascii": True},
]


def test_update_changes_only_outputs_and_then_verify_passes(book):
    rng = random.Random(0)
    originals = {}
    for number in range(scale_chapter_count(12)):
        cells = [
            make_cell(
                rng.choice(SOURCE_TEMPLATES).format(n=n), *rng.choices(STORED_OUTPUTS, k=rng.randint(0, 3))
            )
            for n in range(8)
        ]
        cells.insert(2, {"cell_type": "markdown", "metadata": {}, "source": 'é "outputs": []'})
        originals[f"{number}.ipynb"] = (
            cells,
            JSON_STYLES[number % len(JSON_STYLES)],
            rng.choice(["\n", "\r\n"]),
        )
    book.write(
        {
            name: format_notebook(*cells, **style).replace("\n", line_ending)
            for name, (cells, style, line_ending) in originals.items()
        }
    )
    book.write({"chapters.toml": '[chapters.n]\nnotebook = "*.ipynb"'}).force_update().verify()
    for name, (cells, style, line_ending) in originals.items():
        new = json.loads(book.read_text(name))["cells"]
        merged = [
            old | {"outputs": updated["outputs"]} if "outputs" in old else old
            for old, updated in zip(cells, new, strict=True)
        ]
        assert book.read_text(name) == format_notebook(*merged, **style).replace("\n", line_ending)
        assert book.read_text(name).count("stderr") == format_notebook(*cells).count("stderr")
    for name in originals:
        import_native_module("nbformat").validate(json.loads(book.read_text(name)))


def test_difference_reports_line_and_cell_number(book):
    write_notebook(
        book,
        make_cell("1", make_result("1")),
        make_cell("print('a\\nb')", make_stream("a\n"), make_stream("STALE\n")),
    )
    line = next(n for n, text in enumerate(book.read_text("a.ipynb").split("\n"), 1) if "STALE" in text)
    book.verify(1, f"a.ipynb:{line} (cell 2)")
    assert book.run("m").stdout == b"1\na\nb\n"


def test_update_refreshes_other_media_types_and_keeps_masked_text(book):
    source = dedent_source("""
        class A:
            def __repr__(self): return f"<A at {id(self):#x}>, plainly"
            def _repr_html_(self): return "<p>new</p>"
        A()
    """)
    timing = "CPU times: user 1 µs, sys: 0 ns, total: 1 µs\nWall time: 2 µs\n"
    stored_result = make_result("<A at 0x1>, plainly", text_html=["<p>old</p>"])
    write_notebook(
        book, make_cell(source, stored_result), make_cell("%%time\nprint(42)", make_stream("42\n" + timing))
    ).assert_update_writes_nothing(0)
    book.edit("a.ipynb", "print(42)", "print(43)").update().verify()
    assert read_outputs(book) == [
        [make_result("<A at 0x1>, plainly", text_html=["<p>new</p>"])],
        [make_stream("43\n" + timing)],
    ]


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        (make_cell("1", make_result("<Figure>", image_png="AAAA")), "no longer produces"),
        (make_cell("{}[1]", make_error("IndexError", "1")), "exception type"),
        (make_cell("1", make_error("KeyError", "1")), "exception type"),
        (make_cell("import os; os.urandom(9)", make_result("1")), "UNSTABLE"),
    ],
)
def test_update_rejects_unfixable_and_unstable_outputs(book, stored, message):
    write_notebook(book, stored).assert_update_writes_nothing(1, message)


def test_unchecked_cells_are_listed(book):
    write_notebook(
        book,
        make_cell("!{sys.executable} -m pip install nothing\nprint(1)", make_stream("Installed\n1\n")),
        make_cell("%conda install nothing", make_stream("Done\n")),
        make_cell("1 / 0", tags=["nbval-skip"]),
        make_cell("# geomcli: unchecked\n1", make_result("2")),
        make_cell("print('new')", execution_count=None),
        make_cell("1 / 0", tags=["raises-exception"]),
        {"cell_type": "markdown", "metadata": {}, "source": "Text.\n\n<!-- geomcli: skip -->"},
        make_cell("1 / 0"),
        extra='setup = "import sys"',
    ).assert_update_writes_nothing(0)
    unchecked = book.get_chapter_reports("verify", "m")["m"]["unchecked"]
    assert sorted(item["cell"] for item in unchecked) == [1, 2, 3, 4, 5, 8]
    book.edit("a.ipynb", "print(1)", "print(2)").verify(1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            format_notebook(make_cell("1")).replace(' "metadata": {},\n "nb', '<<<<<<< HEAD\n "nb'),
            "a.ipynb:13: contains a merge conflict",
        ),
        ('{"nbformat": 3, "worksheets": []}', "has nbformat 3"),
        ("[1]", "not a notebook"),
        ("", "not valid JSON"),
        (
            '{"nbformat": 4, "cells": [{"cell_type": "code", "source": "", "outputs": [1]}]}',
            "invalid cell 1",
        ),
        ('{"nbformat": 4, "cells": [], "metadata": {"language_info": {"name": "R"}}}', "kernel language 'R'"),
        (
            format_notebook(make_cell("input()")),
            "(cell 1): the cell raised IPython.core.error.StdinNotImplementedError: input() requires",
        ),
        (format_notebook(make_cell("1"), make_cell("%debug")), "%debug requires interactive input"),
        (format_notebook(make_cell("%nothing")), "`%nothing` not found"),
        (
            format_notebook(make_cell("import os; os._exit(0)"), make_cell("1", make_result("1"))),
            "ended its process",
        ),
    ],
    ids=range(10),
)
def test_invalid_notebook_is_reported_and_not_modified(book, text, message):
    book.write_document("notebook", "a.ipynb", text).assert_update_writes_nothing(3, message)


def test_notebook_under_script_key_is_rejected(book):
    book.write_document("script", "a.ipynb", format_notebook()).verify(2, "belongs under `notebook`")


def test_missing_ipython_is_reported_in_one_line(book):
    create_virtualenv(book.root / ".venv")
    (diagnostic,) = write_notebook(book, make_cell("1", make_result("1"))).get_chapter_reports(
        "verify", "m", status=3
    )["m"]["errors"]
    assert diagnostic["details"].count("\n") == 1
    assert "geomcli[notebooks]" in diagnostic["details"]


@pytest.mark.parametrize(
    ("source", "stored"),
    [
        (
            "class A:\n    def _repr_html_(self): return '<b>2</b>'\nA()",
            make_result("<__main__.A at 0x1>", text_html=["<b>1</b>"]),
        ),
        (
            "display({'text/markdown': '2'}, raw=True)",
            {"data": {"text/markdown": "1"}, "metadata": {}, "output_type": "display_data"},
        ),
    ],
)
def test_rich_text_is_compared_if_plain_text_is_missing_or_a_default_repr(book, source, stored):
    book.write_document("notebook", "a.ipynb", format_notebook(make_cell(source, stored))).verify(
        1, "DIFFERS"
    ).update().verify()


def test_styled_table_is_compared_without_its_random_id(book):
    table = (
        "class A:\n    def _repr_html_(self): return f'<p id=T_{urandom(3).hex()[:5]}>\\n<b id=T_abcde>2</b>'"
    )
    stored = make_result("<__main__.A at 0x1>", text_html=["<p id=T_00000>\n", "<b id=T_00000>1</b>"])
    book.write_document(
        "notebook", "a.ipynb", format_notebook(make_cell(f"from os import urandom\n{table}\nA()", stored))
    )
    assert "T_00000" not in book.update().verify().read_text("a.ipynb")


def test_update_keeps_an_uncompared_image_that_would_lose_a_media_type(book):
    stored = make_display("image/png", "application/pdf")
    cells = (
        make_cell("display({'image/png': 'BBBB'}, raw=True)", stored),
        make_cell("print(2)", make_stream("1\n")),
    )
    book.write_document("notebook", "a.ipynb", format_notebook(*cells), "compare_figures = false").update(
        0, "application/pdf", "Rerun it in Jupyter"
    )
    assert json.loads(book.read_text("a.ipynb"))["cells"][0]["outputs"] == [stored]


def test_update_keeps_output_metadata_and_traceback_frames(book):
    image_cell = make_cell(
        "display({'image/png': 'BBBB'}, raw=True)", make_display("image/png", alt="A line")
    )
    error_cell = make_cell(
        "raise ValueError(2)", make_error("ValueError", "1") | {"traceback": ["frame", "ValueError: 1"]}
    )
    book.write_document(
        "notebook", "a.ipynb", format_notebook(image_cell, error_cell), "compare_figures = false"
    ).update()
    (image,), (exception,) = (cell["outputs"] for cell in json.loads(book.read_text("a.ipynb"))["cells"])
    assert (image["data"], image["metadata"]) == ({"image/png": "BBBB"}, {"alt": "A line"})
    assert exception["traceback"] == ["frame", "ValueError: 2"]


def test_nan_is_serialized_as_in_jupyter(book):
    display = {"data": {"application/json": ["nan"]}, "metadata": {}, "output_type": "display_data"}
    cells = (
        make_cell("display({'application/json': [float('nan')]}, raw=True)", display),
        make_cell("2", make_result("1")),
    )
    assert read_outputs(write_notebook(book, *cells).update())[0] == [display]


def test_lone_surrogate_is_reported_and_stored_as_an_escape(book):
    write_notebook(book, make_cell("raise ValueError(chr(0xd83d))", make_error("ValueError", "x")))
    assert (
        book.get_chapter_reports("verify", "m", status=1)["m"]["differences"][0]["actual"]
        == "ValueError: \\ud83d"
    )
    book.update().verify()


def test_only_markdown_cells_are_prose_under_the_text_key(book):
    prose = {
        "cell_type": "markdown",
        "metadata": {},
        "source": ["So 0.123.\n", "\n", "the mean gap between is 42\n"],
    }
    book.write_scripts('text = ["t.ipynb"]', a="print('acc 0.1234\\nthe mean gap between is 42')")
    book.write({"t.ipynb": format_notebook(prose, make_cell("rate = 0.1234"))}).update()
    before = book.read_text("t.ipynb")
    book.edit("a.py", "0.1234", "0.5678").edit("a.py", "42", "57").update(1).run_review("y\n").verify()
    assert book.read_text("t.ipynb") == before.replace("So 0.123", "So 0.568").replace("42", "57")


@pytest.mark.parametrize("comment", ["#| eval: false", "# NBVAL_SKIP"])
def test_skip_comment_of_another_tool_disables_the_cell(book, comment):
    write_notebook(book, make_cell(f"{comment}\n1 / 0"), make_cell("1", make_result("1"))).verify(
        0, "1 skipped"
    )


def make_front_matter(options, cell_type="raw"):
    return {"cell_type": cell_type, "metadata": {}, "source": f"---\nexecute:\n  {options}\n---"}


@pytest.mark.parametrize(
    ("front_matter", "skipped_numbers"),
    [
        (make_front_matter("eval: false"), [2, 4, 5]),
        (make_front_matter("eval: false", "markdown"), [2, 4, 5]),
        (make_front_matter("enabled: false"), [2, 3, 4, 5]),
        (make_front_matter("eval: true"), [5]),
    ],
)
def test_quarto_front_matter_disables_cells(book, front_matter, skipped_numbers):
    sources = ["0", "#| echo: false\n#| eval: true\n0", "pass\n#| eval: true\n0", "#| eval: false\n0"]
    write_notebook(book, front_matter, *(make_cell(source, make_result("1")) for source in sources))
    report = book.get_chapter_reports("verify", "m", status=1)["m"]
    assert [item["cell"] for item in report["unchecked"]] == skipped_numbers
    assert all("Quarto" in item["reason"] for item in report["unchecked"])
    assert {difference["cell"] for difference in report["differences"]} == {2, 3, 4, 5} - {*skipped_numbers}


def test_invalid_front_matter_is_an_error(book):
    write_notebook(book, make_front_matter("eval: [false"), make_cell("1", make_result("1"))).verify(
        3, "YAML"
    )


def test_skip_reason_names_the_directive(book):
    cells = make_cell("# geomcli: skip"), make_cell("# NBVAL_SKIP"), make_cell("0", tags=["skip-execution"])
    write_notebook(book, *cells, make_cell("1", make_result("1")))
    unchecked = book.get_chapter_reports("verify", "m")["m"]["unchecked"]
    assert [item["reason"].split("`")[1] for item in unchecked] == [
        "geomcli: skip",
        "NBVAL_SKIP",
        "skip-execution",
    ]


def test_tolerated_exception_is_named_if_it_replaces_the_output(book):
    write_notebook(book, make_cell("1 / 0", make_stream("old\n"), tags=["raises-exception"]))
    book.assert_update_writes_nothing(1, "raised ZeroDivisionError")


@needs_posix
@pytest.mark.parametrize(
    ("stored_text", "expected_pairs"),
    [
        ("old\n", [("old", "a"), (None, "b")]),
        ("x\ny\nz\n", [("x", "a"), ("y", "b"), ("z", None)]),
        ("x\nb\n", [("x", "a")]),
    ],
)
def test_exit_status_is_not_reported_as_output(book, stored_text, expected_pairs):
    write_notebook(book, make_cell("!echo a; echo b; exit 3", make_stream(stored_text)))
    differences = book.get_chapter_reports("verify", "m", status=1)["m"]["differences"]
    assert [(item["expected"], item["actual"]) for item in differences] == expected_pairs
    book.verify(1, "exited with status 3")


def test_kernel_magics_are_registered(book):
    stored = make_cell("x = 1\n%store x", make_stream("Stored 'x' (int)\n"))
    write_notebook(book, stored, make_cell("%autosave 60", make_stream("Autosaving every 60 seconds\n")))
    book.run("verify", "m", env={"IPYTHONDIR": str(book.root.parent / "ipython")})


def test_nbval_directives_are_parsed_as_in_nbval(book):
    stale = make_stream("1\n")
    write_notebook(
        book,
        make_cell("# NBVAL_IGNORE_OUTPUT\nprint(2)", stale),
        make_cell("if True:\n    ## PYTEST_VALIDATE_IGNORE_OUTPUT \n    print(2)", stale),
        make_cell("print(2)", stale, tags=["pytest-validate-ignore-output"]),
        make_cell("#NBVAL_RAISES_EXCEPTION\n1 / 0"),
        make_cell("1 / 0\n  # NBVAL_SKIP"),
        make_cell("# NBVAL_CHECK_OUTPUT\nprint(2)", stale, tags=["nbval-ignore-output"]),
        make_cell("# NBVAL_IGNORE_OUTPUT\n# NBVAL_CHECK_OUTPUT\nprint(2)", stale),
        make_cell("print(2)  # NBVAL_IGNORE_OUTPUT", stale),
        make_cell("# NBVAL_SKIP is not used here\nprint(2)", stale),
    )
    differences = book.get_chapter_reports("verify", "m", status=1)["m"]["differences"]
    assert [difference["cell"] for difference in differences] == [6, 7, 8, 9]


@pytest.mark.parametrize(
    "source", ["import pytest\npytest.skip('no GPU')", "import unittest\nraise unittest.SkipTest('no GPU')"]
)
def test_skip_exception_skips_the_remaining_cells(book, source):
    write_notebook(
        book,
        make_cell("1", make_result("1")),
        make_cell(source),
        make_cell("open('ran', 'w').close()", make_stream("1\n")),
    )
    unchecked = book.assert_update_writes_nothing(0).get_chapter_reports("verify", "m")["m"]["unchecked"]
    assert [item["cell"] for item in unchecked] == [2, 3]
    assert "no GPU" in unchecked[0]["reason"]


def test_suggestion_is_optional_and_update_keeps_it(book):
    message = "f() got an unexpected keyword argument 'siz'"
    outputs = [
        [make_error("TypeError", message)],
        [make_error("TypeError", f"{message}. Did you mean 'size'?")],
        [make_error("NameError", "name 'prin' is not defined. Did you mean: 'print'?")],
    ]
    sources = ["def f(size): pass\nf(siz=1)", "f(siz=1)", "prin"]
    cells = [make_cell(source, *stored) for source, stored in zip(sources, outputs, strict=True)]
    write_notebook(book, *cells, make_cell("2", make_result("2"))).verify()
    assert read_outputs(book.edit("a.ipynb", '"2"\n   ]', '"3"\n   ]').update()) == [
        *outputs,
        [make_result("3")],
    ]


@needs_posix
def test_update_does_not_record_a_failed_shell_command(book):
    sources = [
        "!cat missing.csv",
        "%cat missing.csv",
        "lines = !cat missing.csv\nprint(lines)",
        "%%sh --no-raise-error\necho partial\nexit 1",
        "%%script missing-interpreter\n1",
    ]
    cells = [make_cell(source, make_stream("1,2\n")) for source in sources]
    write_notebook(book, *cells, make_cell("!echo new", make_stream("old\n")))
    book.update(1, "`cat missing.csv` exited with status 1", "status 127")
    assert read_outputs(book) == [[make_stream("1,2\n")]] * len(sources) + [[make_stream("new\n")]]


def test_update_keeps_an_exception_that_is_stored_as_stderr(book):
    stored = make_stream("UsageError: Line magic function `%old` not found.\n", "stderr")
    write_notebook(book, make_cell("%new", stored)).assert_update_writes_nothing(
        1, "stored as standard error"
    )


def test_cells_after_exit_do_not_pass(book):
    write_notebook(book, make_cell("exit()"), make_cell("1", make_result("1"))).verify(3, "ended its process")


def test_unencodable_text_does_not_raise(book):
    write_notebook(book, make_cell("print(chr(0xd83d))", make_stream("\\ud83d\n"))).verify()


@needs_linux
@pytest.mark.parametrize(
    "statement", ["import asyncio; asyncio.run(asyncio.sleep(0))", "import sys; sys.stdout.buffer"]
)
def test_preloaded_library_sees_the_kernels_loop_and_streams(book, tmp_path, statement):
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages/library.py").write_text(statement)
    write_notebook(
        book, make_cell("import library"), extra=f'env = {{ PYTHONPATH = "{tmp_path}/site-packages" }}'
    )
    book.verify(3, "the cell raised")


@pytest.mark.parametrize("options", [[], ["--fresh"]])
def test_recursion_depth_does_not_exceed_the_kernels(book, options):
    definition = make_cell("def recurse(n):\n    return n and recurse(n - 1)\nrecurse(960)", make_result("0"))
    write_notebook(book, definition, make_cell("recurse(978)"))
    errors = book.get_chapter_reports("verify", "m", *options, status=3)["m"]["errors"]
    assert [(item["cell"], "RecursionError" in item["message"]) for item in errors] == [(2, True)]

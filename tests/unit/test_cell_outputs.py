"""Comparison of a notebook cell's outputs, the locations of mismatches, and merging by `update`."""

import json

import pytest
from notebooks import format_notebook, make_cell, make_display, make_error, make_result, make_stream
from stub_book import list_mismatches

from geomcli.core.model import RunResult, StepResult
from geomcli.formats.notebook.outputs import WIDGET_MEDIA_TYPE, apply_control_characters
from geomcli.worker.protocol import Display, StepEnd

TIMING = "Wall time: 1 s\n"
OMITTED = Display("omitted_output")
CLEAR, CLEAR_WAIT = Display("clear_output"), Display("clear_output_wait")
CAPTURE_START, CAPTURE_END = Display("capture_start"), Display("capture_end")
STDERR = make_stream("warning\n", "stderr")


def make_record(output):
    """Return the `Display` that the worker sends for `output`."""
    content = {key: value for key, value in output.items() if key not in ("output_type", "execution_count")}
    return Display(output["output_type"], json.dumps(content))


def prepare_book(stub_book, stored, *pieces):
    """Add a second cell that always differs, so that `update` refreshes the first.

    The images here are placeholders: tests/test_figures.py compares real ones.
    """
    pieces = tuple(make_record(piece) if isinstance(piece, dict) else piece for piece in pieces)
    stub_book.programs["m"] = RunResult(
        (StepResult("", StepEnd(), pieces), StepResult("", StepEnd(), ("2",)), StepResult("")), "", None
    )
    return stub_book.write_document(
        "notebook",
        "a.ipynb",
        format_notebook(stored, make_cell("y", make_stream("1"))),
        "compare_figures = false",
    )


def list_first_cell_mismatches(result):
    return [mismatch for mismatch in list_mismatches(result) if mismatch.location.cell == 1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\nb", "a\nb"),
        ("abc\rx\n1\r\n", "xbc\n1\n"),
        ("abc\b\bx", "ax"),
        ("\ba\r\bb", "b"),
        ("abc\rx\by", "yc"),
    ],
)
def test_carriage_return_and_backspace_overwrite_a_line(text, expected):
    assert apply_control_characters(text) == expected


@pytest.mark.parametrize(
    ("stored", "pieces", "is_match"),
    [
        (make_cell("x", make_stream("a"), STDERR, make_stream("b\n")), ["ab\n"], True),
        (
            make_cell("x", make_stream("a"), make_result("1"), make_stream("b")),
            ["ab", make_result("1")],
            False,
        ),
        (make_cell("x", make_stream("1")), [make_result("1")], False),
        (make_cell("x", make_result("1", text_html="old")), [make_result("1", text_html="new")], True),
        (
            make_cell("x", make_result("<H object>", text_html="<script>1")),
            [make_result("<H object>", text_html="<script>2")],
            False,
        ),
        (
            make_cell("x", make_result("<M at 0x1>", text_html="<script>1")),
            [make_result("<M at 0x2>", text_html="<script>2")],
            True,
        ),
        (
            make_cell("x", make_result("1", image_png="A", text_latex="1")),
            [make_result("2", image_png="A", text_latex="1")],
            False,
        ),
        (make_cell("x", make_result("1", image_png="A")), [make_result("2", image_png="B")], True),
        (make_cell("x", make_display("application/pdf")), [], False),
        (make_cell("x", make_display("image/png")), [make_display("image/png")] * 2, True),
        (make_cell("x", make_display("application/json")), [], False),
        (make_cell("x", make_display(WIDGET_MEDIA_TYPE, "text/plain")), [], True),
        (
            make_cell("x", make_error("SyntaxError", "no (12.py, line 1)")),
            [make_error("SyntaxError", "no (<cell>, line 1)")],
            True,
        ),
        (make_cell("x", make_error("KeyError", "1")), [make_error("KeyError", "2")], False),
        (
            make_cell("x", make_stream("a"), tags=["raises-exception"]),
            ["a", make_error("KeyError", "1")],
            True,
        ),
        (make_cell("x", make_stream("b")), ["a", CLEAR, "b"], True),
        (make_cell("x", make_stream("bc")), ["a", CLEAR_WAIT, "b", "c"], True),
        (make_cell("x", make_stream("a")), ["a", CLEAR_WAIT, CLEAR_WAIT], True),
        (
            make_cell("x", make_stream("ad")),
            ["a", CAPTURE_START, CAPTURE_START, "b", CAPTURE_END, "c", CAPTURE_END, "d"],
            True,
        ),
        (make_cell("x", make_stream("a")), [CAPTURE_END, "a", CAPTURE_START, "b"], True),
        (make_cell("%time x", make_stream("a\n" + TIMING)), ["a\nWall time: 2 s\n"], True),
        (make_cell("x", make_stream(TIMING)), ["Wall time: 2 s\n"], False),
        (make_cell("x", make_stream("a\nanything\nb")), ["a\n", OMITTED, "b"], True),
        (make_cell("x", make_stream("a\nanything\nb")), ["a\n", OMITTED, "c"], False),
        (make_cell("x", make_error("KeyError", "1")), [OMITTED], False),
        (make_cell("# geomcli: abridged", make_stream("a...c")), ["abc"], True),
        (make_cell("# geomcli: abridged", make_stream("a...c")), ["abd"], False),
        (make_cell("x", make_stream("a...c")), ["abc"], False),
    ],
)
def test_output_comparison(stub_book, stored, pieces, is_match):
    assert (
        not list_first_cell_mismatches(prepare_book(stub_book, stored, *pieces).verify_in_process()[0])
    ) is is_match


@pytest.mark.parametrize(
    ("stored", "pieces"),
    [
        ([make_stream("OLD\nb\nc\n")], ["NEW\nb\nc\n"]),
        ([make_stream("a\n"), STDERR, make_stream("b\nOLD\nd\n")], ["a\nb\nNEW\nd\n"]),
        ([make_stream("a\n"), make_result("OLD\nc\nd")], ["a\n", make_result("NEW\nc\nd")]),
        ([make_result("a\nOLD\nd")], [make_result("a\nNEW\nd")]),
        ([make_result("a\nb\nOLD"), make_stream("c\n")], [make_result("a\nb\nNEW"), "c\n"]),
        (
            [make_result("a\nb"), make_display("image/png"), make_stream("OLD\nd\n")],
            [make_result("a\nb"), make_display("image/png"), "NEW\nd\n"],
        ),
        ([make_stream("a\n"), make_error("KeyError", "OLD")], ["a\n", make_error("KeyError", "NEW")]),
    ],
)
def test_mismatch_reports_the_file_line(stub_book, stored, pieces):
    (mismatch,) = list_first_cell_mismatches(
        prepare_book(stub_book, make_cell("x", *stored), *pieces).verify_in_process()[0]
    )
    assert "OLD" in stub_book.read_text("a.ipynb").split("\n")[mismatch.location.line - 1]


@pytest.mark.parametrize(
    ("stored", "pieces", "message"),
    [
        (make_cell("x", make_display("image/png")), ["a"], "no longer produces"),
        (make_cell("x", make_error("KeyError", "1")), ["a"], "exception type"),
        (make_cell("# Your solution.", make_stream("a")), [], "produces no output"),
        (make_cell("x", make_stream("a...")), ["b"], "is an elision"),
        (make_cell("x", make_stream("a")), [OMITTED, "b"], "cannot be separated"),
        (make_cell("# geomcli: abridged", make_stream("a")), ["b"], "is abridged"),
    ],
)
def test_unfixable_reason(stub_book, stored, pieces, message):
    (mismatch,) = list_first_cell_mismatches(prepare_book(stub_book, stored, *pieces).update_in_process()[0])
    assert message in mismatch.hint
    assert mismatch.differences[0].actual in (None, "a", "b", "(not compared) b")
    assert json.loads(stub_book.read_text("a.ipynb"))["cells"][0] == stored


@pytest.mark.parametrize(
    ("source", "before", "pieces", "after"),
    [
        ("x", [make_stream("a\n"), make_stream("b\n")], ["a\n"], [make_stream("a\n")]),
        ("x", [], ["a\nb", make_result("1")], [make_stream("a\nb"), make_result("1")]),
        (
            "x",
            [],
            [make_display("image/png"), make_display("application/json")],
            [make_display("image/png"), make_display("application/json")],
        ),
        ("x", [make_stream("a"), make_result("1")], [make_result("2")], [make_result("2")]),
        (
            "x",
            [STDERR, make_stream("a"), STDERR, make_stream("b"), STDERR],
            ["c"],
            [STDERR, make_stream("c"), STDERR, STDERR],
        ),
        (
            "x",
            [make_stream("a"), STDERR, make_stream("b"), make_result("1")],
            ["ab", make_result("2")],
            [make_stream("a"), STDERR, make_stream("b"), make_result("2")],
        ),
        ("x", [make_stream("a") | {"text": "a"}], ["b\nc"], [make_stream("") | {"text": "b\nc"}]),
        ("x", [make_stream("<f at 0x1>\n1")], ["<f at 0x2>\n2"], [make_stream("<f at 0x1>\n2")]),
        (
            "x",
            [make_result("1", text_html=["old"])],
            [make_result("1", text_html="a\nb")],
            [make_result("1", text_html=["a\n", "b"])],
        ),
        (
            "x",
            [make_result("1", text_html=["old"])],
            [make_result("1")],
            [make_result("1", text_html=["old"])],
        ),
        ("x", [make_result("1", text_html=["old"])], [make_result("2")], [make_result("2")]),
        (
            "x",
            [make_result("1")],
            [make_result("2", application_json="a\nb")],
            [make_result("2", application_json="a\nb")],
        ),
        (
            "x",
            [make_result("1") | {"execution_count": 7, "metadata": {"a": 1}}],
            [make_result("2")],
            [make_result("2") | {"execution_count": 7, "metadata": {"a": 1}}],
        ),
        (
            "x",
            [make_result("1") | {"metadata": {"a": 1}}],
            [make_display("text/plain")],
            [make_display() | {"data": {"text/plain": ["AAAA"]}}],
        ),
        (
            "x",
            [make_display("image/png", **{"image/png": {"width": 1}, "a": 1})],
            [make_display("image/png", b=2)],
            [make_display("image/png", a=1, b=2)],
        ),
        (
            "x",
            [make_error("KeyError", "1")],
            [make_error("KeyError", "1") | {"traceback": ["new"]}],
            [make_error("KeyError", "1")],
        ),
        (
            "%time x",
            [make_stream(f"a\n{TIMING}b\n")],
            ["c\nWall time: 2 s\nd\n"],
            [make_stream(f"c\n{TIMING}d\n")],
        ),
        ("%time x", [make_stream(f"{TIMING}a\n")], ["a\nWall time: 2 s\n"], [make_stream(f"{TIMING}a\n")]),
        (
            "%time x",
            [make_stream(TIMING), make_result("1")],
            [make_result("2")],
            [make_result("2"), make_stream(TIMING)],
        ),
        ("%time x", [make_stream("a\n" + TIMING), make_result("1")], [make_result("2")], [make_result("2")]),
        ("%time x", [make_result("1")], ["Wall time: 2 s\n", make_result("2")], [make_result("2")]),
        ("x", [make_stream(TIMING), make_result("1")], [make_result("2")], [make_result("2")]),
        (
            "x",
            [make_result("<A at 0x1>", text_html=["T_00000\n", "1"])],
            [make_result("<A at 0x1>", text_html="T_11111\n2")],
            [make_result("<A at 0x1>", text_html=["T_11111\n", "2"])],
        ),
        (
            "x",
            [make_result("<A at 0x1>", text_html=["T_00000"])],
            [make_result("<A at 0x1>", text_html="T_11111")],
            [make_result("<A at 0x1>", text_html=["T_00000"])],
        ),
        ("x", [make_result("1")], [make_result("2") | {"metadata": {"a": 1}}], [make_result("2")]),
        (
            "x",
            [make_error("KeyError", "1") | {"traceback": None}],
            [make_error("KeyError", "2")],
            [make_error("KeyError", "2")],
        ),
        ("x", [make_stream("a b")], ["a", OMITTED], [make_stream("a b")]),
        ("# geomcli: abridged", [make_stream("a...")], ["ab"], [make_stream("a...")]),
        ("# geomcli: abridged", [], ["ab"], [make_stream("ab")]),
    ],
)
def test_update_merges_outputs(stub_book, source, before, pieces, after):
    (result,) = prepare_book(stub_book, make_cell(source, *before), *pieces).update_in_process()
    assert (result.exit_status, result.warnings) == (0, ())
    assert json.loads(stub_book.read_text("a.ipynb"))["cells"] == [
        make_cell(source, *after),
        make_cell("y", make_stream("2")),
    ]


def test_new_outputs_are_formatted_as_in_jupyter(stub_book):
    prepare_book(stub_book, make_cell("x", make_stream("a")), "b", make_result("1")).update_in_process()
    assert stub_book.read_text("a.ipynb") == format_notebook(
        make_cell("x", make_stream("b"), make_result("1")), make_cell("y", make_stream("2"))
    )


def test_warning_reports_the_line_of_an_image_that_would_lose_a_media_type(stub_book):
    stored = make_cell(
        "x", make_stream("a"), make_display("image/png"), make_display("image/png", "image/gif")
    )
    (result,) = prepare_book(
        stub_book, stored, "a", make_display("image/png"), make_display("image/png")
    ).update_in_process()
    (warning,) = result.warnings
    assert "image/gif" in stub_book.read_text("a.ipynb").split("\n")[int(warning.split(":")[1]) + 2]


def test_images_and_omitted_output_are_listed_as_unchecked(stub_book):
    (result,) = prepare_book(
        stub_book,
        make_cell("x", make_stream("a"), make_display("image/png")),
        "a",
        Display("omitted_output", "installer"),
        make_display("image/png"),
    ).verify_in_process()
    assert [(item.reason, item.location.cell) for item in result.unchecked] == [
        ("the output's image/png data", 1),
        ("installer", 1),
    ]

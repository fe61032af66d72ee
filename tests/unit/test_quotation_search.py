"""Test the detection, checking and rewriting of quotations.

In the parameters, ⟦...⟧ marks a valid quotation and ⟪...⟫ a stale one.
"""

import re

import pytest

from geomcli.core.edits import apply_edits
from geomcli.core.model import OutputChange
from geomcli.core.source_text import SourceFile
from geomcli.prose.line_index import LineIndex, ScopedLineIndex
from geomcli.prose.outputs import ChapterOutput
from geomcli.prose.quotations import check_quotations
from geomcli.prose.replacement import format_replacement
from geomcli.prose.text import ProseText

SUM = "the sum of the rows is"
MEAN = "the mean of all columns is"
SAMPLE_OUTPUT = f"{SUM} 12\nloss: 0.5\nn = 3\nk = 4\n1 0.25\n2 0.75\n\n{MEAN} 7\nall is done now\nthe last gap is 5\nsize of set = 9\n표본의 평균은 모두 합쳐 3"


def check_prose(prose, old, new=None, name="t.md", exempt=(), second_chapter=None):
    """Check `prose` against chapter a, and against chapter b if `second_chapter` is its (old, new) output."""
    text = ProseText(SourceFile(name, prose), prose, exempt)
    versions_by_chapter = {"a": (old, old if new is None else new), "b": second_chapter}
    outputs = [
        ChapterOutput(chapter_name, OutputChange(*(((version, 0),) for version in versions)))
        for chapter_name, versions in versions_by_chapter.items()
        if versions
    ]
    return check_quotations(text, ScopedLineIndex(LineIndex(outputs, [text]), outputs))


def strip_markers(marked):
    return re.sub("[⟦⟧⟪⟫]", "", marked)


def annotate_quotations(marked, *outputs, **options):
    prose = strip_markers(marked)
    for result in reversed(check_prose(prose, *outputs, **options)):
        start_marker, end_marker = "⟪⟫" if result.is_stale else "⟦⟧"
        prose = (
            prose[: result.start]
            + start_marker
            + prose[result.start : result.end]
            + end_marker
            + prose[result.end :]
        )
    return prose


def rewrite_prose(prose, *outputs, **options):
    edits = [edit for result in check_prose(prose, *outputs, **options) for edit in result.edits]
    return apply_edits(edits) if edits else prose


@pytest.mark.parametrize(
    "marked",
    [
        f"⟦{SUM} 12⟧",
        f"⟪{SUM} 13⟫",
        f"\ufeff>  ⟦{SUM}   12⟧ \\\\",
        f"#> ⟦{SUM} 12⟧\r\n#> ⟦loss: 0.5⟧\r\n",
        f"⟦{SUM} 12⟧\r⟪loss: 0.6⟫\r",
        f">>> {SUM} 13",
        f"... {SUM} 13",
        "loss: 0.6",
        f"⟦{SUM} 12⟧\n\n⟦loss: 0.5⟧",
        f"⟦{MEAN} 7⟧\n\nloss: 0.6",
        f"⟦{MEAN} 7⟧\n⟪loss: 0.6⟫",
        f"⟦{SUM} 12⟧\nProse.\nloss: 0.6",
        f"⟦{MEAN} 7⟧\nn = 9",
        f"⟦{MEAN} 7⟧\n3 0.5",
        f"⟦1 0.25⟧\n⟦2 0.75⟧\n\n⟦{MEAN} 7⟧",
        "⟦k = 4⟧\n⟦1 0.25⟧\n⟪2 0.5⟫",
        "1 0.25\n2 0.5",
        "⟦n = 3⟧\n⟪k = 5⟫",
        "k = 4\nn = 5",
        "```python\nn = 3\nk = 5\n```",
        "n = 3\nk = 5\n\n\nprint(n)",
        "n = 3\nk = 5\nprint(n)",
        "import a\n\n\nn = 3\nk = 5",
        "import a\n\n\n\n⟦n = 3⟧\n⟪k = 5⟫",
        "```python\n⟦loss: 0.5⟧\n⟪n = 4⟫\n```",
        "⟦loss: 0.5⟧\n⟪size of set = 8⟫",
        f"We find that ⟦{SUM} 12⟧, and ⟪{MEAN} 8⟫.",
        f"So ⟦{SUM} 12⟧ ⟦{SUM} 12⟧.",
        "> We find that ⟦the sum of\n> the rows\n> is 12⟧.",
        "So the sum of\n\nthe rows is 13.",
        "So ⟪the\nsum\nof the\nrows\nis 13⟫.",
        "So the\nsum\nof\nthe\nrows\nis\n13.",
        f"So ⟦{SUM} 12⟧.\nAnd\nthen\nsome\nmore\nlines\nand\nmore\nand\nmore,\n⟪{MEAN} 8⟫, too.",
        f"So ⟦{SUM} 12⟧,\n⟦{MEAN} 7⟧\nand ⟦{SUM} 12⟧.",
        f"So ⟪{SUM} 12,000⟫ and ⟪{SUM} 12^3⟫ too",
        f'print("{SUM} 13")',
        f'x = "{SUM} 13"',
        f'print("\nSo ⟪{SUM} 13⟫.',
        f"a_{SUM} 13, {SUM} 13_b, {SUM} 13\\_b",
        "So all is done now, and `⟦all is done now⟧`.",
        "So ⟦the last gap is 5⟧, or the last gap is 6, or `⟪the last gap is 6⟫`.",
        "So `⟦loss: 0.5⟧` and `loss: 0.6`.",
        "그 ⟪표본의 평균은 모두 합쳐 4⟫이다. 큰표본의 평균은 모두 합쳐 4",
        "a⟦표본의 평균은 모두 합쳐 3⟧",
        f"그래서⟪{SUM} 13⟫",
        f"So the sum of the rows is $13$. {SUM.capitalize()} 13.",
        # A line adjacent to a quotation may be a reworded quotation.
        f" ⟦{SUM} 12⟧\n ⟪the loss: 0.5⟫\n ⟪n = 3 x⟫\n Other words.",
        "> ⟪loss = 0.5⟫\n> ⟦n = 3⟧\n> ⟦k = 4⟧",
        f"> ⟦{SUM} 12⟧\nthe loss: 0.5",
        f"\ufeff> ⟦{SUM} 12⟧\n> ⟪the loss: 0.5⟫",
        f" ⟦{SUM} 12⟧\n loss: ...",
        f" ⟦{SUM} 12⟧\n\nthe loss: 0.5",
        f" ⟪{SUM} 13⟫\n ⟪the loss: 0.5⟫",
        f"`⟦{SUM} 12⟧`\nthe loss: 0.5",
        f"표본의 평균은 모두 x 3\n ⟦{SUM} 12⟧",
        f"⟦{SUM} 12⟧\n⟪the loss: 0.5⟫\n⟦n = 3⟧\n⟦k = 4⟧",
    ],
)
def test_quotations_are_detected_against_unchanged_output(marked):
    assert annotate_quotations(marked, SAMPLE_OUTPUT) == marked


@pytest.mark.parametrize(
    ("old", "new", "marked"),
    [
        (
            "loss: 0.5",
            "loss: 0.6",
            "⟪loss: 0.5⟫\n\n⟦loss: 0.6⟧\n\nSo `⟪loss: 0.5⟫`, or loss: 0.5, or `loss: 0.5 x`.",
        ),
        ("all done", "all over", "all done"),
        ("loss: 0.5\nn 1", "loss: 0.5\nn 2", "⟦loss: 0.5⟧"),
        ("1 2", "1 3", "1 2"),
        ("1 2 3", "1 2 4", "> ⟪1 2 3⟫\n> 7 8 9"),
        ("1 2\n3 4", "1 2\n3 5", "⟦1 2⟧\n⟪3 4⟫"),
        (f"{SUM} 12", f"{SUM} 13", f"⟪{SUM} 12⟫\n\n⟦{SUM} 13⟧\n\n⟪{SUM} 14⟫"),
        (f"{SUM} 12", f"{SUM} 13", f"So ⟪{SUM} $12⟫$, ⟪{SUM.capitalize()} 12⟫, ⟦{SUM} $13⟧$, ⟪{SUM} 12⟫."),
        (f"{SUM} 12", "gone", f"⟪{SUM} 12⟫\n\n⟪{SUM} 14⟫"),
        (f"{SUM} 12\n{SUM} 12", f"{SUM} 12", f"⟦{SUM} 12⟧"),
        (f"{SUM} 12\nx\n{SUM} 12", f"{SUM} 13\nx\n{SUM} 12", f"⟪{SUM} 12⟫"),
        (f"{SUM} 12\n{MEAN} 7", f"{MEAN} 7\n{SUM} 12", f"⟦{SUM} 12⟧\n⟦{MEAN} 7⟧"),
        (f"{SUM} 1\n" * 150, f"{SUM} 2\n" + f"{SUM} 1\n" * 149, f"⟪{SUM} 1⟫"),
        (f"{SUM} 12\n#####", f"{SUM} 12\nover", f"⟦{SUM} 12⟧\n#####"),
        (f"{SUM} 12\n+-+ +-+", f"{SUM} 12\nover", f"⟦{SUM} 12⟧\n⟪+-+ +-+⟫"),
        (f"{SUM} 12\n+-+ +-+", f"{SUM} 13\n+-+ +-+", f"⟪{SUM} 12⟫\n⟦+-+ +-+⟧"),
        (f"{SUM} 1\nof the rows is 1 at most", None, f"So ⟦{SUM} 1⟧ at most."),
        (f"{SUM} 12 \\", None, f"⟦{SUM} 12 \\⟧"),
        ("가 나 다 라 마 바 사 아 1", None, "⟪가 나 다 라 마 바 사 아 2⟫"),
        ("가 나 다 라 마 바 사 1", None, "가 나 다 라 마 바 사 2"),
        (f"{SUM} 12\nloss: 0.5", f"{SUM} 12\nother", f" ⟦{SUM} 12⟧\n ⟪the loss: 0.5⟫"),
        (f"{SUM} 12\nloss: 0.5", None, f"⟦{SUM} 12⟧\n\n\n ⟦{SUM} 12⟧\n ⟪the loss: 0.5⟫"),
        # Lines that are each printed, but are not adjacent in the output.
        (f"for a\n{SUM} 1\nfor b\n{SUM} 2\nfor c\n{SUM} 3", None, f"⟦for a⟧\n⟦{SUM} 1⟧\n⟦for c⟧\n⟦{SUM} 3⟧"),
        (f"{SUM} 1\nfor a\n{SUM} 2\nfor b\n{SUM} 3\nfor c", None, f"⟦{SUM} 1⟧\n⟦for a⟧\n⟦{SUM} 3⟧\n⟦for c⟧"),
        (
            f"for a\nis done\n{SUM} 1\nfor b\nis done\n{SUM} 2",
            f"for a\nis done\n{SUM} 2\nfor b\nis done\n{SUM} 1",
            f"⟦for a⟧\n⟦is done⟧\n⟪{SUM} 1⟫",
        ),
        (f"{SUM} 1 5\n{SUM} 2 6\n{SUM} 3 7", f"{SUM} 2 6\n{SUM} 1 5\n{SUM} 3 7", f"⟦{SUM} 1 5⟧\n⟦{SUM} 2 6⟧"),
        (f"for ridge\n{SUM} 1\nfor lasso\n{SUM} 2", None, f"⟦for ridge⟧\n⟪{SUM} 2⟫"),
        (f"{SUM} 1\nfor ridge\nx\n{SUM} 2\nfor lasso", None, f"⟪{SUM} 2⟫\n⟦for ridge⟧"),
        (f"for ridge\n\n{SUM} 1\n{SUM} 2", None, f"⟦for ridge⟧\n⟦{SUM} 2⟧"),
        (f"{SUM} 1\n{SUM} 2\nfor ridge", None, f"⟦{SUM} 1⟧\n⟦for ridge⟧"),
        (f"for ridge\n{SUM} 1\nfor ridge\n{SUM} 2", None, f"⟦for ridge⟧\n⟦{SUM} 2⟧"),
        (f"{SUM} 1\n{SUM} 2\n{SUM} 3", None, f"⟦{SUM} 2⟧\n⟦{SUM} 1⟧"),
        (f"for ridge\nx\n{SUM} 1", None, f"⟦for ridge⟧\n⟦{SUM} 1⟧"),
        (f"for ridge\n{SUM} 1\n" * 100 + f"x\n{SUM} 2", None, f"⟦for ridge⟧\n⟦{SUM} 2⟧"),
        ("for ridge\n" + f"{SUM} 1\n" * 1000 + f"{SUM} 2", None, f"⟦for ridge⟧\n⟦{SUM} 2⟧"),
        ("10 of these rows are left", None, "So 1,⟪10 of these rows are left⟫, ⟦10 of these rows are left⟧."),
        (f"{SUM} 12000", None, f"So ⟦{SUM} 12,000⟧."),
        ("in all sum_of rows 5", None, "So ⟪in all sum_of rows 6⟫."),
        ("a_b c d 5", None, "So a_b c d 6."),
        ("the sum so far: none", None, "So ⟦the sum so far: none⟧."),
        ("there is nothing left to do", None, "So there is nothing left to do."),
    ],
    ids=lambda value: value and value[:40],
)
def test_detection_and_staleness_depend_on_the_old_and_new_output(old, new, marked):
    assert annotate_quotations(marked, old, new) == marked


SUMMARY = "SUMMARY a_b: x=1 y_z=(2,-3) w=50%"


@pytest.mark.parametrize(
    "marked",
    [
        f"⟦{SUMMARY}⟧",
        f"So ⟦{SUMMARY}⟧.",
        "So `⟦SUMMARY a_b: w=50% x=1⟧` v=2.",
        "So ⟦SUMMARY a_b: x=1⟧. v=2",
        "(⟦SUMMARY a_b: x=1⟧), so.",
        "\\texttt{⟦SUMMARY a\\_b: ... y\\_z=(2,−3) w=50\\%⟧}",
        "> ⟦SUMMARY a_b: x=1\n> w=50%⟧",
        "So ⟦SUMMARY a_b: x=... w=50%⟧",
        "So `⟪SUMMARY a_b: x=2⟫`.",
        "So ⟪SUMMARY a_b: x=1 v=2⟫.",
        "So ⟪SUMMARY a_b: x=12⟫, ⟪SUMMARY a_b: x=1,000⟫, ⟪SUMMARY a_b: x=1.5⟫",
        "SUMMARY a_b: x=<n>",
        "SUMMARY other: x=2",
        'print("SUMMARY a_b: x=2")',
    ],
)
def test_any_subset_of_summary_pairs_is_a_quotation(marked):
    assert annotate_quotations(marked, SUMMARY) == marked


def test_exempt_lines_are_not_checked():
    marked = f"{SUM} 13 \n⟪{SUM} 14⟫\n\nSUMMARY a\\_b: x=2"
    assert annotate_quotations(marked, f"{SUM} 12\n{SUMMARY}", exempt=["13 ", "a_b"]) == marked


@pytest.mark.parametrize(
    ("old", "new", "before", "after"),
    [
        (f"{SUM} 12", f"{SUM} -13", f"> {SUM}  12\r\n", f"> {SUM}  -13\r\n"),
        (f"{SUM} 12", f"{SUM} 13", f"It says:\n{SUM} 12\nok", f"It says:\n{SUM} 13\nok"),
        (f"{SUM} 12", f"{SUM} 13", f"As we all know\n{SUM} 12", None),
        (f"{SUM} 12", f"{SUM} 13", f"{SUM} 12\nas we all know", None),
        (f"{SUM} 12", f"{SUM} 13", f"As we all know\n\n{SUM} 12", f"As we all know\n\n{SUM} 13"),
        (f"{SUM} 12", f"{SUM} 13", f"As we all know\n  {SUM} 12", f"As we all know\n  {SUM} 13"),
        (
            f"{SUM} 12\nn: 1",
            f"{SUM} 13\nn: 2",
            f"As we all know\n{SUM} 12\nn: 1",
            f"As we all know\n{SUM} 13\nn: 2",
        ),
        (f"{SUM} 12", f"{SUM} 13", f"So {SUM} 12.", None),
        (f"{SUM} 12", f"{SUM} 13", f"So `{SUM} 12 or so`.", None),
        (f"{SUM} 12", f"{SUM} 13", f"`So {SUM} 12`.", None),
        (f"{SUM} 12", f"{SUM} 13", f"`{SUM} 12`", f"`{SUM} 13`"),
        (f"{SUM} 12", f"{SUM} `13`", f"`{SUM} 12`", None),
        (f"{SUM} 12", f"{SUM} `13`", f"{SUM} 12", f"{SUM} `13`"),
        (f"  9 {SUM}", f" 10 {SUM}", f">   9 {SUM}", f">  10 {SUM}"),
        (f"  9 {SUM}", f" 10 {SUM}", f"9 {SUM}", f"10 {SUM}"),
        (f"  9 {SUM}", f"10 {SUM}", f"So ` 9 {SUM}`", f"So ` 10 {SUM}`"),
        (f"{SUM} 1\n{MEAN} 9", f"{SUM}  1\n{MEAN} 10", f"{SUM} 1", f"{SUM}  1"),
        (f"{SUM} 1\n{MEAN} 9", f"{SUM} 1\n{MEAN} 10", f"{SUM}   1\n{MEAN} 9", f"{SUM}   1\n{MEAN} 10"),
        (f"{SUM} 1\n{MEAN} 9", f"{SUM} 1\nx\n{MEAN} 9", f"{SUM} 1\n{MEAN} 9", f"{SUM} 1\nx\n{MEAN} 9"),
        (f"{SUM} 1\n\n{MEAN} 9", f"{SUM} 2\n\n{MEAN} 8", f"{SUM} 1\n{MEAN} 9", f"{SUM} 2\n{MEAN} 8"),
        (
            f"{SUM} 1\n\n{MEAN} 9",
            f"{SUM} 2\nx\n\n{MEAN} 8",
            f"a\r\n> {SUM} 1\r\n> {MEAN} 9\r\nb",
            f"a\r\n> {SUM} 2\r\n> x\r\n>\r\n> {MEAN} 8\r\nb",
        ),
        (f"{SUM} 1\n{MEAN} 9", f"{SUM} 2\nx\n{MEAN} 8", f"> {SUM} 1\n>  {MEAN} 9", None),
        (f"{SUM} 1\n{MEAN} 9", f"{SUM} 2\nx\n{MEAN} 8", f"{SUM}  1\n{MEAN}  9", None),
        (f"{SUM} 1\n{MEAN} 9", f"{SUM} 2\n```\n{MEAN} 8", f"{SUM} 1\n{MEAN} 9", None),
        (f"{SUM} 1\n{MEAN} 9", f"{SUM} 2\n{MEAN} 8\a", f"{SUM} 1\n{MEAN} 9", None),
        (f"{SUM} 1\n{MEAN} 9", f"{SUM} 2\n{MEAN} 8", f"{SUM} 1\n{MEAN} 5", None),
        (f"{SUM} 1\nloss: 9", f"{SUM} 2\nloss: 9", f"{SUM} 1\nthe loss: 9", None),
        (f"loss: 9\n{SUM} 1", f"loss: 9\n{SUM} 2", f"the loss: 9\n{SUM} 1", None),
        (f"{SUM} 1\nx\n{SUM} 1", f"{SUM} 2\nx\n{SUM} 2", f"{SUM} 1", f"{SUM} 2"),
        (f"{SUM} 1\nx\n{SUM} 1", f"{SUM} 2\nx\n{SUM} 3", f"{SUM} 1", None),
        (f"{SUM} 1\nx\n{SUM} 1", f"{SUM} 2\nx\n{SUM} 1", f"{SUM} 1", None),
        (
            f"a: 0\n{SUM} 1\nb: 0\n{SUM} 1",
            f"a: 0\n{SUM} 2\nb: 0\n{SUM} 3",
            f"b: 0\n{SUM} 1",
            f"b: 0\n{SUM} 3",
        ),
        ("1 2 3", "1 2 4", "1 2 3", None),
        ("n = 100", "n = 200", "$$\nn = 100\n$$", None),
        ("n = 100", "n = 200", "For `n = 100` it is 5050.", None),
        (
            "SUMMARY a: x=1 y=2_b",
            "SUMMARY a: x=1 z=2_b",
            "So SUMMARY a: x=1  y=2\\_b.",
            "So SUMMARY a: x=1 z=2\\_b.",
        ),
        ("Step 1", "Step 2", "## Step 1", None),
        (
            "SUMMARY a: m=big red x=2",
            "SUMMARY a: m=big blue x=2",
            "So `SUMMARY a: m=big red x=2`.",
            "So `SUMMARY a: m=big blue x=2`.",
        ),
        (
            "SUMMARY a: x=1 y=2 z=3",
            "SUMMARY a: x=1 y=2 z=4",
            "So SUMMARY a: x=1 [...] z=3.",
            "So SUMMARY a: x=1 [...] z=4.",
        ),
        ("SUMMARY a: x=1 y=2", "SUMMARY a: x=3 y=4", "So SUMMARY a: y=2.", "So SUMMARY a: y=4."),
        (
            "SUMMARY a: x=1 y=2",
            "SUMMARY a: x=3 y=40",
            "So SUMMARY a: y=2 ... x=1.",
            "So SUMMARY a: y=40 ... x=3.",
        ),
        ("SUMMARY a: x=1 y=2", "SUMMARY a: x=1 z=2", "So SUMMARY a: x=1 y=2.", "So SUMMARY a: x=1 z=2."),
        ("SUMMARY a: x=1 y=2", "SUMMARY a: x=1 z=2", "So SUMMARY a: y=2.", None),
        ("SUMMARY a: x=1 y=2", "SUMMARY a: x=1 z=`", "So SUMMARY a: x=1 y=2.", None),
        ("SUMMARY a: x=1 y=2", "SUMMARY a: x=` y=2", "So SUMMARY a: x=1.", None),
        ("SUMMARY a: x=1 y=2", "SUMMARY a: x=3\nSUMMARY a: x=4", "So SUMMARY a: x=1.", None),
        ("SUMMARY a: x=1 y=2\nSUMMARY a: x=2", "SUMMARY a: x=3", "So SUMMARY a: x=1.", None),
    ],
)
def test_only_delimited_unambiguous_quotations_are_rewritten(old, new, before, after):
    assert rewrite_prose(before, old, new) == (after or before)


@pytest.mark.parametrize(
    ("name", "template", "new", "is_rewritten"),
    [
        ("t.tex", "{}", f"{SUM} 1%\n{MEAN} 9", False),
        ("t.tex", "{}", f"{SUM} 1\n5%\n{MEAN} 9", False),
        ("t.tex", "{}", f"{SUM} 1\n5\n{MEAN} 9", True),
        ("t.tex", "\\begin{{verbatim}}\n{}", f"{SUM} 1\n5%\n{MEAN} 9", True),
        ("t.tex", "\\begin{{verbatim}}\\end{{verbatim}}\n{}", f"{SUM} 1%\n{MEAN} 9", False),
        ("t.md", "{}", f"{SUM} 1%\n{MEAN} 9", True),
        ("t.json", "{}", f'{SUM} "1"\n{MEAN} 9', False),
        ("t.json", "{}", f"{SUM} 2\n{MEAN} 9", True),
        ("t.html", "{}", f"{SUM} <1>\n{MEAN} 9", False),
        ("t.md", "<pre>\n{}", f"{SUM} 1 & 2\n{MEAN} 9", False),
        ("t.md", "<pre></pre>\n{}", f"{SUM} <1>\n{MEAN} 9", True),
        ("t.html", "{}", f"{SUM} 2\n{MEAN} 9", True),
        ("t.rst", "{}", f"{SUM} 10\n{MEAN} 9", True),
    ],
)
def test_a_rewrite_is_skipped_if_it_would_break_the_file_syntax(name, template, new, is_rewritten):
    old = f"{SUM} 1\n{MEAN} 9"
    assert rewrite_prose(template.format(old), old, new, name=name) == template.format(
        new if is_rewritten else old
    )


@pytest.mark.parametrize(("name", "new"), [("t.rst", "10"), ("t.tex", "1%")])
def test_an_inline_rewrite_is_skipped_if_it_would_break_a_table_or_macro(name, new):
    prose = f"| `{SUM} 1` |"
    assert rewrite_prose(prose, f"{SUM} 1", f"{SUM} {new}", name=name) == prose
    assert rewrite_prose(prose, f"{SUM} 1", f"{SUM} 2", name=name) == prose.replace("1", "2")
    assert rewrite_prose(prose, f"{SUM} 1", f"{SUM} {new}") == prose.replace("1", new)


@pytest.mark.parametrize(
    ("prose", "old", "new", "expected_replacements", "expected_old"),
    [
        (f"So {SUM} 1.", f" {SUM} 1", f" {SUM} 2", [f"{SUM} 2"], f"{SUM} 1"),
        (f"{SUM} 2 of 9", f"{SUM} 1 of 5\n{SUM} 2 of 6", None, [f"{SUM} 2 of 6"], None),
        (
            f"{SUM} 1 of 5",
            f"{SUM} 1 of 5\n{SUM} 2 of 6",
            f"{SUM} 2 of 7\n{SUM} 1 of 8",
            [f"{SUM} 1 of 8"],
            f"{SUM} 1 of 5",
        ),
        (f"{SUM} 1", f"{SUM} 1", "gone", [], f"{SUM} 1"),
        (f"{SUM} 5", f"{SUM} 1\n{SUM} 2", "gone", [], f"{SUM} 1"),
        (f"for a\n{SUM} 3", f"for a\n{SUM} 1\n{SUM} 2\nb\n{SUM} 3", None, [f"{SUM} 1"], None),
        (f"{SUM} 1\nthe loss: 9", f"{SUM} 1\nloss: 9", None, ["loss: 9"], None),
        ("So SUMMARY a: x=5.", "SUMMARY a: x=1", "SUMMARY a: x=2", ["SUMMARY a: x=2"], None),
        ("So SUMMARY a: x=5.", "SUMMARY a: x=1 y=1", "gone", [], "SUMMARY a: x=1 y=1"),
        ("So SUMMARY a: x=1.", "SUMMARY a: x=1 y=1", "gone", [], "SUMMARY a: x=1 y=1"),
        (
            "So SUMMARY a: x=1.",
            "SUMMARY a: x=1 y=1",
            "SUMMARY a: x=2",
            ["SUMMARY a: x=2"],
            "SUMMARY a: x=1 y=1",
        ),
    ],
)
def test_a_stale_result_reports_its_replacements_and_old_output(
    prose, old, new, expected_replacements, expected_old
):
    (result,) = (result for result in check_prose(prose, old, new) if result.is_stale)
    assert (list(result.replacements), result.old_output) == (
        expected_replacements,
        expected_old,
    )


@pytest.mark.parametrize("line", [f"{SUM} %d", "SUMMARY a: x=%d y=0"])
@pytest.mark.parametrize("second_chapter_values", [(1, 1), (1, 2)])
def test_a_line_that_two_chapters_printed_is_not_rewritten(line, second_chapter_values):
    prose = "So `" + (line % 1).removesuffix(" y=0") + "`."
    (result,) = check_prose(
        prose, line % 1, line % 2, second_chapter=[line % number for number in second_chapter_values]
    )
    assert (result.chapter_name, result.is_stale, result.edits) == ("a", True, ())


def test_a_quotation_is_attributed_to_the_chapter_that_prints_it():
    second_chapter = [f"{SUM} 5\nSUMMARY a: x=5 y=0"] * 2
    results = check_prose(
        f"{SUM} 5\n\nSo SUMMARY a: x=5.", f"{SUM} 1\nSUMMARY a: x=1", "", second_chapter=second_chapter
    )
    assert [(result.chapter_name, result.is_stale) for result in results] == [("b", False)] * 2


@pytest.mark.parametrize(
    ("quoted", "old", "new", "is_latex", "expected"),
    [
        ("a  1\n b 2", "a 1 b 2", "a 1 b 3", False, "a  1\n b 3"),
        ("a −1 b −2", "a -1 b -2", "a -1 b -3", False, "a −1 b −3"),
        ("a  −1 b -2", "a −1 b -2", "a −1 b -3", False, "a  −1 b -3"),
        ("a  1", "a 1", "a -3", False, "a  -3"),
        ("a 1,000", "a 1000", "a 2000", False, None),
        ("a\n1", "a 1", "b 1", False, None),
        ("a 1", "a 1", "a  2", False, "a  2"),
        ("a\\_b 1", "a_b 1", "c_d 1%", True, "c\\_d 1\\%"),
        ("a_b 1", "a_b 1", "c_d 1", True, "c_d 1"),
        ("a\\_b 1", "a\\_b 1", "c_d 1", False, "c_d 1"),
        ("a 1", "a 1", "a 1%", True, None),
        ("a 1", "a 1", "a 1%", False, "a 1%"),
        ("a 1", "a 1", "b\t1", False, "b\t1"),
        ("a 1", "a 1", "a \a", False, None),
        ("a 1", "a 1", "a ~~~", False, None),
        ("a 1", "a 1", "a 'b'", False, None),
    ],
)
def test_a_replacement_keeps_the_format_of_the_quotation(quoted, old, new, is_latex, expected):
    assert format_replacement(quoted, old, new, is_latex, is_inline=True) == expected


def test_sentence_context_ends_at_a_sentence_or_line_boundary():
    prose = "\ufeffOne 1.5 is. Two X is. Three\n  four Y five\n" + "a" * 200 + "Z" + "b" * 200
    text = ProseText(SourceFile("t.md", prose), prose, ())
    contexts = [
        text.get_sentence_context(prose.index(word), prose.index(word) + len(word))
        for word in ("1.5", "X", "Y", "Z")
    ]
    assert contexts == [("One ", " is."), ("Two ", " is."), ("four ", " five"), ("a" * 150, "b" * 150)]

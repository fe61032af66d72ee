"""Which changed numbers a report annotates with a difference and a percentage."""

import pytest

from geomcli.core.diagnostics import LineDifference
from geomcli.report.difference import format_difference
from geomcli.report.text import View, join_rows


def get_annotation(expected, actual):
    rows = format_difference(LineDifference(1, expected, actual), View())
    return join_rows(rows[-1:]).strip(" ^")


@pytest.mark.parametrize(
    "template",
    [
        "{}",
        "x={}",
        "loss: {}.",
        "took {}ms",
        "{}%",
        "{}m/s",
        "${}",
        "[{}. 1.]",
        "({}, 1)",
        "a,{},b",
        '{{"count":{}}}',
        "| {} |",
        "{}米",
        "{}e0",
        "2027-01-07 12:30:00 loss {}",
        "valid {}",
    ],
)
def test_quantity_is_annotated(template):
    assert get_annotation(template.format(4), template.format(5)) == "+1 (+25%)"


@pytest.mark.parametrize(
    ("expected", "actual", "annotation"),
    [
        ("-4", "-5", "-1 (-25%)"),
        ("0", "2", "+2"),
        ("2000ms", "2020ms", "+20 (+1%)"),
        ("2000", "4000", "+2000 (+100%)"),
        ("2000.0", "2020.0", "+20.0 (+1%)"),
        ("3.5ms", "4.2ms", "+0.7 (+20%)"),
        ("[1.0,2.0,3.0]", "[1.0,2.5,3.0]", "+0.5 (+25%)"),
        ("2026-01-07 4", "2027-01-07 5", "+1 (+25%)"),
    ],
)
def test_annotation_has_the_signed_difference(expected, actual, annotation):
    assert get_annotation(expected, actual) == annotation


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        ("2026-01-17", "2027-02-18"),
        ("17/11/2026", "18/12/2027"),
        ("17.11.2026", "18.12.2027"),
        ("Thu Jan  7 23:36:14 2027", "Thu Jan  8 23:37:15 2028"),
        ("7 January", "8 January"),
        ("the 7th", "the 8th"),
        ("Copyright 2026.", "Copyright 2027."),
        ("12:30:15.25", "13:31:16.75"),
        ("at 3 pm", "at 4 pm"),
        ("<A at 0x7f10>", "<A at 0x7f20>"),
        ("140234567890123", "140234567890987"),
        ("192.168.0.1:80", "193.169.0.2:81"),
        ("::1", "::2"),
        ("numpy 2.4.6", "numpy 2.5.7"),
        ("Python 3.14", "Python 3.15"),
        ("v1.2", "v1.3"),
        ("1.2rc1", "1.3rc1"),
        ("3fa9c1", "4be7d2"),
        ("123456f", "654321c"),
        ("550e8400-e29b", "551e8400-e29b"),
        ("run-12", "run-13"),
        ("12.png", "13.png"),
        ("#12", "#13"),
        ("007", "008"),
        ("user_id=12", "user_id=13"),
        ("1,100", "1,200"),
        ("3,96", "4,97"),
        ("900ms", "1.2s"),
        (".5", ".6"),
    ],
)
def test_other_number_is_not_annotated(expected, actual):
    assert get_annotation(expected, actual) == ""

"""Line alignment, difference hints, `varies`, tracebacks and result statuses."""

import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

from geomcli.compare.instability import ADDRESS_HINT, TIMING_HINT, add_varies_suggestion, explain_instability
from geomcli.compare.varies_suggestion import suggest_pattern, suggest_varies
from geomcli.core.diagnostics import ChapterError, LineDifference, Location, MissingGolden, OutputMismatch
from geomcli.core.diff import find_hunks
from geomcli.core.document import Document, Snapshot
from geomcli.core.masks import find_varying_rows, keep_varying_lines
from geomcli.core.model import Program, RunResult, StepResult
from geomcli.core.results import ChapterResult, CommandResult, FactorResult, Orphans
from geomcli.core.source_text import SourceFile, split_lines
from geomcli.formats import tracebacks
from geomcli.formats.abridged import match_pieces
from geomcli.pipeline.comparison import create_mismatch
from geomcli.worker.protocol import ExceptionInfo


def compare_texts(old, new, max_count=None, path="/book/golden/a.txt"):
    snapshot = Snapshot(SourceFile(path, old), 0, 1, old)
    document = Document(Program("python", ()), (snapshot,))
    run = RunResult((StepResult(new),), "", None)
    return create_mismatch(SimpleNamespace(root="/book"), document, run, snapshot, old, new, max_count)


def test_lines_are_split_only_at_lf():
    assert split_lines("a\rb\x0c\n\nc") == ["a\rb\x0c\n", "\n", "c"]
    assert split_lines("") == []


@pytest.mark.parametrize(
    ("old", "new", "hunks"),
    [
        ("abc", "abc", []),
        ("abcd", "aXcd", [("b", "X")]),
        ("abcd", "acd", [("b", "")]),
        ("acd", "abcd", [("", "b")]),
        ("ab", "abcd", [("", "cd")]),
        ("abcd", "ab", [("cd", "")]),
        ("abcde", "aXYde", [("bc", "XY")]),
        ("abcdef", "aXef", [("bcd", "X")]),
        ("aXef", "abcdef", [("X", "bcd")]),
        ("Xaab", "aaab", [("X", "a")]),
        ("Xab", "aac", [("X", "a"), ("b", "c")]),
        ("Xaab", "aaac", [("X", "a"), ("b", "c")]),
        ("aab", "XYZab", [("", "XYZ"), ("a", "")]),
        ("XYZab", "aab", [("XYZ", ""), ("", "a")]),
        ("aXbYc", "aZbWc", [("X", "Z"), ("Y", "W")]),
        ("Xabc", "aabd", [("X", "a"), ("c", "d")]),
        ("ab", "bb", [("a", "b")]),
        ("a", "ba", [("", "b")]),
        ("ba", "a", [("b", "")]),
    ],
)
def test_the_nearest_equal_lines_end_a_hunk(old, new, hunks):
    assert [(old[a.start : a.stop], new[b.start : b.stop]) for a, b in find_hunks(old, new)] == hunks


def test_added_lines_are_located_at_their_insertion_point():
    assert compare_texts("a\nb\nc\n", "a\nX\nY\nc\n").differences == ((2, "b\n", "X\n"), (3, None, "Y\n"))
    assert compare_texts("a\nb\nc\n", "a\n").differences == ((2, "b\n", None), (3, "c\n", None))


def test_differences_beyond_max_count_are_only_counted():
    mismatch = compare_texts("1\na\nb\n2\n3\nc\nd\n4\n", "5\na\nb\n6\n7\n8\nc\nd\n9\n", max_count=2)
    assert ([difference.line for difference in mismatch.differences], mismatch.difference_count) == (
        [1, 4],
        5,
    )


@pytest.mark.parametrize(
    ("old", "new", "subject"),
    [
        ("a\r\n", "a\n", "the line ends (CRLF, LF)"),
        ("a \n", "a", "the final newline and trailing spaces"),
        ("a \nb\n", "a\nb \n", "trailing spaces"),
        ("-0.0 0.0\n", "0.0 -0.0\n", "the sign of a zero"),
        ("[ 0. 1]\n", "[-0. 1]\n", "the sign of a zero"),
        ("1\n2\n", "2\n1\n", "the order of the lines"),
        ("-0.01\n", "0.01\n", None),
        ("a  0\n", "a 0\n", None),
        ("1 \n", "2\n", None),
        ("a\n", "b\n", None),
    ],
)
def test_a_cause_is_named_only_if_it_is_the_whole_difference(old, new, subject):
    cause = compare_texts(old, new).hint
    assert cause.startswith(f"The only difference is {subject}. ") if subject else cause == ""


@pytest.mark.parametrize(("path", "rule"), [("golden/a.txt", "golden/**"), ("a b.out", "a[[:space:]]b.out")])
def test_gitattributes_hint_matches_the_file(path, rule):
    assert f"`{rule} -text`" in compare_texts("a\r\n", "a\n", path=f"/book/{path}").hint


def test_only_lines_that_differ_after_masking_are_replaced():
    patterns = [re.compile(r"t=\d+"), re.compile(r"n=\d*|")]
    expected, actual = "a t=1\r\nb t=1\nc n=1\nd t=1\n", "a t=2\r\nB t=2\nc t=2\nnew\nd t=2\n"
    assert keep_varying_lines(expected, actual, patterns) == "a t=1\r\nB t=2\nc t=2\nnew\nd t=1\n"
    assert keep_varying_lines("t=1\r\n", "t=2\n", patterns) == "t=2\n"
    assert keep_varying_lines("t=1\n", "t=2\n", []) == "t=2\n"
    assert list(find_varying_rows("a\nt=1\nb\nn=\n", patterns)) == [1, 3]


@pytest.mark.parametrize(
    ("old", "new", "pattern"),
    [
        ("so it took 1.5 s in all\n", "so it took 2.25 s in all\n", r"took \d+\.\d+ s"),
        ("took 15 ms", "took 7 ms", r"took \d+ ms"),
        ("took 1 s", "took 1.5 s", r"took [\d.]+(?:e[-+]?\d+)? s"),
        ("took 1.5 s", "took 1e-3 s", r"took [\d.]+(?:e[-+]?\d+)? s"),
        ("at 10:15 and 3 more now", "at 10:16 and 4 more now", r"at \d+:\d+ and \d+ more"),
        ("<A at 0x1f>", "<A at 0x2e>", "at 0x[0-9a-fA-F]+>"),
        ("id 0x1f", "id abc", r"id \w+"),
        ("12 rows", "13 rows", r"\d+ rows"),
        ("red or not", "blue or not", r"\w+ or"),
        ("in a/b now", "in a-b now", r"a\S+b"),
        ("in a/b/c now", "in x now", r"in \S+ now"),
        ("a  b", "a b", r"a\s+b"),
        ("n 1 x", "n y x", r"n \w+ x"),
        ("1.5", "2.5", ""),
        ("a", "a b c", ""),
        ("", "a", ""),
        ("a\x1b 1", "a\x1b 2", ""),
        ("a " * 300 + "1", "a 2", ""),
    ],
)
def test_suggested_pattern_is_anchored_by_adjacent_words(old, new, pattern):
    assert suggest_pattern(old, new) == pattern


def test_varies_is_suggested_only_if_few_patterns_cover_all_differences():
    lines = [LineDifference(1, f"{word} 1", f"{word} 2") for word in "abcd"]
    outputs = ["a 1", "b 1", "c 1"]
    assert suggest_varies(lines[:3] + lines[:1], outputs) == r"varies = ['a \d+', 'b \d+', 'c \d+']"
    assert (
        suggest_varies(lines, outputs)
        == suggest_varies([lines[0], LineDifference(2, None, "x")], outputs)
        == ""
    )
    assert add_varies_suggestion([OutputMismatch(Location("a"), (lines[0],), 1)], outputs)[
        0
    ].varies_suggestion
    assert (
        add_varies_suggestion([OutputMismatch(Location("a"), (lines[0],), 2)], outputs)[0].varies_suggestion
        == ""
    )


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("<A at 0x123456>", "<A at 0x654321>", ADDRESS_HINT),
        ("<A at 0x123456>", "<B at 0x654321>", ""),
        ("3 ms", "4 ms", TIMING_HINT),
        ("3 ms", "4", ""),
        (None, "4 ms", ""),
    ],
)
def test_instability_hint_detects_addresses_and_timings(first, second, cause):
    assert explain_instability(OutputMismatch(Location("a"), (LineDifference(1, first, second),), 1)) == cause


@pytest.mark.parametrize(
    ("pattern", "text", "matches"),
    [
        ("ab", "ab", True),
        ("ab", "abc", False),
        ("a*b", "ab", True),
        ("a*b", "a--b", True),
        ("a*b", "xab", False),
        ("a*b", "abx", False),
        ("ab*ba", "aba", False),
        ("*a*", "ab", True),
        ("*a*b*", "ba", False),
        ("*aa*aa*", "aaa", False),
        ("a*b*b", "ab", False),
        ("a*x*b", "a-b", False),
    ],
)
def test_pieces_match_in_order_and_without_overlap(pattern, text, matches):
    assert match_pieces(pattern.split("*"), text) is matches


def test_exception_name_is_qualified_unless_the_document_omits_the_module():
    exception = ExceptionInfo("json", "Bad", "m", (ExceptionInfo("", "KeyError", "1\n2"),))
    assert tracebacks.format_exception(exception) == "json.Bad: m\n    KeyError: 1\n    2"
    assert tracebacks.format_exception(exception, "Bad: x").startswith("Bad: m")
    assert tracebacks.format_exception(exception, "json.Bad: x").startswith("json.Bad: m")


@pytest.mark.parametrize(
    ("text", "normalized"),
    [
        ("KeyError: \n\n", "KeyError\n"),
        ("KeyError: see below:", "KeyError: see below:\n"),
        ("KeyError\n\nmore", "KeyError\n\nmore\n"),
        (" \n", ""),
    ],
)
def test_version_dependent_exception_text_is_normalized(text, normalized):
    assert tracebacks.normalise_exception(text) == normalized


CHAIN_SEPARATOR = "During handling of the above exception, another exception occurred:"
GROUP_TRACEBACK = """\
  + Exception Group Traceback (most recent call last):
  |   File "a", line 1
  | ExceptionGroup: g (1 sub-exception)
  +-+---------------- 1 ----------------
    | Traceback (most recent call last):
    |   File "a", line 2
    | KeyError: 1
    +------------------------------------"""
GROUP_SUMMARY = "ExceptionGroup: g (1 sub-exception)\n    KeyError: 1\n"


@pytest.mark.parametrize(
    ("expected", "start", "exception"),
    [
        ("Oops: 1\nKeyError: 2", 0, "Oops: 1\nKeyError: 2\n"),
        ("Traceback (most recent call last):\nOops: 1\nKeyError: 2", 1, "Oops: 1\nKeyError: 2\n"),
        ("a b\n  File x\nOops: 1\nKeyError: 2", 2, "Oops: 1\nKeyError: 2\n"),
        ("a b\n\nOops: 1\nKeyError: 2", 2, "Oops: 1\nKeyError: 2\n"),
        ("Cell In[1]\nsource\nKeyError: 2", 2, "KeyError: 2\n"),
        ("Cell In[1]\nOops\nOther: 2", 1, "Oops\nOther: 2\n"),
        (f"KeyError: 1\n\n{CHAIN_SEPARATOR}\n\nOSError: 2", 4, "OSError: 2\n"),
        ("no type here", 0, "no type here\n"),
        ("KeyError: a\n| b", 0, "KeyError: a\n| b\n"),
        ("KeyError: a\n+----------", 0, "KeyError: a\n+----------\n"),
        (GROUP_TRACEBACK, 0, GROUP_SUMMARY),
        ("| A: 1\n+-+--------\n  | B: 2\n  +-+--------\n    | C: 3", 0, "A: 1\n    B: 2\n        C: 3\n"),
        (f"OSError\n{CHAIN_SEPARATOR}\n{GROUP_TRACEBACK}", 2, GROUP_SUMMARY),
    ],
)
def test_traceback_parser_returns_the_last_exception(expected, start, exception):
    assert tracebacks.parse_exception(expected.split("\n")) == (start, exception)


def test_exception_chain_is_split_at_its_separators():
    assert tracebacks.split_chain(["a", "", CHAIN_SEPARATOR, "", "b", "", CHAIN_SEPARATOR]) == [
        range(1),
        range(3, 5),
        range(0),
    ]
    assert [part.start for part in tracebacks.split_chain([CHAIN_SEPARATOR, "b"])] == [0, 1]


STALE = OutputMismatch(Location("a"), (LineDifference(1, "1", "2"),), 1, is_fixable=True)
MISSING = MissingGolden(Location("a"), is_fixable=True)
CRASH = ChapterError(Location(""), "crashed")


@pytest.mark.parametrize(
    ("diagnostics", "fields", "status", "exit_status"),
    [
        ((), {}, "match", 0),
        ((STALE,), {}, "differs", 1),
        ((STALE,), {"written_paths": ("a",)}, "differs", 0),
        ((STALE,), {"written_paths": ("b",)}, "differs", 1),
        ((replace(STALE, is_fixable=False),), {"written_paths": ("a",)}, "differs", 1),
        ((MISSING,), {}, "missing", 1),
        ((MISSING,), {"written_paths": ("a",)}, "missing", 0),
        ((CRASH, STALE), {}, "error", 3),
        ((CRASH,), {"factors": {"x": FactorResult("same"), "y": FactorResult("differs")}}, "differs", 1),
    ],
)
def test_chapter_status(diagnostics, fields, status, exit_status):
    result = ChapterResult("a", "a", diagnostics, **fields)
    assert (result.status, result.exit_status, result.is_unstable) == (status, exit_status, False)


PASSED, RAN = ChapterResult("a", "a"), ChapterResult("b", "b", has_compared=False)


@pytest.mark.parametrize(
    ("command", "fields", "status"),
    [
        ("verify", {"chapters": (PASSED, RAN)}, 0),
        ("verify", {"chapters": (RAN,)}, 1),
        ("verify", {"chapters": (PASSED, RAN._replace(diagnostics=(CRASH,)))}, 3),
        ("verify", {"orphans": Orphans(("x",))}, 1),
        ("verify", {"undeclared": ("x",)}, 1),
        ("update", {"undeclared": ("x",)}, 1),
        ("update", {"orphans": Orphans(("x",)), "discarded": ("x",)}, 0),
    ],
)
def test_command_exit_status(command, fields, status):
    assert CommandResult(command, (PASSED,))._replace(**fields).exit_status == status


def test_counts_are_summed_over_the_chapters_that_have_them():
    assert CommandResult("verify", (PASSED._replace(counts={"cells": 2}), RAN)).sum_counts("cells") == 2

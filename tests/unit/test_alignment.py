"""Test the mapping of old output rows to new ones. `/` separates lines in the parameters."""

import pytest

from geomcli.prose.alignment import LineAlignment, compute_similarity


def make_alignment(old, new):
    return LineAlignment(old.split("/"), new.split("/"))


@pytest.mark.parametrize(
    ("old", "new", "expected_rows"),
    [
        ("a 1/b 2", "a 3/b 4", [0, 1]),
        ("a 1/b 2", "c 0/a 3/b 4", [1, 2]),
        ("a 1/b 2/c 3", "a 3/c 4", [0, None, 1]),
        ("SUMMARY a: x=1/b", "SUMMARY a: y=2 z=3/b", [0, 1]),
        ("SUMMARY a: x=1/b", "SUMMARY c: y=2 z=3/b", [None, 1]),
        # The rows between two swapped lines are ambiguous.
        ("s 0/a 1/m 5/n 6/b 2/t 0/u 0", "s 1/b 2/m 5/n 6/a 1/t 1/u 0", [0, None, None, None, None, 5, 6]),
        ("a 1//b 2/c 3", "a 2/b 3//c 4", [0, None, 1, 3]),
        ("a 1//b 2/c 3/d 4", "a 2/b 3/c 4//d 5", [0, None, 1, 2, 4]),
        ("the mean is 1/z", "the true mean is 2/z", [0, 1]),
        ("mean 1/z", "average 2/z", [None, 1]),
        ("mean x/z", "mean y/z", [None, 1]),
        ("mean 1.25/z", "average 1.25/z", [0, 1]),
        ("mean 1.2/z", "average 1.2/z", [None, 1]),
        ("the mean is 1/z", "the mean is now 1/the mean is then 1/z", [None, 2]),
        ("the mean is now 1/the mean is then 1/z", "the mean is 1/z", [None, None, 1]),
        ("a b c 1/d e f 2/z", "a b c x 1/d e f x 2/z", [0, 1, 2]),
        ("a b c 1/d e f 2/z", "d e f x 2/a b c x 1/z", [None, None, 2]),
        ("a b c 1/y/z/a b c 2", "a b c x 1/y/z/a b c 2", [None, 1, 2, 3]),
        ("a b c 1/y/z/a b c x 2", "a b c x 1/y/z/a b c x 2", [None, 1, 2, 3]),
        # Rows of a table.
        ("1 0.5/2 0.3", "1 0.6/2 0.4", [0, 1]),
        ("1 0.5/2 0.3", "1 0.6/2 0.4/3 0.2", [0, 1]),
        ("1 0.5/2 0.3", "2 0.4/1 0.6", [None, None]),
        ("1 0.5/2 0.3", "1 0.3/2 0.1", [None, None]),
        ("1 0.5/2 0.3", "3 0.6/4 0.4", [None, None]),
        ("1 0.5/2 0.3", "1 0.5/3 0.4", [0, None]),
        ("e 0.5/e 0.3", "e 0.6/e 0.4", [0, 1]),
        ("e 0.5/e 0.3", "e 0.6/e 0.4/e 0.2", [None, None]),
        ("e 0.5/e 0.5", "e 0.6/e 0.6", [0, 1]),
        ("e 0.5/e 0.5/e 0.5", "e 0.5/e 0.6/e 0.5", [0, 1, 2]),
        ("e 0.5/e 0.5/e 0.6", "e 0.5/e 0.6/e 0.6", [0, 1, 2]),
        ("e 0.5/e 0.5/e 0.7", "e 0.5/e 0.7/e 0.8", [0, None, None]),
        ("e 0.5/e 0.7/e 0.8", "e 0.5/e 0.5/e 0.7", [0, None, None]),
        ("1 5 6/1 7 8/2 9 10/2 11 12", "1 15 16/1 17 18/2 19 20/2 21 22", [0, 1, 2, 3]),
        ("1 5 6/1 7 8", "1 15 16/1 17 18", [None, None]),
        ("1 5/1 6/2 7", "1 8/1 9/2 10/3 11", [None, None, 2]),
        # Reordered columns.
        ("x y/a 1 2//b 3", "y x/a 2 1//b 4", [0, None, 2, 3]),
        ("x y 1/a 1 2", "y x 1/a 3 4", [0, 1]),
    ],
)
def test_map_row_returns_only_unambiguous_rows(old, new, expected_rows):
    alignment = make_alignment(old, new)
    assert [alignment.map_row(row) for row in range(len(expected_rows))] == expected_rows


def test_reworded_lines_are_not_aligned_in_a_hunk_over_the_size_limit():
    def map_first_row(line_count):
        lines = [f"w{index} v{index} u{index}" for index in range(line_count)]
        return LineAlignment(lines, [f"{line} x" for line in lines]).map_row(0)

    assert (map_first_row(30), map_first_row(31)) == (0, None)


@pytest.mark.parametrize(
    ("old", "new", "rows", "expected_lines"),
    [
        ("a 1/b 2/c 3", "a 4/b 5/x/c 6", (1, 3), "b 5/x/c 6"),
        ("a 1/b 2", "a 4", (1, 2), None),
        ("a 1/b 2/c 3/d 4", "a 5/x/c 6/d 7", (1, 3), "x/c 6"),
        ("a 1/b 2/c 3/d 4", "a 5/b 6/x/y/d 7", (1, 3), "b 6/x/y"),
        ("a 1/b 2/c 3", "x/y/b 5/c 6", (0, 2), "x/y/b 5"),
        ("a 1/b 2/c 3", "a 4/b 5/x", (1, 3), None),
        ("a 1/b 2/c 3/d 4", "x/y/c 5/d 6", (1, 3), None),
        ("a 1/b 2/c 3/d 4", "a 5/d 6", (1, 3), None),
        ("a 1/b 2/c 3/d 4", "a 5/x/d 6", (1, 3), "x"),
        # A complete table maps to the complete new table; a partial one maps row by row.
        ("h/1 5/2 6/z", "h/2 7/3 8/4 9/z", (0, 3), "h/2 7/3 8/4 9"),
        ("h/1 5/2 6/z", "h/2 7/3 8/4 9/z", (1, 4), "2 7/3 8/4 9/z"),
        ("1 5/2 6", "2 7/3 8/4 9", (0, 2), "2 7/3 8/4 9"),
        ("1 5/2 6/z/3 7", "2 7/3 8/4 9/z/3 7", (0, 2), "2 7/3 8/4 9"),
        ("h/1 5/2 6/3 7", "h/1 15/2 16/3 17/4 18", (0, 3), "h/1 15/2 16"),
        ("1 5/2 6/3 7/z", "1 15/2 16/3 17/z", (1, 4), "2 16/3 17/z"),
        ("1 5/2 6/3 7", "1 15/2 16/3 17", (0, 2), "1 15/2 16"),
        ("1 5/2 6/3 7", "1 15/2 16/3 17", (1, 3), "2 16/3 17"),
        ("h/1 5/2 6/3 7", "h/2 16/3 17/4 18", (0, 3), None),
        ("h/1 5/z", "h/1 15/2 16/z", (0, 2), "h/1 15"),
    ],
)
def test_map_row_range_returns_the_replacement_block_or_none(old, new, rows, expected_lines):
    mapped_rows = make_alignment(old, new).map_row_range(range(*rows))
    assert (
        None if mapped_rows is None else "/".join(new.split("/")[mapped_rows.start : mapped_rows.stop])
    ) == expected_lines


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("a b 1", "a b c 1 2", 0.75), ("a 1.25", "b 1.25", 1), ("-", "+", 0), ("a", "a", 1)],
)
def test_similarity_is_the_fraction_of_shared_words_and_values(old, new, expected):
    assert compute_similarity(old, new) == expected

"""Test the parsing and matching of cited numbers, and the formatting of their replacements."""

import random
import time

import pytest

from geomcli.prose.numbers import find_cited_numbers, may_be_citation, parse_spelling
from geomcli.prose.output_numbers import find_output_numbers


def parse_number(text):
    (cited,) = find_cited_numbers(text)
    return cited.spelling


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12 1.2 0.012, 120 1000 1.0e5 12e3", []),
        ("123 1.20 0.0123 1001 1100 20000", ["123", "1.20", "0.0123", "1001", "1100", "20000"]),
        ("2000e3 1.25e-3 $1.25\\times10^{-3}$", ["1.25e-3", "1.25\\times10^{-3}"]),
        ("is -1.25, or −1.35 (-1.45)", ["-1.25", "−1.35", "-1.45"]),
        ("3 -1.25, \\pi-1.35, \\approx -1.45, 1-1.55", ["1.25", "1.35", "-1.45", "1.55"]),
        ("-1.25", ["-1.25"]),
        ("a .606 and 20{,}000", [".606", "20{,}000"]),
        ("[a](b/1.25) 1.35 \\ref{1.45}1.55 http://a/1.65", ["1.35", "1.55"]),
        ("\\ref{a} \\ref{b} \\ref{1.25} 1.35\\textwidth", []),
    ],
)
def test_only_distinctive_numbers_in_prose_are_found(text, expected):
    numbers = [cited for cited in find_cited_numbers(text) if cited.spelling.is_distinctive]
    assert [text[cited.start : cited.end] for cited in numbers] == expected


@pytest.mark.parametrize(
    ("text", "matching", "nonmatching"),
    [
        ("0.606", ["0.6055", "0.6065", "-0.606"], ["0.6054", "0.6066", "60.6"]),
        ("-0.606", ["-0.6056", "−0.606"], ["0.606", "-0.6066"]),
        ("60.6%", ["60.56", "0.6056", "-0.6056"], ["6.06", "0.0606", "0.6066"]),
        ("123,000", ["122,500", "123499"], ["123501"]),
        ("12300", ["12349"], ["12351"]),
        ("20000", ["20000.4"], ["20001"]),
        ("120.0", ["120.04"], ["120.06"]),
        ("1.25e-3", ["0.001254"], ["1.25", "1250"]),
        ("1.25×10^3", ["1254"], ["1256"]),
        ("1.25 × 10⁻³", ["0.00125"], ["1.25"]),
        ("1.25×10<sup>12</sup>", ["1.25e12"], ["1.25"]),
        ("1.2 million", ["1234567", "1,150,001"], ["1260000", "1200"]),
        ("2 million", ["2000000"], ["2000001"]),
        ("20k", ["20000", "20400"], ["20600", "2000"]),
        ("3,96", ["3.958"], ["396", "3.97"]),
        ("3,958", ["3958", "3.958"], ["39.58", "4"]),
        ("1.234,5", ["1234.5"], ["1.2345"]),
        ("0.953", ["95.3%", "0.9531"], ["95.3"]),
        ("95,3 %", ["0.953", "95.3"], ["953"]),
    ],
)
def test_a_cited_number_matches_the_values_that_round_to_it(text, matching, nonmatching):
    assert [
        literal for literal in matching + nonmatching if parse_number(text).find_reading(literal) is not None
    ] == matching


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("0.606", "0.6056", "0.5512", "0.551"),
        ("0.606", "0.6056", "12.34567", "12.346"),
        ("0.606", "0.6056", "0.005512", "0.00551"),
        ("0.606", "0.6056", "0.0", "0.000"),
        ("0.606", "0.6056", "0.5515", "0.5515"),
        ("0.606", "0.6056", "0.55150", "0.5515"),
        ("0.606", "0.6056", "0.55151", "0.552"),
        (".606", "0.606", "0.5", ".5"),
        ("0.6056", "0.6056", "0.123456", "0.123456"),
        ("0.606", "-0.6056", "-0.5512", "0.551"),
        ("0.606", "-0.6056", "-1.5512", "1.551"),
        ("0.606", "0.6056", "-0.5512", None),
        ("0.606", "-0.6056", "0", None),
        ("−0.606", "-0.6056", "-0.5512", "−0.551"),
        ("-0.606", "-0.6056", "0.5512", "0.551"),
        ("-0.606", "-0.606", "0", "0"),
        ("60.6%", "0.6056", "0.5512", "55.1"),
        ("60.6%", "60.56", "55.12", "55.1"),
        ("60.6%", "-60.56", "-55.12", "55.1"),
        ("-60.6%", "-0.6056", "-0.5512", "-55.1"),
        ("1{,}267", "1266.71", "1,304,000.12", "1{,}304{,}000"),
        ("12300", "12345", "98765", "98800"),
        ("1.79e6", "1790123", "0.0000209", "2.09e-5"),
        ("1.00e3", "1000.4", "20000", "2.00e4"),
        ("1.79e6", "1790123", "0", "0.00e6"),
        ("10.0e3", "10004", "250000", "250.0e3"),
        ("0.179e6", "179012", "2500400", "2.500e6"),
        ("1.79\\times10^6", "1.79e6", "2.09e12", "2.09\\times10^{12}"),
        ("1.79\\times10^{-6}", "1.79e-6", "2.09e3", "2.09\\times10^{3}"),
        ("1.25×10⁻³", "0.00125", "0.0345", "34.5×10⁻³"),
        ("0.606", "0.6056", "1e300", None),
        ("0.606", "0.6056", "1e-300", None),
        ("1.25e3", "1250", "2e300", "2.00e300"),
        ("2020", "2019.6", "2345.1", None),
        ("2020", "2020", "2345", "2345"),
        ("20 000", "20000", "1234567", "1 234 567"),
        ("20\\,000", "20000", "31000", "31\\,000"),
        ("1.2 million", "1234567", "2765432", "2.8 million"),
        ("20k", "20000", "35000", "35k"),
        ("3,96", "3.958", "4.123", "4,12"),
        ("3{,}96", "3.958", "4.123", "4{,}12"),
        ("3,958", "3.958", "4.123", "4,123"),
        ("3,958", "3958", "14123", "14,123"),
        ("1.234,5", "1234.5", "7654321.5", "7.654.321,5"),
        ("0.953", "95.3%", "87.1%", "0.871"),
    ],
)
def test_a_replacement_keeps_the_format_of_the_cited_number(text, old, new, expected):
    assert parse_number(text).format_replacement(old, new) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("L0 x_1 -2.5e3, 4-5", [(0, 0, "-2.5e3"), (0, 1, "4"), (0, 2, "5")]),
        ("7 30,506.69", [(0, 0, "7"), (0, 1, "30,506.69"), (1, 1, "30"), (1, 2, "506.69")]),
    ],
)
def test_output_numbers_are_found_with_their_pattern_index_and_column(line, expected):
    assert list(find_output_numbers(line)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("20 000", "20 000"),
        ("20\\,000", "20 000"),
        ("20\u202f000", "20 000"),
        ("20~000", "20 000"),
        ("20{,}000", "20,000"),
        ("20_000", "20_000"),
        ("20'000", "20'000"),
        ("$1.2$~million", "1.2 million"),
        ("1.2\nmillion", "1.2 million"),
        ("20k", "20k"),
        ("3{,}96", "3,96"),
        ("95.3\\%", "95.3%"),
        ("95.3 percent", "95.3%"),
        ("−1.25\\times10^{-3}", "-1.25e-3"),
    ],
)
def test_a_key_omits_typesetting_and_is_parsed_back(text, expected):
    assert parse_number(text).key == parse_spelling(expected).key == expected


@pytest.mark.parametrize("text", ["1,2,3", "(1,2,3,4)", "10,20,30", "1, 2, 3", "3.14.15"])
def test_a_list_of_small_integers_has_no_citation(text):
    assert not [cited for cited in find_cited_numbers(text) if may_be_citation(cited.spelling)]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("20 500", ["20", "500"]),
        ("12 345 678.5", ["12", "345", "678.5"]),
        ("0.125 250 1234", ["0.125", "250", "1234"]),
        ("20  500", ["20", "500"]),
    ],
)
def test_each_cell_of_a_whitespace_separated_row_is_a_candidate(row, expected):
    parts = [part for cited in find_cited_numbers(row) for part in cited.parts or [cited]]
    assert [row[part.start : part.end] for part in parts] == expected


def test_random_spellings_match_their_value_and_their_replacements_match_the_new_value():
    generator = random.Random(1)
    styles = [(",", "."), (" ", ","), ("\\,", "."), ("{,}", "."), (".", ","), ("", "."), ("", "{,}")]
    suffixes = {"": 1, "%": 0.01, " million": 1e6, "k": 1e3, "e-3": 1e-3}
    for _ in range(1000):
        separator, decimal_mark = generator.choice(styles)
        suffix, scale = generator.choice(list(suffixes.items()))
        old, new = (10 ** generator.uniform(0, 7) for _ in range(2))
        digits = f"{old:,.{generator.randint(1, 4)}f}"
        text = digits.translate({ord(","): separator, ord("."): decimal_mark}) + suffix
        old_literal, new_literal = repr(old * scale), repr(new * scale)
        spelling = parse_number(text)
        assert spelling.find_reading(old_literal), text
        assert parse_spelling(spelling.key).find_reading(old_literal), text
        replacement = spelling.format_replacement(old_literal, new_literal) + "%" * spelling.is_percentage
        assert parse_number(replacement).find_reading(new_literal), (text, replacement)


@pytest.mark.parametrize("unit", ["1", "1.", "1,", "111,", "111 ", ".111", "1e", "1_"])
def test_scanning_a_long_digit_run_takes_linear_time(unit):
    def measure_seconds(character_count):
        text = unit * (character_count // len(unit)) + " and 1.25"
        start = time.process_time()
        list(find_cited_numbers(text))
        list(find_output_numbers(text))
        return time.process_time() - start

    assert measure_seconds(20_000) < 30 * measure_seconds(2_000) + 0.1


def test_long_runs_of_spaces_hide_no_number():
    rng = random.Random(0)
    words = [rng.choice(["3.14", "-27", "1,000", "2e5", "x10", "word", "50%"]) for _ in range(200)]
    texts = ("".join(word + " " * rng.choice(widths) for word in words) for widths in ([30], [30, 256, 999]))
    short, long = ([number.spelling for number in find_cited_numbers(text)] for text in texts)
    assert len(short) > 100
    assert long == short

"""Approximate comparison of the floats in an output: doctestplus's FLOAT_CMP and pytest's NUMBER."""

import math
import re

FLOAT_FLAGS = frozenset({"FLOAT_CMP", "NUMBER"})
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-5, 1e-8  # doctestplus's defaults
# pytest finds a float anywhere. The lookbehinds in both patterns keep the search linear.
FLOAT = re.compile(
    r"[+-]?(?:(?:(?<!\d)\d++)?\.(?P<fraction>\d+)|(?<!\d)\d++(?:\.|(?=[eE][+-]?\d)))"
    r"(?:[eE](?P<exponent>[+-]?\d{1,9}))?"
)
# doctestplus finds one only between separators, and ignores the padding before it.
SEPARATED_FLOAT = re.compile(
    r"(?<![^\s*+,<=(\[])(?<!\s\s)\s*+"
    r"([+-]?(?:(?:\d++\.\d*+|\.\d++)(?:e[+-]?\d++)?|\d++e[+-]?\d++|inf)|nan)"
    r"(?![^\s*+,<=(\[>j)\]}])"
)
PLACEHOLDER = "\ud800"  # Decoding never produces this surrogate.


def copy_precision(expected: str, actual: str) -> str:
    """Replace each float of `actual` with that of `expected`, if it is within one unit of its last digit."""
    if len(FLOAT.findall(expected)) != len(FLOAT.findall(actual)):
        return actual
    expected_matches = FLOAT.finditer(expected)

    def select_literal(actual_match: re.Match[str]) -> str:
        match = next(expected_matches)
        tolerance = float(f"1e{int(match['exponent'] or 0) - len(match['fraction'] or '')}")
        is_within = abs(float(match[0]) - float(actual_match[0])) <= tolerance < math.inf
        return match[0] if is_within else actual_match[0]

    return FLOAT.sub(select_literal, actual)


def is_close(expected: float, actual: float) -> bool:
    if not math.isfinite(expected):
        return str(expected) == str(actual)
    return abs(actual - expected) <= ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * abs(expected)


def extract_floats(text: str) -> tuple[str, list[float]]:
    """Return `text` with a placeholder for each float, and their values."""
    parts = SEPARATED_FLOAT.split(text)
    return f" {PLACEHOLDER}".join(parts[::2]), [float(literal) for literal in parts[1::2]]


def match_floats(expected: str, actual: str, flags: frozenset[str]) -> bool:
    """Return whether the texts are equal apart from floats that are close."""
    if "NORMALIZE_WHITESPACE" in flags:
        expected, actual = " ".join(expected.split()), " ".join(actual.split())
    template, values = extract_floats(actual)
    segments = expected.split("...") if "ELLIPSIS" in flags else [expected]
    offset = value_index = 0
    for index, (segment, expected_values) in enumerate(map(extract_floats, segments)):
        # As in doctest, the first and last segments are anchored, and the others take the leftmost match.
        min_start = max(offset, len(template) - len(segment)) if index == len(segments) - 1 else offset
        while True:
            start = template.find(segment, min_start)
            if start < 0 or (index == 0 and start > 0):
                return False
            value_index += template.count(PLACEHOLDER, offset, start)
            offset = start
            if all(is_close(value, values[own]) for own, value in enumerate(expected_values, value_index)):
                break
            min_start = start + 1
        offset += len(segment)
        value_index += len(expected_values)
    return True

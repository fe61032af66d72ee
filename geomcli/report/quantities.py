"""Decides whether a changed number is a quantity, and formats the size of the change.

A quantity is a whole token, with an optional unit. A number that is joined to other digits or letters is part
of a date, a time, an address, a version or an identifier. An ambiguous number gets no annotation.
"""

import re
from decimal import Decimal
from typing import NamedTuple

NUMBER = r"(?:(?<![\w.])[-+−])?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,4})?"
CONNECTOR = r"[-+:/._@#\\]"
JOINED_PREFIX = re.compile(rf"(?:[A-Za-z0-9]{CONNECTOR}*|[0-9],|[#./]|::)\Z")
JOINED_SUFFIX = re.compile(rf"[A-Za-z]*{CONNECTOR}*[0-9]|,[0-9]|{CONNECTOR}+[A-Za-z]")
# Between any other digits, a comma may be a thousands separator or a decimal mark.
COMMA_BETWEEN_DECIMALS = re.compile(r"(\.[0-9]+),(?=[-+−]?[0-9]+\.[0-9])")
UNIT = re.compile("[A-Za-z]*")

# A whole token can be a date or an identifier too. Only its digits or an adjacent word show that.
YEAR = re.compile("(?:1[5-9]|20)[0-9]{2}")
IDENTIFIER_DIGITS = re.compile("0[0-9]+|-?[0-9]{10,}")
MONTH = (
    "January|February|March|April|May|June|July|August|September|October|November|December"
    "|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec"
)
LABEL_PREFIX = re.compile(rf"(?<![A-Za-z])(?:(?:{MONTH})\.? +|(?i:p?id|port|hash|version|python)\W+)\Z")
DATE_SUFFIX = re.compile(rf"(?: (?:{MONTH})| ?(?i:[ap]m)|st|nd|rd|th)\b")


class Token(NamedTuple):
    """A token with the adjacent text of its line."""

    prefix: str
    text: str
    suffix: str


def parse_unit(token: Token) -> str | None:
    """Return the unit that is attached to a quantity, which may be "", or None if `token` is no quantity."""
    if not re.fullmatch(NUMBER, token.text) or IDENTIFIER_DIGITS.fullmatch(token.text):
        return None
    context = COMMA_BETWEEN_DECIMALS.sub(r"\1 ", "".join(token))
    prefix, suffix = context[: len(token.prefix)], context[len(token.prefix + token.text) :]
    if JOINED_PREFIX.search(prefix) or JOINED_SUFFIX.match(suffix):
        return None
    if LABEL_PREFIX.search(prefix) or DATE_SUFFIX.match(suffix):
        return None
    return str(UNIT.findall(suffix)[0])


def format_quantity_change(expected: Token, actual: Token) -> str:
    """Return the difference and its percentage, or "" unless both tokens are quantities of one unit."""
    unit = parse_unit(expected)
    if unit is None or unit != parse_unit(actual):
        return ""
    if YEAR.fullmatch(expected.text + unit) and YEAR.fullmatch(actual.text):
        return ""
    expected_value, actual_value = (Decimal(token.text.replace("−", "-")) for token in (expected, actual))
    change = actual_value - expected_value
    if not change:
        return ""
    percentage = f" ({float(100 * change / abs(expected_value)):+.3g}%)" if expected_value else ""
    return f"{change:+.6g}{percentage}"

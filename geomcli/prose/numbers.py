"""The numbers of prose: their grammar, the printed values that each stands for, and replacements."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import ROUND_HALF_DOWN, ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

from geomcli.prose.non_prose import NON_PROSE_SPAN
from geomcli.prose.output_numbers import normalize_literal, parse_float
from geomcli.prose.tokens import normalize_minus
from geomcli.prose.views import find_matches

COMMA = r",|\{,\}"
THOUSANDS_SEPARATOR = rf"{COMMA}|\\,|[\u202f\u2009]"
SPACE = r"[ \u00a0~]|\\ "
GROUP_SEPARATOR = re.compile(rf"{THOUSANDS_SEPARATOR}|{SPACE}|[_'’]")
INTEGER_PART = (
    rf"[1-9]\d{{0,2}}(?P<separator>{GROUP_SEPARATOR.pattern})\d{{3}}(?:(?P=separator)\d{{3}}){{0,8}}(?!\d)"
    r"|\d{1,40}"
)
# A comma is a decimal mark unless the number is an item of a list such as 1,2,3.
COMMA_FRACTION = rf"(?:{COMMA})\d{{1,40}}(?![.,]?\d)"
MANTISSA = (
    rf"[1-9]\d{{0,2}}(?:\.\d{{3}}){{1,9}}{COMMA_FRACTION}"
    rf"|(?P<integer>{INTEGER_PART})(?:\.\d{{1,40}}|(?P<fraction>{COMMA_FRACTION}))?|(?<![^\s($=])\.\d{{2,40}}"
)
EXPONENT = r"\^\{?[-−]?\d{1,3}\}?|⁻?[⁰¹²³⁴-⁹]{1,3}|<sup>[-−]?\d{1,3}</sup>"
POWER_OF_TEN = rf"[eE][-+−]?\d{{1,3}}(?!\d)|\s?(?:\\times|\\cdot|×)\s?10(?:{EXPONENT})"
MULTIPLIER_WORDS = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
MULTIPLIER_SUFFIXES = {
    "k": 3,
    "K": 3,
    "M": 6,
    "B": 9,
    "bn": 9,
    "천": 3,
    "만": 4,
    "万": 4,
    "억": 8,
    "億": 8,
    "亿": 8,
}
MULTIPLIERS = MULTIPLIER_WORDS | MULTIPLIER_SUFFIXES
MULTIPLIER_WORD = rf"\$?(?:\s{{1,3}}|{SPACE})(?:{'|'.join(MULTIPLIER_WORDS)})"
MULTIPLIER = rf"(?:{MULTIPLIER_WORD}|{'|'.join(MULTIPLIER_SUFFIXES)})(?![A-Za-z\d])"
# A number may directly follow a macro, as in \approx0.6, but not a name, as in L0.
CITED_NUMBER = re.compile(
    rf"(?=[-−.\d\\])(?:\\[A-Za-z]+|(?<![A-Za-z\d])(?<![A-Za-z\d}}]_)(?<!\d\.))"
    rf"(?P<sign>(?<![\d)\]}}-])[-−])?(?P<digits>{MANTISSA})(?P<power>{POWER_OF_TEN}|{MULTIPLIER})?(?!\.?\d)",
    re.ASCII,
)
AMBIGUOUS_SEPARATOR = re.compile(r"(?<![{\\])[, ]")  # It may also separate two numbers.
YEAR = re.compile(r"1[5-9]\d\d|20\d\d")
PERCENT_SUFFIX = re.compile(r"(?:[\s$}~]|\\[,; ]|\\text\{){0,8}(?:\\?%|％|per ?cent|퍼|프로|パー)")
LEFT_OPERAND = re.compile(r"(?:[\d)}]|\\(?!approx|sim|le|ge|ne|to|times|cdot|q+uad|colon)[A-Za-z]+) ?$")
PLAIN_EXPONENT = re.compile(r"[-+−]?\d+(?=\}?$)")
MAX_FIXED_POINT_DIGITS = 40
EXACT_CONTEXT = Context(prec=200)


class Reading(NamedTuple):
    """One interpretation of a number: the printed values from `low` to `high` round to it."""

    low: float
    high: float
    plain_digits: str  # without separators, and with "." as the decimal mark
    rounding_exponent: int  # `plain_digits` is rounded to this power of ten
    shift: int  # A printed value times 10**shift is `plain_digits`.
    required_symbol: str = ""  # in the printed number
    is_approximate: bool = False  # as 1,200 for 1234; it finds a stale value, but creates no binding

    def matches(self, literal: str) -> bool:
        return self.low <= parse_float(literal) <= self.high and self.required_symbol in literal


class Spelling(NamedTuple):
    """A number as the author wrote it."""

    sign: str
    digits: str
    power: str  # a power of ten, or a multiplier such as " million"
    is_percentage: bool

    @property
    def key(self) -> str:
        """The spelling without typesetting. `parse_spelling` reads it back."""
        digits = re.sub(r"\\[, ]|[\u202f\u2009\u00a0~]", " ", self.digits.replace("{,}", ","))
        word = f" {self.multiplier}" if self.multiplier in MULTIPLIER_WORDS else self.multiplier
        power = word or (self.power and f"e{self.exponent}")
        return f"{normalize_minus(self.sign)}{digits}{power}{'%' * self.is_percentage}"

    @property
    def multiplier(self) -> str:
        word = self.power.lstrip("$\\~\u00a0 \t\r\n\f\v")
        return word if word in MULTIPLIERS else ""

    @property
    def exponent(self) -> int:
        if not self.power or self.multiplier:
            return MULTIPLIERS.get(self.multiplier, 0)
        literal = re.findall(r"[-−⁻]?(?:\d+|[⁰¹²³⁴-⁹]+)", self.power)[-1]
        return int(normalize_literal(unicodedata.normalize("NFKC", literal)))  # NFKC converts superscripts.

    @lru_cache(maxsize=1 << 12)  # noqa: B019
    def list_plain_digits(self) -> list[str]:
        """Return the digits without separators, the likelier reading first: 3,958 is 3958 or 3.958."""
        head, comma, tail = self.digits.replace("{,}", ",").replace("\\,", " ").rpartition(",")
        as_integer = GROUP_SEPARATOR.sub("", self.digits)
        if not comma or "." in tail or ("," in head and len(tail) == 3):
            return [as_integer]
        as_decimal = f"{GROUP_SEPARATOR.sub('', head).replace('.', '')}.{tail}"
        if not re.fullmatch(r"[1-9]\d?\d?,\d{3}", f"{head},{tail}"):
            return [as_decimal]
        return [as_integer] if tail == "000" else [as_integer, as_decimal]

    @property
    def is_integer(self) -> bool:
        return "." not in self.list_plain_digits()[0]

    @property
    def significant_digit_count(self) -> int:
        digits = self.list_plain_digits()[0].replace(".", "").lstrip("0")
        return len(digits.rstrip("0") if self.is_integer and not self.multiplier else digits)

    @property
    def is_distinctive(self) -> bool:
        """Whether it has enough digits to make a coincidental match unlikely."""
        is_exact = self.is_integer and (not self.power or (self.multiplier and len(self.digits) == 1))
        return self.significant_digit_count >= 3 or bool(
            is_exact and int(self.list_plain_digits()[0]) * 10**self.exponent > 1000
        )

    @property
    def is_short(self) -> bool:
        """Whether it is a decimal or a percentage of two significant digits."""
        is_rounded = not self.is_integer or self.is_percentage or bool(self.multiplier)
        return is_rounded and self.significant_digit_count == 2

    def find_reading(self, literal: str) -> Reading | None:
        """Return the interpretation by which the printed `literal` rounds to this number."""
        return next((reading for reading in list_readings(self) if reading.matches(literal)), None)

    def format_replacement(self, old: str, new: str) -> str | None:
        """Return `new` formatted as this number formats `old`, or None if that is ambiguous."""
        old_value, new_value = (Decimal(normalize_literal(number)) for number in (old, new))
        reading = self.find_reading(old)
        if not reading or old.endswith("%") != new.endswith("%"):
            return None
        if not self.sign and (old_value < 0) != (new_value < 0):
            return None  # The sentence may express the sign in words.
        if YEAR.fullmatch(self.digits) and self.digits != old:
            return None
        old_value, new_value = (
            value.scaleb(reading.shift, EXACT_CONTEXT) for value in (old_value, new_value)
        )
        power = self.power
        if PLAIN_EXPONENT.search(power) and new_value and 1 <= float(reading.plain_digits) < 10:
            power = PLAIN_EXPONENT.sub(str(self.exponent + new_value.adjusted()), power)
            power = re.sub(r"\^([-\d]{2,})$", r"^{\1}", power)
            new_value = new_value.scaleb(-new_value.adjusted(), EXACT_CONTEXT)
        if abs(new_value.adjusted()) > MAX_FIXED_POINT_DIGITS:
            return None  # The author must choose a scientific notation.
        if f"{abs(old_value):f}".lstrip("0") != reading.plain_digits.lstrip("0"):  # `old` was rounded.
            # Keep enough digits for the result to be a citation again.
            max_exponent = new_value.adjusted() - (1 if self.is_short else 2) if new_value else 0
            new_value = round_unless_tie(new_value, min(reading.rounding_exponent, max_exponent))
        return (self.sign if new_value < 0 else "") + self.format_digits(abs(new_value), reading) + power

    def format_digits(self, value: Decimal, reading: Reading) -> str:
        """Format `value` with the group separator and the decimal mark of this number."""
        separators = re.findall(rf"{GROUP_SEPARATOR.pattern}|\.", self.digits)
        decimal_mark = separators.pop() if "." in reading.plain_digits else "."
        integer, point, fraction = f"{value:,f}".partition(".")
        integer = "" if integer == "0" and self.digits.startswith(".") else integer
        return integer.replace(",", separators[0] if separators else "") + (point and decimal_mark) + fraction


class CitedNumber(NamedTuple):
    start: int
    end: int
    spelling: Spelling
    parts: tuple[CitedNumber, ...] = ()  # another way to read the span: 20 500 may be two numbers


@lru_cache(maxsize=1 << 16)
def list_readings(spelling: Spelling) -> tuple[Reading, ...]:
    """An unsigned number also matches negative values, and a percentage also matches a fraction."""
    readings = []
    for index, digits in enumerate(spelling.list_plain_digits()):
        scalings = [(0, "." if index else "")]  # 3,500 is read as a decimal only if a decimal is printed.
        if spelling.is_percentage:
            scalings.append((2, ""))
        elif "." in digits:
            scalings.append((-2, "%"))
        for exponent, is_approximate in list_roundings(spelling, digits):
            value, tolerance = float(digits), 10.0**exponent * 0.5000001
            for percent_shift, required_symbol in scalings:
                shift = percent_shift - spelling.exponent
                low, high = ((value + offset) * float(f"1e{-shift}") for offset in (-tolerance, tolerance))
                readings += [
                    Reading(*bounds, digits, exponent, shift, required_symbol, is_approximate)
                    for bounds in ([(-high, -low)] if spelling.sign else [(low, high), (-high, -low)])
                ]
    return tuple(readings)


def list_roundings(spelling: Spelling, digits: str) -> list[tuple[int, bool]]:
    """Return each power of ten to which `digits` may be rounded, and whether that is only approximate."""
    digit_count, zero_count = spelling.significant_digit_count, len(digits) - len(digits.rstrip("0"))
    if spelling.multiplier and digit_count < 2:
        return [(-spelling.exponent, False)]  # "2 million" is too coarse to stand for a rounded value.
    if "." in digits or spelling.multiplier or digit_count < 2 or not zero_count:
        return [(-len(digits.partition(".")[2]), False)]
    return [(zero_count, False)] if digit_count > 2 else [(0, False), (zero_count, True)]


@lru_cache(maxsize=1 << 16)
def get_binding_key(spelling: Spelling) -> str:
    return spelling.key


@lru_cache(maxsize=1 << 16)
def may_be_citation(spelling: Spelling) -> bool:
    return spelling.is_distinctive or spelling.is_short


def round_unless_tie(value: Decimal, exponent: int) -> Decimal:
    """Round `value` to 10**`exponent`. A tie keeps one more digit: 0.4675 may be 0.46749 or 0.46751."""
    up, down = (
        value.quantize(Decimal(1).scaleb(exponent), rounding, EXACT_CONTEXT)
        for rounding in (ROUND_HALF_UP, ROUND_HALF_DOWN)
    )
    return up if up == down else value.quantize(Decimal(1).scaleb(exponent - 1), context=EXACT_CONTEXT)


def parse_spelling(key: str) -> Spelling | None:
    """Return the number that a binding's `key` spells, or None if the key is a quotation."""
    match = CITED_NUMBER.fullmatch(key.removesuffix("%"))
    return match and Spelling(match["sign"] or "", match["digits"], match["power"] or "", key.endswith("%"))


def find_cited_numbers(view: str) -> Iterator[CitedNumber]:
    """Yield the numbers of `view` that have several digits, except in links, tags, lengths and code."""
    masks = NON_PROSE_SPAN.finditer(view)
    mask_span = 0, 0
    for match in find_matches(CITED_NUMBER, view):
        if len(match["digits"]) < 2 and not match["power"]:
            continue
        start = match.start("digits")
        while mask_span[1] <= start:
            mask_span = mask.span() if (mask := next(masks, None)) else (len(view), len(view))
        if mask_span[0] > start:
            yield from read_number(view, match)


def read_number(view: str, match: re.Match[str]) -> Iterator[CitedNumber]:
    start, sign, digits, power = (
        match.start("digits"),
        match["sign"] or "",
        match["digits"],
        match["power"] or "",
    )
    if sign and LEFT_OPERAND.search(view[max(start - 20, 0) : start - 1]):
        sign = ""  # It is a subtraction, as in `3.93 -1.55`.
    spelling = Spelling(sign, digits, power, bool(PERCENT_SUFFIX.match(view, match.end())))
    number = CitedNumber(start - len(sign), match.end(), spelling)
    parts = []
    if spelling.multiplier:  # The output may have the same unit.
        parts.append(CitedNumber(number.start, match.end("digits"), Spelling(sign, digits, "", False)))
    # The groups of 20,500 are not numbers of their own.
    elif not digits.isdigit() and (match["separator"] != "," or match["fraction"]):
        parts += split_number(number)
    is_list_item = match["fraction"] and re.fullmatch(r"\d,", view[max(number.start - 2, 0) : number.start])
    yield from parts if is_list_item else [number._replace(parts=tuple(parts))]


def split_number(number: CitedNumber) -> Iterator[CitedNumber]:
    """Yield the numbers that an ambiguous separator divides `number` into."""
    sign, digits, power, is_percentage = number.spelling
    pieces = AMBIGUOUS_SEPARATOR.split(digits)
    offset = number.start + len(sign)
    for index, piece in enumerate(pieces if len(pieces) > 1 else ()):
        is_last = index == len(pieces) - 1
        spelling = Spelling("" if index else sign, piece, power if is_last else "", is_percentage and is_last)
        yield CitedNumber(offset - len(spelling.sign), offset + len(piece) + len(spelling.power), spelling)
        offset += len(piece) + 1

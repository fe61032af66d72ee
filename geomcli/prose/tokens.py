"""Tokenize a line into words, symbols and values, ignoring whitespace and LaTeX escapes."""

import re
from functools import lru_cache

from geomcli.core.source_text import normalize_nfc

# Letters that digits may follow within a name, such as L0: Latin, Greek, Cyrillic and their accents.
ALPHABETIC = r"A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u052f\u1e00-\u1fff"
# Scripts from Armenian to Tibetan also form words. East Asian scripts are tokenized by syllable, because
# they have no spaces or attach particles; a Korean syllable may be decomposed.
SYLLABLE = r"[\u1100-\u115f][\u1160-\u11ff]+|[^\W\d_][\u3099\u309a]?"
WORD = rf"[{ALPHABETIC}][{ALPHABETIC}0-9]*|[\u0530-\u0fff]+|{SYLLABLE}"
SIGN = r"(?:(?<![A-Za-z0-9.)\]-])[-+−])?"
NUMBER = rf"{SIGN}[0-9]+(?:\.[0-9]+)?(?:[eE][-+−]?[0-9]+)?"
VALUE = rf"{NUMBER}|(?:True|False|true|false|TRUE|FALSE|nan|NaN|{SIGN}inf)(?![{ALPHABETIC}0-9])"
FIRST_SYLLABIC_CHARACTER = "\u3040"
LATEX_SPECIAL_CHARACTERS = "_%&#${}"
MIN_DISTINCTIVE_WORDS = 4

# Group 1 is a value; group 2 is a word or a symbol.
TOKEN_PATTERN = re.compile(rf"({VALUE})|(?:\\(?=[{LATEX_SPECIAL_CHARACTERS}]))?({WORD}|\S)")
LATEX_ESCAPE = re.compile(rf"\\([{LATEX_SPECIAL_CHARACTERS}])")
DIGITS_OUTSIDE_NAME = re.compile(r"(?<!\w)[0-9]+")

LineTemplate = tuple[str, ...]  # the tokens, with "" for each value
LineValues = tuple[str, ...]
LineKey = tuple[LineTemplate, LineValues]  # Lines with equal keys differ only in formatting.


def normalize_minus(value: str) -> str:
    return value.replace("−", "-")


def unescape_latex(text: str) -> str:
    return LATEX_ESCAPE.sub(r"\1", text)


def parse_key(line: str) -> LineKey:
    tokens = TOKEN_PATTERN.findall(normalize_nfc(line))
    values = tuple([normalize_minus(value) for value, _ in tokens if value])
    return tuple([word for _, word in tokens]), values


def parse_values(line: str) -> LineValues:
    return parse_key(line)[1]


def make_key(tokens: list[re.Match[str]]) -> LineKey:
    """Return the key of `tokens`, which are matches of `TOKEN_PATTERN`."""
    values = tuple([normalize_minus(token[1]) for token in tokens if token[1]])
    return tuple([normalize_nfc(token[2] or "") for token in tokens]), values


def parse_template(line: str) -> LineTemplate:
    # A long output has few distinct templates, so zeroing its digits makes most calls cache hits.
    return parse_template_cached(DIGITS_OUTSIDE_NAME.sub("0", line))


@lru_cache(maxsize=4096)
def parse_template_cached(line: str) -> LineTemplate:
    return parse_key(line)[0]


def list_words(template: LineTemplate) -> list[str]:
    return [token for token in template if token[:1].isalpha()]


@lru_cache(maxsize=4096)
def has_words(template: LineTemplate) -> bool:
    return bool(list_words(template))


def count_words(template: LineTemplate) -> float:
    """Count a name_with_underscores as one word, and an East Asian syllable as half a word."""
    words = list_words(template)
    return len(words) - template.count("_") - sum(word >= FIRST_SYLLABIC_CHARACTER for word in words) / 2


def is_summary(template: LineTemplate) -> bool:
    return template[:1] == ("SUMMARY",) and ":" in template and "=" in template


@lru_cache(maxsize=4096)
def is_distinctive(template: LineTemplate) -> bool:
    """Return whether `template` is long enough to count as a quotation in any context."""
    return count_words(template) >= MIN_DISTINCTIVE_WORDS or is_summary(template)

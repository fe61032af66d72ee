"""Explains a difference that is hard to see. It still fails, because the comparison is byte for byte."""

import re
from collections.abc import Callable

from geomcli.core.source_text import normalize_nfc

NEGATIVE_ZERO = r"[-−](?=0(?:\.0*)?(?:[eE][-+]?0+)?(?![\d.]*\d))"


def drop_negative_zeros(text: str) -> str:
    return re.sub(NEGATIVE_ZERO, "", text)


# Each entry has a cause, its remedy, and a function that removes that difference.
NORMALIZATIONS: list[tuple[str, str, Callable[[str], str]]] = [
    (
        "the line ends (CRLF, LF)",
        "If Git's autocrlf did it, add `{pattern} -text` to .gitattributes and check the file out again.",
        lambda text: text.replace("\r\n", "\n"),
    ),
    (
        "a byte order mark (BOM)",
        "Save the file as UTF-8 without a BOM.",
        lambda text: text.removeprefix("\ufeff"),
    ),
    (
        "the final newline",
        "Keep your editor from adding or trimming it in golden files.",
        lambda text: text.rstrip("\n"),
    ),
    (
        "trailing spaces",
        "Keep your editor and commit hooks from trimming golden files.",
        lambda text: "\n".join([line.rstrip(" \t") for line in text.split("\n")]),
    ),
    (
        "the Unicode form (NFC, NFD)",
        'macOS may return file names in NFD; print unicodedata.normalize("NFC", text).',
        normalize_nfc,
    ),
    (
        "the sign of a zero",
        "That is rounding noise; print round(x, digits) + 0.0.",
        drop_negative_zeros,
    ),
]
PADDED_ZERO = r"(?<![ \t])[ \t]+(?=0(?:\.0*)?(?![\d.]*\d))"


def explain_difference(expected: str, actual: str, expected_lines: list[str], actual_lines: list[str]) -> str:
    """Return a hint, or "". In the hint, `{pattern}` stands for the file's pattern in .gitattributes."""
    # No normalization changes the digits 1 to 9, so most long outputs can skip the passes below.
    if any(expected.count(digit) != actual.count(digit) for digit in "123456789"):
        return ""
    causes = []
    for subject, remedy, normalize in NORMALIZATIONS:
        old, new = normalize(expected), normalize(actual)
        has_effect = len(expected) - len(old) != len(actual) - len(new) or old == new
        if has_effect:
            causes.append((subject, remedy))
        if has_effect and normalize is drop_negative_zeros:  # numpy pads a column to fit a minus sign
            old, new = re.sub(PADDED_ZERO, "", old), re.sub(PADDED_ZERO, "", new)
        if old == new:
            subjects, remedies = zip(*causes, strict=True)
            remedy = " ".join(remedies)
            return f"The only difference is {' and '.join(subjects)}. {remedy}"
        expected, actual = old, new
    if sorted(expected_lines) == sorted(actual_lines):
        return (
            "The only difference is the order of the lines."
            " Sort the results of a set, a directory listing or threads."
        )
    return ""

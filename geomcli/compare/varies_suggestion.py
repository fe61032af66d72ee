"""Derives a `varies` entry from the lines that differ between two runs."""

import re
from collections.abc import Iterable, Sequence

from geomcli.core.diagnostics import LineDifference
from geomcli.core.masks import mask_line
from geomcli.core.source_text import split_lines
from geomcli.core.toml import quote_toml

TOKEN = re.compile(r"0x[0-9a-fA-F]+|\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(?![\da-f]{4})|\w+|\s+|.")
NUMBER = re.compile(r"\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
DECIMAL = r"\d+\.\d+"
MAX_LINE_LENGTH = 500
MAX_PATTERN_COUNT = 3


def suggest_varies(differences: Sequence[LineDifference], outputs: Iterable[str]) -> str:
    """Return a `varies` entry that matches these differences and no other line of `outputs`, or ""."""
    patterns = list(dict.fromkeys(suggest_pattern(old or "", new or "") for _, old, new in differences))
    if not all(patterns) or len(patterns) > MAX_PATTERN_COUNT:
        return ""
    compiled = list(map(re.compile, patterns))
    differing_lines = {line for _, *sides in differences for line in sides}
    matched_lines = {
        line for text in outputs for line in split_lines(text) if mask_line(line, compiled) != line
    }
    if not matched_lines or not matched_lines <= differing_lines:
        return ""
    return f"varies = [{', '.join(map(quote_toml, patterns))}]"


def suggest_pattern(old: str, new: str) -> str:
    """Return a pattern for the differing tokens, anchored by a word on each side, or ""."""
    if not (old and new) or max(len(old), len(new)) > MAX_LINE_LENGTH:
        return ""
    old, new = old.rstrip("\r\n"), new.rstrip("\r\n")
    for tokenize in TOKEN.findall, re.compile(r"\S+|\s+").findall:
        pairs = list(zip(tokenize(old), tokenize(new), strict=False))
        changed = [index for index, (old_token, new_token) in enumerate(pairs) if old_token != new_token]
        if not changed:
            continue
        word_indexes = [index for index, (old_token, _) in enumerate(pairs) if old_token[0].isalpha()]
        if not word_indexes:
            break  # Without an anchor, the pattern would match every number in the output.
        start = max((index for index in word_indexes if index < changed[0]), default=0)
        end = min((index for index in word_indexes if index > changed[-1]), default=len(pairs) - 1)
        pattern = "".join(
            generalize_tokens(old_token, new_token) for old_token, new_token in pairs[start : end + 1]
        )
        compiled = [re.compile(pattern)]
        if pattern.isprintable() and mask_line(old, compiled) == mask_line(new, compiled):
            return pattern
    return ""


def generalize_tokens(old_token: str, new_token: str) -> str:
    """Return a pattern that matches both tokens. Equal numbers are generalized too: they may differ later."""
    if old_token.startswith("0x") and new_token.startswith("0x"):
        return "0x[0-9a-fA-F]+"
    if NUMBER.fullmatch(old_token) and NUMBER.fullmatch(new_token):
        if old_token.isdigit() and new_token.isdigit():
            return r"\d+"
        is_decimal = re.fullmatch(DECIMAL, old_token) and re.fullmatch(DECIMAL, new_token)
        return DECIMAL if is_decimal else r"[\d.]+(?:e[-+]?\d+)?"
    if old_token == new_token:
        return re.escape(old_token).replace("\\ ", " ")
    if old_token.isspace():
        return r"\s+"
    return r"\w+" if (old_token + new_token).isalnum() else r"\S+"

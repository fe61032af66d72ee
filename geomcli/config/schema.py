"""The keys of chapters.toml and their types."""

import re
from collections.abc import Callable
from typing import Any

from geomcli.core.errors import UsageError, format_suggestion
from geomcli.core.limits import MAX_TIMEOUT_SECONDS
from geomcli.formats import FORMATS
lazy from geomcli.formats.blocks.session import list_flag_names

MAX_INTEGER_BITS = 14_000  # below Python's limit for converting an int to str
MAX_VARIES_COUNT = 100

type Table = dict[str, Any]
type Rule = tuple[str, Callable[[Any], bool]]  # a description of the valid values, and their predicate


def is_string(value: Any) -> bool:
    return isinstance(value, str) and "\0" not in value


def is_string_list(value: Any) -> bool:
    return isinstance(value, list) and all(map(is_string, value))


def is_name_list(value: Any) -> bool:
    return is_string_list(value) and all(value)


def is_flag_list(value: Any) -> bool:
    return is_string_list(value) and set(value) <= set(list_flag_names())


def is_comment_list(value: Any) -> bool:
    return is_string_list(value) and all(prefix.startswith("#") for prefix in value)


def is_prompt_pattern(value: Any) -> bool:
    try:
        return is_string(value) and not re.match(value, "")
    except re.error, OverflowError, RecursionError:
        return False


def is_environment(value: Any) -> bool:
    return isinstance(value, dict) and all(
        name and "=" not in name and is_string_list([name, text]) for name, text in value.items()
    )


def is_serializable(value: Any) -> bool:
    """Return whether `value` can be sent to a runner, which excludes TOML dates and times."""
    if isinstance(value, list | dict):
        return all(map(is_serializable, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str | float) or (
        isinstance(value, int) and value.bit_length() <= MAX_INTEGER_BITS
    )


def is_runner(value: Any) -> bool:
    if not isinstance(value, str):
        return False
    module, _, function = value.partition(":")
    return function.isidentifier() and all(
        part.replace("-", "").isprintable() and part for part in module.split(".")
    )


PATH: Rule = ("a path in quotes", lambda value: is_string(value) and bool(value))
TABLE: Rule = ("a table", lambda value: isinstance(value, dict))
BOOLEAN: Rule = ("true or false", lambda value: isinstance(value, bool))

TOP_KEYS = {"book": TABLE, "chapters": TABLE}
SHARED_KEYS: dict[str, Rule] = {
    "timeout": (
        f"a number of seconds above 0 and at most {MAX_TIMEOUT_SECONDS}",
        lambda value: type(value) in (int, float) and 0 < value <= MAX_TIMEOUT_SECONDS,
    ),
    "python": PATH,
    "cwd": PATH,
    "flags": ('a list of doctest\'s options, such as ["ELLIPSIS"]', is_flag_list),
    "varies": (
        f"a list of at most {MAX_VARIES_COUNT} regular expressions",
        lambda value: is_string_list(value) and len(value) <= MAX_VARIES_COUNT,
    ),
    "replace": (
        "a list of [regular expression, replacement] pairs, such as [['{book}', '/home/reader']]",
        lambda value: (
            isinstance(value, list) and all(is_string_list(pair) and len(pair) == 2 for pair in value)
        ),
    ),
    "every_number": BOOLEAN,
    "compare_figures": BOOLEAN,
    "setup": ('a string of Python, such as "import math"', is_string),
    "cells": ("a non-empty string", lambda value: is_string(value) and bool(value)),
    "output_comments": ('a list of comment prefixes, such as ["# =>"]', is_comment_list),
    "shell": BOOLEAN,
    "prompt": ("a regular expression that does not match the empty string", is_prompt_pattern),
    "shell_setup": ('a string of shell commands, such as "cd data"', is_string),
    "sources": ('a list of paths, such as ["code/**/*.py"]', is_name_list),
    "env": ('a table of strings, such as { LEVEL = "3" }', is_environment),
    "not_quotations": ("a list of non-empty strings", is_name_list),
}
BOOK_KEYS: dict[str, Rule] = {**SHARED_KEYS, "links": ('a list of paths, such as ["data"]', is_name_list)}
CHAPTER_KEYS: dict[str, Rule] = {
    **SHARED_KEYS,
    **dict.fromkeys(FORMATS, PATH),
    "runner": ('"module:function"', is_runner),
    "command": (
        'a list of strings, such as ["Rscript", "table.R"]',
        lambda value: is_string_list(value) and bool(value and value[0]),
    ),
    "interpreter": (
        'a list of strings, such as ["Rscript"]',
        lambda value: is_string_list(value) and bool(value and value[0]),
    ),
    "exclude": ('a list of paths, such as ["lessons/draft*.py"]', is_name_list),
    "stderr": BOOLEAN,
    "status": ("an integer from 0 to 255", lambda value: type(value) is int and 0 <= value <= 255),
    "writes": ('a list of paths, such as ["tables/*.tex"]', is_name_list),
    "figures": ('a list of paths, such as ["figures/plot.png"]', is_name_list),
    "after": ('a list of chapters, such as ["data"]', is_name_list),
    "title": ("a string", is_string),
    "args": ('a list of strings, such as ["100"]', is_string_list),
    "params": (
        "a table of numbers, strings, booleans and lists",
        lambda value: isinstance(value, dict) and is_serializable(value),
    ),
    "golden": PATH,
    "text": ('a list of paths, such as ["book/ch07.tex"]', is_name_list),
}

KINDS_BY_KEY = {
    key: [kind for kind, chapter_format in FORMATS.items() if key in chapter_format.keys.split()]
    for key in CHAPTER_KEYS
}


def format_value(value: Any) -> str:
    try:
        return f"{value!r:.60}"
    except ValueError:
        return "an integer with too many digits"


def validate_keys(table: Table, rules: dict[str, Rule], key_path: str) -> None:
    for key, value in table.items():
        if key not in rules:
            hint = format_suggestion(key, rules) or f" The keys are {', '.join(sorted(rules))}."
            if rules is CHAPTER_KEYS and isinstance(value, dict) and not value.keys().isdisjoint(FORMATS):
                hint = ' A name that contains a dot needs quotes: [chapters."a.b"].'
            raise UsageError(f"{key_path}{key}: unknown key.{hint}")
        description, is_valid = rules[key]
        if not is_valid(value):
            raise UsageError(f"{key_path}{key}: must be {description}, not {format_value(value)}.")


def validate_chapter_table(name: str, table: Any) -> str:
    """Validate `table`, and return the chapter's kind."""
    key_path = f"chapters.{name}"
    if not isinstance(table, dict):
        raise UsageError(f"{key_path}: must be a table, [chapters.NAME], not {format_value(table)}.")
    validate_keys(table, CHAPTER_KEYS, f"{key_path}.")
    kinds = [kind for kind in FORMATS if kind in table]
    if len(kinds) != 1:
        raise UsageError(
            f"{key_path}: needs exactly one of {', '.join(FORMATS)}; it has {' and '.join(kinds) or 'none'}."
        )
    for key in table:
        allowed_kinds = KINDS_BY_KEY[key]
        if allowed_kinds and kinds[0] not in allowed_kinds:
            raise UsageError(
                f"{key_path}.{key}: is for {' and '.join(allowed_kinds)} chapters, not for {kinds[0]} ones."
            )
    return kinds[0]

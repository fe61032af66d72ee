"""Evaluates `.gitignore` files. Git is not consulted, so the result depends on the files alone."""

import os
import re
from typing import NamedTuple
lazy import glob

from geomcli.core.paths import find_repository, is_within, make_relative

ESCAPED_CHARACTER = re.compile(r"\\(.)")
TRAILING_SPACES = re.compile(r"(?<!\\) +$")


class Rule(NamedTuple):
    pattern: re.Pattern[str]
    is_negated: bool
    is_directory_only: bool


def parse_rule(line: str) -> Rule:
    pattern = TRAILING_SPACES.sub("", line)
    is_negated, is_directory_only = pattern.startswith("!"), pattern.endswith("/")
    pattern = pattern.removeprefix("!").removesuffix("/")
    pattern = pattern.removeprefix("/") if "/" in pattern else f"**/{pattern}"
    pattern = ESCAPED_CHARACTER.sub(lambda match: glob.escape(match[1]), pattern.replace("[^", "[!"))
    expression = glob.translate(pattern, recursive=True, include_hidden=True, seps="/")
    return Rule(re.compile(expression), is_negated, is_directory_only)


def read_rules(directory: str) -> list[Rule]:
    try:
        with open(
            os.path.join(directory, ".gitignore"), encoding="utf-8-sig", errors="surrogateescape"
        ) as file:
            lines = file.read().split("\n")
    except OSError:
        return []
    return [parse_rule(line) for line in lines if line.strip() and not line.startswith("#")]


class IgnoreRules:
    """The rules of a book's `.gitignore` files, and of those above it in its repository."""

    def __init__(self, book_root: str) -> None:
        self.rules_by_directory: dict[str, list[tuple[str, Rule]]] = {}
        self.top = find_repository(book_root) or book_root
        # A repository that ignores the whole book says nothing about its parts.
        if self.is_ignored(book_root, is_directory=True):
            self.top = book_root
            self.rules_by_directory.clear()

    def list_rules(self, directory: str) -> list[tuple[str, Rule]]:
        """Return the rules that apply in `directory`, by precedence, each with its base directory."""
        if directory not in self.rules_by_directory:
            inherited = self.list_rules(os.path.dirname(directory)) if directory != self.top else []
            own = [(directory, rule) for rule in reversed(read_rules(directory))]
            self.rules_by_directory[directory] = own + inherited
        return self.rules_by_directory[directory]

    def is_ignored(self, path: str, is_directory: bool) -> bool:
        if path == self.top or not is_within(path, self.top):
            return False
        parent = os.path.dirname(path)
        if self.is_ignored(parent, is_directory=True):
            return True
        for base, rule in self.list_rules(parent):
            if (is_directory or not rule.is_directory_only) and rule.pattern.match(make_relative(path, base)):
                return not rule.is_negated
        return False

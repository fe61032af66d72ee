"""Detects how a JSON file is formatted, and serializes new values in the same way."""

import json
import re
from typing import Any, NamedTuple

FIRST_KEY = re.compile(r'\{(?:[ \t]*(\r?\n)([ \t]*)|[ \t]*)"(?:[^"\\]|\\.)*"([ \t]*:[ \t]*)')
# Control characters are escaped even without `ensure_ascii`.
NON_CONTROL_ESCAPE = re.compile(r"\\u(?!00[01])")


class JsonStyle(NamedTuple):
    line_ending: str  # empty if the file is a single line
    indent: str
    separators: tuple[str, str]  # as for `json.dumps`
    ensure_ascii: bool

    def format_value(self, value: Any, depth: int) -> str:
        indent = self.indent if self.line_ending else None
        text = json.dumps(value, indent=indent, separators=self.separators, ensure_ascii=self.ensure_ascii)
        # A lone surrogate can only be written as an escape.
        return text.encode(errors="backslashreplace").decode().replace("\n", self.format_line_break(depth))

    def format_array(self, elements: list[str], depth: int) -> str:
        """Join `elements`, which are already serialized."""
        if not elements:
            return "[]"
        line_break = self.format_line_break(depth + 1)
        body = (self.separators[0] + line_break).join(elements)
        return f"[{line_break}{body}{self.format_line_break(depth)}]"

    def format_line_break(self, depth: int) -> str:
        return self.line_ending + self.indent * depth


def detect_style(text: str) -> JsonStyle:
    match = FIRST_KEY.search(text)
    line_ending, indent, colon = match.groups("") if match else ("", "", ":")
    comma = ", " if colon.endswith(" ") and not line_ending else ","
    ensure_ascii = text.isascii() and bool(NON_CONTROL_ESCAPE.search(text))
    return JsonStyle(line_ending, indent, (comma, colon), ensure_ascii)

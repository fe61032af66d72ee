"""A JSON parser that records source spans, so that one value can be replaced without reformatting others."""

import json
import re
from typing import Any, NamedTuple

from geomcli.core.source_text import BOM

WHITESPACE = re.compile(r"[ \t\r\n]*")
DECODER = json.JSONDecoder()

# The containers whose children get spans: `[shape]` for an array, `{key: shape}` for an object.
type Shape = list[Shape] | dict[str, Shape] | None


class Node(NamedTuple):
    value: Any
    start: int
    end: int
    line: int
    last_line: int
    children: Any = None  # a list or dict of nodes, if the shape includes this container

    def get_element_line(self, index: int) -> int:
        """Return the line number of an array's element, assuming one element on each line."""
        if self.last_line <= self.line + 1:
            return self.line
        return min(self.line + 1 + index, self.last_line - 1)


def parse_json(text: str, shape: Shape) -> Node:
    """Parse `text`. The json module, which is much faster, decodes everything outside `shape`."""
    parser = Parser(text)
    root = parser.parse_value(shape)
    if text[parser.offset :].strip():
        raise json.JSONDecodeError("Extra data", text, parser.offset)
    return root


class Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.offset = len(BOM) if text.startswith(BOM) else 0
        self.line = 1

    def advance_to(self, offset: int) -> None:
        self.line += self.text.count("\n", self.offset, offset)
        self.offset = offset

    def skip_whitespace(self) -> None:
        if match := WHITESPACE.match(self.text, self.offset):
            self.advance_to(match.end())

    def accept_token(self, token: str) -> bool:
        """Consume `token` if it comes next, and return whether it did."""
        self.skip_whitespace()
        is_next = self.text.startswith(token, self.offset)
        if is_next:
            self.offset += len(token)
        return is_next

    def expect_token(self, token: str) -> None:
        if not self.accept_token(token):
            raise json.JSONDecodeError(f"Expecting '{token}'", self.text, self.offset)

    def parse_value(self, shape: Shape) -> Node:
        self.skip_whitespace()
        start, line = self.offset, self.line
        children: Any = None
        if isinstance(shape, list) and self.accept_token("["):
            children = self.parse_elements(shape[0])
            value: Any = [child.value for child in children]
        elif isinstance(shape, dict) and self.accept_token("{"):
            children = self.parse_members(shape)
            value = {key: child.value for key, child in children.items()}
        else:
            value, end = DECODER.raw_decode(self.text, start)
            self.advance_to(end)
        return Node(value, start, self.offset, line, self.line, children)

    def parse_elements(self, shape: Shape) -> list[Node]:
        elements: list[Node] = []
        while not self.accept_token("]"):
            if elements:
                self.expect_token(",")
            elements.append(self.parse_value(shape))
        return elements

    def parse_members(self, shapes: dict[str, Shape]) -> dict[str, Node]:
        members: dict[str, Node] = {}
        while not self.accept_token("}"):
            if members:
                self.expect_token(",")
            key = self.parse_value(None)
            if not isinstance(key.value, str):
                raise json.JSONDecodeError("Expecting a string key", self.text, key.start)
            self.expect_token(":")
            members[key.value] = self.parse_value(shapes.get(key.value))
        return members

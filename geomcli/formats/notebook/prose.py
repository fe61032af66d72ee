"""A notebook's prose view: its Markdown cells, with each character at its offset in the file."""

import json
import re

from geomcli.core.source_text import SourceFile
from geomcli.formats.notebook.ipynb import Cell, parse_notebook

JSON_STRING = re.compile(r'"((?:[^"\\]+|\\.)*)"')
JSON_ESCAPE = re.compile(r"\\u.{4}|\\.")


def read_prose(file: SourceFile) -> str:
    return extract_markdown(file, parse_notebook(file).cells)


def extract_markdown(file: SourceFile, cells: list[Cell]) -> str:
    """Return the file's text with everything but the source of Markdown cells replaced by spaces."""
    text, offset = file.text or "", 0
    parts: list[str] = []
    for source in (cell.node.children["source"] for cell in cells if cell.cell_type == "markdown"):
        for string in JSON_STRING.finditer(text, source.start, source.end):
            # The file's line endings become spaces too, or each line would be a separate paragraph.
            parts += " " * (string.start(1) - offset), JSON_ESCAPE.sub(decode_escape, string[1])
            offset = string.end(1)
        parts.append("\n")
        offset += 1
    return "".join(parts).ljust(len(text))


def decode_escape(match: re.Match[str]) -> str:
    """Return the escaped character, padded to the length of the escape."""
    return str(json.loads(f'"{match[0]}"')).rjust(len(match[0]))

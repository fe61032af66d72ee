"""Parses the options and content of a MyST directive."""

import re
from dataclasses import replace
from itertools import takewhile
from textwrap import dedent

lazy import yaml

from geomcli.core.errors import FileError
from geomcli.formats import SPHINX_DIRECTIVES
from geomcli.formats.syntax.block import Block, strip_blank_lines
from geomcli.formats.syntax.rst import reserve_line_boundaries
from geomcli.formats.syntax.text import parse_text

OPTION_LINE = re.compile(r"\s*:(?!::)")


def parse_directive(path: str, fence: Block) -> Block:
    """Return `fence` as a directive or, for `eval-rst`, with its reStructuredText as children."""
    enclosure = reserve_line_boundaries(fence.enclosure._replace(is_delimited=False))
    if fence.label == "eval-rst":
        lines = [line._replace(text=line.text.expandtabs()) for line in fence.body]
        return replace(fence, children=parse_text(path, lines, enclosure, fence.marks))
    options, option_line_count = parse_options(path, fence)
    body = strip_blank_lines(fence.body[option_line_count:])
    previous_index = body[0].number - fence.line - 1 if body else option_line_count
    previous_line = [fence.anchor, *fence.body][previous_index]
    return replace(
        fence,
        kind="directive",
        info=fence.info.partition("}")[2].strip(),
        words=(),
        options=options,
        body=body,
        anchor=fence.anchor._replace(
            number=previous_line.number, start=previous_line.end, end=previous_line.end
        ),
        enclosure=enclosure,
        trailing_blank_count=fence.body[-1].number - body[-1].number if body else 0,
    )


def parse_options(path: str, fence: Block) -> tuple[dict[str, str], int]:
    """Return the options, and the number of body lines that they occupy."""
    if fence.texts and fence.texts[0].startswith("---"):
        lines = list(takewhile(lambda line: not line.startswith("---"), fence.texts[1:]))
        line_count = min(len(lines) + 2, len(fence.texts))
    else:
        lines = [line.lstrip()[1:] for line in takewhile(OPTION_LINE.match, fence.texts)]
        line_count = len(lines)
    if not lines:
        return {}, line_count
    try:
        # MyST accepts a subset of YAML in which every value is a string.
        options = yaml.load(dedent("\n".join(lines)), yaml.BaseLoader) or {}
    except yaml.YAMLError, ValueError, RecursionError:
        options = None
    if isinstance(options, dict) and fence.label == "code-cell":
        options = {name: format_cell_option(value) for name, value in options.items()}
    if isinstance(options, dict) and all(isinstance(value, str) for value in options.values()):
        return {name: value.strip() for name, value in options.items()}, line_count
    if fence.label not in (*SPHINX_DIRECTIVES, "code-cell"):  # Only their options can disable code.
        return {}, line_count
    reason = f"Invalid options of `{fence.label}`, so nothing in this file ran: expected `:name: text`."
    raise FileError(path, f"{reason} Quote a value that is not a plain YAML string.", fence.line + 1)


def format_cell_option(value: object) -> str:
    """A cell's metadata is any YAML. A list, such as `tags`, becomes comma-separated text."""
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)

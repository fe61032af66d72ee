"""Parses the examples of a session as doctest does, and the looser forms that books use."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from geomcli.core.errors import FileError
from geomcli.core.python_syntax import parse_python
from geomcli.formats.marks import match_mark_line
from geomcli.formats.syntax.block import CONTINUATION_PROMPT, PROMPT, Line
from geomcli.formats.tracebacks import has_conventional_type

PROMPT_WIDTH = 4
BLANK_LINE_MARKER = "<BLANKLINE>"
CLAUSE = re.compile(r"(?:else|elif|except|finally)\b.*:")
MAX_INDENTED_OUTPUT_LINES = 50  # lines that may follow a body without `...` and be indented like it


class Example(NamedTuple):
    source: str
    source_lines: Sequence[Line]
    output_lines: Sequence[Line]  # without trailing blank lines
    trailing_blank_count: int  # in a delimited block, where they may be output

    @property
    def indent(self) -> int:
        return self.source_lines[0].indent


def parse_examples(path: str, lines: Sequence[Line], is_delimited: bool) -> Iterator[Example]:
    """Yield an example for each prompt. If `is_delimited`, a blank line does not end an output."""
    starts = [row for row, line in enumerate(lines) if line.is_prompt]
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=False):
        prompt = lines[start]
        if prompt.text[prompt.indent + len(PROMPT) :][:1].strip():
            raise FileError(path, "has no space after `>>>`. Is it a merge conflict?", prompt.number)
        example_lines = lines[start:stop]
        yield build_example(
            path, parse_source(path, example_lines, is_delimited), example_lines, is_delimited
        )


def build_example(path: str, code: Sequence[str], lines: Sequence[Line], is_delimited: bool) -> Example:
    """Return the example whose `lines` start with those of `code`."""
    output_lines = []
    if is_delimited or "".join(code).strip():
        output_lines = list(take_output(path, lines[len(code) :], lines[0].indent, is_delimited))
    trailing_blank_count = 0
    while output_lines and output_lines[-1].is_blank:
        output_lines.pop()
        trailing_blank_count += 1
    return Example("\n".join(code) + "\n", lines[: len(code)], output_lines, trailing_blank_count)


def take_output(path: str, lines: Sequence[Line], indent: int, is_delimited: bool) -> Iterator[Line]:
    for line in lines:
        if not is_delimited and (line.is_blank or match_mark_line(line.text)):
            return
        if line.indent < indent and not line.is_blank:
            reason = (
                "is indented less than its prompt. Indent it, or put a blank line before it if it is prose."
            )
            raise FileError(path, reason, line.number)
        yield line


def is_valid_python(code: Sequence[str]) -> bool:
    return parse_python("\n".join(code) + "\n") is not None


def parse_source(path: str, lines: Sequence[Line], is_delimited: bool) -> list[str]:
    """Return the source lines of the example that starts at `lines[0]`."""
    indent = lines[0].indent
    code = [lines[0].text[indent + PROMPT_WIDTH :]]
    for line in lines[1:]:
        if not line.text.lstrip(" ").startswith(CONTINUATION_PROMPT):
            break
        if line.indent != indent or line.text[indent + len(CONTINUATION_PROMPT) :][:1].strip():
            if is_valid_python(code) and line.indent >= indent:
                break  # It is output that starts with dots.
            raise FileError(path, "must have its `...` under the `>>>`, with a space after it", line.number)
        code.append(line.text[indent + PROMPT_WIDTH :])
    rest = lines[len(code) :]
    if len(code) == 1:
        return code + parse_unprompted_body(code[0], rest, indent, is_delimited)
    # In `>>> dir(1)` and `... a long list ...`, the dots are elided output.
    is_elided_output = (
        code[1][:1].strip() and code[0].strip() and not is_valid_python(code) and is_valid_python(code[:1])
    )
    return code[:1] if is_elided_output and not has_exception_line(rest) else code


def has_exception_line(lines: Sequence[Line]) -> bool:
    return any(has_conventional_type(line.text.strip()) for line in lines)


def parse_unprompted_body(first: str, lines: Sequence[Line], indent: int, is_delimited: bool) -> list[str]:
    """Return the indented lines without `...` prompts that complete the statement `first`."""
    body = []
    for line in lines:
        if not (is_delimited if line.is_blank else line.indent > indent or CLAUSE.match(line.text, indent)):
            break
        body.append(line.text[indent:])
    if not body or is_valid_python([first]):
        return []
    for line_count in range(len(body), max(len(body) - MAX_INDENTED_OUTPUT_LINES, 0), -1):
        if not body[line_count - 1].strip():
            continue
        # The body may be indented from the prompt, or from the code after it.
        for margin in PROMPT_WIDTH, 0:
            code = [line[margin:] for line in body[:line_count]]
            if not any(line[:margin].strip() for line in body[:line_count]) and is_valid_python(
                [first, *code]
            ):
                # A blank line ends the statement at the prompt, and is not output.
                has_blank = is_delimited and line_count + 1 < len(lines) and lines[line_count].is_blank
                return [*code, ""] if has_blank and not lines[line_count + 1].is_blank else code
    return []

"""Splits a transcript into commands and their outputs."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from geomcli.core.model import Chapter
from geomcli.core.source_text import SourceFile
from geomcli.formats.blocks.transcript_selector import match_prompt
from geomcli.formats.marks import CODE_MARK, match_mark_line
from geomcli.formats.syntax.bash import Scanner
from geomcli.formats.syntax.block import Block, Line, is_blank_or_comment

CONTINUATION_PROMPT = re.compile(r">(?: |$)")


class Command(NamedTuple):
    source: str
    is_complete: bool
    source_lines: Sequence[Line]
    output_lines: Sequence[Line]
    trailing_lines: Sequence[Line]  # the blank lines, comments and marks after the output

    @property
    def line(self) -> int:
        return self.source_lines[0].number

    @property
    def margin(self) -> int:
        return self.source_lines[0].indent


def restore_tabs(file: SourceFile, line: Line, margin: int) -> Line:
    """Return `line` with the file's tabs after column `margin`, since they matter to commands and outputs."""
    raw = (file.text or "")[line.start : line.end].removeprefix(line.prefix)
    if "\t" not in raw or "\t" in line.text or raw.expandtabs().rstrip() != line.text.rstrip():
        return line
    ends = (end for end in range(margin + 1) if raw[:end].expandtabs() == " " * margin)
    end = next(ends, None)
    return line if end is None else line._replace(text=" " * margin + raw[end:])


def remove_margin(line: Line, margin: int) -> str:
    return line.text[min(margin, line.indent) :]


def remove_markup(block: Block, text: str) -> str:
    pattern = block.enclosure.markup_pattern
    return pattern.sub("", text) if pattern else text


def match_mark(block: Block, text: str) -> re.Match[str] | None:
    """In Markdown, a mark of another syntax is only displayed."""
    return CODE_MARK.fullmatch(text) if block.is_markdown_code else match_mark_line(text)


def is_annotation(block: Block, text: str) -> bool:
    return is_blank_or_comment(text) or bool(match_mark(block, text))


class TranscriptParser:
    def __init__(self, chapter: Chapter, file: SourceFile, block: Block, first_prompt: Line) -> None:
        self.chapter = chapter
        self.block = block
        self.margin = first_prompt.indent
        self.lines = [
            restore_tabs(file, line, self.margin) for line in block.body if line.number >= first_prompt.number
        ]

    def is_prompt(self, row: int) -> bool:
        return row < len(self.lines) and bool(
            match_prompt(self.chapter, remove_margin(self.lines[row], self.margin))
        )

    def parse_commands(self) -> Iterator[Command]:
        start = 0
        while start < len(self.lines):
            code, is_complete = self.parse_source(start)
            output_start = stop = start + len(code)
            while stop < len(self.lines) and not self.is_prompt(stop):
                stop += 1
            lines, output_count = self.split_output(output_start, stop)
            source_lines = self.lines[start:output_start]
            source = "\n".join(code) + "\n"
            yield Command(source, is_complete, source_lines, lines[:output_count], lines[output_count:])
            start = stop

    def parse_source(self, start: int) -> tuple[list[str], bool]:
        """Return the lines of the command at row `start`, without prompts, and whether it is complete."""
        first_text = remove_margin(self.lines[start], self.margin)
        prompt = match_prompt(self.chapter, first_text)
        code = [remove_markup(self.block, first_text[prompt.end() if prompt else 0 :])]
        scanner = Scanner()
        scanner.scan_line(code[0])
        shows_prompts = True  # Otherwise `> ` is a redirection, or the text of a here-document.
        for row in range(start + 1, len(self.lines)):
            text = remove_markup(self.block, remove_margin(self.lines[row], self.margin))
            is_new_command = scanner.is_complete and self.is_prompt(row)
            prompt = CONTINUATION_PROMPT.match(text) if shows_prompts and not is_new_command else None
            if scanner.is_complete and not prompt:
                break
            shows_prompts = shows_prompts and (bool(prompt) or len(code) > 1)
            code.append(text[prompt.end() if prompt else 0 :])
            scanner.scan_line(code[-1])
        return code, scanner.is_complete

    def split_output(self, start: int, stop: int) -> tuple[list[Line], int]:
        """Return the lines between a command and the next prompt or prose, and how many are output."""
        lines = self.lines[start:stop]
        if self.block.kind == "paragraph":
            prose_rows = (row for row, line in enumerate(lines) if line.indent < self.margin)
            lines = lines[: next(prose_rows, None)]
        # A mark ends a listing's block, so the next prompt is in another one.
        precedes_prompt = self.is_prompt(start + len(lines)) or (
            not self.block.is_markdown_code and lines and match_mark(self.block, lines[-1].text)
        )
        count = len(lines)
        while count and (
            is_annotation(self.block, lines[count - 1].text) if precedes_prompt else lines[count - 1].is_blank
        ):
            count -= 1
        return lines, count

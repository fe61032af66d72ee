"""A shell command's expected output: how it is compared, and when `update` may rewrite it."""

from dataclasses import dataclass

from geomcli.core.diff import find_hunks
from geomcli.core.document import Snapshot
from geomcli.core.edits import Edit
from geomcli.core.model import Chapter, StepResult
from geomcli.formats.abridged import ABRIDGED
from geomcli.formats.blocks.cell_output import OutputFences, get_unencodable_reason, normalise_output
from geomcli.formats.blocks.example_output import check_with_doctest
from geomcli.formats.blocks.transcript_commands import (
    CONTINUATION_PROMPT,
    Command,
    is_annotation,
    match_mark,
    remove_margin,
    remove_markup,
)
from geomcli.formats.blocks.transcript_selector import match_prompt
from geomcli.formats.syntax.block import PROMPT, Block
from geomcli.formats.syntax.rewrite import TRAILING_WHITESPACE, replace_lines

COMPARISON_FLAGS = frozenset({"ELLIPSIS", "NORMALIZE_WHITESPACE"})


def match_with_flags(expected: str, actual: str, flags: frozenset[str]) -> bool:
    if expected == actual:
        return True
    return bool(flags) and check_with_doctest(expected, actual, flags | {"DONT_ACCEPT_BLANKLINE"})


def explain_review(expected: str, actual: str, result: StepResult, flags: frozenset[str]) -> str:
    if status := result.end.exit_status:
        return f"The command failed with exit status {status}."
    if ": command not found" in actual and ": command not found" not in expected:  # before a `|` or a `;`
        return "A program was not found."
    if not actual:
        return "The command prints nothing."
    return ABRIDGED if "ELLIPSIS" in flags and "..." in expected else ""


def list_output_texts(command: Command) -> list[str]:
    """Return the stored lines, with their markup."""
    return [remove_margin(line, command.margin).rstrip(TRAILING_WHITESPACE) for line in command.output_lines]


def parse_expected_output(block: Block, command: Command) -> str:
    return normalise_output("\n".join(remove_markup(block, text) for text in list_output_texts(command)))


@dataclass(frozen=True, kw_only=True)
class CommandFences(OutputFences):
    """The `output` fences after a shell fence."""

    flags: frozenset[str]

    def matches(self, expected: str, actual: str) -> bool:
        return super().matches(expected, actual) or match_with_flags(expected, actual, self.flags)

    def get_review_reason(self, actual: str, result: StepResult) -> str:
        reason = explain_review(self.expected or "", actual, result, self.flags)
        return reason or super().get_review_reason(actual, result)


@dataclass(frozen=True, kw_only=True)
class CommandOutput(Snapshot):
    """The lines under a command."""

    chapter: Chapter
    block: Block
    command: Command
    flags: frozenset[str]
    precedes_prompt: bool

    is_hand_editable = True

    def extract_actual(self, result: StepResult) -> str:
        return normalise_output(result.stdout)

    def matches(self, expected: str, actual: str) -> bool:
        candidates = {expected}
        # The command may print what looks like a trailing comment or a callout.
        if (extra_count := actual.count("\n") - expected.count("\n")) > 0:
            lines = self.command.trailing_lines[:extra_count]
            comments = "\n".join(remove_margin(line, self.command.margin) for line in lines)
            candidates.add(normalise_output(expected + comments))
        if self.block.enclosure.markup_pattern:
            candidates.add(normalise_output("\n".join(list_output_texts(self.command))))
        return any(match_with_flags(candidate, actual, self.flags) for candidate in candidates)

    def get_line(self, row: int) -> int:
        lines = self.command.output_lines or self.command.source_lines[-1:]
        return lines[min(row, len(lines) - 1)].number

    def get_review_reason(self, actual: str, result: StepResult) -> str:
        return explain_review(self.expected or "", actual, result, self.flags)

    def get_unfixable_reason(self, actual: str, result: StepResult) -> str:
        if not all(line.is_editable for line in (*self.command.source_lines, *self.command.output_lines)):
            return "This docstring has escaped line endings, so update does not modify it. Edit it manually."
        if reason := get_unencodable_reason(actual):
            return reason
        texts = actual.split("\n")[:-1]
        for row, text in enumerate(texts):
            if conflict := self.describe_conflict(text, row == 0, row == len(texts) - 1):
                return f"The transcript cannot hold the output line {text!r:.60}: {conflict}."
        if self.attach_callouts(texts) is None:
            return "A line with a callout is no longer printed. Edit the output manually."
        return ""

    def describe_conflict(self, text: str, is_first: bool, is_last: bool) -> str:
        """Return why the line `text` would not be parsed as output, or ""."""
        block = self.block
        if match_prompt(self.chapter, text) or (
            text.lstrip().startswith(PROMPT) and not block.is_markdown_code
        ):
            return "it would be parsed as a prompt"
        if is_first and CONTINUATION_PROMPT.match(text):
            return "it would continue the command"
        if is_last and self.precedes_prompt and is_annotation(block, text):
            return "it would be parsed as a comment"
        if not text.strip() and (block.kind == "paragraph" or (is_last and text)):
            return "a blank line ends the output here"
        is_mark = not block.is_markdown_code and match_mark(block, text)
        if is_mark or not block.enclosure.can_represent(text) or remove_markup(block, text) != text:
            return "it contains a delimiter, markup or a line boundary"
        return ""

    def attach_callouts(self, texts: list[str]) -> list[str] | None:
        """Return `texts` with the callouts of the lines that they replace, or None if one has no line."""
        stored = list_output_texts(self.command)
        old = [remove_markup(self.block, text) for text in stored]
        callouts = [
            text[len(bare) :] if text.startswith(bare) else "" for text, bare in zip(stored, old, strict=True)
        ]
        new_callouts: list[str] = []
        old_row = 0
        for removed, added in find_hunks(old, texts):
            replaced = callouts[removed.start : removed.stop]
            if any(replaced[len(added) :]):
                return None
            new_callouts += callouts[old_row : removed.start] + (replaced + [""] * len(added))[: len(added)]
            old_row = removed.stop
        new_callouts += callouts[old_row:]
        return [text + callout for text, callout in zip(texts, new_callouts, strict=True)]

    def render_changes(self, actual: str, result: StepResult) -> list[Edit]:
        command, texts = self.command, self.attach_callouts(actual.split("\n")[:-1]) or []
        # An unchanged line is found by its text, and keeps its trailing whitespace.
        old_lines = [
            line._replace(text=" " * command.margin + text)
            for line, text in zip(command.output_lines, list_output_texts(command), strict=True)
        ]
        return [replace_lines(self.file, self.block.enclosure, command.source_lines, old_lines, texts)]

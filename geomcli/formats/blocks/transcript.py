"""The block type of a shell transcript: commands at a prompt, or a shell fence and its `output` fence."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import dropwhile, takewhile

from geomcli.formats.blocks.schedule import Entry, Schedule
from geomcli.formats.blocks.selectors import NOT_SELECTED
from geomcli.formats.blocks.transcript_selector import (
    MYST_CODE_LABELS,
    find_first_prompt,
    has_shell_label,
    list_result_fences,
)
from geomcli.formats.blocks.unclaimed import report_stray_fence
from geomcli.formats.collector import Collector
from geomcli.formats.marks import Mark, parse_mark, reject_mark_after_text
from geomcli.formats.syntax.block import Block, Line, is_blank_or_comment
from geomcli.worker.protocol import Step
lazy from geomcli.formats.blocks import cell_output, transcript_commands, transcript_output, transcript_policy
lazy from geomcli.formats.syntax import bash, quarto
lazy from geomcli.formats.syntax.delimited import ASCIIDOC_METADATA

NOT_ENABLED = "shell commands run only with `shell = true`"
COMMANDS_UNCHECKED = "the output's commands are not checked"
INCOMPLETE_HINT = "The block ends before this command does. Close its quote, here-document or bracket."
LEADING_TEXT_HINT = (
    "This text precedes the first prompt, so the block did not run."
    " Make it a `#` comment, move it out of the block, set `prompt`, or mark the block `skip`."
)
MYST_OPTION = re.compile(r":[\w-]+:")
NOT_FOUND = re.compile(r"not found|No such file", re.IGNORECASE)


def schedule_blocks(collector: Collector, blocks: Sequence[Block], schedule: Schedule) -> None:
    for block in blocks:
        fences = list_result_fences(block)
        schedule.claim(*fences)
        schedule.add(Entry(block, partial(collect_transcript, collector, block, fences)))


def collect_transcript(collector: Collector, block: Block, fences: list[Block], template: Step) -> None:
    template = template._replace(style="command", executor="shell")
    prompt = find_first_prompt(collector.chapter, block)
    for own in block, *fences:
        if own.is_exempt:
            collector.marked_lines.update(own.body_lines)
    if reason := get_disabled_reason(collector, block):
        collector.add_unchecked(prompt.number if prompt and block.kind == "paragraph" else block.line, reason)
        add_unchecked_fences(collector, fences, reason)
        return
    leading_lines = list(takewhile(lambda line: line is not prompt, block.body))
    stray = next((line for line in leading_lines if prompt and is_stray(block, line, prompt)), None)
    # In a script, a here-document or a string may contain what looks like a prompt.
    is_script = fences and has_shell_label(block) and not bash.is_complete(join_code(block, leading_lines))
    if not prompt or is_script:
        source = join_code(block, block.body)
        command = transcript_commands.Command(source, bash.is_complete(source), block.body, (), ())
        marks = [*block.marks, *parse_marks(collector, block, block.body)]
        collect_fenced_commands(
            collector, block, [command] if source.strip() else [], marks, fences, template
        )
        return
    marks = [*block.marks, *parse_marks(collector, block, leading_lines)]
    if stray:
        report_unrunnable(collector, stray, marks, LEADING_TEXT_HINT)
        add_unchecked_fences(collector, fences, COMMANDS_UNCHECKED)
        return
    parser = transcript_commands.TranscriptParser(collector.chapter, collector.file, block, prompt)
    commands = list(parser.parse_commands())
    if fences and not any(command.output_lines for command in commands):
        marks += parse_marks(collector, block, [line for own in commands for line in own.trailing_lines])
        collect_fenced_commands(collector, block, commands, marks, fences, template)
        return
    for command in commands:
        collect_command(collector, block, command, marks, command is not commands[-1], template)
        # One mark of each word is enough, and keeps the list short.
        marks = list(
            {
                mark.word: mark for mark in (*marks, *parse_marks(collector, block, command.trailing_lines))
            }.values()
        )
    for fence in fences:
        report_stray_fence(collector, fence, f"The transcript at line {block.line} contains its own outputs.")


def get_disabled_reason(collector: Collector, block: Block) -> str:
    """Return why no command of `block` runs, or ""."""
    if not collector.chapter.runs_shell:
        return NOT_ENABLED
    if not block.is_markdown_code:
        return ""
    if collector.chapter.cells not in block.info:
        return NOT_SELECTED
    reason = quarto.get_skip_reason(block, quarto.read_cell_options(collector.file.path, block))
    return reason and f"the transcript is {reason}"


def add_unchecked_fences(collector: Collector, fences: Sequence[Block], reason: str) -> None:
    for fence in fences:
        collector.add_unchecked(fence.line, reason)


def is_myst_option(block: Block, line: Line) -> bool:
    return block.label in MYST_CODE_LABELS and bool(MYST_OPTION.match(line.text))


def join_code(block: Block, lines: Sequence[Line]) -> str:
    return "".join(line.text + "\n" for line in dropwhile(partial(is_myst_option, block), lines))


def is_stray(block: Block, line: Line, prompt: Line) -> bool:
    """Return whether `line`, which precedes the first prompt, may be a command or an output."""
    if block.kind == "paragraph" and (line.indent < prompt.indent or ASCIIDOC_METADATA.fullmatch(line.text)):
        return False
    return not (is_myst_option(block, line) or transcript_commands.is_annotation(block, line.text))


def parse_marks(collector: Collector, block: Block, lines: Sequence[Line]) -> list[Mark]:
    return [
        parse_mark(collector.file.path, line.number, match[1])
        for line in lines
        if (match := transcript_commands.match_mark(block, line.text))
    ]


def has_mark(marks: Sequence[Mark], word: str) -> bool:
    return any(mark.word == word for mark in marks)


def report_unrunnable(collector: Collector, line: Line, marks: Sequence[Mark], hint: str) -> None:
    """Fail, unless a mark or another tool's directive exempts `line`."""
    if has_mark(marks, "skip") or has_mark(marks, "unchecked") or collector.list_skip_conditions(line.number):
        collector.add_unchecked(line.number, "the transcript is marked", "skipped_cells")
    else:
        collector.add_unread(line.number, line.text, hint)


def get_skip_reason(collector: Collector, command: transcript_commands.Command, marks: Sequence[Mark]) -> str:
    if has_mark(marks, "skip"):
        return "the command is marked `skip`"
    # A condition is a Python expression, which the shell cannot evaluate.
    if conditions := collector.list_skip_conditions(command.line):
        return conditions[0].reason
    reason = transcript_policy.get_blocked_reason(command.source)
    return reason and f"the command was not run: {reason}"


def add_command_step(
    collector: Collector,
    command: transcript_commands.Command,
    marks: Sequence[Mark],
    output: str,
    template: Step,
) -> int | None:
    """Return the index of the step, or report why its `output` is not compared and return None."""
    for line in command.source_lines[:1]:
        reject_mark_after_text(collector.file.path, line.number, line.text)
    if not command.is_complete:
        report_unrunnable(collector, command.source_lines[0], marks, INCOMPLETE_HINT)
        return None
    if reason := get_skip_reason(collector, command, marks):
        collector.add_unchecked(command.line, reason, "skipped_cells")
        return None
    may_raise = bool(NOT_FOUND.search(output))
    step_index = collector.add_step(
        template._replace(source=command.source, line=command.line, may_raise=may_raise)
    )
    collector.code_lines.update(line.number for line in command.source_lines)
    if has_mark(marks, "unchecked"):
        collector.add_unchecked(command.line, "the command is marked unchecked", "unchecked_cells")
        return None
    return step_index


def get_flags(collector: Collector, marks: Sequence[Mark]) -> frozenset[str]:
    flags = transcript_output.COMPARISON_FLAGS.intersection(collector.chapter.flags)
    return flags | {"ELLIPSIS"} if has_mark(marks, "abridged") else flags


def collect_command(
    collector: Collector,
    block: Block,
    command: transcript_commands.Command,
    marks: Sequence[Mark],
    has_successor: bool,
    template: Step,
) -> None:
    if not command.output_lines and all(map(is_blank_or_comment, command.source.split("\n"))):
        return
    expected = transcript_output.parse_expected_output(block, command)
    output_numbers = [line.number for line in command.output_lines]
    step_index = add_command_step(collector, command, marks, expected, template)
    if step_index is None:
        collector.marked_lines.update(output_numbers)
        return
    collector.code_lines.update(output_numbers)
    collector.add_snapshots(
        transcript_output.CommandOutput(
            collector.file,
            step_index,
            command.line,
            expected,
            chapter=collector.chapter,
            block=block,
            command=command,
            flags=get_flags(collector, marks),
            precedes_prompt=has_successor or any(not line.is_blank for line in command.trailing_lines),
        )
    )


def collect_fenced_commands(
    collector: Collector,
    block: Block,
    commands: Sequence[transcript_commands.Command],
    marks: Sequence[Mark],
    fences: Sequence[Block],
    template: Step,
) -> None:
    """Add one step for all `commands`, because `fences` do not say which of them prints which line."""
    if not commands:
        for fence in fences:
            report_stray_fence(collector, fence, f"The fence at line {block.line} has no command.")
        return
    command = commands[-1]._replace(
        source="".join(own.source for own in commands),
        source_lines=[line for own in commands for line in own.source_lines],
    )
    stored_text = "\n".join(text for fence in fences for text in fence.texts)
    step_index = add_command_step(collector, command, marks, stored_text, template)
    if step_index is None:
        add_unchecked_fences(collector, fences, COMMANDS_UNCHECKED)
        collector.marked_lines.update(number for fence in fences for number in fence.body_lines)
        return
    outputs = []
    for fence in fences:
        if fence.label == "output" and not fence.is_exempt:
            outputs.append(replace(fence, marks=(*fence.marks, *marks)))
            collector.code_lines.update(fence.body_lines)
        else:
            report_stray_fence(collector, fence, "A command's standard error belongs in its `output` fence.")
    if outputs:
        snapshot = cell_output.build_output_snapshot(collector.file, [step_index], outputs)
        collector.add_snapshots(
            transcript_output.CommandFences(**vars(snapshot), flags=get_flags(collector, ()))
        )
    else:
        collector.add_snapshots()

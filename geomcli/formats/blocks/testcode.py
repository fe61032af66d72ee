"""Turns Sphinx's `testcode`, `testsetup`, `testcleanup` and `testoutput` into steps and snapshots."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from textwrap import dedent

from geomcli.core.model import StepResult
from geomcli.formats.blocks.example_output import ExampleOutput, check_with_doctest, parse_expected_output
from geomcli.formats.blocks.examples import Example
from geomcli.formats.blocks.session import describe_skip, expects_exception, parse_flags
from geomcli.formats.collector import Collector
from geomcli.formats.marks import parse_code_marks
from geomcli.formats.syntax.block import Block
from geomcli.formats.syntax.conditions import ALWAYS, format_version_mismatch
from geomcli.worker.protocol import SkipCondition, Step

type Conditions = tuple[SkipCondition, ...]

UNWRITABLE_WHITESPACE = (
    "`testoutput` cannot hold this output's leading or trailing whitespace, or its tabs."
    " Add `:options: +NORMALIZE_WHITESPACE`."
)


class DirectiveOutput(ExampleOutput):
    """The expected output of a directive. `block` is its `testoutput` or, if it has none, itself."""

    @property
    def is_myst(self) -> bool:
        return bool(self.block.marker)

    def count_output_rows(self) -> int:
        return len(self.example.output_lines)

    def get_unfixable_reason(self, actual: str, result: StepResult) -> str:
        if self.block.label == "testcode":
            return "This `testcode` prints, and has no `testoutput`. Add an empty one, which update fills."
        if self.block.label != "testoutput":
            return f"Sphinx requires that a `{self.block.label}` prints nothing."
        return super().get_unfixable_reason(actual, result)

    def get_unwritable_reason(self, actual: str) -> str:
        if not check_with_doctest(self.simulate_round_trip(actual), actual, self.flags):
            return UNWRITABLE_WHITESPACE
        if self.is_myst and actual.lstrip().startswith((":", "---")):
            return "MyST would parse the first line of this output as options of `testoutput`."
        return self.get_unencodable_reason(actual)

    def simulate_round_trip(self, text: str) -> str:
        """Return what Sphinx would read from the directive after `text` is written into it."""
        if not self.is_myst:
            text = "\n".join(line.expandtabs().rstrip() for line in text.split("\n"))
            # docutils removes the indentation that the options and the content share.
            text = text if self.block.options else dedent(text)
        return text.strip("\n") + "\n"

    def format_blank_lines(self, lines: list[str]) -> list[str]:
        needs_separator = not self.is_myst and not self.block.body
        return ["", *lines] if needs_separator else lines


def list_skip_conditions(directive: Block) -> Conditions:
    conditions = []
    if (expression := directive.options.get("skipif")) is not None:
        conditions.append(SkipCondition(expression, f"`:skipif: {' '.join(expression.split())}` is true"))
    # Sphinx accepts `:pyversion:` on `testcode` and `testoutput`, and ignores it there.
    if directive.label == "doctest" and (specifiers := directive.options.get("pyversion")) is not None:
        reason = f"`:pyversion: {specifiers}` is not known to include this Python"
        conditions.append(SkipCondition(format_version_mismatch(specifiers), reason))
    return tuple(conditions)


def collect_testcode(
    collector: Collector, code: Block, outputs: Sequence[Block], template: Step, mismatch_hint: str
) -> None:
    """Add a step for each of `outputs` that may apply. At most one of these steps runs."""
    line = code.body[0].number if code.body else code.line
    code = replace(code, marks=(*code.marks, *parse_code_marks(collector.file.path, line, code.texts)))
    step = template._replace(source="\n".join(code.texts) + "\n", line=line, style=code.label)
    unused_outputs = list(outputs)
    for output, conditions in list_alternatives(step.skip_conditions, outputs):
        collect_alternative(collector, code, output, step._replace(skip_conditions=conditions), mismatch_hint)
        if output:
            unused_outputs.remove(output)
    for output in unused_outputs:
        report_unused_output(collector, output, "A later `testoutput` of the same group replaces it.")


def list_alternatives(
    conditions: Conditions, outputs: Sequence[Block]
) -> Iterator[tuple[Block | None, Conditions]]:
    """Yield each output with its step's skip conditions. Sphinx uses the last one that is not skipped."""
    for output in reversed(outputs):
        own_conditions = list_skip_conditions(output)
        yield output, (*conditions, *own_conditions)
        known = {condition.expression for condition in conditions}
        expressions = [f"({own.expression}\n)" for own in own_conditions if own.expression not in known]
        if not expressions:  # Whenever the code runs, this output applies.
            return
        reason = f"the `testoutput` at line {output.line} applies instead"
        conditions = (*conditions, SkipCondition(f"not ({' or '.join(expressions)})", reason))
    yield None, conditions


def collect_alternative(
    collector: Collector, code: Block, output: Block | None, step: Step, mismatch_hint: str
) -> None:
    block = output or code
    output_lines, blank_count = (output.body, output.trailing_blank_count) if output else ((), 0)
    example = Example(step.source, [block.anchor._replace(number=block.line)], output_lines, blank_count)
    options = f"{block.options.get('options', '')} +DONT_ACCEPT_BLANKLINE"
    flags = parse_flags(collector, example, options, is_sphinx=True)
    if reason := describe_skip(code.has_mark("skip"), flags):
        step = step._replace(skip_conditions=(SkipCondition(ALWAYS, f"the {code.label} is {reason}"),))
    is_exception = expects_exception(example, collector.file.text or "")
    step_index = collector.add_enabled_step(step._replace(may_raise=is_exception))
    if step_index is None:
        return
    if code.has_mark("unchecked") or block.is_exempt:
        collector.add_unchecked(step.line, f"the {block.label} is marked unchecked", "unchecked_cells")
        return
    frame_count, expected = parse_expected_output(example, flags, is_exception)
    collector.add_snapshots(
        DirectiveOutput(
            collector.file,
            step_index,
            block.line,
            expected,
            block=replace(block, enclosure=block.enclosure._replace(is_delimited=True)),
            example=example,
            flags=flags,
            frame_count=frame_count,
            is_exception=is_exception,
            mismatch_hint=mismatch_hint,
        )
    )


def report_unused_output(collector: Collector, output: Block, hint: str) -> None:
    if output.marks:
        collector.add_unchecked(output.line, "the testoutput belongs to no testcode")
    else:
        collector.add_unread(output.line, "testoutput", hint)

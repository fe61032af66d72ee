"""IPython's sessions: inputs at `In [1]:`, with their printed output, `Out[1]:` values and tracebacks."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from geomcli.core.model import StepResult
from geomcli.formats.blocks.example_output import ExampleOutput
from geomcli.formats.blocks.examples import Example, build_example, is_valid_python, parse_unprompted_body
from geomcli.formats.syntax.block import IPYTHON_PROMPT, Block, Line
from geomcli.formats.tracebacks import parse_exception_type
from geomcli.worker.protocol import ExceptionInfo
from geomcli.worker.session_display import VALUE_MARKER

CONTINUATION_PROMPT = re.compile(r" *\.{3,}:(?: |$)")
VALUE_PROMPT = re.compile(r"^(Out ?\[\d*\]:)(.*)\n", re.MULTILINE)
SPECIAL_SYNTAX = re.compile(
    r"^ *(?:[%!?]|[\w.,() ]+= *[%!])|\?$"
    r"|\A(?:cat|cd|conda|cp|history|load|load_ext|ls|matplotlib|mkdir|mv|pip|rm|run|time|timeit) ",
    re.MULTILINE,
)


def parse_inputs(path: str, lines: Sequence[Line], is_delimited: bool) -> Iterator[Example]:
    lines = [line._replace(text=line.text.rstrip()) for line in lines]
    prompts = {row: match for row, line in enumerate(lines) if (match := IPYTHON_PROMPT.match(line.text))}
    for (start, prompt), stop in zip(prompts.items(), [*list(prompts)[1:], len(lines)], strict=False):
        first, *rest = example_lines = lines[start:stop]
        continuations = takewhile(bool, (CONTINUATION_PROMPT.match(line.text) for line in rest))
        code = [match.string[match.end() :] for match in (prompt, *continuations) if match]
        if len(code) == 1:
            code += parse_unprompted_body(code[0], rest, first.indent, is_delimited)
        yield build_example(path, code, example_lines, is_delimited)


def needs_shell(source: str) -> bool:
    """Return whether `source` has a magic, a shell command or a request for help."""
    return bool(SPECIAL_SYNTAX.search(source)) and not is_valid_python([source])


def list_directive_blocks(directive: Block) -> Iterator[Block]:
    """Yield the blocks that are indented under the header of Sphinx's `ipython` directive."""
    indent = min((line.indent for line in directive.body if not line.is_blank), default=0)
    block = directive.next if directive.kind == "paragraph" else None
    while block and all(line.is_blank or line.indent > indent for line in block.body):
        yield block
        block = block.next


class IPythonOutput(ExampleOutput):
    def get_stdout(self, result: StepResult) -> str:
        text = "\n".join(line.rstrip() for line in super().get_stdout(result).split("\n")).rstrip("\n")
        printed, marker, value = f"{text}\n".rpartition(VALUE_MARKER)
        if not marker:
            return text
        layouts = self.list_layouts(printed, value)
        return next((layout for layout in layouts if self.matches(self.expected or "", layout)), layouts[0])

    def list_layouts(self, printed: str, value: str) -> list[str]:
        """Return the ways to write `value` after its prompt. The first is closest to the stored output."""
        expected = self.expected or ""
        stored = VALUE_PROMPT.search(expected)
        input_prompt = self.example.source_lines[0].text.partition("[")[2].partition("]")[0]
        prompt = stored[1] if stored else f"Out[{input_prompt.strip()}]:"
        if stored and f"\n{expected[: stored.start()]}".endswith("\n\n"):
            printed = printed if f"\n{printed}".endswith("\n\n") else printed + "\n"
        margin = " " * (len(prompt) + 1)
        below, inline = f"{prompt}\n{value}", f"{prompt} {value}"
        aligned = re.sub(r"\n(?=.)", "\n" + margin, inline)
        if stored and not stored[2]:
            preferred = below
        elif stored and expected[stored.end() :]:
            preferred = aligned if expected.startswith(margin, stored.end()) else inline
        else:
            preferred = below if value.count("\n") > 1 else inline
        return [printed + layout for layout in dict.fromkeys([preferred, below, inline, aligned])]

    def format_exception(self, exception: ExceptionInfo) -> str:
        return super().format_exception(exception._replace(module="", name=exception.name.rpartition(".")[2]))

    def get_unwritable_reason(self, actual: str) -> str:
        lacks_exception_line = self.is_exception and not parse_exception_type(self.expected or "")
        is_truncated = lacks_exception_line or self.block.following_text.startswith("Out[")
        if self.block.kind == "paragraph" and (is_truncated or "\n\n" in actual):
            return "A blank line ends an output here. Put the session in a code block."
        return super().get_unwritable_reason(actual)

    def format_blank_lines(self, lines: list[str]) -> list[str]:
        return lines

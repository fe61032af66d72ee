"""An example's expected output: how doctest compares it, and when `update` may rewrite it."""

import re
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
lazy import doctest

from geomcli.core.diagnostics import Diagnostic, OutputMismatch
from geomcli.core.document import Snapshot
from geomcli.core.edits import Edit
from geomcli.core.masks import ADDRESS
from geomcli.core.model import StepResult
from geomcli.formats.abridged import ABRIDGED
from geomcli.formats.blocks.examples import BLANK_LINE_MARKER, Example
from geomcli.formats.blocks.floats import FLOAT, FLOAT_FLAGS, copy_precision, match_floats
from geomcli.formats.syntax.block import PROMPT, Block, is_blank_or_comment
from geomcli.formats.syntax.rewrite import replace_lines
from geomcli.formats.tracebacks import (
    NO_EXCEPTION,
    format_closest_exception,
    format_exception,
    parse_exception,
    parse_exception_type,
)
from geomcli.worker.protocol import ExceptionInfo

BLANK_LINE = re.compile(rf"^(?:{BLANK_LINE_MARKER})?[^\S\n]*$", re.MULTILINE)
# Other tools' flags that relax the comparison. geomcli accepts them and compares exactly.
UNIMPLEMENTED_FLAGS = frozenset({"FIX", "ALLOW_BYTES", "ALLOW_UNICODE", "SHOW_WARNINGS"})
# The first line of Python's traceback, of IPython's, or of IPython's report of a syntax error.
TRACEBACK_START = re.compile(
    r"^(?:(?:-{20,}\n)?(?:\w+ +)?Traceback \(most recent call last\)"
    r'| +(?:(?:Cell|Input) In ?\[|File "<ipython-input))',
    re.MULTILINE,
)


def check_with_doctest(expected: str, actual: str, flags: frozenset[str]) -> bool:
    """Compare with doctest's checker. Identical outputs never reach it, which avoids the slow import."""
    options = sum(doctest.OPTIONFLAGS_BY_NAME.get(name, 0) for name in flags | {"DONT_ACCEPT_TRUE_FOR_1"})
    checker = doctest.OutputChecker()
    vars(checker)["_toAscii"] = str  # Otherwise the escape \xe9 would match é.
    return (
        checker.check_output(expected, actual, options)
        or ("NUMBER" in flags and checker.check_output(expected, copy_precision(expected, actual), options))
        or ("FLOAT_CMP" in flags and match_floats(expected, actual, flags))
    )


def normalise_blank_lines(text: str, flags: frozenset[str]) -> str:
    return text if "DONT_ACCEPT_BLANKLINE" in flags else BLANK_LINE.sub("", text)


@dataclass(frozen=True, kw_only=True)
class ExampleOutput(Snapshot):
    block: Block
    example: Example
    flags: frozenset[str]
    frame_count: int  # the number of traceback lines before the exception
    is_exception: bool
    mismatch_hint: str
    # An output with text before its traceback is two snapshots. `is_exception` is true for the second.
    is_split: bool = False

    default_masks = (ADDRESS,)
    is_hand_editable = True

    def extract_actual(self, result: StepResult) -> str:
        if (exception := result.end.exception) and (self.is_exception or not self.is_split):
            return self.format_exception(exception)
        text = self.get_stdout(result)
        text = normalise_blank_lines(text + "\n" if text and not text.endswith("\n") else text, self.flags)
        if not self.frame_count:
            return text
        # It may have printed a traceback, and raised nothing.
        is_printed = check_with_doctest(join_output(self.example, self.flags), text, self.flags)
        return (self.expected or "") if is_printed else NO_EXCEPTION + text

    def get_stdout(self, result: StepResult) -> str:
        if self.is_split and (traceback := TRACEBACK_START.search(result.stdout)):
            start = traceback.start()
            return result.stdout[start:] if self.is_exception else result.stdout[:start]
        return result.stdout

    def format_exception(self, exception: ExceptionInfo) -> str:
        expected = self.expected or ""
        expected_type = parse_exception_type(expected).rpartition(".")[2]
        if "IGNORE_EXCEPTION_DETAIL" in self.flags and expected_type == exception.name.rpartition(".")[2]:
            return expected
        # doctest shows no members of a group, but a book may paste them from a traceback.
        if not any(
            line.startswith(" ") for line in expected.split("\n")[exception.message.count("\n") + 1 :]
        ):
            exception = exception._replace(members=())
        return format_closest_exception(
            exception, expected, partial(self.matches, expected), format_exception
        )

    def matches(self, expected: str, actual: str) -> bool:
        if self.frame_count and actual.startswith(NO_EXCEPTION):
            return False
        # In a block, the blank lines after an output may be part of it, and a comment after those is not.
        candidates = [
            expected + "\n" * count for count in range(min(self.example.trailing_blank_count, 3) + 1)
        ]
        if (rows := self.count_output_rows()) < len(self.example.output_lines):
            candidates.append(
                "".join(line + "\n" for line in expected.split("\n")[: rows - self.frame_count])
            )
        if self.block.enclosure.is_delimited:
            candidates.append(self.remove_markup(expected))
        return any(check_with_doctest(candidate, actual, self.flags) for candidate in candidates)

    def remove_markup(self, expected: str) -> str:
        pattern = self.block.enclosure.markup_pattern
        return pattern.sub("", expected) if pattern else expected

    def count_output_rows(self) -> int:
        """Count the output lines, without trailing comments that a blank line separates from them."""
        output_lines = self.example.output_lines
        trailing = list(takewhile(lambda line: is_blank_or_comment(line.text), reversed(output_lines)))
        comment_row_count = max((count for count, line in enumerate(trailing, 1) if line.is_blank), default=0)
        return len(output_lines) - comment_row_count

    def get_line(self, row: int) -> int:
        output_lines = self.example.output_lines[self.frame_count :] or self.example.source_lines[-1:]
        return output_lines[min(row, len(output_lines) - 1)].number

    def get_unfixable_reason(self, actual: str, result: StepResult) -> str:
        if self.is_exception and actual.startswith(NO_EXCEPTION):
            return "The example raises no exception. Fix it, or delete its traceback."
        return self.get_unwritable_reason(actual)

    def get_review_reason(self, actual: str, result: StepResult) -> str:
        expected = self.expected or ""
        if self.is_exception and parse_exception_type(expected) != parse_exception_type(actual):
            return "The example raises another exception."
        if expected and not actual:
            return "The example prints nothing. If this is prose, put a blank line before it."
        if expected and (flags := self.flags & UNIMPLEMENTED_FLAGS):
            return f"geomcli does not implement +{min(flags)}, and compares exactly."
        if (flags := self.flags & FLOAT_FLAGS) and FLOAT.search(expected):
            return f"The output differs even under +{min(flags)}, and its numbers may be rounded by hand."
        if any(line.has_markup for line in self.example.output_lines[self.frame_count :]):
            return "The stored output has HTML markup, which the new output would lack."
        return ABRIDGED if "ELLIPSIS" in self.flags and "..." in expected else ""

    def get_unwritable_reason(self, actual: str) -> str:
        rest = actual.partition("\n\n")[2].strip().partition("\n")[0]
        following_text = self.block.following_text
        if rest and following_text and remove_digits(rest) == remove_digits(following_text):
            return f"A blank line ends an output here. Write {BLANK_LINE_MARKER} on it."
        if "\t" in actual and "NORMALIZE_WHITESPACE" not in self.flags:
            return "doctest expands the tabs of a session. Add `# doctest: +NORMALIZE_WHITESPACE`."
        for row, line in enumerate(actual.split("\n")):
            if line.lstrip().startswith(PROMPT) or (row == 0 and line.lstrip(" ").startswith("...")):
                return (
                    f"The session cannot hold the output line {line!r:.60}: it would be parsed as a prompt."
                )
        return self.get_unencodable_reason(actual)

    def get_unencodable_reason(self, actual: str) -> str:
        """Return why the enclosing docstring, fence or listing cannot hold `actual`, or ""."""
        if not all(
            line.is_editable for line in (*self.example.source_lines[-1:], *self.example.output_lines)
        ):
            cause = (
                "This `<pre>` element has markup that spans lines"
                if self.block.kind == "html"
                else "This docstring has escaped line endings"
            )
            return f"{cause}, so update does not modify it. Edit it manually."
        for line in actual.split("\n"):
            if not self.block.enclosure.can_represent(line):
                return (
                    f"This block cannot hold the output line {line!r:.60}:"
                    " it contains a delimiter, markup, a line boundary or a character that cannot be encoded."
                )
        return ""

    def refine_mismatch(self, mismatch: OutputMismatch, actual: str) -> list[Diagnostic]:
        return [replace(mismatch, hint=f"{mismatch.hint} {self.mismatch_hint}".strip())]

    def render_changes(self, actual: str, result: StepResult) -> list[Edit]:
        preceding_lines = [*self.example.source_lines, *self.example.output_lines[: self.frame_count]]
        old_lines = self.example.output_lines[self.frame_count :]
        new_texts = self.format_blank_lines(actual.split("\n")[:-1])
        return [replace_lines(self.file, self.block.enclosure, preceding_lines, old_lines, new_texts)]

    def format_blank_lines(self, lines: list[str]) -> list[str]:
        """Replace blank lines with the marker, except between nonblank lines of a delimited block."""
        uses_marker = not self.block.enclosure.is_delimited or any(
            BLANK_LINE_MARKER in line.text for line in self.example.output_lines
        )
        nonblank_rows = [row for row, line in enumerate(lines) if line] or [0]
        return [
            line
            or (BLANK_LINE_MARKER if uses_marker or not nonblank_rows[0] < row < nonblank_rows[-1] else "")
            for row, line in enumerate(lines)
        ]


def remove_digits(text: str) -> str:
    return re.sub(r"\d", "", text)


def join_output(example: Example, flags: frozenset[str]) -> str:
    return normalise_blank_lines(
        "".join([line.text[example.indent :] + "\n" for line in example.output_lines]), flags
    )


def split_at_traceback(example: Example) -> list[Example]:
    """Return `example`, or its two parts if its output has text before a traceback."""
    text = join_output(example, frozenset())
    traceback = TRACEBACK_START.search(text)
    if not traceback or not text[: traceback.start()].strip():
        return [example]
    row = text.count("\n", 0, traceback.start())
    printed_lines, traceback_lines = example.output_lines[:row], example.output_lines[row:]
    blank_count = len(list(takewhile(lambda line: line.is_blank, reversed(printed_lines))))
    return [
        example._replace(output_lines=printed_lines[: row - blank_count], trailing_blank_count=blank_count),
        example._replace(output_lines=traceback_lines),
    ]


def parse_expected_output(example: Example, flags: frozenset[str], is_exception: bool) -> tuple[int, str]:
    """Return the number of leading traceback lines, which are not compared, and the rest of the output."""
    text = join_output(example, flags)
    return parse_exception(text.split("\n")[:-1]) if is_exception else (0, text)

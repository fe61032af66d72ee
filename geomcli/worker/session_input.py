"""Answers `input()` in a session with the text that the stored output shows after the prompt."""

from __future__ import annotations

import builtins
import sys

from .protocol import Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SESSION_STYLES = "example", "input"  # at `>>>` and at `In [1]:`
BUILTIN_INPUT = builtins.input
PROMPT_END = r"[:?>](?: +|$)"


class StoredInput:
    """Replaces `input`, and follows the example's output to find the row that has each answer."""

    def __init__(self) -> None:
        self.__doc__, self.__name__, self.__wrapped__ = BUILTIN_INPUT.__doc__, "input", BUILTIN_INPUT
        self.reset(Step("", 0))

    def __repr__(self) -> str:
        return repr(BUILTIN_INPUT)

    def reset(self, step: Step) -> None:
        self.is_active = step.style in SESSION_STYLES
        self.lines = step.shown_output.partition("Traceback (most recent call last)")[0].split("\n")[:-1]
        self.expects_eof = step.may_raise and "EOFError" in step.shown_output
        self.first_unread_row = self.row = 0
        self.partial_line: list[str] = []  # what was printed since the last newline

    def write(self, text: str) -> int:
        stdout: Any = sys.__stdout__
        count: int = type(stdout).write(stdout, text)
        if "\n" in text:
            self.row += text.count("\n")
            self.partial_line.clear()
        self.partial_line.append(text.rpartition("\n")[2])
        return count

    def __call__(self, prompt: object = "", /) -> str:
        if not self.is_active or sys.stdin is not sys.__stdin__:
            return BUILTIN_INPUT(prompt)
        leading_text, newline, last_line = str(prompt).rpartition("\n")
        sys.stdout.write(leading_text + newline)
        whole_prompt = "".join(self.partial_line) + last_line
        answer = self.find_answer(whole_prompt)
        if answer is None:
            if self.expects_eof:
                return BUILTIN_INPUT(last_line)
            raise EOFError(
                f"The stored output shows no answer to input() after the prompt {whole_prompt!r}."
                " Write the prompt and its answer on a line of the output."
            )
        # Editors strip the space between a prompt and an empty answer.
        is_stripped = self.lines[self.row] == whole_prompt.rstrip()
        self.first_unread_row = self.row + 1
        sys.stdout.write((last_line.rstrip() if is_stripped else last_line + answer) + "\n")
        self.row = self.first_unread_row
        return answer

    def find_answer(self, prompt: str) -> str | None:
        """Return the answer to `prompt` and move `row` to its line, or return None."""
        unread_rows = range(self.first_unread_row, len(self.lines))
        current_rows = [self.row] if self.row in unread_rows else []
        # If the example now prints more or fewer lines, a prompt that is not empty identifies its row.
        for rows in current_rows, unread_rows if prompt.strip() else ():
            for row in rows:
                if self.lines[row].startswith(prompt) or self.lines[row] == prompt.rstrip():
                    self.row = row
                    return self.lines[row][len(prompt) :]
        return parse_changed_prompt(self.lines[self.row], prompt) if current_rows else None


def parse_changed_prompt(line: str, prompt: str) -> str | None:
    """Return the text after the former prompt in `line`, or None if its end is ambiguous."""
    import re

    parts = re.split(PROMPT_END, line)
    return parts[-1] if len(parts) == max(len(re.split(PROMPT_END, prompt)), 2) else None


STORED_INPUT = StoredInput()


def prepare_input(step: Step) -> None:
    STORED_INPUT.reset(step)
    if STORED_INPUT.is_active and builtins.input is BUILTIN_INPUT:
        builtins.input = STORED_INPUT
        vars(sys.__stdout__)["write"] = STORED_INPUT.write

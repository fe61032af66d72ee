"""Split a chapter's old and new output into lines."""

import re
from functools import cached_property

from geomcli.core.model import OutputChange, StepOutputs
from geomcli.prose.alignment import LineAlignment
from geomcli.prose.records import OutputRecords

ANSI_COLOR = re.compile(r"\x1b\[[\d;]*m")


def split_outputs(outputs: StepOutputs) -> list[str]:
    """Return the lines of all `outputs`, with a blank line after each output."""
    return [
        line.rstrip()
        for output, _ in outputs
        for line in [*ANSI_COLOR.sub("", output).rstrip("\n").split("\n"), ""]
    ]


class ChapterOutput:
    """The old and new output lines of the chapter `name`. A row is an index into either list."""

    def __init__(self, name: str, change: OutputChange) -> None:
        self.name = name
        self.change = change
        self.is_changed = change.old != change.new
        self.old_lines = split_outputs(change.old)
        self.new_lines = split_outputs(change.new) if self.is_changed else self.old_lines
        self.versions = [self.old_lines, self.new_lines] if self.is_changed else [self.old_lines]

    def get_lines(self, is_old: bool) -> list[str]:
        return self.old_lines if is_old else self.new_lines

    @cached_property
    def records(self) -> OutputRecords:
        """The new lines, as the lock binds them."""
        outputs = self.change.new
        return OutputRecords((line, output[1]) for output in outputs for line in split_outputs((output,)))

    @cached_property
    def old_rows_by_line(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, line in enumerate(self.old_lines):
            rows.setdefault(line.strip(), []).append(row)
        return rows

    @cached_property
    def alignment(self) -> LineAlignment:
        return LineAlignment(self.old_lines, self.new_lines)

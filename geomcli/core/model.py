"""A book and its chapters, and the programs and results that pass between the phases."""

import re
from typing import Any, NamedTuple

from geomcli.core.limits import MAX_OUTPUT_BYTES
from geomcli.worker.protocol import CachedImage, Display, RunnerCall, Step, StepEnd

NO_STEP = -1


class Chapter(NamedTuple):
    """A table of chapters.toml, with defaults and patterns resolved. Paths are absolute, and in the book."""

    name: str
    title: str
    kind: str
    source: str  # a file, a runner's module:function, or a program
    source_paths: tuple[str, ...]  # the files that `source` stands for
    root: str
    cwd: str
    python: str
    env: dict[str, str]
    timeout: float
    expected_path: str  # the file that stores the expected output: a golden, or the source itself
    interpreter: tuple[str, ...]  # runs a script in place of Python
    args: tuple[str, ...]
    params: dict[str, Any]
    setup: str
    cells: str
    flags: tuple[str, ...]
    output_comments: tuple[str, ...]  # the prefixes of comments that show output
    runs_shell: bool
    prompt: str  # a regular expression for the shell's prompt
    shell_setup: str
    sources: tuple[str, ...]  # the files that its documents may list or refer to
    varies: tuple[re.Pattern[str], ...]
    replace: tuple[tuple[str, str], ...]  # regular expressions and their replacements
    merges_stderr: bool
    status: int
    text: tuple[str, ...]
    named_texts: tuple[str, ...]  # the entries of `text` that are not patterns
    not_quotations: tuple[str, ...]
    every_number: bool
    writes: tuple[str, ...]  # patterns, relative to the book
    figures: tuple[str, ...]
    compares_figures: bool
    after: tuple[str, ...]

    @property
    def declared_patterns(self) -> tuple[str, ...]:
        return *self.writes, *self.figures


class Book(NamedTuple):
    root: str
    config: str
    chapters: tuple[Chapter, ...]
    links: tuple[str, ...] = ()  # patterns that the workspace links and does not copy


class Program(NamedTuple):
    """What an executor needs to run a chapter."""

    executor: str  # a key of EXECUTORS
    argv: tuple[str, ...]
    mode: str = ""  # how the Python worker runs it
    import_paths: tuple[str, ...] = ()  # the start of sys.path
    steps: tuple[Step, ...] = ()
    call: RunnerCall | None = None
    code: tuple[str, ...] = ()  # the Python that it starts with, in order, unless that is in `file`
    file: str | None = None  # a script, which a fresh start passes to Python itself
    preloads: tuple[str, ...] = ()  # modules that the worker imports before the code starts
    max_output_bytes: int = MAX_OUTPUT_BYTES
    cached_images: tuple[CachedImage, ...] = ()
    script_path: str = ""  # where the shell executor may write its script

    @property
    def has_commands(self) -> bool:
        return any(step.executor == "shell" for step in self.steps)

    @property
    def is_python_only(self) -> bool:
        return self.executor == "python" and not self.has_commands


class StepResult(NamedTuple):
    stdout: str
    end: StepEnd = StepEnd()
    pieces: tuple[str | Display, ...] = ()  # what the step printed and displayed, in order


class RunResult(NamedTuple):
    results: tuple[StepResult, ...]  # one for each finished step, then one for all later output
    stderr: str
    failure: str | None  # why the process ended abnormally
    fresh_reason: str | None = None  # None after a warm start
    has_start_failed: bool = False  # Its interpreter or program could not be started.


type StepOutputs = tuple[tuple[str, int], ...]  # each text with its step index, or NO_STEP for a written file


class OutputChange(NamedTuple):
    """The outputs that a chapter's prose was written for, and the current ones."""

    old: StepOutputs
    new: StepOutputs

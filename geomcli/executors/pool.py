"""The executor interface, its registry, and the pool that a command runs all its programs through."""

import os
import threading
from collections.abc import Callable, Mapping
from typing import Protocol

from geomcli.core.model import Chapter, Program, RunResult
from geomcli.core.source_text import decode
from geomcli.executors.capture import CaptureLimits
from geomcli.executors.command import CommandExecutor
from geomcli.executors.environment import WORKER_SCRIPT
from geomcli.executors.launcher import Launcher
from geomcli.executors.process_registry import ProcessRegistry
from geomcli.executors.python import PythonExecutor
from geomcli.executors.shell import ShellExecutor
from geomcli.worker.protocol import FIGURE_LOG_VARIABLE, RunnerOptions, RunnerSignature

TOOL_TIMEOUT_SECONDS = 60

type PathMapper = Callable[[str], str]


class Executor(Protocol):
    def execute(self, chapter: Chapter, program: Program, fresh_reason: str | None) -> RunResult:
        """Run `program` once. With a `fresh_reason`, no process may be reused."""


EXECUTORS: dict[str, Callable[[Launcher], Executor]] = {
    "command": CommandExecutor,
    "python": PythonExecutor,
    "shell": ShellExecutor,
}


class ExecutorPool:
    """Takes chapters and programs with paths in the book, and runs them in the workspace."""

    def __init__(
        self, book_root: str, get_workspace_path: PathMapper, log_directory: str, processes: ProcessRegistry
    ) -> None:
        self.log_directory = log_directory
        self.get_workspace_path = get_workspace_path
        self.launcher = Launcher(book_root, get_workspace_path(book_root), processes)
        self.executors = {name: create_executor(self.launcher) for name, create_executor in EXECUTORS.items()}
        self.query_results: dict[tuple[str, str], str] = {}
        self.query_lock = threading.Lock()

    @property
    def python(self) -> PythonExecutor:
        executor = self.executors["python"]
        assert isinstance(executor, PythonExecutor)
        return executor

    def execute(
        self,
        chapter: Chapter,
        program: Program,
        fresh_reason: str | None = None,
        relocate: PathMapper | None = None,
    ) -> RunResult:
        """`relocate` maps the book's paths to a workspace other than the shared one.

        One executor gets all steps, so that they run in order. That of a step takes precedence over Python's.
        """
        chapter, program = self.relocate_chapter(chapter, relocate), self.relocate_program(program, relocate)
        name = next((step.executor for step in program.steps if step.executor != "python"), program.executor)
        return self.executors[name].execute(chapter, program, fresh_reason)

    def execute_with_options(
        self, chapter: Chapter, program: Program, get_options: Callable[[RunnerSignature], RunnerOptions]
    ) -> RunResult:
        chapter, program = self.relocate_chapter(chapter), self.relocate_program(program)
        return self.python.execute_with_options(chapter, program, get_options)

    def relocate_chapter(self, chapter: Chapter, relocate: PathMapper | None = None) -> Chapter:
        logs_figures = chapter.compares_figures and (chapter.figures or chapter.kind == "notebook")
        env = chapter.env | ({FIGURE_LOG_VARIABLE: self.log_directory} if logs_figures else {})
        return chapter._replace(cwd=(relocate or self.get_workspace_path)(chapter.cwd), env=env)

    def relocate_program(self, program: Program, relocate: PathMapper | None = None) -> Program:
        relocate, call = relocate or self.get_workspace_path, program.call
        if call and call.figures:
            call = call._replace(
                figures=tuple(os.fsencode(relocate(os.fsdecode(path))) for path in call.figures)
            )
        return program._replace(
            argv=tuple(map(relocate, program.argv)) if program.steps else program.argv,
            import_paths=tuple(map(relocate, program.import_paths)),
            file=program.file and relocate(program.file),
            call=call,
        )

    def run_tool(self, chapter: Chapter, argv: list[str]) -> str:
        """Return the output of `argv` in the chapter's directory and environment, or "" if it fails."""
        captured = self.launcher.run_process(
            self.relocate_chapter(chapter), argv, CaptureLimits(TOOL_TIMEOUT_SECONDS)
        )
        return decode(captured.stdout) if captured.status == 0 else ""

    def run_worker_module(self, chapter: Chapter, module: str, *arguments: str) -> str:
        """Return the last line that a module of the worker prints in the chapter's interpreter."""
        return (
            self.run_tool(chapter, [chapter.python, WORKER_SCRIPT, module, *arguments])
            .strip()
            .rpartition("\n")[2]
        )

    def query_interpreter(self, chapter: Chapter, module: str) -> str:
        """Like `run_worker_module`, but cached for each interpreter."""
        with self.query_lock:
            key = chapter.python, module
            if key not in self.query_results:
                self.query_results[key] = self.run_worker_module(chapter._replace(cwd=chapter.root), module)
            return self.query_results[key]

    def subtract_shared_waits(self, seconds: Mapping[str, float]) -> dict[str, float]:
        """Return each chapter's `seconds` without its wait for shared imports, which is due to the order."""
        waits = self.python.fork_servers.shared_wait_seconds if self.python.fork_servers else {}
        return {name: total - waits.pop(name, 0) for name, total in seconds.items()}

    def discard_outdated_state(self) -> None:
        """Drop the fork servers and cached queries if a package was installed or removed."""
        if self.python.fork_servers and self.python.fork_servers.discard_if_outdated():
            self.query_results.clear()

"""Runs an arbitrary program."""

from geomcli.core.model import Chapter, Program, RunResult
from geomcli.executors.launcher import Launcher, get_limits


class CommandExecutor:
    def __init__(self, launcher: Launcher) -> None:
        self.launcher = launcher

    def execute(self, chapter: Chapter, program: Program, fresh_reason: str | None) -> RunResult:
        captured = self.launcher.run_process(chapter, list(program.argv), get_limits(chapter, program))
        return self.launcher.parse_run(chapter, captured, "it is a command")

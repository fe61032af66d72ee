"""Runs Python code in the book's interpreter: in a fork if that is safe, and otherwise in a new process."""

import os
from collections.abc import Callable

from geomcli.core.errors import ForkUnsafeError
from geomcli.core.model import Chapter, Program, RunResult
from geomcli.core.system import CAN_FORK, WRITES_CRLF
from geomcli.executors.capture import CapturedOutput
from geomcli.executors.environment import WORKER_SCRIPT
from geomcli.executors.launcher import Launcher, Responder, get_limits
from geomcli.executors.transcript import split_stream
from geomcli.worker.protocol import OPEN_LOG_VARIABLE, RunnerOptions, RunnerSignature, Task, pack
lazy from geomcli.executors.fork_server.pool import ForkServerPool

SERVER_DISCONNECTED = "lost its fork server; if this happens again, pass --fresh"


class PythonExecutor:
    def __init__(self, launcher: Launcher) -> None:
        self.launcher = launcher
        self.fork_servers: ForkServerPool | None = None

    def enable_warm_starts(self) -> ForkServerPool:
        self.fork_servers = self.fork_servers or ForkServerPool(self.launcher)
        return self.fork_servers

    def execute(self, chapter: Chapter, program: Program, fresh_reason: str | None) -> RunResult:
        if not CAN_FORK:
            fresh_reason = "only Linux has warm starts"
        if fresh_reason is None:
            try:
                return self.launcher.parse_run(chapter, self.run_forked(chapter, program), None)
            except ForkUnsafeError as error:
                fresh_reason = f"it {error}"
        return self.launcher.parse_run(chapter, self.run_fresh(chapter, program), fresh_reason)

    def execute_with_options(
        self, chapter: Chapter, program: Program, get_options: Callable[[RunnerSignature], RunnerOptions]
    ) -> RunResult:
        """Run a runner, and answer the declaration of its parameters through `get_options`."""

        def respond(stdout: bytes) -> bytes | None:
            records = (
                item
                for item in split_stream(stdout, self.launcher.token)
                if isinstance(item, RunnerSignature)
            )
            return next((pack(get_options(declaration)) for declaration in records), None)

        return self.launcher.parse_run(chapter, self.run_fresh(chapter, program, respond), "it takes options")

    def run_forked(self, chapter: Chapter, program: Program) -> CapturedOutput:
        server, idle_servers = self.enable_warm_starts().acquire_server(chapter, program)
        task, limits = self.build_task(chapter, program), get_limits(chapter, program)
        try:
            captured = server.run(task, limits, self.launcher.processes)
        except OSError, EOFError:
            return CapturedOutput(b"", b"", None, SERVER_DISCONNECTED)
        if captured.status is not None:
            idle_servers.append(server)
        return captured

    def run_fresh(
        self,
        chapter: Chapter,
        program: Program,
        respond: Responder | None = None,
        shell_paths: tuple[bytes, ...] = (),
    ) -> CapturedOutput:
        limits = get_limits(chapter, program)
        if program.file and not WRITES_CRLF:
            return self.launcher.run_process(chapter, [chapter.python, *program.argv], limits)
        task = pack(self.build_task(chapter, program)._replace(shell_paths=shell_paths))
        return self.launcher.run_process(
            chapter, [chapter.python, WORKER_SCRIPT, "fresh_start"], limits, task, respond
        )

    def build_task(self, chapter: Chapter, program: Program) -> Task:
        argv, import_paths = (
            tuple(map(os.fsencode, paths)) for paths in (program.argv, program.import_paths)
        )
        cwd = os.fsencode(chapter.cwd)
        return Task(
            program.mode,
            self.launcher.token,
            cwd,
            argv,
            import_paths,
            program.steps,
            program.call,
            program.cached_images,
            os.fsencode(chapter.env.get(OPEN_LOG_VARIABLE, "")),
        )

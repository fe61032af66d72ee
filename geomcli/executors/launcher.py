"""Starts a chapter's processes in the pinned environment, and converts their output to a result."""

import os
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from geomcli.core.limits import MAX_STDERR_BYTES
from geomcli.core.model import Chapter, Program, RunResult
from geomcli.core.paths import make_relative
from geomcli.executors.capture import CapturedOutput, CaptureLimits, capture_output
from geomcli.executors.environment import build_environment
from geomcli.executors.process_registry import ChildProcess, ProcessRegistry
from geomcli.executors.transcript import decode_output, parse_results

type Responder = Callable[[bytes], bytes | None]  # Given the output so far, returns the rest of stdin.


class Launcher:
    def __init__(self, book_root: str, workspace_root: str, processes: ProcessRegistry) -> None:
        self.book_root = book_root
        self.workspace_root = workspace_root
        self.processes = processes
        self.token = b"\x01" + os.urandom(8).hex().encode()  # marks the records within a chapter's output

    def build_environment(self, python: str, overrides: dict[str, str]) -> dict[str, str]:
        return build_environment(python, overrides, self.book_root, self.workspace_root)

    def run_process(
        self,
        chapter: Chapter,
        argv: list[str],
        limits: CaptureLimits,
        stdin: bytes = b"",
        respond: Responder | None = None,
    ) -> CapturedOutput:
        try:
            process: Any = self.processes.start(
                argv,
                cwd=chapter.cwd,
                env=self.build_environment(chapter.python, chapter.env),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if limits.merges_stderr else subprocess.PIPE,
            )
        except OSError as error:
            directory = make_relative(chapter.cwd, self.workspace_root)
            has_start_failed = os.path.isdir(chapter.cwd)
            action = f"start {argv[0]}" if has_start_failed else f"run in {directory}"
            return CapturedOutput(b"", b"", None, f"cannot {action}: {error.strerror}", has_start_failed)

        def send_response(stdout: bytes) -> bool:
            response = respond(stdout) if respond else None
            if response is not None:
                write_stdin(process.stdin, response, close=True)
            return response is None

        with process, self.processes.kill_on_exit(process.pid):
            write_stdin(process.stdin, stdin, close=respond is None)
            stderr = process.stderr and process.stderr.fileno()
            listener = send_response if respond else None
            child = ChildProcess(process, limits.kills_background_jobs)
            return capture_output(child, process.stdout.fileno(), stderr, limits, listener)

    def parse_run(self, chapter: Chapter, captured: CapturedOutput, fresh_reason: str | None) -> RunResult:
        failure = captured.failure or describe_exit(captured.status or 0, chapter.status)
        stderr = captured.stdout[-MAX_STDERR_BYTES:] if chapter.merges_stderr else captured.stderr
        results = parse_results(captured.stdout, self.token)
        return RunResult(results, decode_output(stderr), failure, fresh_reason, captured.has_start_failed)


def get_limits(chapter: Chapter, program: Program) -> CaptureLimits:
    return CaptureLimits(
        chapter.timeout, program.max_output_bytes, chapter.merges_stderr, program.has_commands
    )


def write_stdin(stdin: IO[bytes], content: bytes, close: bool) -> None:
    with suppress(OSError):  # The process has already exited, and its status says why.
        stdin.write(content)
    if close:
        with suppress(OSError):
            stdin.close()


def describe_exit(status: int, expected_status: int) -> str | None:
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"
    if status == expected_status:
        return None
    return f"exited with status {status}" + (
        f", and `status` is {expected_status}" if expected_status else ""
    )

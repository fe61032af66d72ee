"""Captures the output of one process, within a timeout and a size limit."""

import os
import time
from collections.abc import Callable
from typing import NamedTuple, Protocol

from geomcli.core.limits import MAX_LINE_COUNT, MAX_OUTPUT_BYTES, MAX_STDERR_BYTES, MIB
from geomcli.core.system import find_readable

POLL_INTERVAL_SECONDS = 0.05
GRACE_PERIOD_SECONDS = 1.0  # for a chapter's children to finish printing after it has exited
READ_BUFFER_BYTES = 1 << 16

TIMEOUT_PREFIX = "timed out after"


class Process(Protocol):
    def wait_for_status(self, timeout: float, /) -> int | None:
        """Return the exit status, or None if the process is still running after `timeout` seconds."""


class CaptureLimits(NamedTuple):
    timeout: float
    max_output_bytes: int = MAX_OUTPUT_BYTES
    merges_stderr: bool = False
    kills_background_jobs: bool = False  # as soon as the process exits, without a grace period


class CapturedOutput(NamedTuple):
    stdout: bytes
    stderr: bytes
    status: int | None
    failure: str | None = None  # why the process was killed or did not start
    has_start_failed: bool = False


def capture_output(
    process: Process,
    stdout: int,
    stderr: int | None,
    limits: CaptureLimits,
    on_output: Callable[[bytes], bool] | None = None,
) -> CapturedOutput:
    """Read both pipes. Call `on_output` with all of stdout after each read, until it returns False."""
    deadline = time.monotonic() + limits.timeout
    next_poll_time = time.monotonic() + POLL_INTERVAL_SECONDS
    chunks: list[bytes] = []
    stderr_tail = b""
    byte_count = line_count = 0
    status = None
    pipes = [stdout] if stderr is None else [stdout, stderr]
    while pipes and (now := time.monotonic()) < deadline:
        if status is None and now > next_poll_time:
            next_poll_time = now + POLL_INTERVAL_SECONDS
            if (status := process.wait_for_status(0)) is not None:
                deadline = now + GRACE_PERIOD_SECONDS
        for pipe in find_readable(pipes, POLL_INTERVAL_SECONDS):
            chunk = os.read(pipe, READ_BUFFER_BYTES)
            if not chunk:
                pipes.remove(pipe)
            elif pipe == stderr:
                stderr_tail = (stderr_tail + chunk)[-MAX_STDERR_BYTES:]
            else:
                chunks.append(chunk)
                byte_count += len(chunk)
                line_count += chunk.count(b"\n")
                if on_output and not on_output(b"".join(chunks)):
                    on_output = None
        if byte_count > limits.max_output_bytes or line_count > MAX_LINE_COUNT:
            limit = f"{limits.max_output_bytes // MIB} MiB or {MAX_LINE_COUNT:,} lines"
            return CapturedOutput(
                b"".join(chunks), stderr_tail, None, f"printed more than the limit of {limit}"
            )
    if status is None:
        status = process.wait_for_status(deadline - time.monotonic())
    failure = f"{TIMEOUT_PREFIX} {limits.timeout:g} s; `timeout` sets the limit" if status is None else None
    return CapturedOutput(b"".join(chunks), stderr_tail, status, failure)

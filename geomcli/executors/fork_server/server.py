"""The client of one fork server process. `worker/fork_server.py` implements the process."""

import _socket  # `socket` would delay the speculative start by 3 ms.
import os
import subprocess
import sys
import threading
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
lazy from typing import Any

from geomcli.core.errors import ForkUnsafeError
from geomcli.core.system import find_readable
from geomcli.executors.environment import WORKER_SCRIPT
from geomcli.executors.process_registry import ProcessRegistry
from geomcli.worker.protocol import (
    HEADER_BYTES,
    PROCESS_ID_OFFSET,
    BindRequest,
    LocateRequest,
    ModuleLocation,
    PreloadRequest,
    PreloadResult,
    Rejection,
    Task,
    pack,
    read_exactly,
    read_record,
)
lazy from geomcli.executors.capture import GRACE_PERIOD_SECONDS, CapturedOutput, CaptureLimits, capture_output


class ForkServer:
    """The process exits when this object is garbage-collected, which closes `channel`."""

    def __init__(self, channel: _socket.socket, output_descriptor: int) -> None:
        self.channel = channel
        self.output = open(output_descriptor, "rb", buffering=0)  # noqa: SIM115 - Closed with this object.
        self.lock = threading.Lock()
        self.has_waited = False
        self.rejection_reason = ""
        self.preload_result: PreloadResult | None = None

    def wait_for_preload(self, timeout: float) -> PreloadResult | None:
        """Return None if the imports printed, failed, timed out or were otherwise not fork-safe."""
        with self.lock:
            if not self.has_waited:
                self.has_waited = True
                is_ready = find_readable([self.channel.fileno(), self.output.fileno()], timeout)
                if is_ready and not self.has_output():
                    response = read_record(self.channel.recv)
                    if isinstance(response, Rejection):
                        self.rejection_reason = response.message
                    elif response.is_fork_safe and not self.has_output():
                        self.preload_result = response
        return self.preload_result

    def has_output(self) -> bool:
        return bool(find_readable([self.output.fileno()], 0))

    def send_request(self, request: object, descriptors: list[int]) -> None:
        data = pack(request)
        rights = _socket.SOL_SOCKET, _socket.SCM_RIGHTS, array("i", descriptors)
        self.channel.sendmsg([data[:HEADER_BYTES]], [rights])
        self.channel.sendall(data[HEADER_BYTES:])

    def locate_module(self, name: str) -> ModuleLocation:
        with self.lock:
            self.channel.sendall(pack(LocateRequest(name)))
            location: ModuleLocation = read_record(self.channel.recv)
        return location

    def send_bind_request(self, variables: dict[str, str], cwd: str) -> None:
        """A speculative server answers `wait_for_preload` only after this request."""
        encoded = {os.fsencode(name): os.fsencode(value) for name, value in variables.items()}
        self.channel.sendall(pack(BindRequest(encoded, os.fsencode(cwd))))

    def start_child_server(self, modules: tuple[str, ...], cwd: str) -> ForkServer:
        """Fork a server that also imports `modules`."""
        with open_connection() as (server, channel, output), self.lock:
            self.send_request(PreloadRequest(modules, os.fsencode(cwd)), [output, output, channel])
        return server

    def wait_for_status(self, timeout: float) -> int | None:
        """Return the exit status of the running chapter, or None after `timeout` seconds."""
        return self.read_integer() if find_readable([self.channel.fileno()], timeout) else None

    def read_integer(self) -> int:
        return int.from_bytes(read_exactly(self.channel.recv, HEADER_BYTES), "big", signed=True)

    def read_process_id(self) -> int:
        value = self.read_integer()
        if value < PROCESS_ID_OFFSET:  # It is the exit status of a child that died before sending its id.
            raise ForkUnsafeError("could not be forked")
        return value - PROCESS_ID_OFFSET

    def run(self, task: Task, limits: CaptureLimits, processes: ProcessRegistry) -> CapturedOutput:
        (stdout, child_stdout), (stderr, child_stderr) = os.pipe(), os.pipe()
        try:
            try:
                self.send_request(
                    task, [child_stdout, child_stdout if limits.merges_stderr else child_stderr]
                )
            finally:
                os.close(child_stdout)
                os.close(child_stderr)
            with processes.kill_on_exit(self.read_process_id()):
                captured = capture_output(self, stdout, stderr, limits)
            if captured.status is None:
                self.wait_for_status(GRACE_PERIOD_SECONDS)  # A killed process can write until it has exited.
            return captured
        finally:
            os.close(stdout)
            os.close(stderr)


@contextmanager
def open_connection() -> Iterator[tuple[ForkServer, int, int]]:
    """Yield a client, and the channel and output descriptors to pass to its process."""
    client_socket, server_socket = _socket.socketpair()
    output_reader, output_writer = os.pipe()
    try:
        yield ForkServer(client_socket, output_reader), server_socket.fileno(), output_writer
    finally:
        server_socket.close()
        os.close(output_writer)


def start_root_server(python: str, env: dict[str, str], cwd: str, processes: ProcessRegistry) -> ForkServer:
    """Start a server that preloads nothing."""
    write_bytecode = "" if sys.dont_write_bytecode else "yes"
    with open_connection() as (server, channel, output):
        argv = [python, WORKER_SCRIPT, "fork_server", str(channel), write_bytecode]
        streams: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": output, "stderr": output}
        process = processes.start(argv, cwd=cwd, env=env, pass_fds=[channel], **streams)
    assert process.stdin
    process.stdin.close()
    processes.register_server(process.pid)
    return server

"""Tracks every process that a command starts, so that none outlives it."""

import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
lazy from typing import Any

from geomcli.core import system


class CancelledError(Exception):
    """The run was cancelled, so no process may start."""


class ChildProcess:
    def __init__(self, process: subprocess.Popen[bytes], kills_group_on_exit: bool) -> None:
        self.process = process
        self.kills_group_on_exit = kills_group_on_exit

    def wait_for_status(self, seconds: float) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            status = self.process.wait(max(seconds, 0))
            if self.kills_group_on_exit:
                system.kill_group(self.process.pid)
            return status
        return None


class ProcessRegistry:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.group_ids: set[int] = set()
        self.server_ids: set[int] = set()
        self.is_cancelled = False
        self.is_subreaper = False
        # A shell that ends in `exec geomcli` leaves its own children to us, such as a `tee` of our output.
        self.inherited_ids = system.list_children()

    def start(self, argv: list[str], **options: Any) -> subprocess.Popen[bytes]:
        """Start `argv` in a new process group. The lock orders this against `cancel`."""
        with self.lock:
            if self.is_cancelled:
                raise CancelledError
            process = system.start_group(argv, bufsize=0, **options)
            self.group_ids.add(process.pid)
            if not self.is_subreaper:  # It is deferred to here, to overlap with the first process's start-up.
                self.is_subreaper = True
                system.become_subreaper()
        return process

    @contextmanager
    def kill_on_exit(self, group_id: int) -> Iterator[None]:
        self.group_ids.add(group_id)
        try:
            if self.is_cancelled:
                raise CancelledError
            yield
        finally:
            system.kill_group(group_id)
            self.group_ids.discard(group_id)

    def register_server(self, process_id: int) -> None:
        """Stop tracking the group, whose id the OS may reuse. `cancel` finds a server as a child instead."""
        self.group_ids.discard(process_id)
        self.server_ids.add(process_id)

    def cancel(self, keep_servers: bool = False) -> None:
        """Kill all processes, and start none until `resume`."""
        with self.lock:
            self.is_cancelled = True
        group_ids = list(self.group_ids)
        for group_id in group_ids:
            system.kill_group(group_id)
        system.kill_children(self.inherited_ids | (self.server_ids if keep_servers else set()))
        for group_id in group_ids:
            system.wait_for_group(group_id)
        self.group_ids.clear()

    def resume(self) -> None:
        self.is_cancelled = False

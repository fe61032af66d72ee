"""Routes a cell's output: the kernel's sys.stdout and sys.stderr, and the records of its displays."""

from __future__ import annotations

import io
import os
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TextIO

# A task or callback inherits the index of the cell that created it. A thread has no value.
ORIGIN_CELL_INDEX: ContextVar[int] = ContextVar("origin_cell_index")


class OutputChannel:
    """Sends the running cell's `Display` records to the geomcli process."""

    def __init__(self) -> None:
        self.process_id: int | None = None
        self.lock = threading.RLock()  # A long record takes several writes, which must not interleave.
        self.cell_index: int | None = None
        self.last_kind = ""

    def connect(self, send: Callable[[str, str, str], None]) -> None:
        """Start sending records through `send`, which takes the fields of a `Display`."""
        self.send, self.process_id = send, os.getpid()
        STDOUT.duplicate_descriptor()
        STDERR.duplicate_descriptor()

    def start_cell(self, index: int) -> None:
        self.cell_index = index
        ORIGIN_CELL_INDEX.set(index)

    def end_cell(self) -> None:
        self.cell_index = None

    def accepts_output(self) -> bool:
        """Return False in a task whose cell has ended, because nbclient discards its output."""
        return ORIGIN_CELL_INDEX.get(self.cell_index) == self.cell_index

    def emit(self, kind: str, content: str = "", display_id: str = "") -> None:
        # The kernel drops a forked process's displays. A task can update one after its cell has ended.
        if os.getpid() == self.process_id and (self.accepts_output() or kind == "update_display_data"):
            with self.lock:
                self.last_kind = kind
                self.send(kind, content, display_id)

    def record_stderr_write(self) -> None:
        """Send an empty record, because a write to standard error completes `clear_output(wait=True)`."""
        if self.last_kind not in ("", "stderr"):
            self.emit("stderr")


class OutStream(io.TextIOBase):
    """A text-only stream without `buffer` or `reconfigure`, like ipykernel's."""

    encoding = "UTF-8"

    def __init__(self, name: str, file: TextIO) -> None:
        self.name = name
        self.file = file

    def duplicate_descriptor(self) -> None:
        """Switch to a duplicate descriptor, so that redirecting descriptor 1 or 2 has no effect."""
        descriptor = os.dup(self.file.fileno())
        self.file = open(descriptor, "w", encoding="utf-8", errors="surrogateescape", closefd=False)  # noqa: SIM115

    def fileno(self) -> int:
        """Return a descriptor whose writes are not cell output, like the kernel's terminal descriptor."""
        if sys.platform not in ("linux", "darwin"):
            raise io.UnsupportedOperation("fileno")
        return STDERR.file.fileno()

    def writable(self) -> bool:
        return True

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text)}")
        if self.closed:
            raise ValueError("I/O operation on closed file")
        if text and CHANNEL.accepts_output():
            if self is STDERR:
                CHANNEL.record_stderr_write()
            try:
                self.file.write(text)
            except UnicodeEncodeError:  # The kernel encodes in another thread, so the cell does not raise.
                self.file.write(text.encode(errors="backslashreplace").decode())
            self.file.flush()
        return len(text)

    def flush(self) -> None:
        """Do nothing. Unlike the base method, the kernel's does not raise after `close`."""


CHANNEL = OutputChannel()
STDOUT = OutStream("stdout", sys.stdout)
STDERR = OutStream("stderr", sys.stderr)

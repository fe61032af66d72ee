"""The chapter's standard output, and the worker's records that are multiplexed into it."""

from __future__ import annotations

import io
import os
import sys

from .protocol import encode_frames

try:
    import ctypes
except ImportError:  # Some builds lack it. Output from C then appears when its buffer is flushed.
    C_LIBRARY = None
else:
    C_LIBRARY = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
    C_FFLUSH = C_LIBRARY.fflush

NO_BUFFERING = 2  # C's _IONBF


def flush_streams() -> None:
    """Flush Python's buffers and then C's, as at exit."""
    for stream in sys.stdout, sys.stderr, sys.__stdout__:
        try:
            stream.flush()  # type: ignore[union-attr]
        except (AttributeError, OSError, ValueError):
            continue  # The chapter has closed or replaced it.
    if C_LIBRARY:
        C_FFLUSH(None)


def disable_buffering(descriptor: int = 1) -> None:
    """Emulate `python -u` on `descriptor`, so that the output of child processes stays in order."""
    stdout = sys.stdout
    encoding, errors = stdout.encoding, stdout.errors
    # Reinitialize the object in place, because preloaded libraries may hold a reference to it.
    raw = stdout.detach()  # type: ignore[union-attr]
    raw = raw.detach() if hasattr(raw, "raw") else raw
    if descriptor != 1:
        raw = io.FileIO(descriptor, "w", closefd=False)
    stdout.__init__(raw, encoding, errors, write_through=True)  # type: ignore[misc]
    if C_LIBRARY and sys.platform == "linux":
        C_LIBRARY.setvbuf(ctypes.c_void_p.in_dll(C_LIBRARY, "stdout"), None, NO_BUFFERING, 0)


class StdoutRouter:
    """doctest captures only sys.stdout, so descriptor 1 is redirected to stderr during an example."""

    def __init__(self, has_doctests: bool) -> None:
        self.is_doctest = False
        self.pipe = os.dup(1) if has_doctests else 1
        disable_buffering(self.pipe)

    def set_doctest_mode(self, is_doctest: bool) -> None:
        if is_doctest != self.is_doctest:
            os.dup2(2 if is_doctest else self.pipe, 1)
            self.is_doctest = is_doctest


class RecordSender:
    def __init__(self, token: bytes) -> None:
        self.token = token
        self.process_id = os.getpid()
        self.pipe = os.dup(1)  # A cell may close or redirect its standard output.

    def send(self, record: object) -> None:
        flush_streams()
        if os.getpid() != self.process_id:
            os._exit(0)  # This is a process that the chapter forked, and it has finished its cell.
        for frame in encode_frames(self.token, record):
            os.write(self.pipe, frame)

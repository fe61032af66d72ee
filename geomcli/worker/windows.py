"""Makes a Python chapter's output on Windows equal to its output on Linux.

geomcli removes one CR before each LF, because child processes and text streams add one. All other output must
therefore gain a CR too, so that a CR that the chapter prints itself is preserved.
"""

from __future__ import annotations

import _locale
import io
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class CrlfBuffer(io.BufferedIOBase):
    """Wraps `sys.stdout.buffer`, and adds a CR before each LF."""

    def __init__(self, buffer: Any) -> None:
        self.buffer = buffer
        self.adds_cr = True

    def write(self, data: Any) -> int:
        self.buffer.write(bytes(data).replace(b"\n", b"\r\n") if self.adds_cr else data)
        return memoryview(data).nbytes

    def seekable(self) -> bool:
        self.adds_cr = False  # A new TextIOWrapper calls this, and adds the CR itself.
        return False

    def writable(self) -> bool:
        return True

    def flush(self) -> None:
        if not self.buffer.closed:
            self.buffer.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.buffer, name)

    def fileno(self) -> int:
        return int(self.buffer.fileno())


class CrlfStdout(io.TextIOWrapper):
    crlf_buffer: Any

    @property
    def buffer(self) -> Any:
        return self.crlf_buffer


def preserve_carriage_returns() -> None:
    original: Any = sys.stdout
    encoding, errors, write_through = original.encoding, original.errors, original.write_through
    buffer = original.detach()
    stdout = CrlfStdout(buffer, encoding, errors, write_through=write_through)
    stdout.crlf_buffer = CrlfBuffer(buffer)
    vars(sys).update(stdout=stdout, __stdout__=stdout)


def apply_time_zone_variable() -> None:
    """Set `time.tzname` from TZ. Python takes only the offset from TZ, and the name from the system."""
    name = os.environ.get("TZ", "UTC")[:3]
    time.tzname = name, name


def apply_locale_variable() -> None:
    """Make `setlocale(category, "")` read LC_ALL, which Windows ignores in favour of the user's settings."""
    setlocale = _locale.setlocale

    def set_pinned_locale(category: int, name: str | None = None) -> str:
        return setlocale(category, os.environ.get("LC_ALL", "C") if name == "" else name)

    for module, attribute in (_locale, "setlocale"), (sys.modules.get("locale"), "_setlocale"):
        if module:
            setattr(module, attribute, set_pinned_locale)
    sys.modules["_locale"] = _locale

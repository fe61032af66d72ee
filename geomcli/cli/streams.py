"""The command's own standard streams."""

import io
import os
import sys


def configure_streams() -> None:
    """Reopen a closed stream on the null device, so that no other file can take its descriptor."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
            setattr(sys, name, open(descriptor, "w" if descriptor else "r", encoding="utf-8"))  # noqa: SIM115
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            # Outside UTF-8 mode, Windows would give a pipe or a file its legacy code page.
            is_legacy = sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ
            stream.reconfigure(encoding="utf-8" if is_legacy else None, errors="backslashreplace")


def discard_stdout() -> None:
    """If a write has failed, Python would try to flush the same output again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

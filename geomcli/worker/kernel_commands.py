"""Inspects a cell's shell commands: whether one installs packages, and whether one failed."""

from __future__ import annotations

import contextlib
import re
import subprocess
from collections.abc import Iterator
from typing import Any

from .kernel_output import CHANNEL

COMMAND_NOT_FOUND_STATUS = 127  # as in a POSIX shell
INSTALL_COMMAND = re.compile(
    r"(?m)(?:^|[;&|(]|\s-m|\b(?:sudo|then|do|uv))\s*[\"']?(?:[^\s\"']*[/\\])?"
    r"(?:pip[\d.]*|conda|mamba|micromamba|uv|apt|apt-get|brew)(?:\.exe)?[\"']?(?: +-\S+)*"
    r" +(?:install|uninstall|remove|add|sync|update|upgrade)\b"
)


def skip_installer(command: str) -> bool:
    """Return whether `command` would modify the environment, and if so report it as unchecked."""
    is_installer = bool(INSTALL_COMMAND.search(command))
    if is_installer:
        CHANNEL.emit("omitted_output", "an installer was not run: it would modify the environment")
    return is_installer


def report_exit_status(command: str, status: int | None) -> None:
    if status:
        CHANNEL.emit("command_failed", f"`{' '.join(command.split()):.100}` exited with status {status}")


@contextlib.contextmanager
def report_process_failures(command: str) -> Iterator[None]:
    """Report the exit status of each process that the block starts, because IPython discards it."""
    processes = []
    original_init = subprocess.Popen.__init__

    def record_process(process: Any, *args: Any, **options: Any) -> None:
        try:
            original_init(process, *args, **options)
        except FileNotFoundError:
            report_exit_status(command, COMMAND_NOT_FOUND_STATUS)
            raise
        processes.append(process)

    subprocess.Popen.__init__ = record_process  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        subprocess.Popen.__init__ = original_init  # type: ignore[method-assign]
        for process in processes:
            report_exit_status(command, process.returncode)

"""What `--junit` and `--html` share: a file that each run replaces, unless geomcli did not write it."""

import os
from abc import abstractmethod
from contextlib import suppress
from typing import ClassVar

from geomcli.core.errors import FileError, wrap_os_error
from geomcli.core.results import CommandResult
from geomcli.report import Reporter

HEADER_BYTES = 256
NOT_A_REPORT = "exists, and is not an earlier report in that format. Delete it, or name another file."


class FileReporter(Reporter):
    signature: ClassVar[bytes]  # Every report has it within its first HEADER_BYTES.

    def __init__(self, path: str) -> None:
        self.path = path

    @abstractmethod
    def render_result(self, result: CommandResult) -> bytes: ...

    @abstractmethod
    def render_error(self, command: str, message: str) -> bytes: ...

    def report_command(self, result: CommandResult) -> None:
        self.write_report(self.render_result(result))

    def report_early_error(self, command: str, message: str) -> None:
        """This may be called twice, so it writes to no pipe or device."""
        if os.path.isfile(self.path) or not os.path.lexists(self.path):
            with suppress(FileError):  # The command's own error matters more.
                self.write_report(self.render_error(command, message))

    def would_overwrite_other_file(self) -> bool:
        if not os.path.isfile(self.path):
            return False
        with wrap_os_error(self.path, "read"), open(self.path, "rb") as file:
            header = file.read(HEADER_BYTES)
        return bool(header) and self.signature not in header  # `mktemp` creates an empty file.

    def write_report(self, content: bytes) -> None:
        if self.would_overwrite_other_file():
            raise FileError(self.path, NOT_A_REPORT)
        with wrap_os_error(self.path):
            os.makedirs(os.path.dirname(self.path) or ".", exist_ok=True)
            with open(self.path, "wb") as file:
                file.write(content)

"""Runs the commands of a document that also has Python steps, in a bash that shares the worker's output."""

from __future__ import annotations

import os
import sys

from .bash_script import BASH_OPTIONS, PROLOGUE, format_command, format_marker
from .protocol import Step, StepEnd, Task
from .streams import flush_streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A background job keeps the pipe of markers open, so an outer bash reports that the inner one has exited.
SUPERVISOR = """"$BASH" "$@"; printf '%s %d exited\\n' "$0" $? >&2"""


class BashSession:
    """Create it before any cell changes the directory, the environment or descriptor 1."""

    def __init__(self, task: Task) -> None:
        self.has_started = self.has_exited = False
        if task.shell_paths:
            self.marker = format_marker(task.token)
            self.bash, self.script_path = map(os.fsdecode, task.shell_paths)
            self.cwd, self.environment, self.stdout = os.getcwd(), dict(os.environ), os.dup(1)
            self.subprocess = import_subprocess(task)

    def run_command(self, step: Step) -> StepEnd:
        flush_streams()
        if self.has_exited:
            return StepEnd(has_shell_exited=True)
        # Bash waits for input at the end of the script, and then reads what was appended.
        with open(self.script_path, "ab" if self.has_started else "wb") as script:
            script.write((b"" if self.has_started else PROLOGUE.encode()) + format_command(step, self.marker))
        if self.has_started:
            self.resume_bash()
        else:
            self.start_bash()
        for line in self.process.stderr:
            if fields := line.partition(self.marker.encode())[2].split():
                self.has_exited = len(fields) > 1
                return StepEnd(exit_status=int(fields[0]), has_shell_exited=self.has_exited)
        sys.exit("The shell was killed.")

    def start_bash(self) -> None:
        self.has_started = True
        pipe = self.subprocess.PIPE
        argv = [self.bash, "-c", SUPERVISOR, self.marker, *BASH_OPTIONS, self.script_path]
        self.process = self.subprocess.Popen(
            argv, cwd=self.cwd, env=self.environment, stdin=pipe, stdout=self.stdout, stderr=pipe
        )

    def resume_bash(self) -> None:
        try:
            os.write(self.process.stdin.fileno(), b"\n")
        except OSError:  # It has exited, and the supervisor's marker says so.
            return

    def close(self) -> None:
        """Let bash reach the end of its script and run its EXIT trap."""
        if self.has_started:
            self.resume_bash()  # A process that a cell forked may keep the pipe open.
            self.process.wait()


def import_subprocess(task: Task) -> Any:
    """Import `subprocess`, even if the book has a module such as `signal.py`."""
    search_path, loaded_names = sys.path[:], set(sys.modules)
    sys.path[:] = [path for path in search_path if os.fsencode(path) not in task.import_paths]
    module = __import__("subprocess")
    sys.path[:] = search_path
    for name in set(sys.modules) - loaded_names:
        del sys.modules[name]
    return module

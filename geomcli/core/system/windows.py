"""The implementation for Windows. `posix.py` documents the shared names."""

import sys

assert sys.platform == "win32"

import _winapi
import msvcrt
import os
import re
import subprocess
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

CAN_FORK = False
WRITES_CRLF = True
HAS_CHANGE_TIME = False  # st_ctime is the creation time.
VIRTUALENV_PYTHON_PATHS = "Scripts/python.exe", "python.exe"
LOCALE_VARIABLES = {"LANG": "C.UTF-8"}
CREATE_SUSPENDED = 4
REPLACE_TIMEOUT_SECONDS = 2.0  # for a reader, such as a virus scanner, to close a file
INVALID_FILE_NAME = re.compile(r'(?i)(?:con|prn|aux|nul|com\d|lpt\d) *(?:\..*)?|.*[<>:"|?*].*|.*[^.][. ]')

jobs: dict[int, Any] = {}


def list_extreme_time_zones() -> tuple[str, str]:
    return "CHA-13:45", "SST+11"  # The C runtime accepts only three-letter names.


def find_program(name: str, cwd: str, env: dict[str, str]) -> str:
    """Resolve `name` as POSIX does: against `cwd` if it has a directory part, and otherwise on PATH."""
    path = next((value for key, value in reversed(env.items()) if key.upper() == "PATH"), "")
    suffixes = os.environ.get("PATHEXT", ".EXE;.BAT;.CMD").lower().split(os.pathsep)
    for directory in [""] if os.path.dirname(name) else filter(None, path.split(os.pathsep)):
        stem = os.path.normpath(os.path.join(cwd, directory.strip('"'), name))
        candidates = (
            [stem] if stem.lower().endswith(tuple(suffixes)) else [stem + suffix for suffix in suffixes]
        )
        if program_path := next(filter(os.path.lexists, candidates), None):
            return program_path
    raise FileNotFoundError(2, "No such file or directory")


def create_job() -> Any:
    """Create a job object that kills its processes when its last handle is closed."""
    import win32job

    job = win32job.CreateJobObject(None, "")
    limits = win32job.QueryInformationJobObject(job, win32job.JobObjectExtendedLimitInformation)
    limits["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
    win32job.SetInformationJobObject(job, win32job.JobObjectExtendedLimitInformation, limits)
    return job


@cache
def assign_self_to_job() -> None:
    """Put this process in a job, which kills any child that has no job yet if geomcli is killed."""
    import win32job

    # The handle is never closed, since that would kill geomcli too.
    win32job.AssignProcessToJobObject(create_job().Detach(), _winapi.GetCurrentProcess())


def start_group(argv: list[str], **options: Any) -> subprocess.Popen[bytes]:
    """Start `argv` suspended until it is in a job, so that `kill_group` also kills its descendants."""
    import psutil
    import win32job

    assign_self_to_job()
    job = create_job()
    argv = [find_program(argv[0], options["cwd"], options["env"]), *argv[1:]]
    flags = CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP
    process = subprocess.Popen(argv, creationflags=flags, **options)
    win32job.AssignProcessToJobObject(job, int(process._handle))
    jobs[process.pid] = job
    psutil.Process(process.pid).resume()
    return process


def kill_group(group_id: int) -> None:
    import win32job

    if job := jobs.pop(group_id, None):
        win32job.TerminateJobObject(job, 1)


def wait_for_group(group_id: int) -> None:
    import psutil

    with suppress(psutil.Error):
        psutil.Process(group_id).wait(1)


def become_subreaper() -> None:
    """Do nothing: a process cannot leave its job."""


def kill_children(excluded_ids: set[int]) -> None:
    """Do nothing: a process cannot leave its job."""


def list_children() -> set[int]:
    return set()


def find_readable(pipes: list[int], timeout: float) -> list[int]:
    def is_ready(pipe: int) -> bool:
        try:
            return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe))[0])
        except BrokenPipeError:
            return True

    deadline = time.monotonic() + timeout
    while not (ready := list(filter(is_ready, pipes))) and time.monotonic() < deadline:
        time.sleep(0.002)
    return ready


@contextmanager
def lock_directory(directory: str, blocking: bool = True) -> Iterator[bool]:
    """A named mutex leaves no file behind, and is released when its owner is killed."""
    import win32event

    mutex = win32event.CreateMutex(
        None, False, f"geomcli-{zlib.crc32(os.fsencode(os.path.normcase(directory)))}"
    )
    # A short timeout lets Python handle Ctrl-C.
    while win32event.WaitForSingleObject(mutex, 100 if blocking else 0) == win32event.WAIT_TIMEOUT:
        if not blocking:
            raise BlockingIOError
    try:
        yield True
    finally:
        win32event.ReleaseMutex(mutex)


def get_cache_directory() -> str:
    return os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~")


def create_link(target: str, path: str, is_directory: bool) -> bool:
    """A symbolic link needs a privilege, and a junction does not. Under Wine, both silently do nothing."""
    with suppress(OSError):
        os.symlink(target, path, is_directory)
    if is_directory and not os.path.lexists(path):
        with suppress(OSError):
            _winapi.CreateJunction(target, path)
        if not os.path.isjunction(path):
            with suppress(OSError):
                os.rmdir(path)
    return os.path.lexists(path)


def replace_file(source: str, target: str) -> None:
    """Retry, because a file cannot be replaced while another process has it open."""
    deadline = time.monotonic() + REPLACE_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(0.02)
    return os.replace(source, target)


def copy_ownership(source: str, target: str) -> bool:
    return True  # A new file inherits its directory's ACL, as the original did.


def get_invalid_path_reason(path: str) -> str:
    part = next(filter(INVALID_FILE_NAME.fullmatch, path.split("/")), None)
    return f"cannot be a file on Windows, which does not allow '{part}'" if part else ""


def quote_command(arguments: Sequence[str]) -> str:
    """Use double quotes, the only kind that both cmd.exe and PowerShell accept."""
    return " ".join(
        argument if re.fullmatch(r"[\w./\\:-]+", argument) else f'"{argument}"' for argument in arguments
    )

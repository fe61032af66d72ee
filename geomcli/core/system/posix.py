"""The implementation for Linux and macOS."""

import fcntl
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

# The aliases are private, because the package's `import *` would load a public lazy import.
lazy import ctypes as _ctypes
lazy import shlex as _shlex
lazy import typing as _typing

# Forking after macOS's Accelerate is loaded can hang.
CAN_FORK = sys.platform == "linux"
WRITES_CRLF = False
HAS_CHANGE_TIME = True
VIRTUALENV_PYTHON_PATHS = "bin/python", "bin/python3"
# Older macOS has no C.UTF-8, and its en_US.UTF-8 would group thousands.
LOCALE_VARIABLES = {"LANG": "C", "LC_CTYPE": "UTF-8"} if sys.platform == "darwin" else {"LANG": "C.UTF-8"}
PR_SET_CHILD_SUBREAPER = 36
KILL_TIMEOUT_SECONDS = 1.0


def list_extreme_time_zones() -> tuple[str, str]:
    """Return time zones with extreme UTC offsets. Prefer IANA names, which tzlocal requires."""
    zones = "Pacific/Chatham", "Pacific/Pago_Pago"
    return zones if os.path.exists(f"/usr/share/zoneinfo/{zones[0]}") else ("CHA-13:45", "SST+11")


def start_group(argv: list[str], **options: _typing.Any) -> subprocess.Popen[bytes]:
    """Start `argv` in a new session, so that `kill_group` also kills its descendants."""
    return subprocess.Popen(argv, start_new_session=True, **options)


def kill_group(group_id: int) -> None:
    if group_id <= 1:  # To `killpg`, 0 means the caller's group and 1 means every process.
        raise ValueError(f"Invalid process group id {group_id}: expected a value above 1.")
    with suppress(OSError):
        os.killpg(group_id, signal.SIGKILL)


def wait_for_group(group_id: int) -> None:
    """Wait until every process of a killed group has exited, and so cannot write files."""
    deadline = time.monotonic() + KILL_TIMEOUT_SECONDS
    with suppress(OSError):
        while time.monotonic() < deadline:
            os.killpg(group_id, 0)
            time.sleep(0.002)


def become_subreaper() -> None:
    """Become a subreaper, so that `kill_children` finds orphans that have left their process group."""
    if sys.platform == "linux":
        with suppress(ImportError):  # Some builds lack ctypes.
            _ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_children(excluded_ids: set[int]) -> None:
    """Kill the child processes, except those whose process id or session id is in `excluded_ids`."""
    excluded_ids = {*excluded_ids, os.getsid(0)}  # `start_group` never uses this process's session.
    while pids := list_children() - excluded_ids:
        for pid in pids:
            try:
                if os.getsid(pid) in excluded_ids:
                    excluded_ids.add(pid)
                else:
                    os.killpg(os.getpgid(pid), signal.SIGKILL)  # Also kills grandchildren.
            except OSError:
                excluded_ids.add(pid)
        for pid in pids - excluded_ids:
            with suppress(ChildProcessError):
                os.waitpid(pid, 0)


def has_children() -> bool:
    """Reap the children that have exited, and return whether any remain."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def list_children() -> set[int]:
    if sys.platform != "linux" or not has_children():
        return set()
    return set(filter(is_child, map(int, filter(str.isdigit, os.listdir("/proc")))))


def is_child(process_id: int) -> bool:
    with suppress(ChildProcessError):
        os.waitid(os.P_PID, process_id, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return True
    return False


def find_readable(pipes: list[int], timeout: float) -> list[int]:
    """Return the `pipes` that have data or are closed, waiting up to `timeout` seconds for one."""
    poll = select.poll()
    for pipe in pipes:
        poll.register(pipe, select.POLLIN)
    return [pipe for pipe, _ in poll.poll(max(timeout, 0) * 1000)]


@contextmanager
def lock_directory(directory: str, blocking: bool = True) -> Iterator[bool]:
    """Yield False if the file system has no locks. A non-blocking attempt may raise BlockingIOError."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        is_locked = True
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX if blocking else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise
        except OSError:
            is_locked = False
        yield is_locked
    finally:
        os.close(descriptor)


def get_cache_directory() -> str:
    default = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    configured = os.environ.get("XDG_CACHE_HOME", "")
    return configured if os.path.isabs(configured) else os.path.expanduser(default)


def create_link(target: str, path: str, is_directory: bool) -> bool:
    """Return False if the file system allows no link."""
    try:
        os.symlink(target, path)
    except PermissionError:
        return False
    return True


def replace_file(source: str, target: str) -> None:
    os.replace(source, target)


def copy_ownership(source: str, target: str) -> bool:
    """Copy the owner and the extended attributes. Return False if `target` may lack any of them."""
    status = os.stat(source)
    try:
        os.chown(target, status.st_uid, status.st_gid)
        if sys.platform == "linux":  # Elsewhere, Python cannot read extended attributes.
            for name in os.listxattr(source):
                os.setxattr(target, name, os.getxattr(source, name))
    except OSError:
        return False
    return True


def get_invalid_path_reason(path: str) -> str:
    """Return why the relative `path` is invalid on this operating system, or ""."""
    return ""


def quote_command(arguments: Sequence[str]) -> str:
    return _shlex.join(arguments)

"""Appends what the process reads, writes, lists, stats and starts to the file GEOMCLI_OPEN_LOG.

An entry is a letter for its kind and a path, as `storage/run_logs.py` reads them.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VARIABLE = "GEOMCLI_OPEN_LOG"
# For each audit event: the kind of entry, and the index of its path among the arguments.
EVENTS = {
    "open": (b"r", 0),
    "import": (b"r", 1),  # It has a path only for an extension module, which is not opened by Python.
    "sqlite3.connect": (b"r", 0),
    "ctypes.dlopen": (b"r", 0),
    "os.listdir": (b"d", 0),
    "os.scandir": (b"d", 0),
    "subprocess.Popen": (b"p", 0),
    "os.exec": (b"p", 0),
    "os.posix_spawn": (b"p", 0),
    "os.spawn": (b"p", 1),
    "os.system": (b"p", 0),
}

log_path = os.environ[VARIABLE]
entries: set[bytes] = set()


def add_entry(kind: bytes, path: "Any") -> None:
    try:
        entry = kind + os.fsencode(path if kind == b"p" else os.path.abspath(path))
        if entry not in entries and entry != b"w" + os.fsencode(log_path):
            entries.add(entry)
            write_entries([entry])
    except (OSError, TypeError, ValueError):
        return  # The call that is being logged raises its own error.


def write_entries(new_entries: "list[bytes]") -> None:
    with open(log_path, "ab") as log:  # A chapter may close any descriptor that stays open.
        log.write(b"".join(entry + b"\0" for entry in new_entries))


def log_event(event: str, arguments: "tuple[Any, ...]") -> None:
    if event in EVENTS:
        kind, index = EVENTS[event]
        path = arguments[index]
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            add_entry(b"w", path)
            if arguments[2] & (os.O_WRONLY | os.O_TRUNC):
                return
        if event == "sqlite3.connect" and isinstance(path, str) and path.startswith("file:"):
            from urllib.parse import unquote, urlsplit

            path = unquote(urlsplit(path).path)
        if path is None and kind == b"r":
            return
        path = "." if path is None else path
        add_entry(kind, path)
        if event == "os.scandir" and not is_standard_library(sys._getframe(1).f_code.co_filename):
            log_directory_entries(path)


def is_standard_library(path: str) -> bool:
    return path.startswith(("<frozen ", os.path.dirname(os.__file__))) and "site-packages" not in path


def log_directory_entries(directory: "Any") -> None:
    """`DirEntry.stat` cannot be observed. The standard library uses it only for files that it also opens."""
    try:
        for name in os.listdir(directory):
            add_entry(b"s", os.path.join(directory, name))
    except (OSError, TypeError, ValueError):
        return  # The call that is being logged raises its own error.


def log_stat(stat: "Any", path: "Any", **options: "Any") -> "Any":
    add_entry(b"s", path)
    return stat(path, **options)


def patch_stat() -> None:
    """`os.stat` has no audit event. A bound method, like a built-in function, does not bind again."""
    patched = log_stat.__get__(os.stat)
    for functions in os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks:
        if os.stat in functions:
            functions.add(patched)
    os.stat = patched


def redirect_log(path: str) -> None:
    """Give a fork its own log, which starts with all that its server has read."""
    global log_path
    log_path = os.environ[VARIABLE] = path
    write_entries(list(entries))


def log_start_up() -> None:
    """Log what the interpreter read before the hook was installed."""
    paths = [sys.executable, *(getattr(module, "__file__", None) for module in list(sys.modules.values()))]
    for directory in filter(os.path.isdir, sys.path):
        add_entry(b"d", directory)
        paths += [os.path.join(directory, name) for name in os.listdir(directory) if name.endswith(".pth")]
    for path in filter(None, [*paths, os.path.join(sys.prefix, "pyvenv.cfg")]):
        add_entry(b"r", path)


log_start_up()
patch_stat()
sys.addaudithook(log_event)

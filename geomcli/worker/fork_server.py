"""The fork server process (Linux only).

For a PreloadRequest it forks another server, which imports more modules. For a Task it forks a chapter.
"""

from __future__ import annotations

import _socket
import gc
import os
import sys

from .late_binding import bind_workspace, preload_unbound
from .module_location import find_spec, get_module_location
from .preload import CWD_GLOBALS, PLACEHOLDER_PATH, preload_modules
from .protocol import (
    HEADER_BYTES,
    PROCESS_ID_OFFSET,
    WORKSPACE_VARIABLE,
    BindRequest,
    LocateRequest,
    PreloadRequest,
    Rejection,
    Task,
    pack,
    read_exactly,
    unpack,
)
from .shutdown import run_and_exit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

NEWEST_TESTED_VERSION = (3, 15)
PYCF_ONLY_AST = 0x400  # as in `ast`
MAX_DESCRIPTOR_BYTES = 12  # three C ints: stdout, stderr and a new server's channel


def main() -> None:
    channel = _socket.socket(fileno=int(sys.argv[2]))
    if sys.version_info[:2] > NEWEST_TESTED_VERSION:
        channel.sendall(pack(Rejection("uses a Python version newer than those tested with warm starts")))
        while channel.recv(HEADER_BYTES):  # The client would report an early exit as a failure.
            pass
        return
    # Only libraries are imported here, and recompiling them on every run would be slow.
    sys.dont_write_bytecode = not sys.argv[3]
    gc.disable()
    sys.path.insert(0, PLACEHOLDER_PATH)
    compile("0", "", "exec", PYCF_ONLY_AST)  # Create the AST classes once, instead of in every fork.
    result = preload_modules(())
    is_bound = WORKSPACE_VARIABLE in os.environ  # A speculative server answers only after its BindRequest.
    while True:  # A new child server continues this loop, so all servers have the same stack depth.
        gc.freeze()
        if is_bound:
            channel.sendall(pack(result))
        channel, request = serve_requests(channel, result.modules)
        if isinstance(request, BindRequest):
            result, is_bound = bind_workspace(request, result), True
        elif request.modules:
            result = (preload_modules if is_bound else preload_unbound)(request.modules)


def serve_requests(
    channel: _socket.socket, preloaded_modules: frozenset[str]
) -> tuple[_socket.socket, BindRequest | PreloadRequest]:
    """Return the channel and a BindRequest or, only in a new child server, its PreloadRequest."""
    while True:
        request, descriptors = receive_request(channel)
        if isinstance(request, BindRequest):
            return channel, request
        if isinstance(request, LocateRequest):
            channel.sendall(pack(get_module_location(find_spec(request.name, sys.meta_path))))
            continue
        gc.freeze()
        pid = os.fork()
        if pid == 0:
            redirect_output(*descriptors[:2])
            os.chdir(request.cwd)
            if isinstance(request, PreloadRequest):
                channel.close()
                return _socket.socket(fileno=descriptors[2]), request
            run_chapter(request, channel, preloaded_modules)
        for descriptor in descriptors:
            os.close(descriptor)
        if isinstance(request, Task):
            send_integer(channel, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        else:
            os.waitpid(-1, os.WNOHANG)  # Reap an earlier child server, if one has exited.


def receive_request(channel: _socket.socket) -> tuple[Any, list[int]]:
    """Return a request and its file descriptors. Exit if the client has closed `channel`."""
    header, ancillary, _, _ = channel.recvmsg(HEADER_BYTES, _socket.CMSG_SPACE(MAX_DESCRIPTOR_BYTES))
    if not header:
        os._exit(0)
    body = read_exactly(channel.recv, int.from_bytes(header, "big"))
    return unpack(body), memoryview(ancillary[0][2]).cast("i").tolist() if ancillary else []


def send_integer(channel: _socket.socket, value: int) -> None:
    """Send `value` without `pack`, since each function that a fork calls costs it page faults."""
    channel.sendall(value.to_bytes(HEADER_BYTES, "big", signed=True))


def redirect_output(stdout: int, stderr: int) -> None:
    for target, pipe in (1, stdout), (2, stderr):
        os.dup2(pipe, target)
        os.close(pipe)


def run_chapter(task: Task, channel: _socket.socket, preloaded_modules: frozenset[str]) -> NoReturn:
    """Reset the state that this fork inherited to that of a new interpreter, and run `task`."""
    os.setsid()
    pid = os.getpid()
    send_integer(channel, PROCESS_ID_OFFSET + pid)
    channel.close()
    index = sys.path.index(PLACEHOLDER_PATH)
    sys.path[index : index + 1] = map(os.fsdecode, task.import_paths)
    sys.path_importer_cache.pop(PLACEHOLDER_PATH, None)
    sys.dont_write_bytecode = bool(sys.flags.dont_write_bytecode)
    # Unlike `random`, numpy does not reseed after a fork. Without an argument, `seed` is 0.4 ms slower.
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed(int.from_bytes(os.urandom(4), "big"))
    for module_name, global_name in CWD_GLOBALS.items():
        if module_name in sys.modules:
            setattr(sys.modules[module_name], global_name, os.getcwd())
    if "threading" in sys.modules:
        sys.modules["threading"]._main_thread._native_id = pid
    if task.open_log:
        sys.modules["_geomcli_open_log"].redirect_log(os.fsdecode(task.open_log))
    gc.enable()
    run_and_exit(task, preloaded_modules)

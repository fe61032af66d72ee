"""Decides whether files have changed, and hashes one only if its size and times are inconclusive."""

import hashlib
import os
import stat
import time
from collections.abc import Mapping
from contextlib import suppress

from geomcli.core.digests import compute_value_digest
from geomcli.core.limits import MIB
from geomcli.storage.workspace.tree import Signature, get_signature
from geomcli.storage.workspace.workspace import is_older_than_clock_tick

MAX_HASHED_BYTES = 64 * MIB

# The signature is None if it is too recent to validate the digest.
type FileState = tuple[Signature | None, str]


class FileStates:
    """Each path is examined once in a command."""

    def __init__(self) -> None:
        self.cached_states: dict[str, FileState] = {}  # from earlier commands
        self.current: dict[str, FileState] = {}
        self.change_times: dict[str, int] = {}

    def add_cached_states(self, states: Mapping[str, FileState]) -> None:
        self.cached_states.update(states)

    def get_state(self, path: str) -> FileState:
        if path not in self.current:
            self.current[path] = self.read_state(path)
        return self.current[path]

    def reuse_digest(self, path: str, signature: object) -> bool:
        """Return whether the digest for `signature` is cached. It then stands for `path`, with no `stat`."""
        cached = self.cached_states.get(path)
        if not cached or cached[0] != signature:
            return False
        self.current.setdefault(path, cached)
        return self.current[path] is cached

    def get_digest(self, path: str) -> str:
        return self.get_state(path)[1]

    def read_state(self, path: str) -> FileState:
        try:
            status = os.stat(path)
            signature = get_signature(status)
            self.change_times[path] = status.st_ctime_ns
            if (cached := self.cached_states.get(path)) and cached[0] == signature:
                return cached
            is_signature_reliable = signature[2] and is_older_than_clock_tick(signature, time.time_ns())
            return signature if is_signature_reliable else None, compute_file_digest(path, status)
        except (OSError, ValueError) as error:
            return None, type(error).__name__

    def is_changed_since(self, path: str, time_ns: int) -> bool:
        """Return whether the file changed after `time_ns`, by now or when its state was read."""
        with suppress(OSError, ValueError):
            status = os.stat(path)
            return max(status.st_ctime_ns, self.change_times.get(path, status.st_ctime_ns)) >= time_ns
        return path in self.change_times


def compute_file_digest(path: str, status: os.stat_result) -> str:
    if stat.S_ISDIR(status.st_mode):
        return compute_value_digest(sorted(set(os.listdir(path)) - {"__pycache__"}))
    if not stat.S_ISREG(status.st_mode):
        return "special"
    if status.st_size > MAX_HASHED_BYTES:
        return f"{status.st_size} {status.st_mtime_ns}"
    with open(path, "rb") as file:
        return f"{status.st_mode & stat.S_IXUSR} {hashlib.file_digest(file, 'sha256').hexdigest():.32}"

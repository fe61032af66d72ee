"""A tree of fork servers, in which each has imported one more library than its parent."""

import os
from collections import Counter

from geomcli.executors.fork_server.server import ForkServer
from geomcli.worker.protocol import ModuleLocation

type ModuleNames = tuple[str, ...]


class ServerNode:
    def __init__(self, server: ForkServer, parent: ServerNode | None, cwd: str) -> None:
        self.server = server
        self.parent = parent
        self.cwd = cwd
        # The key is the added modules, and the working directory if their import depends on it.
        self.children: dict[tuple[ModuleNames, str | None], ServerNode] = {}
        self.idle_servers: list[ForkServer] = []  # forks of `server`, which each run one chapter at a time
        self.stdlib_request_counts = Counter[ModuleNames]()

    @property
    def loaded_modules(self) -> frozenset[str]:
        """Empty until the server's imports have succeeded."""
        return self.server.preload_result.modules if self.server.preload_result else frozenset()

    def list_ancestors(self) -> list[ServerNode]:
        """Return the path from the root to this node, inclusive."""
        return [*self.parent.list_ancestors(), self] if self.parent else [self]

    def remove_child(self, child: ServerNode) -> None:
        self.children = {key: node for key, node in self.children.items() if node is not child}
        child.idle_servers.clear()

    def close(self) -> None:
        """Break the reference cycles, so that the processes exit without a garbage collection."""
        for child in self.children.values():
            child.close()
        self.children, self.idle_servers = {}, []

    def count_reusable_modules(self, required: set[str]) -> int:
        """Return the most modules loaded in this node, or in a descendant that adds only `required` ones."""
        usable = (child for (modules, _), child in self.children.items() if required.issuperset(modules))
        return max([len(self.loaded_modules), *(child.count_reusable_modules(required) for child in usable)])


class ServerTree:
    """The servers of all chapters that have the same interpreter and environment."""

    def __init__(self, root: ServerNode) -> None:
        self.root = root
        self.locations: dict[str, ModuleLocation] = {}
        self.fingerprints: dict[bytes, int] = {}  # by library directory
        self.failed_preloads: set[ModuleNames] = set()
        self.unsafe_modules: set[str] = set()

    def locate_module(self, name: str) -> ModuleLocation:
        if name not in self.locations:
            location = self.root.server.locate_module(name)
            if not location.directory and not location.is_library:
                return location  # Not cached: the module may be installed or written later.
            if location.is_library and location.directory and location.directory not in self.fingerprints:
                self.fingerprints[location.directory] = compute_fingerprint(location.directory)
            self.locations[name] = location
        return self.locations[name]

    def is_outdated(self) -> bool:
        return any(compute_fingerprint(path) != expected for path, expected in self.fingerprints.items())


def compute_fingerprint(directory: bytes) -> int:
    """Hash the packages in `directory`. Its own mtime is unsuitable, since writing bytecode changes it."""
    entries = os.scandir(directory) if os.path.isdir(directory) else ()
    installed = (entry for entry in entries if entry.name.endswith((b"-info", b".py")))
    return hash(frozenset((entry.name, entry.stat().st_mtime_ns) for entry in installed))

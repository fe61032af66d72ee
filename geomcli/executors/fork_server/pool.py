"""Finds or starts the fork server that has preloaded a chapter's leading imports."""

import os
import sys
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from itertools import takewhile

from geomcli.core.errors import ForkUnsafeError
from geomcli.core.model import Chapter, Program
from geomcli.executors.environment import MODULE_PATH_VARIABLES, PINNED_VARIABLES
from geomcli.executors.fork_server.server import ForkServer, start_root_server
from geomcli.executors.fork_server.server_tree import ModuleNames, ServerNode, ServerTree
from geomcli.executors.fork_server.shadowing import check_shadowing
from geomcli.executors.fork_server.speculation import INITIAL_CWD, SpeculativeServers
from geomcli.executors.launcher import Launcher
from geomcli.worker.protocol import NUMPY_MODULES, OPEN_LOG_VARIABLE, SHELL_MODULE
lazy from geomcli.executors.fork_server.leading_imports import ImportAnalysis

# Each server uses memory and descriptors, so the least recently used nodes are evicted.
MAX_NODE_COUNT = 48
# A server and its forks cost about as much as this many imports of standard modules.
MIN_STDLIB_REQUEST_COUNT = 5
# These are imported first, because most chapters can share them.
COMMON_LIBRARIES = SHELL_MODULE, "numpy", "pandas", "matplotlib", "scipy"
# Python and the dynamic linker resolve relative paths in these variables at start-up.
PATH_VARIABLE_PREFIXES = "PYTHON", "LD_", "HOME"
# Any other PYTHON* variable may change imports or shutdown, as PYTHON_LAZY_IMPORTS does.
FORK_SAFE_VARIABLES = (
    *MODULE_PATH_VARIABLES,
    *PINNED_VARIABLES,
    "PYTHONUNBUFFERED",
    "PYTHONIOENCODING",
    "PYTHONWARNINGS",
)


class ForkServerPool:
    def __init__(self, launcher: Launcher) -> None:
        self.launcher = launcher
        self.lock = threading.RLock()
        self.trees: dict[object, ServerTree] = {}
        self.recent_nodes: OrderedDict[ServerNode, None] = OrderedDict()
        # By chapter name: how long its last run waited for imports that it did not request first.
        self.shared_wait_seconds: dict[str, float] = {}

    def prestart_server(self, chapter: Chapter, modules: ModuleNames) -> None:
        """Start importing `modules` without waiting. If no chapter needs them, their server stays unused."""
        with suppress(OSError, ForkUnsafeError):
            root = self.ensure_tree(chapter).root
            if modules:
                self.ensure_child(root, modules, chapter.cwd)

    def adopt_servers(self, servers: SpeculativeServers, chapter: Chapter) -> bool:
        """Use `servers` if they are equivalent to those that `prestart_server` would start for numpy."""
        variables = self.launcher.build_environment(chapter.python, chapter.env)
        if not servers.try_bind_workspace(chapter.python, variables, chapter.cwd):
            return False
        root = ServerNode(servers.root_server, None, INITIAL_CWD)
        root.children[NUMPY_MODULES, None] = ServerNode(servers.numpy_server, root, INITIAL_CWD)
        self.trees[get_tree_key(chapter)] = ServerTree(root)
        return True

    def discard_if_outdated(self) -> bool:
        """Stop all servers and return True if a package was installed or removed since they started."""
        with self.lock:
            is_outdated = any(tree.is_outdated() for tree in self.trees.values())
            if is_outdated:
                for tree in self.trees.values():
                    tree.root.close()
                self.trees.clear()
                self.recent_nodes.clear()
        return is_outdated

    def acquire_server(self, chapter: Chapter, program: Program) -> tuple[ForkServer, list[ForkServer]]:
        """Return a server for `program` and the idle list to release it to, or raise ForkUnsafeError."""
        try:
            node = self.select_node(chapter, program)
            for ancestor in node.list_ancestors():
                assert ancestor.server.preload_result
                check_shadowing(ancestor.server.preload_result, chapter.cwd, program.import_paths)
            with self.lock:
                idle_servers = node.idle_servers
                server = (
                    idle_servers.pop() if idle_servers else node.server.start_child_server((), chapter.cwd)
                )
            if not server.wait_for_preload(chapter.timeout):
                raise EOFError
        except OSError, EOFError:
            raise ForkUnsafeError("could not connect to a fork server") from None
        return server, node.idle_servers

    def ensure_tree(self, chapter: Chapter) -> ServerTree:
        """Return the tree for the chapter's interpreter and environment, starting its root if needed."""
        check_environment(chapter.env)
        key = get_tree_key(chapter)
        with self.lock:
            if key not in self.trees:
                variables = self.launcher.build_environment(chapter.python, get_server_env(chapter))
                server = start_root_server(chapter.python, variables, chapter.cwd, self.launcher.processes)
                self.trees[key] = ServerTree(ServerNode(server, None, chapter.cwd))
            return self.trees[key]

    def ensure_child(
        self, node: ServerNode, modules: ModuleNames, cwd: str, depends_on_cwd: bool = False
    ) -> ServerNode:
        """Return the child of `node` that adds `modules`, starting it if needed."""
        key = modules, cwd if depends_on_cwd else None
        with self.lock:
            if key not in node.children:
                node.children[key] = ServerNode(node.server.start_child_server(modules, cwd), node, cwd)
            return node.children[key]

    def select_node(self, chapter: Chapter, program: Program) -> ServerNode:
        tree = self.ensure_tree(chapter)
        if not tree.root.server.wait_for_preload(chapter.timeout):
            default_reason = "uses an interpreter that prints, fails or starts a thread at start-up"
            raise ForkUnsafeError(tree.root.server.rejection_reason or default_reason)
        leading = [*program.preloads, *ImportAnalysis(program, tree.locate_module).libraries]
        while True:
            # An import that is not fork-safe is a side effect, so it ends the leading imports.
            required = set(takewhile(lambda name: name not in tree.unsafe_modules, leading))
            if node := self.preload_modules(tree, required, chapter):
                self.record_use(node)
                return node

    def preload_modules(self, tree: ServerTree, required: set[str], chapter: Chapter) -> ServerNode | None:
        """Return the node that has imported `required`, or None if one of the imports failed."""
        node, self.shared_wait_seconds[chapter.name] = tree.root, 0.0
        while modules := self.select_next_modules(node, required):
            is_shared, start_time = (modules, None) in node.children, time.monotonic()
            child = self.ensure_child(node, modules, chapter.cwd)
            result = child.server.wait_for_preload(chapter.timeout)
            if is_shared:
                self.shared_wait_seconds[chapter.name] += time.monotonic() - start_time
            if result and result.depends_on_cwd and child.cwd != chapter.cwd:
                child = self.ensure_child(node, modules, chapter.cwd, depends_on_cwd=True)
                result = child.server.wait_for_preload(chapter.timeout)
            if not result:
                self.record_failure(tree, node, child, modules)
                return None
            node = child
        return node

    def select_next_modules(self, node: ServerNode, required: set[str]) -> ModuleNames:
        """Return what a child of `node` should add: one library, or else all standard modules at once."""
        missing = required - node.loaded_modules
        libraries = {name for name in missing if name.partition(".")[0] not in sys.stdlib_module_names}
        with self.lock:
            if not libraries:
                modules = tuple(sorted(missing))
                node.stdlib_request_counts[modules] += 1
                return modules if node.stdlib_request_counts[modules] >= MIN_STDLIB_REQUEST_COUNT else ()
            reusable_counts = {
                added: child.count_reusable_modules(required)
                for (added, _), child in node.children.items()
                if libraries.issuperset(added)
            }
        # The notebook shell must come first, because libraries detect it at import time.
        if reusable_counts and SHELL_MODULE not in libraries:
            return max(reusable_counts, key=reusable_counts.__getitem__)
        first = min(libraries, key=rank_library)
        return NUMPY_MODULES if first == NUMPY_MODULES[0] else (first,)

    def record_failure(
        self, tree: ServerTree, node: ServerNode, child: ServerNode, modules: ModuleNames
    ) -> None:
        with self.lock:
            if child in node.children.values():
                node.remove_child(child)
                # Retry once: a library's first import on a machine often creates its cache directories.
                if modules in tree.failed_preloads:
                    tree.unsafe_modules.update(modules)
                tree.failed_preloads.add(modules)

    def record_use(self, node: ServerNode) -> None:
        """Mark `node` as the most recently used leaf, and evict nodes beyond MAX_NODE_COUNT."""
        with self.lock:
            # A node is always more recent than its descendants, so only leaves are evicted.
            for ancestor in reversed(node.list_ancestors()):
                self.recent_nodes[ancestor] = None
                self.recent_nodes.move_to_end(ancestor)
            while len(self.recent_nodes) > MAX_NODE_COUNT:
                oldest, _ = self.recent_nodes.popitem(last=False)
                if oldest.parent:
                    oldest.parent.remove_child(oldest)
                else:
                    self.trees = {key: tree for key, tree in self.trees.items() if tree.root is not oldest}


def get_server_env(chapter: Chapter) -> dict[str, str]:
    has_open_log = OPEN_LOG_VARIABLE in chapter.env  # Each fork switches to its own log.
    return chapter.env | {OPEN_LOG_VARIABLE: os.devnull} if has_open_log else chapter.env


def get_tree_key(chapter: Chapter) -> object:
    env = get_server_env(chapter)
    needs_cwd = any(name.startswith(PATH_VARIABLE_PREFIXES) for name in env if name != "PYTHONUNBUFFERED")
    return chapter.python, tuple(sorted(env.items())), chapter.cwd if needs_cwd else None


def check_environment(env: dict[str, str]) -> None:
    for name, value in env.items():
        if value and name.startswith("PYTHON") and name not in FORK_SAFE_VARIABLES:
            raise ForkUnsafeError(f"sets {name}")


def rank_library(name: str) -> tuple[int, str]:
    package = name.partition(".")[0]
    return COMMON_LIBRARIES.index(package) if package in COMMON_LIBRARIES else len(COMMON_LIBRARIES), name

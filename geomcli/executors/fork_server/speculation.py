"""Fork servers that import numpy while geomcli is still parsing its options and the book's configuration."""

import os
import sys

from geomcli.executors.environment import build_environment, split_late_variables
from geomcli.executors.fork_server.server import start_root_server
from geomcli.executors.process_registry import ProcessRegistry
from geomcli.worker.protocol import NUMPY_MODULES

INITIAL_CWD = os.sep  # It is not the book, which nothing may run in.


class SpeculativeServers:
    """A root server and its numpy child, for chapters that use geomcli's own Python and have no `env`."""

    def __init__(self, processes: ProcessRegistry) -> None:
        self.processes = processes
        self.variables, _ = split_late_variables(build_environment(sys.executable, {}, "", ""))
        self.root_server = start_root_server(sys.executable, self.variables, INITIAL_CWD, processes)
        self.numpy_server = self.root_server.start_child_server(NUMPY_MODULES, INITIAL_CWD)

    def try_bind_workspace(self, python: str, variables: dict[str, str], cwd: str) -> bool:
        """Return False if the servers cannot be made equal to ones that started with these arguments."""
        early_variables, late_variables = split_late_variables(variables)
        if (python, early_variables) != (sys.executable, self.variables):
            return False
        try:
            for server in self.root_server, self.numpy_server:
                server.send_bind_request(late_variables, cwd)
        except OSError:  # A server has exited.
            return False
        return True

    def kill_servers(self) -> None:
        """Call it before any other process starts. Closing the channels would not interrupt an import."""
        self.processes.cancel()
        self.processes.resume()

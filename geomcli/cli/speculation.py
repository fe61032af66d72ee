"""Guesses from the raw arguments whether to start fork servers. A wrong guess only wastes a process."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

lazy from geomcli.core.system import CAN_FORK
lazy from geomcli.executors.environment import count_cores
lazy from geomcli.executors.fork_server.speculation import SpeculativeServers
lazy from geomcli.executors.fork_server.startup_code import has_unknown_startup_code
lazy from geomcli.executors.process_registry import ProcessRegistry

COMMAND_PREFIXES = ["verify", "--all"], ["update", "--all"]
EXCLUDED_OPTIONS = {"--changed", "--fresh", "--help", "--python"}


@contextmanager
def start_speculative_servers(arguments: Sequence[str]) -> Iterator[SpeculativeServers | None]:
    is_likely_warm = arguments[:2] in COMMAND_PREFIXES and EXCLUDED_OPTIONS.isdisjoint(arguments)
    servers = None
    with ExitStack() as stack:
        with suppress(OSError):  # The command reports the cause, if it matters.
            if is_likely_warm and CAN_FORK and count_cores() > 1 and not has_unknown_startup_code():
                processes = ProcessRegistry()
                stack.callback(processes.cancel)
                servers = SpeculativeServers(processes)
        yield servers

"""The entry point: options in, exit status out. Imports are lazy, so that each command loads only its own."""

import atexit
import gc
import os
import sys
import warnings
from contextlib import suppress
lazy from typing import NoReturn

from geomcli.cli.signals import install_signal_handlers
from geomcli.cli.speculation import start_speculative_servers
from geomcli.cli.streams import configure_streams, discard_stdout
from geomcli.core.errors import EXIT_ERROR, UsageError
lazy from geomcli.cli.commands import geomcli
lazy from geomcli.report.diagnostics import format_usage_error
lazy from geomcli.report.text import write_rows


def exit_with_error(error: UsageError, exit_status: int) -> NoReturn:
    with suppress(OSError):
        write_rows(sys.stderr, format_usage_error(error))
    sys.exit(exit_status)


def exit_without_finalization(exit_status: int) -> NoReturn:
    """Freeing every module would take 3% of a small book's time. After a failed flush, Python reports it."""
    with suppress(OSError):
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(exit_status)
    sys.exit(exit_status)


def describe_os_error(error: OSError) -> str:
    try:
        os.getcwd()
    except FileNotFoundError:
        return "the current directory no longer exists. Change to one that does."
    return f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror)


def main() -> None:
    install_signal_handlers()
    configure_streams()
    warnings.simplefilter("ignore")  # Parsing a book's Python must not print its SyntaxWarnings.
    gc.set_threshold(50_000)  # Start-up creates many objects and no garbage.
    try:
        with start_speculative_servers(sys.argv[1:]) as servers:
            geomcli(prog_name="geomcli", windows_expand_args=False, obj=servers)
    except SystemExit as system_exit:
        if isinstance(system_exit.code, int):
            exit_without_finalization(system_exit.code)
        raise
    except UsageError as error:
        exit_with_error(error, error.exit_status)
    except MemoryError:
        exit_with_error(
            UsageError("out of memory. No file is partially written; try fewer --jobs."), EXIT_ERROR
        )
    except OSError as error:
        discard_stdout()
        exit_with_error(UsageError(describe_os_error(error)), EXIT_ERROR)

"""`geomcli watch`: verifies on each save, and keeps the workspace and the fork servers in between."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress

from geomcli.cli.check import run_check_command
from geomcli.cli.options import CheckOptions
from geomcli.cli.signals import exit_for_signal
from geomcli.config.selection import select_chapters
from geomcli.core.errors import UsageError
from geomcli.core.file_names import CONFIG_NAME
from geomcli.core.model import Book
from geomcli.core.paths import format_path, resolve_directory
from geomcli.pipeline.context import Runtime, open_runtime
from geomcli.pipeline.file_watcher import FileWatcher
from geomcli.report.diagnostics import format_usage_error
from geomcli.report.text import write_rows

POLL_INTERVAL_SECONDS = 0.1  # while chapters run


class OutdatedRunError(Exception):
    """A file was saved, so the current run is cancelled."""


def run_watch_command(load_book: Callable[[], Book], options: CheckOptions) -> None:
    """Run until a signal arrives."""
    book = load_book()
    select_chapters(book, options.names)
    with open_runtime(book.root) as runtime:
        try:
            WatchLoop(load_book, options, runtime, FileWatcher(book, runtime.workspace.is_linked)).run()
        except KeyboardInterrupt:  # watchfiles raises this in place of what a signal's handler raised.
            exit_for_signal()


class WatchLoop:
    def __init__(
        self, load_book: Callable[[], Book], options: CheckOptions, runtime: Runtime, watcher: FileWatcher
    ) -> None:
        self.load_book = load_book
        self.options = options
        self.runtime = runtime
        self.watcher = watcher
        self.is_dirty = True
        self.last_poll_time = 0.0

    def run(self) -> None:
        while True:
            self.verify_saved()
            while not self.is_dirty:
                self.collect_saves()

    def collect_saves(self) -> None:
        self.last_poll_time = time.monotonic()
        for path in self.watcher.poll_saves():
            print_status(f"Saved: {format_path(path)}")
            self.is_dirty = True

    def cancel_if_outdated(self) -> None:
        if time.monotonic() > self.last_poll_time + POLL_INTERVAL_SECONDS:
            self.collect_saves()
            if self.is_dirty:
                raise OutdatedRunError

    def verify_saved(self) -> None:
        self.is_dirty = False
        self.last_poll_time = time.monotonic()
        resolve_directory.cache_clear()
        try:
            with suppress(OutdatedRunError), self.watcher.track_run():
                self.verify_book(self.load_book())
        except UsageError as error:  # A file may be half written.
            write_rows(sys.stdout, format_usage_error(error))
        if not self.is_dirty:
            print_status("Watching for saves. Ctrl-C ends it.")

    def verify_book(self, book: Book) -> None:
        if book.root != self.runtime.workspace.book_root:
            raise UsageError(f"The {CONFIG_NAME} that was being watched is no longer the nearest one.")
        self.watcher.set_book(book)
        options = self.options._replace(selects_all=not self.options.names, only_changed=True)
        input_paths: set[str] = set()
        try:
            run_check_command(
                "verify", book, options, self.runtime, self.cancel_if_outdated, input_paths.update
            )
        finally:
            self.watcher.add_inputs(input_paths)


def print_status(text: str) -> None:
    write_rows(sys.stdout, [[(text, "location")]])

"""A progress bar for long runs on a terminal. Short runs never import rich."""

import os
import sys
import time

lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from geomcli.core.model import Chapter
from geomcli.report.text import escape_unencodable, escape_unprintable, get_terminal_width, open_console

PROGRESS_DELAY_SECONDS = 0.5  # since the last line of the report
BAR_WIDTH = 20


class ProgressBar:
    def __init__(self, chapter_count: int) -> None:
        self.chapter_count = chapter_count
        self.is_enabled = get_terminal_width(sys.stderr) is not None and not os.environ.get("CI")
        self.last_output_time = time.monotonic()
        self.display: Progress | None = None

    def update(self, finished_count: int, awaited: Chapter) -> None:
        idle_seconds = time.monotonic() - self.last_output_time
        if not self.is_enabled or idle_seconds < PROGRESS_DELAY_SECONDS:
            return
        if self.display is None:
            self.display = Progress(
                BarColumn(BAR_WIDTH),
                MofNCompleteColumn(),
                TextColumn("{task.description}", markup=False),
                console=open_console(sys.stderr),
                transient=True,
                auto_refresh=False,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self.display.add_task("", total=self.chapter_count)
            self.display.start()
        label = escape_unencodable(
            f"{escape_unprintable(awaited.name)} ({idle_seconds:.0f} s)", sys.stderr.encoding
        )
        self.display.update(
            self.display.task_ids[0], completed=finished_count, description=label, refresh=True
        )

    def close(self) -> None:
        """Erase the bar, and restart the delay."""
        if self.display:
            self.display.stop()
        self.display = None
        self.last_output_time = time.monotonic()

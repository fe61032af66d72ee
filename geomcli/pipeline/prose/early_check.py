"""Checks the texts against the stored outputs while the chapters run, for use if no output differs."""

import sys
import threading
from contextlib import suppress

from geomcli.core.errors import FileError
from geomcli.core.model import Chapter
from geomcli.pipeline.context import RunContext
from geomcli.pipeline.findings import ProseFindings
from geomcli.pipeline.prose.phase import ProsePhase

# The check holds the GIL, which a job's thread needs after each system call. So the first jobs start before
# it, and it yields the GIL sooner than Python's default of 5 ms.
START_DELAY_SECONDS = 0.01
SWITCH_INTERVAL_SECONDS = 0.0005


class EarlyProseCheck:
    def __init__(self, context: RunContext, chapters: list[Chapter]) -> None:
        self.chapters = chapters
        self.result: dict[str, ProseFindings] | None = None
        self.timer = threading.Timer(START_DELAY_SECONDS, self.check_prose, [context])
        self.timer.daemon = True
        self.timer.start()

    def check_prose(self, context: RunContext) -> None:
        previous_interval = sys.getswitchinterval()
        sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
        with suppress(FileError, MemoryError):  # The regular check reports it.
            self.result = ProsePhase(context.book).check(
                self.chapters, context.settings, requires_bindings=True
            )
        sys.setswitchinterval(previous_interval)

    def wait_for_result(self, chapters: list[Chapter]) -> dict[str, ProseFindings] | None:
        """Return None if the check is for other chapters, has not started yet, or has failed."""
        if chapters[0] is not self.chapters[0]:
            return None
        self.timer.cancel()
        self.timer.join()
        return self.result

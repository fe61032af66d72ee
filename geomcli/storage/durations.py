"""How long each chapter last took, so that the slowest can start first."""

import marshal
import os
from collections.abc import Mapping
from contextlib import suppress

from geomcli.core.file_names import CACHE_DIRECTORY
from geomcli.storage.state import get_state_path, read_if_exists

MIN_RECORDED_SECONDS = 0.001  # A cached chapter takes less, and keeps its earlier duration.


class DurationLog:
    def __init__(self, book_root: str, workspace_directory: str, uses_cache: bool) -> None:
        """With `uses_cache` the file is in the cache, which CI keeps. Otherwise the book gets no file."""
        directory = get_state_path(book_root, CACHE_DIRECTORY) if uses_cache else workspace_directory
        self.path = os.path.join(directory, "durations")
        self.durations: dict[str, float] = {}

    def load_durations(self) -> dict[str, float]:
        with suppress(OSError, EOFError, TypeError, ValueError):
            items = dict(marshal.loads(read_if_exists(self.path) or b"")).items()
            self.durations = {name: float(seconds) for name, seconds in items}
        return self.durations

    def save_durations(self, durations: Mapping[str, float]) -> None:
        measured = {name: seconds for name, seconds in durations.items() if seconds > MIN_RECORDED_SECONDS}
        with suppress(OSError), open(self.path, "wb") as file:  # A damaged file only changes the order.
            file.write(marshal.dumps(self.durations | measured))

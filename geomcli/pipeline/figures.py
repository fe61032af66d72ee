"""Relates a run's images to the lock's records of what matplotlib drew."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from geomcli.core.document import Document, FigureSnapshot
from geomcli.core.lock import FigureRecord, Lock
from geomcli.core.paths import make_relative
from geomcli.pipeline.context import RunContext
from geomcli.storage.run_logs import compute_portable_digest, read_figure_log
from geomcli.worker.protocol import CachedImage


class FigureResult(NamedTuple):
    snapshot: FigureSnapshot
    drawn_records: list[FigureRecord]
    # The record of another version or platform, if it plotted the same content. Pixels are then not compared.
    content_match: FigureRecord | None


class FigureMatcher:
    def __init__(self, context: RunContext, lock: Lock) -> None:
        self.context = context
        self.get_records_by_image = cache(
            lambda path: index_by_image(lock.figures.get(self.get_key(path), ()))
        )

    def get_key(self, path: str) -> str:
        return make_relative(path, self.context.book.root)

    def list_stored_records(self, snapshot: FigureSnapshot) -> list[FigureRecord]:
        records = self.get_records_by_image(snapshot.file.path)
        return records.get(compute_portable_digest(snapshot.expected or b""), []) if records else []

    def match_figure(self, snapshot: FigureSnapshot, drawn: bytes) -> FigureResult:
        stored_records = [] if self.context.settings.redraws else self.list_stored_records(snapshot)
        drawn_records = read_figure_log(self.context.workspace.log_directory, drawn)
        renderers, contents = {new.renderer for new in drawn_records}, {new.content for new in drawn_records}
        if any(old.renderer in renderers for old in stored_records):
            return FigureResult(snapshot, drawn_records, None)
        matches = (old for old in stored_records if old.content and old.content in contents)
        return FigureResult(snapshot, drawn_records, next(matches, None))

    def explain_other_renderer(self, figure: FigureResult) -> str:
        """Return a sentence to append to a mismatch's hint if the version or the platform changed, or ""."""
        for old, new in zip(self.list_stored_records(figure.snapshot), figure.drawn_records, strict=False):
            if old.renderer != new.renderer and not self.context.settings.redraws:
                cause = (
                    "What it plots differs too" if old.content and new.content else "It has no content record"
                )
                return f" {cause}: it is from {old.renderer}, and was now drawn by {new.renderer}."
        return ""

    def list_cached_images(self, document: Document) -> tuple[CachedImage, ...]:
        return tuple(
            CachedImage(record.state, record.content, snapshot.expected)
            for snapshot in (document.figures if self.context.settings.reuses_images else ())
            for record in self.list_stored_records(snapshot)
            if record.state and snapshot.expected
        )

    def list_records_to_store(self, figure: FigureResult, image: bytes) -> list[FigureRecord]:
        """`image` is the figure's stored image once the update is applied."""
        digest = compute_portable_digest(image)
        stored = [record for record in self.list_stored_records(figure.snapshot) if record.image == digest]
        if figure.content_match:
            return stored
        drawn = [record._replace(image=digest) for record in figure.drawn_records]
        # Another chapter may have logged an equal image, so a stored record is preferred.
        return [record for record in drawn if record in stored] or drawn[-1:] or stored


def index_by_image(records: Iterable[FigureRecord]) -> dict[str, list[FigureRecord]]:
    index: dict[str, list[FigureRecord]] = {}
    for record in records:
        index.setdefault(record.image, []).append(record)
    return index

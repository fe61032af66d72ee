"""A card shows the diagnostics of one chapter, with the images of its figures."""

from collections.abc import Sequence
from typing import NamedTuple

from geomcli.core.diagnostics import Diagnostic, ImagePair, MissingGolden, OutputMismatch
from geomcli.core.results import ChapterResult
from geomcli.report.chapter import format_paths, get_status_label, sort_diagnostics
from geomcli.report.diagnostics import format_diagnostic, format_hint, format_omitted
from geomcli.report.text import Row, View, format_count
lazy from geomcli.compare.images import Preview, render_previews

MAX_IMAGE_BYTES = 32 << 20  # of one page, without --full
MAX_COLUMNS = 400  # of one line, without --full


class Panel(NamedTuple):
    label: str
    preview: Preview | None
    placeholder: str  # shown if there is no preview


class Entry(NamedTuple):
    rows: list[Row]
    figures: Sequence[Sequence[Panel]] = ()
    is_resolved: bool = False


class Card(NamedTuple):
    name: str
    status: str
    has_failed: bool
    remark: str
    entries: list[Entry]


class CardBuilder:
    def __init__(self, is_full: bool) -> None:
        self.is_full = is_full
        self.view = View(None if is_full else MAX_COLUMNS)
        self.image_byte_count = 0

    def build_card(self, result: ChapterResult) -> Card:
        unresolved = result.unresolved
        unresolved_ids = set(map(id, unresolved))
        resolved = [
            item
            for item in result.diagnostics
            if id(item) not in unresolved_ids and not isinstance(item, MissingGolden)
        ]
        entries = [self.build_entry(item) for item in sort_diagnostics(result, unresolved)]
        entries += (self.build_entry(item, is_resolved=True) for item in sort_diagnostics(result, resolved))
        entries += (Entry(format_hint(warning)) for warning in result.warnings)
        if result.written_paths:
            entries.append(Entry(format_hint(f"Wrote {format_paths(result.written_paths, View(None))}")))
        remark = format_count(len(unresolved), "failure") if unresolved else ""
        return Card(result.name, get_status_label(result).lower(), bool(result.exit_status), remark, entries)

    def build_known_card(self, result: ChapterResult) -> Card:
        entries = [self.build_entry(item) for item in sort_diagnostics(result, list(result.known))]
        return Card(result.name, "known", False, format_count(len(entries), "known failure"), entries)

    def build_entry(self, diagnostic: Diagnostic, is_resolved: bool = False) -> Entry:
        rows = format_diagnostic(diagnostic, self.view)
        if not isinstance(diagnostic, OutputMismatch):
            return Entry(rows, (), is_resolved)
        labels = "Replaced" if is_resolved else "Stored", "Drawn now"
        if diagnostic.kind == "unstable":
            labels = "One run", "Another run"
        figures = [
            self.build_panels(pair, *labels)
            for pair in diagnostic.images
            if self.is_full or self.image_byte_count < MAX_IMAGE_BYTES
        ]
        rows += format_omitted(len(diagnostic.images) - len(figures), "figure")
        return Entry(rows, figures, is_resolved)

    def build_panels(self, pair: ImagePair, expected_label: str, actual_label: str) -> list[Panel]:
        previews = render_previews(pair.media_type, pair.expected, pair.actual)
        self.image_byte_count += sum(len(preview.content) for preview in previews if preview)
        sides = (
            (expected_label, previews.expected, pair.expected),
            (actual_label, previews.actual, pair.actual),
        )
        panels = [
            Panel(label, preview, "The image cannot be shown" if content else "No image")
            for label, preview, content in sides
        ]
        return [*panels, Panel("Difference", previews.difference, "")] if previews.difference else panels

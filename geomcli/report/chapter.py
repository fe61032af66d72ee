"""Formats one chapter's result: which diagnostics are shown, in what order and detail."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from geomcli.core.diagnostics import (
    ChapterError,
    Diagnostic,
    Location,
    MissingGolden,
    OutdatedLock,
    StaleProse,
    UnreadBlock,
)
from geomcli.core.paths import format_path
from geomcli.core.results import ChapterResult
from geomcli.report.diagnostics import (
    format_diagnostic,
    format_hint,
    format_message,
    format_omitted,
    format_one_line,
)
from geomcli.report.text import Row, View, format_count

MAX_SHOWN_DIAGNOSTICS = 30
MAX_SHOWN_STALE_ENTRIES = 12
MAX_SHOWN_PATHS = 3
MAX_SHOWN_LINE_NUMBERS = 6
COUNT_TEMPLATES = {
    "compared_cells": "{} cell{s} compared",
    "stray_fences": "{} output fence{s} after no cell",
    "figures": "{} figure{s}",
    "listings": "{} listing{s}",
    "references": "{} line reference{s}",
    "quotations": "{} quotation{s}",
    "unchecked": "{} unchecked",
    "skipped_cells": "{} skipped",
}


def get_status_label(result: ChapterResult) -> str:
    if result.is_unstable and not result.errors:
        return "DIFFERS" if result.factors else "UNSTABLE"
    if result.exit_status and result.written_paths:
        return (
            "STALE"
            if all(isinstance(item, StaleProse | OutdatedLock) for item in result.unresolved)
            else "DIFFERS"
        )
    if result.exit_status:
        return result.status.upper()
    if result.written_paths:
        return "created" if result.is_golden_missing else "updated"
    if result.is_cached:
        return "cached"
    if result.known:
        return "known"
    return "ok" if result.has_compared else "ran"


def format_chapter_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(
        template.format(f"{count:,}", s="" if count == 1 else "s")
        for name, template in COUNT_TEMPLATES.items()
        if (count := counts.get(name)) or (count == 0 and name in ("compared_cells", "quotations"))
    )


def format_paths(paths: Sequence[str], view: View) -> str:
    shown = paths if view.columns is None else paths[:MAX_SHOWN_PATHS]
    rest = f" and {len(paths) - len(shown):,} more" if len(paths) > len(shown) else ""
    return ", ".join(map(format_path, shown)) + rest


def format_chapter(result: ChapterResult, view: View) -> list[Row]:
    is_full = view.columns is None
    summarized = [item for item in result.select(StaleProse) if not is_full and is_summarized(item)]
    excluded = {*summarized, *result.select(MissingGolden)}
    diagnostics = sort_diagnostics(result, [item for item in result.diagnostics if item not in excluded])
    if not diagnostics and not result.written_paths:
        diagnostics += result.select(MissingGolden)
    shown = diagnostics if is_full else diagnostics[:MAX_SHOWN_DIAGNOSTICS]
    return [
        *format_diagnostics(shown, result.expected_path, view),
        *format_omitted(len(diagnostics) - len(shown), "location"),
        *summarize_prose(summarized, bool(result.written_paths), view),
        *(row for warning in result.warnings[:MAX_SHOWN_DIAGNOSTICS] for row in format_hint(warning)),
    ]


def format_known(result: ChapterResult, view: View) -> list[Row]:
    heading = f"{format_count(len(result.known), 'known failure')}:"
    rows = [
        row for item in sort_diagnostics(result, list(result.known)) for row in format_diagnostic(item, view)
    ]
    return [*format_hint(heading), *rows] if rows else []


def sort_diagnostics(result: ChapterResult, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """Sort by location, with the chapter's own file first. Errors lead if other files are involved."""
    own_path = result.expected_path
    if result.errors and any(item.location.path != own_path for item in diagnostics):
        return sorted(diagnostics, key=lambda item: not isinstance(item, ChapterError))
    return sorted(
        diagnostics,
        key=lambda item: (
            item.location.path != own_path,
            item.location.path,
            item.location.line or float("inf"),
        ),
    )


def format_diagnostics(diagnostics: Sequence[Diagnostic], own_path: str, view: View) -> list[Row]:
    rows: list[Row] = []
    follows_exception = False  # Later failures in the document may be consequences, so they get one line.
    prose_hints: set[str] = set()
    for item in diagnostics:
        is_in_document = item.location.path == own_path and item.location.line
        if follows_exception and is_in_document and not isinstance(item, UnreadBlock):
            rows.append(format_one_line(item))
            continue
        rows += format_diagnostic(replace(item, hint="") if item.hint in prose_hints else item, view)
        if isinstance(item, StaleProse):
            prose_hints.add(item.hint)
        follows_exception |= isinstance(item, ChapterError) and item.is_in_step and view.columns is not None
    return rows


def is_summarized(item: StaleProse) -> bool:
    """A quotation that `update` rewrites only repeats a difference, and stale prose can be long."""
    return item.is_bound or (item.kind == "quotation" and item.is_fixable)


def summarize_prose(items: Sequence[StaleProse], is_written: bool, view: View) -> list[Row]:
    locations_by_path: dict[str, list[Location]] = {}
    for item in items:
        if item.is_fixable:
            locations_by_path.setdefault(item.location.path, []).append(item.location)
    state = "rewritten" if is_written else "stale, which update rewrites"
    rows = []
    for locations in list(locations_by_path.values())[:MAX_SHOWN_DIAGNOSTICS]:
        lines = [str(location.line) for location in locations[:MAX_SHOWN_LINE_NUMBERS]]
        lines += ["..."] if len(locations) > len(lines) else []
        listing = f" (lines {', '.join(lines)})" if len(lines) > 1 else ""
        rows.append(
            format_message(locations[0], f"{format_count(len(locations), 'quotation')} {state}{listing}")
        )
    recorded = sorted((item for item in items if item.is_bound), key=lambda item: item.location)
    for item in recorded[:MAX_SHOWN_STALE_ENTRIES]:
        rows += format_diagnostic(item, view)
    return rows + format_omitted(len(recorded) - MAX_SHOWN_STALE_ENTRIES, "stale location")

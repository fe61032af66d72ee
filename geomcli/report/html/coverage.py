"""What was compared in a document and what was not, grouped so that a long document takes few rows."""

from collections.abc import Iterable
from typing import NamedTuple

from geomcli.core.diagnostics import Location
from geomcli.core.paths import format_path
from geomcli.core.results import ChapterResult
from geomcli.report.chapter import get_status_label


class LocationGroup(NamedTuple):
    description: str
    path: str
    positions: str


class DocumentCoverage(NamedTuple):
    result: ChapterResult
    status: str
    compared: list[LocationGroup]
    unchecked: list[LocationGroup]


def summarize_coverage(result: ChapterResult) -> DocumentCoverage:
    status = get_status_label(result).lower()
    return DocumentCoverage(
        result, status, group_locations(result.compared), group_locations(result.unchecked)
    )


def group_locations(items: Iterable[tuple[Location, str]]) -> list[LocationGroup]:
    groups: dict[tuple[str, str, str], set[int]] = {}
    for (path, line, cell), description in items:
        groups.setdefault((description, path, "cell" if cell else "line"), set()).add(cell or line or 0)
    return [
        LocationGroup(description, format_path(path), format_positions(unit, sorted(numbers - {0})))
        for (description, path, unit), numbers in groups.items()
    ]


def format_positions(unit: str, numbers: list[int]) -> str:
    return f"{unit}{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers))}" if numbers else ""

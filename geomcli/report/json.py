"""The --json report, which docs/ci.md specifies."""

import json
from collections.abc import Iterator
from typing import Any

from geomcli.core.diagnostics import (
    ChapterError,
    Diagnostic,
    FileMismatch,
    LineDifference,
    Location,
    MissingGolden,
    OutdatedLock,
    OutputMismatch,
    StaleProse,
    UnreadBlock,
)
from geomcli.core.paths import format_path
from geomcli.core.results import ChapterResult, CommandResult
from geomcli.core.source_text import encode
from geomcli.report import Reporter

type JsonObject = dict[str, Any]


class JsonReporter(Reporter):
    def report_command(self, result: CommandResult) -> None:
        report = {
            "command": result.command,
            "exit_status": result.exit_status,
            "seconds": round(result.seconds, 4),
            "chapters": [
                serialize_chapter(chapter, result.get_environment(chapter)) for chapter in result.chapters
            ],
            "orphans": list(map(format_path, result.orphans.remaining)),
            "undeclared": list(map(format_path, result.undeclared)),
            "discarded": list(map(format_path, result.discarded)),
            "known_failures": result.known_count,
            "pruned": list(map(format_path, result.orphans.pruned)),
        }
        # It is ASCII on one line, so that no console garbles it and no CI runner finds a command in it.
        print(json.dumps(report).replace("##[", "##\\u005b"), flush=True)


def escape_invalid_bytes(text: str | None) -> str | None:
    return text and encode(text).decode("utf-8", "backslashreplace")


def serialize_location(location: Location) -> JsonObject:
    path, line, cell = location
    return {"path": format_path(path) if path else None, "line": line} | ({"cell": cell} if cell else {})


def serialize_known(diagnostic: Diagnostic) -> JsonObject:
    return {"known": True} if diagnostic.is_known else {}


def serialize_error(error: ChapterError) -> JsonObject:
    return {
        "message": error.message,
        **serialize_location(error.location),
        "details": escape_invalid_bytes(error.details),
    } | serialize_known(error)


def serialize_differences(diagnostic: Diagnostic) -> Iterator[JsonObject]:
    line, cause = diagnostic.location.line or 1, diagnostic.hint
    kind: str
    match diagnostic:
        case OutputMismatch():
            kind, differences = diagnostic.kind, diagnostic.differences
            cause = " ".join(filter(None, [cause, diagnostic.varies_suggestion]))
        case StaleProse():
            kind, differences = diagnostic.kind, (LineDifference(line, diagnostic.text, diagnostic.actual),)
        case UnreadBlock():
            kind, differences = "unread", (LineDifference(line, diagnostic.text, None),)
        case OutdatedLock():
            kind, differences = "lock", (LineDifference(line, None, None),)
        case FileMismatch():
            kind, differences = "file", (LineDifference(line, None, None),)
        case MissingGolden(is_known=True):  # Otherwise the chapter's status says so.
            kind, differences = "missing", (LineDifference(line, None, None),)
        case _:
            return
    for line, *sides in differences:
        stripped = [side and str(side).removesuffix("\n") for side in sides]
        expected, actual = stripped if stripped[0] != stripped[1] else sides
        yield {
            **serialize_location(diagnostic.location._replace(line=line)),
            "expected": escape_invalid_bytes(expected),
            "actual": escape_invalid_bytes(actual),
            "kind": kind,
            "cause": cause or None,
        } | serialize_known(diagnostic)


def serialize_chapter(result: ChapterResult, environment: str) -> JsonObject:
    citations = (item for item in result.select(StaleProse) if item.is_bound and item.kind == "citation")
    diagnostics = *result.diagnostics, *result.known
    serialized = {
        "name": result.name,
        "status": result.status,
        "seconds": round(result.seconds, 4),
        "path": format_path(result.expected_path),
        "differences": [difference for item in diagnostics for difference in serialize_differences(item)],
        "more_differences": sum(
            m.difference_count - len(m.differences) for m in diagnostics if isinstance(m, OutputMismatch)
        ),
        "errors": [serialize_error(item) for item in diagnostics if isinstance(item, ChapterError)],
        "counts": dict(result.counts),
        "unchecked": [
            serialize_location(location) | {"reason": reason} for location, reason in result.unchecked
        ],
        "started": ("fresh" if result.fresh_reason else "warm") if result.has_started else None,
        "fresh_reason": result.fresh_reason,
        "python": format_path(result.python) if result.python else None,
        "written": list(map(format_path, result.written_paths)),
        "citations": [serialize_location(item.location) | {"number": item.text} for item in citations],
        "warnings": list(result.warnings),
        "environment": environment or None,
    }
    if result.factors:
        serialized["factors"] = {name: factor.status for name, factor in result.factors.items()}
        serialized["factor_notes"] = {
            name: factor.note for name, factor in result.factors.items() if factor.note
        }
    return serialized

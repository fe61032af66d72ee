"""Formats one diagnostic. The terminal, JUnit and GitHub reports share these rows."""

from geomcli.core.diagnostics import (
    ChapterError,
    Diagnostic,
    LineDifference,
    Location,
    MissingGolden,
    OutdatedLock,
    OutputMismatch,
    StaleProse,
    UnreadBlock,
)
from geomcli.core.errors import FileError, UsageError
from geomcli.core.file_names import CONFIG_NAME
from geomcli.core.paths import format_path, make_relative
from geomcli.core.toml import quote_toml
from geomcli.report.text import Row, View, format_count
lazy from geomcli.report.difference import format_difference

MAX_SHOWN_DIFFERENCES = 8  # of one mismatch
MAX_DETAIL_LINES = 40
MAX_DETAIL_LINE_LENGTH = 500
FIGURE_SUFFIXES = ".png", ".svg", ".pdf", ".jpg", ".jpeg", ".gif", ".eps"
FULL_OPTION_HINT = "--full shows all"
HINTS_BY_EXCEPTION = {
    "ModuleNotFoundError": (
        "Install it for the Python that ran the chapter. If the book has an environment of its own,"
        ' activate it, or name it under [book]: python = "path/to/env". If it is a module of the book,'
        ' name its directory there: env = { PYTHONPATH = "path/to/directory" }.'
    ),
    "EOFError": "Standard input is empty while a chapter runs, so it cannot read input.",
}
LEGENDS = {
    "output": "- expected, + actual",
    "file": "- expected, + actual",
    "figure": "- expected, + actual",
    "listing": "stale listing: - shown, + source",
    "reference": "stale line reference: - shown, + now",
    "quotation": "stale quotation: - quoted, + actual",
    "unstable": "- one run, + another",
}


def format_location(location: Location) -> str:
    path, line, cell = location
    text = f"{format_path(path)}:{line}" if line else format_path(path)
    return f"{text} (cell {cell})" if cell else text


def format_message(location: Location, message: str) -> Row:
    return [(f"  {format_location(location)}: " if location.path else "  ", "location"), (message, "message")]


def format_omitted(count: int, noun: str) -> list[Row]:
    return (
        [[(f"  ... and {format_count(count, f'more {noun}')}; {FULL_OPTION_HINT}", "note")]]
        if count > 0
        else []
    )


def format_hint(hint: str) -> list[Row]:
    return [[(f"  {hint}", "note")]] if hint else []


def format_one_line(diagnostic: Diagnostic) -> Row:
    match diagnostic:
        case ChapterError():
            message = diagnostic.message
        case UnreadBlock():
            message = "nothing checks this"
        case MissingGolden():
            message = "there is no golden file yet"
        case _:
            message = "differs"
    return format_message(diagnostic.location, message)


def format_diagnostic(diagnostic: Diagnostic, view: View) -> list[Row]:
    location, hint = diagnostic.location, format_hint(diagnostic.hint)
    match diagnostic:
        case ChapterError():
            return format_error(diagnostic, is_full=view.columns is None)
        case OutputMismatch(differences=[LineDifference(expected=None, actual=None)]) if location.cell:
            return [format_message(location, diagnostic.hint)]
        case OutputMismatch(differences=[LineDifference(expected=None, actual=None)]):
            pass
        case OutputMismatch():
            return format_mismatch(diagnostic, view)
        case StaleProse(kind="citation"):
            return [format_message(location, describe_citation(diagnostic)), *hint]
        case StaleProse():
            difference = LineDifference(location.line or 1, diagnostic.text, diagnostic.actual)
            return [
                format_heading(location, LEGENDS["quotation"]),
                *format_difference(difference, view),
                *hint,
            ]
        case OutdatedLock():
            return [format_message(location, diagnostic.hint)]
        case UnreadBlock():
            return [format_message(location, f"nothing checks this: {diagnostic.text:.60}"), *hint]
    return [format_message(Location(location.path), diagnostic.hint) if hint else format_one_line(diagnostic)]


def format_heading(location: Location, legend: str) -> Row:
    return [(f"  {format_location(location)}", "location"), (legend and f"  ({legend})", "")]


def format_error(error: ChapterError, is_full: bool) -> list[Row]:
    lines = error.details.rstrip().replace("\r\n", "\n").expandtabs().split("\n") if error.details else []
    if not is_full:
        limit = MAX_DETAIL_LINE_LENGTH
        lines = [line if len(line) < limit else line[:limit] + "..." for line in lines]
        if len(lines) > MAX_DETAIL_LINES:
            omitted = format_count(len(lines) - MAX_DETAIL_LINES, "earlier line")
            lines = [f"... {omitted}; {FULL_OPTION_HINT}", *lines[-MAX_DETAIL_LINES:]]
    hint = HINTS_BY_EXCEPTION.get(lines[-1].partition(":")[0], error.hint) if lines else error.hint
    details: list[Row] = [[("    | ", "failure"), (line, "")] for line in lines]
    return [format_message(error.location, error.message), *details, *format_hint(hint)]


def format_mismatch(mismatch: OutputMismatch, view: View) -> list[Row]:
    differences = (
        mismatch.differences if view.columns is None else mismatch.differences[:MAX_SHOWN_DIFFERENCES]
    )
    rows: list[Row] = []
    adjacent_lines = range(0)  # These need no heading of their own.
    for difference in differences:
        if difference.line not in adjacent_lines:
            legend = "" if rows else LEGENDS[mismatch.kind]
            rows.append(format_heading(mismatch.location._replace(line=difference.line), legend))
        rows += format_difference(difference, view)
        adjacent_lines = range(difference.line, difference.line + (1 if difference.expected is None else 2))
    rows += format_omitted(mismatch.difference_count - len(differences), "differing line")
    rows += format_hint(mismatch.hint)
    if mismatch.varies_suggestion:
        rows.append(
            [("  If it is meant to vary, add to the chapter: ", ""), (mismatch.varies_suggestion, "command")]
        )
    return rows


def describe_citation(citation: StaleProse) -> str:
    cited, old_value = citation.text, citation.old_value
    if old_value and old_value != cited:
        cited = f"{cited} for {old_value}"
    if not citation.actual:
        return f"cites {cited}, which is no longer printed there"
    relation = ("perhaps now" if citation.is_guess else "now") if old_value else "nearest printed:"
    return f"cites {cited}, {relation} {citation.actual}"


def format_undeclared(path: str, root: str) -> list[Row]:
    key = "figures" if path.lower().endswith(FIGURE_SUFFIXES) else "writes"
    entry = f"{key} = [{quote_toml(make_relative(path, root))}]"
    message = (
        f"A chapter modified or deleted this file in the workspace, and {CONFIG_NAME} does not declare it."
    )
    return [*format_hint(message), [("  If it is an output, add to that chapter: ", ""), (entry, "command")]]


def format_usage_error(error: UsageError) -> list[Row]:
    message = str(error)
    if isinstance(error, FileError):
        message = f"{format_location(Location(error.path, error.line))}: {error.reason}"
    return [[(line, "message")] for line in f"Error: {message}".split("\n")]

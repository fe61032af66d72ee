"""For GitHub Actions: annotations at a file and line, and a job summary."""

import os
import re
from collections.abc import Iterator
from typing import TextIO

from geomcli.core.diagnostics import Location
from geomcli.core.paths import find_repository, format_path, is_within, make_relative
from geomcli.core.results import CommandResult
from geomcli.report import Reporter
from geomcli.report.chapter import MAX_SHOWN_DIAGNOSTICS, get_status_label
from geomcli.report.diagnostics import format_diagnostic, format_one_line, format_undeclared
from geomcli.report.terminal import NOTHING_COMPARED, format_totals
from geomcli.report.text import View, escape_unprintable, escape_workflow_command, join_rows

MAX_SUMMARY_LENGTH = 200_000  # GitHub drops a step's summary of more than 1 MiB.
MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
PROPERTY_ESCAPES = MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


class GithubReporter(Reporter):
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def report_command(self, result: CommandResult) -> None:
        for annotation in list_annotations(result):
            print(annotation, file=self.stream, flush=True)
        if result.exit_status and (path := os.environ.get("GITHUB_STEP_SUMMARY")):
            with open(path, "a", encoding="utf-8") as file:
                file.write(format_job_summary(result))


def find_checkout_root(path: str) -> str:
    """GitHub resolves paths from the workflow's repository: the outermost one in GITHUB_WORKSPACE."""
    workspace = os.path.realpath(os.environ.get("GITHUB_WORKSPACE", "."))
    root = find_repository(os.path.dirname(path)) or workspace
    while is_within(root, workspace):
        outer = find_repository(os.path.dirname(root))
        if not outer or not is_within(os.path.join(outer, ""), workspace):
            break
        root = outer
    return root


def format_annotation(title: str, message: str, location: Location) -> str:
    path, line, _ = location
    properties = {
        "file": path and make_relative(path, find_checkout_root(path)),
        "line": line,
        "title": title,
    }
    listing = ",".join(
        f"{key}={escape_unprintable(str(value)).translate(PROPERTY_ESCAPES)}"
        for key, value in properties.items()
        if value
    )
    return "::" + escape_workflow_command(f"error {listing}::{message.translate(MESSAGE_ESCAPES)}")


def list_annotations(result: CommandResult) -> Iterator[str]:
    for chapter in result.chapters:
        for diagnostic in chapter.unresolved[:MAX_SHOWN_DIAGNOSTICS]:
            message = join_rows(format_diagnostic(diagnostic, View()))
            yield format_annotation(f"geomcli: {chapter.name}", message, diagnostic.location)
    for path in result.failing_orphans:
        yield format_annotation("geomcli: orphan", "No chapter owns this file.", Location(path, 1))
    for path in result.undeclared:
        message = join_rows(format_undeclared(path, result.root))
        yield format_annotation("geomcli: undeclared file", message, Location(path, 1))
    if result.compared_nothing:
        yield format_annotation("geomcli", NOTHING_COMPARED, Location(""))


def format_job_summary(result: CommandResult) -> str:
    """GitHub shows only ten annotations for a step, so this Markdown lists every location."""
    lines = [format_totals(result)]
    for chapter in result.chapters:
        if chapter.exit_status:
            heading = f"{get_status_label(chapter):<9}{chapter.name}"
            lines.append(join_rows([[(heading, "")], *map(format_one_line, chapter.unresolved)]))
    lines += [escape_unprintable(f"ORPHAN   {format_path(path)}") for path in result.failing_orphans]
    lines += [escape_unprintable(f"CHANGED  {format_path(path)}") for path in result.undeclared]
    text = "\n".join(lines)
    if len(text) > MAX_SUMMARY_LENGTH:
        text = text[:MAX_SUMMARY_LENGTH] + "\n... The rest is in the step's log."
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"### geomcli {result.command}\n\n{fence}text\n{text}\n{fence}\n"

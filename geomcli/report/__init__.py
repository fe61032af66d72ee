"""Presents results: on the terminal, as JSON and JUnit XML, and as GitHub annotations."""

from typing import Protocol

lazy from geomcli.core.results import ChapterResult, CommandResult


class Reporter(Protocol):
    def report_chapter(self, result: ChapterResult) -> None:
        """Called for each chapter, in the book's order, as soon as its result is known."""
        return  # Most reports need only the final result.

    def report_command(self, result: CommandResult) -> None:
        """Called once, after the last chapter."""

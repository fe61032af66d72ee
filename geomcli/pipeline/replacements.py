"""The `replace` key, and the machine-specific paths that must not be recorded."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any
lazy import json
lazy from urllib.parse import quote

from geomcli.core.errors import UsageError
from geomcli.core.model import Chapter, RunResult, StepResult
from geomcli.pipeline.context import RunContext
from geomcli.worker.protocol import Display, ExceptionInfo

# A path does not continue another one, but it may follow an escape, an option or a terminal's colour code.
PATH_START = r"(?:(?<![A-Za-z0-9_.])|(?<=\\[nrt])|(?<=-[A-Z])|(?<=\dm))"
PLACEHOLDER = re.compile(r"\{(book|python|home)\}")
PATH_DESCRIPTIONS = {
    "python": "a path of the interpreter",
    "book": "the book's path",
    "home": "the home directory",
}
BINARY_MEDIA_TYPE_PATTERN = re.compile(r"image/(?!svg)|application/pdf")

type TextFunction = Callable[[str], str]


def map_output(run: RunResult, function: TextFunction, required_text: str = "") -> RunResult:
    """Apply `function` to all text in the results. Displays without `required_text` are not even parsed."""

    def map_piece(piece: str | Display) -> str | Display:
        if isinstance(piece, str):
            return function(piece)
        if not piece.content.startswith("{") or required_text not in piece.content:
            return piece
        return piece._replace(content=json.dumps(map_json(json.loads(piece.content), function)))

    def map_result(result: StepResult) -> StepResult:
        end = result.end
        if end.exception:
            end = end._replace(
                exception=map_exception(end.exception, function), traceback=function(end.traceback)
            )
        return StepResult(function(result.stdout), end, tuple(map(map_piece, result.pieces)))

    return run._replace(results=tuple(map(map_result, run.results)))


def map_exception(exception: ExceptionInfo, function: TextFunction) -> ExceptionInfo:
    return exception._replace(
        message=function(exception.message),
        suggested_messages=tuple(map(function, exception.suggested_messages)),
        members=tuple(map_exception(member, function) for member in exception.members),
        cause=exception.cause and map_exception(exception.cause, function),
    )


def map_json(value: Any, function: TextFunction) -> Any:
    if isinstance(value, dict):
        return {
            key: item if BINARY_MEDIA_TYPE_PATTERN.match(key) else map_json(item, function)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [map_json(item, function) for item in value]
    return function(value) if isinstance(value, str) else value


def build_path_pattern(paths: Sequence[str]) -> str:
    """Return a regular expression for these directories, as `print`, `repr`, JSON or a URL writes them."""
    directories = {path for path in paths if os.path.dirname(path) != path}
    variants = {path.replace("\\", separator) for path in directories for separator in ("\\", "/", "\\\\")}
    variants |= {quote(os.fsencode(path), safe="/:") for path in variants}
    variants |= {json.dumps(path)[1:-1] for path in directories}
    alternatives = "|".join(map(re.escape, sorted(variants, key=len, reverse=True)))
    return f"{PATH_START}(?:{alternatives})(?![A-Za-z0-9_-])" if variants else "(?!)"


class Replacer:
    """Applies one chapter's `replace` rules."""

    def __init__(self, context: RunContext, chapter: Chapter) -> None:
        self.context = context
        self.chapter = chapter

    def list_paths(self, placeholder: str) -> list[str]:
        if placeholder == "python":
            return list(
                json.loads(self.context.executors.query_interpreter(self.chapter, "library_paths") or "[]")
            )
        if placeholder == "book":
            return [self.chapter.root, self.context.workspace.mirror_anchor]
        home = os.path.expanduser("~")
        return [home, os.path.realpath(home)]

    def compile_pattern(self, pattern: str) -> re.Pattern[str]:
        expanded = PLACEHOLDER.sub(lambda match: build_path_pattern(self.list_paths(match[1])), pattern)
        try:
            return re.compile(expanded, re.MULTILINE)
        except re.error:
            raise UsageError(
                f"replace: '{pattern:.60}' has a path placeholder inside [] or a lookbehind."
            ) from None

    @cached_property
    def rules(self) -> list[tuple[re.Pattern[str], str]]:
        return [(self.compile_pattern(pattern), replacement) for pattern, replacement in self.chapter.replace]

    def replace_in_text(self, text: str) -> str:
        for pattern, replacement in self.rules:
            text = pattern.sub(replacement, text)
        return text

    def replace_in_run(self, run: RunResult) -> RunResult:
        return map_output(run, self.replace_in_text) if self.chapter.replace else run

    def explain_private_path(self, expected: str, actual: str) -> str:
        """Return why `actual` must not be recorded in place of `expected`, or ""."""
        added = "\n".join(self.list_added_lines(expected, actual))
        for name, description in PATH_DESCRIPTIONS.items() if added else ():
            if self.compile_pattern(f"{{{name}}}").search(added):
                return (
                    f"The output contains {description}, which differs on other machines. Print a relative"
                    f" path, or add to the chapter: replace = [['{{{name}}}', '/path/to/{name}']]"
                )
        return ""

    def list_added_lines(self, expected: str, actual: str) -> Iterator[str]:
        """Yield the new lines, without the paths that the author chose as replacements."""
        if "/" not in actual and "\\" not in actual:
            return
        for line in set(actual.split("\n")) - set(expected.split("\n")):
            for _, replacement in self.chapter.replace:
                line = line.replace(replacement, " ") if os.path.dirname(replacement) else line
            yield line

"""Gives each diagnostic a fingerprint that depends neither on its line nor on the machine."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, NamedTuple

from geomcli.core import limits
from geomcli.core.diagnostics import (
    ChapterError,
    Diagnostic,
    FileMismatch,
    Fingerprint,
    Location,
    MissingGolden,
    OutputMismatch,
    StaleProse,
    UnreadBlock,
)
from geomcli.core.digests import compute_value_digest
from geomcli.core.document import Document
from geomcli.core.errors import FileError
from geomcli.core.masks import ADDRESS, mask_text
from geomcli.core.model import NO_STEP, Chapter
from geomcli.core.paths import make_relative
from geomcli.core.source_text import BOM, decode, encode, normalize_nfc, read_file
from geomcli.executors.capture import TIMEOUT_PREFIX
from geomcli.formats import FORMATS
from geomcli.pipeline.comparison import Comparison, SnapshotResult, list_masks
from geomcli.storage.baseline import ANY_ACTUAL

DIGEST_LENGTH = 16
MAX_CODE_LENGTH = 50
MAX_DETAILS_LENGTH = 100_000
# Two runs on one machine may agree on these, although a later run or another machine will not.
VOLATILE_MASKS = (
    ADDRESS,
    re.compile(r"""(?<![^\s"'(])/[^\s"'(]{0,300}/bin(?=/python[\d.]*\b)"""),
    re.compile(r"""(?<![^\s"'(])[^\s"'(]{0,300}[/\\](?:(?:site|dist)-packages|lib/python3\.\d+)(?=[/\\])"""),
    re.compile(
        r"(?i)\b(?:(?:passed|failed|errors?|tests?) in|took|elapsed:?|(?:wall|cpu) time:) [\d.]+ ?[nµμum]?s"
    ),
)
LINE_NUMBER = re.compile(r"\b(line|column|char) \d+")
EXCEPTION_NAME = re.compile(r'^ +File ".*\n(?:[ \t].*\n)*+([\w.]+)(?=:|\r?$)', re.MULTILINE)


class FailureIdentity(NamedTuple):
    """What identifies a diagnostic: `actual` may change while the other fields stay the same."""

    kind: str
    code: str
    expected: object = None
    actual: str = ANY_ACTUAL


def compute_short_digest(value: object) -> str:
    return compute_value_digest(value, DIGEST_LENGTH)


def normalize_for_toml(text: str) -> str:
    """Return `text` as TOML can store it, in one Unicode form."""
    return normalize_nfc(encode(text).decode(errors="backslashreplace"))


def get_document_name(path: str, root: str) -> str:
    return normalize_for_toml(make_relative(path, root)) if path else ""


def read_source(path: str) -> str:
    with suppress(FileError):  # The diagnostic may be about that error.
        return read_file(path, limits.MAX_NOTEBOOK_BYTES).text or ""
    return ""


class Fingerprinter:
    """Identifies a diagnostic from its own fields and the text at its location."""

    def __init__(self, root: str, document_path: str = "") -> None:
        """Without `document_path`, a diagnostic belongs to the file at its location."""
        self.root = root
        self.document_path = document_path
        self.read_source = cache(read_source)
        self.read_lines = cache(lambda path: self.read_source(path).split("\n"))

    def create_fingerprint(self, diagnostic: Diagnostic) -> Fingerprint:
        kind, code, expected, actual = self.describe_failure(diagnostic)
        path = diagnostic.location.path
        code = code.removeprefix(BOM).replace("\r\n", "\n").strip()
        first_line = code.partition("\n")[0] or get_document_name(path, self.root)
        return Fingerprint(
            get_document_name(self.document_path or path, self.root),
            kind,
            normalize_for_toml(first_line[:MAX_CODE_LENGTH]),
            compute_short_digest((get_document_name(path, self.root), code, expected)),
            normalize_for_toml(actual),
        )

    def describe_failure(self, diagnostic: Diagnostic) -> FailureIdentity:
        match diagnostic:
            case ChapterError():
                message = LINE_NUMBER.sub(r"\1", self.mask_output(diagnostic.message))
                names = EXCEPTION_NAME.findall(diagnostic.details[-MAX_DETAILS_LENGTH:])
                actual = " ".join([*names[-1:], compute_short_digest(message)])
                return FailureIdentity("error", self.read_line(diagnostic.location), None, actual)
            case OutputMismatch():
                text_pairs = [
                    [text and text.rstrip("\r\n") for text in texts] for _, *texts in diagnostic.differences
                ]
                expected_text = "\n".join(expected or "" for expected, _ in text_pairs)
                return FailureIdentity(diagnostic.kind, expected_text, None, compute_short_digest(text_pairs))
            case StaleProse():  # Its `actual` is a suggestion, which depends on this machine's last update.
                return FailureIdentity(diagnostic.kind, diagnostic.text, diagnostic.old_value)
            case UnreadBlock(span=span):
                body = self.read_source(diagnostic.location.path)[span.start : span.stop]
                return FailureIdentity("unread", diagnostic.text, body.replace("\r\n", "\n"))
        kind = {FileMismatch: "file", MissingGolden: "missing"}.get(type(diagnostic), "other")
        return FailureIdentity(kind, "", None, compute_short_digest(diagnostic.hint))

    def read_line(self, location: Location) -> str:
        line = location.line
        return "".join(self.read_lines(location.path)[line - 1 : line]) if line else ""

    def mask_output(self, text: str, masks: Sequence[re.Pattern[str]] = ()) -> str:
        text = mask_text(text, masks).replace(self.root, "\0book")
        if len(home := os.path.expanduser("~")) > 1:
            text = re.sub(rf"(?<![\w.]){re.escape(home)}\b", "\0home", text)
        return mask_text(text, VOLATILE_MASKS)


class RunFingerprinter(Fingerprinter):
    """Adds what only a run shows: the code of a step, and its whole expected and actual output."""

    def __init__(self, chapter: Chapter, document: Document, comparison: Comparison) -> None:
        super().__init__(chapter.root, chapter.expected_path)
        self.chapter = chapter
        self.document = document
        self.comparison = comparison
        self.results: dict[int, SnapshotResult] = {}  # by the id of the diagnostic

    @cached_property
    def expected_by_step(self) -> dict[int, list[Any]]:
        outputs: dict[int, list[Any]] = {}
        for snapshot in self.document.stored_snapshots:
            outputs.setdefault(snapshot.step_index, []).append(snapshot.expected)
        return outputs

    def describe_failure(self, diagnostic: Diagnostic) -> FailureIdentity:
        failure = super().describe_failure(diagnostic)
        if isinstance(diagnostic, ChapterError):
            return self.describe_error(diagnostic, failure)
        if not (result := self.results.get(id(diagnostic))):
            return failure
        snapshot = result.snapshot
        code = self.get_code(*snapshot.earlier_steps, snapshot.step_index)
        return FailureIdentity(
            failure.kind, code, snapshot.expected, compute_short_digest(self.mask_actual(result))
        )

    def describe_error(self, error: ChapterError, failure: FailureIdentity) -> FailureIdentity:
        index, run = error.step_index, self.comparison.run
        if self.document.program.steps:
            expected = self.expected_by_step.get(index)
        else:
            expected = [snapshot.expected for snapshot in self.document.snapshots]
        failure = failure._replace(code=self.get_code(index), expected=expected)
        result = run.results[index if error.is_in_step else -1]
        if error.is_in_step and (exception := result.end.exception):
            name = ".".join(filter(None, [exception.module, exception.name]))
            failure = failure._replace(kind="exception", actual=name or failure.actual)
        # Nothing else compares the output before an error. Before a timeout it depends on the machine.
        if not result.stdout or TIMEOUT_PREFIX in error.message:
            return failure
        digest = compute_short_digest(self.mask_output(result.stdout, self.chapter.varies))
        return failure._replace(actual=f"{failure.actual} {digest}")

    def get_code(self, *step_indexes: int) -> str:
        chapter, steps = self.chapter, self.document.program.steps
        if steps:
            return "\n".join(steps[index].source for index in step_indexes if index != NO_STEP)
        if FORMATS[chapter.kind].is_file:
            return self.read_source(chapter.source)
        return self.mask_output(" ".join([os.path.basename(chapter.source), *chapter.args]))

    def mask_actual(self, result: SnapshotResult) -> object:
        snapshot, actual = result
        figure = self.comparison.figures.get(id(snapshot))
        # Pixels depend on the renderer, and what is plotted does not.
        if figure and (contents := {record.content for record in figure.drawn_records if record.content}):
            return sorted(contents)
        if isinstance(actual, bytes):
            return decode(actual)
        return self.mask_output(actual, list_masks(self.chapter, snapshot))

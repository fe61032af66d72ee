"""What a check can find. Each kind of finding is one class, and each report handles all of them."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, NamedTuple

from geomcli.core.errors import FileError
from geomcli.core.model import NO_STEP


class Location(NamedTuple):
    path: str
    line: int | None = None
    cell: int = 0  # its number in a notebook, from 1


class LineDifference(NamedTuple):
    """One line, with its line ending. A side is None if it has no such line."""

    line: int
    expected: str | None
    actual: str | None


class ImagePair(NamedTuple):
    """The stored and the drawn form of a figure. A side is None if it has no such image."""

    media_type: str
    expected: bytes | None
    actual: bytes | None


class Fingerprint(NamedTuple):
    """Identifies a failure in the baseline."""

    document: str
    kind: str
    code: str  # its start, for the reader
    digest: str  # of the code and the expected output
    actual: str  # a digest of the output, or the exception's type


class Baseline(NamedTuple):
    entries: Mapping[Fingerprint, int]
    accepts_all: bool = False  # while `geomcli baseline` records them


@dataclass(frozen=True)
class Diagnostic:
    location: Location
    _: KW_ONLY
    hint: str = ""  # the likely cause or the remedy
    is_fixable: bool = False  # by `update`
    fingerprint: Fingerprint | None = field(default=None, compare=False)  # only if there is a baseline
    is_known: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class ChapterError(Diagnostic):
    """The chapter crashed, or a file could not be read or written. `location.path` may be empty."""

    message: str
    details: str = ""  # a traceback, or the end of standard error
    is_in_step: bool = False  # Later steps ran, and may have failed as a consequence.
    step_index: int = NO_STEP  # of the step that raised or did not finish
    is_supplement: bool = False  # It only adds details to the run's other errors.


@dataclass(frozen=True)
class OutputMismatch(Diagnostic):
    """An output differs from the stored one or, if it is unstable, from that of another run."""

    differences: tuple[LineDifference, ...]  # the first of them
    difference_count: int
    kind: Literal["output", "file", "figure", "listing", "reference", "unstable"] = "output"
    varies_suggestion: str = ""  # a line for chapters.toml
    needs_review: bool = False  # `update` stores it only through `review` or `--force`
    images: tuple[ImagePair, ...] = ()


class MissingGolden(Diagnostic):
    pass


class FileMismatch(Diagnostic):
    """A difference in a declared file as a whole, which `hint` describes."""


@dataclass(frozen=True)
class UnreadBlock(Diagnostic):
    """Text that looks like an output, but belongs to no step."""

    text: str
    span: range = range(0)  # the offsets of a fence's body


@dataclass(frozen=True)
class StaleProse(Diagnostic):
    kind: Literal["quotation", "citation"]
    text: str
    actual: str | None  # what the chapter prints in its place
    old_value: str = ""  # the printed number that a citation stood for
    is_guess: bool = False  # `actual` is not certain
    is_bound: bool = False  # The lock has the line that it stood for.


class OutdatedLock(Diagnostic):
    """Something that `geomcli lock` resolves, and `hint` describes."""


class Unchecked(NamedTuple):
    """Something that was not compared. It does not fail the check."""

    location: Location
    reason: str


class ComparedItem(NamedTuple):
    """An output, figure, citation or quotation that was compared, whether or not it matched."""

    location: Location
    description: str


def convert_file_error(error: FileError) -> ChapterError:
    return ChapterError(Location(error.path, error.line), error.reason)

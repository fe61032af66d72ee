"""What parsing a chapter produces, whatever its format."""

from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple

from geomcli.core.diagnostics import Diagnostic, ImagePair, Location, OutputMismatch, Unchecked, UnreadBlock
from geomcli.core.edits import Change
from geomcli.core.masks import Masks
from geomcli.core.model import Program, RunResult, StepResult
from geomcli.core.source_text import SourceFile, blank_out

TEXT_MEDIA_TYPE = "text/plain"
JSON_MEDIA_TYPE = "application/json"
IMAGE_MEDIA_TYPES = "image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml", "application/pdf"
NOT_AN_OUTPUT = "the fence differs from the preceding cell's output; label it `output` to compare it"


@dataclass(frozen=True)
class Snapshot[Content = str]:
    """One expected output. A format implements `render_changes`, and overrides other methods as needed."""

    description: ClassVar[str] = "output"  # in the list of what was compared
    default_masks: ClassVar[Masks] = ()  # what may vary even if `varies` does not list it
    is_hand_editable: ClassVar[bool] = False  # An author may have written or annotated the stored text.

    file: SourceFile
    step_index: int  # of the result that it is compared with
    line: int
    expected: Content | None  # in the form that `extract_actual` returns; None if it does not exist yet
    earlier_steps: tuple[int, ...] = field(default=(), kw_only=True)  # whose output precedes that result's

    @property
    def media_type(self) -> str:
        """Selects the comparator."""
        return TEXT_MEDIA_TYPE

    @property
    def has_content(self) -> bool:
        """Whether a match counts as having compared something."""
        return True

    def read_actual(self, run: RunResult) -> Content:
        """Return what `run` gives for this snapshot."""
        result = run.results[self.step_index]
        if self.earlier_steps:
            parts = [*(run.results[index] for index in self.earlier_steps), result]
            pieces = tuple(piece for part in parts for piece in part.pieces)
            result = StepResult("".join(part.stdout for part in parts), result.end, pieces)
        return self.extract_actual(result)

    def extract_actual(self, result: StepResult) -> Content:
        """Return the step's output, in the form that is compared."""
        raise NotImplementedError

    def matches(self, expected: Content, actual: Content) -> bool:
        """Return whether two outputs that are not identical count as equal."""
        return False

    def get_line(self, row: int) -> int:
        """Return the file's line number for a zero-based row of `expected`."""
        return self.line + row

    def refine_mismatch(self, mismatch: OutputMismatch, actual: Content) -> Sequence[Diagnostic]:
        """Return the diagnostics to report in place of `mismatch`."""
        return [mismatch]

    def list_image_pairs(self, expected: Content, actual: Content, result: StepResult) -> Sequence[ImagePair]:
        """Return the images that a report shows with a mismatch."""
        return []

    def list_optional_blocks(self) -> Sequence[UnreadBlock]:
        """Return the parts that `refine_mismatch` reports as unread if the others match the whole output."""
        return []

    def get_unfixable_reason(self, actual: Content, result: StepResult) -> str:
        """Return why `actual` cannot be stored, or ""."""
        return ""

    def get_review_reason(self, actual: Content, result: StepResult) -> str:
        """Return why `actual` is stored only with the author's approval, or ""."""
        return ""

    def render_changes(self, actual: Content, result: StepResult) -> Sequence[Change]:
        """Return the changes that store `actual`."""
        raise NotImplementedError

    def render_refresh(self, result: StepResult) -> Sequence[Change]:
        """Return changes to the parts that are not compared. They accompany an update of another snapshot."""
        return []

    def list_warnings(self, result: StepResult) -> list[str]:
        """Return a message for each part that an update has to leave unchanged."""
        return []


@dataclass(frozen=True)
class MediaSnapshot[Content](Snapshot[Content]):
    """A snapshot that may have any media type."""

    content_type: str

    @property
    def media_type(self) -> str:
        return self.content_type


class FigureSnapshot(MediaSnapshot[bytes]):
    """An image, or the JSON of a chart. Prose cannot cite it."""

    description = "figure"

    def get_line(self, row: int) -> int:
        return self.line

    def refine_mismatch(self, mismatch: OutputMismatch, actual: bytes) -> Sequence[Diagnostic]:
        return [replace(mismatch, kind="figure")]

    def list_image_pairs(self, expected: bytes, actual: bytes, result: StepResult) -> Sequence[ImagePair]:
        is_image = self.content_type in IMAGE_MEDIA_TYPES
        return [ImagePair(self.content_type, expected or None, actual or None)] if is_image else []


class ProseView(NamedTuple):
    """A document with its code and outputs blanked out, so that each character keeps its offset."""

    view: str
    step_starts: Sequence[int] = ()  # the offset of each step
    marked_starts: Container[int] = ()  # the offsets of the lines that a mark protects


class Candidate(NamedTuple):
    """A block that is an output only if a run or the lock confirms it. Until then it is prose."""

    snapshot: Snapshot
    line: int
    span: range  # the offsets of its body
    cell_entry: Unchecked | None  # lists its cell, which has no other output


class Document(NamedTuple):
    program: Program
    snapshots: tuple[Snapshot, ...]
    unread: tuple[UnreadBlock, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    counts: Mapping[str, int] = MappingProxyType({})
    unfixable_reason: str = ""  # why `update` must not change the file at all
    exception_hints: Mapping[str, str] = MappingProxyType({})  # for an unexpected exception, by step style
    get_prose_view: Callable[[], ProseView] | None = None  # None if the source is not a document
    figures: tuple[FigureSnapshot, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    first_steps: Mapping[int, int] = MappingProxyType({})  # for each later step of a cell that has several

    @property
    def possible_snapshots(self) -> tuple[Snapshot, ...]:
        return *self.snapshots, *(candidate.snapshot for candidate in self.candidates)

    @property
    def stored_snapshots(self) -> tuple[Snapshot[Any], ...]:
        return *self.snapshots, *self.figures

    def find_compared_cells(self) -> set[int]:
        """Return the first step of each cell that has a snapshot."""
        return {self.first_steps.get(s.step_index, s.step_index) for s in self.snapshots}

    def resolve_candidates(self, is_output: Callable[[Snapshot], bool]) -> Document:
        """Return the document with each candidate either as a snapshot or listed as unchecked."""
        if not self.candidates:
            return self
        outputs = [candidate for candidate in self.candidates if is_output(candidate.snapshot)]
        others = (
            Unchecked(Location(snapshot.file.path, line), NOT_AN_OUTPUT)
            for snapshot, line, *_ in self.candidates
            if not is_output(snapshot)
        )
        snapshots = [*self.snapshots, *(output.snapshot for output in outputs)]
        resolved = self._replace(
            snapshots=tuple(sorted(snapshots, key=lambda s: s.step_index)), candidates=()
        )
        confirmed_cells = resolved.find_compared_cells() - self.find_compared_cells()
        counts = Counter(self.counts)
        counts.update(compared_cells=len(confirmed_cells), unchecked_cells=-len(confirmed_cells))
        obsolete = {output.cell_entry for output in outputs}
        unchecked = [*(item for item in self.unchecked if item not in obsolete), *others]
        return resolved._replace(
            counts=counts,
            unchecked=tuple(sorted(unchecked, key=lambda item: item.location)),
            get_prose_view=partial(self.hide_outputs, outputs),
        )

    def hide_outputs(self, outputs: Sequence[Candidate]) -> ProseView:
        assert self.get_prose_view
        prose = self.get_prose_view()
        parts: list[str] = []
        offset = 0
        for _, _, span, _ in outputs:
            parts += prose.view[offset : span.start], blank_out(prose.view[span.start : span.stop])
            offset = span.stop
        return prose._replace(view="".join([*parts, prose.view[offset:]]))

    def list_quotable_blocks(self) -> list[UnreadBlock]:
        """Return the blocks that look like outputs, but may instead quote another chapter."""
        optional = (block for snapshot in self.snapshots for block in snapshot.list_optional_blocks())
        return [block for block in (*self.unread, *optional) if block.span]

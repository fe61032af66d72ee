"""The results of a chapter and of a command. Every report is generated from these records."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

from geomcli.core.diagnostics import (
    ChapterError,
    ComparedItem,
    Diagnostic,
    Fingerprint,
    MissingGolden,
    OutputMismatch,
    Unchecked,
)
from geomcli.core.errors import EXIT_ERROR, EXIT_MISMATCH, EXIT_SUCCESS

type FileChangeKind = Literal["created", "updated", "deleted"] | None


class FactorResult(NamedTuple):
    """What `audit` found for one factor."""

    status: Literal["same", "differs", "not-tried"]
    note: str = ""  # the variation that differed, or why none was tried


class ChapterResult(NamedTuple):
    name: str
    expected_path: str
    diagnostics: tuple[Diagnostic, ...] = ()
    known: tuple[Diagnostic, ...] = ()  # those that the baseline lists, which are not in `diagnostics`
    seconds: float = 0.0
    has_compared: bool = True
    counts: Mapping[str, int] = MappingProxyType({})
    compared: tuple[ComparedItem, ...] = ()  # only if a report lists it
    unchecked: tuple[Unchecked, ...] = ()
    written_paths: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    factors: Mapping[str, FactorResult] = MappingProxyType({})
    has_started: bool = False
    is_cached: bool = False  # It did not run, because its inputs are those of an earlier pass.
    fresh_reason: str | None = None
    python: str = ""  # empty if it is geomcli's own

    def select[T: Diagnostic](self, kind: type[T]) -> list[T]:
        return [diagnostic for diagnostic in self.diagnostics if isinstance(diagnostic, kind)]

    @property
    def errors(self) -> list[ChapterError]:
        return self.select(ChapterError)

    @property
    def unresolved(self) -> list[Diagnostic]:
        """The diagnostics that the command did not fix."""
        written = set(self.written_paths)
        return [item for item in self.diagnostics if not (item.is_fixable and item.location.path in written)]

    @property
    def is_golden_missing(self) -> bool:
        return bool(self.select(MissingGolden))

    @property
    def is_unstable(self) -> bool:
        return any(mismatch.kind == "unstable" for mismatch in self.select(OutputMismatch))

    @property
    def depends_on_factor(self) -> bool:
        """Whether an audit factor changed the output or made the chapter crash."""
        return any(factor.status == "differs" for factor in self.factors.values())

    @property
    def status(self) -> str:
        if self.errors and not self.depends_on_factor:
            return "error"
        if self.is_golden_missing:
            return "missing"
        if self.diagnostics:
            return "differs"
        if self.is_cached:
            return "cached"
        return "known" if self.known else "match"

    @property
    def exit_status(self) -> int:
        if self.status == "error":
            return EXIT_ERROR
        return EXIT_MISMATCH if self.unresolved else EXIT_SUCCESS


class Orphans(NamedTuple):
    remaining: tuple[str, ...] = ()
    pruned: tuple[str, ...] = ()
    is_searched: bool = False


class CommandResult(NamedTuple):
    command: str
    chapters: tuple[ChapterResult, ...]
    root: str = ""
    seconds: float = 0.0
    orphans: Orphans = Orphans()
    undeclared: tuple[str, ...] = ()  # files that a run modified or deleted without declaring them
    discarded: tuple[str, ...] = ()  # files that a run created without declaring them
    environments: Mapping[str, str] = MappingProxyType({})  # by the `python` of each failed chapter
    can_undo: bool = False
    lock_change: FileChangeKind = None
    baseline_change: FileChangeKind = None
    known_files: tuple[Fingerprint, ...] = ()  # the orphans and undeclared changes that the baseline lists
    obsolete_entry_count: int = 0  # of the baseline's entries that no longer fail
    varying_entry_count: int = 0  # of the recorded outputs that differ between two runs

    @property
    def known_count(self) -> int:
        return len(self.known_files) + sum(len(chapter.known) for chapter in self.chapters)

    def get_environment(self, chapter: ChapterResult) -> str:
        return self.environments.get(chapter.python, "") if chapter.exit_status else ""

    def sum_counts(self, name: str) -> int:
        return sum(chapter.counts.get(name, 0) for chapter in self.chapters)

    @property
    def compared_nothing(self) -> bool:
        return not any(
            chapter.has_compared or chapter.exit_status or chapter.known for chapter in self.chapters
        )

    @property
    def failing_orphans(self) -> tuple[str, ...]:
        return self.orphans.remaining if self.command == "verify" else ()

    @property
    def exit_status(self) -> int:
        has_failed = self.compared_nothing or self.failing_orphans or self.undeclared
        own_status = EXIT_MISMATCH if has_failed else EXIT_SUCCESS
        return max(own_status, *(chapter.exit_status for chapter in self.chapters))

"""Which outputs and bound lines each text is checked against."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from geomcli.core.lock import BindingKey, Lock
from geomcli.core.model import OutputChange
from geomcli.pipeline.prose.texts import TextLibrary
from geomcli.prose.bindings import (
    BoundLine,
    BoundValue,
    ValueIndex,
    is_quotation,
    list_bound_lines,
    list_bound_values,
)
from geomcli.prose.numbers import Spelling
from geomcli.prose.outputs import ChapterOutput
from geomcli.prose.records import parse_words


class LockIndex:
    def __init__(self, lock: Lock, library: TextLibrary) -> None:
        self.lock = lock
        self.chapter_names = library.chapters.keys()
        self.by_chapter: defaultdict[str, list[BoundLine]] = defaultdict(list)
        self.by_text: defaultdict[str, list[BoundLine]] = defaultdict(list)
        self.orphans: list[BoundLine] = []  # Their chapter is gone, or renamed.
        self.moved_values = {value for name, value in lock.bindings if name not in library.names}
        for key, binding in lock.bindings.items():
            for name, lines in binding.lines.items():
                bound_lines = list_bound_lines(key, name, lines)
                self.by_chapter[name] += bound_lines
                self.by_text[key[0]] += bound_lines
                if name not in library.chapters:
                    self.orphans += bound_lines

    @cached_property
    def all_values(self) -> ValueIndex:
        bound_lines = (bound for lines in self.by_chapter.values() for bound in lines)
        return ValueIndex(value for bound in bound_lines for value in list_bound_values(bound, (), True))

    def is_bound(self, key: BindingKey) -> bool:
        """Return whether the lock has this value for this text, or for a text that no longer exists."""
        return key in self.lock.bindings or key[1] in self.moved_values


class ScopeKey(NamedTuple):
    listing_names: tuple[str, ...]  # the chapters that list the text
    owner_name: str | None  # the chapter whose own prose it is
    foreign_lines: tuple[BoundLine, ...]  # bound in this text, to a chapter that it no longer belongs to


class Scope:
    """Texts with equal keys share a scope."""

    def __init__(self, key: ScopeKey, index: LockIndex, get_output: Callable[[str], ChapterOutput]) -> None:
        self.index = index
        self.get_output = get_output
        self.foreign_lines = key.foreign_lines
        self.listing_outputs = {get_output(name): None for name in key.listing_names}
        self.own_output = get_output(key.owner_name) if key.owner_name else None
        self.outputs = tuple(dict.fromkeys(filter(None, [self.own_output, *self.listing_outputs])))
        self.outputs_by_name = {output.name: output for output in self.outputs}

    def is_ignored(self, key: BindingKey, is_stale: bool) -> bool:
        """If a merge left both `ignore` and lines in a binding, a stale line wins."""
        binding = self.index.lock.bindings.get(key)
        return bool(binding and binding.is_ignored and not (is_stale and binding.lines))

    def get_binding_status(self, key: BindingKey) -> Literal["valid", "unbound"]:
        binding = self.index.lock.bindings.get(key)
        return "valid" if binding and binding.lines.keys() & self.outputs_by_name.keys() else "unbound"

    def list_changed_lines(self, output: ChapterOutput) -> list[BoundLine]:
        bound_lines = self.index.by_chapter.get(output.name, ())
        return [bound for bound in bound_lines if output.records.line_counts[bound.line] < bound.copy_count]

    def list_successor_outputs(self, bound: BoundLine) -> tuple[ChapterOutput, ...]:
        """Return the outputs that may be a renamed chapter's: those that the binding does not name."""
        named = self.index.lock.bindings[bound.key].lines
        return tuple(output for output in self.outputs if output.name not in named) or self.outputs

    @cached_property
    def changed_values(self) -> ValueIndex:
        sources = [
            *((bound, (output,)) for output in self.outputs for bound in self.list_changed_lines(output)),
            *((bound, self.list_successor_outputs(bound)) for bound in self.foreign_lines),
        ]
        return ValueIndex(value for source in sources for value in list_bound_values(*source, False))

    def find_broken_values(self, spelling: Spelling) -> list[BoundValue]:
        """Return the values of these chapters' bound lines that `spelling` cites, and that no longer hold."""
        return [
            value
            for value, reading in self.changed_values.find_cited(spelling)
            if not value.is_satisfied(reading)
        ]

    def find_moved_values(self, spelling: Spelling) -> Iterator[BoundValue]:
        """Yield those of other chapters that hold neither there nor here: their sentence may have moved."""
        for value, reading in self.index.all_values.find_cited(spelling):
            name = value.bound.chapter_name
            if name not in self.outputs_by_name:
                original_outputs = (self.get_output(name),) if name in self.index.chapter_names else ()
                if not value._replace(outputs=(*original_outputs, *self.outputs)).is_satisfied(reading):
                    yield value._replace(outputs=self.outputs)

    def choose_output(self, line: str, outputs: Sequence[ChapterOutput]) -> ChapterOutput:
        """Return the output that most likely printed the bound `line`."""
        words = parse_words(line)
        return next((output for output in outputs if words in output.records.lines_by_words), outputs[0])

    @cached_property
    def removed_quotations(self) -> dict[tuple[str, str], int]:
        """The number of bound copies of each quoted line that is no longer printed, by chapter and line."""
        outputs = tuple(self.listing_outputs)
        candidates = [
            *((bound, (output,)) for output in outputs for bound in self.list_changed_lines(output)),
            *((bound, outputs) for bound in (*self.foreign_lines, *self.index.orphans)),
        ]
        return {
            (self.choose_output(bound.line, candidate_outputs).name, bound.line): bound.copy_count
            for bound, candidate_outputs in candidates
            if is_quotation(bound)
            and not any(
                output.records.contains_line(bound.line, bound.copy_count) for output in candidate_outputs
            )
            # The change that is being made now is visible in the output's own old lines.
            and not any(
                output.is_changed and bound.line in output.old_rows_by_line for output in candidate_outputs
            )
        }

    @cached_property
    def quotable_outputs(self) -> list[ChapterOutput]:
        """The listing chapters' outputs, and for each an output that has only its removed lines."""
        removed: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
        for name, line in self.removed_quotations:
            removed[name].append((line, 0))
        return [
            *self.listing_outputs,
            *(ChapterOutput(name, OutputChange(tuple(lines), ())) for name, lines in removed.items()),
        ]

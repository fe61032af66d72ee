"""The contents of geomcli.lock."""

from collections import Counter
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

type BoundLines = Mapping[
    str, tuple[str, ...]
]  # by chapter name; a line is repeated as often as it is printed
type BindingKey = tuple[str, str]  # a text's path relative to the book, and the cited or quoted value


class Binding(NamedTuple):
    """Ties a citation or quotation to the output lines that print it."""

    lines: BoundLines = MappingProxyType({})
    is_ignored: bool = False
    # A branch that repeats a value changes this, so a merge cannot silently prune the binding.
    mention_count: int = 1

    def merge(self, other: Binding) -> Binding:
        lines = merge_multisets(self.lines, other.lines)
        return Binding(
            lines, self.is_ignored or other.is_ignored, max(self.mention_count, other.mention_count)
        )


class FigureRecord(NamedTuple):
    """What matplotlib drew to produce an image. All fields but `renderer` are digests, empty if unknown."""

    image: str
    renderer: str  # the library's version and the platform
    content: str  # what is plotted
    state: str  # everything that decides the pixels


class DrawingRecord(NamedTuple):
    """The digests of what a runner's figures were last drawn from."""

    output: str
    params: str
    files: Mapping[str, str]  # the files that it opened, and the stored figures


class SourceBinding(NamedTuple):
    """Binds a listing or a line reference to a source file."""

    source: str  # relative to the book
    digest: str = ""  # of the referenced lines
    first_line: str = ""  # of the referenced lines
    extra_count: int = 0  # of the document's references to those lines, beyond the first
    is_repeated: bool = False  # The source has those lines more than once.
    is_whole: bool = False  # The listing shows the whole file.
    is_ignored: bool = False

    def merge(self, other: SourceBinding) -> SourceBinding:
        """If the digests differ, the result matches no lines, so the author is asked."""
        return self._replace(
            digest=self.digest if self.digest == other.digest else "conflict",
            extra_count=min(self.extra_count, other.extra_count),
            is_repeated=self.is_repeated or other.is_repeated,
            is_whole=self.is_whole and other.is_whole,
            is_ignored=self.is_ignored and other.is_ignored,
        )


class Lock(NamedTuple):
    bindings: Mapping[BindingKey, Binding] = MappingProxyType({})
    # For each document, the digests of the stored outputs that its code is known to have printed.
    outputs: Mapping[str, tuple[str, ...]] = MappingProxyType({})
    figures: Mapping[str, tuple[FigureRecord, ...]] = MappingProxyType({})  # by figure or notebook
    drawings: Mapping[str, DrawingRecord] = MappingProxyType({})  # by chapter name
    # By document, and by a listing's digest or a reference such as "a.py:4-6".
    sources: Mapping[BindingKey, SourceBinding] = MappingProxyType({})

    def add_bindings(self, additions: Iterable[tuple[BindingKey, Binding]]) -> Lock:
        bindings = dict(self.bindings)
        for key, binding in additions:
            bindings[key] = bindings[key].merge(binding) if key in bindings else binding
        return self._replace(bindings=bindings)

    def merge(self, other: Lock) -> Lock:
        """Return the union. Of two drawing records it keeps one, and `verify` fails if that is outdated."""
        return Lock(
            self.add_bindings(other.bindings.items()).bindings,
            merge_multisets(self.outputs, other.outputs),
            merge_multisets(self.figures, other.figures),
            {**other.drawings, **self.drawings},
            {
                key: binding.merge(self.sources.get(key, binding))
                for key, binding in {**self.sources, **other.sources}.items()
            },
        )


EMPTY_LOCK = Lock()


def overlay_locks(locks: Iterable[Lock]) -> Lock:
    """Return a lock with the last entry for each key."""
    tables: list[dict[Any, Any]] = [{} for _ in Lock._fields]
    for lock in locks:
        for table, entries in zip(tables, lock._asdict().values(), strict=True):
            table.update(entries)
    return Lock(*tables)


def merge_multisets[T](
    first: Mapping[str, tuple[T, ...]], second: Mapping[str, tuple[T, ...]]
) -> Mapping[str, tuple[T, ...]]:
    return {
        key: tuple((Counter(first.get(key, ())) | Counter(second.get(key, ()))).elements())
        for key in {**first, **second}
    }

"""A usage is one listing or line reference. The lock's `sources` are derived from the usages."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from geomcli.core.diagnostics import LineDifference, Location
from geomcli.core.edits import Edit
from geomcli.core.lock import BindingKey, SourceBinding

type Entry = tuple[BindingKey, SourceBinding]


class Fix(NamedTuple):
    edits: tuple[Edit, ...]
    entry: Entry  # for the lock, once the edits are applied
    is_certain: bool  # `update` applies it without asking.


class Usage(NamedTuple):
    kind: Literal["listing", "reference"]
    location: Location
    # "unbound" is valid, but the lock must record it. "unchecked" has its reason in `message`.
    status: Literal["valid", "unbound", "stale", "unchecked"]
    message: str
    entry: Entry | None = None  # for the lock, while the document stays as it is
    kept_entry: Entry | None = None  # for the lock, if the author keeps a stale usage
    differences: tuple[LineDifference, ...] = ()
    fix: Fix | None = None


class BindingIndex:
    def __init__(self, bindings: Mapping[BindingKey, SourceBinding]) -> None:
        self.bindings = bindings

    @cached_property
    def bindings_by_value(self) -> dict[str, SourceBinding]:
        return {value: binding for (_, value), binding in self.bindings.items() if not binding.is_ignored}

    @cached_property
    def document_names(self) -> set[str]:
        return {name for name, _ in self.bindings}

    @cached_property
    def sources_by_reference(self) -> dict[BindingKey, list[str]]:
        """The bound sources, by document and by a reference without its directories."""
        sources: dict[BindingKey, list[str]] = {}
        for (name, value), binding in self.bindings.items():
            sources.setdefault((name, value.rpartition("/")[2]), []).append(binding.source)
        return sources

    def list_bound_sources(self, document_name: str, written_name: str, range_suffix: str) -> list[str]:
        """Return the sources of the document's bound references that `written_name` may stand for."""
        key = document_name, written_name.rpartition("/")[2] + range_suffix
        suffix = f"/{written_name.lstrip('./')}"
        return [name for name in self.sources_by_reference.get(key, ()) if f"/{name}".endswith(suffix)]

    def find_binding(self, key: BindingKey) -> SourceBinding | None:
        """Fall back to another document's binding, so that moved text and a renamed file stay bound."""
        return self.bindings.get(key) or self.bindings_by_value.get(key[1])


def merge_entries(entries: Iterable[Entry | None]) -> dict[BindingKey, SourceBinding]:
    bindings: dict[BindingKey, SourceBinding] = {}
    for key, binding in filter(None, entries):
        bindings[key] = binding.merge(bindings.get(key, binding))
    return bindings


def demote_ambiguous_fixes(usages: Sequence[Usage]) -> list[Usage]:
    """If the document already has the result of a fix, the author has been updating that source by hand."""
    valid_keys = {usage.entry[0] for usage in usages if usage.entry and usage.status != "stale"}
    edited = {(u.kind, u.fix.entry[1].source) for u in usages if u.fix and u.fix.entry[0] in valid_keys}
    return [
        usage._replace(fix=usage.fix._replace(is_certain=False))
        if usage.fix and (usage.kind, usage.fix.entry[1].source) in edited
        else usage
        for usage in usages
    ]

"""Writes the fixes of listings and line references, in one transaction with their bindings."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Mapping, Sequence

from geomcli.core.edits import Edit, apply_edits
from geomcli.core.errors import FileError
from geomcli.core.lock import BindingKey, SourceBinding
from geomcli.core.source_text import SourceFile
from geomcli.pipeline.lock_store import LockStore
from geomcli.pipeline.sources.checker import CheckedDocument
from geomcli.pipeline.sources.usage import Usage, merge_entries
from geomcli.storage.backups import Backup
from geomcli.storage.transaction import commit_changes
lazy from geomcli.formats.code_blocks import read_code_blocks

UNREPRESENTABLE = "would not parse the same with its new listings, and was not changed"


def rebind_documents(
    old: Mapping[BindingKey, SourceBinding],
    documents: Iterable[CheckedDocument],
    fixed: Container[int] = (),
    kept: Container[int] = (),
) -> dict[BindingKey, SourceBinding]:
    """Replace the bindings of `documents`. `fixed` and `kept` have the ids of usages."""
    readable = [document for document in documents if not document.error]
    names = {document.name for document in readable}
    return {key: binding for key, binding in old.items() if key[0] not in names} | merge_entries(
        usage.fix.entry
        if usage.fix and id(usage) in fixed
        else usage.kept_entry
        if id(usage) in kept
        else usage.entry
        for document in readable
        for usage in document.usages
    )


def write_fixes(
    store: LockStore,
    backup: Backup,
    documents: Sequence[CheckedDocument],
    fixed: Sequence[Usage],
    kept: Sequence[Usage] = (),
) -> None:
    edits_by_path: dict[str, list[Edit]] = {}
    for usage in fixed:
        edits_by_path.setdefault(usage.location.path, []).extend(usage.fix.edits if usage.fix else ())
    for edits in edits_by_path.values():
        validate_blocks(edits)
    sources = rebind_documents(store.lock.sources, documents, set(map(id, fixed)), set(map(id, kept)))
    lock_changes = store.plan_changes(store.lock._replace(sources=sources))
    commit_changes(
        store.root, [*(edit for edits in edits_by_path.values() for edit in edits), *lock_changes], backup
    )
    store.reload()


def validate_blocks(edits: Sequence[Edit]) -> None:
    """Raise FileError if `edits` would add or remove a block, or change one that they do not overlap."""
    file, ends = edits[0].file, sorted(edit.end for edit in edits)
    starts = sorted(edit.start for edit in edits)
    old, new = read_code_blocks(file), read_code_blocks(SourceFile(file.path, apply_edits(edits)))
    is_valid = len(old) == len(new) and all(
        before.texts == after.texts
        or bisect_right(starts, before.span.stop) > bisect_left(ends, before.span.start)
        for before, after in zip(old, new, strict=True)
    )
    if not is_valid:
        raise FileError(file.path, UNREPRESENTABLE)

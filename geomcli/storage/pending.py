"""What `update` leaves in `.geomcli/pending/` for `review`."""

from collections.abc import Mapping
from typing import NamedTuple

from geomcli.core.model import RunResult, StepResult
from geomcli.storage.records import RecordStore
from geomcli.storage.workspace.tree import TreeState

PENDING_DIRECTORY = "pending"


class PendingOutputs(NamedTuple):
    """A confirmed run with outputs that `update` did not store."""

    run: RunResult
    snapshot_indexes: frozenset[int]
    input_states: TreeState  # of the book's other files that the run read
    document_digest: str | None = None


def save_successors(root: str, chapter_name: str, successors: Mapping[str, tuple[str, bool]]) -> None:
    """Store, for each stale bound line, the line that replaced it and whether that is certain."""
    RecordStore(root, PENDING_DIRECTORY).save_record(
        chapter_name, "lines", {line: tuple(new) for line, new in successors.items()}
    )


def load_successors(root: str, chapter_name: str) -> dict[str, tuple[str, bool]]:
    return RecordStore(root, PENDING_DIRECTORY).load_record(chapter_name, "lines") or {}


def save_pending_outputs(root: str, chapter_name: str, pending: PendingOutputs | None) -> None:
    value = pending and (tuple(map(tuple, pending.run.results)), *pending[1:])
    RecordStore(root, PENDING_DIRECTORY).save_record(chapter_name, "outputs", value)


def load_pending_outputs(root: str, chapter_name: str) -> PendingOutputs | None:
    if not (value := RecordStore(root, PENDING_DIRECTORY).load_record(chapter_name, "outputs")):
        return None
    results = tuple(StepResult(*fields) for fields in value[0])
    return PendingOutputs(RunResult(results, "", None), *value[1:])

"""The one rule for when `update` may replace an output that an author could have written."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from geomcli.core.document import Document, Snapshot
from geomcli.core.lock import Lock
from geomcli.core.model import Chapter, RunResult, StepResult
from geomcli.core.paths import make_relative
from geomcli.pipeline.comparison import Comparison, SnapshotResult
from geomcli.pipeline.output_records import NUMBER, compute_output_digest, count_records

# Group 1 is empty for a number. A run of one symbol is one token, so that `...` is not three full stops.
TOKEN = re.compile(rf"{NUMBER}|([^\W\d]+|(\S)\2*)")
MAY_BE_HAND_WRITTEN = "The new output does not keep all of the stored text, which may be hand-written."


def preserves_text(old: str, new: str) -> bool:
    """Return whether each line of `old` is, in order, within a line of `new`, apart from its numbers."""
    new_lines = map(list_tokens, new.split("\n"))
    return all(
        any(preserves_line(tokens, new_tokens) for new_tokens in new_lines)
        for tokens in map(list_tokens, old.split("\n"))
        if tokens
    )


def list_tokens(line: str) -> list[str]:
    return [token for token, _ in TOKEN.findall(line)]


def preserves_line(old: list[str], new: list[str]) -> bool:
    """A line without words, such as `42` or `...`, would be found in almost any sentence by chance."""
    if not any(map(str.isalpha, old)) and new[:1] != old[:1]:
        return False
    remaining = iter(new)
    return all(token in remaining for token in old)


class OverwritePolicy:
    def __init__(self, chapter: Chapter, document: Document, lock: Lock, is_forced: bool = False) -> None:
        self.snapshots = [snapshot for snapshot in document.possible_snapshots if snapshot.is_hand_editable]
        self.candidate_ids = {id(candidate.snapshot) for candidate in document.candidates}
        self.lock_key = make_relative(chapter.expected_path, chapter.root)
        self.recorded = count_records(chapter, lock)
        self.is_forced = is_forced

    @cached_property
    def stored_counts(self) -> Counter[str | None]:
        return Counter(snapshot.expected for snapshot in self.snapshots)

    def get_review_reason(self, snapshot: Snapshot[Any], actual: Any, result: StepResult) -> str:
        """Return why the author must approve before `actual` replaces the stored output, or ""."""
        if self.is_forced:
            return ""
        if (reason := snapshot.get_review_reason(actual, result)) or not snapshot.is_hand_editable:
            return reason
        stored = snapshot.expected or ""
        # If the document has more copies of a text than the code printed, any of them may be the author's.
        is_recorded = self.recorded[compute_output_digest(stored)] >= self.stored_counts[stored]
        return "" if is_recorded or preserves_text(stored, actual) else MAY_BE_HAND_WRITTEN

    def list_digests(self, comparison: Comparison, accepted: Sequence[SnapshotResult]) -> tuple[str, ...]:
        """Return the document's records for the lock, once `accepted` is stored."""
        printed = dict(list_exact_matches(comparison.results, comparison.run))
        # A candidate that matches through `varies` needs a record too, or a changed word would pass.
        printed |= {
            id(snapshot): actual
            for snapshot, actual in comparison.results
            if id(snapshot) in self.candidate_ids and actual == snapshot.expected
        }
        printed |= {id(snapshot): actual for snapshot, actual in accepted}
        texts = [printed.get(id(snapshot), snapshot.expected) for snapshot in self.snapshots]
        verified_texts = [printed.get(id(snapshot)) for snapshot in self.snapshots]
        all_counts, verified_counts = (
            Counter(map(compute_output_digest, filter(None, side))) for side in (texts, verified_texts)
        )
        replaced = Counter(
            compute_output_digest(s.expected) for s, _ in accepted if s.is_hand_editable and s.expected
        )
        return tuple(sorted((verified_counts | (all_counts & (self.recorded - replaced))).elements()))


def list_exact_matches(results: Sequence[SnapshotResult], run: RunResult) -> Iterator[tuple[int, str]]:
    """An output that matches only through an ellipsis or `varies` is not what the code printed."""
    for snapshot, _ in results:
        if snapshot.is_hand_editable and snapshot.read_actual(run) == snapshot.expected:
            yield id(snapshot), snapshot.expected

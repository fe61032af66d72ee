"""The lock's records of printed outputs, and the rule for when a candidate block is an output."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from geomcli.core.digests import compute_digest
from geomcli.core.document import Document, Snapshot
from geomcli.core.lock import Lock
from geomcli.core.model import Chapter
from geomcli.core.paths import make_relative
from geomcli.core.source_text import encode

DIGEST_LENGTH = 12
NUMBER = r"0x[\da-fA-F]+|[-+−]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d*(?!\.))?(?:[eE][-+]?\d+)?"


def compute_output_digest(text: str) -> str:
    return f"{compute_digest(encode(text)):.{DIGEST_LENGTH}}"


def count_records(chapter: Chapter, lock: Lock) -> Counter[str]:
    """Return how many of the document's stored outputs the code printed, by digest."""
    return Counter(lock.outputs.get(make_relative(chapter.expected_path, chapter.root), ()))


def resolve_from_lock(chapter: Chapter, document: Document, lock: Lock) -> Document:
    """Resolve the candidates without a run, as the prose check must: `geomcli lock` runs no code."""
    records = count_records(chapter, lock)
    return document.resolve_candidates(
        lambda snapshot: compute_output_digest(snapshot.expected or "") in records
    )


def mask_numbers(text: str) -> list[str]:
    """Return the text between the numbers, without the padding that depends on their width."""
    return [part.strip(" ") for part in re.split(NUMBER, text)]


def find_rejected_candidates(
    document: Document, results: Sequence[tuple[Snapshot[Any], Any]], records: Counter[str]
) -> set[int]:
    """Return the ids of the snapshots that differ in more than numbers, and that no record accounts for."""
    candidate_ids = {id(candidate.snapshot) for candidate in document.candidates}
    # An output that still matches accounts for one record of its text.
    unused_records = records - Counter(
        compute_output_digest(actual) for s, actual in results if s.is_hand_editable and actual == s.expected
    )

    def is_output(expected: str | None, actual: str) -> bool:
        if not expected:
            return False
        return compute_output_digest(expected) in unused_records or mask_numbers(expected) == mask_numbers(
            actual
        )

    return {id(s) for s, actual in results if id(s) in candidate_ids and not is_output(s.expected, actual)}

"""Steps that a run skipped, through a condition, `pytest.skip()` or `unittest.SkipTest`."""

from collections import Counter

from geomcli.core.document import Document
from geomcli.core.model import RunResult
from geomcli.worker.protocol import PRELUDE_STYLES


def get_skip_reasons(document: Document, run: RunResult) -> dict[int, str]:
    """Return the reason for each skipped step, by step index."""
    ends = [result.end for result in run.results[:-1]]
    reasons = [end.skip_reason for end in ends]
    if ends and not ends[-1].is_local_skip:
        reasons += reasons[-1:] * (len(document.program.steps) - len(reasons))
    return {index: reason for index, reason in enumerate(reasons) if reason}


def count_cells(document: Document, run: RunResult) -> dict[str, int]:
    """Return `document.counts`, with the steps that `run` skipped moved to `skipped_cells`."""
    counts = Counter(document.counts)
    compared_steps = document.find_compared_cells()
    for index in get_skip_reasons(document, run):
        if document.program.steps[index].style not in PRELUDE_STYLES and index not in document.first_steps:
            counts["compared_cells" if index in compared_steps else "unchecked_cells"] -= 1
            counts["skipped_cells"] += 1
    return counts

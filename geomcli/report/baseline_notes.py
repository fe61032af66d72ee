"""What `geomcli baseline` says about the entries that an author should not keep."""

import re

from geomcli.core.diagnostics import ChapterError
from geomcli.core.results import CommandResult
from geomcli.report.text import Row, format_count

MISSING_PATTERNS = {
    "modules": re.compile(r"ModuleNotFoundError: No module named '(\w{1,60})"),
    "programs": re.compile(r"([\w.+-]{1,60}): command not found"),
}
MAX_LISTED_NAMES = 10
UNRECORDED = "An interpreter or command that cannot start is never recorded. Install it, or pass --skip."


def format_baseline_notes(result: CommandResult) -> list[Row]:
    notes = [UNRECORDED] if any(chapter.errors for chapter in result.chapters) else []
    details = [
        item.details
        for chapter in result.chapters
        for item in chapter.known
        if isinstance(item, ChapterError)
    ]
    for kind, pattern in MISSING_PATTERNS.items():
        if names := sorted({name for text in details for name in pattern.findall(text)}):
            listed = ", ".join(names[:MAX_LISTED_NAMES]) + (", ..." if names[MAX_LISTED_NAMES:] else "")
            notes.append(
                f"Missing {kind}: {listed}. If the book needs them, install them and run baseline again."
            )
    if count := result.varying_entry_count:
        subject = f"{format_count(count, 'failure')} {'varies' if count == 1 else 'vary'}"
        notes.append(f"{subject} between runs, so any result is accepted there. Use `varies` to narrow that.")
    return [[(note, "note")] for note in notes]

"""Formats the result of `init`: the chapters, the skipped paths and the next commands."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from geomcli.core.file_names import CONFIG_NAME, GOLDEN_DIRECTORY
from geomcli.core.paths import format_path
from geomcli.report.text import Row, format_count

MAX_LISTED_PATHS = 12  # on each line
PROPOSAL_SUBJECTS = {"shell": "shell transcripts", "sources": "listings that name a file"}


def format_paths(paths: Sequence[str]) -> str:
    rest = f" and {len(paths) - MAX_LISTED_PATHS:,} more" if len(paths) > MAX_LISTED_PATHS else ""
    return ", ".join(map(format_path, paths[:MAX_LISTED_PATHS])) + rest


def format_init_result(
    chapter_counts: Counter[str],
    skipped_paths: Mapping[str, Sequence[str]],
    proposed_keys: Collection[str],
    adopted_paths: Sequence[str],
    golden_count: int,
) -> list[Row]:
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in chapter_counts.items())
    lines = [f"Wrote {CONFIG_NAME} with {format_count(chapter_counts.total(), 'chapter')}: {kinds}."]
    if adopted_paths:
        lines.append(
            f"Adopted {format_count(len(adopted_paths), 'stored output')}: {format_paths(adopted_paths)}"
        )
    lines += [f"Skipped ({reason}): {format_paths(paths)}" for reason, paths in skipped_paths.items()]
    lines += [
        f"To check the {subject}, uncomment `{key}` in {CONFIG_NAME}."
        for key, subject in PROPOSAL_SUBJECTS.items()
        if key in proposed_keys
    ]
    if golden_count:
        lines.append(
            f"{GOLDEN_DIRECTORY}/ already has {format_count(golden_count, 'file')}, which update may replace."
        )
    lines += [
        f"Read {CONFIG_NAME} first, since both of these run your code:",
        "  geomcli baseline        record the current failures",
        "  geomcli verify --all    fail on any new one",
    ]
    return [[(line, "message")] for line in lines]

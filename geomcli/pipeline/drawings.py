"""A runner's `drawing.py` runs only when the lock shows that its figures may be outdated."""

import os
from collections.abc import Iterable, Mapping
from types import MappingProxyType

from geomcli.config.discovery import is_packaged_book
from geomcli.core.diagnostics import LineDifference, Location, OutputMismatch
from geomcli.core.document import FigureSnapshot
from geomcli.core.lock import DrawingRecord, Lock
from geomcli.core.model import Chapter
from geomcli.core.paths import (
    PACKAGE_DIRECTORY,
    format_path,
    join_path,
    make_relative,
)
from geomcli.core.patterns import expand_patterns
from geomcli.core.source_text import encode
from geomcli.pipeline.comparison import Comparison
from geomcli.storage.run_logs import compute_portable_digest
from geomcli.storage.state import read_if_exists
from geomcli.storage.workspace.workspace import Workspace


def has_drawing_module(chapter: Chapter) -> bool:
    """Return whether the chapter is a runner with `drawing.py`."""
    if chapter.kind != "runner" or not chapter.figures:
        return False
    package = chapter.source.partition(":")[0].split(".")
    directories = chapter.root, os.path.dirname(PACKAGE_DIRECTORY)
    return any(os.path.isfile(os.path.join(directory, *package, "drawing.py")) for directory in directories)


def uses_drawing_record(chapter: Chapter) -> bool:
    """Return whether the figures are checked against `Lock.drawings`."""
    return chapter.compares_figures and has_drawing_module(chapter) and not is_packaged_book(chapter.root)


def create_drawing_record(
    workspace: Workspace,
    chapter: Chapter,
    comparison: Comparison,
    input_names: Iterable[str],
    new_images: Mapping[str, bytes | None] = MappingProxyType({}),
) -> DrawingRecord:
    """Inputs are read from the workspace, where an earlier chapter may have written them."""
    paths = {name: workspace.get_workspace_path(join_path(chapter.root, name)) for name in input_names}
    # matplotlib would read this file if it existed.
    rc_path = join_path(chapter.cwd, "matplotlibrc")
    paths[make_relative(rc_path, chapter.root)] = rc_path
    paths |= {
        make_relative(path, chapter.root): path
        for path in (*expand_patterns(chapter.root, chapter.figures), *new_images)
    }
    contents = {
        name: new_images.get(path) or read_if_exists(path)
        for name, path in paths.items()
        if path in new_images or os.path.isfile(path)
    }
    outputs = [
        compute_portable_digest(encode(actual) if isinstance(actual, str) else actual)
        for snapshot, actual in comparison.results
        if not isinstance(snapshot, FigureSnapshot)
    ]
    settings = chapter.source, sorted(chapter.params.items()), sorted(chapter.env.items())
    return DrawingRecord(
        compute_portable_digest(" ".join(outputs).encode()),
        compute_portable_digest(ascii(settings).encode()),
        {name: compute_portable_digest(content or b"") for name, content in contents.items()},
    )


def explain_outdated_drawing(
    workspace: Workspace, chapter: Chapter, comparison: Comparison, lock: Lock
) -> str:
    """Return why the figures must be redrawn, or ""."""
    if not (old := lock.drawings.get(chapter.name)):
        return "The lock has no record of the chapter's figures."
    new = create_drawing_record(workspace, chapter, comparison, old.files)
    changed = sorted(name for name in {*old.files, *new.files} if old.files.get(name) != new.files.get(name))
    causes = [format_path(join_path(chapter.root, name)) for name in changed]
    causes += ["`params` or `env`"] if old.params != new.params else []
    causes += ["the output"] if old.output != new.output else []
    return f"The chapter's figures were drawn before {causes[0]} changed." if causes else ""


def check_drawing(
    workspace: Workspace, chapter: Chapter, comparison: Comparison, lock: Lock
) -> list[OutputMismatch]:
    """Return one mismatch for all of the chapter's figures, located at the first."""
    reason = explain_outdated_drawing(workspace, chapter, comparison, lock)
    return [
        OutputMismatch(
            Location(path), (LineDifference(1, None, None),), 1, "figure", hint=reason, is_fixable=True
        )
        for path in expand_patterns(chapter.root, chapter.figures)[:1]
        if reason
    ]

"""The checks of a chapter's figures that no snapshot covers."""

from collections.abc import Sequence

from geomcli.config.discovery import is_packaged_book
from geomcli.core.diagnostics import Diagnostic, FileMismatch, Location, Unchecked
from geomcli.core.model import Chapter
from geomcli.core.patterns import expand_patterns
from geomcli.pipeline.comparison import Comparison
from geomcli.pipeline.context import RunContext
from geomcli.pipeline.coverage import BLOCKED_REASON, Coverage
from geomcli.pipeline.declared_files import list_missing_figures
from geomcli.pipeline.drawings import check_drawing, uses_drawing_record
from geomcli.pipeline.findings import mark_known

MISSING_FIGURE = "This figure is missing."


def check_figures(
    context: RunContext, chapter: Chapter, comparison: Comparison, reported: Sequence[Diagnostic]
) -> Sequence[Diagnostic]:
    """Report the missing figures that are not in `reported` or, if there is none, an outdated drawing."""
    if comparison.errors or is_packaged_book(chapter.root):
        return ()
    reported_paths = {diagnostic.location.path for diagnostic in reported}
    diagnostics: Sequence[Diagnostic] = [
        FileMismatch(Location(path), hint=MISSING_FIGURE, is_fixable=True)
        for path in list_missing_figures(chapter)
        if path not in reported_paths
    ]
    if uses_drawing_record(chapter) and not diagnostics:
        diagnostics = check_drawing(context.workspace, chapter, comparison, comparison.lock)
    return mark_known(context, chapter, diagnostics)


def exclude_undrawn(coverage: Coverage, chapter: Chapter) -> Coverage:
    """`verify` does not run `drawing.py`, so without a current record it cannot check the figures."""
    locations = [Location(path) for path in expand_patterns(chapter.root, chapter.figures)]
    return coverage._replace(
        counts={name: count for name, count in coverage.counts.items() if name != "figures"},
        compared=tuple(item for item in coverage.compared if item.location not in locations),
        unchecked=(*coverage.unchecked, *(Unchecked(location, BLOCKED_REASON) for location in locations)),
    )

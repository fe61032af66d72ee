"""Collects what `verify` reports for one compared run."""

from itertools import chain

from geomcli.core.diagnostics import Diagnostic, OutputMismatch
from geomcli.core.document import Document
from geomcli.core.lock import Lock
from geomcli.core.model import Chapter
from geomcli.core.source_text import SourceFile
from geomcli.formats import FORMATS
from geomcli.pipeline.comparison import Comparison
from geomcli.pipeline.context import RunContext
from geomcli.pipeline.drawings import uses_drawing_record
from geomcli.pipeline.figure_checks import check_figures, exclude_undrawn
from geomcli.pipeline.findings import (
    Findings,
    diagnose_comparison,
)
from geomcli.pipeline.output_records import resolve_from_lock
from geomcli.pipeline.overwrite import OverwritePolicy
from geomcli.pipeline.prose.phase import get_output_change
lazy from geomcli.compare.instability import add_varies_suggestion, explain_instability


def diagnose_chapter(
    context: RunContext,
    chapter: Chapter,
    file: SourceFile,
    document: Document,
    comparison: Comparison,
    lock: Lock,
) -> Findings:
    policy = OverwritePolicy(chapter, document, lock)
    diagnosis = diagnose_comparison(context, chapter, document, comparison, policy)
    errors, by_index, others, coverage = diagnosis
    mismatches = (suggest_varies_for_timing(mismatch, comparison) for mismatch in chain(*by_index.values()))
    diagnostics = *errors, *mismatches, *others
    if not all(error.is_known for error in errors):
        return Findings(chapter, diagnostics, coverage)
    figure_diagnostics = check_figures(context, chapter, comparison, diagnostics)
    diagnostics += tuple(figure_diagnostics)
    if any(item.is_known for item in (*errors, *figure_diagnostics)) and uses_drawing_record(chapter):
        coverage = exclude_undrawn(coverage, chapter)
    changed = [comparison.results[index] for index in sorted(by_index.keys() - diagnosis.known_indexes)]
    output_change = get_output_change(
        chapter, resolve_from_lock(chapter, document, lock), comparison, changed
    )
    parsed_source = (file, document) if FORMATS[chapter.kind].has_prose else None
    return Findings(chapter, diagnostics, coverage, output_change, parsed_source)


def suggest_varies_for_timing(diagnostic: Diagnostic, comparison: Comparison) -> Diagnostic:
    """One run cannot show instability, but a single line with a timing or an address suggests it."""
    match diagnostic:
        case OutputMismatch(difference_count=1, is_fixable=True, images=()) if explain_instability(
            diagnostic
        ):
            return add_varies_suggestion([diagnostic], comparison.actual_texts)[0]
    return diagnostic

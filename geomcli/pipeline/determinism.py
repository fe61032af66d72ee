"""`update` stores only what a second run confirms. If the runs disagree, this finds the likely cause."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from geomcli.compare.instability import RANDOMNESS_HINT, add_varies_suggestion, explain_instability
from geomcli.core.diagnostics import Diagnostic
from geomcli.core.document import Document
from geomcli.core.model import Chapter
from geomcli.core.paths import format_path
from geomcli.pipeline.comparison import Comparison, diff_runs
from geomcli.pipeline.context import RunContext

MAX_LISTED_FILES = 3
FRESH_START_HINT = "Two fresh runs agree with each other, but not with a warm start. Pass --fresh."
UNDECLARED_FILE_HINT = (
    "The second run may have found a file that the first one created ({})."
    " List it under `writes`, or make the chapter delete it."
)


def check_determinism(
    context: RunContext,
    chapter: Chapter,
    document: Document,
    first: Comparison,
    execute: Callable[[str | None], Comparison],
) -> Sequence[Diagnostic]:
    """Return no diagnostics if a second run confirms `first`. `execute` takes the reason to start fresh."""

    def is_reproduced(comparison: Comparison, fresh_reason: str | None) -> bool:
        again = execute(fresh_reason)
        return not again.errors and not diff_runs(chapter, document, comparison, again)

    second = execute("it confirms the first run")
    if second.errors:
        error, *others = second.errors
        hint = explain_undeclared_files(context, document) or error.hint
        return [replace(error, message=f"on a second run: {error.message}", hint=hint), *others]
    mismatches = diff_runs(chapter, document, first, second, context.settings.max_differences)
    if not mismatches:
        return second.files.diagnostics
    if not explain_instability(mismatches[0]) and is_reproduced(
        second, "it is rerun to explain a difference"
    ):
        is_due_to_warm_start = first.run.fresh_reason is None and is_reproduced(first, None)
        if hint := FRESH_START_HINT if is_due_to_warm_start else explain_undeclared_files(context, document):
            return [replace(mismatch, hint=hint) for mismatch in mismatches]
    explained = [replace(m, hint=explain_instability(m) or RANDOMNESS_HINT) for m in mismatches]
    return add_varies_suggestion(explained, first.actual_texts)


def explain_undeclared_files(context: RunContext, document: Document) -> str:
    if document.program.has_commands:  # Each of its runs starts in a clean workspace.
        return ""
    workspace = context.workspace
    created = workspace.find_changes(includes_directories=True).created
    names = [format_path(path) for path in created if not workspace.is_declared(path)]
    return UNDECLARED_FILE_HINT.format(", ".join(names[:MAX_LISTED_FILES])) if names else ""

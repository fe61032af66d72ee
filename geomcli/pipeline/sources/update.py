"""The part of `update` that rewrites listings and renumbers line references."""

from collections.abc import Sequence

from geomcli.core.diagnostics import Diagnostic, convert_file_error
from geomcli.core.errors import FileError
from geomcli.core.model import Chapter
from geomcli.pipeline.prose.phase import ProsePhase
from geomcli.pipeline.sources.findings import diagnose_usage
from geomcli.pipeline.sources.rewrite import write_fixes
from geomcli.storage.backups import Backup
from geomcli.storage.state import acquire_book_mutex


def apply_certain_fixes(
    phase: ProsePhase, backup: Backup, chapters: Sequence[Chapter], includes_texts: bool
) -> dict[str, list[Diagnostic]]:
    """Return, by chapter name, a diagnostic for each fix that was written, or the error that prevented it."""
    diagnostics: dict[str, list[Diagnostic]] = {}
    with acquire_book_mutex(phase.book.root):
        phase.store.reload()
        documents = list(
            phase.source_checker.check_documents(chapters, phase.store.lock.sources, includes_texts)
        )
        fixed = [
            (document.chapter_name, usage)
            for document in documents
            for usage in document.usages
            if usage.fix and usage.fix.is_certain
        ]
        try:
            if fixed:
                write_fixes(phase.store, backup, documents, [usage for _, usage in fixed])
        except FileError as error:
            return {name: [convert_file_error(error)] for name, _ in fixed}
    for name, usage in fixed:
        diagnostics.setdefault(name, []).append(diagnose_usage(usage))
    return diagnostics

"""The apply phase: writes plans, with the quotations and bindings that go with them, in one transaction."""

from typing import NamedTuple

from geomcli.core.diagnostics import Diagnostic, convert_file_error
from geomcli.core.digests import compute_digest
from geomcli.core.edits import Change, apply_edits, select_edits
from geomcli.core.errors import FileError
from geomcli.core.source_text import encode
from geomcli.pipeline.findings import ProseFindings, index_output_changes
from geomcli.pipeline.plan import UpdatePlan
from geomcli.pipeline.prose.phase import ProsePhase, has_prose
from geomcli.storage.backups import Backup
from geomcli.storage.pending import PendingOutputs, save_pending_outputs, save_successors
from geomcli.storage.state import acquire_book_mutex
from geomcli.storage.transaction import commit_changes, recover_transaction
lazy from geomcli.pipeline.prose.diagnostics import MentionReporter
lazy from geomcli.prose.mentions import build_bindings
lazy from geomcli.prose.suggestions import Successors


class AppliedPlan(NamedTuple):
    plan: UpdatePlan  # cancelled, if a file could not be read or written
    written_paths: tuple[str, ...]
    rewritten: tuple[Diagnostic, ...]  # the quotations


class ProsePlan(NamedTuple):
    lock_changes: list[Change]
    findings: dict[str, ProseFindings]  # by chapter name
    successors: dict[str, Successors]


def apply_update_plans(phase: ProsePhase, backup: Backup, plans: list[UpdatePlan]) -> list[AppliedPlan]:
    """A chapter with an unreadable text or an unwritable file is left out."""
    root = phase.book.root
    # Another update must not change the texts between reading and writing them.
    with acquire_book_mutex(root):
        recover_transaction(root)
        while True:
            prose = plan_prose(phase, plans)
            findings = [prose.findings.get(plan.chapter.name, ProseFindings()) for plan in plans]
            if any(own.has_failed for own in findings):
                plans = [
                    plan.cancel(*own.diagnostics) if own.has_failed else plan
                    for plan, own in zip(plans, findings, strict=True)
                ]
                continue
            changes = [[*plan.changes, *own.changes] for plan, own in zip(plans, findings, strict=True)]
            all_changes = [change for own in changes for change in own]
            try:
                commit_changes(root, [*all_changes, *prose.lock_changes], backup)
                break
            except FileError as error:
                plans = cancel_affected_plans(plans, changes, error)
        for name in prose.findings:
            save_successors(root, name, prose.successors.get(name, {}))
        for plan in plans:
            save_pending_outputs(root, plan.chapter.name, create_pending_outputs(plan, all_changes))
    return [
        AppliedPlan(
            plan,
            tuple(dict.fromkeys(change.path for change in own_changes)),
            tuple(diagnostic for diagnostic in own.diagnostics if diagnostic.is_fixable),
        )
        for plan, own_changes, own in zip(plans, changes, findings, strict=True)
    ]


def plan_prose(phase: ProsePhase, plans: list[UpdatePlan]) -> ProsePlan:
    """Bind the prose to the outputs that are about to be replaced, and plan the rewriting of quotations."""
    changes = index_output_changes(plan.findings for plan in plans)
    chapters = [plan.chapter for plan in plans if plan.changes and has_prose(plan.chapter)]
    if not chapters:
        return ProsePlan([], {}, {})
    store = phase.store
    store.reload()
    bindings = build_bindings(phase.create_checker(chapters).list_mentions())
    has_new_bindings = store.add_bindings(bindings)
    checker = phase.create_checker(chapters, changes)
    findings = MentionReporter(checker).report_chapters(list(checker.list_mentions()))
    lock_changes = store.plan_changes(store.lock) if has_new_bindings or store.list_diagnostics() else []
    return ProsePlan(lock_changes, findings, dict(checker.successors))


def create_pending_outputs(plan: UpdatePlan, changes: list[Change]) -> PendingOutputs | None:
    if not plan.pending or not plan.findings.parsed_source:
        return None
    file = plan.findings.parsed_source[0]
    edits = select_edits(changes, file.path)
    return plan.pending._replace(
        document_digest=compute_digest(encode(apply_edits(edits)) if edits else file.content)
    )


def cancel_affected_plans(
    plans: list[UpdatePlan], changes: list[list[Change]], error: FileError
) -> list[UpdatePlan]:
    """Cancel the plans that change `error.path` or, if none does, all that change anything."""
    affected = [any(change.path == error.path for change in own) for own in changes]
    if not any(affected):
        affected = list(map(bool, changes))
    if not any(affected):
        raise error
    diagnostic = convert_file_error(error)
    return [
        plan.cancel(diagnostic) if is_affected else plan
        for plan, is_affected in zip(plans, affected, strict=True)
    ]

"""`review`: what there is to ask, and how the answers are stored. It runs no code."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from geomcli.core.diagnostics import Diagnostic, OutputMismatch, convert_file_error
from geomcli.core.digests import compute_digest
from geomcli.core.edits import Edit
from geomcli.core.errors import FileError
from geomcli.core.lock import Lock
from geomcli.core.model import Chapter
from geomcli.core.paths import join_path
from geomcli.formats import parse_document, read_expected_file
from geomcli.pipeline.apply import apply_update_plans
from geomcli.pipeline.comparison import SnapshotResult, compare_run, create_mismatch
from geomcli.pipeline.findings import Findings
from geomcli.pipeline.lock import build_lock, refresh_lock
from geomcli.pipeline.overwrite import OverwritePolicy
from geomcli.pipeline.plan import UpdatePlan, render_changes
from geomcli.pipeline.prose.diagnostics import MentionReporter
from geomcli.pipeline.prose.phase import ProsePhase, get_output_change
from geomcli.prose.mentions import Mention
from geomcli.prose.numbers import parse_spelling
from geomcli.storage.backups import Backup
from geomcli.storage.pending import PendingOutputs, save_pending_outputs
from geomcli.storage.transaction import commit_changes
from geomcli.storage.workspace.tree import read_state


class OutputReview:
    """The outputs of one chapter that `update` left."""

    def __init__(self, chapter: Chapter, pending: PendingOutputs, lock: Lock) -> None:
        self.chapter = chapter
        self.pending = pending
        self.lock = lock
        self.file = read_expected_file(chapter)
        self.changed_path = next(self.list_changed_paths(), "")  # Its change makes the outputs obsolete.
        self.results: dict[int, SnapshotResult] = {}  # by snapshot index
        if not self.changed_path:
            self.document = parse_document(chapter, self.file)
            self.comparison = compare_run(chapter, self.document, pending.run, lock=lock)
            changed = {id(result.snapshot): result for result in self.comparison.changed}
            for index, snapshot in enumerate(self.document.possible_snapshots):
                if index in pending.snapshot_indexes and id(snapshot) in changed:
                    self.results[index] = changed[id(snapshot)]

    def list_changed_paths(self) -> Iterator[str]:
        if compute_digest(self.file.content) != self.pending.document_digest:
            yield self.file.path
        for name, state in sorted(self.pending.input_states.items()):
            if read_state(path := join_path(self.chapter.root, name)) != state:
                yield path

    def describe_output(self, index: int) -> OutputMismatch:
        snapshot, actual = self.results[index]
        return create_mismatch(
            self.chapter, self.document, self.pending.run, snapshot, snapshot.expected, actual, None
        )

    def create_plan(self, indexes: Sequence[int]) -> UpdatePlan:
        """Return the plan that stores the outputs at `indexes`, as `update` would."""
        chapter, document, comparison = self.chapter, self.document, self.comparison
        accepted = [self.results[index] for index in indexes]
        try:
            if path := next(self.list_changed_paths(), ""):
                raise FileError(path, "was changed during the review. Run `geomcli update` first.")
            changes, *_ = render_changes(chapter, document, comparison, accepted)
        except FileError as error:  # The other chapters' answers must still be stored.
            return UpdatePlan(Findings(chapter, (convert_file_error(error),)))
        resolved = comparison.resolve_candidates(document)
        output_change = get_output_change(chapter, resolved, comparison, accepted)
        remaining = frozenset(self.results.keys() - set(indexes))
        policy = OverwritePolicy(chapter, document, self.lock)
        return UpdatePlan(
            Findings(chapter, (), None, output_change, (self.file, resolved)),
            tuple(changes),
            records=Lock(outputs={policy.lock_key: policy.list_digests(comparison, accepted)}),
            pending=self.pending._replace(snapshot_indexes=remaining) if remaining else None,
        )


def store_outputs(
    phase: ProsePhase, backup: Backup, accepted: Mapping[OutputReview, Sequence[int]]
) -> tuple[int, list[Diagnostic]]:
    """Return the count of stored outputs, and the errors. Refreshing the lock is slow, so it is done once."""
    plans = [review.create_plan(indexes) for review, indexes in accepted.items()]
    plans = [applied.plan for applied in apply_update_plans(phase, backup, plans)]
    refresh_lock(phase, backup, [plan.records for plan in plans])
    stored_count = 0
    for (review, indexes), plan in zip(accepted.items(), plans, strict=True):
        if plan.changes:
            stored_count += len(indexes)
        else:
            save_pending_outputs(review.chapter.root, review.chapter.name, review.pending)
    return stored_count, [error for plan in plans for error in plan.findings.diagnostics]


class Question(NamedTuple):
    """The failing mentions of one value."""

    mentions: list[Mention]
    edits: list[Edit]  # one for each mention, or none if any is uncertain


class ProseReview:
    def __init__(self, phase: ProsePhase) -> None:
        self.phase = phase
        phase.store.reload()
        self.checker = phase.create_checker(phase.book.chapters)
        self.mentions = list(self.checker.list_mentions())

    def list_questions(self) -> Iterator[Question]:
        reporter = MentionReporter(self.checker)
        failures = (
            mention
            for name, mentions in reporter.group_by_chapter(self.mentions).items()
            for mention in mentions
            if name not in self.checker.output_errors and reporter.is_failure(name, mention)
        )
        groups: dict[object, list[Mention]] = {}
        for mention in sorted(failures, key=lambda mention: (mention.key[0], mention.start)):
            value = mention.old_value or mention.key[1]
            spelling = parse_spelling(mention.key[1])
            # A short number may match by chance in one sentence and not in the next.
            location = (mention.key[0], mention.start) if spelling and not spelling.is_distinctive else None
            key = mention.chapter_names, mention.kind, value, mention.new_values, location
            groups.setdefault(key, []).append(mention)
        for group in groups.values():
            edits = [m.text.make_edit(m.start, m.end, m.replacement) for m in group if m.replacement]
            yield Question(group, certain if len(certain := list(filter(None, edits))) == len(group) else [])

    def store_answers(
        self, backup: Backup, edits: Sequence[Edit], kept: Sequence[Mention]
    ) -> tuple[int, list[Diagnostic]]:
        """Return the count of applied `edits`, and the remaining failures. Skip an unwritable text."""
        errors: list[Diagnostic] = []
        while edits or kept:
            try:
                self.commit_answers(backup, edits, kept)
                break
            except FileError as error:
                if all(edit.path != error.path for edit in edits):
                    raise
                errors.append(convert_file_error(error))
                edits = [edit for edit in edits if edit.path != error.path]
        return len(edits), [*errors, *refresh_lock(self.phase, backup)]

    def commit_answers(self, backup: Backup, edits: Sequence[Edit], kept: Sequence[Mention]) -> None:
        """Apply `edits`, and rebind or ignore the `kept` mentions."""
        store, kept_ids = self.phase.store, set(map(id, kept))
        rewritten = {(edit.path, edit.start) for edit in edits}
        mentions = [
            mention._replace(status="valid" if mention.printed_lines else "ignored", stale_lines=())
            if id(mention) in kept_ids
            else mention
            for mention in self.mentions
            if (mention.text.file.path, mention.start) not in rewritten
        ]
        lock = build_lock(store.lock, self.checker, mentions, {mention.key for mention in kept})
        commit_changes(store.root, [*edits, *store.plan_changes(lock)], backup)

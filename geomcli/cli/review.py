"""`geomcli review`: prompts for each output that `update` left, and then for each stale listing and value."""

import sys
from collections.abc import Sequence
from dataclasses import replace

from geomcli.cli.lock import get_exit_status
from geomcli.config.discovery import require_writable_book
from geomcli.core.diagnostics import ChapterError, Diagnostic, Location
from geomcli.core.edits import Edit
from geomcli.core.errors import EXIT_MISMATCH
from geomcli.core.model import Book
from geomcli.core.paths import format_path
from geomcli.pipeline.prose.phase import ProsePhase
from geomcli.pipeline.review import (
    OutputReview,
    ProseReview,
    Question,
    store_outputs,
)
from geomcli.pipeline.sources.findings import diagnose_usage
from geomcli.pipeline.sources.rewrite import write_fixes
from geomcli.pipeline.sources.usage import Usage
from geomcli.prose.mentions import Mention
from geomcli.prose.text import ProseText
from geomcli.report.diagnostics import format_diagnostic, format_message
from geomcli.report.review import Sentence, format_review_group
from geomcli.report.terminal import TerminalReporter
from geomcli.report.text import View, format_count, get_terminal_width, notify_user, write_rows
from geomcli.storage.backups import Backup
from geomcli.storage.pending import load_pending_outputs
from geomcli.storage.transaction import recover_transaction
lazy from geomcli.report.html.review import write_review_page

NOTHING_TO_REVIEW = "Nothing to review. Run `geomcli update` to check the outputs."
MANUAL_CHECK_MESSAGE = "Check shorter numbers in those sentences, and derived numbers, manually."
OUTDATED_OUTPUTS = "has changed since the outputs of {} were left for review. Run `geomcli update` first."
YES, KEEP, SKIP, QUIT = "y", "k", "s", "q"


class ReviewSession:
    """Each step stores its answers in a `finally` block, so Ctrl-C keeps those given so far."""

    def __init__(self, book: Book) -> None:
        self.phase = ProsePhase(book)
        self.backup = Backup(book.root)
        self.view = View(None, sys.stdout.encoding)
        self.has_quit = False
        self.question_count = self.rewritten_count = self.pending_output_count = 0
        self.diagnostics: list[Diagnostic] = []
        self.edits_by_row: dict[tuple[ProseText, int], list[Edit]] = {}

    def read_answer(self, prompt: str, choices: Sequence[str]) -> str:
        """End of input means QUIT. Return SKIP for QUIT and for an invalid answer."""
        print(f"{prompt}[s] skip, [q] quit: ", end="", flush=True)
        line = sys.stdin.buffer.readline()
        print(end="\n" if line and sys.stdin.isatty() else "\n\n")
        answer = line.decode(errors="replace").strip().lower() if line else QUIT
        self.has_quit = answer == QUIT
        if answer not in (*choices, SKIP, QUIT):
            write_rows(
                sys.stdout, [[("That is not one of the choices, so this value is skipped.", "note")], []]
            )
        return answer if answer in choices else SKIP

    def review_outputs(self) -> None:
        reviews = []
        for chapter in self.phase.book.chapters:
            if pending := load_pending_outputs(chapter.root, chapter.name):
                reviews.append(review := OutputReview(chapter, pending, self.phase.store.lock))
                if review.changed_path:
                    message = OUTDATED_OUTPUTS.format(chapter.name)
                    write_rows(sys.stdout, [format_message(Location(review.changed_path), message), []])
        outputs = [(review, index) for review in reviews for index in review.results]
        outdated_count = sum(
            len(review.pending.snapshot_indexes) for review in reviews if review.changed_path
        )
        self.question_count += len(outputs) + outdated_count
        accepted: dict[OutputReview, list[int]] = {}
        try:
            for position, (review, index) in enumerate(outputs, 1):
                if self.has_quit:
                    break
                if self.ask_about_output(f"{position}/{len(outputs)}", review, index) == YES:
                    accepted.setdefault(review, []).append(index)
        finally:
            stored_count, errors = store_outputs(self.phase, self.backup, accepted) if accepted else (0, [])
        self.diagnostics += errors
        self.rewritten_count += stored_count
        self.pending_output_count = len(outputs) + outdated_count - stored_count

    def ask_about_output(self, position: str, review: OutputReview, index: int) -> str:
        heading = f"({position}) output of {review.chapter.name}"
        mismatch = review.describe_output(index)
        write_rows(sys.stdout, [[(heading, "note")], *format_diagnostic(mismatch, self.view)])
        if mismatch.images:
            path = format_path(write_review_page(review.chapter.root, heading, mismatch))
            write_rows(sys.stdout, [[("  To see the images, open ", ""), (path, "location")]])
        return self.read_answer("[y] replace, ", [YES])

    def review_sources(self) -> None:
        phase = self.phase
        phase.store.reload()
        documents = list(phase.source_checker.check_documents(phase.book.chapters, phase.store.lock.sources))
        usages = [usage for document in documents for usage in document.usages if usage.status == "stale"]
        self.question_count += len(usages)
        answers: dict[str, list[Usage]] = {YES: [], KEEP: [], SKIP: []}
        try:
            for position, usage in enumerate(usages, 1):
                if self.has_quit:
                    break
                mismatch = replace(diagnose_usage(usage), hint=usage.message)
                heading = f"({position}/{len(usages)}) {usage.kind}"
                write_rows(sys.stdout, [[(heading, "note")], *format_diagnostic(mismatch, self.view)])
                prefix = "[y] rewrite, " if usage.fix else "Fix it manually afterwards, or: "
                choices = [YES, KEEP] if usage.fix else [KEEP]
                answers[self.read_answer(f"{prefix}[k] keep as it is, ", choices)].append(usage)
        finally:
            if answers[YES] or answers[KEEP]:
                write_fixes(phase.store, self.backup, documents, answers[YES], answers[KEEP])
        self.rewritten_count += len(answers[YES])

    def review_prose(self) -> None:
        review = ProseReview(self.phase)
        questions = list(review.list_questions())
        self.question_count += len(questions)
        edits: list[Edit] = []
        kept: list[Mention] = []
        try:
            for position, question in enumerate(questions, 1):
                if self.has_quit:
                    break
                answer = self.ask_question(f"{position}/{len(questions)}", question)
                edits += question.edits if answer == YES else []
                kept += question.mentions if answer == KEEP else []
        finally:
            applied_count, diagnostics = review.store_answers(self.backup, edits, kept)
        self.diagnostics += diagnostics
        self.rewritten_count += applied_count

    def ask_question(self, position: str, question: Question) -> str:
        mentions, edits = question
        rows = [(mention.text, mention.text.find_row(mention.start)) for mention in mentions]
        sentences = [
            Sentence(
                mention.text.file.path,
                mention.text.find_line_number(mention.start),
                *get_edited_context(mention, self.edits_by_row.get(row, [])),
                mention.source_text,
                mention.replacement if edits else None,
            )
            for mention, row in zip(mentions, rows, strict=True)
        ]
        first, columns = mentions[0], get_terminal_width(sys.stdout)
        old = first.old_value or first.key[1]
        write_rows(
            sys.stdout,
            format_review_group(position, old, first.new_values, bool(first.replacement), sentences, columns),
        )
        prefix = "[y] rewrite, " if edits else "Fix it manually afterwards, or: "
        answer = self.read_answer(f"{prefix}[k] keep as true, ", [YES, KEEP] if edits else [KEEP])
        if answer == YES:
            for row, edit in zip(rows, edits, strict=True):
                self.edits_by_row.setdefault(row, []).append(edit)
        return answer


def run_review_command(book: Book, book_arguments: Sequence[str] = ()) -> int:
    require_writable_book("review", book.root)
    for message in recover_transaction(book.root):
        notify_user(message)
    session = ReviewSession(book)
    session.review_outputs()
    session.review_sources()
    session.review_prose()
    errors = [item for item in dict.fromkeys(session.diagnostics) if isinstance(item, ChapterError)]
    unresolved_count = session.pending_output_count + sum(item not in errors for item in session.diagnostics)
    status = max(get_exit_status(session.diagnostics), EXIT_MISMATCH if unresolved_count else 0)
    rewritten = format_count(session.rewritten_count, "location")
    reminder = MANUAL_CHECK_MESSAGE if session.edits_by_row else ""
    totals = f"{rewritten} rewritten, {unresolved_count:,} left. {reminder}"
    reporter = TerminalReporter(sys.stdout, command_prefix=["geomcli", *book_arguments])
    rows = [row for error in errors for row in format_diagnostic(error, session.view)]
    rows += reporter.suggest_undo() if session.backup.has_replaced_files else []
    rows.append(
        [(totals.strip() if session.question_count else NOTHING_TO_REVIEW, "note" if status else "success")]
    )
    write_rows(sys.stdout, rows)
    return status


def get_edited_context(mention: Mention, edits: list[Edit]) -> tuple[str, str]:
    """Return the sentence's text before and after `mention`, with `edits` applied."""

    def apply_contained_edits(part: str, offset: int) -> str:
        contained = [edit for edit in edits if offset <= edit.start and edit.end <= offset + len(part)]
        for edit in sorted(contained, key=lambda edit: edit.start, reverse=True):
            part = part[: edit.start - offset] + edit.text + part[edit.end - offset :]
        return part

    before, after = mention.text.get_sentence_context(mention.start, mention.end)
    return apply_contained_edits(before, mention.start - len(before)), apply_contained_edits(
        after, mention.end
    )

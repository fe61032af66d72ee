"""A book whose commands run in the test process, with a stub instead of the Python executor."""

import io
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

from conftest import Book

from geomcli.cli.review import run_review_command
from geomcli.config.loader import load_book
from geomcli.core.diagnostics import ChapterError, MissingGolden
from geomcli.core.model import RunResult, StepResult
from geomcli.pipeline.context import Settings, open_context, open_runtime
from geomcli.pipeline.lock import refresh_lock
from geomcli.pipeline.prose.phase import ProsePhase
from geomcli.pipeline.update import update_book
from geomcli.pipeline.verify import verify_book
from geomcli.storage.backups import Backup


class StubBook(Book):
    """`programs` maps a chapter's name to its output, its RunResult, or a function that returns either."""

    def __init__(self, root):
        super().__init__(root)
        self.programs = {}
        self.executed_names = []
        self.workspace = None  # the current workspace as a Book, for programs that access files

    def execute(self, chapter, _, fresh_reason):
        self.executed_names.append(chapter.name)
        output = self.programs[chapter.name]
        output = output(fresh_reason) if callable(output) else output
        if isinstance(output, RunResult):
            return output
        return RunResult((StepResult(output or ""),), "", None, fresh_reason)

    def load_config(self):
        return load_book(str(self.root / "chapters.toml"), sys.executable)

    def run_phases(self, run_command, names, settings, *arguments):
        book = self.load_config()
        chapters = [chapter for chapter in book.chapters if chapter.name in names or not names]
        with open_runtime(book.root) as runtime:
            self.workspace = Book(Path(runtime.workspace.root))
            runtime.executors.execute = self.execute
            runtime.executors.query_interpreter = lambda *_: "[]"
            with open_context(book, runtime, Settings(**settings), print) as context:
                return list(run_command(context, chapters, *arguments))

    def verify_in_process(self, *names, **settings):
        """Verify the chapters in `names`, or all if it is empty, and return their ChapterResults."""
        return self.run_phases(verify_book, names, settings)

    def update_in_process(self, *names, **settings):
        """Update the chapters in `names`, or all if it is empty, and return their ChapterResults."""
        return self.run_phases(update_book, names, settings, Backup(str(self.root)))

    def run_lock(self):
        return refresh_lock(ProsePhase(self.load_config()), Backup(str(self.root)))

    def review_in_process(self, stdin_text):
        """Run `review` with the answers in `stdin_text`, and return its exit status and stdout."""
        with (
            mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin_text.encode()))),
            redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as stdout,
        ):
            status = run_review_command(self.load_config())
        stdout.seek(0)
        return status, stdout.read()


def list_mismatches(result):
    return [item for item in result.diagnostics if not isinstance(item, ChapterError | MissingGolden)]

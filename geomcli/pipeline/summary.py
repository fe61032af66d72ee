"""The checks of a whole command, after its chapters have finished."""

import sys
from collections.abc import Sequence
from itertools import filterfalse

from geomcli.config.ownership import find_orphans
from geomcli.core import limits
from geomcli.core.edits import FileChange
from geomcli.core.model import Book
from geomcli.core.results import ChapterResult, Orphans
from geomcli.core.source_text import read_bytes
from geomcli.pipeline.context import RunContext
from geomcli.storage.backups import Backup
from geomcli.storage.transaction import commit_changes
from geomcli.storage.workspace.workspace import Workspace, WorkspaceChanges


def find_undeclared_changes(workspace: Workspace) -> WorkspaceChanges:
    """A file that a `.gitignore` covers may be modified, since it is not part of the book."""
    created, modified = workspace.find_changes()
    return WorkspaceChanges(
        (*filterfalse(workspace.is_recorded_output, created), *workspace.export_outside_files()),
        tuple(filterfalse(workspace.is_ignored, filterfalse(workspace.is_recorded_output, modified))),
    )


def list_modified_inputs(workspace: Workspace) -> list[str]:
    """Return the changed files that no chapter declares. Other chapters may still be running."""
    modified = workspace.find_changes().modified
    return [path for path in modified if not workspace.is_declared(path) and not workspace.is_ignored(path)]


def describe_environments(context: RunContext, results: Sequence[ChapterResult]) -> dict[str, str]:
    """Return a description of each interpreter under which a chapter failed."""
    chapters = {chapter.python: chapter for chapter in context.book.chapters}
    pythons = {result.python for result in results if result.exit_status}
    return {
        p: context.executors.query_interpreter(chapters[p or sys.executable], "interpreter_info")
        for p in pythons
    }


def prune_orphans(book: Book, backup: Backup) -> Orphans:
    paths = find_orphans(book)
    deletions = [FileChange(path, read_bytes(path, limits.MAX_OUTPUT_BYTES), None) for path in paths]
    commit_changes(book.root, deletions, backup)
    return Orphans(pruned=paths, is_searched=True)

"""The files of the book that a chapter's logged runs read."""

import os

from geomcli.core.model import Chapter
from geomcli.core.paths import PACKAGE_DIRECTORY, is_library_path, is_within, join_path, make_relative
from geomcli.storage.run_logs import get_open_log_path, read_open_log
from geomcli.storage.workspace.tree import TreeState
from geomcli.storage.workspace.workspace import Workspace


def list_opened_files(workspace: Workspace, chapter: Chapter) -> list[str]:
    """Return paths relative to the book."""

    def convert_path(path: str) -> str:  # geomcli itself may be installed from within the book.
        return "" if is_within(path, PACKAGE_DIRECTORY) else workspace.restore_book_paths(path)

    log = read_open_log(get_open_log_path(workspace.log_directory, chapter.name), convert_path)
    paths = [path for path in log.read_paths if is_within(path, chapter.root)]
    return [
        make_relative(path, chapter.root)
        for path in paths
        if not is_library_path(path)
        and (workspace.is_declared(path) or (os.path.isfile(path) and not workspace.is_ignored(path)))
    ]


def get_input_states(workspace: Workspace, chapter: Chapter) -> TreeState:
    """Return the states that the run saw. `update` itself changes the stored output and declared files."""
    paths = {
        *chapter.source_paths,
        *(join_path(chapter.root, name) for name in list_opened_files(workspace, chapter)),
    }
    names = (
        make_relative(path, chapter.root)
        for path in paths - {chapter.expected_path}
        if not workspace.is_declared(path)
    )
    return {name: state for name in names if isinstance(state := workspace.source_states.get(name), tuple)}

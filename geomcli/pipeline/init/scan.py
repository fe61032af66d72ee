"""Lists the files that `init` considers, and the reason for each path that it leaves out."""

import os
from collections.abc import Iterator, Sequence

from geomcli.config.paths import explain_missing_path, get_natural_sort_key
from geomcli.core.errors import UsageError
from geomcli.core.file_names import GOLDEN_DIRECTORY
from geomcli.core.paths import is_virtual_environment, is_within, resolve_links
from geomcli.storage.workspace.gitignore import IgnoreRules

BUILD_DIRECTORIES = "_book", "_build", "_site", "build", "dist", "node_modules"
BUILD_REASON = "build output"
TEST_REASON = "tests"
REASONS_BY_DIRECTORY = {
    **dict.fromkeys((*BUILD_DIRECTORIES, "_freeze", "site-packages", "__pycache__"), BUILD_REASON),
    **dict.fromkeys(("test", "tests"), TEST_REASON),
    GOLDEN_DIRECTORY: "stored outputs",
}


class Scan:
    """All paths are absolute."""

    def __init__(self, root: str, arguments: Sequence[str]) -> None:
        self.root = root
        self.ignore_rules = IgnoreRules(root)
        self.reasons: dict[str, str] = {}  # by skipped file or directory
        for argument in arguments:
            if not os.path.isdir(argument) and not os.path.isfile(argument):
                raise UsageError(explain_missing_path(os.getcwd(), argument))
        paths = dict.fromkeys(map(os.path.abspath, arguments or [root]))
        self.explicit_files = list(filter(os.path.isfile, paths))
        directories = list(filter(os.path.isdir, paths))
        self.directories = [
            path for path in directories if not any(is_within(path, parent) for parent in directories)
        ]
        self.files = sorted(
            (path for directory in self.directories for path in self.walk_directory(directory)),
            key=get_natural_sort_key,
        )

    def walk_directory(self, scan_root: str) -> Iterator[str]:
        for directory, subdirectories, names in os.walk(scan_root):
            subdirectories[:] = [
                name for name in sorted(subdirectories) if self.should_scan(scan_root, directory, name)
            ]
            yield from (
                os.path.join(directory, name)
                for name in names
                if self.should_scan(scan_root, directory, name)
            )

    def should_scan(self, scan_root: str, directory: str, name: str) -> bool:
        """Return whether to scan the entry `name`. If not, record the reason."""
        if name.startswith("."):  # No wildcard matches it.
            return False
        path = os.path.join(directory, name)
        if reason := self.get_skip_reason(scan_root, path):
            self.reasons[path] = reason
        return not reason

    def get_skip_reason(self, scan_root: str, path: str) -> str:
        is_directory = os.path.isdir(path)
        if os.path.islink(path) and (
            is_directory or is_within(resolve_links(path), os.path.realpath(scan_root))
        ):
            return "symbolic link"
        if is_directory and is_virtual_environment(path):
            return "environment"
        if is_directory and (reason := REASONS_BY_DIRECTORY.get(os.path.basename(path))):
            return reason
        if not is_directory and not os.path.isfile(path):
            return "not a regular file"
        is_requested = self.ignore_rules.is_ignored(scan_root, is_directory=True)
        return (
            "ignored by Git" if not is_requested and self.ignore_rules.is_ignored(path, is_directory) else ""
        )

    def find_skipped_ancestor(self, path: str) -> str | None:
        """Return `path` or the directory above it that the scan left out."""
        while path not in self.reasons:
            path, name = os.path.split(path)
            if not name:
                return None
        return path

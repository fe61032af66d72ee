"""Decides which files are chapters, from their content and from the imports between them."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from geomcli.core import limits
from geomcli.core.errors import FileError
from geomcli.core.paths import is_within, join_path, make_relative
from geomcli.core.source_text import read_bytes
from geomcli.formats import FORMATS
from geomcli.pipeline.init.inspection import INTERPRETERS, NETWORK_REASON, Candidate, inspect_file, list_kinds
from geomcli.pipeline.init.scan import TEST_REASON, Scan

OUTPUT_SUFFIX = ".out"
HELPER_REASON = "helper module"
REASONS_BY_NAME = {
    **dict.fromkeys(("test_*.py", "*_test.py", "conftest.py"), TEST_REASON),
    **dict.fromkeys(("setup.py", "conf.py", "noxfile.py"), "configuration"),
    "_*.py": HELPER_REASON,
    "*-checkpoint.ipynb": "checkpoint",
}


def get_output_path(path: str) -> str:
    return os.path.splitext(path)[0] + OUTPUT_SUFFIX


def find_name_pattern(path: str) -> str | None:
    return next(
        (pattern for pattern in REASONS_BY_NAME if fnmatchcase(os.path.basename(path), pattern)), None
    )


class Inventory:
    def __init__(self, scan: Scan) -> None:
        self.root = scan.root
        self.files = dict.fromkeys([*scan.explicit_files, *scan.files])
        self.paths_by_name: dict[str, list[str]] = defaultdict(list)  # by each trailing part of the path
        for path in self.files:
            parts = make_relative(path, self.root).split("/")
            for start in range(len(parts)):
                self.paths_by_name["/".join(parts[start:])].append(path)
        self.candidates = {
            (path, kind): inspect_file(self.root, path, kind)
            for path in self.files
            for kind in list_kinds(path)
        }
        self.importers: dict[str, list[Candidate]] = defaultdict(list)  # by the path of the module
        for candidate in self.candidates.values():
            for name in candidate.imports:
                if (module := self.resolve_import(candidate, name)) and module != candidate.path:
                    self.importers[module].append(candidate)
        self.propagate_network_use()
        for candidate in self.candidates.values():
            candidate.reason = self.get_exclusion_reason(candidate) or candidate.reason

    def resolve_import(self, importer: Candidate, name: str) -> str | None:
        directories = os.path.dirname(importer.path), self.root
        paths = (join_path(base, name + suffix) for base in directories for suffix in (".py", "/__init__.py"))
        return next((path for path in paths if path in self.files), None)

    def propagate_network_use(self) -> None:
        pending = [candidate for candidate in self.candidates.values() if candidate.reason == NETWORK_REASON]
        while pending:
            for importer in self.importers.get(pending.pop().path, ()):
                if not importer.reason:
                    importer.reason = NETWORK_REASON
                    pending.append(importer)

    def has_stored_output(self, candidate: Candidate) -> bool:
        path = get_output_path(candidate.path)
        if candidate.kind != "script" or not os.path.isfile(path) or not is_within(path, self.root):
            return False
        # A compiler and LaTeX's hyperref also write files with this suffix.
        with suppress(FileError):
            is_text = b"\0" not in (read_bytes(path, limits.MAX_OUTPUT_BYTES) or b"")
            return is_text and not os.path.exists(path.removesuffix(OUTPUT_SUFFIX) + ".tex")
        return False

    def get_exclusion_reason(self, candidate: Candidate) -> str:
        """Return why the file is not an example, or ""."""
        is_python = candidate.suffix.lower() not in INTERPRETERS
        if self.has_stored_output(candidate):
            # `x.sh` usually runs `x.py` with arguments.
            stem = os.path.splitext(candidate.path)[0]
            has_wrapper = is_python and any(stem + suffix in self.files for suffix in INTERPRETERS)
            return f"its {OUTPUT_SUFFIX} file belongs to a shell script" if has_wrapper else ""
        if pattern := find_name_pattern(candidate.path):
            return REASONS_BY_NAME[pattern]
        if candidate.kind != "script" or candidate.reason:
            return ""
        if not is_python:
            return f"no {OUTPUT_SUFFIX} file"
        if not candidate.imports.isdisjoint(("pytest", "unittest/TestCase")):
            return TEST_REASON
        if candidate.path in self.importers:
            return HELPER_REASON
        return "prints nothing" if candidate.is_silent else ""

    def find_listing_sources(self, candidate: Candidate) -> list[str]:
        """Return the files that the listings of `candidate` name."""
        matches = (self.paths_by_name.get(name.removeprefix("./"), ()) for name in candidate.listing_names)
        return [paths[0] for paths in matches if paths and paths[0] != candidate.path]

    def has_content(self, candidate: Candidate) -> bool:
        return candidate.has_code or candidate.has_transcripts or bool(self.find_listing_sources(candidate))

    def needs_source_directory(self, kind: str, candidates: Sequence[Candidate]) -> bool:
        """Return whether more paths in the code are relative to its own directory than to the book's."""
        relative_path_score = sum(
            os.path.isfile(join_path(os.path.dirname(candidate.path), name))
            - os.path.isfile(join_path(self.root, name))
            for candidate in candidates
            for name in candidate.file_literals
        )
        return relative_path_score > 0 and not FORMATS[kind].runs_in_source_directory

"""Finds the libraries that a chapter imports before its first side effect, following the book's modules."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from geomcli.core import limits
from geomcli.core.errors import FileError, ForkUnsafeError
from geomcli.core.model import Program
from geomcli.core.paths import PACKAGE_DIRECTORY, join_path
from geomcli.core.source_text import BOM, read_text, require_utf8
from geomcli.executors.fork_server.source_scan import Import, ScanResult, scan_source
from geomcli.worker.protocol import ModuleLocation

MAX_IMPORT_DEPTH = 50


def scan_file(path: str, parse_all: bool = False) -> ScanResult:
    try:
        status = os.stat(path)
        return scan_file_cached(path, parse_all, (status.st_mtime_ns, status.st_ctime_ns, status.st_size))
    except FileError, OSError:
        raise ForkUnsafeError(f"runs {os.path.basename(path)}, which is too large or not UTF-8") from None


@lru_cache(maxsize=1024)
def scan_file_cached(path: str, parse_all: bool, _cache_key: object) -> ScanResult:
    text = require_utf8(path, read_text(path, limits.MAX_SCANNED_SOURCE_BYTES))
    return scan_source(text.removeprefix(BOM), parse_all)


def find_module_file(stem: str) -> str | None:
    return next(filter(os.path.isfile, (os.path.join(stem, "__init__.py"), stem + ".py")), None)


class ImportAnalysis:
    """The imports of one program. A local module is one of the book's, as opposed to a library."""

    def __init__(self, program: Program, locate_module: Callable[[str], ModuleLocation]) -> None:
        self.local_files: set[str] = set()
        self.import_paths = program.import_paths
        self.locate_module = locate_module
        self.libraries: list[str] = []  # the dotted names of the leading imports, in source order
        self.visited_files: set[str] = set()
        self.local_directories: dict[str, str | None] = {}  # by top-level module name
        self.find_module_file = cache(find_module_file)  # Many modules import the same package.
        self.check_fork_safety(
            self.scan_script(program.file) if program.file else self.scan_steps(program.code)
        )

    def scan_script(self, path: str) -> list[ScanResult]:
        scan = scan_file(path)
        if not scan.is_valid_syntax:
            raise ForkUnsafeError("has syntax that is not valid in the Python version that runs geomcli")
        self.collect_libraries(scan, self.import_paths[0])
        return [scan]

    def scan_steps(self, sources: tuple[str, ...]) -> list[ScanResult]:
        scans = []
        is_leading = True
        for source in sources:
            scans.append(scan_source(source, parse_all=is_leading))
            is_leading = is_leading and self.collect_libraries(scans[-1], self.import_paths[0])
        return scans

    def collect_libraries(self, scan: ScanResult, package_directory: str, depth: int = 0) -> bool:
        """Add the leading imports of `scan` to `libraries`. Return False at the first side effect."""
        for imported in scan.leading_imports:
            paths = self.find_local_files(imported, package_directory)
            if paths is None:
                self.libraries += self.list_library_modules(imported)
            elif not paths or depth > MAX_IMPORT_DEPTH:
                return False  # The import will fail, or the module has no Python source.
            for path in paths or ():
                if path not in self.visited_files:
                    self.visited_files.add(path)
                    module_scan = scan_file(path, parse_all=True)
                    if not self.collect_libraries(module_scan, os.path.dirname(path), depth + 1):
                        return False
            if "*" in imported.names:
                return False  # A later import could add names to the module.
        return not scan.has_side_effect

    def check_fork_safety(self, scans: list[ScanResult]) -> None:
        """Raise ForkUnsafeError if the program or a local module that it imports could detect a fork."""
        queue = [(scan, self.import_paths[0]) for scan in scans]
        for scan, package_directory in queue:
            for imported in scan.all_imports:
                for path in self.find_local_files(imported, package_directory) or ():
                    if path not in self.local_files:
                        self.local_files.add(path)
                        parse_all = path in self.visited_files  # This reuses the cached scan.
                        queue.append((scan_file(path, parse_all), os.path.dirname(path)))
        for scan, _ in queue:
            if scan.unsafe_reason:
                raise ForkUnsafeError(scan.unsafe_reason)

    def find_local_files(self, imported: Import, package_directory: str) -> list[str] | None:
        """Return the local files that `imported` runs, in order, or None for a library."""
        parts = imported.module.split(".") if imported.module else []
        if imported.level:
            directory: str | None = join_path(package_directory, "../" * (imported.level - 1))
            paths = [os.path.join(directory or "", "__init__.py")]
        else:
            if parts[0] not in self.local_directories:
                self.local_directories[parts[0]] = self.find_local_directory(parts[0])
            directory, paths = self.local_directories[parts[0]], []
        if directory is None:
            return None
        stems = [os.path.join(directory, *parts[: index + 1]) for index in range(len(parts))]
        stems += [os.path.join(directory, *parts, name) for name in imported.names]
        return [*filter(os.path.isfile, paths), *filter(None, map(self.find_module_file, stems))]

    def find_local_directory(self, name: str) -> str | None:
        """Return the directory that contains the top-level module `name`, or None for a library."""
        if name in sys.builtin_module_names:
            return None
        for directory in self.import_paths:
            if find_module_file(os.path.join(directory, name)):
                return directory
        if name in sys.stdlib_module_names:
            return None
        location = self.locate_module(name)
        if name == "geomcli":  # The built-in chapters are local modules, wherever they are installed.
            return os.fsdecode(location.directory or os.path.dirname(PACKAGE_DIRECTORY))
        if location.is_library:
            return None
        if location.directory:
            return os.fsdecode(location.directory)
        namespace_parents = (path for path in self.import_paths if os.path.isdir(os.path.join(path, name)))
        return next(namespace_parents, self.import_paths[0])

    def list_library_modules(self, imported: Import) -> Iterator[str]:
        parts = imported.module.split(".")
        yield from (".".join(parts[: index + 1]) for index in range(len(parts)))
        may_import_submodules = imported.names and parts[0] not in sys.stdlib_module_names
        if may_import_submodules and (directory := self.locate_module(parts[0]).directory):
            for name in imported.names:
                if find_module_file(os.path.join(os.fsdecode(directory), *parts, name)):
                    yield f"{imported.module}.{name}"
        if parts[0] == "numpy":
            yield "numpy.random"  # Importing it in each fork would triple a short chapter's run time.

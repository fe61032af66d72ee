"""Groups a book's files into a few tables with patterns."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
lazy import glob

from geomcli.config.loader import is_valid_chapter_name
from geomcli.config.ownership import fold_case, get_path_key
from geomcli.config.paths import compile_exclusions, find_files
from geomcli.core.errors import UsageError
from geomcli.core.file_names import CONFIG_NAME
from geomcli.core.paths import is_within, make_relative, resolve_links
from geomcli.core.source_text import normalize_nfc
from geomcli.formats import FORMATS
from geomcli.pipeline.init.inspection import AMBIGUOUS_SUFFIXES, INTERPRETERS, Candidate, list_kinds
from geomcli.pipeline.init.inventory import OUTPUT_SUFFIX, Inventory, find_name_pattern, get_output_path
from geomcli.pipeline.init.scan import BUILD_DIRECTORIES, BUILD_REASON, Scan

MAX_TABLES_PER_SUFFIX = 3
MIN_REPEATED_NAME_COUNT = 3
DEFAULT_NAMES = {"markdown": "pages", "notebook": "notebooks", "script": "scripts"}
NON_UTF8_BYTE = re.compile(r"[\ud800-\udfff]")
CONFLICT_REASON = "another file has the same name or output"
NUMBERED_NAME = re.compile(r"([^0-9]*)[0-9]")

type TableSettings = dict[str, str | bool | list[str]]


@dataclass
class Table:
    name: str
    kind: str
    pattern: str
    members: list[Candidate] = field(default_factory=list)
    excluded: dict[str, str] = field(default_factory=dict)  # reasons by pattern
    settings: TableSettings = field(default_factory=dict)
    proposals: TableSettings = field(default_factory=dict)  # written as comments


def escape_path(path: str) -> str:
    """Return a pattern that matches `path`. TOML cannot hold a byte that is not UTF-8."""
    return NON_UTF8_BYTE.sub("[! -~]", glob.escape(path))


def group_by_pattern(root: str, scan_root: str, suffix: str, paths: Iterable[str]) -> dict[str, str]:
    """Return patterns that cover `paths`, which are below `top`, each with a name for its table."""
    prefix = "" if scan_root == root else f"{escape_path(make_relative(scan_root, root))}/"
    top_name = "" if scan_root == root else os.path.basename(scan_root)
    parts = [make_relative(path, scan_root).partition("/") for path in paths]
    patterns = {f"*{suffix}": ""} if any(not separator for _, separator, _ in parts) else {}
    directories_by_pattern: dict[str, list[str]] = defaultdict(list)
    for directory in dict.fromkeys(first for first, separator, _ in parts if separator):
        match = NUMBERED_NAME.match(directory)
        directories_by_pattern[f"{escape_path(match[1])}[0-9]*" if match else escape_path(directory)].append(
            directory
        )
    for pattern, (first, *others) in directories_by_pattern.items():
        patterns[f"{pattern if others else escape_path(first)}/**/*{suffix}"] = "" if others else first
    if prefix or len(patterns) > MAX_TABLES_PER_SUFFIX:
        return {f"{prefix}**/*{suffix}": top_name}
    return patterns


class TablePlanner:
    def __init__(self, scan: Scan, inventory: Inventory) -> None:
        self.root = scan.root
        self.scan = scan
        self.inventory = inventory
        self.tables: list[Table] = []
        self.names: set[str] = set()
        self.reserved_keys: set[tuple[str, str]] = set()
        self.reasons = dict(scan.reasons)  # by path that is not a chapter

    def plan_tables(self) -> list[Table]:
        for path in self.scan.explicit_files:
            self.add_explicit_file(path)
        for scan_root in self.scan.directories:
            groups: dict[tuple[str, str], list[Candidate]] = defaultdict(list)
            for candidate in self.inventory.candidates.values():
                if is_within(candidate.path, scan_root) and self.is_new_chapter(candidate):
                    groups[candidate.kind, candidate.suffix].append(candidate)
            for (kind, suffix), candidates in groups.items():
                self.add_group(scan_root, kind, suffix, candidates)
        return self.tables

    def is_new_chapter(self, candidate: Candidate) -> bool:
        is_claimed = (candidate.kind, get_path_key(candidate.path)) in self.reserved_keys
        return not candidate.reason and not is_claimed and self.inventory.has_content(candidate)

    def add_explicit_file(self, path: str) -> None:
        """A file that the user names is always a chapter."""
        candidates = [self.inventory.candidates[path, kind] for kind in list_kinds(path)]
        if not candidates:
            suffixes = " ".join(chapter_format.suffixes for chapter_format in FORMATS.values()).split()
            raise UsageError(
                f"'{make_relative(path)}' has none of the suffixes"
                f" {', '.join(dict.fromkeys([*suffixes, *INTERPRETERS]))}."
                f" Add it to {CONFIG_NAME} as a `command`."
            )
        for candidate in [item for item in candidates if item.has_code and not item.is_silent] or candidates[
            -1:
        ]:
            self.add_file_table(candidate)

    def add_file_table(self, candidate: Candidate) -> None:
        if self.reserve_paths(candidate, self.inventory.has_stored_output(candidate)):
            name = os.path.splitext(os.path.basename(candidate.path))[0]
            self.add_table(Table(name, candidate.kind, make_relative(candidate.path, self.root), [candidate]))

    def add_group(self, scan_root: str, kind: str, suffix: str, candidates: Sequence[Candidate]) -> None:
        if kind == "sessions" and suffix in AMBIGUOUS_SUFFIXES and len(candidates) <= MAX_TABLES_PER_SUFFIX:
            for candidate in candidates:
                self.add_file_table(candidate)
            return
        paths = (candidate.path for candidate in candidates)
        for pattern, name in group_by_pattern(self.root, scan_root, suffix, paths).items():
            table = Table(name, kind, pattern)
            self.match_files(table)
            if table.members:
                self.add_table(table)

    def match_files(self, table: Table) -> None:
        """Make each file that the loader will find either a member of `table` or an exclusion."""
        paths = find_files(self.root, table.pattern, table.kind)[1]
        candidates = [self.inventory.candidates.get((path, table.kind)) for path in paths]
        is_adopted = any(
            item and not item.reason and self.inventory.has_stored_output(item) for item in candidates
        )
        if table.pattern.startswith("**"):  # These directories may be created later.
            table.excluded = dict.fromkeys(BUILD_DIRECTORIES, BUILD_REASON)
        reasons = {}
        for path, candidate in zip(paths, candidates, strict=True):
            if not candidate:
                path = self.scan.find_skipped_ancestor(path) or path
                reason = self.scan.reasons.get(path, "not among the arguments of init")
            elif not (reason := candidate.reason or self.get_conflict_reason(candidate, is_adopted)):
                table.members.append(candidate)
                continue
            reasons[path] = reason
        self.reasons |= reasons
        table.excluded |= generalize_exclusions(self.root, table, reasons)
        # An exclusion also matches a name that differs only in its Unicode form.
        is_excluded = compile_exclusions(self.root, table.excluded)
        self.reasons |= {member.path: CONFLICT_REASON for member in table.members if is_excluded(member.path)}
        table.members = [member for member in table.members if not is_excluded(member.path)]

    def get_conflict_reason(self, candidate: Candidate, is_adopted: bool) -> str:
        """Return why the loader would reject `candidate`. Otherwise claim its files, and return ""."""
        name = os.path.splitext(make_relative(candidate.path, self.root))[0].lstrip("./")
        if not is_valid_chapter_name(f"table/{name}") or NON_UTF8_BYTE.search(name):
            return "invalid chapter name"
        output_path = get_output_path(candidate.path)
        if is_adopted and not is_within(resolve_links(output_path), self.root):
            return f"its {OUTPUT_SUFFIX} file is outside the book"
        if is_adopted and os.path.exists(output_path) and not self.inventory.has_stored_output(candidate):
            return f"its {OUTPUT_SUFFIX} file is not a stored output"
        return "" if self.reserve_paths(candidate, is_adopted) else CONFLICT_REASON

    def reserve_paths(self, candidate: Candidate, is_adopted: bool) -> bool:
        """Reserve the source and golden of `candidate`. Return False if another chapter has one of them."""
        keys = {(candidate.kind, get_path_key(candidate.path))}
        if is_adopted:
            keys.add(("golden", get_path_key(get_output_path(candidate.path))))
        is_available = keys.isdisjoint(self.reserved_keys)
        if is_available:
            self.reserved_keys |= keys
        return is_available

    def add_table(self, table: Table) -> None:
        table.name = next(name for name in generate_names(table) if fold_case(name) not in self.names)
        self.names.add(fold_case(table.name))
        if interpreter := INTERPRETERS.get(table.members[0].suffix.lower()):
            table.settings["interpreter"] = [interpreter]
        if any(map(self.inventory.has_stored_output, table.members)):
            table.settings |= {"cwd": "{dir}", "golden": "{dir}/{stem}" + OUTPUT_SUFFIX}
        elif self.inventory.needs_source_directory(table.kind, table.members):
            table.settings["cwd"] = "{dir}"
        if any(member.has_transcripts for member in table.members):
            table.proposals["shell"] = True
        if sources := self.list_source_patterns(table):
            table.proposals["sources"] = sources
        self.tables.append(table)

    def list_source_patterns(self, table: Table) -> list[str]:
        paths_by_suffix: dict[str, set[str]] = defaultdict(set)
        for path in chain.from_iterable(map(self.inventory.find_listing_sources, table.members)):
            if is_within(path, self.root):
                paths_by_suffix[escape_path(os.path.splitext(path)[1])].add(path)
        return sorted(
            pattern
            for suffix, paths in paths_by_suffix.items()
            for pattern in group_by_pattern(self.root, self.root, suffix, paths)
        )


def generalize_exclusions(root: str, table: Table, reasons: dict[str, str]) -> dict[str, str]:
    """Convert paths to patterns. A conventional or repeated file name is excluded in every directory."""
    directory = table.pattern[: table.pattern.rfind("/") + 1]
    member_names = {os.path.basename(member.path) for member in table.members}
    member_patterns = set(map(find_name_pattern, member_names))
    name_counts = Counter((os.path.basename(path), reason) for path, reason in reasons.items())
    excluded = {}
    for path, reason in reasons.items():
        name = os.path.basename(path)
        if (pattern := find_name_pattern(name)) and pattern not in member_patterns:
            excluded[directory + pattern] = reason
        elif name_counts[name, reason] >= MIN_REPEATED_NAME_COUNT and name not in member_names:
            excluded[directory + escape_path(name)] = reason
        else:
            excluded[escape_path(make_relative(path, root))] = reason
    return excluded


def generate_names(table: Table) -> Iterator[str]:
    """Yield names without a "/", so that the chapters of two tables never share a name or a golden."""
    name = re.sub(r'[\\<>:"|?*]', "_", normalize_nfc(table.name)).lstrip("- ").rstrip(". ")
    if not name or not name.isprintable():
        name = DEFAULT_NAMES.get(table.kind, table.kind)
    yield name
    name += f"-{table.members[0].suffix[1:].lower()}"
    yield name
    yield from (f"{name}-{number}" for number in count(2))

"""Creates a book: chapters.toml for the specified files, and rules in .gitattributes."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from geomcli.core import limits
from geomcli.core.edits import Edit
from geomcli.core.errors import UsageError
from geomcli.core.file_names import CONFIG_NAME, GOLDEN_DIRECTORY
from geomcli.core.paths import format_path
from geomcli.core.source_text import SourceFile, read_file, require_utf8
from geomcli.pipeline.init.config_text import format_config
from geomcli.pipeline.init.inspection import NO_CODE_REASON, list_kinds
from geomcli.pipeline.init.inventory import OUTPUT_SUFFIX, Inventory, get_output_path
from geomcli.pipeline.init.scan import Scan
from geomcli.pipeline.init.tables import TablePlanner
from geomcli.storage.transaction import commit_changes

ADD_CHAPTER_HINT = 'Add a chapter there as a table, such as [chapters.new] with markdown = "new.md".'


class InitResult(NamedTuple):
    chapter_counts: Counter[str]  # by kind
    skipped_paths: dict[str, list[str]]  # by reason
    proposed_keys: set[str]
    adopted_paths: list[str]
    golden_count: int  # of the files that golden/ already has


def create_book(root: str, paths: Sequence[str]) -> InitResult:
    config = os.path.join(root, CONFIG_NAME)
    if os.path.lexists(config):
        raise UsageError(
            f"{format_path(config)} already exists, and init overwrites nothing. {ADD_CHAPTER_HINT}"
        )
    scan = Scan(os.path.realpath(root), paths)
    inventory = Inventory(scan)
    planner = TablePlanner(scan, inventory)
    tables = planner.plan_tables()
    skipped_paths = group_skipped_paths(planner)
    if not tables:
        details = (
            f"\nSkipped ({reason}): {format_path(group[0])}" for reason, group in skipped_paths.items()
        )
        raise UsageError(
            f"found no script, notebook, cell or session. Name them: geomcli init PATH...{''.join(details)}"
        )
    members = [member for table in tables for member in table.members]
    adopted_paths = [get_output_path(item.path) for item in members if inventory.has_stored_output(item)]
    rules = [f"{GOLDEN_DIRECTORY}/** -text", *([f"*{OUTPUT_SUFFIX} -text"] if adopted_paths else [])]
    text = require_utf8("a file's name", format_config(tables))
    attribute_edits = plan_gitattributes_edits(os.path.join(root, ".gitattributes"), rules)
    commit_changes(root, [Edit(SourceFile(config, None), 0, 0, text), *attribute_edits])
    return InitResult(
        Counter(member.kind for member in members),
        skipped_paths,
        {key for table in tables for key in table.proposals},
        adopted_paths,
        sum(len(names) for _, _, names in os.walk(os.path.join(root, GOLDEN_DIRECTORY))),
    )


def group_skipped_paths(planner: TablePlanner) -> dict[str, list[str]]:
    # The last kind of a module is `script`, whose reason is the more specific.
    reasons = {item.path: item.reason or NO_CODE_REASON for item in planner.inventory.candidates.values()}
    chapter_paths = {member.path for table in planner.tables for member in table.members}
    groups: dict[str, list[str]] = {}
    for path, reason in (reasons | planner.reasons).items():
        is_relevant = list_kinds(path) or (os.path.isdir(path) and not path.endswith("__pycache__"))
        if is_relevant and path not in chapter_paths:
            groups.setdefault(reason, []).append(path)
    return groups


def plan_gitattributes_edits(path: str, rules: Sequence[str]) -> list[Edit]:
    file = read_file(path, limits.MAX_CONFIG_BYTES)
    text = file.text or ""
    newline = "\r\n" if "\r\n" in text else "\n"
    addition = "".join(rule + newline for rule in rules if rule not in text.splitlines())
    separator = newline if text and not text.endswith("\n") else ""
    return [Edit(file, len(text), len(text), separator + addition)] if addition else []

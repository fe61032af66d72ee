"""Reads and writes geomcli-baseline.toml. Each entry is one line, so that Git merges edits of it."""

import os
import re
from collections import Counter
from itertools import groupby

from geomcli.core import limits
from geomcli.core.diagnostics import Fingerprint
from geomcli.core.edits import Change, delete_file, replace_text
from geomcli.core.errors import FileError
from geomcli.core.file_names import BASELINE_NAME
from geomcli.core.source_text import BOM, SourceFile, read_file
from geomcli.core.toml import parse_toml, quote_toml

FORMAT_VERSION = 1
HEADER = "# Known failures. `geomcli baseline` adds entries, and `geomcli update` drops those that pass."
CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7})", re.MULTILINE)
INVALID_BASELINE_HINT = "Restore it, or run `geomcli baseline` on all chapters to replace it."
ANY_ACTUAL = "*"  # the `actual` of an entry that accepts any result


def read_baseline_file(root: str) -> SourceFile:
    return read_file(os.path.join(root, BASELINE_NAME), limits.MAX_TEXT_BYTES)


def parse_baseline(file: SourceFile) -> Counter[Fingerprint]:
    if file.text is None:
        return Counter()
    if marker := CONFLICT_MARKER.search(file.text):
        line = file.text.count("\n", 0, marker.start()) + 1
        raise FileError(file.path, "has merge conflicts. Keep the entries of both sides.", line)
    try:
        return parse_entries(file.path, file.text)
    except FileError as error:
        raise FileError(file.path, f"{error.reason}\n{INVALID_BASELINE_HINT}", error.line) from None


def parse_entries(path: str, text: str) -> Counter[Fingerprint]:
    documents = parse_toml(path, text)
    if documents.pop("version", None) != FORMAT_VERSION:
        raise FileError(path, f"does not have version = {FORMAT_VERSION}, which this geomcli reads.")
    if not isinstance(tables := documents.pop("documents", {}), dict) or documents:
        raise FileError(path, "may contain only `version` and the table `documents`.")
    entries = Counter[Fingerprint]()
    for document, rows in tables.items():
        for row in rows if isinstance(rows, list) else [None]:
            match row:
                case {
                    "kind": str(kind),
                    "code": str(code),
                    "id": str(digest),
                    "actual": str(actual),
                    "count": int(count),
                } if count > 0:
                    # A merge may repeat an entry, which must not accept more copies.
                    entry = Fingerprint(document, kind, code, digest, actual)
                    entries[entry] = max(entries[entry], count)
                case _:
                    expected = "the strings kind, code, id and actual, and a positive count"
                    raise FileError(path, f"has an invalid entry for {document!r:.200}: expected {expected}.")
    return entries


def format_baseline(entries: Counter[Fingerprint]) -> str:
    lines = [HEADER, f"version = {FORMAT_VERSION}", "", "[documents]"]
    for document, group in groupby(sorted(entries), lambda entry: entry.document):
        lines += "", f"{quote_toml(document)} = ["
        for entry in group:
            fields = zip(("kind", "code", "id", "actual"), map(quote_toml, entry[1:]), strict=True)
            pairs = ", ".join(f"{key} = {value}" for key, value in fields)
            lines.append(f"  {{ {pairs}, count = {entries[entry]} }},")
        lines.append("]")
    return "\n".join(lines) + "\n"


def plan_baseline_changes(file: SourceFile, entries: Counter[Fingerprint]) -> list[Change]:
    if not entries:
        return [] if file.text is None else [delete_file(file)]
    old_text, text = file.text or "", format_baseline(entries)
    if "\r\n" in old_text:  # Git may have converted it.
        text = text.replace("\n", "\r\n")
    return [] if text == old_text.removeprefix(BOM) else [replace_text(file, text)]

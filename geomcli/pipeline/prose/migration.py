"""Converts the stale-prose.toml of geomcli 0.2 into bindings."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from geomcli.core.errors import FileError
from geomcli.core.lock import Binding, BindingKey
from geomcli.core.model import OutputChange
from geomcli.core.source_text import SourceFile
from geomcli.core.toml import parse_toml
from geomcli.pipeline.prose.texts import TextLibrary
from geomcli.prose.mentions import MAX_BOUND_LINES
from geomcli.prose.output_numbers import OUTPUT_NUMBER, PATTERNS, find_output_numbers, normalize_literal
from geomcli.prose.outputs import ChapterOutput
from geomcli.prose.text import make_quotation_key

REQUIRED_KEYS = "path", "chapter", "kind", "text", "old"


def migrate_stale_list(file: SourceFile, library: TextLibrary) -> Iterator[tuple[BindingKey, Binding]]:
    document = parse_toml(file.path, file.text or "")
    entries = document.pop("stale", [])
    if document or not isinstance(entries, list):
        raise FileError(file.path, "may contain only [[stale]] tables")
    get_lines = cache(lambda name: index_lines_by_number(library, name))
    for number, entry in enumerate(entries, 1):
        if not is_valid_entry(entry):
            raise FileError(
                file.path, f"entry {number} is not a valid citation or quotation. Fix or delete it."
            )
        path, name, old = entry["path"], entry["chapter"], entry["old"]
        if entry.get("kept"):
            yield (path, make_quotation_key(entry["text"])), Binding(is_ignored=True)
        elif entry["kind"] == "quotation":
            yield (path, make_quotation_key(entry["text"])), Binding({name: (old,)})
        else:
            # The list has no old line. It was the new line with the old number in it.
            lines = [
                f"{before}{old}{after}"
                for new in entry["new"]
                for before, after in get_lines(name).get(normalize_literal(new), ())
            ]
            key = normalize_literal(old).lstrip("-").rstrip(".")
            yield (path, key), Binding({name: tuple(dict.fromkeys(lines))[:MAX_BOUND_LINES] or (old,)})


def is_valid_entry(entry: Any) -> bool:
    if not isinstance(entry, dict) or not all(isinstance(entry.get(key), str) for key in REQUIRED_KEYS):
        return False
    if not isinstance(entry.get("new"), list) or not all(isinstance(new, str) for new in entry["new"]):
        return False
    if entry["kind"] == "citation":
        return all(map(OUTPUT_NUMBER.fullmatch, [entry["old"], *entry["new"]]))
    return bool(entry["kind"] == "quotation" and entry["text"].strip() and entry["old"].strip())


def index_lines_by_number(library: TextLibrary, name: str) -> dict[str, list[tuple[str, str]]]:
    """Return the text before and after each number in the stored outputs of the chapter `name`."""
    contexts: dict[str, list[tuple[str, str]]] = {}
    outputs = library.read_outputs(library.chapters[name]) if name in library.chapters else ()
    for line in ChapterOutput(name, OutputChange(outputs, outputs)).records.lines:
        for pattern_index, column, literal in find_output_numbers(line):
            start = list(PATTERNS[pattern_index].finditer(line))[column].start()
            end = start + len(literal.rstrip(" %"))
            contexts.setdefault(normalize_literal(literal), []).append((line[:start], line[end:]))
    return contexts

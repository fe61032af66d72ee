"""Checks the line references of one document against the lines that the lock binds them to."""

from collections import Counter
from collections.abc import Sequence
from textwrap import dedent

from geomcli.core.diagnostics import LineDifference, Location
from geomcli.core.lock import BindingKey, SourceBinding
from geomcli.core.source_text import encode
from geomcli.pipeline.sources.library import DocumentSources
from geomcli.pipeline.sources.usage import BindingIndex, Entry, Fix, Usage
from geomcli.prose.excerpts import SourceCode
from geomcli.prose.references import Reference
from geomcli.prose.text import ProseText
from geomcli.storage.run_logs import compute_portable_digest

MAX_FIRST_LINE_LENGTH = 80


def format_range(name: str, rows: range) -> str:
    return f"{name}:{rows.start + 1}" + (f"-{rows.stop}" if len(rows) != 1 else "")


def get_first_line(source: SourceCode, row: int) -> str:
    return encode(source.texts[row].strip()[:MAX_FIRST_LINE_LENGTH]).decode(errors="replace")


def compute_lines_digest(source: SourceCode, rows: range) -> str:
    return compute_portable_digest(encode(dedent("\n".join(source.texts[row].rstrip() for row in rows))))


class ReferenceChecker:
    def __init__(self, text: ProseText, sources: DocumentSources, index: BindingIndex) -> None:
        self.text = text
        self.sources = sources
        self.index = index
        self.rows_by_first_line: dict[str, dict[str, list[int]]] = {}  # by source

    def check_references(self, references: Sequence[Reference]) -> list[Usage]:
        usages = list(filter(None, map(self.check_reference, references)))
        counts = Counter(usage.entry[0] for usage in usages if usage.entry)
        return [self.apply_count(usage, counts) for usage in usages]

    def apply_count(self, usage: Usage, counts: Counter[BindingKey]) -> Usage:
        """A reference that was added after the lines moved may already have the right numbers."""
        if not usage.entry:
            return usage
        key, binding = usage.entry
        count = counts[key] - 1
        if usage.status != "stale":
            return usage._replace(entry=(key, binding._replace(extra_count=count)))
        if not usage.fix:
            return usage
        new_key, new_binding = usage.fix.entry
        is_certain = usage.fix.is_certain and count <= binding.extra_count
        return usage._replace(
            fix=Fix(usage.fix.edits, (new_key, new_binding._replace(extra_count=count)), is_certain)
        )

    def find_matching_ranges(
        self, name: str, source: SourceCode, binding: SourceBinding, length: int
    ) -> list[range]:
        if name not in self.rows_by_first_line:
            index = self.rows_by_first_line[name] = {}
            for row in range(len(source.texts)):
                index.setdefault(get_first_line(source, row), []).append(row)
        ranges = (
            range(row, row + length) for row in self.rows_by_first_line[name].get(binding.first_line, ())
        )
        return [
            rows
            for rows in ranges
            if rows.stop <= len(source.texts) and compute_lines_digest(source, rows) == binding.digest
        ]

    def create_entry(self, name: str, source: SourceCode, rows: range) -> Entry:
        binding = SourceBinding(name, compute_lines_digest(source, rows), get_first_line(source, rows.start))
        is_repeated = len(self.find_matching_ranges(name, source, binding, len(rows))) > 1
        return (self.sources.name, format_range(name, rows)), binding._replace(is_repeated=is_repeated)

    def resolve_source(self, written_name: str, is_include: bool, rows: range) -> list[str]:
        """The lock knows a source that was deleted, or whose name has become ambiguous."""
        names = self.sources.resolve_name(written_name, is_include)
        if len(names) == 1:
            return names
        return self.index.list_bound_sources(self.sources.name, written_name, format_range("", rows)) or names

    def check_reference(self, reference: Reference) -> Usage | None:
        rows = range(reference.first - 1, reference.last)
        location = Location(self.sources.path, self.text.find_line_number(reference.spans[0][0]))
        candidates = (self.resolve_source(name, reference.is_include, rows) for name in reference.names)
        names = next(filter(None, candidates), list[str]())
        if len(names) != 1:
            reason = f"a line reference to {' or '.join(names[:3])}"
            return Usage("reference", location, "unchecked", reason) if names else None
        name, source = names[0], self.sources.library.read_source(names[0])
        key = self.sources.name, format_range(name, rows)
        own_binding, binding = self.index.bindings.get(key), self.index.find_binding(key)
        usage = Usage("reference", location, "stale", "", binding and (key, binding))
        if own_binding and own_binding.is_ignored:
            return usage._replace(status="unchecked", message=f"a reference to {key[1]} that was kept")
        if source and rows and rows.start >= 0 and rows.stop <= len(source.texts):
            entry = self.create_entry(name, source, rows)
            if not binding or binding.digest == entry[1].digest:
                return Usage("reference", location, "valid" if own_binding else "unbound", key[1], entry)
            usage = usage._replace(message=f"The text of {key[1]} has changed.", kept_entry=entry)
            first_lines = binding.first_line, entry[1].first_line
            if first_lines[0] != first_lines[1]:
                usage = usage._replace(
                    message="{} started with `{}`, and now starts with `{}`.".format(key[1], *first_lines)
                )
        elif reference.is_ambiguous and not binding:
            return usage._replace(status="unchecked", message=f"a number that is not a line of {name}")
        else:
            problem = f"has {len(source.texts):,} lines" if source else "does not exist"
            kept_entry = key, SourceBinding(name, is_ignored=True)
            usage = usage._replace(
                message=f"There is no {key[1]}: the file {problem}.", kept_entry=kept_entry
            )
        copies = self.find_matching_ranges(name, source, binding, len(rows)) if source and binding else []
        if not source or not binding or len(copies) != 1:
            return usage._replace(differences=(LineDifference(location.line or 1, key[1], None),))
        entry = self.create_entry(name, source, copies[0])
        numbers = copies[0].start + 1, copies[0].stop
        edits = [
            self.text.make_edit(*span, str(new)) for span, new in zip(reference.spans, numbers, strict=False)
        ]
        is_certain = bool(own_binding) and not binding.is_repeated and not reference.is_ambiguous
        fix = Fix(tuple(filter(None, edits)), entry, is_certain)
        return usage._replace(
            message=f"The text of {key[1]} is now at {entry[0][1]}.",
            differences=(LineDifference(location.line or 1, key[1], entry[0][1]),),
            fix=fix if all(edits) else None,
        )

"""Converts checked documents into diagnostics, and into lists of what was and was not compared."""

from collections.abc import Container, Iterable, Iterator
from itertools import islice

from geomcli.core.code_block import CodeBlock
from geomcli.core.diagnostics import (
    ComparedItem,
    Diagnostic,
    Location,
    OutdatedLock,
    OutputMismatch,
    Unchecked,
    convert_file_error,
)
from geomcli.core.file_names import LOCK_NAME
from geomcli.pipeline.findings import ProseFindings
from geomcli.pipeline.sources.checker import CheckedDocument
from geomcli.pipeline.sources.usage import Usage

REVIEW_HINT = "Edit the document, or run `geomcli review`."
NOT_COMPARED = "a block that is neither a listing of a source nor a quotation"


def explain_unchecked(block: CodeBlock) -> str:
    return f"a block whose title names no source: {block.titles[0]:.60}" if block.titles else NOT_COMPARED


def diagnose_usage(usage: Usage, max_count: int | None = None) -> OutputMismatch:
    is_fixable = bool(usage.fix and usage.fix.is_certain)
    return OutputMismatch(
        usage.location._replace(line=usage.differences[0].line),
        tuple(islice(usage.differences, max_count)),
        len(usage.differences),
        usage.kind,
        needs_review=not is_fixable,
        hint=usage.message if is_fixable else f"{usage.message} {REVIEW_HINT}",
        is_fixable=is_fixable,
    )


def diagnose_document(document: CheckedDocument, requires_bindings: bool) -> Iterator[Diagnostic]:
    if document.error:
        yield convert_file_error(document.error)
    yield from (diagnose_usage(usage) for usage in document.usages if usage.status == "stale")
    unbound = [usage for usage in document.usages if usage.status == "unbound" and requires_bindings]
    for usage in unbound[:1]:  # One command binds them all.
        others = f", nor for {len(unbound) - 1:,} more in this file" if len(unbound) > 1 else ""
        yield OutdatedLock(
            usage.location,
            hint=f"{LOCK_NAME} has no binding for this {usage.kind} ({usage.message}){others}.",
        )


def add_source_findings(
    findings: dict[str, ProseFindings],
    documents: Iterable[CheckedDocument],
    quoted_lines: Container[Location],
    owned_paths: Container[str],
    requires_bindings: bool,
) -> None:
    """A chapter lists the other blocks of its own document, which `owned_paths` has."""
    groups: dict[str, list[CheckedDocument]] = {}
    for document in documents:
        groups.setdefault(document.chapter_name, []).append(document)
    for name, group in groups.items():
        usages = [usage for document in group for usage in document.usages]
        compared = [usage for usage in usages if usage.status != "unchecked"]
        unchecked = [Unchecked(u.location, u.message) for u in usages if u.status == "unchecked"]
        covered = {usage.location for usage in usages if usage.kind == "listing"}
        for document in group:
            for block in document.other_blocks:
                lines = (
                    line for line, text in zip(block.body_lines, block.texts, strict=True) if text.strip()
                )
                if block.texts and all(Location(document.path, line) in quoted_lines for line in lines):
                    covered.add(Location(document.path, block.line))
                elif document.path not in owned_paths:
                    unchecked.append(Unchecked(Location(document.path, block.line), explain_unchecked(block)))
        old = findings.get(name, ProseFindings())
        diagnostics = [item for document in group for item in diagnose_document(document, requires_bindings)]
        reported = set(old.diagnostics)  # Both checks report an unreadable text.
        findings[name] = old._replace(
            diagnostics=(*old.diagnostics, *(item for item in diagnostics if item not in reported)),
            unchecked=(*old.unchecked, *unchecked),
            compared=(*old.compared, *(ComparedItem(u.location, u.kind) for u in compared)),
            covered_blocks=frozenset(covered),
            usage_counts={
                f"{kind}s": count
                for kind in ("listing", "reference")
                if (count := sum(usage.kind == kind for usage in compared))
            },
        )

"""Checks the quotations of one text against the lock."""

from geomcli.pipeline.prose.scope import Scope
from geomcli.prose.line_index import ScopedLineIndex
from geomcli.prose.mentions import Mention
from geomcli.prose.quotations import check_quotations
from geomcli.prose.records import normalize_line
from geomcli.prose.results import QuotationResult
from geomcli.prose.text import ProseText, make_quotation_key
lazy from geomcli.prose.replacement import format_replacement
lazy from geomcli.prose.suggestions import LineSuggester


def list_quotations(
    text: ProseText, name: str, scope: Scope, index: ScopedLineIndex, suggest_line: LineSuggester
) -> list[Mention]:
    """`name` is the text's path in the lock."""

    def create_mention(result: QuotationResult) -> Mention:
        quoted, chapter_name = text.view[result.start : result.end], result.chapter_name
        key = name, make_quotation_key(quoted)
        mention = Mention("quotation", text, result.start, result.end, key, "valid", (chapter_name,))
        old_line = normalize_line(result.old_output or "")
        if scope.is_ignored(key, is_stale=bool(old_line)):
            return mention._replace(status="ignored")
        if not result.is_stale:
            status = scope.get_binding_status(key)
            return mention._replace(status=status, printed_lines=result.printed_lines, edits=result.edits)
        if not old_line:
            return mention._replace(status="unprinted", new_values=result.replacements)
        output = scope.outputs_by_name[chapter_name]
        new_values, replacement = result.replacements, None
        if suggestion := suggest_line(output, old_line, None):
            new_values = new_values if output.is_changed else (suggestion.text,)
            if suggestion.is_certain and not any(
                old_line in other.records.line_counts for other in scope.outputs
            ):
                replacement = format_replacement(quoted, old_line, suggestion.text, text.is_latex, True)
        copy_count = scope.removed_quotations.get((chapter_name, old_line), 1)
        return mention._replace(
            status="stale",
            stale_lines=((chapter_name, old_line),) * copy_count,
            old_value=old_line,
            new_values=new_values,
            replacement=replacement,
            edits=result.edits,
        )

    return list(map(create_mention, check_quotations(text, index)))

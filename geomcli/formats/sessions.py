"""The `sessions` kind of chapter: a text with `>>>` examples, or a module with them in its docstrings."""

import os

from geomcli.core.document import Document
from geomcli.core.model import Chapter
from geomcli.core.source_text import BOM, SourceFile, require_utf8, split_universal_lines
from geomcli.formats.blocks import collect_blocks
from geomcli.formats.collector import Collector
from geomcli.formats.marks import CODE_MARK, make_misplaced_mark_error, parse_mark
from geomcli.formats.syntax.block import Enclosure, Line, list_leaves, reject_unused_marks
from geomcli.formats.syntax.conditions import DisabledSpan
from geomcli.formats.syntax.text import build_outline, parse_text, split_text
from geomcli.worker.protocol import Step
lazy from geomcli.formats.syntax import html
lazy from geomcli.formats.syntax.docstring import parse_docstrings

NOT_A_DOCSTRING = (
    "doctest runs only the docstrings of the module and of the functions and classes that it exposes."
    " Move the session into one, or put `# geomcli: skip` on the line before it."
)


def parse_sessions(chapter: Chapter, file: SourceFile) -> Document:
    text = require_utf8(file.path, file.text or "")
    if file.path.endswith(".py"):
        return parse_module(chapter, file)
    collector = Collector(chapter, file)
    lines = split_text(text)
    if file.path.lower().endswith((".html", ".htm", ".xhtml")):
        source_lines = [line._replace(text=text[line.start : line.end]) for line in lines]  # with their tabs
        collect_blocks(collector, html.build_outline(file.path, source_lines))
    else:
        collect_blocks(collector, build_outline(file.path, lines, Enclosure()))
    return collector.build_document()


def parse_module(chapter: Chapter, file: SourceFile) -> Document:
    directory, module_name = locate_module(file.path)
    collector = Collector(chapter, file, Step(module_name, 1, "module"))
    docstrings = parse_docstrings(file)
    reject_marks_in_code(file, {line.number for docstring in docstrings for line in docstring.lines})
    for name, lines, escape_line, skip_conditions in docstrings:
        if name is None:
            report_undiscovered_sessions(collector, lines)
            continue
        numbers = range(lines[0].number, lines[-1].number + 1)
        collector.disabled_spans = [DisabledSpan(numbers, condition) for condition in skip_conditions]
        outline = build_outline(file.path, lines, Enclosure(escape_line=escape_line))
        collect_blocks(collector, outline, collector.allocate_scope())
    document = collector.build_document()
    # The fork server can follow an import only if the module's name is valid in an import statement.
    is_importable = all(map(str.isidentifier, module_name.split(".")))
    code = (f"import {module_name}" if is_importable else file.text or "", *document.program.code[1:])
    import_paths = tuple(dict.fromkeys([directory, chapter.cwd]))
    return document._replace(program=document.program._replace(import_paths=import_paths, code=code))


def locate_module(path: str) -> tuple[str, str]:
    """Return the directory to import a module from, and its qualified name."""
    directory, name = os.path.split(path.removesuffix(".py"))
    parts = [] if name == "__init__" else [name]
    while os.path.isfile(os.path.join(directory, "__init__.py")) and os.path.basename(directory):
        directory, package = os.path.split(directory)
        parts.insert(0, package)
    return directory, ".".join(parts)


def reject_marks_in_code(file: SourceFile, docstring_lines: set[int]) -> None:
    for number, text in enumerate(split_universal_lines(file.text or ""), 1):
        if number not in docstring_lines and (match := CODE_MARK.match(text.removeprefix(BOM))):
            mark = parse_mark(file.path, number, match[1])
            raise make_misplaced_mark_error(file.path, mark, "inside the docstring, just before the prompt")


def report_undiscovered_sessions(collector: Collector, lines: list[Line]) -> None:
    """Report the sessions in a string that doctest would not find."""
    blocks = list_leaves(parse_text(collector.file.path, lines, Enclosure()))
    used_blocks = [block for block in blocks if block.has_prompt or block.kind == "directive"]
    reject_unused_marks(collector.file.path, blocks, used_blocks)
    for block in blocks:
        prompt = next((line for line in block.body if line.is_prompt), None)
        if prompt and block.marks:
            reason = f"the session is marked `{block.marks[0].word}`"
            collector.add_unchecked(prompt.number, reason, "skipped_cells")
        elif prompt:
            collector.add_unread(prompt.number, prompt.text, NOT_A_DOCSTRING)

"""Reads one file as a chapter would, without running it."""

import ast
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from geomcli.config.loader import ChapterLoader
from geomcli.core import limits
from geomcli.core.errors import FileError, UsageError
from geomcli.core.python_syntax import parse_python
from geomcli.core.source_text import BOM, SourceFile, read_text
from geomcli.formats import FORMATS, parse_document
from geomcli.pipeline.init.python_code import is_silent_module, list_imports, uses_network
lazy from geomcli.formats.blocks.transcript_policy import DOWNLOAD, get_blocked_reason
lazy from geomcli.formats.code_blocks import read_code_blocks
lazy from geomcli.pipeline.sources.listings import FILE_NAME, NAME_COMMENT

INTERPRETERS = {".sh": "bash"}
# Most files with these suffixes are programs, data or generated pages.
AMBIGUOUS_SUFFIXES = ".py", ".txt", ".html", ".htm"
NETWORK_REASON = "uses the network"
NO_CODE_REASON = "no cell or session"
SHELL_ESCAPE = re.compile(r"^[ \t]*(?:\w+ *= *)?!(.+)", re.MULTILINE)
GENERATOR_TAG = re.compile(r"""<meta\s+name=["']?generator\b""", re.IGNORECASE)
KNITR_DISABLED = re.compile(r"opts_chunk\$set\([^)]{0,1000}\beval *= *F")


@dataclass
class Candidate:
    """A file as a chapter of one kind."""

    path: str
    kind: str
    reason: str = ""  # why a pattern must exclude it
    has_code: bool = False
    has_transcripts: bool = False
    is_silent: bool = False
    imports: set[str] = field(default_factory=set)
    file_literals: set[str] = field(default_factory=set)  # string constants that may be relative paths
    listing_names: set[str] = field(default_factory=set)  # words that may name the source of a listing

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.path)[1]


def list_kinds(path: str) -> list[str]:
    suffix = os.path.splitext(path)[1].lower()
    kinds = [kind for kind, chapter_format in FORMATS.items() if suffix in chapter_format.suffixes.split()]
    return ["script"] if suffix in INTERPRETERS else kinds


def inspect_file(root: str, path: str, kind: str) -> Candidate:
    candidate = Candidate(path, kind)
    try:
        text = read_text(path, FORMATS[kind].max_bytes if kind != "script" else limits.MAX_DOCUMENT_BYTES)
        if kind == "script":
            inspect_script(candidate, text.removeprefix(BOM))
        else:
            inspect_document(candidate, root, SourceFile(path, text))
    except UsageError as error:
        reason = error.reason if isinstance(error, FileError) else str(error)
        candidate.reason = reason.partition("\n")[0].partition(". ")[0].rstrip(".")
    return candidate


def inspect_script(candidate: Candidate, source: str) -> None:
    candidate.has_code = True
    if candidate.suffix.lower() in INTERPRETERS:
        candidate.reason = get_blocked_reason(source)
    elif tree := parse_python(source):
        candidate.is_silent = is_silent_module(tree)
        inspect_tree(candidate, tree)


def inspect_tree(candidate: Candidate, tree: ast.Module) -> None:
    nodes = list(ast.walk(tree))
    candidate.imports.update(list_imports(nodes))
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    candidate.file_literals.update(
        value for value in constants if isinstance(value, str) and "." in value and value.isprintable()
    )
    if uses_network(nodes, candidate.imports):
        candidate.reason = NETWORK_REASON


def inspect_document(candidate: Candidate, root: str, file: SourceFile) -> None:
    text, suffix = (file.text or "").removeprefix(BOM), candidate.suffix.lower()
    chapter_format = FORMATS[candidate.kind]
    has_pattern = bool(re.search(chapter_format.content_pattern, text))
    if suffix in AMBIGUOUS_SUFFIXES and not has_pattern:
        candidate.reason = NO_CODE_REASON
        return
    accepts_shell = "shell" in chapter_format.keys.split()
    table = {candidate.kind: file.path} | ({"shell": True} if accepts_shell else {})
    (chapter,) = ChapterLoader(root, {}, sys.executable).load_table("init", table)
    document = parse_document(chapter, file)
    steps = document.program.steps
    sources = [step.source for step in steps if step.executor == "python"]
    candidate.has_code = bool(sources or (has_pattern and document.unread))
    candidate.has_transcripts = any(
        snapshot.expected and steps[snapshot.step_index].executor != "python"
        for snapshot in document.snapshots
    )
    trees = filter(None, map(parse_python, [*document.program.code, *([text] if suffix == ".py" else [])]))
    inspect_tree(candidate, ast.Module([node for tree in trees for node in tree.body], []))
    commands = (command for source in sources for command in SHELL_ESCAPE.findall(source))
    if any(get_blocked_reason(command).endswith(DOWNLOAD) for command in commands):
        candidate.reason = NETWORK_REASON
    elif suffix.startswith(".htm") and GENERATOR_TAG.search(text):
        candidate.reason = "generated page"
    elif suffix == ".rmd" and KNITR_DISABLED.search(text):
        candidate.reason = "knitr's `eval = FALSE` disables its cells"
    elif document.unread and not (candidate.has_code or candidate.has_transcripts):
        candidate.reason = "shows output, but no Python code"
    if accepts_shell and suffix != ".py":
        candidate.listing_names.update(list_listing_names(file))


def list_listing_names(file: SourceFile) -> Iterator[str]:
    for block in read_code_blocks(file):
        if not block.is_output:
            comments = filter(NAME_COMMENT.fullmatch, block.texts[:1])
            yield from FILE_NAME.findall(" ".join([*block.titles, block.marked_source, *comments]))

"""The registry of chapter kinds. Each kind parses a chapter into steps and snapshots."""

from importlib import import_module
from typing import NamedTuple

from geomcli.core import limits
from geomcli.core.model import Chapter
from geomcli.core.source_text import SourceFile, read_file, read_text
from geomcli.worker.protocol import NUMPY_MODULES, SHELL_MODULE
lazy from geomcli.core.document import Document


class Format(NamedTuple):
    reader: str  # "module.function" in this package, imported on first use to keep start-up fast
    keys: str  # the kind-specific keys of chapters.toml
    suffixes: str = ""  # of the files that `init` assigns to this kind
    content_pattern: str = ""  # a regular expression by which `init` recognizes code in such a file
    max_bytes: int = limits.MAX_DOCUMENT_BYTES
    is_file: bool = True  # its key names a file, or a pattern of them
    runs_in_source_directory: bool = False  # unless `cwd` is set
    has_prose: bool = False  # its source is searched for citations even if `text` does not list it
    exposes_line_numbers: bool = True  # its code can see its line numbers in the source
    rejected_suffixes: str = ""  # suffixes of files that belong to another kind
    likely_imports: tuple[str, ...] | None = NUMPY_MODULES  # preloaded early; None if it runs no Python

    @property
    def has_golden(self) -> bool:
        """Whether the expected output is stored in a separate file."""
        return "golden" in self.keys.split()


SPHINX_DIRECTIVES = "doctest", "testsetup", "testcleanup", "testcode", "testoutput"
SPHINX_NAME = f"(?:{'|'.join(SPHINX_DIRECTIVES)})"
# A quote's `>` is followed by a space, unlike those of Git's conflict marker `>>>>>>> branch`.
PROMPT_LINE = r"(?m)^[ \t]*+(?:>{1,2}[ \t]++)*(?:>>>|In \[\d+\]:) |(?:^|>)(?:&gt;){3} |<(?:pre|code)>>>> "
RST_DIRECTIVE = rf"^[ \t>]*\.\. +{SPHINX_NAME} ?::"
MYST_DIRECTIVE = rf"(?:```|~~~|:::)[ \t]*\{{{SPHINX_NAME}\}}"
ANY_CODE = rf"{PROMPT_LINE}|{RST_DIRECTIVE}|{MYST_DIRECTIVE}|(?i:(?:```|~~~)[ \t{{.]*py)"
MARKDOWN_SUFFIXES = ".md .markdown .qmd .rmd .mdx"  # in lower case

FORMATS = {
    "markdown": Format(
        "markdown.parse_markdown",
        "setup cells flags output_comments shell prompt shell_setup",
        MARKDOWN_SUFFIXES,
        ANY_CODE,
        has_prose=True,
        rejected_suffixes=".ipynb",
    ),
    "notebook": Format(
        "notebook.read",
        "setup",
        ".ipynb",
        max_bytes=limits.MAX_NOTEBOOK_BYTES,
        runs_in_source_directory=True,
        has_prose=True,
        exposes_line_numbers=False,
        likely_imports=(SHELL_MODULE,),
    ),
    "sessions": Format(
        "sessions.parse_sessions",
        "setup flags shell prompt shell_setup",
        ".py .rst .rest .txt .tex .adoc .asciidoc .asc .doctest .html .htm",
        f"{PROMPT_LINE}|{RST_DIRECTIVE}",
        runs_in_source_directory=True,
        likely_imports=(),
        rejected_suffixes=f".ipynb {MARKDOWN_SUFFIXES}",
    ),
    "script": Format(
        "golden.read_script", "golden args stderr status interpreter", ".py", rejected_suffixes=".ipynb"
    ),
    "runner": Format("golden.read_runner", "golden params", is_file=False),
    "command": Format("golden.read_command", "golden args stderr status", is_file=False, likely_imports=None),
}


def read_expected_file(chapter: Chapter) -> SourceFile:
    """Read the file that stores the chapter's expected output."""
    chapter_format = FORMATS[chapter.kind]
    if chapter_format.has_golden:
        return read_file(chapter.expected_path, limits.MAX_OUTPUT_BYTES)
    return SourceFile(chapter.expected_path, read_text(chapter.expected_path, chapter_format.max_bytes))


def parse_document(chapter: Chapter, file: SourceFile | None = None) -> Document:
    """Parse the chapter. `file`, if given, replaces the file that stores its expected output."""
    module_name, _, function_name = FORMATS[chapter.kind].reader.partition(".")
    parse = getattr(import_module(f"{__name__}.{module_name}"), function_name)
    document: Document = parse(chapter, file or read_expected_file(chapter))
    return document

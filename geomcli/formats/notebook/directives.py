"""Parses the tags, comments and options with which nbclient, nbval and Quarto control a cell."""

import re

from geomcli.core.model import Chapter
from geomcli.formats.notebook.ipynb import Cell
lazy from geomcli.formats.syntax.quarto import is_disabled, read_file_options

# Each value is a mark, and whether the directive enables or cancels it.
NBVAL_COMMENTS = {
    "NBVAL_SKIP": ("skip", True),
    "NBVAL_IGNORE_OUTPUT": ("unchecked", True),
    "PYTEST_VALIDATE_IGNORE_OUTPUT": ("unchecked", True),
    "NBVAL_CHECK_OUTPUT": ("unchecked", False),
    "NBVAL_RAISES_EXCEPTION": ("raises", True),
}
TAGS = {name.lower().replace("_", "-"): setting for name, setting in NBVAL_COMMENTS.items()} | {
    "skip-execution": ("skip", True),
    "raises-exception": ("raises", True),
}
QUARTO_EVAL_FALSE = re.compile(r"(?im)^# ?\| *eval: *false\b")
# This one enables code, so it counts only where Quarto reads it: among the leading option lines.
QUARTO_EVAL_TRUE = re.compile(r"(?i)\s*(?:# ?\|.*\n)*# ?\| *eval: *true\b")


def read_front_matter(chapter: Chapter, cells: list[Cell]) -> dict[str, bool]:
    """Return the Quarto options of the raw cells, and of the first cell if it is Markdown."""
    options: dict[str, bool] = {}
    for cell in cells:
        # In a later Markdown cell, `---` is usually a horizontal rule.
        is_candidate = cell.cell_type == "raw" or (cell.cell_type == "markdown" and cell.number == 1)
        if is_candidate and cell.source.lstrip().startswith("---"):
            options |= read_file_options(chapter, cell.source)
    return options


def parse_directives(source: str, tags: list[str], front_matter: dict[str, bool]) -> dict[str, str]:
    """Return the enabled marks, each with a description of the directive that enables it."""
    lines = (line.strip() for line in source.splitlines())
    comments = (line.lstrip("#").strip() for line in lines if line.startswith("#"))
    marks = {}
    # As in nbval, comments override tags, and the last directive wins.
    for names, settings in (tags, TAGS), (comments, NBVAL_COMMENTS):
        for name in filter(settings.__contains__, names):
            mark, is_enabled = settings[name]
            marks[mark] = f"`{name}`" if is_enabled else ""
    cell_options = {"eval": True} if QUARTO_EVAL_TRUE.match(source) else {}
    if QUARTO_EVAL_FALSE.search(source):
        marks["skip"] = "Quarto's `eval: false`"
    elif front_matter and is_disabled(front_matter | cell_options):
        marks["skip"] = "the Quarto options in the front matter"
    return {mark: directive for mark, directive in marks.items() if directive}

"""The block type of an `include` directive. Included code does not run, so it must not pass unnoticed."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from geomcli.core import limits
from geomcli.core.errors import FileError
from geomcli.core.model import Chapter
from geomcli.core.source_text import read_text
from geomcli.formats import ANY_CODE, SPHINX_NAME
from geomcli.formats.blocks.schedule import Schedule
from geomcli.formats.collector import Collector
from geomcli.formats.syntax.block import Block

# A nested `include` may lead to code, and a directive may follow a list marker or a table's border.
CODE_OR_INCLUDE = re.compile(rf"{ANY_CODE}|(?i:\.\. +(?:{SPHINX_NAME}|include) ?::(?! *<))|\{{include\}}")
HINT = (
    "`{name}` contains code or another `include`, and geomcli does not run included files."
    " List that file as a chapter, and put a `geomcli: skip` mark before this directive."
)


def schedule_blocks(collector: Collector, blocks: Sequence[Block], schedule: Schedule) -> None:
    for block in blocks:
        name = block.info.strip()
        is_displayed = block.is_literal or "literal" in block.options or "code" in block.options
        if is_displayed or name.startswith("<"):  # docutils' own files define only substitutions.
            continue
        if block.is_exempt:
            collector.add_unchecked(block.line, f"the include of {name} is marked")
            continue
        try:
            text = read_text(resolve_include(collector.chapter, name), limits.MAX_DOCUMENT_BYTES)
        except FileError as error:
            collector.add_unchecked(block.line, f"the included file {name} {error.reason}")
            continue
        if CODE_OR_INCLUDE.search(text):
            collector.add_unread(block.line, f"include {name}", HINT.format(name=name))


def resolve_include(chapter: Chapter, name: str) -> str:
    """Return the included path. A leading `/` is Sphinx's source directory, an ancestor of the chapter."""
    if "\0" in name:
        raise FileError(name, "has a NUL character in its name")
    directories = Path(chapter.source).parents
    paths = [os.path.join(directory, name.lstrip("/")) for directory in directories]
    return next(filter(os.path.isfile, paths), paths[0]) if name.startswith("/") else paths[0]

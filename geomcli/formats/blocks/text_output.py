"""A `text` or unlabelled fence after a cell. Only a run, or the lock, shows whether it is the output."""

import re

from geomcli.core.code_block import PLAIN_TEXT_LABELS
from geomcli.core.diagnostics import Unchecked
from geomcli.core.document import Candidate
from geomcli.core.model import Chapter
from geomcli.core.source_text import SourceFile
from geomcli.formats.blocks.cell_output import build_output_snapshot
from geomcli.formats.blocks.unclaimed import resembles_result_label
from geomcli.formats.syntax.block import Block

TEXT_LABELS = "", *PLAIN_TEXT_LABELS
PROMPT_LINE = re.compile(r"\s*(?:\$ |>>>(?: |$)|(?:In|Out) ?\[\d+\]:)")


def find_text_fence(chapter: Chapter, cell: Block, results: list[Block]) -> Block | None:
    """Return the fence that may be the output of `cell`, whose `output` and `error` fences are `results`."""
    if any(fence.label == "output" for fence in results):
        return None
    block = (results[-1] if results else cell).next
    while block and block.kind == "indented" and not block.is_session:
        block = block.next
    if not block or block.follows_heading or block.kind != "fence" or block.label not in TEXT_LABELS:
        return None
    has_prompt = any(PROMPT_LINE.match(text) or re.match(chapter.prompt, text) for text in block.texts)
    return None if has_prompt or block.has_mark("source") or resembles_result_label(block) else block


def build_candidate(
    file: SourceFile, step_indexes: list[int], fence: Block, cell_entry: Unchecked | None
) -> Candidate:
    span = (
        range(fence.body[0].start, fence.body[-1].end)
        if fence.body
        else range(fence.anchor.end, fence.anchor.end)
    )
    return Candidate(build_output_snapshot(file, step_indexes, [fence]), fence.line, span, cell_entry)

"""The registry of block types. Each type turns blocks of any syntax into steps and snapshots.

A type is a module that defines `schedule_blocks(collector, blocks, schedule)`, and an entry in BLOCK_TYPES.
"""

from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import NamedTuple

from geomcli.core.model import Chapter
from geomcli.formats import SPHINX_DIRECTIVES
from geomcli.formats.blocks.schedule import Schedule
from geomcli.formats.blocks.selectors import is_cell, is_session
from geomcli.formats.blocks.transcript_selector import find_unrun_prompt, is_transcript
from geomcli.formats.blocks.unclaimed import check_unclaimed_blocks
from geomcli.formats.blocks.uncompared import list_uncompared_blocks
from geomcli.formats.collector import Collector
from geomcli.formats.syntax.block import Block, Outline
from geomcli.formats.syntax.disabled import CodeSpan, find_disabled_spans


class BlockType(NamedTuple):
    module_name: str  # in this package; it is imported only if the document has such a block
    accepts: Callable[[Chapter, Block], bool]


TRANSCRIPT = BlockType("transcript", is_transcript)
# A block belongs to the first type that accepts it.
BLOCK_TYPES = (
    BlockType("code_cell", is_cell),
    BlockType("session", is_session),
    TRANSCRIPT,
    BlockType("include", lambda _, block: block.kind == "directive" and block.label == "include"),
    # This entry is last because Sphinx's `*` applies to the groups that the other types have created.
    BlockType("sphinx", lambda _, block: block.kind == "directive" and block.label in SPHINX_DIRECTIVES),
)


def collect_blocks(collector: Collector, outline: Outline, default_scope: int = 0) -> None:
    """Add the steps and snapshots of `outline`, and report the blocks that nothing checks."""
    types_by_block = dict(classify_blocks(collector.chapter, outline.blocks))
    spans = [
        *(CodeSpan(lines, is_runnable=True) for lines in outline.container_lines),
        *list_code_spans(collector.chapter, types_by_block),
    ]
    collector.disabled_spans += find_disabled_spans(outline.numbered_lines, spans, outline.literal_lines)
    schedule = Schedule(list(types_by_block))
    for block_type in BLOCK_TYPES:
        if blocks := [block for block, own_type in types_by_block.items() if own_type is block_type]:
            schedule.claim(*blocks)
            module = import_module(f"{__name__}.{block_type.module_name}")
            module.schedule_blocks(collector, blocks, schedule)
    for block, own_type in types_by_block.items():
        if own_type is not TRANSCRIPT and (prompt := find_unrun_prompt(collector.chapter, block)):
            collector.add_unchecked(
                prompt.number, "the shell commands are in a session, a comment or other code"
            )
    check_unclaimed_blocks(collector, outline.blocks, schedule)
    schedule.collect_steps(collector, default_scope)
    list_uncompared_blocks(collector, outline.blocks)


def classify_blocks(chapter: Chapter, blocks: Sequence[Block]) -> Iterator[tuple[Block, BlockType | None]]:
    for block in blocks:
        block_type = next((entry for entry in BLOCK_TYPES if entry.accepts(chapter, block)), None)
        yield block, block_type
        if block_type is None:
            yield from classify_blocks(chapter, block.children)


def list_code_spans(chapter: Chapter, types_by_block: dict[Block, BlockType | None]) -> Iterator[CodeSpan]:
    """Yield the blocks that another tool's "skip the next block" can refer to."""
    for block, block_type in types_by_block.items():
        if block_type and (block_type is not TRANSCRIPT or chapter.runs_shell):
            yield CodeSpan(block.lines, is_runnable=block.label != "include")
        elif block.kind not in ("paragraph", "literal") and not (
            block.children and (block.marker or block.has_prompt)
        ):
            yield CodeSpan(block.lines, is_runnable=False)

"""Lists each block of code or output that no block type has compared, listed or reported."""

import os
from collections.abc import Sequence

from geomcli.formats.collector import Collector
from geomcli.formats.syntax.block import Block
from geomcli.formats.syntax.code_blocks import get_first_line_number, list_code_blocks


def list_uncompared_blocks(collector: Collector, blocks: Sequence[Block]) -> None:
    """It looks only at the collected lines, so it also covers what a block type overlooks."""
    handled_lines = {
        *(step.line for step in collector.steps),
        *(candidate.line for candidate in collector.candidates),
        *(snapshot.line for snapshot in collector.snapshots),
        *(item.location.line for item in collector.unchecked),
        *(item.location.line for item in collector.unread),
    }
    for block in list_code_blocks(os.path.splitext(collector.file.path)[1].lower(), blocks):
        is_further_output = block.is_result_fence and not collector.code_lines.isdisjoint(block.body_lines)
        if handled_lines.isdisjoint(block.lines) and not is_further_output:
            is_output = block.is_result_fence or block.label == "testoutput"
            reason = "the output of code that is not compared" if is_output else describe_block(block)
            collector.add_unchecked(get_first_line_number(block), reason)


def describe_block(block: Block) -> str:
    return f"a `{block.label:.40}` block that does not run" if block.label else "a block that does not run"

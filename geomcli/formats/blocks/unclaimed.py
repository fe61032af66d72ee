"""Reports the blocks that no block type handles, but that look like code or output."""

import re
from collections.abc import Sequence
from itertools import takewhile
lazy from difflib import get_close_matches

from geomcli.core.diagnostics import Location, UnreadBlock
from geomcli.core.model import Chapter
from geomcli.core.source_text import SourceFile
from geomcli.formats import SPHINX_NAME
from geomcli.formats.blocks.schedule import Schedule
from geomcli.formats.blocks.selectors import NOT_SELECTED, is_cell
from geomcli.formats.collector import Collector
from geomcli.formats.marks import make_misplaced_mark_error
from geomcli.formats.syntax.block import RESULT_LABELS, Block, reject_unused_marks
lazy from geomcli.formats.syntax.markdown import BEFORE_A_FENCE, PARSED_DIRECTIVE

SOURCE_LABELS = "python", "markdown", "md"  # A prompt inside such a fence is only displayed.
OUTPUT_LINE = re.compile(r"\s*(?:>>> \S|Out ?\[\d+\]:)")
PROMPT_AFTER_MARKUP = re.compile(r" *(?:\\begin\{\w+\}(?:\[.*\]|\{\w+\})*|[-*+|] |\d+\. ) *>>> \S")
PROMPT_IN_MARKUP = re.compile(r"(?<![>\w])>(?:\{\})?>(?:\{\})?>(?!>)")
DIRECTIVE_AFTER_MARKUP = re.compile(rf'(?:[\s"]|^ *\|(?:.*\|)?)\.\. +{SPHINX_NAME} ?::', re.IGNORECASE)
INLINE_LITERAL = re.compile(r"`[^`]+`")


def check_unclaimed_blocks(
    collector: Collector, top_level_blocks: Sequence[Block], schedule: Schedule
) -> None:
    text_blocks = [block for block in schedule.blocks if block.kind in ("paragraph", "listing")]
    # A fence passes its marks to its children, whether or not they need them.
    fences = (block for block in top_level_blocks if block.marker)
    listings = (block for block in schedule.blocks if is_marked_listing(collector.chapter, block))
    reject_unused_marks(collector.file.path, text_blocks, [*schedule.claimed, *fences, *listings])
    for block in text_blocks:
        if block not in schedule.claimed and not block.children:
            report_embedded_code(collector, block)
    check_markdown_blocks(collector, top_level_blocks, schedule.claimed)


def is_marked_listing(chapter: Chapter, block: Block) -> bool:
    """A mark before a block that does not run can still name its source, or exempt it from that check."""
    return block.kind != "paragraph" and (block.has_mark("source") or bool(chapter.sources))


def report_embedded_code(collector: Collector, block: Block) -> None:
    """Report each prompt or test directive that follows markup on its line, as in a table."""
    if block.marks:
        return
    prompts = [line for line in block.body if ">>> " in line.text and PROMPT_AFTER_MARKUP.match(line.text)]
    if block.kind == "listing" and not prompts:
        # After the first real prompt, such a line is part of an output and is compared.
        leading_lines = takewhile(lambda line: not line.is_prompt, block.body)
        prompts = [line for line in leading_lines if PROMPT_IN_MARKUP.search(line.text)]
    for line in prompts:
        collector.add_unread(line.number, line.text, "A prompt must start its line. Move it to a new line.")
    if block.kind == "paragraph" and not block.is_literal:
        for line in takewhile(lambda line: not line.is_prompt, block.body):
            if "::" in line.text and DIRECTIVE_AFTER_MARKUP.search(INLINE_LITERAL.sub("", line.text)):
                hint = "A test directive must start its line or list item. Move it, or use a `list-table`."
                collector.add_unread(line.number, line.text, hint)


def check_markdown_blocks(collector: Collector, blocks: Sequence[Block], claimed: set[Block]) -> None:
    owner = None  # the block that the next `output` or `error` fence would belong to
    previous_fence = None  # the last fence that is neither `output` nor `error`
    for block in blocks:
        if block.is_result_fence:
            owner = None if block.follows_heading else owner
            if block.is_exempt:
                collector.marked_lines.update(block.body_lines)
            if block not in claimed and not (owner and owner.is_exempt):
                report_stray_fence(collector, block, explain_orphan(collector.chapter, owner, previous_fence))
            continue
        if block.is_markdown_code and block not in claimed and not block.children:
            check_other_block(collector, block, previous_fence)
        if block.marker:
            owner = previous_fence = block
        elif block.is_markdown_code and block.is_session:
            owner = block


def check_other_block(collector: Collector, block: Block, previous_fence: Block | None) -> None:
    """Check a Markdown block that is neither a cell nor an output, but may have been intended as one."""
    follows_cell = previous_fence and not block.follows_heading and is_cell(collector.chapter, previous_fence)
    if PARSED_DIRECTIVE.match(block.info) and collector.chapter.cells not in block.info:
        collector.add_unchecked(block.line, NOT_SELECTED)
    elif block.is_session:
        report_stray_fence(collector, block, "It looks like a session. Label it `pycon` to run it.")
    elif has_output(block):
        cause = (
            "It contains the output of code that does not run. Use a `pycon` fence that starts with `>>>`."
        )
        report_stray_fence(collector, block, cause)
    elif follows_cell and block.label and resembles_result_label(block):
        report_stray_fence(collector, block, f"Is `{block.info:.40}` meant to be `output` or `error`?")
    elif block.label == "python":
        is_selected = collector.chapter.cells in block.info
        collector.add_unchecked(
            block.line, "the fence is labelled as output" if is_selected else NOT_SELECTED
        )
    elif block.marker and block.list_result_fences():
        if block.is_exempt:
            collector.add_unchecked(block.line, "the fence is marked")
    elif block.marker and block.marks and not is_marked_listing(collector.chapter, block):
        raise make_misplaced_mark_error(collector.file.path, block.marks[0], BEFORE_A_FENCE)


def has_output(block: Block) -> bool:
    """Detect a `testoutput` without braces, IPython's `Out[1]:`, or a session after a banner or options."""
    if block.label in SOURCE_LABELS or any("```" in text or "~~~" in text for text in block.texts):
        return False
    return block.label == "testoutput" or any(map(OUTPUT_LINE.match, block.texts))


def resembles_result_label(fence: Block) -> bool:
    words = [word for word in (fence.label, *fence.words[:1]) if "=" not in word]
    contains_label = any(label in word for label in RESULT_LABELS for word in words)
    return contains_label or bool(get_close_matches(fence.label, RESULT_LABELS, 1, 0.7))


def explain_orphan(chapter: Chapter, owner: Block | None, previous_fence: Block | None) -> str:
    """Return why an `output` or `error` fence belongs to no cell."""
    if owner is None:
        has_cell = previous_fence and is_cell(chapter, previous_fence)
        return "A heading separates it from the cell." if has_cell else "No cell precedes it."
    if owner.is_session:
        return f"It follows the session at line {owner.line}, which contains its own outputs."
    if owner.label == "python":
        return f"The fence at line {owner.line} is not a cell: it lacks the text that `cells` requires."
    return f"It follows the `{owner.label}` fence at line {owner.line}, and only `python` fences are cells."


def report_stray_fence(collector: Collector, fence: Block, cause: str) -> None:
    if fence.is_exempt:
        collector.add_unchecked(fence.line, "the fence is marked")
    else:
        collector.counts["stray_fences"] += 1
        collector.unread.append(describe_stray_fence(collector.file, fence, cause))


def describe_stray_fence(file: SourceFile, fence: Block, cause: str) -> UnreadBlock:
    first_line, last_line = fence.delimiters or (fence.body[0], fence.body[-1])
    body_end = last_line.start if fence.delimiters else last_line.end + 1
    return UnreadBlock(
        Location(file.path, fence.line),
        (file.text or "")[first_line.start : first_line.end].strip(),
        range(fence.body[0].start if fence.body else body_end, body_end),
        hint=f"{cause} If nothing should check it, mark it <!-- geomcli: skip -->.",
    )

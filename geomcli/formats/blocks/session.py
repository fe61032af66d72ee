"""The block type of a session: examples at Python's or IPython's prompt, each followed by its output."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
lazy import doctest

from geomcli.core.errors import FileError, format_suggestion
from geomcli.formats.blocks.example_output import (
    TRACEBACK_START,
    UNIMPLEMENTED_FLAGS,
    ExampleOutput,
    join_output,
    parse_expected_output,
    split_at_traceback,
)
from geomcli.formats.blocks.examples import BLANK_LINE_MARKER, Example, parse_examples
from geomcli.formats.blocks.floats import FLOAT_FLAGS
from geomcli.formats.blocks.schedule import Entry, Schedule
from geomcli.formats.blocks.selectors import NOT_SELECTED
from geomcli.formats.blocks.unclaimed import report_embedded_code
from geomcli.formats.collector import Collector
from geomcli.formats.marks import CODE_MARK, Mark, match_mark_line, parse_code_marks, parse_mark
from geomcli.formats.syntax.block import IPYTHON_DIRECTIVE, IPYTHON_PROMPT, Block, is_blank_or_comment
from geomcli.formats.tracebacks import (
    TRACEBACK_HEADER,
    has_conventional_type,
    parse_exception,
    parse_exception_type,
)
from geomcli.worker.protocol import Step
lazy from geomcli.formats.blocks import ipython
lazy from geomcli.formats.syntax.quarto import get_skip_reason, read_cell_options

FLAG_COMMENT = re.compile(r"#\s*doctest:\s*([^\n'\"]*)$", re.MULTILINE)
EXERCISE_OUTPUT = "?"
EMPTY_PROMPT_HINT = "The preceding prompt has no code. Add the code, or end the block at that prompt."
EXCEPTION_HINT = (
    "If the example is not meant to run, add `# doctest: +SKIP`. If it needs hidden code, use `setup`."
    " If it is meant to raise, its output must start with the traceback or the exception's line."
)
# These include the flags that doctestplus, pytest and sybil register.
SKIP_FLAGS = frozenset({"SKIP", "REMOTE_DATA"})
UNCHECKED_FLAGS = frozenset({"IGNORE_OUTPUT", "IGNORE_OUTPUT_3"})
MARK_FLAGS = {"abridged": "ELLIPSIS", "unchecked": "IGNORE_OUTPUT"}
# A flag in this set is validated without importing doctest, which is slow.
KNOWN_FLAGS = (
    SKIP_FLAGS
    | UNCHECKED_FLAGS
    | FLOAT_FLAGS
    | UNIMPLEMENTED_FLAGS
    | {"IGNORE_WARNINGS", "KEEP_TRAILING_WHITESPACE"}
)


def schedule_blocks(collector: Collector, blocks: Sequence[Block], schedule: Schedule) -> None:
    directive_blocks: set[Block] = set()
    for block in blocks:
        if block.is_ipython_directive:
            line = next((own.number for own in block.body if IPYTHON_DIRECTIVE.match(own.text)), block.line)
            collector.add_unchecked(line, "Sphinx runs the `ipython` directive", "skipped_cells")
            directive_blocks = set(ipython.list_directive_blocks(block))
            schedule.claim(*directive_blocks)
        elif block not in directive_blocks:
            is_fence_like = block.is_markdown_code or block.kind == "html"
            collect = collect_markdown_session if is_fence_like else collect_session
            schedule.add(Entry(block, partial(collect, collector, block)))
    for block in schedule.blocks:
        if block.kind == "listing":
            report_truncated_outputs(collector, block.children)


def collect_markdown_session(collector: Collector, block: Block, template: Step) -> None:
    path = collector.file.path
    if collector.chapter.cells not in block.info:
        collector.add_unchecked(block.line, NOT_SELECTED)
        return
    if reason := get_skip_reason(block, read_cell_options(path, block)):
        collector.add_unchecked(block.line, f"the session is {reason}", "skipped_cells")
        return
    prompt_rows = (
        row for row, line in enumerate(block.body) if line.is_prompt or IPYTHON_PROMPT.match(line.text)
    )
    prompt_row = next(prompt_rows, len(block.body))
    marks = [*block.marks, *parse_code_marks(path, block.body_lines.start, block.texts[:prompt_row])]
    if prompt_row == len(block.body) and not marks and "".join(block.texts).strip():
        hint = "This session has no `>>>` prompt. Label it `python` if it is a cell."
        collector.add_unread(block.line, block.marker + block.info, hint)
    collect_examples(collector, block, marks, template)


def collect_session(
    collector: Collector, block: Block, template: Step, flag_options: str = "", mismatch_hint: str = ""
) -> None:
    report_embedded_code(collector, block)
    collect_examples(collector, block, block.marks, template, flag_options, mismatch_hint)


def collect_examples(
    collector: Collector,
    block: Block,
    marks: Sequence[Mark],
    template: Step,
    flag_options: str = "",
    mismatch_hint: str = "",
) -> None:
    """Add a step for each example, with the scope and the conditions of `template`."""
    template = template._replace(style="input" if block.is_ipython else "example")
    collector.exception_hints[template.style] = EXCEPTION_HINT
    mark_words = {mark.word for mark in marks}
    inner_marks = list_inner_marks(collector.file.path, block)
    for example in parse_block(collector.file.path, block):
        line, code = example.source_lines[0].number, example.source.split("\n")
        while inner_marks and inner_marks[-1].line < line:
            mark_words.add(inner_marks.pop().word)
        mark_words |= {mark.word for mark in parse_code_marks(collector.file.path, line, code)}
        collector.code_lines.update(own.number for own in (*example.source_lines, *example.output_lines))
        options = " ".join([flag_options, *FLAG_COMMENT.findall(example.source)])
        flags = parse_flags(collector, example, options, template.is_sphinx)
        if not example.source.strip():
            stray = next((own for own in example.output_lines if not is_blank_or_comment(own.text)), None)
            if stray and not mark_words:
                collector.add_unread(stray.number, stray.text, EMPTY_PROMPT_HINT)
        elif all(map(is_blank_or_comment, code)):
            if example.output_lines and not CODE_MARK.match(code[0]):
                collector.add_unchecked(line, "the example is only a comment")
        elif reason := describe_skip("skip" in mark_words, flags):
            collector.add_unchecked(line, f"the example is {reason}", "skipped_cells")
        elif block.is_ipython and ipython.needs_shell(example.source):
            collector.add_unchecked(line, "the input has a magic, `!` or `?`", "skipped_cells")
        else:
            flags |= {MARK_FLAGS[word] for word in mark_words & MARK_FLAGS.keys()}
            collect_example(collector, block, example, flags, template, mismatch_hint)


def list_inner_marks(path: str, block: Block) -> list[Mark]:
    """Return the marks between prompts, the last first, for the blocks that no syntax splits at them."""
    lines = block.body if block.is_ipython or block.kind == "html" else ()
    matches = ((line.number, match_mark_line(line.text)) for line in reversed(lines))
    return [parse_mark(path, number, match[1]) for number, match in matches if match]


def parse_block(path: str, block: Block) -> Iterator[Example]:
    lines = [line._replace(text=line.text.expandtabs()) if "\t" in line.text else line for line in block.body]
    if block.is_ipython:
        return ipython.parse_inputs(path, lines, is_delimited=block.kind != "paragraph")
    return parse_examples(path, lines, block.enclosure.is_delimited)


def collect_example(
    collector: Collector,
    block: Block,
    example: Example,
    flags: frozenset[str],
    template: Step,
    mismatch_hint: str,
) -> None:
    line, document_text = example.source_lines[0].number, collector.file.text or ""
    parts = split_at_traceback(example)
    # doctest rejects text before a traceback, but an answer to `input()` has to be there.
    if len(parts) > 1 and not block.is_ipython and "input(" not in document_text:
        parts = [example]
    is_exercise = [own.text.strip() for own in example.output_lines] == [EXERCISE_OUTPUT]
    is_unchecked = bool(flags & UNCHECKED_FLAGS)
    is_exception = expects_exception(parts[-1], document_text) or (
        block.is_ipython and bool(TRACEBACK_START.search(join_output(parts[-1], flags)))
    )
    step = template._replace(
        source=example.source,
        line=line,
        # An IPython input may depend on a magic that did not run, and `unchecked` must silence it.
        may_raise=is_exception or is_exercise or (is_unchecked and block.is_ipython),
        shown_output="" if is_exercise else join_output(example, flags) + "\n" * example.trailing_blank_count,
    )
    if (step_index := collector.add_enabled_step(step)) is None:
        return
    if is_exercise or is_unchecked:
        reason = "the example is an exercise" if is_exercise else "the example is marked unchecked"
        collector.add_unchecked(line, reason, "unchecked_cells")
        return

    def build_snapshot(part: Example) -> ExampleOutput:
        is_traceback = is_exception and part is parts[-1]
        frame_count, expected = parse_expected_output(part, flags, is_traceback)
        return (ipython.IPythonOutput if block.is_ipython else ExampleOutput)(
            collector.file,
            step_index,
            line,
            expected,
            block=block,
            example=part,
            flags=flags,
            frame_count=frame_count,
            is_exception=is_traceback,
            mismatch_hint=mismatch_hint,
            is_split=len(parts) > 1,
        )

    collector.add_snapshots(*map(build_snapshot, parts))


def describe_skip(has_skip_mark: bool, flags: frozenset[str]) -> str:
    """Return the mark or flag that disables an example, as the end of a sentence, or ""."""
    if has_skip_mark:
        return "marked `skip`"
    return f"disabled by `+{min(skip_flags)}`" if (skip_flags := flags & SKIP_FLAGS) else ""


def list_flag_names() -> list[str]:
    return [*doctest.OPTIONFLAGS_BY_NAME, *sorted(FLOAT_FLAGS)]


def parse_flags(collector: Collector, example: Example, options: str, is_sphinx: bool) -> frozenset[str]:
    """Apply `options`, such as "+ELLIPSIS, -SKIP", to the default flags of the chapter and of Sphinx."""
    flags = set(collector.chapter.flags)
    if is_sphinx:
        flags.add("ELLIPSIS")
        # Sphinx rejects an exception that has no header, so its lenient default must not apply to one.
        if example.output_lines and TRACEBACK_HEADER.search(example.output_lines[0].text):
            flags.add("IGNORE_EXCEPTION_DETAIL")
    for word in options.replace(",", " ").split():
        if word[0] not in "+-" or (word[1:] not in KNOWN_FLAGS and word[1:] not in list_flag_names()):
            suggestion = format_suggestion(word, [f"+{name}" for name in list_flag_names()])
            reason = f"'{word:.40}' is not a doctest option.{suggestion}"
            raise FileError(collector.file.path, reason, example.source_lines[0].number)
        flags = flags | {word[1:]} if word[0] == "+" else flags - {word[1:]}
    return frozenset(flags)


def expects_exception(example: Example, document_text: str) -> bool:
    """Return whether the output is a traceback or an exception. `document_text` may define its class."""
    lines = [line.text[example.indent :] for line in example.output_lines]
    if not lines:
        return False
    if TRACEBACK_HEADER.search(lines[0]):
        return True
    text = parse_exception(lines)[1] if lines[0].lstrip().startswith('File "') else lines[0]
    name = parse_exception_type(text).rpartition(".")[2]
    return has_conventional_type(text) or (
        name[:1].isupper() and ":" in text and f"class {name}(" in document_text
    )


def report_truncated_outputs(collector: Collector, paragraphs: Sequence[Block]) -> None:
    """Report text after a blank line in a code directive's session, which doctest would treat as prose."""
    hint = (
        f"The preceding blank line ends the output. To continue it, write {BLANK_LINE_MARKER} on that line."
    )
    follows_session = False
    for block in paragraphs:
        if block.kind == "directive":
            continue
        if follows_session and not block.marks:
            line = next((line for line in block.body if not is_blank_or_comment(line.text)), None)
            if line and not line.is_prompt and not match_mark_line(line.text):
                collector.add_unread(line.number, line.text, hint)
        follows_session = follows_session or block.has_prompt

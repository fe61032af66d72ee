"""The block type of the directives of `sphinx.ext.doctest`, with their groups and conditions."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from geomcli.core.errors import FileError, format_suggestion
from geomcli.formats.blocks.schedule import DEFAULT_GROUP, Entry, Schedule
from geomcli.formats.blocks.session import collect_session, report_truncated_outputs
from geomcli.formats.blocks.testcode import collect_testcode, list_skip_conditions, report_unused_output
from geomcli.formats.collector import Collector
from geomcli.formats.syntax.block import Block, list_leaves, reject_unused_marks
from geomcli.formats.syntax.text import parse_text
from geomcli.worker.protocol import Step

ALL_GROUPS = "*"
PHASES = {"testsetup": -1, "testcleanup": 1}  # Other blocks run between these, in document order.
OPTION_NAMES = "hide", "options", "pyversion", "skipif", "trim-doctest-flags", "no-trim-doctest-flags"
CODE_HINT = (
    "To skip a `testcode`, `testsetup` or `testcleanup`, add `:skipif: True`."
    " If a `testcode` is meant to raise, put the traceback in its `testoutput`."
)
EXCEPTION_HINTS = {
    **dict.fromkeys(("testcode", "testsetup", "testcleanup"), CODE_HINT),
    "skipif": "`:skipif:` sees only the names that `setup` defines: copy `doctest_global_setup` there.",
}


class Test(NamedTuple):
    directive: Block
    outputs: list[Block]  # the `testoutput` directives of a `testcode`


def schedule_blocks(collector: Collector, blocks: Sequence[Block], schedule: Schedule) -> None:
    collector.exception_hints |= EXCEPTION_HINTS
    groups: dict[str, list[Test]] = {entry.group: [] for entry in schedule.entries}
    shared_directives = []
    for directive in blocks:
        validate_options(collector.file.path, directive)
        collector.code_lines.update(directive.lines)
        if directive.is_literal:
            reason = "the directive is in a comment or a literal block"
            collector.add_unchecked(directive.line, reason, "skipped_cells")
            continue
        add_skipif_step(collector, directive)
        if ALL_GROUPS in list_groups(directive):
            shared_directives.append(directive)
        else:
            for name in list_groups(directive):
                add_directive(collector, groups.setdefault(name, []), directive)
    for directive in shared_directives:
        for tests in groups.values():
            add_directive(collector, tests, directive)
        if not groups:
            collector.add_unchecked(directive.line, "the document has no group for `*`", "skipped_cells")
    for name, tests in groups.items():
        for test in tests:
            is_shared = ALL_GROUPS in list_groups(test.directive)
            collect = partial(collect_test, collector, test, format_group_hint(test, name, list(groups)))
            schedule.add(Entry(test.directive, collect, name, PHASES.get(test.directive.label, 0), is_shared))


def list_groups(directive: Block) -> list[str]:
    return [name.strip() for name in directive.info.split(",")] if directive.info else [DEFAULT_GROUP]


def format_group_hint(test: Test, group: str, all_groups: list[str]) -> str:
    """Return the hint for a mismatch in an output that several groups share, or ""."""
    names = list_groups(test.outputs[-1] if test.outputs else test.directive)
    names = all_groups if ALL_GROUPS in names else names
    if len(names) == 1:
        return ""
    return (
        f"This is the output of group `{group}`. The groups {', '.join(names)} share this directive,"
        " so update can rewrite it only if they all print the same output."
    )


def validate_options(path: str, directive: Block) -> None:
    """Reject an unknown option, since it may be a misspelled `:skipif:`."""
    for name in directive.options:
        if name not in OPTION_NAMES:
            reason = f"Unknown option '{name:.40}' of `{directive.label}`, so nothing in this file ran."
            raise FileError(path, reason + format_suggestion(name, OPTION_NAMES), directive.line)


def add_skipif_step(collector: Collector, directive: Block) -> None:
    """Evaluate `:skipif:` as a step, because the worker treats a condition that raises as true."""
    expression = directive.options.get("skipif")
    if expression is None or directive.has_mark("skip") or collector.list_skip_conditions(directive.line):
        return
    source = f"eval({expression!r})\n"
    collector.add_step(
        Step(source, directive.line, "skipif", scope=collector.allocate_scope(), is_sphinx=True)
    )


def add_directive(collector: Collector, tests: list[Test], directive: Block) -> None:
    if directive.label != "testoutput":
        tests.append(Test(directive, []))
        return
    latest = next((test for test in reversed(tests) if test.directive.label in ("testcode", "doctest")), None)
    if latest and latest.directive.label == "testcode":
        latest.outputs.append(directive)
    else:
        report_unused_output(collector, directive, "It does not follow a `testcode` of the same group.")


def collect_test(collector: Collector, test: Test, mismatch_hint: str, template: Step) -> None:
    directive = test.directive
    template = template._replace(is_sphinx=True, skip_conditions=list_skip_conditions(directive))
    if directive.label != "doctest":
        collect_testcode(collector, directive, test.outputs, template, mismatch_hint)
        return
    path, flag_options = collector.file.path, directive.options.get("options", "")
    lines = [line._replace(text=line.text.expandtabs()) for line in directive.body]
    paragraphs = list_leaves(parse_text(path, lines, directive.enclosure, directive.marks))
    reject_unused_marks(path, paragraphs, [directive, *(block for block in paragraphs if block.has_prompt)])
    if not template.skip_conditions and "+SKIP" not in flag_options:
        report_truncated_outputs(collector, paragraphs)
    for block in paragraphs:
        collect_session(collector, block, template, flag_options, mismatch_hint)

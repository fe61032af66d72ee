"""Orders a document's blocks for execution: group by group, each group in its own namespace."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from geomcli.formats.collector import Collector
from geomcli.formats.syntax.block import Block
from geomcli.worker.protocol import Step

DEFAULT_GROUP = "default"


class Entry(NamedTuple):
    block: Block
    collect: Callable[[Step], None]  # adds the block's steps, given a template that has the group's scope
    group: str = DEFAULT_GROUP
    phase: int = 0  # Within a group, lower phases run first.
    is_deferred: bool = False  # It runs after the other entries of its phase.


class Schedule:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = blocks  # in document order, with the children of unaccepted blocks
        self.entries: list[Entry] = []
        self.claimed: set[Block] = set()

    def add(self, entry: Entry) -> None:
        self.entries.append(entry)

    def claim(self, *blocks: Block) -> None:
        """Record that a block type handles `blocks`, such as the output fences after a cell."""
        self.claimed.update(blocks)

    def collect_steps(self, collector: Collector, default_scope: int) -> None:
        indexes = {block: index for index, block in enumerate(self.blocks)}
        groups: defaultdict[str, list[Entry]] = defaultdict(list)
        for entry in sorted(self.entries, key=lambda entry: (entry.is_deferred, indexes[entry.block])):
            groups[entry.group].append(entry)
        for name, entries in groups.items():
            template = Step(
                "", 0, scope=default_scope if name == DEFAULT_GROUP else collector.allocate_scope()
            )
            for entry in sorted(entries, key=lambda entry: entry.phase):
                entry.collect(template)

"""A mention is one citation or quotation in a text. The lock is derived from the mentions."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from geomcli.core.edits import Edit
from geomcli.core.lock import Binding, BindingKey
from geomcli.prose.results import ChapterLines
from geomcli.prose.text import ProseText

MAX_BOUND_LINES = 20  # for one value in one chapter


class Mention(NamedTuple):
    kind: Literal["citation", "quotation"]
    text: ProseText
    start: int
    end: int
    key: BindingKey
    # "unbound" is valid, but the lock does not record it. "unprinted" matches no current or bound line.
    status: Literal["valid", "unbound", "ignored", "stale", "unprinted"]
    chapter_names: tuple[str, ...] = ()  # under which it is reported; by default, the text's chapters
    printed_lines: ChapterLines = ()
    stale_lines: ChapterLines = ()
    old_value: str = ""  # the number or line that a stale mention stood for
    new_values: tuple[str, ...] = ()  # the candidates for its successor
    replacement: str | None = None  # the text that `review` offers, if the successor is certain
    edits: tuple[Edit, ...] = ()  # what `update` writes without asking

    @property
    def source_text(self) -> str:
        return self.text.view[self.start : self.end]


def build_bindings(mentions: Iterable[Mention]) -> dict[BindingKey, Binding]:
    """Bind each mention to its current lines. A stale one also keeps the lines that it no longer matches."""
    groups: dict[BindingKey, list[Mention]] = {}
    for mention in mentions:
        if mention.status != "unprinted":
            groups.setdefault(mention.key, []).append(mention)
    bindings = {}
    for key, group in groups.items():
        binding = Binding(mention_count=len(group))
        for lines in {lines for mention in group for lines in (mention.printed_lines, mention.stale_lines)}:
            binding = binding.merge(Binding(group_by_chapter(lines)))
        if any(mention.status == "ignored" for mention in group) and not any(m.stale_lines for m in group):
            binding = Binding(is_ignored=True)
        if binding.lines or binding.is_ignored:
            bindings[key] = binding
    return bindings


def group_by_chapter(lines: ChapterLines) -> dict[str, tuple[str, ...]]:
    groups: dict[str, list[str]] = {}
    for name, line in lines:
        groups.setdefault(name, []).append(line)
    return {name: tuple(group[:MAX_BOUND_LINES]) for name, group in groups.items()}

"""The dependency graph that `after` defines."""

from collections.abc import Iterable, Sequence
from fnmatch import filter as filter_names
from functools import cache
lazy from graphlib import CycleError, TopologicalSorter

from geomcli.core.errors import UsageError, format_suggestion
from geomcli.core.model import Chapter
from geomcli.core.source_text import normalize_nfc


def resolve_after(chapters: Sequence[Chapter]) -> list[Chapter]:
    """Expand the patterns and table names under `after` to chapter names. Raise UsageError for a cycle."""
    names = dict.fromkeys(chapter.name for chapter in chapters)

    @cache
    def match_names(selector: str) -> list[str]:
        if selector in names:
            return [selector]
        return filter_names(names, selector) or [
            name for name in names if name.startswith(selector.rstrip("/") + "/")
        ]

    def resolve_chapter(chapter: Chapter) -> Chapter:
        dependencies = []
        for selector in map(normalize_nfc, chapter.after):
            if not match_names(selector):
                raise UsageError(
                    f"chapters.{chapter.name}.after: no chapter matches '{selector}'."
                    + format_suggestion(selector, names)
                )
            # A pattern excludes the chapter itself. The chapter's literal name is a cycle.
            dependencies += [
                name for name in match_names(selector) if name != chapter.name or selector == name
            ]
        return chapter._replace(after=tuple(dict.fromkeys(dependencies)))

    resolved = [resolve_chapter(chapter) if chapter.after else chapter for chapter in chapters]
    sort_chapters(resolved)
    return resolved


def sort_chapters(chapters: Sequence[Chapter]) -> list[Chapter]:
    """Return `chapters` in topological order."""
    if not any(chapter.after for chapter in chapters):
        return list(chapters)
    by_name = {chapter.name: chapter for chapter in chapters}
    try:
        order = list(TopologicalSorter({chapter.name: chapter.after for chapter in chapters}).static_order())
    except CycleError as error:
        raise UsageError(f"dependency cycle in `after`: {' -> '.join(error.args[1])}.") from None
    return [by_name[name] for name in order if name in by_name]


def add_dependencies(chapters: Sequence[Chapter], selected: Iterable[Chapter]) -> list[Chapter]:
    """Return `selected` and its transitive dependencies, in the order of `chapters`."""
    by_name = {chapter.name: chapter for chapter in chapters}
    pending = list(selected)
    names = {chapter.name for chapter in pending}
    for chapter in pending:
        new_names = set(chapter.after) - names
        names |= new_names
        pending += map(by_name.__getitem__, new_names)
    return [chapter for chapter in chapters if chapter.name in names]


def remove_chapters(chapters: Sequence[Chapter], removed: Iterable[Chapter]) -> list[Chapter]:
    """A chapter that came after a removed one reads that one's stored files."""
    names = {chapter.name for chapter in removed}
    return [
        chapter._replace(after=tuple(name for name in chapter.after if name not in names))
        for chapter in chapters
        if chapter.name not in names
    ]


def group_connected_chapters(chapters: Sequence[Chapter]) -> list[set[str]]:
    """Return the connected components of the graph, in the order of their first chapters."""
    groups = {chapter.name: {chapter.name} for chapter in chapters}
    for chapter in chapters:
        for name in chapter.after:
            smaller, larger = sorted([groups[chapter.name], groups[name]], key=len)
            if smaller is not larger:
                larger |= smaller
                groups.update(dict.fromkeys(smaller, larger))
    return list({id(group): group for group in groups.values()}.values())

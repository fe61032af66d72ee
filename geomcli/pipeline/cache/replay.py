"""Finds the chapters whose cached run still passes."""

from collections.abc import Sequence
from contextlib import suppress

from geomcli.config.dependencies import add_dependencies, sort_chapters
from geomcli.core.errors import FileError
from geomcli.core.model import Chapter
from geomcli.formats import parse_document, read_expected_file
from geomcli.pipeline.cache.run_cache import RunCache
from geomcli.pipeline.comparison import compare_run
from geomcli.pipeline.context import RunContext
from geomcli.pipeline.diagnosis import diagnose_chapter
from geomcli.pipeline.findings import Findings


def find_cached_chapters(
    context: RunContext, chapters: Sequence[Chapter], cache: RunCache
) -> dict[str, Findings]:
    """A chapter runs with its dependencies and its dependents, since they may pass undeclared files."""
    cached: dict[str, Findings] = {}
    for chapter in sort_chapters(chapters):
        with suppress(FileError):  # Running the chapter reports it.
            if all(name in cached for name in chapter.after) and (
                findings := replay_run(context, chapter, cache)
            ):
                cached[chapter.name] = findings
    for chapter in add_dependencies(
        chapters, [chapter for chapter in chapters if chapter.name not in cached]
    ):
        cached.pop(chapter.name, None)
    return cached


def replay_run(context: RunContext, chapter: Chapter, cache: RunCache) -> Findings | None:
    """Compare the stored outputs with the cached run. The cache's key covers figures and written files."""
    if not (record := cache.load_record(chapter)):
        return None
    file = read_expected_file(chapter)
    document = parse_document(chapter, file)
    if not (cached := cache.restore_run(chapter, document, record)):
        return None
    comparison = compare_run(chapter, document._replace(figures=()), cached.run, lock=cache.lock)
    findings = diagnose_chapter(context, chapter, file, document, comparison, cache.lock)
    # A known failure of a figure or a written file is not replayed, so its chapter runs.
    if not (findings.coverage and findings.has_passed and len(findings.diagnostics) == cached.known_count):
        return None
    has_compared = findings.coverage.has_compared or (cached.has_compared and bool(chapter.figures))
    return findings._replace(coverage=findings.coverage._replace(has_compared=has_compared), is_cached=True)

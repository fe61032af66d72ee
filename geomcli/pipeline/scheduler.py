"""Runs work on several chapters at once, in an order that `after` and `writes` allow."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol

from geomcli.config.dependencies import add_dependencies, sort_chapters
from geomcli.core.model import Chapter
from geomcli.pipeline.thread_pool import Future, ThreadPool

PROGRESS_INTERVAL_SECONDS = 0.1

type ProgressCallback = Callable[[int, Chapter], None]  # the finished count, and the awaited chapter


class Fallible(Protocol):
    @property
    def has_failed(self) -> bool: ...


# The second argument names a dependency that failed, if there is one.
type ChapterJob[T] = Callable[[Chapter, str | None], T]


class Scheduler:
    def __init__(
        self, job_count: int, on_progress: ProgressCallback | None, durations: Mapping[str, float]
    ) -> None:
        self.durations = durations if job_count > 1 else {}  # of an earlier command
        self.job_count = job_count
        self.on_progress = on_progress
        self.pool = ThreadPool(job_count)
        self.failed_names: set[str] = set()
        self.seconds: dict[str, float] = {}  # the duration of each chapter's last job

    def map[Item, T](self, function: Callable[[Item], T], items: Sequence[Item]) -> list[T]:
        return [future.wait_for_result() for future in [self.pool.submit(function, item) for item in items]]

    def shut_down(self) -> None:
        """Wait for the running jobs, which end once their processes are killed."""
        self.pool.shut_down()

    def run_book[T: Fallible](
        self,
        job: ChapterJob[T],
        chapters: Sequence[Chapter],
        revise_writers: Callable[[dict[str, T]], dict[str, T]] | None = None,
    ) -> Iterator[T]:
        """Yield the values in the order of `chapters`.

        Chapters with `writes` run first, so one that only reads their files needs no `after`.
        """
        writers = add_dependencies(chapters, [chapter for chapter in chapters if chapter.writes])
        values = dict(
            zip([chapter.name for chapter in writers], self.run_chapters(job, writers), strict=True)
        )
        if revise_writers:
            values = revise_writers(values)
        others = self.run_chapters(
            job, [chapter for chapter in chapters if chapter.name not in values], len(values)
        )
        for chapter in chapters:
            yield values.pop(chapter.name) if chapter.name in values else next(others)

    def run_chapters[T: Fallible](
        self, job: ChapterJob[T], chapters: Sequence[Chapter], finished_count: int = 0
    ) -> Iterator[T]:
        if len(chapters) == 1 and not self.on_progress:  # This saves starting a thread.
            yield self.run_job(job, chapters[0], [])
            return
        futures: dict[str, Future[T]] = {}
        # Similar chapters keep the book's order, so that their results need not wait in memory.
        slowest_first = sorted(chapters, key=lambda chapter: -round(self.durations.get(chapter.name, 0), 2))
        for chapter in sort_chapters(slowest_first):
            dependencies = [futures[name] for name in chapter.after if name in futures]
            futures[chapter.name] = self.pool.submit(self.run_job, job, chapter, dependencies)
        for index, chapter in enumerate(chapters, finished_count):
            future = futures.pop(chapter.name)
            while self.on_progress and not future.finished.wait(PROGRESS_INTERVAL_SECONDS):
                self.on_progress(index + sum(other.finished.is_set() for other in futures.values()), chapter)
            yield future.wait_for_result()

    def run_job[T: Fallible](self, job: ChapterJob[T], chapter: Chapter, dependencies: list[Future[T]]) -> T:
        for future in dependencies:
            future.wait_for_result()
        started = time.monotonic()
        value = job(chapter, next((name for name in chapter.after if name in self.failed_names), None))
        self.seconds[chapter.name] = time.monotonic() - started
        if value.has_failed:
            self.failed_names.add(chapter.name)
        else:
            self.failed_names.discard(chapter.name)
        return value


def finish_in_order[T, Result](
    values: Iterator[T], is_deferred: Callable[[T], bool], finish: Callable[[list[T]], list[Result]]
) -> Iterator[Result]:
    """Finish each value as it arrives, and the deferred ones as one batch at the end. Keep the order."""
    deferred: list[T] = []
    queue: list[Result | None] = []  # None stands for a deferred value
    for value in values:
        if is_deferred(value):
            deferred.append(value)
            queue.append(None)
        elif queue:
            queue += finish([value])
        else:
            yield from finish([value])
    finished = iter(finish(deferred) if deferred else ())
    for result in queue:
        yield next(finished) if result is None else result

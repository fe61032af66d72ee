"""Stores the run of each chapter that passed, with the state of its inputs."""

import os
from contextlib import suppress
from typing import Any, NamedTuple

from geomcli.core.document import Document
from geomcli.core.errors import FileError
from geomcli.core.file_names import CACHE_DIRECTORY
from geomcli.core.lock import Lock
from geomcli.core.model import Chapter, RunResult, StepResult
from geomcli.core.paths import CLOCK_TICK_SECONDS, is_library_path, is_within
from geomcli.core.system import replace_file
from geomcli.pipeline.cache.book_files import BookFiles
from geomcli.pipeline.cache.inputs import (
    ChapterInputs,
    collect_inputs,
    compute_cache_key,
    hash_indirect_inputs,
)
from geomcli.pipeline.context import RunContext
from geomcli.pipeline.summary import list_modified_inputs
from geomcli.storage.file_states import FileState, FileStates
from geomcli.storage.records import RecordStore
from geomcli.storage.run_logs import OpenLog, get_open_log_path, read_open_log

CLOCK_TICK_NS = int(CLOCK_TICK_SECONDS * 10**9)
RUN_SUFFIX = "run"


class CachedRun(NamedTuple):
    run: RunResult
    has_compared: bool
    known_count: int


class CacheRecord(NamedTuple):
    """The stored form of a run that passed. It holds only built-in types."""

    key: str
    file_states: dict[str, FileState]
    variable_names: tuple[str, ...]
    starts_process: bool
    outside_directories: tuple[str, ...]
    indirect_digest: str
    step_results: tuple[tuple[Any, ...], ...]
    stderr: str
    has_compared: bool
    known_count: int


class RunCache:
    def __init__(self, context: RunContext, lock: Lock) -> None:
        self.context = context
        self.lock = lock
        self.store = RecordStore(context.book.root, CACHE_DIRECTORY)
        self.states = FileStates()
        self.book_states = self.store.load_record("", "files") or {}
        self.states.add_cached_states(self.book_states)
        self.files = BookFiles(context, self.states)
        self.staging_suffix = f"{os.getpid()}.new"
        self.staged_chapter_names: list[str] = []

    def load_record(self, chapter: Chapter) -> CacheRecord | None:
        """Return the chapter's record, unless one of the inputs that it lists has changed."""
        if not (fields := self.store.load_record(chapter.name, RUN_SUFFIX)):
            return None
        record = CacheRecord(*fields)
        self.states.add_cached_states(record.file_states)
        inputs = ChapterInputs(
            frozenset(record.file_states),
            record.variable_names,
            record.starts_process,
            record.outside_directories,
        )
        self.notify_input_paths(inputs)
        has_same_files = all(
            self.states.get_digest(path) == digest for path, (_, digest) in record.file_states.items()
        )
        is_unchanged = has_same_files and record.indirect_digest == hash_indirect_inputs(inputs, self.files)
        return record if is_unchanged else None

    def restore_run(self, chapter: Chapter, document: Document, record: CacheRecord) -> CachedRun | None:
        """Return None if `record` is of other code, settings or data."""
        if record.key != compute_cache_key(self.context, chapter, document, self.lock, self.files):
            return None
        run = RunResult(tuple(StepResult(*fields) for fields in record.step_results), record.stderr, None)
        return CachedRun(run, record.has_compared, record.known_count)

    def record_run(self, chapter: Chapter, document: Document, passed_run: CachedRun | None) -> None:
        """Stage the record of a chapter that has just run, or drop it if `passed_run` is None."""
        workspace, program = self.context.workspace, document.program
        log = read_open_log(
            get_open_log_path(workspace.log_directory, chapter.name), workspace.restore_book_paths
        )
        inputs = collect_inputs(self.context, chapter, program, log, self.files)
        self.notify_input_paths(inputs)
        drop_cached_run(chapter)
        is_unlogged = program.is_python_only and not log.read_paths
        if not passed_run or is_unlogged or self.reads_other_chapters_file(chapter, log):
            return
        states = {path: self.states.get_state(path) for path in inputs.paths}
        if any(map(self.is_modified_since_sync, inputs.paths - log.written_paths)):
            return
        with suppress(FileError):  # The book may be read-only.
            record = CacheRecord(
                key=compute_cache_key(self.context, chapter, document, self.lock, self.files),
                file_states=states,
                variable_names=inputs.variable_names,
                starts_process=inputs.starts_process,
                outside_directories=inputs.outside_directories,
                indirect_digest=hash_indirect_inputs(inputs, self.files),
                step_results=tuple(map(tuple, passed_run.run.results)),
                stderr=passed_run.run.stderr,
                has_compared=passed_run.has_compared,
                known_count=passed_run.known_count,
            )
            self.store.save_record(chapter.name, self.staging_suffix, tuple(record))
            self.staged_chapter_names.append(chapter.name)

    def is_modified_since_sync(self, path: str) -> bool:
        """The run may then have read other content than was hashed."""
        if isinstance(self.files.entries.get(path), tuple):
            return self.files.is_modified_since_sync(path)
        workspace = self.context.workspace
        # A fork server may have imported a library for an earlier run of `watch`.
        start_ns = workspace.opened_ns if is_library_path(path) else workspace.synchronized_ns
        return self.states.is_changed_since(path, start_ns - CLOCK_TICK_NS)

    def reads_other_chapters_file(self, chapter: Chapter, log: OpenLog) -> bool:
        """Without `after`, nothing records which chapter created an undeclared file."""
        workspace = self.context.workspace
        return not chapter.after and any(
            is_within(path, chapter.root)
            and path not in self.files.entries
            and not os.path.lexists(path)
            and os.path.isfile(workspace.get_workspace_path(path))
            for path in log.read_paths - log.written_paths
        )

    def notify_input_paths(self, inputs: ChapterInputs) -> None:
        if callback := self.context.settings.on_inputs:
            callback(inputs.paths)

    def commit_records(self) -> None:
        """A change to an undeclared file fails the command, and any of its chapters may have made it."""
        is_valid = not self.staged_chapter_names or not list_modified_inputs(self.context.workspace)
        with suppress(OSError, FileError):
            for name in self.staged_chapter_names:
                path = self.store.get_path(name, self.staging_suffix)
                if is_valid:
                    replace_file(path, self.store.get_path(name, RUN_SUFFIX))
                else:
                    os.unlink(path)
            book_states = {
                path: self.states.current[path] for path in self.files.files if path in self.states.current
            }
            if book_states != self.book_states:
                self.store.save_record("", "files", book_states)


def drop_cached_run(chapter: Chapter) -> None:
    with suppress(FileError):  # The book may be read-only.
        RecordStore(chapter.root, CACHE_DIRECTORY).save_record(chapter.name, RUN_SUFFIX, None)

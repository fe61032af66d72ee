"""The resources that the chapters of one command share, and their lifetimes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from geomcli.core.model import Book, Chapter
from geomcli.core.system import CAN_FORK
from geomcli.executors.pool import ExecutorPool
from geomcli.executors.process_registry import ProcessRegistry
from geomcli.formats import FORMATS
from geomcli.pipeline.scheduler import ProgressCallback, Scheduler
from geomcli.storage.durations import DurationLog
from geomcli.storage.transaction import recover_transaction
from geomcli.storage.workspace.isolated import IsolatedWorkspaces
from geomcli.storage.workspace.workspace import Workspace, open_workspace
from geomcli.worker.protocol import NUMPY_MODULES
lazy from geomcli.core.diagnostics import Baseline
lazy from geomcli.executors.fork_server.speculation import SpeculativeServers

type Notifier = Callable[[str], None]
type OptionalBaseline = Baseline | None  # A NamedTuple would resolve the lazy import, and an alias does not.


class Settings(NamedTuple):
    fresh_reason: str | None = None  # None allows warm starts
    job_count: int = 1
    max_differences: int | None = None  # kept for each mismatch
    redraws: bool = False
    reuses_images: bool = False  # A notebook does not render a figure whose state is in the lock.
    forces: bool = False
    has_fresh_option: bool = False
    lists_compared: bool = False
    on_progress: ProgressCallback | None = None
    uses_cache: bool = False
    report_paths: tuple[str, ...] = ()
    on_inputs: Callable[[Iterable[str]], None] | None = None  # gets the paths that each chapter depends on
    baseline: OptionalBaseline = None


class Runtime(NamedTuple):
    """A workspace and the executors that run in it. `watch` keeps one across its runs."""

    workspace: Workspace
    executors: ExecutorPool


class RunContext(NamedTuple):
    book: Book
    settings: Settings
    workspace: Workspace
    executors: ExecutorPool
    scheduler: Scheduler
    isolated_workspaces: IsolatedWorkspaces


@contextmanager
def open_runtime(book_root: str, processes: ProcessRegistry | None = None) -> Iterator[Runtime]:
    processes = processes or ProcessRegistry()
    with open_workspace(book_root) as workspace:
        executors = ExecutorPool(book_root, workspace.get_workspace_path, workspace.log_directory, processes)
        try:
            yield Runtime(workspace, executors)
        finally:
            processes.cancel()


@contextmanager
def open_context(book: Book, runtime: Runtime, settings: Settings, notify: Notifier) -> Iterator[RunContext]:
    """Synchronize the workspace. When the block exits, no chapter is running."""
    for message in recover_transaction(book.root):
        notify(message)
    runtime.workspace.synchronize(book)
    runtime.executors.discard_outdated_state()
    processes = runtime.executors.launcher.processes
    durations = DurationLog(book.root, runtime.workspace.directory, settings.uses_cache)
    scheduler = Scheduler(settings.job_count, settings.on_progress, durations.load_durations())
    keep_servers = True
    try:
        yield RunContext(book, settings, *runtime, scheduler, IsolatedWorkspaces(runtime.workspace))
    except SystemExit, KeyboardInterrupt:
        keep_servers = False  # A job may be waiting for a server's imports.
        raise
    finally:
        processes.cancel(keep_servers)
        scheduler.shut_down()
        processes.resume()
        durations.save_durations(runtime.executors.subtract_shared_waits(scheduler.seconds))


def preload_libraries(
    context: RunContext, chapters: Sequence[Chapter], speculative_servers: SpeculativeServers | None = None
) -> None:
    """Start the fork server that the first chapter probably needs, while this process is still importing."""
    chapter = context.executors.relocate_chapter(chapters[0])
    starts_warm = CAN_FORK and context.settings.fresh_reason is None
    fork_servers = context.executors.python.enable_warm_starts() if starts_warm else None
    modules = get_likely_imports(context.settings, chapter)
    if speculative_servers and not (
        fork_servers and modules == NUMPY_MODULES and fork_servers.adopt_servers(speculative_servers, chapter)
    ):
        speculative_servers.kill_servers()
    if fork_servers and modules is not None:
        fork_servers.prestart_server(chapter, modules)


def get_likely_imports(settings: Settings, chapter: Chapter) -> tuple[str, ...] | None:
    """Return the modules to preload for `chapter`, or None if no server should start before it runs."""
    if settings.job_count == 1 or settings.uses_cache or chapter.runs_shell:  # A cached chapter needs none.
        return None
    return FORMATS[chapter.kind].likely_imports

"""Runs a notebook's cells in IPython's shell, and sends their displays as records."""

from __future__ import annotations

import os
import sys

from .bash_session import BashSession
from .exceptions import WORKER_DIRECTORY, build_exception_info, format_text, get_skip_reason
from .plain_steps import PlainStepRunner
from .protocol import SHELL_MODULE, Display, Step, StepEnd, Task
from .streams import RecordSender, disable_buffering

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MISSING_IPYTHON_MESSAGE = (
    "IPython is not installed in the book's environment. Install ipython or geomcli[notebooks]."
)
KERNEL_ARGV = "ipykernel_launcher.py", "-f", "kernel.json"


def load_shell() -> Any:
    """Return the module `shell.py`, and load it on the first call."""
    if SHELL_MODULE not in sys.modules:
        path = os.path.join(WORKER_DIRECTORY, "shell.py")
        loader = sys.modules["_frozen_importlib_external"].SourceFileLoader(SHELL_MODULE, path)
        module = sys.modules[SHELL_MODULE] = type(sys)(SHELL_MODULE)
        module.__package__, module.__path__ = SHELL_MODULE, [WORKER_DIRECTORY]
        loader.exec_module(module)
    return sys.modules[SHELL_MODULE]


def run_notebook(task: Task, _: dict[str, Any]) -> None:
    bash = BashSession(task)
    sys.argv[:] = KERNEL_ARGV
    sys.path.remove(os.fsdecode(task.import_paths[0]))
    try:
        kernel = load_shell()
    except ModuleNotFoundError as error:
        if error.name != "IPython":
            raise
        sys.exit(MISSING_IPYTHON_MESSAGE)
    kernel.cached_images = {known.state: known for known in task.cached_images}  # for `figure_hook`
    sender = RecordSender(task.token)
    connect_output(kernel.kernel_output, sender)
    configure_working_directory(kernel.shell)
    kernel.kernel_loop.run_in_loop(run_steps(kernel, task, sender, bash))
    bash.close()
    kernel.shell.user_ns.clear()  # This closes the files that a cell left open.


def connect_output(kernel_output: Any, sender: RecordSender) -> None:
    stdout, sys.stdout = sys.stdout, sys.__stdout__
    disable_buffering()  # It modifies sys.stdout, which must be the original stream.
    sys.stdout = stdout
    kernel_output.CHANNEL.connect(lambda *fields: sender.send(Display(*fields)))


def configure_working_directory(shell: Any) -> None:
    """Insert the working directory into sys.path after the standard library, as a kernel does."""
    package_indexes = (
        index for index, path in enumerate(sys.path) if path.endswith(("site-packages", "dist-packages"))
    )
    sys.path.insert(next(package_indexes, 0), "")
    shell.starting_dir = os.getcwd()
    shell.history_manager.dir_hist[:] = [sys.modules["pathlib"].Path.cwd()]


async def run_steps(kernel: Any, task: Task, sender: RecordSender, bash: BashSession) -> None:
    shell, channel = kernel.shell, kernel.kernel_output.CHANNEL
    errors: list[BaseException] = []
    shell.record_error = errors.append
    plain_runner = PlainStepRunner(os.fsdecode(task.argv[0]), shell)
    for index, step in enumerate(task.steps):
        if step.executor == "shell":
            command_end = bash.run_command(step)
            with channel.lock:
                sender.send(command_end)
            continue
        errors.clear()
        is_setup = step.style == "setup"
        channel.start_cell(index)
        if (end := plain_runner.handle_step(step)) is None:
            result = await kernel.kernel_loop.execute_cell(shell, step.source, is_setup)
            errors += [
                error for error in (result.error_before_exec, result.error_in_exec) if error is not None
            ]
            end = create_step_end(step, errors[0]) if errors else StepEnd()
        channel.end_cell()
        with channel.lock:
            sender.send(end)
        if (end.skip_reason and not end.is_local_skip) or shell.exit_now or (errors and is_setup):
            break
        await kernel.kernel_loop.run_pending_tasks()


def create_step_end(step: Step, error: BaseException) -> StepEnd:
    import traceback  # Unlike sys.__excepthook__, it can show the source lines of a cell.

    if reason := get_skip_reason(error):
        return StepEnd(skip_reason=reason)
    traceback_entry = error.__traceback__
    while traceback_entry and is_shell_frame(traceback_entry.tb_frame):
        traceback_entry = traceback_entry.tb_next
    lines = [] if step.may_raise else traceback.format_exception(type(error), error, traceback_entry)
    text = format_text("".join(line for line in lines if WORKER_DIRECTORY not in line))
    return StepEnd(build_exception_info(error), step.line, text)


def is_shell_frame(frame: Any) -> bool:
    return str(frame.f_globals.get("__name__")).startswith(("IPython.", SHELL_MODULE))

"""IPython's shell, configured as a Jupyter kernel configures it. Importing this module creates it.

It is loaded by path as a package, in the fork server if there is one, and imports only `kernel_*` modules.
ipykernel is not used: importing it is slow, and the book's environment may not include it.
"""

from __future__ import annotations

import atexit
import builtins
import contextlib
import getpass
import importlib
import io
import json
import os
import subprocess
import sys
from typing import Any

from IPython.core.autocall import ZMQExitAutocall
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.process import system as run_command
from traitlets.config import Config

from . import kernel_loop, kernel_output
from .kernel_commands import report_exit_status, report_process_failures, skip_installer
from .kernel_json import serialize_bundle
from .kernel_magics import INSTALLER_MAGICS, prepare_magic, raise_input_error, register_kernel_magics
from .kernel_output import CHANNEL

__all__ = ["kernel_loop", "kernel_output", "shell"]

KERNEL_ENVIRONMENT = {"TERM": "xterm-color", "PAGER": "cat", "GIT_PAGER": "cat"}
KERNEL_ENVIRONMENT.update(dict.fromkeys(["CLICOLOR", "FORCE_COLOR", "CLICOLOR_FORCE"], "1"))
QT_GUI_NAMES = "qt", "qt5", "qt6"
OTHER_GUI_NAMES = "inline nbagg webagg notebook ipympl widget wx tk gtk gtk3 osx macosx asyncio"
SHELL_MAGICS = "bash", "sh", "script", "system", "sx", "!"


class CellDisplayHook(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        CHANNEL.emit("execute_result", serialize_bundle(format_dict, md_dict))

    def finish_displayhook(self) -> None:
        self._is_active = False


class CellDisplayPublisher(DisplayPublisher):
    def publish(self, data: Any, metadata: Any = None, source: Any = None, **options: Any) -> None:
        self._validate_data(data, metadata)
        display_id = str((options.get("transient") or {}).get("display_id") or "")
        kind = "update_display_data" if options.get("update") else "display_data"
        CHANNEL.emit(kind, serialize_bundle(data, metadata), display_id)

    def clear_output(self, wait: bool = False) -> None:
        CHANNEL.emit("clear_output_wait" if wait else "clear_output")


class ZMQInteractiveShell(InteractiveShell):
    """pandas, tqdm and others detect a notebook by this name, and by the attribute `kernel`."""

    kernel = type("Kernel", (), {})()
    record_error: Any = None  # called with each exception that becomes an output of the cell
    output_widget_depth = 0
    keepkernel_on_exit = False
    exit_now: bool

    def init_environment(self) -> None:
        os.environ.update(KERNEL_ENVIRONMENT)
        os.environ.pop("NO_COLOR", None)
        if os.environ.get("MPLBACKEND", "agg") == "agg":
            os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"

    def init_virtualenv(self) -> None:
        pass

    def init_user_ns(self) -> None:
        self.exiter = ZMQExitAutocall(self)
        super().init_user_ns()

    def init_magics(self) -> None:
        super().init_magics()
        register_kernel_magics(self)

    def init_traceback_handlers(self, custom_exceptions: Any) -> None:
        super().init_traceback_handlers(custom_exceptions)
        # Frames are not compared, and highlighting them is slow.
        self.InteractiveTB.structured_traceback = self.SyntaxTB.structured_traceback = lambda *_, **__: []

    def _format_exception_for_storage(self, exception: BaseException) -> dict[str, Any]:
        return {}  # Only the history would use it.

    def enable_gui(self, gui: Any = None) -> None:
        """Raise if a kernel would reject `gui`. No GUI event loop is started."""
        if gui in QT_GUI_NAMES:
            importlib.import_module("IPython.external.qt_for_kernel")
        elif gui is not None and gui not in OTHER_GUI_NAMES.split():
            raise UsageError(f"Invalid GUI request {gui!r}")

    def ask_exit(self) -> None:
        self.exit_now = not self.keepkernel_on_exit

    def get_parent(self) -> dict[str, Any]:
        """Return a parent message. An Output widget starts capturing by setting its `msg_id`."""
        return {"header": {"msg_id": "cell"}}

    def showtraceback(self, *args: Any, **options: Any) -> None:
        """Send the exceptions that IPython prints to standard error: UsageError and exception groups."""
        with contextlib.redirect_stderr(io.StringIO()) as stderr:
            super().showtraceback(*args, **options)
        if sys.stderr is kernel_output.STDERR and stderr.tell():
            CHANNEL.emit("stderr", stderr.getvalue().encode(errors="backslashreplace").decode())
        else:
            print(stderr.getvalue(), end="", file=sys.stderr)

    def _showtraceback(self, error_type: type, error: BaseException, _: object) -> None:
        name, value = error_type.__name__, str(error)
        CHANNEL.emit("error", json.dumps({"ename": name, "evalue": value, "traceback": [f"{name}: {value}"]}))
        if not self.output_widget_depth:
            self.record_error(error)

    def system(self, cmd: str) -> None:
        # `system_piped` would expand variables in this frame instead of the caller's.
        command = self.var_expand(cmd, depth=1)
        if skip_installer(cmd) or skip_installer(command):
            return
        if cmd.rstrip().endswith("&"):
            raise OSError("Background processes not supported.")
        status = self.user_ns["_exit_code"] = run_command(command)
        report_exit_status(command, status)
        if status and getattr(self, "system_raise_on_error", False):
            raise subprocess.CalledProcessError(status, cmd)

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> Any:
        with report_process_failures(cmd):
            return super().getoutput("" if skip_installer(cmd) else cmd, split, depth + 1)

    def run_line_magic(self, magic_name: str, line: str, _stack_depth: int = 1) -> Any:
        if magic_name in INSTALLER_MAGICS:
            return CHANNEL.emit("omitted_output", f"%{magic_name} was not run: it can modify the environment")
        if magic_name == "store":  # A kernel loads this extension at startup.
            self.extension_manager.load_extension("storemagic")
        with prepare_magic(magic_name, line) as line:
            return super().run_line_magic(magic_name, line, _stack_depth + 1)

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> Any:
        if magic_name in SHELL_MAGICS and skip_installer(cell):
            return None
        with contextlib.ExitStack() as stack:
            line = stack.enter_context(prepare_magic(magic_name, line))
            if self.is_script_magic(magic_name):
                stack.enter_context(report_process_failures(f"%%{magic_name} {line}"))
            return super().run_cell_magic(magic_name, line, cell)

    def is_script_magic(self, magic_name: str) -> bool:
        return getattr(self.find_cell_magic(magic_name), "__module__", "") == "IPython.core.magics.script"


def install_output_widget_hook() -> None:
    """Send a record when an ipywidgets Output starts or stops capturing."""
    try:
        import comm
    except ImportError:
        return

    class Comm(comm.DummyComm):
        def publish_msg(self, msg_type: str, data: Any = None, *_: Any, **__: Any) -> None:
            state = (data or {}).get("state", {}) if msg_type == "comm_msg" else {}
            if "msg_id" in state:
                shell.output_widget_depth += 1 if state["msg_id"] else -1
                CHANNEL.emit("capture_start" if state["msg_id"] else "capture_end")

    comm.create_comm = Comm


sys.stdout, sys.stderr = kernel_output.STDOUT, kernel_output.STDERR
config = Config()
config.HistoryManager.enabled = False
config.IPKernelApp.name = "geomcli"  # tqdm looks for this section.
shell: Any = ZMQInteractiveShell.instance(
    config=config, displayhook_class=CellDisplayHook, display_pub_class=CellDisplayPublisher
)
shell.set_hook("show_in_pager", lambda *_, **__: None)  # A notebook does not store the pager's text.
# Libraries look for `get_ipython` among the builtins as they are imported, even before any cell.
shell.builtin_trap.__enter__()
atexit.unregister(shell.atexit_operations)
builtins.input = lambda *_, **__: raise_input_error("input()")
getpass.getpass = lambda *_, **__: raise_input_error("getpass()")
install_output_widget_hook()

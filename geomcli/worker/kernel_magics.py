"""The magics that a kernel adds to IPython's, and those whose behaviour geomcli changes."""

from __future__ import annotations

import contextlib
import io
import os
import re
from collections.abc import Iterator
from typing import Any, NoReturn

from IPython.core.error import StdinNotImplementedError, UsageError

from .kernel_json import serialize_bundle
from .kernel_output import CHANNEL

INSTALLER_MAGICS = "pip", "conda", "mamba", "micromamba", "uv"
INTERACTIVE_MAGICS = "debug", "edit", "ed"
TIMEIT_OPTIONS = re.compile(r"^\s*(?:-[tcqo]*(?:[nrp]\s*\d+)?(?:\s+|$))*")


def raise_input_error(feature: str) -> NoReturn:
    raise StdinNotImplementedError(
        f"{feature} requires interactive input, which geomcli does not provide. "
        "Make `# geomcli: skip` the cell's first line."
    )


@contextlib.contextmanager
def prepare_magic(name: str, line: str) -> Iterator[str]:
    """Yield the argument line for the magic `name`. Reject interactive magics, and silence %timeit."""
    if name in INTERACTIVE_MAGICS:
        raise_input_error(f"%{name}")
    if name != "timeit":
        yield line
        return
    # The loop count depends on the machine, and so does the amount that the statement prints.
    with contextlib.redirect_stdout(io.StringIO()) as stdout:
        is_quiet = "q" in "".join(TIMEIT_OPTIONS.findall(line)[:1])  # A repeated option is an error.
        yield line if is_quiet else f"-q {line}"
    if stdout.tell():
        CHANNEL.emit("omitted_output", "the statement's output under %timeit")


def page_file(path: str) -> None:
    """Read `path` only to raise any error, because a notebook does not store the pager's text."""
    if not path:
        raise UsageError("Missing filename.")
    with open(path, "rb" if path.endswith(".py") else "r") as file:
        file.read()


def set_autosave(line: str) -> None:
    try:
        seconds = int(line)
    except ValueError:
        raise UsageError(f"%autosave requires an integer, got {line!r}") from None
    script = f"IPython.notebook.set_autosave_interval({seconds * 1000})"
    CHANNEL.emit("display_data", serialize_bundle({"application/javascript": script}, None))
    print(f"Autosaving every {seconds} seconds" if seconds else "Autosave disabled")


def register_kernel_magics(shell: Any) -> None:
    magics: dict[str, Any] = {"less": page_file, "more": page_file, "autosave": set_autosave}
    if os.name == "posix":
        magics.update(man=lambda _: None, clear=lambda _: shell.system("clear"))
    else:
        magics.update(dict.fromkeys(["clear", "cls"], lambda _: shell.system("cls")))
    for name, function in magics.items():
        shell.register_magic_function(function, magic_name=name)

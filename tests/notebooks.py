"""Builds notebooks for the tests."""

import contextlib
import json
import tempfile
from typing import NamedTuple

import pytest
from conftest import ENV, import_native_module


class Execution(NamedTuple):
    source: str
    outputs: list
    has_exception: bool


def execute_in_kernel(directory, sources):
    """Run `sources` as one notebook under nbclient, and return an Execution for each."""
    from traitlets.config import Config

    nbclient, nbformat = map(import_native_module, ["nbclient", "nbformat"])
    # ipykernel does not capture file descriptors when it sees PYTEST_CURRENT_TEST.
    env = {name: value for name, value in ENV.items() if name != "PYTEST_CURRENT_TEST"}
    # Retry, because the kernel sometimes times out on a loaded machine.
    for _ in range(3):
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
        replies = []
        with tempfile.TemporaryDirectory() as runtime, contextlib.suppress(TimeoutError):
            nbclient.NotebookClient(
                notebook,
                config=Config({"KernelManager": {"transport": "ipc", "ip": f"{runtime}/socket"}}),
                timeout=20,
                allow_errors=True,
                resources={"metadata": {"path": directory}},
                on_cell_executed=lambda execute_reply, replies=replies, **_: replies.append(execute_reply),
            ).execute(env=env | {"PYTHONHASHSEED": "0", "IPYTHONDIR": runtime})
            return [
                Execution(
                    code.source, json.loads(json.dumps(code.outputs)), reply["content"]["status"] == "error"
                )
                for code, reply in zip(notebook.cells, replies, strict=True)
            ]
    pytest.fail("The reference kernel timed out three times.")


def make_cell(source, *outputs, execution_count=1, tags=()):
    metadata = {"tags": list(tags)} if tags else {}
    return {
        "cell_type": "code",
        "execution_count": execution_count,
        "metadata": metadata,
        "outputs": list(outputs),
        "source": source.splitlines(True),
    }


def make_stream(text, name="stdout"):
    return {"name": name, "output_type": "stream", "text": text.splitlines(True)}


def make_result(text, **extra_data):
    """Return an `execute_result`. A keyword such as `text_html` adds that media type."""
    data = {
        **{media_type.replace("_", "/"): value for media_type, value in extra_data.items()},
        "text/plain": text.splitlines(True),
    }
    return {"data": data, "execution_count": 1, "metadata": {}, "output_type": "execute_result"}


def make_error(name, value):
    return {"ename": name, "evalue": value, "output_type": "error", "traceback": ["stored frame"]}


def format_notebook(*cells, **style):
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(notebook, **{"indent": 1, "ensure_ascii": False} | style) + "\n"


def make_display(*media_types, **metadata):
    return {"data": dict.fromkeys(media_types, "AAAA"), "metadata": metadata, "output_type": "display_data"}

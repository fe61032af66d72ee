"""Reads the logs that `figure_hook` and `worker/startup` write from within a chapter's processes."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from geomcli.core.digests import compute_digest
from geomcli.core.lock import FigureRecord
from geomcli.core.source_text import encode
from geomcli.storage.state import read_if_exists

DIGEST_LENGTH = 16
BYTECODE_PATH = re.compile(r"__pycache__[/\\]([^/\\]+?)\.[^./\\]+(?:\.opt-\d)?\.pyc$")


class OpenLog(NamedTuple):
    """What a chapter's Python processes were seen to use. A bytecode file stands for its source."""

    read_paths: set[str]
    written_paths: set[str]
    directories: set[str]
    programs: set[str]
    stat_paths: set[str]


def compute_portable_digest(content: bytes) -> str:
    """Return a digest that survives Git's conversion of line endings. `figure_hook` computes the same."""
    return f"{compute_digest(content.replace(b'\r\n', b'\n')):.{DIGEST_LENGTH}}"


def read_figure_log(log_directory: str, image: bytes) -> list[FigureRecord]:
    """Return a record for each time that any chapter of this command drew `image`."""
    digest = compute_portable_digest(image)
    lines = (read_if_exists(os.path.join(log_directory, digest)) or b"").decode().split("\n")[:-1]
    return sorted({FigureRecord(digest, *line.split("\t")) for line in lines})


def get_open_log_path(log_directory: str, chapter_name: str) -> str:
    return os.path.join(log_directory, f"{compute_portable_digest(encode(chapter_name))}.open")


def read_open_log(path: str, convert_path: Callable[[str], str]) -> OpenLog:
    paths: dict[str, set[str]] = {kind: set() for kind in "rwdps"}
    for entry in os.fsdecode(read_if_exists(path) or b"").split("\0")[:-1]:
        name = convert_path(entry[1:])
        paths.get(entry[:1], set()).add(BYTECODE_PATH.sub(r"\1.py", name) if name.endswith(".pyc") else name)
    return OpenLog(*paths.values())

"""Records under `.geomcli/`. No exit status depends on a record, so a damaged one counts as missing."""

import io
import os
from contextlib import suppress
from typing import Any

from geomcli import __version__
from geomcli.core.digests import compute_digest
from geomcli.core.errors import wrap_os_error
from geomcli.core.source_text import encode
from geomcli.storage.state import create_state_directory, get_state_path, read_if_exists
from geomcli.worker.protocol import pack, read_record

FORMAT_VERSION = 2  # Increase it when the fields of a record change.


class RecordStore:
    def __init__(self, root: str, directory_name: str) -> None:
        self.root = root
        self.directory_name = directory_name

    def get_path(self, name: str, suffix: str) -> str:
        return get_state_path(self.root, self.directory_name, f"{compute_digest(encode(name)):.16}.{suffix}")

    def save_record(self, name: str, suffix: str, value: object) -> None:
        """An empty `value` deletes the record."""
        path = self.get_path(name, suffix)
        with wrap_os_error(path):
            if os.path.lexists(path):
                os.unlink(path)
            if value:
                create_state_directory(self.root, self.directory_name)
                content = pack(value)
                with open(path, "xb") as file:  # The header reveals a partial write.
                    file.write(format_header(content) + b"\n" + content)

    def load_record(self, name: str, suffix: str) -> Any:
        with suppress(OSError):
            header, _, content = (read_if_exists(self.get_path(name, suffix)) or b"").partition(b"\n")
            if header == format_header(content):
                return read_record(io.BytesIO(content).read)
        return None


def format_header(content: bytes) -> bytes:
    """Another version's records may have other fields."""
    return f"{__version__} {FORMAT_VERSION} {compute_digest(content)}".encode()

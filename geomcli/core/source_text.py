"""Reads files within the size limits, and splits their text into lines."""

import codecs
import os
import re
import stat
import unicodedata
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from geomcli.core.errors import FileError, wrap_os_error
from geomcli.core.limits import MAX_LINE_COUNT, MIB

BOM = "\ufeff"
BINARY_CHARACTER = re.compile("[\0\udc80-\udcff]")


class SourceFile(NamedTuple):
    """A file as it was read. Bytes that are not UTF-8 are kept as surrogates."""

    path: str
    text: str | None  # None if the file does not exist

    @property
    def content(self) -> bytes | None:
        return None if self.text is None else encode(self.text)


def read_bytes(path: str, max_bytes: int) -> bytes | None:
    """Return None if the file does not exist."""
    with wrap_os_error(path, "read"):
        try:
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode):
                raise FileError(path, "is not a regular file")
            if status.st_size > max_bytes:
                raise FileError(path, f"is larger than the limit of {max_bytes // MIB} MiB")
            with open(path, "rb", buffering=0) as file:
                content = file.read()
        except FileNotFoundError:
            return None
    if content.count(b"\n") > MAX_LINE_COUNT:
        raise FileError(path, f"is longer than the limit of {MAX_LINE_COUNT:,} lines")
    return content


def read_file(path: str, max_bytes: int) -> SourceFile:
    """Read a file that may be missing or binary."""
    content = read_bytes(path, max_bytes)
    return SourceFile(path, None if content is None else decode(content))


def read_text(path: str, max_bytes: int) -> str:
    """Read a document that must exist. Its BOM and invalid bytes are kept: see `require_utf8`."""
    content = read_bytes(path, max_bytes)
    if content is None:
        raise FileError(path, "does not exist")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in content[:2]:
        raise FileError(path, "is UTF-16 or UTF-32; save it as UTF-8")
    return decode(content)


def require_utf8(path: str, text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        line = text.count("\n", 0, error.start) + 1
        raise FileError(path, f"is not UTF-8 (see line {line}); save it as UTF-8", line) from None
    return text


def decode(content: bytes) -> str:
    return content.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def is_text(text: str) -> bool:
    """Return whether decoded content is valid UTF-8 without NUL characters."""
    return not BINARY_CHARACTER.search(text)


def normalize_nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def split_lines(text: str) -> list[str]:
    """Split at LF only, and keep the line endings."""
    *terminated, rest = text.split("\n")
    lines = [line + "\n" for line in terminated]
    return [*lines, rest] if rest else lines


def split_universal_lines(text: str) -> list[str]:
    """Split at LF, CRLF and CR, and keep the line endings. `str.splitlines` splits at more characters."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def list_offsets(lines: Iterable[str], start: int = 0) -> list[int]:
    """Return the offset of each line, and then the end of the last."""
    return list(accumulate(map(len, lines), initial=start))


def get_line_ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def blank_out(text: str) -> str:
    """Return a placeholder with the same length and lines. It is not empty, so it joins no paragraphs."""
    return re.sub(r"[^\r\n]+", lambda line: "¦".ljust(len(line[0])), text)

"""Compares content byte for byte."""

import zlib

from geomcli.compare import Diff
from geomcli.core.diagnostics import LineDifference
from geomcli.core.document import Snapshot
from geomcli.core.masks import Masks


def reconcile(snapshot: Snapshot[bytes], expected: bytes, actual: bytes, masks: Masks) -> bytes:
    return actual


def diff(snapshot: Snapshot[bytes], expected: bytes, actual: bytes, max_count: int | None) -> Diff:
    return Diff((LineDifference(snapshot.line, describe_content(expected), describe_content(actual)),), 1)


def describe_content(content: bytes) -> str | None:
    return f"binary, {len(content):,} bytes, checksum {zlib.crc32(content):08x}\n" if content else None

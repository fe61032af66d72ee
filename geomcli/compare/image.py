"""Compares images by what they show."""

from geomcli.compare import Diff
from geomcli.compare.images import ImageError, MissingLibraryError, describe_difference
from geomcli.core.document import Snapshot
from geomcli.core.errors import FileError
from geomcli.core.masks import Masks


def reconcile(snapshot: Snapshot[bytes], expected: bytes, actual: bytes, masks: Masks) -> bytes:
    return actual if explain_difference(snapshot, expected, actual) else expected


def diff(snapshot: Snapshot[bytes], expected: bytes, actual: bytes, max_count: int | None) -> Diff:
    return Diff((), 1, explain_difference(snapshot, expected, actual))


def explain_difference(snapshot: Snapshot[bytes], expected: bytes, actual: bytes) -> str:
    """An invalid stored image is only a difference, so that `update` can replace it."""
    try:
        # A new image is compared with itself, which validates it.
        difference = describe_difference(snapshot.media_type, expected or actual, actual)
        return difference if expected else "There is no stored image."
    except MissingLibraryError as error:
        reason = str(error)
    except ImageError as error:
        if error.side == "expected":
            return f"The stored image {error.reason}."
        reason = f"The drawn image {error.reason}."
    raise FileError(snapshot.file.path, reason, snapshot.line)

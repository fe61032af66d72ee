"""The results and errors of image comparison."""

from typing import Literal, NamedTuple

type Side = Literal["expected", "actual"]

PDF_MEDIA_TYPE = "application/pdf"
SVG_MEDIA_TYPE = "image/svg+xml"


class ImageError(Exception):
    """`reason` continues a sentence that starts with "The stored image" or "The drawn image"."""

    def __init__(self, side: Side, reason: str) -> None:
        super().__init__(side, reason)
        self.side: Side = side
        self.reason = reason


class LimitError(Exception):
    """An image exceeds a limit. The message is a `reason` for ImageError."""

    def __init__(self, count: int, unit: str, limit: int) -> None:
        super().__init__(f"has {count:,} {unit}, more than the limit of {limit:,}")


class MissingLibraryError(Exception):
    """A library of the `figures` extra is not installed."""


class Preview(NamedTuple):
    media_type: str
    content: bytes


class Previews(NamedTuple):
    expected: Preview | None
    actual: Preview | None
    difference: Preview | None

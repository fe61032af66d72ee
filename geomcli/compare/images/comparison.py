"""Comparison of two image files, and the errors of each side."""

from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import zip_longest
from typing import NamedTuple

from geomcli.compare.images import raster
from geomcli.compare.images.frames import Frame, PixelBudget, describe_frame_difference
from geomcli.compare.images.model import PDF_MEDIA_TYPE, SVG_MEDIA_TYPE, ImageError, LimitError, Side
lazy from geomcli.compare.images import pdf, svg

_LFS_POINTER_PREFIX = b"version https://git-lfs.github.com/spec/"


class FrameComparison(NamedTuple):
    """The first frames that differ, or else the first frames."""

    expected: Frame
    actual: Frame
    description: str


def describe_difference(media_type: str, expected: bytes, actual: bytes) -> str:
    if media_type == SVG_MEDIA_TYPE:
        with _convert_errors(media_type, actual, "actual"):
            actual_nodes = svg.canonicalize_svg(actual)
        if expected == actual:
            return ""
        with _convert_errors(media_type, expected, "expected"):
            expected_nodes = svg.canonicalize_svg(expected)
        return svg.describe_node_difference(expected_nodes, actual_nodes)
    if expected == actual:
        _validate_frames(read_frames(media_type, actual, "actual"))
        return ""
    return compare_frames(media_type, expected, actual).description


def compare_frames(media_type: str, expected: bytes, actual: bytes) -> FrameComparison:
    """Decode one pair of frames at a time, to the end of both files, since any frame may be invalid."""
    unit = "page" if media_type == PDF_MEDIA_TYPE else "frame"
    expected_count = actual_count = differing_number = 0
    with (
        closing(read_frames(media_type, expected, "expected")) as expected_frames,
        closing(read_frames(media_type, actual, "actual")) as actual_frames,
    ):
        try:
            for new, old in zip_longest(actual_frames, expected_frames):
                expected_count += old is not None
                actual_count += new is not None
                if old and new and not differing_number:
                    clause = describe_frame_difference(old, new)
                    if clause or actual_count == 1:
                        reported_frames = old, new
                    differing_number = actual_count if clause else 0
        except ImageError:
            _validate_frames(actual_frames)  # An error in `actual` takes precedence.
            raise
    if expected_count != actual_count:
        clause = f"the number of {unit}s changed from {expected_count:,} to {actual_count:,}"
    elif clause and actual_count > 1:
        clause = f"in {unit} {differing_number:,} of {actual_count:,}, {clause}"
    return FrameComparison(*reported_frames, clause and f"{clause[0].upper()}{clause[1:]}.")


def read_frames(media_type: str, content: bytes, side: Side) -> Generator[Frame]:
    """Yield at least one frame, or raise ImageError."""
    with _convert_errors(media_type, content, side):
        decoder = pdf if media_type == PDF_MEDIA_TYPE else raster
        yield from decoder.read_frames(content, PixelBudget())


def _validate_frames(frames: Iterator[Frame]) -> None:
    deque(frames, maxlen=0)


@contextmanager
def _convert_errors(media_type: str, content: bytes, side: Side) -> Generator[None]:
    if not content:
        raise ImageError(side, "is empty")
    if content.startswith(_LFS_POINTER_PREFIX):
        raise ImageError(side, "is a Git LFS pointer; run `git lfs pull`")
    try:
        yield
    except ImportError:
        raise
    except LimitError as error:
        raise ImageError(side, str(error)) from error
    except Exception as error:  # Decoders raise many undocumented types for corrupt input.
        format_name = media_type.partition("/")[2].removesuffix("+xml").upper()
        cause = str(error).rstrip(".") or type(error).__name__
        raise ImageError(side, f"is not a valid {format_name} file: {cause}") from error

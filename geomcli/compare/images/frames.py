"""A decoded frame or page, and the comparison of two."""

from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

from PIL import Image, ImageChops

from geomcli.compare.images.model import LimitError
from geomcli.core import limits


class Frame(NamedTuple):
    image: Image.Image  # RGBA
    size: str  # in the format's own unit
    # Whatever else affects the appearance, keyed by the noun that a message uses for it.
    properties: Mapping[str, object]
    low_bytes: Image.Image | None = None  # of 16-bit samples, whose high bytes are `image`

    @property
    def planes(self) -> tuple[Image.Image, Image.Image]:
        """The high and low bytes at 16 bits. An 8-bit sample scales to 16 bits by repeating its byte."""
        return self.image, self.low_bytes or self.image


class PixelBudget:
    """Counts the pixels of one file before they are decoded."""

    def __init__(self) -> None:
        self._pixel_count = 0

    def reserve_frames(self, size: tuple[int, int], frame_count: int = 1) -> None:
        frame_pixel_count = size[0] * size[1]
        self._pixel_count += frame_pixel_count * frame_count
        if frame_pixel_count > limits.MAX_FRAME_PIXELS:
            raise LimitError(frame_pixel_count, "pixels", limits.MAX_FRAME_PIXELS)
        if frame_count > limits.MAX_FRAME_COUNT:
            raise LimitError(frame_count, "frames", limits.MAX_FRAME_COUNT)
        if self._pixel_count > limits.MAX_IMAGE_PIXELS:
            raise LimitError(self._pixel_count, "pixels in total", limits.MAX_IMAGE_PIXELS)


def describe_frame_difference(expected: Frame, actual: Frame) -> str:
    """Return a clause such as "the size changed from 1×1 to 2×2", or "" if the frames show the same."""
    if expected.size != actual.size:
        return f"the size changed from {expected.size} to {actual.size}"
    if not _have_equal_samples(expected, actual):
        mask = compute_difference_mask(expected, actual)
        if count := mask.histogram()[255]:
            return f"{count:,} of {mask.width * mask.height:,} pixels differ{'s' if count == 1 else ''}"
    for name in {**expected.properties, **actual.properties}:
        if expected.properties.get(name) != actual.properties.get(name):
            return f"the {name} changed"
    return ""


def _have_equal_samples(expected: Frame, actual: Frame) -> bool:
    return (
        expected.low_bytes is actual.low_bytes is None
        and expected.image.size == actual.image.size
        and expected.image.tobytes() == actual.image.tobytes()
    )


def compute_difference_mask(expected: Frame, actual: Frame) -> Image.Image:
    """Return an "L" image of the frames' common area: 255 where they differ visibly, and 0 elsewhere."""
    differences = map(ImageChops.difference, expected.planes, actual.planes, strict=True)
    difference = reduce(ImageChops.lighter, reduce(ImageChops.lighter, differences).split())
    alphas = [plane.getchannel("A") for plane in (*expected.planes, *actual.planes)]
    return binarize_mask(ImageChops.darker(difference, reduce(ImageChops.lighter, alphas)))


def binarize_mask(mask: Image.Image) -> Image.Image:
    return mask.point([0] + [255] * 255)

"""Decoding of PNG, JPEG, GIF and WebP."""

import re
import struct
from collections.abc import Generator
from io import BytesIO

from PIL import Image, ImageOps, UnidentifiedImageError

from geomcli.compare.images.color_space import identify_color_space
from geomcli.compare.images.frames import Frame, PixelBudget
from geomcli.compare.images.model import LimitError
from geomcli.core.limits import MAX_FRAME_PIXELS

# Like a browser, this detects the format from the content, whatever the file's suffix.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_BIT_DEPTH_OFFSET = 8  # in IHDR, followed by the colour type
# Pillow keeps 8 bits of a 16-bit sample. By PNG colour type: a raw mode that keeps the low bytes, and the
# channels in which it leaves those of red, green, blue and alpha.
_LOW_BYTE_LAYOUTS = {2: ("RGB;16L", "RGBA"), 4: ("RGBA", "GGGA"), 6: ("RGBA;16L", "RGBA")}


def read_frames(content: bytes, budget: PixelBudget) -> Generator[Frame]:
    try:
        yield from _decode_frames(content, budget)
    except UnidentifiedImageError:
        raise ValueError("its header is not recognized") from None
    except Image.DecompressionBombError as error:  # Pillow's limit is higher, but is checked first.
        raise LimitError(int(re.findall(r"\d+", str(error))[0]), "pixels", MAX_FRAME_PIXELS) from None


def _open_image(content: bytes) -> Image.Image:
    return Image.open(BytesIO(content), formats=_FORMATS)


def _decode_frames(content: bytes, budget: PixelBudget) -> Generator[Frame]:
    source = _open_image(content)
    # The further images of a multi-picture JPEG are thumbnails, not frames.
    frame_count = 1 if source.format == "MPO" else getattr(source, "n_frames", 1)
    reserved_size = source.size
    budget.reserve_frames(reserved_size, frame_count)
    chunks = _read_png_chunks(content)
    properties = {"colour space": identify_color_space(source.info.get("icc_profile"), chunks)}
    is_16_bit = b"IHDR" in chunks and chunks[b"IHDR"][_BIT_DEPTH_OFFSET] == 16
    if is_16_bit and (frame_count > 1 or b"tRNS" in chunks):
        # Pillow blends frames and matches the transparent colour at 8 bits, which could hide a change.
        properties["16-bit image data"] = [chunks.get(name) for name in (b"IDAT", b"fdAT", b"tRNS")]
    if frame_count > 1:
        properties["loop count"] = source.info.get("loop")
    for index in range(frame_count):
        source.seek(index)
        if source.size != reserved_size:  # A GIF frame can enlarge the canvas.
            reserved_size = source.size
            budget.reserve_frames(reserved_size, frame_count - index)
        image = ImageOps.exif_transpose(source)
        low_bytes = None
        if image.mode == "I;16":
            image, low_bytes = _split_gray_samples(image)
        elif is_16_bit and frame_count == 1:
            low_bytes = _decode_low_bytes(content, chunks[b"IHDR"][_BIT_DEPTH_OFFSET + 1])
        timing = {"duration": source.info.get("duration")} if frame_count > 1 else {}
        yield Frame(image.convert("RGBA"), f"{image.width}×{image.height}", properties | timing, low_bytes)


def _read_png_chunks(content: bytes) -> dict[bytes, bytearray]:
    """Return the concatenated data of each chunk type, or nothing for another format."""
    chunks: dict[bytes, bytearray] = {}
    offset = len(_PNG_SIGNATURE)
    while content.startswith(_PNG_SIGNATURE) and b"IEND" not in chunks:
        if offset + 12 > len(content):
            raise ValueError("it is truncated")
        length, name = struct.unpack_from(">I4s", content, offset)
        chunks.setdefault(name, bytearray()).extend(content[offset + 8 : offset + 8 + length])
        offset += length + 12
    return chunks


def _split_gray_samples(image: Image.Image) -> tuple[Image.Image, Image.Image]:
    samples = image.tobytes()  # little-endian
    high_bytes, low_bytes = (Image.frombytes("L", image.size, samples[start::2]) for start in (1, 0))
    return high_bytes, low_bytes.convert("RGBA")


def _decode_low_bytes(content: bytes, color_type: int) -> Image.Image:
    raw_mode, channels = _LOW_BYTE_LAYOUTS[color_type]
    source = Image.open(BytesIO(content), formats=["PNG"])
    source.tile = [tile._replace(args=raw_mode) for tile in source.tile]
    image = ImageOps.exif_transpose(source).convert("RGBA")
    return Image.merge("RGBA", [image.getchannel(channel) for channel in channels])

"""The colour space of a raster image, identified by its effect."""

import struct
from collections.abc import Mapping, Sequence
from functools import lru_cache
from io import BytesIO
lazy from random import Random

from PIL import Image
lazy from PIL import ImageCms

# The PNG chunks that declare a colour space, with the values that the specification gives for sRGB.
_SRGB_CICP = bytes([1, 13, 0, 1])
_SRGB_CHUNKS = {
    b"gAMA": (45455,),
    b"cHRM": (31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000),
}
_MODES_BY_COLOR_SPACE = {"GRAY": "L", "RGB ": "RGB", "CMYK": "CMYK"}
_PROBE_SIZE = (64, 64)


def identify_color_space(icc_profile: bytes | None, png_chunks: Mapping[bytes, bytearray]) -> object:
    """Return a value that is equal for equivalent colour spaces. It is None for sRGB, the default."""
    # This is the order of precedence in the PNG specification.
    if b"cICP" in png_chunks:
        return None if png_chunks[b"cICP"] == _SRGB_CICP else png_chunks[b"cICP"]
    if icc_profile:
        return _identify_profile(icc_profile)
    if b"sRGB" in png_chunks:
        return None
    declared_values = [
        (name, values)
        for name, srgb_values in _SRGB_CHUNKS.items()
        if name in png_chunks
        and not _are_equal_but_for_rounding(
            values := struct.unpack(f">{len(srgb_values)}I", png_chunks[name]), srgb_values
        )
    ]
    return declared_values or None


@lru_cache(maxsize=8)
def _identify_profile(icc_profile: bytes) -> bytes | None:
    """Return the profile's effect on a sample of colours, since its bytes include a date and a name."""
    try:
        profile = ImageCms.ImageCmsProfile(BytesIO(icc_profile))
        mode = _MODES_BY_COLOR_SPACE[profile.profile.xcolor_space]
        probe = Image.frombytes(mode, _PROBE_SIZE, Random(0).randbytes(4 * _PROBE_SIZE[0] * _PROBE_SIZE[1]))
        transform = ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), mode, "RGB")
    except OSError, KeyError, ImageCms.PyCMSError:
        return icc_profile
    colors = transform.apply(probe).tobytes()
    return None if _are_equal_but_for_rounding(colors, probe.convert("RGB").tobytes()) else colors


def _are_equal_but_for_rounding(first: Sequence[int], second: Sequence[int]) -> bool:
    return all(abs(a - b) <= 1 for a, b in zip(first, second, strict=True))

"""Rasterization of SVG, for previews only."""

from importlib.util import find_spec
from pathlib import Path
from xml.etree.ElementTree import tostring

import resvg_py

from geomcli.compare.images import raster
from geomcli.compare.images.frames import Frame, PixelBudget
from geomcli.compare.images.svg import RASTER_URI, canonicalize_svg, get_local_name, parse_svg

_FALLBACK_FONT_FAMILY = "DejaVu Sans"
_CSS_DPI = 96


def render_svg(content: bytes, max_side_pixels: int) -> Frame:
    canonicalize_svg(content)  # This checks the size of embedded images before resvg decodes them.
    root = parse_svg(content)
    for element in root.iter():
        for name, value in element.items():
            # resvg would read any other image reference as a local file, even one that starts with "#".
            is_image = get_local_name(element.tag) in ("image", "feImage")
            if is_image and get_local_name(name) == "href" and not RASTER_URI.match(value):
                del element.attrib[name]
    png = resvg_py.svg_to_bytes(
        tostring(root, encoding="unicode"),
        width=max_side_pixels,
        height=max_side_pixels,
        dpi=_CSS_DPI,
        font_dirs=_find_font_directories(),
        font_family=_FALLBACK_FONT_FAMILY,
        serif_family=_FALLBACK_FONT_FAMILY,
        sans_serif_family=_FALLBACK_FONT_FAMILY,
    )
    return next(raster.read_frames(png, PixelBudget()))


def _find_font_directories() -> list[str]:
    """Locate matplotlib's fonts without importing it. resvg omits text for which it finds no font."""
    spec = find_spec("matplotlib")
    return [str(Path(spec.origin).parent / "mpl-data/fonts/ttf")] if spec and spec.origin else []

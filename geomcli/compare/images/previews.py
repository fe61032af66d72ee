"""The images of the HTML report: each side, and the highlighted difference."""

from contextlib import closing, suppress
from io import BytesIO

from PIL import Image, ImageFilter

from geomcli.compare.images.comparison import compare_frames, read_frames
from geomcli.compare.images.frames import Frame, binarize_mask, compute_difference_mask
from geomcli.compare.images.model import PDF_MEDIA_TYPE, SVG_MEDIA_TYPE, ImageError, Preview, Previews
lazy from geomcli.compare.images.svg_rendering import render_svg

_MAX_SIDE_PIXELS = 1200
_MAX_ORIGINAL_BYTES = 256 << 10
_JPEG_QUALITY = 90
# Magenta is much darker than the faded figure, so it stands out without colour vision too.
_HIGHLIGHT_COLOR = (200, 0, 120)
_HALO_COLOR = (255, 176, 0)
_FADED_LEVELS = [255 - (255 - level) // 4 for level in range(256)]
_HALO_RADIUS_RATIO = 1 / 120  # of the longer side


def render_previews(media_type: str, expected: bytes | None, actual: bytes | None) -> Previews:
    old, new = _select_frames(media_type, expected, actual)
    return Previews(
        _render_side(media_type, expected, old) if expected and old else None,
        _render_side(media_type, actual, new) if actual and new else None,
        _render_difference(old, new) if old and new else None,
    )


def _select_frames(
    media_type: str, expected: bytes | None, actual: bytes | None
) -> tuple[Frame | None, Frame | None]:
    if expected and actual and media_type != SVG_MEDIA_TYPE:
        with suppress(ImageError):
            comparison = compare_frames(media_type, expected, actual)
            return comparison.expected, comparison.actual
    return _read_first_frame(media_type, expected), _read_first_frame(media_type, actual)


def _read_first_frame(media_type: str, content: bytes | None) -> Frame | None:
    if not content:
        return None
    try:
        if media_type == SVG_MEDIA_TYPE:
            return render_svg(content, _MAX_SIDE_PIXELS)
        with closing(read_frames(media_type, content, "actual")) as frames:
            return next(frames)
    except KeyboardInterrupt, SystemExit:
        raise
    except BaseException:  # A panic in resvg is not an Exception. The comparison reports an invalid image.
        return None


def _render_side(media_type: str, content: bytes, frame: Frame) -> Preview:
    if (
        media_type != PDF_MEDIA_TYPE
        and len(content) <= _MAX_ORIGINAL_BYTES
        and max(frame.image.size) <= _MAX_SIDE_PIXELS
        and "duration" not in frame.properties
    ):
        return Preview(media_type, content)
    image = frame.image.resize(_fit_size(frame.image.size), Image.Resampling.LANCZOS)
    if media_type == "image/jpeg":
        return _encode_image(image.convert("RGB"), "jpeg", quality=_JPEG_QUALITY)
    return _encode_image(_add_background(image) if media_type == PDF_MEDIA_TYPE else image, "png")


def _render_difference(expected: Frame, actual: Frame) -> Preview | None:
    """Align the frames at the top left. An area that only one of them covers is a difference."""
    width = max(expected.image.width, actual.image.width)
    height = max(expected.image.height, actual.image.height)
    size = _fit_size((width, height))

    def scale_image(image: Image.Image) -> Image.Image:
        scaled_size = (-(-image.width * size[0] // width), -(-image.height * size[1] // height))
        return image.resize(scaled_size, Image.Resampling.BOX)

    mask = Image.new("L", size)
    canvas = Image.new("L", size, 255)
    for frame in (expected, actual):
        figure = _add_background(scale_image(frame.image)).convert("L")
        canvas.paste(figure)
        mask.paste(255, (0, 0, *figure.size))
    # In floating point, the average of a box with a single differing pixel is not rounded to zero.
    coverage = scale_image(compute_difference_mask(expected, actual).convert("F"))
    mask.paste(binarize_mask(coverage.point(lambda level: level * 1e9).convert("L")))
    if not mask.getbbox():
        return None
    canvas = canvas.point(_FADED_LEVELS).convert("RGB")
    halo = _dilate_mask(mask, round(max(size) * _HALO_RADIUS_RATIO))
    canvas.paste(_HALO_COLOR, mask=halo.point(lambda level: level // 2))
    canvas.paste(_HIGHLIGHT_COLOR, mask=_dilate_mask(mask, max(size) // _MAX_SIDE_PIXELS))
    return _encode_image(canvas, "png")


def _dilate_mask(mask: Image.Image, radius: int) -> Image.Image:
    """Blur along each axis, which unlike MaxFilter takes the same time for any `radius`."""
    for radii in ((radius, 0), (0, radius)):
        mask = binarize_mask(mask.filter(ImageFilter.BoxBlur(radii)))
    return mask


def _fit_size(size: tuple[int, int]) -> tuple[int, int]:
    scale = min(1, _MAX_SIDE_PIXELS / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _add_background(image: Image.Image) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def _encode_image(image: Image.Image, format_name: str, **options: int) -> Preview:
    stream = BytesIO()
    image.save(stream, format_name, **options)
    return Preview(f"image/{format_name}", stream.getvalue())

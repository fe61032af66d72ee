"""Comparison of images by what they show. Imaging libraries are imported on first use."""

from geomcli.compare.images.model import ImageError, MissingLibraryError, Preview, Previews
lazy from geomcli.compare.images import comparison, previews

__all__ = [
    "ImageError",
    "MissingLibraryError",
    "Preview",
    "Previews",
    "describe_difference",
    "render_previews",
]


def describe_difference(media_type: str, expected: bytes, actual: bytes) -> str:
    """Return a sentence on how the images differ, or "" if they show the same.

    Raise ImageError for an invalid image, even if `expected == actual`; for `actual` if both are invalid.
    """
    try:
        return comparison.describe_difference(media_type, expected, actual)
    except ImportError as error:
        raise MissingLibraryError(
            f"Cannot compare figures: {error}. Run `pip install 'geomcli[figures]'`."
        ) from error


def render_previews(media_type: str, expected: bytes | None, actual: bytes | None) -> Previews:
    """Return images for a browser. One that cannot be rendered is None, as is an empty difference."""
    try:
        return previews.render_previews(media_type, expected, actual)
    except ImportError:
        return Previews(None, None, None)

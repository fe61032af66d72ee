"""Rendering of PDF pages."""

import hashlib
import math
import threading
from collections.abc import Generator
from contextlib import closing

import pypdfium2

from geomcli.compare.images.frames import Frame, PixelBudget
from geomcli.compare.images.model import LimitError
from geomcli.core.limits import MAX_FRAME_COUNT

# PDFium is not thread-safe, even across documents. Every object is closed explicitly under this lock,
# since a finalizer could run in any thread.
_PDFIUM_LOCK = threading.RLock()

_PIXELS_PER_POINT = 2
_MIN_LONGER_SIDE_PIXELS = 1600
_MAX_LONGER_SIDE_PIXELS = 6000
_TRANSPARENT = (255, 255, 255, 0)
_MAX_FORM_DEPTH = 64


def read_frames(content: bytes, budget: PixelBudget) -> Generator[Frame]:
    with _PDFIUM_LOCK:
        document = pypdfium2.PdfDocument(content)
    try:
        with _PDFIUM_LOCK:
            page_count = len(document)
            if page_count > MAX_FRAME_COUNT:
                raise LimitError(page_count, "pages", MAX_FRAME_COUNT)
            for index in range(page_count):
                width, height = document.get_page_size(index)
                scale = _choose_scale(width, height)
                budget.reserve_frames((math.ceil(width * scale), math.ceil(height * scale)))
        for index in range(page_count):
            with _PDFIUM_LOCK, closing(document[index]) as page:
                frame = _render_page(page, budget)
            yield frame
    finally:
        with _PDFIUM_LOCK:
            document.close()


def _choose_scale(width: float, height: float) -> float:
    longer_side = max(width, height)
    pixel_count = max(longer_side * _PIXELS_PER_POINT, _MIN_LONGER_SIDE_PIXELS)
    return min(pixel_count, _MAX_LONGER_SIDE_PIXELS) / longer_side


def _render_page(page: pypdfium2.PdfPage, budget: PixelBudget) -> Frame:
    width, height = page.get_size()
    # Rendering resamples images, and snaps glyphs and rectangles to pixels, so compare these directly too.
    objects = list(page.get_objects(max_depth=_MAX_FORM_DEPTH))
    image_digests = [_hash_image(item, budget) for item in objects if isinstance(item, pypdfium2.PdfImage)]
    with closing(page.get_textpage()) as text:
        properties = {
            "text": text.get_text_range(),
            "position of the text": [text.get_charbox(index) for index in range(text.count_chars())],
            "position or size of a shape": [item.get_bounds() for item in objects],
            "content of an embedded image": image_digests,
        }
    scale = _choose_scale(width, height)
    with closing(page.render(scale, fill_color=_TRANSPARENT, rev_byteorder=True)) as bitmap:
        return Frame(bitmap.to_pil().convert("RGBA"), f"{width:g}×{height:g} pt", properties)


def _hash_image(image: pypdfium2.PdfImage, budget: PixelBudget) -> bytes:
    budget.reserve_frames(image.get_px_size())
    with closing(image.get_bitmap()) as bitmap:
        bitmap.warn_on_close = False  # No view of its buffer outlives this block.
        return hashlib.sha256(bitmap.to_pil().convert("RGB").tobytes()).digest()

"""Identifies the font files that rendering would use, by their content."""

from __future__ import annotations

import functools
import hashlib
import logging
import os
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.font_manager import FontProperties

# `findfont` logs a warning only on a cache miss. Its cache is keyed by the manager, so
# a second manager leaves those warnings to the real rendering.
_private_manager: Any = object.__new__(font_manager.FontManager)


@functools.lru_cache(maxsize=256)
def _compute_file_digest(path: str, size: int, modified_ns: int) -> str:
    with open(path, "rb") as file:
        return hashlib.sha256(file.read()).hexdigest()


def describe_font_file(path: str) -> tuple[str, int]:
    """Return the digest of the file at `path` and the index of the face in it."""
    status = os.stat(path)
    return _compute_file_digest(str(path), status.st_size, status.st_mtime_ns), getattr(path, "face_index", 0)


def _reject_record(record: logging.LogRecord) -> bool:
    return False


def describe_fonts(fonts: list[FontProperties]) -> object:
    """Return the files that `fonts` and the default font resolve to, with their fallbacks."""
    distinct_fonts = {repr(vars(font)): font for font in [FontProperties(), *fonts]}
    fonts = list(distinct_fonts.values())
    # The other math font sets are bundled with matplotlib.
    if any(font.get_math_fontfamily() == "custom" for font in fonts):
        patterns = matplotlib.rcParams.find_all(r"^mathtext\.(bf|bfit|cal|it|rm|sf|tt)$")
        fonts += [FontProperties(pattern) for pattern in patterns.values()]
    vars(_private_manager).update(vars(font_manager.fontManager))
    logger = logging.getLogger(font_manager.__name__)
    logger.addFilter(_reject_record)
    try:
        paths = [_private_manager._find_fonts_by_props(font, rebuild_if_missing=False) for font in fonts]
    finally:
        logger.removeFilter(_reject_record)
    return [[describe_font_file(path) for path in fallbacks] for fallbacks in paths]

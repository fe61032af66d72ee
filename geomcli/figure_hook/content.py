"""The content record: a digest of what a matplotlib figure shows, stable across versions and platforms."""

from __future__ import annotations

import hashlib
import json
import warnings
from typing import Any

import matplotlib
import numpy as np

from .content_artists import ArtistDescriber

INVISIBLE_OPTIONS = ("metadata", "filename", "backend")

# These rcParams are read during rendering. The others are defaults of artist properties, or are invisible.
RENDERING_RC_PREFIXES = (
    "agg.",
    "axes3d.",
    "font.",
    "hatch.",
    "image.composite_image",
    "lines.scale_dashes",
    "mathtext.",
    "path.",
    "pdf.",
    "pgf.",
    "ps.",
    "savefig.",
    "svg.",
    "text.",
)
INVISIBLE_RC_PARAMS = ("savefig.directory", "svg.hashsalt", "svg.id")


def compute_content_digest(figure: Any, options: dict[str, Any]) -> str:
    """Return the SHA-256 of `describe_content`, or "" if the figure cannot be described."""
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            serialized = json.dumps(describe_content(figure, options), sort_keys=True)
    except Exception:  # Includes private attributes that another matplotlib version lacks.
        return ""
    return hashlib.sha256(serialized.encode()).hexdigest()


def describe_content(figure: Any, options: dict[str, Any]) -> dict[str, Any]:
    """Describe `figure` as JSON data, after `print_figure(**options)` has rendered it.

    Raises `UndescribableError` for an artist or a value whose appearance is unknown.
    """
    describer = ArtistDescriber(figure)
    visible_options = {
        name: value for name, value in options.items() if name not in INVISIBLE_OPTIONS and value is not None
    }
    return {
        "options": describer.describe_value(visible_options),
        "rc_params": describer.describe_value(get_changed_rc_params()),
        "figure": describer.describe_artist(figure),
    }


def get_changed_rc_params() -> dict[str, Any]:
    current: Any = matplotlib.rcParams
    defaults: Any = matplotlib.rcParamsDefault
    return {
        name: current[name]
        for name in current
        if name.startswith(RENDERING_RC_PREFIXES)
        and name not in INVISIBLE_RC_PARAMS
        and current[name] != defaults[name]
    }

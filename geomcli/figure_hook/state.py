"""Computes a digest of the complete state that determines a figure's pixels, without rendering it."""

from __future__ import annotations

import hashlib
import locale
import sys
import warnings
from types import FunctionType
from typing import Any

import matplotlib

MIN_MATPLOTLIB_VERSION = (3, 10)
FORMATS = frozenset({"jpeg", "jpg", "pdf", "png", "svg"})
PORTABLE_LOCALES = frozenset({"C", "C.UTF-8", "C.utf8", "POSIX"})


def compute_state_digest(figure: Any, options: dict[str, Any]) -> str:
    """Return the SHA-256 digest for `print_figure(**options)` on `figure`, or "" if any state is unknown."""
    try:
        if matplotlib.__version_info__ < MIN_MATPLOTLIB_VERSION:
            return ""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return hash_figure_state(figure, options)
    except Exception:
        return ""


def hash_figure_state(figure: Any, options: dict[str, Any]) -> str:
    """Return the digest, or raise an exception that names the unknown state."""
    # These modules import names that an older matplotlib lacks.
    import numpy as np
    import PIL
    from matplotlib import colors, dates, ft2font
    from matplotlib.backend_bases import GraphicsContextBase
    from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
    from matplotlib.font_manager import FontProperties

    from .state_code import UnknownStateError, describe_code, get_defining_module, get_library
    from .state_fonts import describe_fonts
    from .state_graph import write_figure

    # `dict.items` does not resolve the "backend" entry.
    parameters: dict[str, Any] = dict(dict.items(matplotlib.rcParams))
    del parameters["backend"]
    image_format = options.get("format") or parameters["savefig.format"]
    if parameters["text.usetex"] or options.get("backend") or image_format not in FORMATS:
        raise UnknownStateError("An external program or another backend renders the figure.")
    if not {locale.setlocale(locale.LC_NUMERIC), locale.setlocale(locale.LC_TIME)} <= PORTABLE_LOCALES:
        raise UnknownStateError("The locale affects the formatting of numbers and dates.")
    context = (
        sorted(options.items()),
        parameters,
        # seaborn redefines color names such as "b".
        dict(colors.get_named_colors_mapping()),
        vars(dates)["_epoch"] or parameters["date.epoch"],
        np.get_printoptions(),
        np.geterr(),
    )
    digest = hashlib.sha256()
    objects = write_figure(figure, context, digest.update)

    classes = [value for value in objects if isinstance(value, type)]
    # Rendering uses these classes and their modules even if the figure does not refer to them.
    classes += [FigureCanvasAgg, RendererAgg, GraphicsContextBase, colors.Colormap]
    module_names = [cls.__module__ for cls in classes]
    module_names += [get_defining_module(value) for value in objects if type(value) is FunctionType]
    libraries = sorted({"numpy", *map(get_library, module_names)} - {""})
    environment = (
        [(library, sys.modules[library].__version__) for library in libraries],
        PIL.__version__,
        ft2font.__freetype_version__,
        getattr(ft2font, "__libraqm_version__", None),
        describe_code(classes),
        describe_fonts([value for value in objects if type(value) is FontProperties]),
    )
    digest.update(repr(environment).encode())
    return digest.hexdigest()

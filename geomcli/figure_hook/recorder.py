"""Wraps matplotlib's `print_figure`, to log each image with the digests of its figure."""

from __future__ import annotations

import functools
import hashlib
import io
import os
import platform
import sys
from contextlib import suppress
from typing import Any

import matplotlib

from .reuse import draw_or_postpone, get_display_state, reuse_cached_image

LOG_DIRECTORY = os.environ["GEOMCLI_FIGURE_LOG"]
RENDERER = f"matplotlib {matplotlib.__version__} on {sys.platform} {platform.machine()}"
DIGEST_LENGTH = 16
TIGHT_LAYOUT_ATTRIBUTE = "_geomcli_tight_layout"
FRAME_FORMATS = "raw", "rgba"  # An animation saves each frame in one of these.


def install_hook(canvas_class: Any) -> None:
    print_figure, draw_idle = canvas_class.print_figure, canvas_class.draw_idle

    def print_and_log_figure(canvas: Any, filename: Any, *args: Any, **options: Any) -> Any:
        state = ""
        if sys._getframe(1).f_globals.get("__name__") == "IPython.core.pylabtools":
            state = get_display_state(canvas.figure, options, RENDERER)
            render = functools.partial(print_figure, canvas, io.BytesIO(), **options)
            if known := reuse_cached_image(canvas.figure, state, render):
                filename.write(known.image)
                return log_image(known.image, known.content, state)
        result = print_figure(canvas, filename, *args, **options)
        if not args and options.get("format") not in FRAME_FORMATS and (image := read_image(filename)):
            # It imports the rest of matplotlib, which is incomplete when the hook is installed.
            from .content import compute_content_digest

            options["tight_layout"] = vars(canvas.figure).get(TIGHT_LAYOUT_ATTRIBUTE)
            log_image(image, compute_content_digest(canvas.figure, options)[:DIGEST_LENGTH], state)
        return result

    def draw_idle_or_postpone(canvas: Any, *args: Any, **options: Any) -> None:
        draw = functools.partial(draw_idle, canvas, *args, **options)
        if sys._getframe(1).f_code.co_name == "draw_all":
            draw_or_postpone(canvas.figure, draw)
        else:
            draw()

    replace_method(canvas_class, print_figure, print_and_log_figure)
    replace_method(canvas_class, draw_idle, draw_idle_or_postpone)
    if engine_module := sys.modules.get("matplotlib.layout_engine"):
        record_tight_layout(engine_module.TightLayoutEngine)


def record_tight_layout(engine_class: Any) -> None:
    """A figure keeps only the result of `tight_layout`, which depends on the version's text metrics."""
    execute = engine_class.execute

    def record_and_execute(engine: Any, figure: Any) -> Any:
        setattr(figure, TIGHT_LAYOUT_ATTRIBUTE, engine.get())
        return execute(engine, figure)

    replace_method(engine_class, execute, record_and_execute)


def replace_method(owner: type, original: Any, replacement: Any) -> None:
    # matplotlib attributes a warning to the first frame outside its own directory.
    path = os.path.join(os.path.dirname(matplotlib.__file__), "_geomcli.py")
    replacement.__code__ = replacement.__code__.replace(co_filename=path)
    setattr(owner, original.__name__, functools.wraps(original)(replacement))


def read_image(target: Any) -> bytes:
    """Return what was saved to `target`, a path or a file object, or b"" if it cannot be read back."""
    if isinstance(target, (io.BytesIO, io.StringIO)):
        value = target.getvalue()
        return value.encode(errors="replace") if isinstance(value, str) else value
    with suppress(AttributeError, OSError, TypeError):
        if not isinstance(target, (str, bytes, os.PathLike)):
            target.flush()
            target = target.name
        path = os.fsdecode(target)
        if not os.path.splitext(path)[1].strip("."):
            path = f"{path.rstrip('.')}.{matplotlib.rcParams['savefig.format']}"
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read()
    return b""


def log_image(image: bytes, content_digest: str, state_digest: str) -> None:
    """The log is named after the image, so the command finds it wherever the chapter puts that image."""
    name = hashlib.sha256(image.replace(b"\r\n", b"\n")).hexdigest()[:DIGEST_LENGTH]
    with suppress(OSError), open(os.path.join(LOG_DIRECTORY, name), "ab") as log:
        log.write(f"{RENDERER}\t{content_digest}\t{state_digest}\n".encode())

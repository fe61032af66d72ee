"""Skips the rendering of a notebook's figure whose state the lock ties to the stored image.

After a cell, pyplot draws each figure, and then the inline backend prints it. Both are skipped.
"""

from __future__ import annotations

import hashlib
import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from .deferred import defer_rendering, finish_rendering
from .state import compute_state_digest

SHELL_MODULE = "geomcli_shell"
AFTER_CELL_CALLBACKS = ["_draw_all_if_interactive", "flush_figures"]
FIGURE_DIGEST_LENGTH = 16
CONTEXT_DIGEST_LENGTH = 8


class IdleDraw(NamedTuple):
    digest: str  # of the figure before the draw
    postponed_draw: Callable[[], object] | None


# By figure. An entry lasts from pyplot's callback to the inline backend's.
idle_draws: dict[Any, IdleDraw] = {}


def get_cached_images() -> dict[str, Any]:
    return getattr(sys.modules.get(SHELL_MODULE), "cached_images", {})


def is_displayed_next(figure: Any) -> bool:
    """Return whether the inline backend displays `figure` before any other code runs."""
    kernel, inline = sys.modules.get(SHELL_MODULE), sys.modules.get("matplotlib_inline.backend_inline")
    if not kernel or not inline or sys._getframe(4).f_code.co_name != AFTER_CELL_CALLBACKS[0]:
        return False
    names = [getattr(callback, "__name__", "") for callback in kernel.shell.events.callbacks["post_execute"]]
    formatters = kernel.shell.display_formatter.formatters
    image_formatters = (
        formatters[media_type] for media_type in formatters if media_type.startswith("image/")
    )
    return bool(
        names[-2:] == AFTER_CELL_CALLBACKS
        and inline.show._draw_called
        and inline.InlineBackend.instance().close_figures
        and figure.axes
        and any(type(figure) in formatter.type_printers for formatter in image_formatters)
    )


def draw_or_postpone(figure: Any, draw: Callable[[], object]) -> None:
    if not is_displayed_next(figure):
        draw()
        return
    digest = compute_state_digest(figure, {})[:FIGURE_DIGEST_LENGTH]
    is_known = bool(digest) and any(state.startswith(digest) for state in get_cached_images())
    if not is_known:
        draw()
    idle_draws[figure] = IdleDraw(digest, draw if is_known else None)


def get_display_state(figure: Any, options: dict[str, Any], renderer: str) -> str:
    """Return a digest of the figure followed by one of how it is printed, or "" if the state is unknown."""
    finish_rendering(figure)
    idle_draw = idle_draws.get(figure)
    digest = idle_draw.digest if idle_draw else compute_state_digest(figure, options)[:FIGURE_DIGEST_LENGTH]
    # A filter can turn a warning of the rendering into an exception.
    error_filters = [entry for entry in warnings.filters if entry[0] == "error"]
    context = repr([renderer, bool(idle_draw), sorted(options.items()), error_filters])
    is_known = digest and "backend" not in options
    return digest + hashlib.sha256(context.encode()).hexdigest()[:CONTEXT_DIGEST_LENGTH] if is_known else ""


def reuse_cached_image(figure: Any, state: str, render: Callable[[], object]) -> Any:
    """Return the CachedImage for `state` and defer `render`, or complete a postponed draw and return None."""
    draw = idle_draws.pop(figure, IdleDraw("", None)).postponed_draw or (lambda: None)
    if known := get_cached_images().get(state):
        defer_rendering(figure, lambda: (draw(), render()))
    else:
        draw()
    return known

"""Read the author's layout settings, without the positions that matplotlib computes from text metrics."""

from __future__ import annotations

from typing import Any

SUBPLOT_PARAMETERS = ("left", "right", "bottom", "top", "wspace", "hspace")


def get_layout_engine_name(figure: Any) -> str:
    engine = figure.get_layout_engine()
    return "" if engine is None else type(engine).__name__


def is_literal(value: float) -> bool:
    """Whether `value` has at most three decimals, as typed values do and measured ones rarely do."""
    return bool(abs(round(value, 3) - value) < 1e-9)


def get_requested_size(figure: Any) -> tuple[float, float]:
    """Return the size in inches, without the width of the legend if seaborn has added that."""
    width, height = figure.get_size_inches()
    if len(figure.legends) == 1:
        legend_width = figure.legends[0].get_frame().get_width() / figure.dpi
        if is_literal(width - legend_width):
            return width - legend_width, height
    return width, height


def read_figure_layout(figure: Any) -> dict[str, Any]:
    parameters = {name: getattr(figure.subplotpars, name) for name in SUBPLOT_PARAMETERS}
    engine_name = get_layout_engine_name(figure)
    # `tight_layout()` overwrites the parameters and leaves a placeholder. `subplots_adjust` may follow it.
    if engine_name in ("PlaceHolderLayoutEngine", "TightLayoutEngine"):
        parameters = {name: value for name, value in parameters.items() if is_literal(value)}
    return {
        "size": get_requested_size(figure),
        "subplot_parameters": parameters,
        "engine": figure.get_layout_engine(),
    }


def read_axes_layout(axes: Any, figure: Any) -> dict[str, Any]:
    subplot_spec = axes.get_subplotspec() if hasattr(axes, "get_subplotspec") else None
    colorbar_settings = getattr(axes, "_colorbar_info", {})
    locator = axes.get_axes_locator()
    layout = {
        "subplot_spec": subplot_spec,
        "colorbar": colorbar_settings,
        "locator": locator,
    }
    # `set_position` takes an axes out of the layout.
    is_managed = axes.get_in_layout() and (subplot_spec is not None or colorbar_settings)
    is_located = getattr(locator, "_orig_locator", locator) is not None
    if not is_located and not (is_managed and get_layout_engine_name(figure)):
        layout["position"] = axes.get_position(original=True).bounds
    divider = getattr(getattr(locator, "func", None), "__self__", None)
    if divider is not None and not get_layout_engine_name(figure):
        layout["position"] = divider.get_position()
    return layout

"""Describe an axis: its label, ticks and grid lines."""

from __future__ import annotations

from typing import Any

from matplotlib import ticker
from matplotlib.text import Text

from .content_geometry import normalize_coordinates
from .content_properties import get_artist_kind
from .content_rounding import describe_fractions
from .content_values import ValueDescriber

TICK_TOLERANCE = 1e-10
AUTOMATIC_LOCATORS = (ticker.AutoLocator, ticker.LogLocator)
AUTOMATIC_FORMATTERS = (ticker.ScalarFormatter, ticker.LogFormatterSciNotation, ticker.NullFormatter)


def describe_axis(describer: ValueDescriber, axis: Any) -> dict[str, Any]:
    description: dict[str, Any] = {
        "label": describer.describe_style(axis.label),
        "offset_text": describer.describe_style(axis.offsetText),
    }
    for name, settings, locations, ticks in (
        ("major_ticks", axis.major, axis.get_majorticklocs(), axis.majorTicks),
        ("minor_ticks", axis.minor, axis.get_minorticklocs(), axis.minorTicks),
    ):
        automatic = describe_automatic_ticks(describer, axis, settings, ticks[: max(1, len(locations))])
        description[name] = automatic or describe_ticks(describer, axis, locations, ticks)
    if axis.axes.name == "3d":
        description["pane"] = describer.describe_style(axis.pane)
        description["line"] = describer.describe_style(axis.line)
        positions = [getattr(axis, name, "default") for name in ("_tick_position", "_label_position")]
        description["settings"] = describer.describe_value((axis._axinfo, positions))
    elif axis._autolabelpos:
        position = axis.label.get_position()[axis is axis.axes.yaxis]
        description["label_position"] = describer.describe_value(position)
    else:
        description["label"] = describer.describe_artist(axis.label)
    return description


def describe_automatic_ticks(describer: ValueDescriber, axis: Any, settings: Any, ticks: Any) -> Any:
    """Describe default ticks by their settings, since their count depends on the layout and the version.

    Return None if the locator or the formatter is another one, or if the ticks differ in style.
    """
    is_automatic = (
        type(settings.locator) in AUTOMATIC_LOCATORS and type(settings.formatter) in AUTOMATIC_FORMATTERS
    )
    if not is_automatic or axis.axes.name != "rectilinear":
        return None
    styles = [describe_tick_style(describer, axis, tick) for tick in ticks]
    if any(style != styles[0] for style in styles):
        return None
    return [describer.describe_value((settings.locator, settings.formatter)), styles[0]]


def describe_tick_style(describer: ValueDescriber, axis: Any, tick: Any) -> list[Any]:
    """Describe `tick` without its location or the text of its labels."""
    description: list[Any] = [get_artist_kind(tick), tick.get_visible()]
    for part in tick.get_children():
        style = describer.describe_style(part)
        if style and isinstance(part, Text):
            del style["text"]
            # The transform holds the padding. As text, so that a NaN equals itself.
            style["transform"] = repr(describer.describe_transform(part.get_transform()))
            style["position"] = describer.describe_value(part.get_position()[axis is axis.axes.xaxis])
        description.append(style and [style, part.get_clip_on()])
    return description


def describe_ticks(describer: ValueDescriber, axis: Any, locations: Any, ticks: Any) -> list[Any]:
    """Describe the ticks as rendering left them: updating them would call the author's formatter."""
    # The parts of a 3D tick have projected positions.
    describe_part = describer.describe_style if axis.axes.name == "3d" else describer.describe_artist
    return [
        {
            "kind": get_artist_kind(tick),
            "location": describe_fractions(fraction),
            "pad": describer.describe_value(tick.get_pad()),
            "parts": [describe_part(part) for part in tick.get_children()],
        }
        for fraction, tick in zip(normalize_coordinates(axis, locations), ticks)
        if -TICK_TOLERANCE <= fraction <= 1 + TICK_TOLERANCE and tick.get_visible()
    ]

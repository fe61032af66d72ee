"""Describe property values as JSON data."""

from __future__ import annotations

import enum
import functools
import numbers
import os
from typing import Any

import numpy as np
from matplotlib import transforms
from matplotlib.artist import Artist
from matplotlib.font_manager import FontProperties
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path

from .content_geometry import GeometryDescriber
from .content_properties import UndescribableError, get_class_names, read_properties
from .content_rounding import describe_array, describe_colors, round_number

# Instances of classes in these modules hold only their constructor's parameters.
PARAMETER_MODULES = ("matplotlib.patches", "matplotlib.patheffects", "mpl_toolkits.axes_grid1.axes_size")


class ValueDescriber(GeometryDescriber):
    def describe_artist(self, artist: Any) -> Any:
        raise NotImplementedError

    def describe_style(self, artist: Any) -> dict[str, Any] | None:
        raise NotImplementedError

    def describe_properties(self, properties: dict[str, Any]) -> dict[str, Any]:
        return {
            name: describe_colors(value) if "color" in name else self.describe_value(value)
            for name, value in properties.items()
        }

    def describe_value(self, value: Any) -> Any:
        if isinstance(value, enum.Enum):
            return value.name
        if value is None or isinstance(value, (str, bool)):
            return value
        if isinstance(value, (float, numbers.Real)):
            return round_number(float(value))
        if isinstance(value, (list, tuple, range)):
            return [self.describe_value(element) for element in value]
        if isinstance(value, dict):
            return {name: self.describe_value(element) for name, element in value.items()}
        if isinstance(value, (np.ndarray, np.generic)):
            return describe_array(value) if value.ndim else self.describe_value(value.item())
        if isinstance(value, slice):
            return {"slice": self.describe_value((value.start, value.stop, value.step))}
        if isinstance(value, functools.partial):
            return self.describe_value((getattr(value.func, "__self__", value.func), value.args))
        return self.describe_object(value)

    def describe_object(self, value: Any) -> Any:
        if isinstance(value, Artist):
            return self.get_anchor_name(value) or self.describe_artist(value)
        if isinstance(value, transforms.BboxBase):
            return self.describe_bbox(value)
        if isinstance(value, transforms.TransformedPath):
            if isinstance(value, transforms.TransformedPatchPath):
                patch = vars(value)["_patch"]
                return self.describe_paths([patch.get_path()], patch.get_transform())
            return self.describe_paths([vars(value)["_path"]], vars(value)["_transform"])
        if isinstance(value, transforms.Transform):
            return self.describe_transform(value)
        if isinstance(value, Path):
            return self.describe_paths([value], transforms.IdentityTransform())
        if isinstance(value, MarkerStyle):
            return self.describe_marker(value)
        class_name = get_class_names(value.__class__)[0]
        properties = vars(value) if type(value).__module__ in PARAMETER_MODULES else read_properties(value)
        if not properties and type(value).__module__ not in PARAMETER_MODULES:
            raise UndescribableError(f"Unknown value of class {class_name}.")
        if isinstance(value, FontProperties):
            properties["file"] = os.path.basename(value.get_file() or "")
        return {"class": class_name, **self.describe_value(properties)}

    def describe_marker(self, marker: Any) -> Any:
        name = marker.get_marker()
        shape = name if isinstance(name, (str, int)) else marker.get_path()
        # The size of a mathtext marker depends on text metrics.
        transform = marker._user_transform if str(name).startswith("$") else marker.get_transform()
        matrix = None if transform is None else transform.get_matrix()[:2].tolist()
        return self.describe_value(
            (shape, matrix, marker.get_fillstyle(), marker.get_capstyle(), marker.get_joinstyle())
        )

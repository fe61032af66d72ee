"""The visible properties of each matplotlib class that can be described.

A name is read through `get_<name>()` if that exists, and otherwise as an attribute. A name that ends in `?`
exists only in some versions or subclasses, and is omitted when it is absent, None or False.
"""

from __future__ import annotations

import functools
import inspect
from typing import Any

LIBRARY_PREFIXES = ("matplotlib.", "mpl_toolkits.mplot3d.", "mpl_toolkits.axes_grid1.")

# A class also has the properties of its bases. One that defines `draw` must have an entry.
PROPERTIES = {
    "Artist": "zorder alpha rasterized path_effects sketch_params _snap",
    "Figure": "dpi suppressComposite",
    "SubFigure": "",
    "_AxesBase": "aspect adjustable anchor box_aspect rasterization_zorder",
    "SecondaryAxis": "",
    "PolarAxes": "theta_offset theta_direction rorigin rlabel_position",
    "GeoAxes": "",
    "Axes3D": "elev azim roll _dist _focal_length _vertical_axis computed_zorder",
    "Axis": "scale label_position labelpad",
    "Tick": "",
    "Line2D": """color drawstyle linestyle linewidth _unscaled_dash_pattern gapcolor antialiased
        solid_capstyle solid_joinstyle dash_capstyle dash_joinstyle markevery markersize markeredgewidth
        markeredgecolor markerfacecolor markerfacecoloralt _marker""",
    "AxLine": "",
    "_AxLine": "",
    "Line3D": "_axlim_clip?",
    "Patch": """facecolor edgecolor fill linewidth _unscaled_dash_pattern capstyle joinstyle antialiased
        hatch _gapcolor?""",
    "Spine": "",
    "_ColorbarSpine": "",
    "Shadow": "",
    "Arc": "theta1 theta2",
    "Cell": "_loc PAD",
    "FancyArrowPatch": """arrowstyle connectionstyle mutation_scale mutation_aspect shrinkA shrinkB""",
    "ConnectionPatch": "axesA axesB annotation_clip patchA patchB",
    "Patch3D": "_axlim_clip? _code3d?",
    "Text": """text color fontproperties horizontalalignment verticalalignment _multialignment _rotation
        rotation_mode transform_rotates_text usetex wrap parse_math _features? _language?""",
    "Annotation": "annotation_clip arrowprops",
    "Text3D": "_dir_vec _axlim_clip?",
    "Collection": "linewidth _us_linestyles _capstyle _joinstyle _antialiaseds hatch _gapcolor?",
    "_CollectionWithSizes": "sizes",
    "RegularPolyCollection": "rotation",
    "EllipseCollection": "_widths _heights _angles _units",
    "QuadMesh": "_shading _antialiased",
    "TriMesh": "",
    "ContourSet": "hatches filled",
    "Quiver": """U V Umask scale width headwidth headlength headaxislength minshaft minlength units
        scale_units angles pivot""",
    "QuiverKey": "X Y U coord angle color label labelpos _labelsep_inches",
    "Path3DCollection": "_depthshade _axlim_clip?",
    "Patch3DCollection": "_depthshade _axlim_clip?",
    "Line3DCollection": "_sort_zpos _axlim_clip?",
    "Poly3DCollection": "_sort_zpos _axlim_clip?",
    "_ImageBase": "origin resample filternorm filterrad",
    "FigureImage": "ox oy",
    "BboxImage": "bbox",
    "NonUniformImage": "_Ax _Ay",
    "PcolorImage": "_Ax _Ay",
    "Legend": "_loc _bbox_to_anchor borderaxespad shadow _mode",
    "Table": "_loc _bbox",
    "OffsetBox": "",
    "PackerBase": "pad sep align mode",
    "PaddedBox": "pad",
    "DrawingArea": "width height xdescent ydescent clip_children",
    "TextArea": "multilinebaseline",
    "AuxTransformBox": "",
    "AnchoredOffsetbox": "loc pad borderpad prop _bbox_to_anchor _bbox_to_anchor_transform",
    "OffsetImage": "zoom _dpi_cor",
    "AnnotationBbox": "_box_alignment annotation_clip arrowprops prop",
    "InsetIndicator": "",
    # Values that are not artists.
    "FontProperties": "family style variant weight stretch size math_fontfamily",
    "LayoutEngine": "_params",
    "GridSpecBase": "geometry width_ratios height_ratios",
    "GridSpec": "left right bottom top wspace hspace",
    "GridSpecFromSubplotSpec": "_subplot_spec _wspace _hspace",
    "SubplotSpec": "gridspec num1 num2",
    "_TransformedBoundsLocator": "_bounds _transform",
    "_ColorbarAxesLocator": "_orig_locator",
    "AutoLocator": "_nbins _steps _integer _symmetric _prune _min_n_ticks",
    "LogLocator": "_base _subs numticks",
    "ScalarFormatter": "_scientific _powerlimits useOffset useMathText useLocale _usetex",
    "LogFormatter": "_base labelOnlyBase minor_thresholds",
    "NullFormatter": "__module__",
    "Divider": "horizontal vertical anchor aspect _xrefindex _yrefindex",
}


class UndescribableError(Exception):
    """The appearance of an artist or a value is unknown."""


@functools.cache
def get_class_names(value_type: type) -> tuple[str, ...]:
    """Return the names of `value_type` and its bases, if matplotlib defines it."""
    if not value_type.__module__.startswith(LIBRARY_PREFIXES):
        raise UndescribableError(f"Unknown class {value_type.__module__}.{value_type.__qualname__}.")
    return tuple(base.__name__ for base in value_type.__mro__)


def get_artist_kind(artist: Any) -> str:
    """Return the name of the class whose `draw` renders `artist`."""
    draw = inspect.unwrap(artist.draw)
    kind = str(draw.__qualname__).partition(".")[0]
    is_known = kind in PROPERTIES and kind in get_class_names(artist.__class__)
    if not is_known or not draw.__module__.startswith(LIBRARY_PREFIXES):
        raise UndescribableError(f"Unknown draw method {draw.__module__}.{draw.__qualname__}.")
    if artist.get_agg_filter() is not None:
        raise UndescribableError(f"{kind} has an agg_filter.")
    return kind


@functools.cache
def list_properties(value_type: type) -> list[tuple[str, Any, bool]]:
    """List the name, getter and optionality of each property of `value_type`."""
    entries = [entry for name in get_class_names(value_type) for entry in PROPERTIES.get(name, "").split()]
    return [
        (entry.rstrip("?"), getattr(value_type, f"get_{entry}", None), entry.endswith("?"))
        for entry in entries
    ]


def read_properties(instance: Any) -> dict[str, Any]:
    properties = {}
    for name, getter, is_optional in list_properties(instance.__class__):
        if not is_optional:
            properties[name] = getter(instance) if getter else getattr(instance, name)
        elif (value := getattr(instance, name, None)) is not None and value is not False:
            properties[name] = value
    return properties

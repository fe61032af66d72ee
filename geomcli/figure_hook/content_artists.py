"""Describe the tree of artists that a figure draws."""

from __future__ import annotations

import itertools
from typing import Any

from matplotlib.axes._base import _AxesBase
from matplotlib.axis import Axis
from matplotlib.collections import Collection
from matplotlib.figure import FigureBase
from matplotlib.image import _ImageBase
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.offsetbox import AnnotationBbox, OffsetBox
from matplotlib.patches import Patch
from matplotlib.text import Text

from . import content_data
from .content_axis import describe_axis
from .content_geometry import describe_points_3d, normalize_coordinates
from .content_layout import get_layout_engine_name, read_axes_layout, read_figure_layout
from .content_properties import get_artist_kind, read_properties
from .content_rounding import describe_array, describe_fractions
from .content_values import ValueDescriber

# matplotlib 3.11 changed the default from 1.2 to "normal".
DEFAULT_LINE_SPACINGS = (1.2, "normal")


def get_plain_text_color(description: dict[str, Any]) -> Any:
    is_plain = description["kind"] == "Text" and not description["frame"] and not description["path_effects"]
    return description["color"] if is_plain else None


class ArtistDescriber(ValueDescriber):
    def __init__(self, figure: Any) -> None:
        super().__init__()
        self.figure = figure
        self.add_anchor("inches", figure.dpi_scale_trans)
        self.add_container_anchors("figure", figure)

    def add_container_anchors(self, name: str, container: Any) -> None:
        self.add_anchor(name, container, container.bbox)
        if isinstance(container, FigureBase):
            children = [*vars(container)["_localaxes"], *container.subfigs]
        else:
            children = container.child_axes
        for index, child in enumerate(children):
            self.add_container_anchors(f"{name}.{index}", child)

    def describe_artists(self, artists: Any) -> list[Any]:
        return [description for artist in artists if (description := self.describe_artist(artist))]

    def describe_in_draw_order(self, artists: Any) -> list[Any]:
        descriptions = sorted(self.describe_artists(artists), key=lambda entry: entry.get("zorder", 0))
        # The order of adjacent texts of one colour is invisible, and `pie` changed it in matplotlib 3.11.
        ordered = []
        for color, group in itertools.groupby(descriptions, get_plain_text_color):
            ordered += sorted(group, key=lambda entry: entry["text"] if color else "")
        return ordered

    def describe_style(self, artist: Any) -> dict[str, Any] | None:
        """Describe `artist` without its position or children. Return None if it is not drawn."""
        if artist is None or not artist.get_visible():
            return None
        kind = get_artist_kind(artist)
        if kind == "Text" and not artist.get_text():
            return None
        properties = read_properties(artist)
        if kind == "Path3DCollection":  # Rendering sorts these two by depth.
            properties.update(sizes=artist._sizes3d, linewidth=artist._linewidths3d)
        if hasattr(artist, "do_3d_projection") and artist.axes.computed_zorder:
            del properties["zorder"]
        description = {"kind": kind, **self.describe_properties(properties)}
        if isinstance(artist, (Patch, Collection)):
            description["hatch_style"] = content_data.describe_hatch(artist)
        if isinstance(artist, Text):
            spacing = vars(artist)["_linespacing"]
            description["linespacing"] = spacing not in DEFAULT_LINE_SPACINGS and self.describe_value(spacing)
            description["antialiased"] = getattr(artist, "_antialiased", True)
            description["frame"] = self.describe_frame(artist.get_bbox_patch())
        return description

    def describe_frame(self, patch: Any) -> Any:
        """Describe a FancyBboxPatch whose bounds follow text."""
        style = self.describe_style(patch)
        return style and [style, self.describe_value(patch.get_boxstyle())]

    def describe_artist(self, artist: Any) -> Any:
        description = self.describe_style(artist)
        if description is None:
            return None
        if artist.get_clip_on():
            description["clip"] = self.describe_value((artist.get_clip_box(), artist.get_clip_path()))
        description["content"] = self.describe_body(artist, description["kind"])
        return description

    def describe_body(self, artist: Any, kind: str) -> Any:
        if isinstance(artist, Line2D):
            return content_data.describe_line(self, artist)
        if kind in ("Annotation", "AnnotationBbox"):
            return self.describe_annotation(artist)
        if kind == "Text3D":
            return describe_points_3d(artist.axes, artist.get_position_3d())
        if isinstance(artist, Text):
            return self.describe_points(artist.get_unitless_position(), artist.get_transform())
        if kind == "Cell":
            return [content_data.describe_patch(self, artist), self.describe_style(artist.get_text())]
        if isinstance(artist, Patch):
            return content_data.describe_patch(self, artist)
        if isinstance(artist, Collection):
            colors = content_data.describe_collection_colors(artist)
            return [colors, content_data.describe_collection(self, artist)]
        if isinstance(artist, _ImageBase):
            return content_data.describe_image(self, artist)
        if isinstance(artist, Axis):
            return describe_axis(self, artist)
        if isinstance(artist, _AxesBase):
            return self.describe_axes(artist)
        if isinstance(artist, FigureBase):
            return self.describe_figure(artist)
        if isinstance(artist, Legend):
            return [
                self.describe_frame(artist.get_frame()),
                self.describe_artist(vars(artist)["_legend_box"]),
            ]
        if isinstance(artist, OffsetBox):
            return self.describe_offset_box(artist, kind)
        if kind == "QuiverKey":
            return [self.describe_style(artist.text), self.describe_style(artist.vector)]
        if kind == "InsetIndicator":
            return self.describe_artists([artist.rectangle, *(artist.connectors or ())])
        return self.describe_artists(artist.get_children())

    def describe_text_at(self, text: Any, position: Any) -> Any:
        """Describe `text` at `position`, which replaces a position computed from text metrics."""
        style = self.describe_style(text)
        return style and [style, self.describe_points(position, text.get_transform())]

    def describe_annotation(self, annotation: Any) -> list[Any]:
        is_box = isinstance(annotation, AnnotationBbox)
        text_coordinates = annotation.boxcoords if is_box else annotation.anncoords
        description: list[Any] = [
            self.describe_annotation_point(annotation, annotation.xy, annotation.xycoords),
            self.describe_annotation_point(annotation, annotation.xyann, text_coordinates),
            self.describe_style(annotation.arrow_patch),
        ]
        if is_box:
            description += [self.describe_frame(annotation.patch), self.describe_artist(annotation.offsetbox)]
        elif annotation.arrow_patch and "arrowstyle" not in annotation.arrowprops:
            # Rendering derives these from `arrowprops` and the length of the arrow in pixels.
            for name in ("arrowstyle", "shrinkA", "shrinkB"):
                (description[2] or {}).pop(name, None)
        return description

    def describe_annotation_point(self, annotation: Any, point: Any, coordinates: Any) -> list[Any]:
        systems = coordinates if isinstance(coordinates, tuple) else (coordinates, coordinates)
        description = []
        for index, system in enumerate(systems):
            if isinstance(system, str) and system == "data":
                axis = (annotation.axes.xaxis, annotation.axes.yaxis)[index]
                value = normalize_coordinates(axis, axis.convert_units(point[index]))
            else:
                value = point[index]
            description.append([describe_fractions(value), self.describe_value(system)])
        return description

    def describe_offset_box(self, box: Any, kind: str) -> list[Any]:
        for name in ("offset_transform", "ref_offset_transform", "dpi_transform", "_baseline_transform"):
            if hasattr(box, name):
                self.add_anchor(name, getattr(box, name))
        frame = self.describe_frame(getattr(box, "patch", None))
        return [type(box).__name__, frame, self.describe_artists(box.get_children())]

    def describe_figure(self, figure: Any) -> dict[str, Any]:
        layout = read_figure_layout(figure) if figure is self.figure else figure._subplotspec
        children = figure.get_children()
        labels = []
        if get_layout_engine_name(self.figure) == "ConstrainedLayoutEngine":
            # The engine sets one coordinate of each.
            for label, mask in (
                (figure._suptitle, (1, 0)),
                (figure._supxlabel, (1, 0)),
                (figure._supylabel, (0, 1)),
            ):
                if label in children and label._autopos:
                    children.remove(label)
                    x, y = label.get_position()
                    labels.append(self.describe_text_at(label, (x * mask[0], y * mask[1])))
        return {
            "layout": self.describe_value(layout),
            "labels": labels,
            "children": self.describe_in_draw_order(children),
        }

    def describe_axes(self, axes: Any) -> dict[str, Any]:
        axis_list = list(axes._axis_map.values())
        has_axis = getattr(axes, "_axis3don", axes.axison)
        titles = [axes._left_title, axes.title, axes._right_title]
        excluded = [*titles, *axis_list]
        if not (axes.axison and axes.get_frame_on()):
            excluded += axes.spines.values()
            if axes.name != "3d":
                excluded.append(axes.patch)
        excluded_ids = set(map(id, excluded))
        return {
            "projection": axes.name,
            "layout": self.describe_value(read_axes_layout(axes, self.figure)),
            "limits": [
                describe_array(axis.get_transform().transform(axis.get_view_interval())) for axis in axis_list
            ],
            "titles": [
                self.describe_text_at(title, (title._x, 1 if axes._autotitlepos else title._y))
                for title in titles
            ],
            "axis": [self.describe_artist(axis) for axis in axis_list if has_axis],
            "grid_3d": getattr(axes, "_draw_grid", None),
            "children": self.describe_in_draw_order(
                child for child in axes.get_children() if id(child) not in excluded_ids
            ),
        }

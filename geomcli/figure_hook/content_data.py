"""Describe the data of lines, patches, collections and images."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.collections import Collection
from matplotlib.transforms import IdentityTransform

from .content_geometry import describe_points_3d
from .content_properties import get_class_names
from .content_rounding import convert_to_floats, describe_array, describe_colors, describe_fractions
from .content_values import ValueDescriber


def describe_color_mapping(mappable: Any) -> Any:
    """Describe the normalized values, not the colours: noise at a boundary of the colormap changes those."""
    values, norm, colormap = mappable.get_array(), mappable.norm, mappable.get_cmap()
    if values.ndim == 3:
        return describe_fractions(values / 255 if values.dtype.kind in "iu" else values)
    colors = [*colormap(np.arange(-1, colormap.N + 1)), colormap(np.nan)]
    return {
        "values": describe_fractions(norm(values.ravel())),
        "shape": values.shape,
        "norm": type(norm).__name__,
        "limits": describe_array([norm.vmin, norm.vmax]),
        "colormap": describe_fractions(colors),
    }


def describe_hatch(artist: Any) -> Any:
    if not artist.get_hatch() and not any(getattr(artist, "hatches", ())):
        return None
    colors = artist.get_hatchcolor() if hasattr(artist, "get_hatchcolor") else artist._hatch_color
    return [describe_colors(colors), describe_fractions(getattr(artist, "_hatch_linewidth", 1.0))]


def describe_line(describer: ValueDescriber, line: Any) -> Any:
    if "Line3D" in get_class_names(line.__class__):
        return describe_points_3d(line.axes, line.get_data_3d())
    return describer.describe_points(line.get_xydata(), line.get_transform())


def describe_patch(describer: ValueDescriber, patch: Any) -> Any:
    class_names = get_class_names(patch.__class__)
    if "Patch3D" in class_names:
        return describe_points_3d(patch.axes, np.transpose(patch._segment3d))
    if "ConnectionPatch" in class_names:
        return describer.describe_value((patch.xy1, patch.coords1, patch.xy2, patch.coords2))
    if "FancyArrowPatch" not in class_names:
        return describer.describe_paths([patch.get_path()], patch.get_transform())
    # `get_path` of an arrow is computed in pixels.
    if patch._posA_posB is None:
        path = describer.describe_paths([patch._path_original], patch.get_transform())
    else:
        endpoints = [patch._convert_xy_units(point) for point in patch._posA_posB]
        path = describer.describe_points(endpoints, patch.get_transform())
    return [path, describer.describe_value((patch.patchA, patch.patchB))]


def describe_image(describer: ValueDescriber, image: Any) -> dict[str, Any]:
    interpolation, stage = image.get_interpolation(), image._interpolation_stage
    description = {
        "mapping": describe_color_mapping(image),
        # matplotlib 3.10 renamed "antialiased".
        "interpolation": ["auto" if interpolation == "antialiased" else interpolation, stage],
    }
    if "AxesImage" in get_class_names(image.__class__):
        left, right, bottom, top = image.get_extent()
        corners = [(left, bottom), (right, bottom), (left, top)]
        description["extent"] = describer.describe_points(corners, image.get_transform())
    return description


def describe_collection_colors(collection: Any) -> dict[str, Any]:
    # The getters of 3D collections sort and shade by depth.
    is_polygon_3d = "Poly3DCollection" in get_class_names(collection.__class__)
    faces = collection._facecolor3d if is_polygon_3d else Collection.get_facecolor(collection)
    edges = collection._edgecolor3d if is_polygon_3d else collection._edgecolors
    is_edge_face = isinstance(collection._edgecolors, str)
    return {
        "mapping": None if collection.get_array() is None else describe_color_mapping(collection),
        "faces": "mapped" if collection._face_is_mapped else describe_colors(faces),
        "edges": "face"
        if is_edge_face
        else "mapped"
        if collection._edge_is_mapped
        else describe_colors(edges),
    }


def describe_collection(describer: ValueDescriber, collection: Any) -> Any:
    class_names = get_class_names(collection.__class__)
    if "do_3d_projection" in dir(type(collection)):
        return describe_collection_3d(describer, collection)
    transform = collection.get_transform()
    if "Quiver" in class_names:  # Its polygons are computed in pixels, from its properties.
        shapes = None
    elif "QuadMesh" in class_names:
        coordinates = collection.get_coordinates()
        shapes = [coordinates.shape, describer.describe_points(coordinates, transform)]
    elif "TriMesh" in class_names:
        mesh = collection._triangulation
        points = describer.describe_points(np.column_stack([mesh.x, mesh.y]), transform)
        shapes = [points, describe_array(mesh.get_masked_triangles())]
    else:
        shapes = describer.describe_paths(collection.get_paths(), transform)
    return [shapes, describer.describe_points(collection.get_offsets(), collection.get_offset_transform())]


def describe_collection_3d(describer: ValueDescriber, collection: Any) -> Any:
    """Describe the unprojected data, since noise changes the order of projected elements of equal depth."""
    fields = vars(collection)
    if "_offsets3d" in fields:
        return [
            describe_points_3d(collection.axes, collection._offsets3d),
            describer.describe_paths(collection.get_paths(), IdentityTransform()),
            # The default of matplotlib 3.11 equals the constant of earlier versions.
            describe_fractions(fields.get("_depthshade_minalpha", 0.3)),
        ]
    if "_3dverts_codes" in fields:
        segments = [vertices for vertices, _ in collection._3dverts_codes]
    elif "_segments3d" in fields:
        segments = collection._segments3d
    elif "_faces" in fields:  # Since matplotlib 3.11.
        is_valid = ~np.broadcast_to(collection._invalid_vertices, collection._faces.shape[:2])
        segments = [face[is_valid[index]] for index, face in enumerate(collection._faces)]
    else:
        segments = [collection._vec[:3, indices].T for indices in collection._segslices]
    arrays = [convert_to_floats(segment).reshape(-1, 3) for segment in segments]
    return [
        describe_points_3d(collection.axes, np.concatenate([np.empty((0, 3)), *arrays]).T),
        describe_fractions([len(array) for array in arrays]),
        getattr(fields.get("_zsortfunc"), "__name__", None),
    ]

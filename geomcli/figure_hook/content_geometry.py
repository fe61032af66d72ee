"""Describe coordinates independently of the layout, which depends on text metrics.

A point is transformed as far as the first anchor: a transform that positions an axes, a figure or a legend
entry on the canvas. The result, such as a fraction of the axes, has the scale and limits applied, so one
rounding step suits log axes, dates and large offsets.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib import transforms

from .content_rounding import convert_to_floats, describe_fractions

UNIT_POINTS = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])


class GeometryDescriber:
    def __init__(self) -> None:
        # By id. The object is kept so that its id is not reused.
        self.anchors: dict[int, tuple[str, Any]] = {}

    def add_anchor(self, name: str, *transforms_or_bboxes: Any) -> None:
        for anchor in transforms_or_bboxes:
            self.anchors.setdefault(id(anchor), (name, anchor))

    def get_anchor_name(self, node: Any) -> str | None:
        if id(node) not in self.anchors and isinstance(node, transforms.BboxTransformTo):
            node = vars(node)["_boxout"]
        return self.anchors[id(node)][0] if id(node) in self.anchors else None

    def flatten_transform(self, transform: Any, dimension: int) -> list[Any]:
        """List the stages of `transform` that produce coordinate `dimension`. A string is an anchor."""
        name = self.get_anchor_name(transform)
        if name:
            return [name]
        fields = vars(transform)
        if isinstance(transform, (transforms.CompositeGenericTransform, transforms.CompositeAffine2D)):
            children = [fields["_a"], fields["_b"]]
        elif isinstance(transform, transforms.TransformWrapper):
            children = [fields["_child"]]
        elif isinstance(transform, (transforms.BlendedGenericTransform, transforms.BlendedAffine2D)):
            child = fields["_y" if dimension else "_x"]
            if child.input_dims == 1:
                return [transform]
            children = [child]
        elif isinstance(transform, transforms.AffineDeltaTransform):
            return [*self.flatten_transform(fields["_base_transform"], dimension), "delta"]
        elif isinstance(transform, transforms.BboxTransformTo):
            bbox = fields["_boxout"]
            if not isinstance(bbox, transforms.TransformedBbox):
                return [transform]
            children = [transforms.BboxTransformTo(vars(bbox)["_bbox"]), vars(bbox)["_transform"]]
        elif isinstance(transform, transforms.IdentityTransform):
            children = []
        else:
            return [transform]
        return [stage for child in children for stage in self.flatten_transform(child, dimension)]

    def describe_points(self, points: Any, transform: Any) -> list[Any]:
        points = convert_to_floats(points).reshape(-1, 2)
        stages = [self.flatten_transform(transform, dimension) for dimension in (0, 1)]
        if stages[0] == stages[1]:
            return self.describe_stages(points, stages[0], slice(None))
        return [self.describe_stages(points, stages[dimension], dimension) for dimension in (0, 1)]

    def describe_stages(self, points: Any, stages: list[Any], columns: int | slice) -> list[Any]:
        remaining: list[Any] = []
        for stage in stages:
            if isinstance(stage, str):
                remaining.append(stage)
            elif isinstance(stage, transforms.ScaledTranslation):
                remaining.append(self.describe_points(vars(stage)["_t"], vars(stage)["_scale_trans"]))
            elif remaining:
                remaining.append(describe_fractions(stage.get_matrix() if stage.is_affine else stage))
            elif len(points):
                points = convert_to_floats(stage.transform(points))
        return [describe_fractions(points[:, columns]), *remaining]

    def describe_paths(self, paths: Any, transform: Any) -> list[Any]:
        if not len(paths):
            return []
        vertices = np.concatenate([path.vertices for path in paths])
        codes = np.concatenate([[] if path.codes is None else path.codes for path in paths])
        # Only a projection shows the steps. `bar` sets them on a path that all rectangles share.
        is_curved = not transform.is_affine and not transform.is_separable
        sizes = [(len(path.vertices), path._interpolation_steps if is_curved else 1) for path in paths]
        # The vertex of a CLOSEPOLY is not drawn, and may hold any value.
        if len(codes) == len(vertices):
            vertices[codes == paths[0].CLOSEPOLY] = np.nan
        return [
            self.describe_points(vertices, transform),
            describe_fractions(codes),
            describe_fractions(sizes),
        ]

    def describe_bbox(self, bbox: Any) -> Any:
        return self.describe_points([[0, 0], [1, 1]], transforms.BboxTransformTo(bbox))

    def describe_transform(self, transform: Any) -> Any:
        return self.describe_points(UNIT_POINTS, transform)


def normalize_coordinates(axis: Any, values: Any) -> Any:
    """Convert data `values` to fractions of the view interval of `axis`."""
    scale = axis.get_transform()
    start, end = scale.transform(np.array(axis.get_view_interval(), dtype=float))
    return (scale.transform(convert_to_floats(values).ravel()) - start) / (end - start)


def describe_points_3d(axes: Any, columns: Any) -> list[Any]:
    """Describe the x, y and z arrays in `columns` as fractions of the limits of the 3D `axes`."""
    return [
        describe_fractions(normalize_coordinates(axis, columns[index]))
        for index, axis in enumerate((axes.xaxis, axes.yaxis, axes.zaxis))
    ]

"""Postpones the rendering of a figure until code uses the figure again.

Rendering updates the layout, the ticks and the aspect ratio, which later code can read. So each object of
the figure gets a subclass that intercepts attribute access, restores the classes and renders first.
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib

PENDING_ATTRIBUTE = "_geomcli_pending_rendering"
# Closing a figure uses these attributes, and rendering does not change them. `plt.close` probes for `int`.
UNINTERCEPTED_ATTRIBUTES = {
    "Figure": frozenset(
        {
            *("_canvas_callbacks", "_dpi", "_number", "_original_dpi", "_set_base_canvas"),
            *("canvas", "dpi", "int", "number", "set_canvas"),
        }
    ),
    "FigureCanvasBase": frozenset({"callbacks", "figure", "manager", "mpl_disconnect"}),
}
UNINTERCEPTED_ASSIGNMENTS = frozenset({"_original_dpi", "canvas"})
# IPython's display formatters look up methods with these prefixes.
DISPLAY_METHOD_PREFIXES = ("_ipython_", "_repr_")
# Rendering changes instances of these classes, or a change to them would alter its side effects.
# Paths, fonts and colormaps are absent because unrelated figures share them.
INTERCEPTED_BASES = frozenset(
    {
        *("Artist", "Colorbar", "Colorizer", "Figure", "FigureCanvasBase", "GridSpecBase", "LayoutEngine"),
        *("Normalize", "SubplotParams", "SubplotSpec", "TickHelper", "TransformNode"),
    }
)


class _PendingRendering:
    """A postponed `render` call, with the state of the process at the time of the postponement."""

    def __init__(self, figure: Any, render: Callable[[], object], objects: list[Any]) -> None:
        self.figure = figure
        self.figure_repr = repr(figure)
        self.canvas = figure.canvas
        self.parameters = dict(dict.items(matplotlib.rcParams))
        self.render = render
        self.objects = objects

    def finish(self) -> None:
        """Restore the original classes and call `render`."""
        for value in self.objects:
            object.__setattr__(value, "__class__", type(value).__bases__[1])
            del vars(value)[PENDING_ATTRIBUTE]
        # Closing the figure replaces its canvas.
        current_canvas, self.figure.canvas = self.figure.canvas, self.canvas
        del self.parameters["backend"]
        try:
            # The warnings belong to the output of an earlier cell.
            with matplotlib.rc_context(), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                dict.update(matplotlib.rcParams, self.parameters)
                self.render()
        finally:
            self.figure.canvas = current_canvas


def _get_pending_rendering(value: object) -> _PendingRendering:
    pending: _PendingRendering = object.__getattribute__(value, PENDING_ATTRIBUTE)
    return pending


class _InterceptorMethods:
    """The methods of an intercepting subclass's first base. The second base is the original class."""

    __slots__ = ()
    _unintercepted_attributes: frozenset[str]

    def __init_subclass__(cls) -> None:
        """Skip `Artist.__init_subclass__`, which is slow."""

    def __getattribute__(self, name: str) -> Any:
        cls = type(self)
        if name == "__class__":
            return cls.__bases__[1]
        if name in cls._unintercepted_attributes or name.startswith(DISPLAY_METHOD_PREFIXES):
            return object.__getattribute__(self, name)
        finish_rendering(self)
        return getattr(self, name)

    def __setattr__(self, name: str, value: object) -> None:
        if name in UNINTERCEPTED_ASSIGNMENTS and name in type(self)._unintercepted_attributes:
            object.__setattr__(self, name, value)
        else:
            finish_rendering(self)
            setattr(self, name, value)

    def __delattr__(self, name: str) -> None:
        finish_rendering(self)
        delattr(self, name)

    def __repr__(self) -> str:
        pending = _get_pending_rendering(self)
        if self is pending.figure:
            return pending.figure_repr
        pending.finish()
        return repr(self)


@functools.cache
def _get_intercepting_class(cls: type) -> type | None:
    """Return the intercepting subclass of `cls`, or None if its instances need no interception."""
    base_names = [base.__name__ for base in cls.__mro__]
    if INTERCEPTED_BASES.isdisjoint(base_names):
        return None
    attributes = [attribute for name in base_names for attribute in UNINTERCEPTED_ATTRIBUTES.get(name, ())]
    namespace = {
        "__module__": cls.__module__,
        "__qualname__": cls.__qualname__,
        "__doc__": cls.__doc__,
        "_unintercepted_attributes": frozenset(attributes),
    }
    return type(cls.__name__, (_create_interceptor_base(cls), cls), namespace)


def _create_interceptor_base(cls: Any) -> type:
    """Before Python 3.15, `__class__` accepts only a class that adds `__dict__` to the same base."""
    while cls.__dictoffset__:
        cls = cls.__base__
    methods = {name: value for name, value in vars(_InterceptorMethods).items() if name != "__slots__"}
    return type("_Interceptor", (cls,), methods)


def defer_rendering(figure: Any, render: Callable[[], object]) -> None:
    """Call `render` before the next use of `figure`, whose state digest must be non-empty."""
    from .state_graph import write_figure

    finish_rendering(figure)
    objects = [value for value in write_figure(figure, None, len) if _get_intercepting_class(value.__class__)]
    pending = _PendingRendering(figure, render, objects)
    for value in objects:
        vars(value)[PENDING_ATTRIBUTE] = pending
        value.__class__ = _get_intercepting_class(value.__class__)


def finish_rendering(figure: object) -> None:
    """Call the deferred `render` of `figure`, if there is one."""
    if hasattr(type(figure), "_unintercepted_attributes"):
        _get_pending_rendering(figure).finish()

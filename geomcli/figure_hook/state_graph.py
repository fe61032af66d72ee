"""Serializes the object graph of a figure canonically.

The C pickler writes plain data, without its memo, so that the sharing of equal strings does not show.
Every other object is written as its index in a queue, and its state follows later. `__getstate__` is not
used for matplotlib's objects, because it drops state that affects the pixels.
"""

from __future__ import annotations

import copy
import datetime
import decimal
import enum
import fractions
import functools
import itertools
import pickle
import sys
import types
import weakref
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import cbook
from matplotlib.axes._base import _AxesBase
from matplotlib.backend_bases import FigureCanvasBase, RendererBase
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from .state_code import UnknownStateError, get_defining_module, get_library
from .state_fonts import describe_font_file

Describe = Callable[[Any], object]

# Attributes that vary between processes and that rendering does not read, or derives from others.
OMITTED_ATTRIBUTES = {
    # `_remove_method` is bound to the list of all siblings, which would take quadratic time.
    "Artist": ("_remove_method",),
    # pandas keeps these for later plots on the same axes. They contain ids.
    "Axes": ("_plot_data", "_stacker_neg_prior", "_stacker_pos_prior"),
    "ContourSet": ("_contour_generator",),
    "Figure": ("_number", "number", "_axobservers", "_canvas_callbacks"),
    "TransformNode": ("_parents",),
    "Triangulation": ("_cpp_triangulation",),
    "rrulewrapper": ("_rrule",),
}
# `__reduce_ex__` returns the complete state of these types.
VALUE_TYPES = frozenset(
    {
        *(complex, range, slice, OrderedDict, defaultdict, decimal.Decimal, fractions.Fraction),
        *(datetime.date, datetime.datetime, datetime.time, datetime.timedelta, datetime.timezone),
    }
)
STATELESS_BASE_MODULES = frozenset({"abc", "collections.abc", "typing"})


def _describe_array(array: Any) -> object:
    if array.dtype.hasobject:
        return array.shape, array.tolist()
    dtype = array.dtype.descr if array.dtype.names else array.dtype.str
    return dtype, array.shape, array.tobytes()


def _describe_masked_array(array: Any) -> object:
    return array.data, np.ma.getmask(array), array._fill_value


def _describe_function(function: types.FunctionType) -> object:
    module_name = get_defining_module(function)
    if not get_library(module_name) and module_name != "copyreg":
        raise UnknownStateError(f"Function {function.__qualname__} is defined in module {module_name!r}.")
    code = function.__code__
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    defaults = function.__defaults__, function.__kwdefaults__
    return module_name, code.co_name, code.co_firstlineno, code.co_names, defaults, closure


def _describe_native_function(function: Any) -> object:
    owner = getattr(function, "__self__", None)
    if type(owner) in (str, list, dict):
        return function.__name__, owner
    module_name = getattr(function, "__module__", None) or "numpy"
    is_exported = getattr(sys.modules[module_name], function.__name__, None) is function
    if not is_exported or not get_library(module_name) or module_name.startswith("numpy.random"):
        raise UnknownStateError(f"{function!r} is not a deterministic function of a known library.")
    return module_name, function.__name__


def _describe_callbacks(registry: Any) -> object:
    callbacks = []
    for signal, references in registry.callbacks.items():
        functions = [reference() for reference in references.values()]
        if signal == "changed":
            # A shared norm also notifies the artists of other figures, until they are garbage collected.
            functions = list(dict.fromkeys(getattr(function, "__func__", function) for function in functions))
        callbacks.append((signal, functions))
    return callbacks


def _describe_canvas(canvas: Any) -> object:
    if canvas.callbacks.callbacks.get("draw_event"):
        raise UnknownStateError("The canvas has a draw_event callback.")
    return canvas.device_pixel_ratio, {name: value for name, value in vars(canvas).items() if callable(value)}


def _describe_colormap(colormap: Any) -> object:
    # Figures share a colormap, and the first to use it computes its lookup table.
    if not colormap._isinit:
        colormap = copy.copy(colormap)
        colormap._init()
    return sorted(vars(colormap).items())


def _describe_font(font: Any) -> object:
    return {**vars(font), "_file": font._file and describe_font_file(font._file)}


def _describe_reduction(value: Any) -> object:
    reduction = value.__reduce_ex__(4)
    if isinstance(reduction, str):
        return reduction
    return reduction[:3], [list(items or ()) for items in reduction[3:5]]


def _describe_instance(omitted_names: list[str], instance: Any) -> dict[str, Any]:
    state = dict(vars(instance))
    for name in omitted_names:
        state.pop(name, None)
    if state.get("_usetex"):
        raise UnknownStateError("The TeX installation affects the pixels.")
    if "_invalid_vertices" in state:
        # Poly3DCollection pads its faces with uninitialized memory.
        state["_faces"] = np.where(np.expand_dims(state["_invalid_vertices"], -1), 0, state["_faces"])
    return state


def _describe_axes(omitted_names: list[str], axes: Any) -> object:
    # These groups are stored in class attributes.
    groupers = [axes._twinned_axes, *(axes._shared_axes[name] for name in axes._axis_names)]
    if axes.name == "3d":
        groupers.append(axes._shared_axes["view"])
    return _describe_instance(omitted_names, axes), [grouper.get_siblings(axes) for grouper in groupers]


DESCRIBERS_BY_TYPE: dict[type, Describe] = {
    object: lambda sentinel: None,
    np.ndarray: _describe_array,
    np.matrix: _describe_array,
    np.ma.MaskedArray: _describe_masked_array,
    type(np.ma.masked): lambda constant: None,
    np.ufunc: _describe_native_function,
    type(np.mean): _describe_native_function,
    type(functools.cache(len)): lambda cached_function: cached_function.__wrapped__,
    types.BuiltinFunctionType: _describe_native_function,
    types.FunctionType: _describe_function,
    types.MethodType: lambda method: (method.__func__, method.__self__),
    functools.partial: lambda partial: (partial.func, partial.args, partial.keywords),
    itertools.count: repr,
    weakref.ref: lambda reference: reference(),
    cbook.CallbackRegistry: _describe_callbacks,
    cbook.Grouper: list,
    **dict.fromkeys(VALUE_TYPES, _describe_reduction),
}
DESCRIBERS_BY_BASE: list[tuple[Any, Describe]] = [
    (np.generic, _describe_array),
    (np.dtype, repr),
    (enum.Enum, lambda member: member.name),
    (FigureCanvasBase, _describe_canvas),
    # A text keeps the last renderer, to measure itself.
    ((RendererBase, MixedModeRenderer), lambda renderer: getattr(renderer, "dpi", None)),
    (Colormap, _describe_colormap),
    (FontProperties, _describe_font),
    ((tuple, list, dict), _describe_reduction),
]


def _stores_state_in_dict(cls: Any) -> bool:
    return cls.__new__ is object.__new__ and all(
        (get_library(base.__module__) or base.__module__ in STATELESS_BASE_MODULES)
        and not vars(base).get("__slots__")
        for base in cls.__mro__[:-1]
    )


@functools.cache
def _get_describer(cls: type) -> Describe:
    """Return the function that returns the state of an instance of `cls`."""
    if cls in DESCRIBERS_BY_TYPE:
        return DESCRIBERS_BY_TYPE[cls]
    if cls.__name__ == "cython_function_or_method":
        return _describe_native_function
    library = get_library(cls.__module__)
    if not library:
        raise UnknownStateError(f"{cls!r} is not a class of a known library.")
    for base, describe in DESCRIBERS_BY_BASE:
        if issubclass(cls, base):
            return describe
    if library in ("dateutil", "pandas") and not cls.__module__.startswith("pandas.plotting"):
        return _describe_reduction
    if not _stores_state_in_dict(cls):
        raise UnknownStateError(f"{cls!r} has state outside its __dict__.")
    omitted_names = [name for base in cls.__mro__ for name in OMITTED_ATTRIBUTES.get(base.__name__, ())]
    return functools.partial(
        _describe_axes if issubclass(cls, _AxesBase) else _describe_instance, omitted_names
    )


def _describe_class(cls: type) -> object:
    if not (get_library(cls.__module__) or cls.__module__ == "builtins" or cls in DESCRIBERS_BY_TYPE):
        _get_describer(cls)
    return [(base.__module__, base.__qualname__) for base in cls.__mro__]


class StateWriter(pickle.Pickler):
    """Passes the state of everything that is reachable from a value to `write`."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        super().__init__(types.SimpleNamespace(write=write), protocol=4)
        self.fast = True
        # Holding the objects also prevents the reuse of their ids.
        self.objects: list[Any] = []
        self._indexes: dict[int, int] = {}

    def reducer_override(self, value: Any) -> Any:
        if value is slice:
            return NotImplemented
        index = self._indexes.get(id(value))
        if index is None:
            index = self._indexes[id(value)] = len(self.objects)
            self.objects.append(value)
        # Plain data contains no call, so any builtin can mark a reference.
        return slice, (index,)

    def write_graph(self, root: object) -> None:
        """Write `root` and its reachable objects. Raise `UnknownStateError` for an unknown object."""
        start_index = len(self.objects)
        self.dump(root)
        while start_index < len(self.objects):
            batch = self.objects[start_index:]
            start_index = len(self.objects)
            self.dump([_describe_object(value) for value in batch])


def _describe_object(value: Any) -> object:
    cls: Any = type(value)
    if issubclass(cls, type):
        return _describe_class(value)
    return cls, _get_describer(cls)(value)


def write_figure(figure: Figure, context: object, write: Callable[[bytes], object]) -> list[Any]:
    """Pass the state of `figure` and `context` to `write`, and return the objects that it consists of."""
    writer = StateWriter(write)
    writer.write_graph((figure, context))
    if sum(issubclass(type(value), Figure) for value in writer.objects) > 1:
        raise UnknownStateError("The figure shares objects with another figure.")
    return writer.objects

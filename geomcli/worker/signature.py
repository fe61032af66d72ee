"""Reads the type, default and constraint of one parameter from a runner's signature."""

from __future__ import annotations

from .protocol import Parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    import inspect
    from typing import Any

# In order of preference, for a union of several.
TYPE_DESCRIPTIONS = {float: "a number", int: "an integer", bool: "true or false", str: "a string"}


class ParameterSpec:
    def __init__(self, parameter: inspect.Parameter, namespace: dict[str, Any]) -> None:
        self.name = parameter.name
        self.default = parameter.default
        self.is_required = parameter.default is parameter.empty
        annotation = parameter.annotation
        if isinstance(annotation, str):
            annotation = evaluate_annotation(annotation, namespace)
        metadata = getattr(annotation, "__metadata__", ())
        self.option: Any = next((item for item in metadata if hasattr(item, "allowed")), None)
        self.allowed = str(getattr(self.option, "allowed", ""))
        if metadata:
            annotation = annotation.__origin__
        if annotation in (parameter.empty, None):
            annotation = type(self.default)
        origin = getattr(annotation, "__origin__", annotation)
        self.container_type = origin if origin in (list, tuple) else None
        # The arguments of `list[int]` or `int | None`. For a bare `list`, the type of its default's items.
        candidates = getattr(annotation, "__args__", None) or [annotation]
        if self.container_type is annotation and not self.is_required and self.default:
            candidates = [type(self.default[0])]
        supported_types = (item_type for item_type in TYPE_DESCRIPTIONS if item_type in candidates)
        self.item_type = None if origin is dict else next(supported_types, None)

    def convert_value(self, value: Any) -> Any:
        """Return `value` as the declared type, or raise ValueError."""
        if self.container_type is None:
            return self.convert_item(value)
        if not isinstance(value, list):
            raise ValueError
        return self.container_type(map(self.convert_item, value))

    def convert_item(self, value: Any) -> Any:
        if self.item_type is None or type(value) is self.item_type:
            return value
        if self.item_type is float and type(value) is int:
            return float(value)
        raise ValueError

    @property
    def expected_value(self) -> str:
        description = TYPE_DESCRIPTIONS[self.item_type or str]
        if self.container_type:
            description = f"a list, each item {description}"
        return f"{description} ({self.allowed})" if self.allowed else description

    def build_record(self, default: str | None) -> Parameter:
        type_name, help_text = (self.item_type or str).__name__, str(getattr(self.option, "help", ""))
        is_list = self.container_type is not None
        return Parameter(self.name, type_name, is_list, help_text, self.expected_value, self.allowed, default)


def evaluate_annotation(annotation: str, namespace: dict[str, Any]) -> Any:
    try:
        return eval(annotation, namespace)
    except (NameError, TypeError):
        if "Annotated" in annotation:
            raise
        return None  # It is valid only for a type checker.

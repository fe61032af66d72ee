"""Builds and validates a runner's arguments. Options override `params`, which override the defaults."""

from __future__ import annotations

from .protocol import Parameter, RunnerCall
from .signature import ParameterSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class ParameterError(Exception):
    """A value in `params` or on the command line is unknown, missing or invalid."""


class Arguments:
    def __init__(self, function: Any, call: RunnerCall) -> None:
        import inspect  # It is slow to import, and most runs pass no arguments.

        parameters = inspect.signature(function).parameters.values()
        namespace = getattr(inspect.unwrap(function), "__globals__", {})
        named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        self.specs = {parameter.name: ParameterSpec(parameter, namespace) for parameter in named}
        self.values = {name: spec.default for name, spec in self.specs.items() if not spec.is_required}
        self.origins: dict[str, str] = {}  # the key or option that set each value
        self.table_name = f"chapters.{call.chapter}.params"
        for key, value in call.params.items():
            if (name := key.replace("-", "_")) in self.specs:
                self.set_value(name, value, f"{self.table_name}.{key}")
            elif any(p.kind is p.VAR_KEYWORD for p in parameters):
                self.values[key] = value
            else:
                names = ", ".join(map(repr, self.specs)) or "none"
                raise ParameterError(f"{self.table_name}.{key}: unknown parameter. The runner takes {names}.")

    def list_parameters(self) -> tuple[Parameter, ...]:
        defaults = {name: format_value(value) for name, value in self.values.items()}
        return tuple([spec.build_record(defaults.get(name)) for name, spec in self.specs.items()])

    def set_value(self, name: str, value: Any, origin: str) -> None:
        spec = self.specs[name]
        self.origins[name] = origin
        try:
            self.values[name] = spec.convert_value(value)
        except (ValueError, OverflowError):
            raise ParameterError(f"{origin} takes {spec.expected_value}, not {value!r:.80}.") from None

    def validate(self) -> None:
        """Raise ParameterError if a value is missing or violates its constraint."""
        from types import SimpleNamespace

        for name in self.specs:
            if name not in self.values:
                raise ParameterError(f"{self.table_name}.{name}: needs a value, as it has no default.")
        all_values = SimpleNamespace(**self.values)
        for name, spec in self.specs.items():
            constraint = getattr(spec.option, "holds", None)
            if constraint and not constraint(self.values[name], all_values):
                raise ParameterError(self.format_range_error(name))

    def format_range_error(self, name: str) -> str:
        expected, actual = self.specs[name].expected_value, f"{format_value(self.values[name]):.80}"
        if name in self.origins:
            return f"{self.origins[name]} takes {expected}, not {actual}."
        origins = " and ".join(self.origins.values())
        option = format_option_name(name)
        return f"{option} takes {expected}, and with this {origins} its default, {actual}, is invalid."


def format_option_name(name: str) -> str:
    return "--" + name.replace("_", "-")


def format_value(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, (list, tuple)) else str(value)

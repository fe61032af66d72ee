"""Builds a click command from a runner's parameters, so that each chapter has its own options and help."""

import os
from typing import Any

import click

from geomcli.core.errors import UsageError
from geomcli.report.text import escape_unprintable
from geomcli.worker.parameters import format_option_name
from geomcli.worker.protocol import Parameter, RunnerOptions, RunnerSignature

CLICK_TYPES: dict[str, Any] = {
    "int": click.INT,
    "float": click.FLOAT,
    "bool": click.BOOL,
    "str": click.STRING,
}
FIGURES_OPTION = "--figures"
HELP_OPTIONS = "-h", "--help"


class ParameterType(click.ParamType):  # type: ignore[type-arg]
    """A click type, or a comma-separated list of it, whose error message includes the valid range."""

    def __init__(self, parameter: Parameter) -> None:
        self.parameter = parameter
        self.item_type = CLICK_TYPES[parameter.type]
        self.name = f"{self.item_type.name},..." if parameter.is_list else self.item_type.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            if self.parameter.is_list:
                return [self.item_type(item) for item in value.split(",")]
            return self.item_type(value)
        except click.BadParameter:
            option = format_option_name(self.parameter.name)
            raise UsageError(f"{option} takes {self.parameter.expected_value}, not {value:.80}.") from None


def build_option(parameter: Parameter, index: int) -> click.Option:
    default = "required" if parameter.default is None else f"default {parameter.default}"
    help_text = escape_unprintable("; ".join(filter(None, [parameter.help, parameter.allowed, default])))
    # A boolean option without a value means true.
    flag_settings: dict[str, Any] = (
        {"is_flag": False, "flag_value": "true"} if parameter.type == "bool" else {}
    )
    # The destination is named by index, because click would lowercase `N` to `n`.
    return click.Option(
        [format_option_name(parameter.name), f"value{index}"],
        type=ParameterType(parameter),
        help=help_text,
        **flag_settings,
    )


def parse_runner_options(name: str, signature: RunnerSignature, arguments: list[str]) -> RunnerOptions:
    """Parse `arguments`. For --help, print the help and raise click's Exit."""
    options: list[click.Parameter] = [
        build_option(parameter, index) for index, parameter in enumerate(signature.parameters)
    ]
    if signature.can_draw:
        options.append(click.Option([FIGURES_OPTION], metavar="DIR", help="also draw the figures, as PNG"))
    help_text = "\n".join(map(escape_unprintable, signature.help.split("\n")))
    command = click.Command(name, {"help_option_names": list(HELP_OPTIONS)}, params=options, help=help_text)
    try:
        parsed = command.make_context(f"geomcli run {escape_unprintable(name)}", list(arguments)).params
    except click.UsageError as error:
        raise UsageError(f"{name}: {error.format_message()}") from None
    values = {parameter.name: parsed[f"value{index}"] for index, parameter in enumerate(signature.parameters)}
    figure_directory = parsed.get("figures")
    return RunnerOptions(
        {key: value for key, value in values.items() if value is not None},
        None if figure_directory is None else os.fsencode(os.path.abspath(figure_directory)),
    )

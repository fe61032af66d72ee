"""The options that commands share, and the book that they select."""

import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import click

from geomcli.core.errors import UsageError
lazy from geomcli.config.discovery import find_builtin_config, find_named_config, find_nearest_config
lazy from geomcli.config.interpreter import find_python
lazy from geomcli.config.loader import load_book
lazy from geomcli.core.model import Book

NO_BOOK_MESSAGE = """no chapters.toml in this directory or above it. Use one of these:
  geomcli {} --all --builtin    the book that ships with geomcli
  geomcli --book PATH ...           a book in another directory
  geomcli init                      start a book here"""

type Decorator = Callable[[Any], Any]


class CheckOptions(NamedTuple):
    """The command line of verify, update, audit or watch."""

    names: tuple[str, ...]
    selects_all: bool = False
    skip_patterns: tuple[str, ...] = ()
    only_changed: bool = False
    jobs: int | None = None
    shard: str | None = None
    json: bool = False
    junit: str | None = None
    html: str | None = None
    full: bool = False
    fresh: bool = False
    prune: bool = False
    redraw: bool = False
    force: bool = False
    unchecked: bool = False
    pythons: tuple[str, ...] = ()
    book_arguments: tuple[str, ...] = ()  # the options that selected the book and its Python


def store_in_meta(context: click.Context, option: click.Parameter, value: object) -> None:
    """A command shares `meta` with its group, so the option may precede or follow the command."""
    if value:
        context.meta[str(option.name)] = value


def find_config(context: click.Context, defaults_to_builtin: bool = False) -> str:
    book_path, is_builtin = context.meta.get("book"), context.meta.get("builtin")
    if book_path and is_builtin:
        raise UsageError("--book and --builtin are mutually exclusive.")
    if book_path:
        return find_named_config(book_path)
    if not is_builtin and (nearest := find_nearest_config()):
        return nearest
    if not (is_builtin or defaults_to_builtin):
        command = "audit" if context.info_name == "audit" else "verify"
        raise UsageError(NO_BOOK_MESSAGE.format(f"{command:6}"))
    context.meta["is_builtin_book"] = True
    return find_builtin_config()


def load_selected_book(context: click.Context, defaults_to_builtin: bool = False) -> Book:
    config = find_config(context, defaults_to_builtin)
    if python := context.meta.get("python"):
        return load_book(config, find_python(os.getcwd(), python, "--python"))
    return load_book(config, sys.executable if "is_builtin_book" in context.meta else None)


def list_book_arguments(context: click.Context) -> tuple[str, ...]:
    arguments = ["--builtin"] if "builtin" in context.meta else []
    for name in "book", "python":
        if name in context.meta:
            arguments += f"--{name}", context.meta[name]
    return tuple(arguments)


def complete_chapter_names(context: click.Context, _: click.Parameter, prefix: str) -> list[str]:
    try:
        chapters = load_selected_book(context, defaults_to_builtin=True).chapters
    except UsageError:
        return []
    return [chapter.name for chapter in chapters if chapter.name.startswith(prefix)]


def combine_decorators[F: Callable[..., Any]](*decorators: Decorator) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


STORED_IN_META: dict[str, Any] = {"callback": store_in_meta, "expose_value": False}

book_options = combine_decorators(
    click.option(
        "--book",
        type=click.Path(),
        help="A chapters.toml or its directory. Default: search upward from the current directory.",
        **STORED_IN_META,
    ),
    click.option("--builtin", is_flag=True, help="Use the book that ships with geomcli.", **STORED_IN_META),
    click.pass_context,
)
selection_options = combine_decorators(
    click.argument("names", nargs=-1, shell_complete=complete_chapter_names),
    click.option(
        "--jobs",
        "-j",
        type=click.IntRange(min=1),
        metavar="N",
        help="Number of parallel chapters. Default: the available cores.",
    ),
    click.option(
        "--skip",
        "skip_patterns",
        multiple=True,
        metavar="PATTERN",
        shell_complete=complete_chapter_names,
        help="Leave out these chapters. Repeatable.",
    ),
    click.option("--full", is_flag=True, help="Show every difference, and truncate no line."),
    book_options,
)
check_options = combine_decorators(
    click.option("--all", "selects_all", is_flag=True, help="Select every chapter."),
    click.option(
        "--shard", metavar="K/N", help="Select every Nth chapter, starting at the Kth, for a CI matrix."
    ),
    click.option("--json", is_flag=True, help="Print JSON to stdout; the report goes to stderr."),
    click.option("--junit", type=click.Path(dir_okay=False), help="Also write a JUnit XML report."),
    click.option("--html", type=click.Path(dir_okay=False), help="Also write a page with diffs and figures."),
    selection_options,
)
fresh_option = click.option("--fresh", is_flag=True, help="Start a new interpreter for each chapter.")
python_option = click.option(
    "--python",
    metavar="PATH",
    help="The interpreter, or environment, that runs the chapters.",
    **STORED_IN_META,
)

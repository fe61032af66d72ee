"""The commands and their help."""

import os
import sys
from typing import Any

import click

from geomcli import __version__
from geomcli.cli.options import (
    CheckOptions,
    book_options,
    check_options,
    complete_chapter_names,
    find_config,
    fresh_option,
    list_book_arguments,
    load_selected_book,
    python_option,
    selection_options,
)
from geomcli.cli.reporting_command import ReportingCommand
from geomcli.cli.streams import discard_stdout
from geomcli.core.errors import EXIT_BROKEN_PIPE, EXIT_USAGE, UsageError, format_suggestion
lazy from geomcli.cli.baseline import run_baseline_command
lazy from geomcli.cli.check import run_check_command
lazy from geomcli.cli.lock import run_lock_command
lazy from geomcli.cli.review import run_review_command
lazy from geomcli.cli.run import run_chapter_command
lazy from geomcli.cli.undo import run_undo_command
lazy from geomcli.cli.watch import run_watch_command
lazy from geomcli.core.paths import make_relative
lazy from geomcli.core.source_text import normalize_nfc
lazy from geomcli.executors.fork_server.speculation import SpeculativeServers
lazy from geomcli.pipeline.context import open_runtime
lazy from geomcli.pipeline.init.create import create_book
lazy from geomcli.report.init import format_init_result
lazy from geomcli.report.text import escape_unprintable, get_terminal_width, write_rows, write_table


class CommandGroup(click.Group):
    """Each chapter is a command as well: `geomcli heat` is `geomcli run heat`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click would exit with 1, which means a mismatch.
            discard_stdout()
            sys.exit(EXIT_BROKEN_PIPE)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name = args[0]
        if name in self.commands or name.startswith("-") or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        # The options that select the book may follow the chapter's name.
        run.make_context("run", list(args), ctx, resilient_parsing=True)
        chapter_names = [
            chapter.name for chapter in load_selected_book(ctx, defaults_to_builtin=True).chapters
        ]
        if normalize_nfc(name) in chapter_names:
            return "run", run, args
        suggestion = format_suggestion(name, [*self.commands, *chapter_names])
        raise UsageError(f"no command or chapter '{name}'.{suggestion or ' See `geomcli --help`.'}")


@click.group(cls=CommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s")
@python_option
@book_options
def geomcli(_: click.Context) -> None:
    """Check, byte for byte, that a book's printed output still comes from its code.

    Exit status: 0 all outputs match, 1 something differs, 2 the command line or chapters.toml is invalid,
    3 a chapter failed. Checking a book runs its code with your permissions.
    """


@geomcli.command(add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("name", required=False, metavar="NAME", shell_complete=complete_chapter_names)
@click.argument("options", nargs=-1, type=click.UNPROCESSED, metavar="[CHAPTER OPTIONS]")
@python_option
@book_options
def run(context: click.Context, name: str | None, options: tuple[str, ...]) -> None:
    """Print one chapter's output, and nothing else.

    `geomcli run NAME --help` shows a chapter's own options. Files that the chapter writes are discarded.
    """
    book = load_selected_book(context, defaults_to_builtin=True)
    if name is None or name in context.help_option_names:
        formatter = click.HelpFormatter()
        with formatter.section("Chapters"):
            formatter.write_dl(
                [
                    (escape_unprintable(chapter.name), escape_unprintable(chapter.title))
                    for chapter in book.chapters
                ]
            )
        click.echo(f"{context.get_help()}\n\n{formatter.getvalue()}", nl=False, err=name is None)
        sys.exit(EXIT_USAGE if name is None else 0)
    sys.exit(run_chapter_command(book, name, list(options)))


def invoke_check(context: click.Context, parameters: dict[str, Any]) -> None:
    book = load_selected_book(context)
    options = CheckOptions(**parameters, book_arguments=list_book_arguments(context))
    servers: SpeculativeServers | None = context.obj
    with open_runtime(book.root, servers.processes if servers else None) as runtime:
        sys.exit(
            run_check_command(str(context.info_name), book, options, runtime, speculative_servers=servers)
        )


@geomcli.command(cls=ReportingCommand)
@check_options
@fresh_option
@python_option
@click.option(
    "--unchecked", is_flag=True, help="Also list everything that was not compared, with the reason."
)
@click.option(
    "--changed",
    "only_changed",
    is_flag=True,
    help="Run only the chapters whose inputs changed since they passed.",
)
def verify(context: click.Context, /, **parameters: Any) -> None:
    """Run chapters and compare with the stored outputs.

    NAMES are chapters, or patterns such as 'part2/*'. They run in a copy of the book, which stays unchanged.
    """
    invoke_check(context, parameters)


@geomcli.command(cls=ReportingCommand)
@check_options
@fresh_option
@python_option
@click.option("--redraw", is_flag=True, help="Also redraw the figures whose pixels were not compared.")
@click.option("--force", is_flag=True, help="Also replace the outputs that would be left for review.")
@click.option("--prune", is_flag=True, help="With --all: delete orphaned goldens, unless anything failed.")
def update(context: click.Context, /, **parameters: Any) -> None:
    """Regenerate the stored outputs, written files, figures, quotations and the lock.

    NAMES are chapters, or patterns such as 'part2/*'. Output is written only if two runs match.
    """
    invoke_check(context, parameters)


@geomcli.command()
@click.option("--all", "selects_all", is_flag=True, hidden=True)
@selection_options
@fresh_option
@python_option
def baseline(context: click.Context, /, **parameters: Any) -> None:
    """Record the current failures, so that only new ones fail.

    NAMES are chapters or patterns (default: all). Writes geomcli-baseline.toml and the lock, and edits no
    page.
    """
    book = load_selected_book(context)
    options = CheckOptions(**parameters, book_arguments=list_book_arguments(context))
    with open_runtime(book.root) as runtime:
        sys.exit(run_baseline_command(book, options, runtime))


@geomcli.command()
@book_options
def undo(context: click.Context) -> None:
    """Revert the last update, review, lock or baseline that wrote to the book.

    Repeat it to go further back. A file that has changed since is not reverted, and the exit status is 1.
    """
    sys.exit(run_undo_command(os.path.realpath(os.path.dirname(os.path.abspath(find_config(context))))))


@geomcli.command(cls=ReportingCommand)
@check_options
@click.option(
    "--python",
    "pythons",
    multiple=True,
    metavar="PATH",
    help="Also compare with this interpreter. Repeatable.",
)
def audit(context: click.Context, /, **parameters: Any) -> None:
    """Check whether a reader's machine would print the same bytes.

    Reruns chapters and varies the hash seed, locale, time zone, BLAS threads, BLAS kernel and SIMD level.
    """
    invoke_check(context, parameters)


@geomcli.command()
@selection_options
@fresh_option
@python_option
def watch(context: click.Context, /, **parameters: Any) -> None:
    """Verify, and verify again on each save.

    NAMES are chapters or patterns (default: all). A save reruns the chapters whose inputs changed, as
    `verify --changed` does. Press Ctrl-C to stop.
    """
    options = CheckOptions(**parameters, book_arguments=list_book_arguments(context))
    run_watch_command(lambda: load_selected_book(context), options)


@geomcli.command()
@book_options
def review(context: click.Context) -> None:
    """Review the outputs that update left, and the stale prose.

    Answer y to rewrite, k to keep a citation or quotation as true, s to skip, or q to quit. No code runs.
    """
    sys.exit(run_review_command(load_selected_book(context), list_book_arguments(context)))


@geomcli.command()
@book_options
def lock(context: click.Context) -> None:
    """Bind the numbers and quotations in the prose to the stored outputs.

    Updates geomcli.lock, and resolves merge conflicts in it. No code runs. The exit status is 1 if any prose
    is stale.
    """
    sys.exit(run_lock_command(load_selected_book(context), list_book_arguments(context)))


@geomcli.command("list")
@book_options
def list_chapters(context: click.Context) -> None:
    """Show the chapters and where their outputs are stored."""
    book = load_selected_book(context, defaults_to_builtin=True)
    rows = [
        [
            (chapter.name, ""),
            (chapter.title, ""),
            (make_relative(chapter.expected_path, book.root), "location"),
        ]
        for chapter in book.chapters
    ]
    if get_terminal_width(sys.stdout):
        write_table(sys.stdout, rows, gap=2)
    else:
        click.echo("\n".join("\t".join(escape_unprintable(text) for text, _ in row) for row in rows))


@geomcli.command()
@click.argument("paths", nargs=-1, type=click.Path())
@click.pass_context
def init(context: click.Context, paths: tuple[str, ...]) -> None:
    """Create a book from scripts, Markdown files, notebooks and texts with sessions.

    PATHS are files, or directories to search (default: the current one). Writes chapters.toml, adds its
    entries to .gitattributes, and overwrites nothing.
    """
    root = context.meta.get("book", ".")
    if not os.path.isdir(root) or context.meta.get("builtin"):
        raise UsageError(
            "init creates a book in the current directory, or in the existing one that --book names."
        )
    write_rows(sys.stdout, format_init_result(*create_book(os.path.abspath(root), paths)))

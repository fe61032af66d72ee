"""Benchmark geomcli against its peer tools, and print the tables in docs/performance.md.

`python bench/bench.py WORD...` runs only the cases whose title contains a WORD. Environment variables:

    SAVES     number of saves in each `watch` case (default 100, minimum 11)
    BASELINE  another geomcli executable to time in the "Large book" case
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import books
import documents
from measure import ENVIRONMENT, Command, Measurement, measure_commands, measure_saves, run_command

VERIFY_COMMAND = "geomcli verify --all"
UPDATE_COMMAND = "geomcli update --all"
BASELINE_COMMAND = "geomcli baseline"
REVIEW_COMMAND = "sh -c 'yes | geomcli review'"
TURNT_COMMAND = "turnt -j *.py"
SYRUPY_COMMAND = "pytest -q peer"
NBVAL_COMMAND = "pytest -q --nbval -n 2 --dist loadscope"
DOCTEST_COMMAND = "pytest -q -p no:nbval -p no:xdist --doctest-glob '*.rst'"
RESET_COMMAND = "cp old/* . && rm -f geomcli.lock"
LOCK_COMMAND = "geomcli lock"
ENSURE_LOCK_COMMAND = f"test -f geomcli.lock || {LOCK_COMMAND}"
SCRIPT_PEERS = {"turnt -j": TURNT_COMMAND, "pytest + syrupy": SYRUPY_COMMAND}
PROSE_EDIT_COMMAND = "sed -i 's/Some prose/Some prose, edited/' *.ipynb"
BUSY_LOOP_SOURCE = """\
import time
while time.process_time() < 0.2:
    sum(range(1000))
"""

# A case generates its books in the given directory and returns the commands to compare.
type Case = Callable[[Path], list[Command]]


def build_peer_commands(
    directory: Path, peers: dict[str, str], verify_command: str = VERIFY_COMMAND
) -> list[Command]:
    """Return `verify_command`, followed by a command for each label and command line in `peers`."""
    command_lines = {"`verify --all`": verify_command} | peers
    return [Command(label, directory, command_line) for label, command_line in command_lines.items()]


def prepare_builtin_case(directory: Path) -> list[Command]:
    books.create_dense_book(directory)
    for command_line in "turnt --save *.py", f"{SYRUPY_COMMAND} --snapshot-update":
        subprocess.run(command_line, shell=True, cwd=directory, env=ENVIRONMENT, capture_output=True)
    peers = SCRIPT_PEERS | {"`import numpy.random`": "python -c 'import numpy.random'"}
    return build_peer_commands(directory, peers, f"{VERIFY_COMMAND} --builtin")


def prepare_script_case(directory: Path) -> list[Command]:
    books.create_script_book(directory, 200)
    run_command(Command("", directory, f"{SYRUPY_COMMAND} --snapshot-update"))
    return build_peer_commands(directory, SCRIPT_PEERS)


def prepare_plotting_case(directory: Path) -> list[Command]:
    documents.create_notebook_book(directory, 6, documents.PLOT_CELLS, 3)
    run_command(Command("", directory, UPDATE_COMMAND))
    return build_peer_commands(directory, {"nbval": NBVAL_COMMAND, "`--fresh`": f"{VERIFY_COMMAND} --fresh"})


def prepare_changed_case(directory: Path) -> list[Command]:
    documents.create_notebook_book(directory, 30, documents.PLOT_CELLS, 3)
    run_command(Command("", directory, UPDATE_COMMAND))
    command_line = f"{VERIFY_COMMAND} --changed"
    run_command(Command("", directory, command_line))  # This fills the cache.
    return [
        Command("`--changed`, no edit", directory, command_line),
        Command("`--changed`, prose edited", directory, command_line, setup_command=PROSE_EDIT_COMMAND),
        Command("`verify --all`", directory, VERIFY_COMMAND),
    ]


def prepare_transcript_case(directory: Path) -> list[Command]:
    book = documents.create_transcript_book(directory, 100)
    run_command(Command("", book, LOCK_COMMAND))
    # byexample runs the commands in its working directory, so it gets a copy.
    byexample_book = book.copy(directory / "byexample")
    return [
        Command("`verify --all`", book, VERIFY_COMMAND),
        Command("cram", directory / "cram", "cram --shell bash *.t"),
        Command("prysk", directory / "cram", "prysk --shell bash *.t"),
        Command("byexample -j 2", byexample_book, "byexample -l shell -j 2 *.md"),
    ]


def prepare_failure_case(directory: Path) -> list[Command]:
    return [
        Command("all pass", books.create_script_book(directory / "pass", 100), VERIFY_COMMAND),
        Command("all differ", books.create_failing_book(directory / "differ", 100), VERIFY_COMMAND, 1),
    ]


def prepare_parallelism_case(directory: Path) -> list[Command]:
    books.create_script_book(directory, 20, BUSY_LOOP_SOURCE)
    return [
        Command(label, directory, f"taskset -c {cpu_list} {VERIFY_COMMAND}")
        for label, cpu_list in (("2 cores", "0,1"), ("1 core", "0"))
    ]


def prepare_update_case(directory: Path) -> list[Command]:
    books.create_script_book(directory, 200)
    return [
        Command("`update --all`, nothing changed", directory, UPDATE_COMMAND),
        Command("`update --all`, 20 new", directory, UPDATE_COMMAND, setup_command="rm c1[01]?.out"),
    ]


def find_baseline_executable() -> str | None:
    """Return the absolute path of the executable in BASELINE, or None if the variable is unset or empty."""
    if not (name := os.environ.get("BASELINE")):
        return None
    if not (path := shutil.which(name)):
        sys.exit(f"Invalid BASELINE {name!r}: expected a geomcli executable.")
    return os.path.abspath(path)


def prepare_large_book_case(directory: Path) -> list[Command]:
    baseline = find_baseline_executable()
    small_book = books.create_script_book(directory / "small", 1)
    large_book = books.pad_to_large_book(books.create_script_book(directory / "large", 1))
    commands = [
        Command("`verify c0.py`, only that chapter", small_book, "geomcli verify c0.py"),
        Command("`verify c0.py`, 5,000 files", large_book, "geomcli verify c0.py"),
    ]
    if baseline:
        # A separate copy prevents either version from invalidating the other's cached state.
        baseline_book = large_book.copy(directory / "baseline")
        commands.append(
            Command("`BASELINE`, 5,000 files", baseline_book, f"{shlex.quote(baseline)} verify c0.py")
        )
    return commands


def define_peer_case(create_book: Callable[..., Path], *arguments: object, peers: dict[str, str]) -> Case:
    """Return a case that compares `verify` with `peers` on `create_book(directory, *arguments)`."""

    def prepare_case(directory: Path) -> list[Command]:
        run_command(Command("", create_book(directory, *arguments), LOCK_COMMAND))
        return build_peer_commands(directory, peers)

    return prepare_case


def define_command_case(*command_lines: str) -> Case:
    """Return a case that runs `command_lines` in an empty directory."""
    return lambda directory: [
        Command(f"`{command_line.removeprefix('geomcli ')}`", directory, command_line)
        for command_line in command_lines
    ]


def define_scaling_case(
    create_book: Callable[[Path, int], Path],
    base_size: int,
    unit: str,
    command_line: str = VERIFY_COMMAND,
    expected_status: int = 0,
    setup_command: str = "",
) -> Case:
    """Return a case that runs `command_line` on books of `base_size` and 10 × `base_size`."""
    return lambda directory: [
        Command(
            f"{size:,} {unit}",
            create_book(directory / str(size), size),
            command_line,
            expected_status,
            setup_command,
        )
        for size in (base_size, 10 * base_size)
    ]


CASES: dict[str, Case] = {
    "Built-in book": prepare_builtin_case,
    "14 plain notebooks": define_peer_case(
        documents.create_notebook_book, 14, documents.PLAIN_CELLS, 5, peers={"nbval": NBVAL_COMMAND}
    ),
    "7 pandas notebooks": define_peer_case(
        documents.create_notebook_book, 7, documents.PANDAS_CELLS, 5, peers={"nbval": NBVAL_COMMAND}
    ),
    "6 plotting notebooks": prepare_plotting_case,
    "30 plotting notebooks": prepare_changed_case,
    "200 files of sessions": define_peer_case(
        documents.create_session_book, 200, peers={"pytest + doctest": DOCTEST_COMMAND}
    ),
    "200 scripts": prepare_script_case,
    "200 Markdown chapters": define_peer_case(
        books.create_markdown_book, 200, peers={"pytest + sybil": "pytest -q"}
    ),
    "100 shell transcripts": prepare_transcript_case,
    "100 scripts": prepare_failure_case,
    "40 scipy.stats scripts": define_peer_case(
        documents.create_scipy_book, 40, peers={"`--fresh`": f"{VERIFY_COMMAND} --fresh"}
    ),
    "20 chapters of 200 ms": prepare_parallelism_case,
    "Start-up": define_command_case("python -c 'import click, tomli'", "geomcli --help", "geomcli list"),
    "Built-in chapters": define_command_case(
        "geomcli run heat",
        "geomcli run boxes-vs-balls",
        "geomcli run boxes-vs-balls --grid 1000000",
        "geomcli audit --all --builtin",
    ),
    "Writing a 200-script book": prepare_update_case,
    "Large book": prepare_large_book_case,
}
SCALING_CASES: dict[str, Case] = {
    "`verify`, scripts": define_scaling_case(books.create_script_book, 200, "scripts"),
    "Selecting by path": define_scaling_case(
        books.create_script_book, 200, "paths", "geomcli verify --shard 1/200 *.py"
    ),
    "Diff, every 7th line": define_scaling_case(
        books.create_changed_lines_book, 100_000, "lines", expected_status=1
    ),
    "`lock`": define_scaling_case(
        books.create_manuscript_book, 300, "pages", LOCK_COMMAND, setup_command="rm -f geomcli.lock"
    ),
    "`verify`, prose": define_scaling_case(
        books.create_manuscript_book, 300, "pages", setup_command=ENSURE_LOCK_COMMAND
    ),
    "Listings": define_scaling_case(
        books.create_listing_book, 200, "listings", setup_command=ENSURE_LOCK_COMMAND
    ),
    "One text": define_scaling_case(books.create_long_text_book, 1, "MB", setup_command=ENSURE_LOCK_COMMAND),
    "Quoted output": define_scaling_case(
        books.create_long_output_book, 2, "MB", setup_command=ENSURE_LOCK_COMMAND
    ),
    "All list each text": define_scaling_case(
        books.create_shared_texts_book, 100, "texts", setup_command=ENSURE_LOCK_COMMAND
    ),
    "One lists all texts": define_scaling_case(
        books.create_aggregate_chapter_book, 100, "texts", setup_command=ENSURE_LOCK_COMMAND
    ),
    "Cells that raise": define_scaling_case(
        documents.create_raising_cell_book, 1000, "cells", expected_status=3
    ),
    "Images": define_scaling_case(documents.create_image_notebook_book, 10, "MB"),
    "Written files": define_scaling_case(books.create_file_output_book, 50, "chapters"),
    "`update`": define_scaling_case(
        books.create_stale_citation_book,
        1000,
        "citations",
        UPDATE_COMMAND,
        expected_status=1,
        setup_command=RESET_COMMAND,
    ),
    "`review`, prose": define_scaling_case(
        books.create_stale_citation_book,
        1000,
        "answers",
        REVIEW_COMMAND,
        setup_command=f"{RESET_COMMAND}; {UPDATE_COMMAND}",
    ),
    "`baseline`": define_scaling_case(documents.create_outdated_course, 30, "lessons", BASELINE_COMMAND),
    "`review`, outputs": define_scaling_case(
        documents.create_outdated_course,
        30,
        "lessons",
        REVIEW_COMMAND,
        setup_command=f"{RESET_COMMAND}; {BASELINE_COMMAND}; {UPDATE_COMMAND}",
    ),
    "`audit`": define_scaling_case(books.create_file_output_book, 2, "chapters", "geomcli audit --all"),
    "`init`": define_scaling_case(
        books.create_script_book, 200, "scripts", "geomcli init", setup_command="rm chapters.toml"
    ),
}
# Runs of 0.3 s vary so much that a stable median needs more rounds than the time budget allows.
ROUND_COUNTS = {"Built-in book": 60}
# Each function generates a book whose only chapter is chapter.py, and returns its directory.
WATCH_CASES: dict[str, Callable[[Path], Path]] = {
    "Saving a pandas and matplotlib chapter": documents.create_plot_book,
    "Saving that chapter in a large book": lambda directory: books.pad_to_large_book(
        documents.create_plot_book(directory)
    ),
}


def run_case(title: str, directory: Path) -> dict[str, Measurement]:
    if title in WATCH_CASES:
        save_count = int(os.environ.get("SAVES", "100"))
        return measure_saves(WATCH_CASES[title](directory) / "chapter.py", save_count)
    return measure_commands((CASES | SCALING_CASES)[title](directory), ROUND_COUNTS.get(title))


def format_rows(title: str, measurements: dict[str, Measurement]) -> Iterator[str]:
    """Yield a table row for each label in `measurements`, with its duration relative to the first."""
    reference_seconds = next(iter(measurements.values())).seconds
    for index, (label, (seconds, memory_bytes)) in enumerate(measurements.items()):
        heading, ratio = (title, "") if index == 0 else ("", f"{seconds / reference_seconds:.2f}")
        yield f"| {heading} | {label} | {seconds:.3f} | {ratio} | {memory_bytes >> 20} |"


def format_scaling_rows(title: str, measurements: dict[str, Measurement]) -> Iterator[str]:
    (size, small), (_, large) = measurements.items()
    ratio = large.seconds / small.seconds
    yield f"| {title} | {size} | {small.seconds:.3f} | {ratio:.1f} | {large.memory_bytes >> 20} |"


def print_table(
    header: str, titles: Iterable[str], format_case: Callable[[str, dict[str, Measurement]], Iterator[str]]
) -> None:
    title_filters = sys.argv[1:]
    print(f"| {header} |\n|---|---|---|---|---|")
    for title in titles:
        if not title_filters or any(title_filter in title for title_filter in title_filters):
            with tempfile.TemporaryDirectory() as temp_directory:
                (directory := Path(temp_directory, "book")).mkdir()
                print(*format_case(title, run_case(title, directory)), sep="\n", flush=True)


def main() -> None:
    print_table("Case | Command | Seconds | Against the first | Peak MB", [*CASES, *WATCH_CASES], format_rows)
    print()
    print_table(
        "Case | Size | Seconds | Factor at ten times | Peak MB then", SCALING_CASES, format_scaling_rows
    )


if __name__ == "__main__":
    main()

"""Test that killed and concurrent commands leave the book in a consistent state."""

import os
import random
import subprocess
import sys
import time

import pytest
from conftest import ENV, kill_process, wait_until

QUOTED_LINE = "the mean of the sample is %d\n"
# Runs geomcli, and exits with status 9 at the nth `os.replace` call, where n is the last argument.
KILL_AT_RENAME_SOURCE = """
import os, sys
from geomcli.cli import main
remaining_calls, original_replace = int(sys.argv.pop()), os.replace
def replace_or_exit(*paths):
    global remaining_calls
    remaining_calls -= 1
    if not remaining_calls:
        os._exit(9)
    original_replace(*paths)
os.replace = replace_or_exit
main()
"""


def interrupt_update(book, fatal_rename_number):
    book.write_scripts('text = ["t.md"]', a=f"print(end={QUOTED_LINE % 2!r})")
    book.write({"t.md": QUOTED_LINE % 1, "golden/a.txt": QUOTED_LINE % 1})
    command = [sys.executable, "-c", KILL_AT_RENAME_SOURCE, "update", "a", str(fatal_rename_number)]
    assert subprocess.run(command, cwd=book.root, env=ENV).returncode == 9


def write_numbered_book(book, number):
    """Write three chapters that output 2, with `number` in each golden, written file and quotation."""
    config = '[chapters.c]\nscript = "*.py"\nwrites = ["{stem}.csv"]\ntext = ["t.md"]'
    line = "the mean of sample {} is {}\n"
    source = "print(end={!r})\nopen('{}.csv', 'w', newline='').write('2' * 200_000)"
    for name in "abc":
        book.write(
            {f"{name}.py": source.format(line.format(name, 2), name), f"{name}.csv": str(number) * 200_000}
        )
        book.write({f"golden/c/{name}.txt": line.format(name, number)})
    return book.write(
        {"chapters.toml": config, "t.md": "\nProse.\n\n".join(line.format(name, number) for name in "abc")}
    )


def read_tree_without_temp_files(book):
    """Also omit the lock, which is completed after the chapters' transactions."""
    return {name: data for name, data in book.read_tree().items() if "geomcli" not in name}


@pytest.mark.parametrize(("fatal_rename_number", "expected_number"), [(1, 1), (2, 1), (3, 2), (4, 2)])
def test_next_command_recovers_a_killed_update_to_all_old_or_all_new_files(
    book, fatal_rename_number, expected_number
):
    interrupt_update(book, fatal_rename_number)
    book.lock().verify(2 - expected_number)
    assert book.read_text("t.md") == book.read_text("golden/a.txt") == QUOTED_LINE % expected_number
    assert set(book.update().read_tree()) == {"a.py", "chapters.toml", "t.md", "golden/a.txt", "geomcli.lock"}


def test_recovery_preserves_an_edit_made_after_the_kill(book):
    interrupt_update(book, 4)
    book.write({"t.md": "Mine.\n" + QUOTED_LINE % 1}).verify(1, "t.md was changed after", "t.md:2")
    assert book.read_text("t.md").startswith("Mine.")


def test_kill_at_a_random_time_leaves_no_partially_written_golden(book):
    names = [f"c{index}" for index in range(6)]
    new_content = b"n" * 3_000_000
    book.write_scripts(**dict.fromkeys(names, "print(end='n' * 3_000_000)"))
    rng = random.Random(0)
    for _ in range(int(os.environ.get("KILLS", "5"))):
        book.write({f"golden/{name}.txt": "old" for name in names})
        process = book.start("update", "--all", stdout=subprocess.DEVNULL)
        wait_until(lambda: (book.root / "golden/c0.txt").stat().st_size != 3)
        time.sleep(rng.uniform(0, 0.2))
        kill_process(process)
        assert all(book.read_bytes(f"golden/{name}.txt") in (b"old", new_content) for name in names)
    book.run("update", "--all")
    assert sorted(os.listdir(book.root / "golden")) == [f"{name}.txt" for name in names]


def test_kill_at_a_random_time_leaves_goldens_files_and_quotations_consistent(book):
    new_tree, old_tree = (
        read_tree_without_temp_files(write_numbered_book(book, number)) for number in (2, 1)
    )
    start_time = time.monotonic()
    book.update()
    update_seconds, rng = time.monotonic() - start_time, random.Random(0)
    for _ in range(int(os.environ.get("KILLS", "6"))):
        commands = rng.choices(["verify", "update", "update"], k=rng.randint(1, 2))
        processes = [write_numbered_book(book, 1).start(commands[0], "--all")]
        processes += [book.start(command, "--all") for command in commands[1:]]
        time.sleep(rng.uniform(0.3, 1.1) * update_seconds)
        for process in processes:
            kill_process(process)
        book.run("run", "c/a")
        assert read_tree_without_temp_files(book) in (old_tree, new_tree)


def test_concurrent_updates_both_succeed(book):
    book.write_scripts(**{f"c{index}": f"print('{index}' * 500_000)" for index in range(8)})
    processes = [book.start("update", "--all", stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert len(book.read_tree()) == 17
    book.run("verify", "--all")


def test_concurrent_updates_and_verify_leave_the_updated_book(book):
    new_tree = read_tree_without_temp_files(write_numbered_book(book, 2))
    write_numbered_book(book, 1)
    processes = [book.start(command, "--all") for command in ("update", "verify", "update")]
    assert [process.wait() for process in processes] in ([0, 0, 0], [0, 1, 0])
    assert read_tree_without_temp_files(book.verify()) == new_tree

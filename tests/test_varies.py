"""The keys `varies`, `stderr` and `status`."""

import re

import pytest
from conftest import dedent_source

TIMING_SOURCE = "import time\nprint(f'loss 0.25, took {time.time_ns() % 10**9}.5 s')\nprint('done')\n"


def test_masked_text_is_kept_and_other_text_is_compared(book):
    book.write_scripts(r"varies = ['took \d+\.\d+ s']", a=TIMING_SOURCE).write(
        {"golden/a.txt": "loss 0.25, took 1.5 s\nold\n"}
    )
    assert book.update().verify().read_text("golden/a.txt") == "loss 0.25, took 1.5 s\ndone\n"
    assert "golden/a.txt:1: not compared: text that varies" in book.run("verify", "a", "--unchecked").text
    assert b"took 1.5 s" not in book.run("a").stdout
    book.edit("a.py", "0.25", "0.35").verify(1).update().verify().edit("a.py", ".5 s", " s").verify(1)


def test_matches_of_different_patterns_are_not_equal(book):
    book.write_scripts("varies = ['a+', 'b+', 'c*']", a="print('aa')").write({"golden/a.txt": "a\n"}).verify()
    book.write({"golden/a.txt": "b\n"}).verify(1)


@pytest.mark.parametrize(
    "line",
    [
        "f'took {draw(9)}.{draw(9)} s (3 runs)'",
        "f'<A at {hex(draw(14))}>'",
        'f"it\'s in /tmp/x{draw(9):x}y/a"',
    ],
)
def test_suggested_entry_masks_the_unstable_line(book, line):
    source = f"import random\ndraw = lambda digits: random.randrange(10 ** digits)\nprint({line})\nprint(1)"
    (entry,) = re.findall(r"varies = .*", book.write_scripts(a=source).run("update", "a", status=1).text)
    book.write_scripts(entry, a=source).update().verify().edit("a.py", "print(1)", "print(2)").verify(1)


def test_invalid_pattern_is_a_usage_error(book):
    book.write_scripts("varies = ['a(']", a="").verify(
        2, "chapters.a.varies: 'a(' is not a valid regular expression"
    )


def test_suggested_entry_never_covers_a_stable_line(book):
    book.write_scripts(a="import random\nprint(f'loss {random.uniform(1, 2)}')\nprint('loss 0.5')")
    assert "varies =" not in book.run("update", "a", status=1).text


def test_no_entry_is_suggested_for_a_binary_file(book):
    book.write_scripts(
        'writes = ["a.bin"]', a="import os\nopen('a.bin', 'wb').write(bytes(1) + os.urandom(9))"
    )
    assert "varies =" not in book.run("update", "a", status=1).text


@pytest.mark.parametrize("mode", [[], ["--fresh"]])
def test_stderr_is_interleaved_in_order_and_status_is_checked(book, mode):
    source = dedent_source("""
        import sys
        print("a", end="")
        print("b", file=sys.stderr)
        print("c")
        sys.exit(4)
    """)
    book.write_scripts("stderr = true\nstatus = 4", a=source, b=source).write(
        {f"golden/{n}.txt": "ab\nc\n" for n in "ab"}
    )
    book.run("verify", "--all", *mode)
    book.edit("a.py", "exit(4)", "exit(0)").assert_update_writes_nothing(3, "status 0, and `status` is 4")


def test_no_entry_is_suggested_that_would_cover_every_number(book):
    book.write_scripts(a="import random\nprint('accuracy', 0.953)\nprint(random.uniform(1, 2))")
    assert "varies =" not in book.run("update", "a", status=1).text

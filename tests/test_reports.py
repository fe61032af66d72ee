"""The terminal, JSON, JUnit and GitHub reports."""

import json
import os
import random
import re
import subprocess
from xml.etree import ElementTree

import pytest
from conftest import IS_WINDOWS, dedent_source, kill_process, needs_git, needs_posix, wait_until

from geomcli.core.diff import find_hunks

SPECIAL_TEXT = "::error::x\n  ::stop-commands::y\n##[error]z [bold red]:smile: \x1b[2J\x00 ]]> <a> 100% ρ—\n"


def write_outputs(book, expected, actual):
    return book.write_scripts(a=f"print(end={actual!r})").write({"golden/a.txt": expected})


def test_changed_number_is_annotated_with_its_difference(book):
    text = (
        write_outputs(book, "same\n넓이 = 0.6056 m\n", "same\n넓이 = 0.6058 m\n")
        .run("verify", "a", status=1)
        .text
    )
    assert "  golden/a.txt:2" in text
    assert "    + 넓이 = 0.6058 m\n             ^^^^^^ +0.0002 (+0.033%)\n" in text
    assert re.search(r"Python 3\.\d+.*numpy \d.*\n.*geomcli update a\n", text)


@pytest.mark.parametrize(
    ("expected", "actual", "cause"),
    [
        ("a\r\nb\r\n", "a\nb\n", "line ends (CRLF, LF). If Git's autocrlf"),
        ("\ufeffa\n", "a\n", "(BOM)"),
        ("\ufeffa\r\n", "a\n", "(CRLF, LF) and a byte order mark"),
        ("a\n", "a  \n", "trailing spaces"),
        ("a\n", "a", "final newline"),
        ("é 한\n", "e\u0301 \u1112\u1161\u11ab\n", "(NFC, NFD)"),
        ("x = 0.000\n", "x = -0.000\n", "sign of a zero"),
        ("[ 1.  0.]\n", "[ 1. -0.]\n", "sign of a zero"),
        ("1\n2\n", "2\n1\n", "order of the lines"),
        ("a − b\n", "a - b\n", "U+2212 MINUS SIGN"),
        ("a\u00a0b\n", "a b\n", "a\\xa0b"),
        ("a\\rb\n", "a\rb\n", "a\\\\rb"),
    ],
)
def test_invisible_difference_fails_with_its_cause(book, expected, actual, cause):
    text = write_outputs(book, expected, actual).run("verify", "a", status=1).text
    assert cause in text
    old, new = (re.search(rf"^    {re.escape(sign)} (.*)", text, re.MULTILINE)[1] for sign in "-+")
    assert old.rstrip() != new.rstrip() or "order" in cause


def test_changed_date_has_carets_but_no_percentage(book):
    text = write_outputs(book, "2026-01-07\n", "2027-01-07\n").run("verify", "a", status=1).text
    assert "    + 2027-01-07\n      ^^^^\n" in text


def test_changed_value_gets_no_invisible_difference_hint(book):
    assert (
        "only difference" not in write_outputs(book, "0.05\r\n", "-0.05\n").run("verify", "a", status=1).text
    )


def test_long_report_is_truncated_with_an_omitted_count(book):
    write_outputs(
        book, "".join(f"{i}\n" for i in range(700)), "".join(f"{i}{'!' * (i % 7 == 0)}\n" for i in range(700))
    )
    assert "92 more differing lines; --full" in book.run("verify", "a", status=1).text
    assert book.run("verify", "a", "--full", status=1).text.count("\n    + ") == 100
    text = write_outputs(book, "x " * 100_000 + "1", "x " * 100_000 + "2").run("verify", "a", status=1).text
    assert "^ +1 (+100%)" in text
    assert len(text) < 2000


def test_applying_hunks_to_old_lines_gives_new_lines():
    rng = random.Random(0)
    for _ in range(2000):
        old, new = (rng.choices("abcd", k=rng.randrange(12)) for _ in range(2))
        rebuilt = old.copy()
        for removed, added in reversed(list(find_hunks(old, new))):
            assert removed or added
            rebuilt[removed.start : removed.stop] = new[added.start : added.stop]
        assert rebuilt == new


@pytest.mark.parametrize("encoding", ["utf-8", "cp949", "cp1252", "ascii"])
def test_chapter_output_is_escaped_in_every_report(book, encoding):
    book.write_scripts(a=f"print(end={SPECIAL_TEXT!r})", b=f"raise SystemExit({SPECIAL_TEXT!r})").write(
        {"golden/a.txt": "한\n"}
    )
    env = {"PYTHONIOENCODING": encoding, "GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(book.root.parent)}
    text = book.run("verify", "--all", "--junit", "out/j.xml", status=3, env=env).stdout.decode(encoding)
    assert not re.search(r"[\x00\x1b]|##\[", text)
    assert "[bold red]:smile: \\x1b[2J\\x00" in text
    first, second = (line for line in text.splitlines() if line.lstrip().startswith("::"))
    assert re.match(r"::error file=my .+/golden/a.txt,line=1,title=geomcli%3A a::.*100%25", first)
    assert second.startswith("::error file=my ")
    suite = ElementTree.fromstring(book.read_bytes("out/j.xml"))[0]
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["2", "1", "1"]
    assert "]]> <a>" in suite.find("*/failure").text


def test_stdout_contains_only_json(book):
    write_outputs(book, b"a\n\xff\n", "a\nb\nc\n")
    chapter = book.get_chapter_reports("verify", "a", status=1, env={"GITHUB_ACTIONS": "true"})["a"]
    differences = [(d["path"], d["line"], d["expected"], d["actual"]) for d in chapter["differences"]]
    assert differences == [("golden/a.txt", 2, "\\xff", "b"), ("golden/a.txt", 3, None, "c")]


def test_junit_does_not_overwrite_the_book(book):
    write_outputs(book, "1", "1").run("verify", "a", "--junit", "a.py", status=2)


@pytest.mark.parametrize("no_color", ["", "1"])
@needs_posix
def test_terminal_shows_progress_and_color(book, no_color):
    book.write({"chapters.toml": '[chapters."1장"]\nscript = "a.py"', "golden/1장.txt": "1\n"})
    book.write({"a.py": "import time\ntime.sleep(1.5)\nprint(1)"})
    master_fd, slave_fd = os.openpty()
    assert (
        book.start(
            "verify", "--all", stdout=slave_fd, stderr=slave_fd, env={"TERM": "xterm", "NO_COLOR": no_color}
        ).wait()
        == 0
    )
    os.close(slave_fd)
    output = b""
    while b"1 chapter" not in output:
        output += os.read(master_fd, 1 << 16)
    assert b"0/1" in output
    assert "1장 (".encode() in output
    assert bool(re.search(rb"\x1b\[3\d[;m]", output)) != bool(no_color)


def test_suggested_update_command_keeps_the_selection(book):
    book.write({"chapters.toml": '[chapters.p]\nscript = "*.py"', **{f"{i}.py": "" for i in range(12)}})
    quoted = '"p/*"' if IS_WINDOWS else "'p/*'"
    assert f"accept it: geomcli update {quoted}\n" in book.run("verify", "p/*", status=1).text


def test_missing_module_hint_names_the_python_key(book):
    assert (
        "name it under [book]: python ="
        in book.write_scripts(a="import absent").run("verify", "a", status=3).text
    )


def test_spacing_before_a_zero_is_not_attributed_to_line_endings(book):
    assert "only difference" not in write_outputs(book, "a  0\r\n", "a 0\n").run("verify", "a", status=1).text


def test_adjacent_differences_share_a_heading(book):
    text = (
        write_outputs(book, "a 1 2\nb 3\nc\nd 4\n", "a 2 4\nb 6\nc\nd 5\n").run("verify", "a", status=1).text
    )
    assert text.startswith(
        dedent_source("""
            DIFFERS  a
              golden/a.txt:1  (- expected, + actual)
                - a 1 2
                + a 2 4
                    ^ ^ +1 (+100%), +2 (+100%)
                - b 3
                + b 6
                    ^ +3 (+100%)
              golden/a.txt:4
        """)
    )


def test_space_between_changed_words_is_not_escaped(book):
    assert (
        "+ Monthly payment 1"
        in write_outputs(book, "Pay 1\n", "Monthly payment 1\n").run("verify", "a", status=1).text
    )


def test_updated_chapter_with_stale_prose_is_labeled_stale(book):
    book.write_scripts('text = ["t.md"]', a="print(0.5512)").write(
        {"golden/a.txt": "0.6056\n", "t.md": "60.6%"}
    )
    book.update(1, "STALE    a", "cites 60.6 for 0.6056, now 0.5512", "1 chapter: 1 stale")


@pytest.mark.parametrize(
    ("code", "hint"), [("import helper", "PYTHONPATH"), ("input()", "Standard input is empty")]
)
def test_common_exception_gets_a_hint(book, code, hint):
    book.write_scripts(a=code).verify(3, hint)


@pytest.mark.parametrize("config", ["", "a_long_unknown_key = 1"])
@needs_posix
def test_messages_and_commands_wrap_at_80_columns(book, config):
    names = [f"a-long-name-of-chapter-{number}" for number in range(4)]
    book.write_scripts(config, **dict.fromkeys(names, "print(1)"))
    master_fd, slave_fd = os.openpty()
    book.start(
        "verify", "--all", stdout=slave_fd, stderr=slave_fd, env={"TERM": "xterm", "NO_COLOR": "1", "CI": "1"}
    ).wait()
    lines = os.read(master_fd, 1 << 16).decode().splitlines()
    assert len(lines) > 2
    assert max(map(len, lines)) <= 80


def test_orphan_appears_in_every_report(book):
    write_outputs(book, "1", "1").write({"golden/old.txt": ""})
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": "summary.md"}
    result = book.run("verify", "--all", "--json", "--junit", "j.xml", status=1, env=env)
    assert json.loads(result.stdout)["orphans"] == ["golden/old.txt"]
    assert "ORPHAN   golden/old.txt" in result.text
    assert "ORPHAN   golden/old.txt" in book.read_text("summary.md")
    assert "golden/old.txt,line=1,title=geomcli%3A orphan::" in result.text
    assert (
        ElementTree.fromstring(book.read_bytes("j.xml")).find("*/*[failure]").get("name") == "golden/old.txt"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["missing"], "no chapter matches"), (["--unknown"], "--unknown"), (["--jobs", "0"], "--jobs")],
)
def test_junit_report_is_replaced_after_an_early_error(book, arguments, message):
    write_outputs(book, "1", "1").run("verify", "a", "--junit", "j.xml")
    book.run("verify", *arguments, "--junit", "j.xml", status=2)
    assert message in ElementTree.fromstring(book.read_bytes("j.xml")).find("*/*/error").text


def test_early_error_overwrites_only_a_report(book):
    book.write({"chapters.toml": "script =", "notes.txt": "mine"})
    for name in "notes.txt", "new.xml":
        book.run("verify", "--all", "--junit", name, status=2)
    assert book.read_text("notes.txt") == "mine"
    assert "not valid TOML" in book.read_text("new.xml")


def test_killed_command_leaves_no_passing_junit_report(book, tmp_path):
    write_outputs(book, "1", "1").run("verify", "a", "--junit", "j.xml")
    marker = tmp_path / "started"
    book.write({"a.py": f"import time\nopen({str(marker)!r}, 'w')\ntime.sleep(2)"})
    process = book.start("verify", "a", "--junit", "j.xml")
    wait_until(marker.exists)
    kill_process(process)
    assert "interrupted" in book.read_text("j.xml")


def test_annotation_in_a_submodule_has_the_path_from_the_workflows_repository(book):
    book.write({".git/HEAD": "", "sub/.git": "gitdir: ../.git/modules/sub", "sub/golden/a.txt": "1\n"})
    book.write({"sub/chapters.toml": '[chapters.a]\nscript = "a.py"', "sub/a.py": "print(2)"})
    for workspace in book.root, book.root.parent:
        env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(workspace)}
        assert "file=sub/golden/a.txt," in book.run("--book", "sub", "verify", "a", status=1, env=env).text


@needs_git
def test_suggested_git_attribute_covers_the_file(book):
    name = "out [1].txt"
    book.write_scripts(f'golden = "{name}"', a="print(1)").write({name: "1\r\n"}).commit()
    rule = re.search(r"add `(.+)` to", book.run("verify", "--all", "--full", status=1).text)[1]
    book.write({".gitattributes": rule})
    assert subprocess.check_output(["git", "check-attr", "text", name], cwd=book.root).endswith(b"unset\n")

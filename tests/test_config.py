"""chapters.toml, book discovery and chapter selection."""

import shutil
import subprocess
import sys

import pytest
from conftest import IS_WINDOWS, PROJECT_DIRECTORY, needs_posix, needs_symlinks

SCRIPT_TABLE = '[chapters.a]\nscript = "a.py"\n'


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('[chapters.a]\nscirpt = "a.py"', "chapters.a.scirpt: unknown key. Did you mean 'script'?"),
        ('[chapter.a]\nscript = "a.py"', "Did you mean 'chapters'?"),
        ("[book]\ntimeout = true\n" + SCRIPT_TABLE, "book.timeout: must be a number"),
        (SCRIPT_TABLE + "timeout = nan", "chapters.a.timeout"),
        (SCRIPT_TABLE + "args = [1]", "chapters.a.args: must be a list of strings"),
        (SCRIPT_TABLE + 'markdown = "a.py"', "exactly one of"),
        (SCRIPT_TABLE + "params = { n = 1 }", "is for runner chapters"),
        (SCRIPT_TABLE + 'python = "venv/python"', "chapters.a.python"),
        (SCRIPT_TABLE + 'cwd = "nowhere"', "chapters.a.cwd"),
        (SCRIPT_TABLE + 'text = ["a.pyy"]', "Did you mean 'a.py'?"),
        (SCRIPT_TABLE + 'golden = "../a.txt"', "outside the book"),
        pytest.param(SCRIPT_TABLE + 'golden = "out/a.txt"', "outside the book", marks=needs_symlinks),
        (SCRIPT_TABLE + 'golden = "a.py"', "one of the book's sources"),
        (SCRIPT_TABLE + 'golden = "Chapters.toml"', "one of the book's sources"),
        (SCRIPT_TABLE + 'golden = "{setm}.txt"', "Did you mean 'stem'?"),
        ('[chapters.a]\ncommand = ["sh", "t.sh"]\ngolden = "t.sh"', "one of the book's sources"),
        ('[chapters.a]\nscript = "*.r"', "matches no file"),
        ('[chapters.a]\nrunner = "a.run"', '"module:function"'),
        (SCRIPT_TABLE + SCRIPT_TABLE.replace("s.a", "s.A"), "already stores the output of 'a'"),
        (
            SCRIPT_TABLE + 'golden = "한"\n[chapters.b]\nscript = "a.py"\ngolden = "\u1112\u1161\u11ab"',
            "already stores the output",
        ),
        ('[chapters."../a"]\nscript = "a.py"', "invalid chapter name"),
        ('[chapters.서론]\nscript = "a.py"', "needs quotes"),
        ('[chapters.1.2]\nscript = "a.py"', "needs quotes"),
        ("", "has no chapter"),
        pytest.param(SCRIPT_TABLE + "timeout = " + "9" * 5000, "too many digits", id="long number"),
        pytest.param(SCRIPT_TABLE + "timeout = 0x" + "f" * 5000, "too many digits", id="long hexadecimal"),
        (SCRIPT_TABLE + 'setup = "import math"', "is for markdown"),
        (SCRIPT_TABLE.replace("\n", "\r"), "no lone CR"),
        (SCRIPT_TABLE.replace(" ", "\u00a0"), "no-break space"),
        (SCRIPT_TABLE.encode("utf-16"), "save it as UTF-8"),
        ((SCRIPT_TABLE + 'title = "서론"').encode("cp949"), "not UTF-8 (see line 3)"),
        pytest.param(SCRIPT_TABLE + "#" * 5_000_000, "limit of 4 MiB", id="huge"),
    ],
)
def test_invalid_config_is_rejected_before_any_chapter_runs(book, config, message):
    book.write({"chapters.toml": config, "a.py": "open('ran', 'w')"})
    if not IS_WINDOWS:
        (book.root / "out").symlink_to(book.root.parent)
    before = book.read_tree()
    assert message in book.run("update", "--all", status=2).text
    assert book.read_tree() == before


def test_config_with_bom_and_crlf_supports_every_kind_and_key(book):
    config = """\ufeff[book]
env = { A = "1", B = "1" }
[chapters."예제"]
script = "code/**/*.py"
args = ["x y"]
cwd = "{dir}"
golden = "{dir}/{stem}.out"
env = { B = "2" }
[chapters.shell]
command = ['PYTHON', "-c", "import sys; print(end=sys.argv[1])", "$A *"]
[chapters.plain]
runner = "lib.plain:main"
params = { count = 2 }
"""
    script = "import os, sys\nprint(sys.argv, os.path.basename(os.getcwd()), os.getenv('A'), os.getenv('B'))"
    runner = "def main(count=1):\n    print('ha' * count)"
    book.write(
        {
            "chapters.toml": config.replace("\n", "\r\n").replace("PYTHON", sys.executable),
            "code/깊은/s10.py": script,
            "code/깊은/s2.py": script,
            "lib/plain.py": runner,
        }
    )
    assert list(book.get_chapter_reports("update", "--all")) == [
        "예제/깊은/s2",
        "예제/깊은/s10",
        "shell",
        "plain",
    ]
    assert book.read_bytes("code/깊은/s2.out").decode() == "['s2.py', 'x y'] 깊은 1 2\n"
    assert (book.read_bytes("golden/shell.txt"), book.read_bytes("golden/plain.txt")) == (b"$A *", b"haha\n")
    assert len(book.get_chapter_reports("verify", "예제/*", cwd=book.root / "code")) == 2
    assert "code/깊은/s2.out" in book.run("--book", book.root, "list", cwd="/").text
    assert book.run("run", "plain", "--count", "3").stdout == b"hahaha\n"


def test_runner_signature_defines_params_and_options(book):
    runner = """from __future__ import annotations
from typing import Annotated
from geomcli.parameters import between
def run(n: Annotated[int, between("100% of the rows", 1, 9)] = 1, loud: bool = False):
    open("ran", "w")
    print(n, loud)
"""
    config = '[chapters.first]\nscript = "first.py"\n[chapters.r]\nrunner = "r:run"\nparams = { %s }'
    for params, message in (
        ("n = 10", "params.n takes an integer (1 to 9)"),
        ("lod = true", "'loud'"),
        ("n = '2'", "params.n"),
    ):
        book.write({"r.py": runner, "first.py": "open('ran', 'w')", "chapters.toml": config % params})
        assert message in book.run("update", "--all", status=2).text
        assert "ran" not in book.read_tree()
    book.write({"chapters.toml": config % "n = 4"})
    usage = " ".join(book.run("r", "--help").text.split())
    assert usage.startswith(
        "Usage: geomcli run r [OPTIONS] Options: --n INTEGER 100% of the rows; 1 to 9; default 4"
    )
    assert (
        book.run("r", "--loud=false", "--n", "2", "--book", book.root, cwd=book.root.parent).stdout
        == b"2 False\n"
    )
    assert book.run("run", "r", "--loud").stdout == b"4 True\n"


def test_builtin_book_is_checked_only_with_builtin_option(book):
    for command in "verify", "audit", "update":
        text = book.run(command, "--all", status=2).text
        assert all(option in text for option in ("--builtin", "--book", "init"))
    assert "symmetry" in book.run("list").text
    assert len(book.get_chapter_reports("verify", "--all", "--builtin")) == 4


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("haet", "'heat'"),
        ("verfy", "'verify'"),
        ("run boxes_vs_balls", "'boxes-vs-balls'"),
        ("run heat --sigm 2", "--sigma"),
        ("heat --leaves many", "--leaves takes an integer (2 to 1000000), not many"),
        ("boxes-vs-balls --radius 0.5", "with this --radius its default, 2.0, is invalid"),
        ("verify --builtin haet", "'heat'"),
        ("verify --builtin", "--all"),
        ("verify --builtin --all --shard 1/5", "more shards"),
        ("verify --builtin --all --shard 0/2", "K/N"),
        ("update --builtin heat --prune", "--all"),
    ],
)
def test_invalid_command_line_gets_a_suggestion(book, command_line, message):
    assert message in book.run(*command_line.split(), status=2).text


def test_shards_partition_the_chapters(book):
    book.write_scripts(**dict.fromkeys("abcde", "print(1)"))
    assert [
        list(book.get_chapter_reports("update", "--all", "--shard", f"{shard_index}/2"))
        for shard_index in (1, 2)
    ] == [
        list("ace"),
        list("bd"),
    ]


def test_chapter_names_complete_in_the_shell(book):
    for command_line in "geomcli run he", "geomcli verify he":
        env = {"_GEOMCLI_COMPLETE": "bash_complete", "COMP_WORDS": command_line, "COMP_CWORD": "2"}
        assert book.run(env=env).stdout.strip() == b"plain,heat"


@pytest.mark.parametrize(
    ("command_line", "excluded_modules"),
    [("list", "socket json markdown_it"), ("verify --all", "json difflib")],
)
def test_startup_imports_no_slow_module(command_line, excluded_modules, without_coverage):
    command = [sys.executable, "-X", "importtime", "-m", "geomcli", "--builtin", *command_line.split()]
    log = subprocess.run(command, cwd=PROJECT_DIRECTORY, capture_output=True, text=True, check=True).stderr
    imported = {row.rpartition("|")[2].strip() for row in log.splitlines()}
    assert "click" in imported
    assert imported.isdisjoint(["numpy", "rich", *excluded_modules.split()])


def test_example_book_verifies(book):
    skip = ["--skip", "shell"] if IS_WINDOWS and not shutil.which("bash") else []
    reports = book.get_chapter_reports("--book", PROJECT_DIRECTORY / "examples", "verify", "--all", *skip)
    assert {chapter["status"] for chapter in reports.values()} == {"match"}


@pytest.mark.parametrize("path", ["a.py", "golden/a.txt", "notes.md"])
def test_file_path_selects_the_chapters_that_list_it(book, path):
    config = SCRIPT_TABLE + 'text = ["notes.md"]\n[chapters.b]\nscript = "b.py"'
    book.write({"chapters.toml": config, "a.py": "print(1)", "b.py": "print(2)", "notes.md": ""})
    assert list(book.get_chapter_reports("update", path)) == ["a"]


def test_cwd_and_text_templates_expand_for_each_chapter(book):
    config = '[book]\ncwd = "{dir}"\n[chapters.c]\nscript = "*/a.py"\ntext = ["{dir}/{stem}*.md"]'
    quotation = "the directory of this chapter has 2 files"
    source = "import os\nprint('the directory of this chapter has', len(os.listdir()), 'files')"
    book.write(
        {"chapters.toml": config, "x[1]/a.py": source, "x[1]/a.md": quotation, "y/a.py": source, "y/a.md": ""}
    )
    chapters = book.update().get_chapter_reports("verify", "--all")
    assert [chapter["counts"]["quotations"] for chapter in chapters.values()] == [1, 0]


def test_exclude_leaves_out_files_and_directories(book):
    config = '[chapters.all]\nscript = "**/*.py"\nexclude = ["slow*.py", "./lib"]\n'
    book.write({"chapters.toml": config, "a.py": "print(1)", "slow1.py": "1 / 0", "lib/b.py": "1 / 0"})
    assert list(book.update().get_chapter_reports("verify", "--all")) == ["all/a"]
    book.edit("chapters.toml", "slow*", "*").verify(2, "excludes every file")


@needs_posix
def test_interpreter_runs_a_script_with_its_arguments(book):
    config = '[chapters.a]\nscript = "a b.sh"\ninterpreter = ["sh", "-e"]\nargs = ["2"]\n'
    assert (
        book.write({"chapters.toml": config, "a b.sh": "echo $1"}).update().read_text("golden/a.txt") == "2\n"
    )


def test_skip_leaves_out_chapters(book):
    book.write_scripts(a="print(1)", slow="1 / 0").edit("chapters.toml", '"a.py"', '"a.py"\nafter = ["slow"]')
    book.run("update", "--all", "--skip", "s*")
    assert list(book.get_chapter_reports("verify", "--all", "--skip", "slow.py")) == ["a"]
    assert "leaves no chapter" in book.run("verify", "--all", "--skip", "*", status=2).text

"""How shell commands run: the shell's state, its failures, Python cells between commands, and isolation."""

import os
import random
import sys

import psutil
import pytest
from conftest import create_virtualenv, format_fence, needs_git, needs_posix, needs_symlinks

pytestmark = needs_posix

# With a Python cell, the worker drives bash.
PREAMBLES = {"direct": "", "worker": "```python\nx = 1\n```\n\n"}
in_each_mode = pytest.mark.parametrize("preamble", PREAMBLES.values(), ids=PREAMBLES)


def format_commands(*pairs):
    """Return a shell fence and an output fence for each command and its expected output."""
    return "".join(format_fence("bash", source) + format_fence("output", output) for source, output in pairs)


def write_transcript(book, text, extra="", preamble=""):
    return book.write_page(preamble + format_fence("console", text), f"shell = true\n{extra}")


def format_location(preamble, command_number):
    return f"m.md:{preamble.count('\n') + 1 + command_number}"


@in_each_mode
def test_state_persists_and_cannot_break_the_framing(book, preamble):
    transcript = """\
$ mkdir sub && cd sub; name=Ada; greet() { echo "hi $name"; }; alias g=greet
$ g; alias; basename "$PWD"
hi Ada
alias g='greet'
sub
$ (exit 7)
$ echo $?
7
$ false | true
$ echo "${PIPESTATUS[@]}"
1 0
$ cat; read line; echo "read $?" >&2
read 1
$ set -x
$ echo traced
+ echo traced
traced
$ set +x -u
+ set +x -u
$ echo $undefined
bash: undefined: unbound variable
$ trap 'echo failed' ERR
$ false
failed
$ trap - ERR; exec 3>&1 >log 2>&1
$ echo hidden
$ exec >&3 2>&1; cat log
hidden
$ printf() { :; }; read() { exit; }; eval() { :; }; IFS=0 PATH= PS1=x; set -e
$ false && true
$ echo $?
1"""
    write_transcript(book, transcript, preamble=preamble).verify()
    book.edit("m.md", "$?\n1", "$?\n0").verify(1)


@in_each_mode
def test_syntax_error_does_not_consume_the_next_command(book, preamble):
    sources = "echo )", "echo a ;; echo b", "if true; then fi", "fi", "echo <user>"
    page = "".join(format_commands((source, "error"), ("echo next", "next")) for source in sources)
    rule = "replace = [['^bash: (syntax error|unexpected EOF).*', 'error']]"
    book.write_page(preamble + page, f"shell = true\n{rule}").verify()


@in_each_mode
def test_quoting_preserves_random_text(book, preamble):
    rng = random.Random(0)
    pairs = []
    for _ in range(40):
        lines = ["".join(["x", *rng.choices("'\"\\$(){}#!%*;&|< 책", k=12), "x"]) for _ in range(2)]
        text = "\n".join(lines)
        quoted = text.replace("'", "'\\''")
        pairs.append((rng.choice([f"cat <<'END'\n{text}\nEND", f"printf %s '{quoted}'; echo"]), text))
    book.write_page(preamble + format_commands(*pairs), "shell = true").verify()


@in_each_mode
def test_unterminated_and_invalid_output_stays_with_its_command(book, preamble):
    write_transcript(book, "$ printf 'a\\377'\na\n$ echo b\nb", preamble=preamble)
    assert b"a\xff" in book.run("run", "m").stdout
    assert "m.md:" + str(preamble.count("\n") + 5) not in book.run("verify", "m", status=1).text


@in_each_mode
def test_only_the_last_command_may_exit(book, preamble):
    write_transcript(book, "$ sleep 100 &\n$ echo bye; exit 3\nbye", preamble=preamble).verify()
    write_transcript(book, "$ true\n$ exit\n$ true", preamble=preamble)
    book.verify(3, format_location(preamble, 2), "later commands did not run")


@in_each_mode
def test_timeout_is_reported_at_its_command(book, preamble):
    write_transcript(book, "$ true\n$ sleep 100\n$ true", "timeout = 1.5", preamble)
    book.verify(3, format_location(preamble, 2), "timed out")


@in_each_mode
def test_background_job_is_killed(book, preamble, tmp_path):
    write_transcript(book, f"$ sleep 1000 &\n$ echo $! > '{tmp_path}/pid'", preamble=preamble).verify()
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


@in_each_mode
def test_shell_setup_is_silent_and_must_succeed(book, preamble):
    write_transcript(book, "$ echo $x\n1", "shell_setup = 'echo noise; x=1'", preamble).verify()
    book.edit("chapters.toml", "x=1", "cd missing").verify(3, "`shell_setup` exited with status 1", "missing")


@pytest.mark.parametrize("command", ["no-such-program -v", "no-such-program | sort", "./no-such-program"])
def test_missing_program_is_an_error(book, command):
    write_transcript(book, f"$ {command}").assert_update_writes_nothing(3, "no-such-program` was not found")


def test_missing_bash_is_reported(book):
    write_transcript(book, "$ true", "env = { PATH = 'empty' }").verify(3, "no `bash` on PATH")


def test_commands_alone_start_no_python(book, tmp_path):
    book.write({"python": f'#!/bin/sh\ntouch "{tmp_path}/started"\nexec "{sys.executable}" "$@"\n'})
    (book.root / "python").chmod(0o755)
    write_transcript(book, "$ echo 1\n1", "python = './python'").verify()
    assert not (tmp_path / "started").exists()
    write_transcript(book, "$ echo 1\n1", "python = './python'\nsetup = 'x = 1'").verify()
    assert (tmp_path / "started").exists()


def test_cells_and_commands_run_in_document_order(book):
    page = (
        format_fence("python", "import os\nprint(1, file=open('a', 'w'), flush=True)\nos.chdir('..')")
        + format_fence("console", "$ cat a; echo 2 > ~/b\n1")
        + format_fence("pycon", ">>> open(os.path.expanduser('~/b')).read()\n'2\\n'")
        + format_fence("console", "$ cat a\n1")
    )
    book.write_page(page, "shell = true").write({"signal.py": "raise ValueError"}).verify()


@needs_git
@needs_symlinks
def test_workspace_leads_to_no_real_file_except_links(book, tmp_path):
    (tmp_path / "outside").write_text("real")
    (book.root / "outward").symlink_to(tmp_path / "outside")
    (book.root / "inward").symlink_to(book.root / "kept")
    files = {
        ".gitignore": "build/\ndata/\n",
        "kept": "real",
        "build/a": "",
        "data/big/a": "1\n",
        "data/b": "",
    }
    transcript = """\
$ ls -A . data
.:
.gitignore
chapters.toml
data
inward
kept
m.md

data:
big
$ ls -A ~; ls -A ..; cat data/big/a
my 책
1
$ git rev-parse 2>/dev/null || echo no repository
no repository
$ echo changed | tee outward ../outside inward > ~/new; cat kept
changed
$ git config --global user.name Ada; rm -rf ./* ../*"""
    write_transcript(book.write(files), transcript, "[book]\nlinks = ['data/big']").commit()
    before = book.read_tree()
    (tmp_path / "home").mkdir()
    result = book.run("verify", "m", env={"HOME": str(tmp_path / "home"), "LC_ALL": "C"})
    assert "Discarded" not in result.text
    assert book.read_tree() == before
    assert (tmp_path / "outside").read_text() == "real"
    assert not os.listdir(tmp_path / "home")


def test_each_run_starts_clean(book):
    check = "$ cat d/a; ls -A ~; ls d; test -x d/b || ls -ld d | cut -c1-5\n1\na\nb\ndrwxr"
    changes = "$ echo 2 > d/a; chmod +x d/b; touch d/c ~/e; chmod 700 d; mkdir ../f"
    page = format_fence("console", f"{check}\n{changes}\n$ echo new\nold")
    config = "[chapters.m]\nmarkdown = '*.md'\nshell = true"
    book.write({"chapters.toml": config, "d/a": "1\n", "d/b": "", "1.md": page, "2.md": page})
    book.run("update", "--all", "--force", "--jobs", "1")
    assert book.read_text("1.md") == book.read_text("2.md") == page.replace("old", "new")


def test_written_files_pass_between_chapters(book):
    config = """\
[chapters.a]
script = "a.py"
writes = ["out/a.txt"]
[chapters.m]
markdown = "m.md"
shell = true
after = ["a"]
writes = ["out/m.txt"]
[chapters.n]
markdown = "n.md"
shell = true
"""
    script = (
        "import os\nos.makedirs('out', exist_ok=True)\nfor n in 'out/a.txt', 'b': print(1, file=open(n, 'w'))"
    )
    book.write({"chapters.toml": config, "a.py": script, ".gitignore": "out/", "out/stale": ""})
    book.write({"m.md": format_fence("console", "$ cat out/a.txt b > out/m.txt")})
    book.write(
        {"n.md": format_fence("console", "$ cat out/m.txt; ls out\n1\n1\na.txt\nm.txt")}
    ).update().verify()
    assert book.read_text("out/m.txt") == "1\n1\n"
    book.edit("m.md", "> out/m.txt", "> /dev/null").verify(1, "out/m.txt")


def test_output_shows_the_real_paths(book, tmp_path):
    env = {"HOME": str(tmp_path / "home")}
    write_transcript(book, "$ echo ~/a\n$ true")
    assert "the home directory" in book.run("update", "m", "--force", env=env, status=1).text
    rules = "replace = [['{book}', '/book'], ['{home}', '/home/ada']]"
    write_transcript(book, "$ echo ~/a $XDG_CONFIG_HOME $PWD\n/home/ada/a /home/ada/.config /book", rules)
    book.run("verify", "m", env=env)


def test_python_in_an_ignored_directory_imports_its_packages(book):
    site_packages = create_virtualenv(book.root / ".venv")
    (site_packages / "installed.py").write_text("print('imported')")
    write_transcript(book, "$ python -c 'import installed'; test -e .venv\nimported").verify()


def test_file_that_an_earlier_chapter_deleted_is_absent(book):
    config = 'shell = true\nafter = ["clean"]\n[chapters.clean]\nscript = "clean.py"'
    book.write_page(format_fence("console", "$ test -e old.log || echo absent\nabsent"), config)
    book.write({"clean.py": "import os\nos.remove('old.log')\nprint(1)", "golden/clean.txt": "1\n"})
    book.write({"old.log": "", ".gitignore": "*.log\n"}).verify()


def test_declared_file_in_an_ignored_directory_is_stored_without_its_siblings(book):
    transcript = "$ mkdir -p build/new; echo 1 > build/new/t.txt; ls build\nnew"
    write_transcript(book, transcript, 'writes = ["build/new/t.txt"]')
    book.write({".gitignore": "build/\n", "build/old.txt": ""}).update().verify()
    assert book.read_text("build/new/t.txt") == "1\n"
    assert "old.txt" not in book.read_text("m.md")

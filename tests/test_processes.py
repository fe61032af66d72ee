"""Isolation, limits and signals."""

import os
import signal
import subprocess
import sys

import psutil
import pytest
from conftest import ENV, GEOMCLI_EXECUTABLE, needs_posix, wait_until

from geomcli.core import system

each_start_mode = pytest.mark.parametrize("mode", [[], ["--fresh"]] if sys.platform == "linux" else [[]])
SPAWN_CHILDREN_SOURCE = """import os, subprocess, sys, time
children = [subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"], start_new_session=new_session) for new_session in (False, True)]
with open("../pids", "a") as pids:
    print(os.getpid(), *(child.pid for child in children), file=pids)
print("started", flush=True)
"""


def list_live_processes(book):
    pids = (book.root.parent / "pids").read_text().split()
    assert pids
    return [pid for pid in pids if psutil.pid_exists(int(pid))]


@each_start_mode
def test_chapters_share_no_state(book, mode):
    source = "import numpy as np\nprint(np.array([1 / 3]), list({'a', 'b', 'c', 'd'}))"
    book.write_scripts(a="import numpy as np\nnp.set_printoptions(precision=1)", b=source, c=source)
    book.run("update", "--all", "--jobs", "1", *mode, env={"PYTHONHASHSEED": "1"})
    assert book.read_bytes("golden/b.txt").startswith(b"[0.33333333]")
    book.run("verify", "--all", *mode, env={"PYTHONHASHSEED": "2"})


def test_the_environment_is_pinned(book):
    code = "import shutil, sys, time\nprint('ρ', time.tzname[0], shutil.get_terminal_size()[0], repr(sys.stdin.read()), __debug__)"
    env = {"TZ": "KST-9", "COLUMNS": "30", "LC_ALL": "C", "PYTHONIOENCODING": "cp949", "PYTHONOPTIMIZE": "1"}
    assert book.write_scripts(a=code).run("run", "a", env=env).stdout.decode() == "ρ UTC 80 '' True\n"


@each_start_mode
def test_a_timeout_kills_the_chapter_and_its_children(book, mode):
    book.write_scripts("timeout = 4", a=SPAWN_CHILDREN_SOURCE + "time.sleep(300)", b="print(1)")
    assert "timed out after 4 s" in book.run("update", "--all", *mode, status=3).text
    assert list_live_processes(book) == []
    assert os.listdir(book.root / "golden") == ["b.txt"]


@each_start_mode
@needs_posix
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_leaves_no_processes_or_files(book, mode, signal_number):
    book.write_scripts(a=SPAWN_CHILDREN_SOURCE + "time.sleep(300)", b="import time\ntime.sleep(300)")
    before = book.read_tree()
    (pids := book.root.parent / "pids").touch()
    process = book.start("update", "--all", *mode)
    wait_until(pids.read_text)
    process.send_signal(signal_number)
    assert process.communicate(timeout=30)[1] == b""
    assert process.returncode == 128 + signal_number
    assert (list_live_processes(book), book.read_tree()) == ([], before)


@each_start_mode
def test_a_child_that_holds_the_pipe_does_not_hang_the_run(book, mode):
    book.write_scripts(a=SPAWN_CHILDREN_SOURCE, b="").write({"golden/a.txt": "started\n", "golden/b.txt": ""})
    book.run("verify", "--all", *mode)
    assert list_live_processes(book) == []


@pytest.mark.parametrize("expression", ["'x' * 100_000", "'\\n' * 100_000"])
def test_unbounded_output_is_rejected(book, expression):
    book.write_scripts(a=f"while True:\n    print({expression})")
    assert "more than the limit of 100 MiB" in book.run("update", "a", status=3).text
    assert not (book.root / "golden").exists()


@needs_posix
def test_oversized_or_special_golden_is_rejected(book):
    book.write_scripts(a="", b="").write({"golden/a.txt": ""})
    os.truncate(book.root / "golden/a.txt", 200 << 20)
    os.mkfifo(book.root / "golden/b.txt")
    text = book.run("verify", "--all", status=3).text
    assert "limit of 100 MiB" in text
    assert "not a regular file" in text


def test_traceback_omits_worker_frames(book):
    config = '[chapters.r]\nrunner = "r:run"\n[chapters.s]\nscript = "s.py"\n[chapters.x]\ncommand = ["no-such-program"]'
    book.write({"chapters.toml": config, "r.py": "def run():\n    1 / 0", "s.py": "import r\nr.run()"})
    r, s, x = (c["errors"][0] for c in book.get_chapter_reports("verify", "--all", status=3).values())
    assert [(e["path"], e["line"], e["details"].count("File ")) for e in (r, s)] == [
        ("r.py", 2, 1),
        ("r.py", 2, 2),
    ]
    assert "cannot start no-such-program" in x["message"]
    assert "ZeroDivisionError" in book.run("run", "r", status=3).stderr.decode()


def test_missing_runner_fails_only_its_chapter(book):
    config = '[chapters.a]\nrunner = "r:runn"\n[chapters.b]\nrunner = "r:run"'
    book.write({"chapters.toml": config, "r.py": "def run():\n    print(1)"})
    assert "no attribute 'runn'. Did you mean" in book.run("update", "--all", status=3).text
    assert os.listdir(book.root / "golden") == ["b.txt"]


@needs_posix
def test_inherited_child_processes_are_not_killed(book):
    book.write_scripts(a="print(1)").write({"golden/a.txt": "1\n"})
    shell_command = 'exec "$0" verify --all > >(cat)'
    assert (
        b"1 ok"
        in subprocess.run(
            ["bash", "-c", shell_command, GEOMCLI_EXECUTABLE], cwd=book.root, capture_output=True
        ).stdout
    )


@needs_posix
@pytest.mark.parametrize("redirections", ["0<&-", "1>&-", "2>&-", "0<&- 1>&- 2>&-"])
@pytest.mark.parametrize("command", ["verify --all", "run a"])
def test_closed_streams_do_not_change_the_exit_status(book, redirections, command):
    book.write_scripts(a="print(1)", b="print(2)").write({"golden/a.txt": "1\n", "golden/b.txt": "1\n"})
    result = subprocess.run(
        ["sh", "-c", f'"$0" {command} {redirections}', GEOMCLI_EXECUTABLE],
        cwd=book.root,
        env=ENV,
        capture_output=True,
    )
    assert (result.returncode, result.stderr) == (int(command != "run a"), b"")


@pytest.mark.parametrize("command", ["verify --all", "list", "init", "heat"])
@needs_posix
def test_deleted_working_directory_is_reported(book, command):
    shell_command = f'mkdir deleted && cd deleted && rmdir ../deleted && "$0" {command}'
    result = subprocess.run(
        ["sh", "-c", shell_command, GEOMCLI_EXECUTABLE], cwd=book.root, env=ENV, capture_output=True
    )
    assert result.stderr == b"Error: the current directory no longer exists. Change to one that does.\n"


def test_missing_cwd_fails_only_its_chapter(book):
    book.write_scripts(a="print(1)", b="import os\nos.rmdir('work')", c="print(1)")
    book.edit("chapters.toml", '"c.py"', '"c.py"\ncwd = "work"\ntimeout = 5')
    (book.root / "work").mkdir()
    text = book.run("verify", "--all", "--jobs", "1", status=3).text
    assert "c.py: cannot run in work" in text
    assert "Traceback" not in text


@needs_posix
@pytest.mark.parametrize("group_id", [0, 1])
def test_kill_group_rejects_special_group_ids(monkeypatch, group_id):
    signalled = []
    monkeypatch.setattr(os, "killpg", lambda group, _: signalled.append(group))
    with pytest.raises(ValueError, match="Invalid process group id"):
        system.kill_group(group_id)
    assert signalled == []


def test_signal_during_a_finalizer_still_ends_the_command(book):
    source = """import signal
import geomcli.cli, geomcli.cli.options as options
class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
find_config = options.find_config
options.find_config = lambda *arguments: Finalized() and find_config(*arguments)
geomcli.cli.main()
"""
    book.write_scripts(a="import time\ntime.sleep(20)\nprint(1)")
    result = subprocess.run(
        [sys.executable, "-c", source, "update", "a"], cwd=book.root, env=ENV, capture_output=True
    )
    assert (result.returncode, result.stderr) == (128 + signal.SIGINT, b"")
    assert not (book.root / "golden").exists()


@needs_posix
@pytest.mark.parametrize("command", ["verify --all", "verify --all --json", "run a"])
def test_closed_pipe_is_not_reported_as_a_mismatch(book, command):
    book.write_scripts(a="print(1)").update()
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as stdout:
        assert b"Error" not in book.run(*command.split(), stdout=stdout, status=128 + signal.SIGPIPE).stderr

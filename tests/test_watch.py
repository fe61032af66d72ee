"""Test which chapters `geomcli watch` reruns after a save."""

import os
import queue
import signal
import threading
import time

import psutil
import pytest
from conftest import (
    IS_WINDOWS,
    WAIT_TIMEOUT_SECONDS,
    Book,
    create_virtualenv,
    kill_process,
    needs_linux,
    needs_posix,
    needs_symlinks,
    wait_until,
)
from prose_book import SUM_LINE


class WatchProcess:
    """A running `geomcli watch`, whose stdout is read by a background thread."""

    def __init__(self, book, *arguments):
        self.process = book.start("watch", *arguments)
        self.lines = queue.Queue()
        threading.Thread(target=self.enqueue_lines, args=[self.process.stdout], daemon=True).start()

    def enqueue_lines(self, stream):
        for line in stream:
            self.lines.put(line)

    def read_report(self):
        """Return the output up to and including the next "Watching" line."""
        lines = [""]
        while not lines[-1].startswith("Watching"):
            lines.append(self.lines.get(timeout=WAIT_TIMEOUT_SECONDS).decode())
        return "".join(lines)

    def wait_for_report(self, expected_text):
        """Return the first report that contains `expected_text`. One save may trigger two runs."""
        while expected_text not in (report := self.read_report()):
            continue
        return report


@pytest.fixture
def start_watch(book):
    if IS_WINDOWS:
        pytest.importorskip(
            "watchfiles", reason="watchfiles fails to import on Wine 8.", exc_type=ImportError
        )
    watches = []

    def start_process(*arguments):
        watches.append(WatchProcess(book, *arguments))
        return watches[-1]

    yield start_process
    for watch in watches:
        watch.process.stdout = None  # The reader thread owns the pipe, so `communicate` must not read it.
        kill_process(watch.process)


def write_two_chapters(book):
    line = SUM_LINE % 2
    book.write_scripts('text = ["{stem}.md"]', a="import helper\nprint(helper.VALUE)", b=f"print({line!r})")
    return book.write(
        {"helper.py": "VALUE = 1", "golden/a.txt": "1\n", "golden/b.txt": f"{line}\n", "a.md": "", "b.md": ""}
    )


def test_save_reruns_only_the_chapters_whose_inputs_changed(book, start_watch):
    write_two_chapters(book)
    watch = start_watch()
    assert "2 chapters: 2 ok" in watch.read_report()
    book.write({"b.md": SUM_LINE % 3})
    assert "1 cached, 1 differs" in watch.wait_for_report("b.md:1")
    book.write({"b.md": "", "golden/a.txt": "5\n"})
    watch.wait_for_report("1 differs, 1 cached")
    book.write({"temp": "VALUE = 5"})
    os.replace(book.root / "temp", book.root / "helper.py")
    assert "1 ok, 1 cached" in watch.wait_for_report("ok       a")


def test_moved_directory_and_deleted_file_trigger_a_run(book, start_watch):
    book.write(
        {
            "chapters.toml": '[chapters.c]\nscript = "**/a.py"',
            "a.py": "print(open('data').read())",
            "data": "1",
        }
    )
    Book(book.root.parent).write({"part/a.py": "print(1)"})
    book.update()
    watch = start_watch()
    watch.read_report()
    os.rename(book.root.parent / "part", book.root / "part")
    watch.wait_for_report("MISSING  c/part/a")
    time.sleep(0.5)
    (book.root / "data").unlink()
    watch.wait_for_report("FileNotFoundError")


@needs_linux
def test_saving_an_imported_chapter_or_external_module_reruns_the_importer(book, start_watch):
    book.write_scripts(a="import b, external\nprint(b.V, external.V)", b="V = 1\nprint(0)")
    parent_directory = Book(book.root.parent).write({"lib/external.py": "V = 1"})
    (book.root / "external.py").symlink_to("../lib/external.py")
    book.update()
    watch = start_watch()
    watch.read_report()
    book.edit("b.py", "V = 1", "V = 2")
    watch.wait_for_report("+ 2 1")
    parent_directory.write({"lib/external.py": "V = 3"})
    watch.wait_for_report("+ 2 3")


def test_watch_recovers_from_a_partially_written_config(book, start_watch):
    config = write_two_chapters(book).read_text("chapters.toml")
    watch = start_watch("a")
    watch.read_report()
    book.write({"chapters.toml": config[:20]})
    watch.wait_for_report("Error: chapters.toml")
    book.write({"chapters.toml": config})
    watch.wait_for_report("1 chapter: 1 cached")


def test_save_cancels_the_current_run(book, start_watch):
    marker = book.root.parent / "started"
    book.write_scripts(a=f"import time\nopen({str(marker)!r}, 'w')\ntime.sleep(300)")
    book.write({"golden/a.txt": "1\n"})
    watch = start_watch()
    wait_until(marker.exists)
    book.write({"a.py": "print(1)"})
    assert "ERROR" not in watch.wait_for_report("1 ok")


@pytest.mark.parametrize("cache_directory_name", ["copied", pytest.param("linked", marks=needs_symlinks)])
def test_files_written_by_a_chapter_do_not_trigger_a_run(book, start_watch, cache_directory_name):
    """A write below `linked` reaches the book, so it does produce a file system event there."""
    cache_path = f"{cache_directory_name}/cache"
    source = f"import os\nopen('t.csv', 'w').write('2')\nopen({cache_path!r}, 'wb').write(os.urandom(8))"
    book.write_scripts('writes = ["t.csv"]', a=source)
    book.write({"t.csv": "1", "copied/keep": "", "linked/keep": "", ".gitignore": "linked/\n"})
    watch = start_watch()
    assert "t.csv:1" in watch.read_report()
    with pytest.raises(queue.Empty):
        watch.lines.get(timeout=1.5)
    assert book.read_text("t.csv") == "1"
    assert (book.root / cache_path).exists() == (cache_directory_name == "linked")


@needs_linux
def test_fork_server_is_reused_until_installed_packages_change(book, start_watch):
    site_packages = Book(create_virtualenv(book.root / ".venv")).write(
        {"library.py": "import os\nV = os.getpid()"}
    )
    book.write_scripts(a="import library\nprint('by', library.V)").write({"golden/a.txt": "0\n"})
    watch = start_watch()
    (pid_line,) = (line for line in watch.read_report().splitlines() if "+ by" in line)
    book.write({"golden/a.txt": "1\n"})
    assert pid_line in watch.wait_for_report("- 1")
    site_packages.write({"library.py": "V = 'new'", "library-2.dist-info/RECORD": ""})
    book.write({"golden/a.txt": "by new\n"})
    assert "1 ok" in watch.read_report()


@needs_posix
def test_sigint_terminates_watch_and_its_child_processes(book, start_watch):
    write_two_chapters(book)
    watch = start_watch()
    watch.read_report()
    children = psutil.Process(watch.process.pid).children(recursive=True)
    watch.process.send_signal(signal.SIGINT)
    assert (watch.process.wait(30), watch.process.stderr.read()) == (130, b"")
    assert not any(child.is_running() for child in children)

"""Fixtures and helpers that run the installed command on a temporary book."""

import contextlib
import ctypes
import importlib
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent

import psutil
import pytest

PROJECT_DIRECTORY = Path(__file__).resolve().parent.parent
PR_CAPBSET_DROP = 24
CAP_DAC_OVERRIDE = 1
IS_WINDOWS = sys.platform == "win32"
GEOMCLI_EXECUTABLE = str(Path(sys.executable).with_name("geomcli.exe" if IS_WINDOWS else "geomcli"))
EXCLUDED_VARIABLE_PREFIXES = (
    "GITHUB_",
    "CI",
    "NO_COLOR",
    "PYTHONUNBUFFERED",
    "PYTHONDONTWRITE",
    "VIRTUAL_ENV",
    "CONDA_",
    "PRE_COMMIT",
)
ENV = {name: value for name, value in os.environ.items() if not name.startswith(EXCLUDED_VARIABLE_PREFIXES)}
COMMAND_TIMEOUT_SECONDS = 240
WAIT_TIMEOUT_SECONDS = 60

needs_posix = pytest.mark.skipif(IS_WINDOWS, reason="Requires a POSIX shell, terminal, signal or file mode.")
needs_linux = pytest.mark.skipif(
    sys.platform != "linux", reason="Requires warm starts or /proc (Linux only)."
)
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="Git is not installed.")
needs_symlinks = pytest.mark.skipif(
    IS_WINDOWS, reason="Creating a symbolic link requires a privilege on Windows."
)


class Book:
    """A book directory in which the installed command runs."""

    def __init__(self, root):
        self.root = root
        self.last_review = None  # the result of the last `run_review`

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def write_scripts(self, extra="", **sources):
        config = "".join(f'[chapters.{name}]\nscript = "{name}.py"\n{extra}\n' for name in sources)
        return self.write({"chapters.toml": config, **{f"{name}.py": code for name, code in sources.items()}})

    def write_document(self, kind, name, text, extra=""):
        return self.write({"chapters.toml": f'[chapters.m]\n{kind} = "{name}"\n{extra}\n', name: text})

    def write_page(self, text, extra=""):
        return self.write_document("markdown", "m.md", text, extra)

    def edit(self, name, old, new):
        assert old in self.read_text(name)
        return self.write({name: self.read_text(name).replace(old, new)})

    def read_text(self, name):
        return self.read_bytes(name).decode()

    def read_bytes(self, name):
        return (self.root / name).read_bytes()

    def read_tree(self):
        return {
            path.relative_to(self.root).as_posix(): path.read_bytes()
            for path in self.root.rglob("*")
            if path.is_file() and ".geomcli" not in path.parts
        }

    def commit(self):
        for command in "init -q", "add .", "-c user.name=test -c user.email=test@example.org commit -qm book":
            subprocess.run(["git", *command.split()], cwd=self.root, check=True, capture_output=True)
        return self

    def start(self, *args, env=(), **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.root, **options}
        return subprocess.Popen([GEOMCLI_EXECUTABLE, *map(str, args)], env=ENV | dict(env), **options)

    def run(self, *args, status=0, stdin_text="", **options):
        process = self.start(*args, stdin=subprocess.PIPE, **options)
        stdout, stderr = process.communicate(stdin_text.encode(), timeout=COMMAND_TIMEOUT_SECONDS)
        result = subprocess.CompletedProcess(args, process.returncode, stdout, stderr)
        result.text = ((stdout or b"") + stderr).decode(errors="replace").replace(os.linesep, "\n")
        assert result.returncode == status, result.text
        # A frame of geomcli.cli on stderr means an unhandled exception.
        assert not re.search(rb"geomcli.cli.\w+\.py", stderr), result.text
        return result

    def get_chapter_reports(self, *args, **options):
        report = json.loads(self.run(*args, "--json", **options).stdout)
        return {chapter["name"]: chapter for chapter in report["chapters"]}

    def run_all_chapters(self, command, status, expected_texts):
        """Run `command --all`, and assert that its output contains each of `expected_texts`."""
        output = self.run(command, "--all", status=status).text
        assert all(expected in output for expected in expected_texts), output
        return self

    def verify(self, status=0, *expected_texts):
        return self.run_all_chapters("verify", status, expected_texts)

    def update(self, status=0, *expected_texts):
        return self.run_all_chapters("update", status, expected_texts)

    def lock(self, status=0):
        self.run("lock", status=status)
        return self

    def force_update(self, status=0):
        self.run("update", "--all", "--force", status=status)
        return self

    def run_review(self, stdin_text, status=0):
        self.last_review = self.run("review", stdin_text=stdin_text, status=status)
        return self

    def assert_update_writes_nothing(self, status=1, *expected_texts):
        """A lock may be created, since `update` also records the outputs that match."""
        before = self.read_tree()
        after = self.update(status, *expected_texts).read_tree()
        if "geomcli.lock" not in before:
            after.pop("geomcli.lock", None)
        assert after == before
        return self


def import_native_module(name):
    """Skip the rest of the test on Windows if the import fails: Wine 8 cannot load Rust extensions."""
    return pytest.importorskip(name, exc_type=ImportError) if IS_WINDOWS else importlib.import_module(name)


def require_svg_renderer(media_type="image/svg+xml"):
    if media_type == "image/svg+xml":
        import_native_module("resvg_py")


def scale_chapter_count(count):
    """Reduce `count` on platforms without warm starts, where a chapter is about 50 times slower."""
    return count if sys.platform == "linux" else max(count // 8, 6)


def dedent_source(text):
    return dedent(text).removeprefix("\n")


def format_fence(label, body):
    return f"```{label}\n{body}\n```\n\n" if body else f"```{label}\n```\n\n"


def create_virtualenv(directory):
    """Create an empty virtual environment in `directory`, and return its site-packages path."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", directory], check=True)
    return next(directory.rglob("site-packages"))


@pytest.fixture(autouse=True, scope="session")
def cache_directory(tmp_path_factory):
    """Keep the tests' workspaces out of the user's cache."""
    path = tmp_path_factory.mktemp("cache")
    ENV["XDG_CACHE_HOME"] = os.environ["XDG_CACHE_HOME"] = str(path)
    return path


@pytest.fixture
def book(tmp_path):
    (tmp_path / "my 책").mkdir()
    return Book(tmp_path / "my 책")


@pytest.fixture
def stub_book(book, monkeypatch):
    from stub_book import StubBook

    monkeypatch.chdir(book.root)
    return StubBook(book.root.resolve())


@pytest.fixture
def without_coverage(monkeypatch):
    """Disable coverage in subprocesses, since it imports modules and extends object lifetimes."""
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)
    monkeypatch.delitem(ENV, "COVERAGE_PROCESS_CONFIG", raising=False)


def wait_until(condition):
    deadline = time.monotonic() + WAIT_TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, (
            f"Timed out after {WAIT_TIMEOUT_SECONDS} s waiting for {condition}."
        )
        time.sleep(0.01)


def kill_process(process):
    """Kill `process` as `kill -9` does. On Windows also kill its descendants, since it is only a launcher."""
    with contextlib.suppress(psutil.Error):
        for child in reversed(psutil.Process(process.pid).children(recursive=True) if IS_WINDOWS else []):
            with contextlib.suppress(psutil.Error):
                child.kill()
    process.kill()
    process.communicate()


def drop_permission_override():
    """Drop CAP_DAC_OVERRIDE from the bounding set, so that file modes also apply to root."""
    ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0)

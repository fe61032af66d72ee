"""The fork servers that `verify --all` starts before it has read the configuration."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from conftest import ENV, PROJECT_DIRECTORY, Book, create_virtualenv, needs_linux

pytestmark = [
    needs_linux,
    pytest.mark.skipif(os.process_cpu_count() == 1, reason="Requires two cores."),
    pytest.mark.usefixtures("without_coverage"),
]

# Variables that a server gets after its start are missing from its initial environment.
RECORD_START_SOURCE = """\
import os, sys, numpy
is_speculative = b"GEOMCLI_WORKSPACE=" not in open("/proc/self/environ", "rb").read()
is_warm = b"fork_server" in open("/proc/self/cmdline", "rb").read()
finders = [getattr(finder, "__name__", "") for finder in sys.meta_path]
state = list(os.environ.items()), os.getcwd(), sys.prefix, sys.path, finders, numpy.__file__
with open({path!r}, "a") as log:
    print("speculative" if is_speculative else "warm" if is_warm else "fresh", ascii(state), file=log)
"""


class Installation:
    """An environment from which geomcli itself runs, so that its start-up files apply to the servers."""

    def __init__(self, book, directory):
        self.book = book
        self.site_packages = Book(create_virtualenv(directory))
        self.site_packages.write({"z.pth": f"{PROJECT_DIRECTORY}\n{sysconfig.get_path('purelib')}"})
        self.python = directory / "bin/python"
        self.log_path = directory / "starts"

    def write_chapters(self, source, extra_config=""):
        source = RECORD_START_SOURCE.format(path=str(self.log_path)) + source
        self.book.write_scripts(extra_config, a=source, b=source)

    def run_command(self, *arguments, env=(), status=0):
        """Return the start modes of the chapters, and the states of their interpreters."""
        self.log_path.write_text("")
        result = subprocess.run(
            [self.python, "-m", "geomcli", *arguments],
            cwd=self.book.root,
            env={name: value for name, value in ENV.items() if name != "PYTHONPATH"} | dict(env),
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stdout + result.stderr
        entries = [line.split(" ", 1) for line in self.log_path.read_text().splitlines()]
        return {mode for mode, _ in entries}, {state for _, state in entries}

    def verify_against_fresh_start(self, *options, env=()):
        """Return the start modes under `verify --all`, whose states must be those of fresh starts."""
        self.run_command("update", "--all", "--fresh", *options, env=env)
        fresh_modes, fresh_states = self.run_command("verify", "--all", "--fresh", *options, env=env)
        modes, states = self.run_command("verify", "--all", *options, env=env)
        assert (fresh_modes, fresh_states) == ({"fresh"}, states)
        return modes


@pytest.fixture
def installation(book, tmp_path):
    return Installation(book, tmp_path / "environment")


def test_speculative_start_equals_a_fresh_start(installation):
    installation.site_packages.write({"a.pth": str(installation.book.root / "src")})
    installation.book.write({"src/helper.py": ""})
    installation.write_chapters("import helper\nprint(helper.__file__.startswith(os.getcwd()))")
    assert installation.verify_against_fresh_start() == {"speculative"}
    assert installation.book.read_text("golden/a.txt") == "True\n"


def test_figures_are_recorded_after_a_speculative_start(installation):
    pytest.importorskip("matplotlib")
    book = installation.book
    draw = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.savefig(__file__[:-2] + 'png')\n"
    installation.write_chapters(draw)
    for name in "ab":
        book.edit("chapters.toml", f'"{name}.py"', f'"{name}.py"\nfigures = ["{name}.png"]')
    assert installation.verify_against_fresh_start() == {"speculative"}
    lock = book.read_text("geomcli.lock")
    (book.root / "geomcli.lock").unlink()
    assert "speculative" in installation.run_command("update", "--all")[0]
    assert "a.png" in lock == book.read_text("geomcli.lock")


@pytest.mark.parametrize("config", ['env = { SIZE = "2" }', f'python = "{sys.executable}"'])
def test_other_configuration_gets_its_own_servers(installation, config):
    installation.write_chapters("print(1)", config)
    assert installation.verify_against_fresh_start() == {"warm"}


def test_speculative_servers_serve_any_book_and_directory(installation):
    installation.book = Book(installation.book.root / "inner").write({"data/a.csv": ""})
    installation.write_chapters("print(os.listdir())", 'cwd = "data"')
    installation.book = Book(installation.book.root.parent).write_scripts(other="")
    assert installation.verify_against_fresh_start("--book", "inner") == {"speculative"}


def test_relative_import_path_is_not_redirected(installation):
    """setuptools adds such a placeholder for an editable namespace package."""
    installation.site_packages.write({"__editable__.a.pth": "import sys; sys.path.append('a.__path_hook__')"})
    installation.write_chapters("print(1)")
    assert installation.verify_against_fresh_start() == {"speculative"}


@pytest.mark.parametrize(
    "files",
    [
        {"a.pth": "\ufeffimport startup"},
        {"a.start": "startup:os.getcwd"},
        {"sitecustomize.py": "import startup"},
    ],
)
def test_unknown_startup_code_runs_in_the_workspace(installation, files):
    installation.site_packages.write({"startup.py": "import os\nROOT = os.getcwd()", **files})
    installation.write_chapters("import startup\nprint(startup.ROOT == os.getcwd())")
    assert installation.verify_against_fresh_start() == {"warm"}
    assert installation.book.read_text("golden/a.txt") == "True\n"


def test_module_that_numpy_imports_from_the_book_runs_only_in_the_workspace(installation):
    book = installation.book.write({"src/plugin.py": "open(__file__ + '.log', 'w').close()"})
    numpy_source = "try:\n    import plugin\nexcept ImportError:\n    plugin = None"
    installation.site_packages.write(
        {"a.pth": str(book.root / "src"), "numpy/__init__.py": numpy_source, "numpy/random.py": "seed = int"}
    )
    installation.write_chapters("print(numpy.plugin.__file__.startswith(os.getcwd()))")
    assert installation.verify_against_fresh_start() == {"speculative"}
    assert (book.read_text("golden/a.txt"), os.listdir(book.root / "src")) == ("True\n", ["plugin.py"])


def test_numpy_is_imported_again_if_it_reads_the_working_directory(installation):
    installation.site_packages.write(
        {"numpy/__init__.py": "import os\nROOT = os.getcwd()", "numpy/random.py": "seed = int"}
    )
    installation.write_chapters("print(numpy.ROOT == os.getcwd())")
    assert installation.verify_against_fresh_start() == {"speculative"}


def test_module_on_pythonpath_does_not_run_in_the_book(installation):
    book = installation.book
    stdlib_source = Path(sysconfig.get_path("stdlib"), "secrets.py").read_text()  # numpy.random imports it.
    book.write({"src/secrets.py": stdlib_source + "open(__file__ + '.log', 'w').close()"})
    installation.write_chapters("print(1)")
    assert installation.verify_against_fresh_start(env={"PYTHONPATH": "src"}) == {"warm"}
    assert os.listdir(book.root / "src") == ["secrets.py"]


@pytest.mark.parametrize(("config", "status"), [("unknown = 1", 2), ('env = { SIZE = "2" }', 0)])
def test_unused_servers_are_killed_during_their_import(installation, config, status):
    pid_path = installation.log_path.with_name("pid")
    blocking_source = f"""import os, time
if "GEOMCLI_WORKSPACE" not in os.environ:
    open({str(pid_path)!r}, "w").write(str(os.getpid()))
    time.sleep(300)
"""
    # geomcli imports tomli for the configuration, so this delays it until the server has blocked.
    waiting_source = f"""import os, time
while not (os.path.exists({str(pid_path)!r}) and os.path.getsize({str(pid_path)!r})):
    time.sleep(0.01)
from tomllib import *
"""
    installation.site_packages.write(
        {"numpy/__init__.py": blocking_source, "numpy/random.py": "seed = int", "tomli.py": waiting_source}
    )
    installation.write_chapters("print(1)", config)
    installation.run_command("update", "--all", status=status)
    assert not os.path.exists(f"/proc/{pid_path.read_text()}")

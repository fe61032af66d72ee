"""Real fork servers, in a virtual environment that has only the libraries that each test installs."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from conftest import Book, create_virtualenv, needs_linux, wait_until

from geomcli.config.loader import load_book
from geomcli.core import system
from geomcli.executors.fork_server import pool
from geomcli.executors.pool import ExecutorPool
from geomcli.executors.process_registry import ProcessRegistry
from geomcli.formats import parse_document

pytestmark = needs_linux

RECORD_PID_SOURCE = "import os\nimporter_pid = os.getpid()\n"


class ServerFixture:
    def __init__(self, book, libraries, executor):
        self.book, self.libraries, self.executor = book, Book(libraries), executor

    def install_libraries(self, **sources):
        self.libraries.write({f"{name}.py": RECORD_PID_SOURCE + source for name, source in sources.items()})

    def load_chapter(self, source, extra_config="", directory="."):
        self.book.write(
            {
                "chapters.toml": f'[chapters.a]\nscript = "{directory}/main.py"\ncwd = "{directory}"\n{extra_config}',
                f"{directory}/main.py": source,
            }
        )
        return load_book(str(self.book.root / "chapters.toml")).chapters[0]

    def run_script(self, source, extra_config="", directory="."):
        chapter = self.load_chapter(source, extra_config, directory)
        return self.executor.execute(chapter, parse_document(chapter).program)

    def get_importer_pids(self, names, **options):
        """Return the process id of the server that imported each library, or 0 if the chapter imported it."""
        print_statements = "".join(
            f"print({name}.importer_pid * ({name}.importer_pid != os.getpid()))\n" for name in names.split()
        )
        run = self.run_script(f"import os, {', '.join(names.split())}\n{print_statements}", **options)
        assert (run.failure, run.fresh_reason) == (None, None), run.stderr
        return [int(line) for line in run.results[0].stdout.split()[-len(names.split()) :]]


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    directory = tmp_path_factory.mktemp("environment")
    return directory, create_virtualenv(directory).relative_to(directory)


@pytest.fixture
def servers(book, environment, monkeypatch):
    # The test's own process must not adopt the orphans of later tests.
    monkeypatch.setattr(system, "become_subreaper", lambda: None)
    shutil.copytree(environment[0], book.root / ".venv", symlinks=True)
    executor = ExecutorPool(str(book.root), str, "", ProcessRegistry())  # The book is its own workspace.
    yield ServerFixture(book, book.root / ".venv" / environment[1], executor)
    executor.launcher.processes.cancel()


def has_exited(pid):
    return not psutil.pid_exists(pid) or "zombie" in Path(f"/proc/{pid}/status").read_text()


def test_chapters_share_the_servers_of_common_libraries(servers):
    servers.install_libraries(a="", b="", c="", pandas="")
    a, b = servers.get_importer_pids("a b")
    assert 0 != a != b != 0
    assert servers.get_importer_pids("b a") == [b, a]
    assert servers.get_importer_pids("a c")[0] == a
    assert servers.get_importer_pids("b")[0] not in (0, b)
    assert servers.get_importer_pids("c b a")[1:] == [b, a]


def test_most_common_library_is_imported_first(servers):
    servers.install_libraries(a="", pandas="", scipy="")
    _, _, pandas = servers.get_importer_pids("a scipy pandas")
    assert servers.get_importer_pids("pandas") == [pandas]


def test_server_with_more_modules_is_preferred(servers):
    servers.install_libraries(a="", b="import decimal")
    (a,), (b,) = servers.get_importer_pids("a"), servers.get_importer_pids("b")
    assert [pid in (a, b) for pid in servers.get_importer_pids("a b")] == [False, True]


def test_standard_modules_get_a_server_after_several_requests(servers):
    source = "import colorsys, os\nprint(open(f'/proc/{os.getpid()}/stat').read().split()[3])"
    parent_ids = [
        servers.run_script(source).results[0].stdout for _ in range(pool.MIN_STDLIB_REQUEST_COUNT + 1)
    ]
    assert parent_ids[0] == parent_ids[-3] != parent_ids[-2] == parent_ids[-1]


def test_prestarted_server_is_used(servers):
    servers.install_libraries(a="import time\nstart_time = time.time()")
    servers.executor.python.enable_warm_starts().prestart_server(servers.load_chapter(""), ("a",))
    (root,) = psutil.Process().children()[-1:]
    wait_until(root.children)
    prestarted_pid = root.children()[0].pid
    assert servers.get_importer_pids("a") == [prestarted_pid]


def test_least_recently_used_servers_are_evicted(servers, monkeypatch):
    monkeypatch.setattr(pool, "MAX_NODE_COUNT", 3)
    servers.install_libraries(a="", b="", c="")
    a, b, again, _ = (servers.get_importer_pids(name)[0] for name in "abac")
    wait_until(lambda: has_exited(b))
    assert [a] == [again] == servers.get_importer_pids("a")
    others = [
        servers.get_importer_pids("c", extra_config=f'env = {{ N = "{number}" }}') for number in (0, 1, 1)
    ]
    assert others[1] == others[2]
    assert servers.get_importer_pids("a") not in ([a], [0])


def test_installing_a_package_stops_all_servers(servers):
    servers.install_libraries(a="", b="")
    before = servers.get_importer_pids("a b")
    assert servers.run_script("import late").failure
    servers.run_script("", 'env = { OTHER = "tree" }')
    assert not servers.executor.python.fork_servers.discard_if_outdated()
    servers.install_libraries(late="")
    before.append(psutil.Process(before[0]).ppid())
    assert servers.executor.python.fork_servers.discard_if_outdated()
    wait_until(lambda: all(map(has_exited, before)))
    assert 0 not in servers.get_importer_pids("a late")


def test_module_installed_later_is_found(servers):
    assert servers.run_script("import late").failure
    servers.install_libraries(late="")
    assert servers.get_importer_pids("late") != [0]


@pytest.mark.parametrize(
    "source",
    [
        "print(0)",
        "import sys\nsys.stderr.write('0')",
        "import random\nrandom.seed(0)",
        "import sys\nsys.argv[0]",
        "import sys\nlist(map(str, sys.argv))",
        "import sys\n'-v' in sys.argv",
        "import sys\nlen(sys.argv)",
        "import sys\nsys.argv = []",
        "import sys\ndel sys.path[0]",
        "import sys\nos.path.exists(sys.path[0] + '/x')",
        "import __main__",
        "import sys\nbuffer = sys.stdout.buffer",
        "import sys\nsys.stdout = type('Wrapped', (), {'write': sys.stdout.write, 'flush': sys.stdout.flush})()",
        "file = open(__file__)",
        "os.chdir('/')",
        "os.mkdir(f'{__file__}.{importer_pid}')",
        "import _thread, time\n_thread.start_new_thread(time.sleep, (9,))",
    ],
)
def test_fork_unsafe_library_ends_the_leading_imports(servers, source):
    servers.install_libraries(first="", unsafe=source, last="")
    assert list(map(bool, servers.get_importer_pids("first unsafe last"))) == [True, False, False]


@pytest.mark.parametrize(
    "source",
    [
        "os.makedirs(__file__ + '.cache', exist_ok=True)",
        "import random\nrandom.random()",
        "import multiprocessing",
        "import __main__\ncycle = [__main__]\ncycle.append(cycle)\ndel cycle, __main__",
        "os.stat(0)\nos.path.exists('')\nos.path.exists('absent')",
        "assert os.stat in os.supports_fd and os.stat.__name__ == 'stat'",
    ],
)
def test_fork_safe_library_is_shared_between_directories(servers, source):
    servers.install_libraries(safe=source)
    assert (
        servers.get_importer_pids("safe", directory="x")
        == servers.get_importer_pids("safe", directory="y")
        != [0]
    )


def test_seeding_is_detected_if_an_earlier_library_imported_random(servers):
    servers.install_libraries(first="import random", second="import random\nrandom.seed(0)")
    assert list(map(bool, servers.get_importer_pids("first second"))) == [True, False]


def test_library_that_reads_cwd_gets_a_server_per_directory(servers):
    servers.install_libraries(reads_cwd="os.getcwd()")
    x, y, x_again, y_again = (
        servers.get_importer_pids("reads_cwd", directory=directory)[0] for directory in "xyxy"
    )
    assert 0 != x == x_again != y == y_again != 0


def test_library_that_read_a_relative_path_is_not_shared_between_directories(servers):
    servers.install_libraries(reads="found = os.path.exists('rc')")
    servers.book.write({"x/rc": ""})
    runs = [servers.run_script("import reads\nprint(reads.found)", directory=directory) for directory in "xy"]
    assert [(run.results[0].stdout, bool(run.fresh_reason)) for run in runs] == [
        ("True\n", True),
        ("False\n", False),
    ]


@pytest.mark.parametrize(
    ("sibling_path", "starts_fresh"),
    [
        ("plugin.py", True),
        ("plugin.cpython.so", True),
        ("plugin/data", True),
        ("colorsys/__init__.py", True),
        ("x.dist-info/METADATA", True),
        ("colorsys/data", False),
        ("plugin.txt", False),
        ("other.py", False),
    ],
)
def test_shadowing_file_forces_a_fresh_start(servers, sibling_path, starts_fresh):
    servers.install_libraries(
        searcher="import colorsys, sys\ntry:\n    os.listdir(sys.path[0])\nexcept OSError:\n    pass\ntry:\n    import plugin\nexcept ImportError:\n    pass"
    )
    servers.book.write({sibling_path: ""})
    assert bool(servers.run_script("import searcher").fresh_reason) is starts_fresh


@pytest.mark.parametrize(
    ("variable", "is_shared"), [("LEVEL", True), ("PYTHONUNBUFFERED", True), ("PYTHONPATH", False)]
)
def test_servers_are_shared_between_directories_unless_a_variable_may_be_a_path(servers, variable, is_shared):
    servers.install_libraries(a="")
    x, y = (
        servers.get_importer_pids("a", extra_config=f'env = {{ {variable} = "1" }}', directory=directory)
        for directory in "xy"
    )
    assert (x == y) is is_shared
    assert servers.get_importer_pids("a", directory="x") != x


def test_interpreter_variable_forces_a_fresh_start(servers):
    assert servers.run_script("", 'env = { PYTHONSAFEPATH = "1" }').fresh_reason == "it sets PYTHONSAFEPATH"


def test_output_at_interpreter_start_up_forces_a_fresh_start(servers):
    servers.libraries.write({"noisy.pth": "import os; os.write(2, b'hello')"})
    assert "prints, fails or starts a thread" in servers.run_script("").fresh_reason


@pytest.mark.parametrize("modules", [(), ("json",)])
def test_version_rejection_is_reported_when_it_is_read_late(servers, modules):
    servers.libraries.write({"version.pth": "import sys; sys.version_info = (3, 99, 0)"})
    servers.executor.python.enable_warm_starts().prestart_server(servers.load_chapter(""), modules)
    time.sleep(1)  # long enough for a server that exits after its rejection to have exited
    assert "newer" in servers.run_script("").fresh_reason


def test_library_that_hangs_is_imported_by_the_chapter(servers):
    servers.install_libraries(hangs="import time\ntime.sleep(60)")
    assert "timed out" in servers.run_script("import hangs", "timeout = 0.3").failure


def test_chapter_succeeds_after_its_server_was_killed(servers):
    servers.install_libraries(a="")
    (server_pid,) = servers.get_importer_pids("a")
    for process in [*psutil.Process(server_pid).children(), psutil.Process(server_pid)]:
        process.kill()
    wait_until(lambda: has_exited(server_pid))
    servers.run_script("import a")
    run = servers.run_script("import a\nprint(1)")
    assert (run.failure, run.results[0].stdout) == (None, "1\n")


def test_run_leaks_no_descriptor_or_process(servers):
    servers.install_libraries(a="")
    (server_pid,) = servers.get_importer_pids("a")

    def count_descriptors():
        return [
            process.num_fds() for process in [psutil.Process(), *psutil.Process(server_pid).children(True)]
        ]

    before = count_descriptors()
    servers.get_importer_pids("a")
    assert count_descriptors() == before


PRINT_PROCESS_STATE = """\
import sys
print(sys.path[0], sys.argv, type(sys.argv), sys.dont_write_bytecode, os.getcwd(), os.getsid(0) == os.getpid())
print(open, os.stat, os.mkdir, sorted(os.listdir("/proc/self/fd")), eval("__import__('g' + 'c').isenabled()"))
print(multiprocessing.process.ORIGINAL_DIR, [path for path in eval("sys.path_importer" + "_cache") if "<" in path])
"""


@pytest.mark.parametrize(
    "source",
    [
        PRINT_PROCESS_STATE,
        "raise SystemExit",
        "raise SystemExit(257)",
        "raise SystemExit('why')",
        "print(1)\n1 / 0",
        "print(1)\nos.close(1)",
        "import sys\nprint(1)\nsys.stdout = None",
        "import io, sys\nsys.stdout = io.StringIO()\nimport helper",
        "import atexit\nprint(1)\natexit.register(os.write, 1, b'2')\natexit.register(print, 3)",
        "import threading\nthreading.Timer(0.05, print, [threading.main_thread().native_id == os.getpid()]).start()",
        "import helper\nplain.kept = helper",
        "import sys, helper\nhelper.cycle = [helper.running]\nhelper.cycle.append(helper.cycle)\nplain.kept = helper",
        "import helper",
        "file = open(1, 'w', closefd=False)\nfile.write('unflushed')\nplain.kept = __import__('__main__')",
    ],
)
def test_fork_starts_and_exits_like_a_new_interpreter(servers, source):
    servers.install_libraries(safe="import multiprocessing, threading")
    servers.book.write(
        {
            "x/helper.py": "def wait():\n    try:\n        yield\n    finally:\n        print('closed')\nrunning = wait()\nnext(running)"
        }
    )
    source = f"import safe, multiprocessing, os\n{source}"
    servers.run_script("import safe")
    run = servers.run_script(source, directory="x")
    python = subprocess.run(
        [servers.load_chapter(source, directory="x").python, "main.py"],
        cwd=servers.book.root / "x",
        env=servers.executor.launcher.build_environment(servers.load_chapter(source).python, {}),
        input="",
        capture_output=True,
        text=True,
        start_new_session=True,
    )
    failure = f"exited with status {python.returncode}" if python.returncode else None
    assert (run.fresh_reason, run.failure, run.results[0].stdout) == (None, failure, python.stdout)
    assert run.stderr == python.stderr or python.returncode == 120


def test_libraries_get_bytecode_and_the_book_does_not(servers, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    servers.install_libraries(a="")
    servers.book.write({"helper.py": ""})
    servers.run_script("import a, helper")
    assert [path.name.split(".")[0] for path in servers.book.root.rglob("*.pyc")] == ["a"]


def test_namespace_package_and_submodule_are_preloaded(servers):
    servers.libraries.write({"namespace/part.py": RECORD_PID_SOURCE})
    assert servers.get_importer_pids("namespace.part") != [0]


def test_submodule_shadowed_by_an_attribute_is_not_preloaded(servers):
    servers.libraries.write({"shadows/__init__.py": "part = 1", "shadows/part.py": ""})
    assert servers.run_script("from shadows import part\nprint(part)").results[0].stdout == "1\n"


@pytest.mark.parametrize("library", ["", "import numpy\nnumpy.random.seed(0)"])
def test_numpy_is_seeded_in_a_fork_only_if_a_library_seeds_it(servers, library):
    import numpy

    servers.libraries.write({"numpy.pth": os.path.dirname(os.path.dirname(numpy.__file__))})
    servers.install_libraries(a=library)
    outputs = {
        servers.run_script("import numpy, a\nprint(numpy.random.rand())").results[0].stdout for _ in range(2)
    }
    assert outputs == {"0.5488135039273248\n"} if library else len(outputs) == 2


def test_subtree_with_the_most_required_libraries_is_selected(servers):
    servers.install_libraries(a="", b="", c="", d="")
    servers.get_importer_pids("a")
    b, c, d = servers.get_importer_pids("b c d")
    assert servers.get_importer_pids("a b c d")[1:] == [b, c, d]


def test_fork_that_exits_before_its_task_forces_a_fresh_start(servers):
    servers.run_script("")
    chapter = servers.load_chapter("")._replace(cwd=str(servers.book.root / "gone"))
    assert (
        servers.executor.execute(chapter, parse_document(chapter).program).fresh_reason
        == "it could not be forked"
    )


def test_timed_out_chapter_has_exited_when_execute_returns(servers):
    run = servers.run_script(
        "import os, time\nprint(os.getpid(), flush=True)\ntime.sleep(60)", "timeout = 0.3"
    )
    assert not psutil.pid_exists(int(run.results[0].stdout))


def test_standard_input_is_empty(servers):
    assert (
        servers.run_script("import sys\nprint(repr(sys.stdin.read()))", "timeout = 20").results[0].stdout
        == "''\n"
    )


def test_library_that_exits_its_server_is_imported_by_the_chapter(servers):
    servers.install_libraries(exits="os._exit(7)")
    assert servers.run_script("import exits").failure == "exited with status 7"

"""A script prints what `python script.py` prints, with a warm or a fresh start."""

import functools
import json
import random
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest
from conftest import PROJECT_DIRECTORY, Book, create_virtualenv, dedent_source, format_fence, needs_linux

WARM_SCRIPTS = {
    "main": "import sys\nprint(__name__, __file__, __spec__, __package__, sys.argv, list(globals()), type(__loader__), __builtins__)",
    "exit_handlers": "import atexit\natexit.register(print, 1)\natexit.register(print, 2)\nprint(3)\nraise SystemExit",
    "threads": "import threading, time\nthreading.Thread(target=lambda: (time.sleep(0.1), print('late'))).start()\nprint('early')",
    "pool": "from concurrent.futures import ThreadPoolExecutor\nimport time\nThreadPoolExecutor().submit(lambda: (time.sleep(0.1), print('late')))",
    "finalize": "import weakref\nclass A: pass\na = A()\nweakref.finalize(a, print, 'gone')",
    "generator": "def g():\n    try:\n        yield\n    finally:\n        print('closed')\nx = g()\nnext(x)",
    "unclosed": "out = open(1, 'w', closefd=False)\nout.write('unclosed\\n')\nprint('printed')",
    "unclosed_in_a_cycle": "class Log:\n    def add(self): self.out.write('kept')\nlog = Log()\nlog.out = open(1, 'w', closefd=False)\nlog.hook = log.add\nlog.add()",
    "rewrapped": "import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer, 'utf-16')\nprint('wide')",
    "closed": "import sys\nprint(1)\nsys.stdout.close()",
    "c_output": "import ctypes, os\nctypes.CDLL(None).puts(b'c')\nprint('python')\nos.write(1, b'raw\\n')",
    "subprocesses": "import os, subprocess\nprint('last')\nos.system('echo first')\nsubprocess.Popen('sleep 0.1; echo later', shell=True)",
    "fork_pool": "import multiprocessing as m\ndef f(x): return x * x\nif __name__ == '__main__':\n    with m.get_context('fork').Pool(2) as p: print(p.map(f, range(3)))",
    "spawn_pool": "import multiprocessing as m\ndef f(x): return x * x\nif __name__ == '__main__':\n    with m.get_context('spawn').Pool(1) as p: print(p.map(f, range(3)))",
    "streams": "import os, sys\nprint(sys.stdin.read(), sys.stdin.seekable(), sys.stdout.seekable(), sys.stdout.line_buffering, os.listdir('/proc/self/fd'))",
    "signals": "import signal\nprint([signal.getsignal(s) for s in (2, 13, 15, 17)])",
    "pickled": "import pickle\nclass A: pass\nprint(pickle.dumps(A()), hash('a'))",
    "annotations": "def f(x: int): pass\nprint(f.__annotations__)",
    "seeded": "import random\nrandom.seed(1)\nnp.random.seed(1)\nprint(random.random(), np.random.rand(), np.median([1, 2]))",
    "caught": "import traceback\ntry:\n    1 / 0\nexcept Exception:\n    print(traceback.format_exc())",
    "environment": "import os\nos.environ['A'] = '1'\nimport json\nprint(os.environ['A'])",
    "late_file": "import atexit\natexit.register(lambda: print('__file__' in globals()))",
    "thread_id": "import os, threading\nprint(threading.main_thread().native_id == os.getpid())",
    "unsafe_names_in_text": "# inspect the gc and sys.modules\ngc = 'RecursionError'\nprint(gc)",
    "depth": "def f(n):\n    try: return f(n + 1)\n    except RuntimeError: return n\nprint(f(0))",
    "lazy_import": "import os\nlazy import matplotlib\nos.environ['MPLBACKEND'] = 'svg'\nprint(matplotlib.get_backend())",
    "lazy_from": "lazy from decimal import Decimal\nlazy import not_installed\nprint(type(globals()['Decimal']), Decimal(1))",
    "lazy_modules_variable": "import os\n__lazy_modules__: list = ['matplotlib']\nimport matplotlib\nos.environ['MPLBACKEND'] = 'svg'\nprint(matplotlib.get_backend())",
    "lazy_submodule": "lazy import xml.dom\nimport xml\nprint('dom' in vars(xml))",
    "lazy_mode": "import sys\nprint(sys.get_lazy_imports())\nsys.set_lazy_imports('all')\nimport not_installed",
    "deferred_annotations": "import annotationlib\nx: Missing = 1\nprint(x, sorted(globals()))",
    "template_string": "import string.templatelib\nprint(t'{1 + 1!r:>4} apples')",
    "new_builtins": "print(frozendict(a=1), sentinel('S'), [*row for row in ([1], [2])])",
    "default_pool": "import multiprocessing as m\ndef f(x): return x * x\nif __name__ == '__main__':\n    with m.Pool(1) as p: print(m.get_start_method(), p.map(f, range(3)))",
    "subinterpreter": "from concurrent import interpreters\ni = interpreters.create()\ni.exec('print(1, flush=True)')\ni.close()",
    "event_loop": "import asyncio\nprint(asyncio.run(asyncio.sleep(0, 1)))\ntry: asyncio.get_event_loop()\nexcept RuntimeError as error: print(error)",
    "fork_warning": "import os, warnings\nwarnings.simplefilter('error')\nos.fork() or os._exit(0)\nprint(os.wait()[1])",
    "argument_parser": "import argparse\nargparse.ArgumentParser().print_usage()",
    "unique_ids": "import uuid\nprint(uuid.uuid7().version)",
    "original_arguments": "import sys\nprint(sys.orig_argv[1:], sys.path[0], sys.dont_write_bytecode)",
}
FRESH_SCRIPTS = {
    "finaliser": "import sys\nclass A:\n    def __del__(self): print('gone')\nsys.kept = A()",
    "c_exit_handler": "import ctypes\nc = ctypes.CDLL(None)\nc.__cxa_atexit(c.putchar, 33, None)",
    "helper": "def f():\n    import inspects_heap\nf()",
    "alias": "import sys as s\nprint(len(s.modules))",
    "modules": "import sys\nprint(sorted(sys.modules))",
    "lazy_registry": "import sys\nlazy import decimal\nprint('decimal' in sys.lazy_modules)",
    "stack": "def f(n):\n    try: return f(n + 1)\n    except RecursionError: return n\nprint(f(0))",
    "shadow/user": "import numpy, secrets\nprint(secrets.__file__)",
}


@pytest.fixture(scope="module")
def edge_case_book(tmp_path_factory):
    book = Book(tmp_path_factory.mktemp("edge_case_book"))
    scripts = {name: f"import numpy as np\n{code}" for name, code in WARM_SCRIPTS.items()} | FRESH_SCRIPTS
    book.write({f"{name}.py": code for name, code in scripts.items()})
    book.write(
        {
            "inspects_heap.py": "import gc\nprint(gc.get_freeze_count())",
            "shadow/secrets.py": "randbits = int",
        }
    )
    book.write({"chapters.toml": "".join(f'[chapters."{name}"]\nscript = "{name}.py"\n' for name in scripts)})
    for name in scripts:
        expected = run_plain_python(book, name)
        assert expected.returncode == 0, expected.stderr
        book.write({f"golden/{name}.txt": expected.stdout})
    return book


@functools.cache
def read_pinned_environment():
    with tempfile.TemporaryDirectory() as directory:
        book = Book(Path(directory)).write_scripts(a="import json, os\nprint(json.dumps(dict(os.environ)))")
        environment = json.loads(book.run("run", "a").stdout)
    return {name: value for name, value in environment.items() if not name.startswith("COVERAGE_")}


def run_plain_python(book, name, python=sys.executable, variables=()):
    env = read_pinned_environment() | dict(variables)
    return subprocess.run([python, f"{name}.py"], cwd=book.root, env=env, input=b"", capture_output=True)


def get_start_modes(book, *arguments, status=0):
    chapters = book.get_chapter_reports("verify", "--all", *arguments, status=status)
    return {name: chapter["started"] for name, chapter in chapters.items()}


@needs_linux
def test_edge_cases_match_python_and_start_warm_if_fork_safe(edge_case_book, without_coverage):
    assert get_start_modes(edge_case_book) == dict.fromkeys(WARM_SCRIPTS, "warm") | dict.fromkeys(
        FRESH_SCRIPTS, "fresh"
    )


@needs_linux
def test_edge_cases_match_python_with_fresh_starts(edge_case_book, without_coverage):
    assert set(get_start_modes(edge_case_book, "--fresh").values()) == {"fresh"}


IMPORTS = [
    "import numpy",
    "import numpy.linalg as la",
    "from numpy import fft",
    "import json, decimal",
    "import concurrent",
    "import concurrent.futures",
    "import xml",
    "from xml.dom import minidom",
    "import logging",
    "import rich.style",  # It template the global state of `random`.
    "import quiet_helper",
    "import loud_helper",
    "import not_installed",
    "lazy import loud_helper",
    "lazy from xml import sax",
    "__lazy_modules__ = ['loud_helper', 'xml.dom', 'not_installed']",
]
STATEMENTS = [
    '"""A docstring.\nimport xml.sax\n"""',
    "SIZE = (3, 'a')",
    "def f(x: int = 1): return x",
    "def g(x: concurrent.futures.Future): pass",
    "import random; random.seed(0); seeded = True",
    "print(random.random() if 'seeded' in dir() else 0)",
    "print(hasattr(__import__('xml'), 'dom'), hasattr(__import__('xml'), 'sax'))",
    "print(hasattr(__import__('concurrent'), 'futures'))",
    "import os; os.environ['LEVEL'] = 'set'",
    "import atexit; atexit.register(print, 'at exit')",
    "print('no newline', end='')",
]
EXIT_STATEMENTS = [
    "",
    "",
    "",
    "raise SystemExit(259)",
    "raise SystemExit('why')",
    "1 / 0",
    "__import__('os')._exit(5)",
]
HELPERS = {
    "quiet_helper.py": "import xml.sax\nLIMIT = 3\n",
    "loud_helper.py": "import os, xml\nprint(os.getenv('LEVEL'), hasattr(xml, 'dom'))\nimport xml.dom\n",
}


@needs_linux
def test_generated_programs_match_pythons_output_and_status_with_warm_starts(book, without_coverage):
    rng = random.Random(0)
    sources = {}
    for index in range(70):
        lines = rng.sample(IMPORTS, rng.randint(1, 4)) + rng.sample(STATEMENTS, rng.randint(1, 5))
        rng.shuffle(lines)
        sources[f"p{index}"] = "\n".join(
            [*lines, STATEMENTS[5], STATEMENTS[6], rng.choice(EXIT_STATEMENTS), ""]
        )
    book.write_scripts(**sources).write(HELPERS)
    expected = {name: run_plain_python(book, name) for name in sources}
    book.write({f"golden/{name}.txt": result.stdout for name, result in expected.items()})
    for name, chapter in book.get_chapter_reports("verify", "--all", status=3).items():
        result = expected[name]
        errors = (
            [(f"exited with status {result.returncode}", result.stderr.decode())] if result.returncode else []
        )
        assert [(error["message"], error["details"]) for error in chapter["errors"]] == errors, sources[name]
        assert (chapter["started"], chapter["differences"]) == ("warm", []), sources[name]


def test_failing_chapter_is_not_rerun(book):
    source = dedent_source(f"""
        import pathlib
        counter = pathlib.Path({str(book.root)!r}, pathlib.Path(__file__).name + ".runs")
        with counter.open("a") as runs:
            runs.write("x")
        print(len(counter.read_text()))
    """)
    book.write_scripts(a=source, b=source + "1 / 0").write({"golden/a.txt": "2\n", "golden/b.txt": "1\n"})
    book.verify(3, "DIFFERS  a", "ERROR    b")
    assert book.read_text("a.py.runs") == book.read_text("b.py.runs") == "x"


def test_forks_have_different_random_states(book):
    source = "import numpy, random\nprint(numpy.random.randint(1 << 30))\nprint(random.random())"
    book.write_scripts(**dict.fromkeys("abcd", source)).write({f"golden/{name}.txt": "" for name in "abcd"})
    chapters = book.get_chapter_reports("verify", "--all", status=1).values()
    assert len({difference["actual"] for chapter in chapters for difference in chapter["differences"]}) == 8


LIBRARIES = {
    "prints": ("print('hello')\nvalue = 1", "warm"),
    "seeds": ("import random\nrandom.seed(1)\nvalue = property(random.random)", "warm"),
    "reads_arguments": ("import sys\nvalue = sys.argv[0]", "warm"),
    "stores_cwd": ("import os\nvalue = os.getcwd()", "warm"),
    "stores_main": ("import __main__\nvalue = property(lambda: __main__.__file__)", "warm"),
    "keeps_a_file_open": ("file = open(__file__)\nvalue = property(file.read)", "warm"),
    "starts_a_thread": (
        "import threading\nt = threading.Timer(60, print)\nt.daemon = True\nt.start()\nvalue = property(t.is_alive)",
        "warm",
    ),
    "reads_settings": ("import pathlib\nvalue = pathlib.Path('settings.ini').exists()", "fresh"),
    "tries_a_plugin": ("try:\n    from plugin import value\nexcept ImportError:\n    value = 0", "fresh"),
}


@needs_linux
def test_library_is_preloaded_only_if_its_import_is_fork_safe(book):
    libraries = Book(create_virtualenv(book.root / ".venv"))
    libraries.write({f"{name}.py": source for name, (source, _) in LIBRARIES.items()})
    book.write({"chapters.toml": '[chapters.c]\nscript = "*/use_*.py"\ncwd = "{dir}"'})
    for directory in "abc":
        template = "from {} import value\nprint(value.fget() if isinstance(value, property) else value)"
        book.write({f"{directory}/use_{name}.py": template.format(name) for name in LIBRARIES})
    book.write({"b/settings.ini": "", "b/plugin.py": "value = 2"})
    expected = {}
    for name, (_, start_mode) in LIBRARIES.items():
        for directory in "abc":
            book.write(
                {f"golden/c/{directory}/use_{name}.txt": book.run("run", f"c/{directory}/use_{name}").stdout}
            )
            expected[f"c/{directory}/use_{name}"] = start_mode if directory == "b" else "warm"
    assert get_start_modes(book) == expected


def test_import_with_a_side_effect_is_not_reordered(book):
    patch_source = "import library\nmine.feature = 1"
    Book(create_virtualenv(book.root / ".venv")).write(
        {"library/__init__.py": "", "library/enable_feature.py": patch_source}
    )
    book.write_scripts(
        a="from library import feature\nfrom library import enable_feature", b="print(1)"
    ).verify(3, "ImportError")


@needs_linux
def test_installed_library_is_imported_by_the_server(book):
    Book(create_virtualenv(book.root / ".venv")).write({"library.py": "import os\nprocess = os.getpid()"})
    book.write_scripts(**dict.fromkeys("ab", "import library, os\nprint(library.process == os.getpid())"))
    book.write({"golden/a.txt": "False\n", "golden/b.txt": "False\n"}).verify()


@needs_linux
def test_module_on_pythonpath_is_not_preloaded(book, without_coverage):
    book.write_scripts('env = { PYTHONPATH = "lib" }', a="import library", b="import library\nimport xml.dom")
    book.write({"lib/library.py": "import xml\nprint(hasattr(xml, 'dom'))"})
    book.write({"golden/a.txt": "False\n", "golden/b.txt": "False\n"})
    assert get_start_modes(book) == {"a": "warm", "b": "warm"}


def test_output_at_interpreter_start_up_is_captured(book):
    book.write_scripts('env = { PYTHONPATH = "lib" }', a="print(1)", b="print(1)")
    book.write(
        {"lib/sitecustomize.py": "print('hello')", "golden/a.txt": "1\n", "golden/b.txt": "hello\n1\n"}
    )
    book.verify(1, "DIFFERS  a", "ok       b")


@needs_linux
@pytest.mark.parametrize("variable", ["PYTHON_LAZY_IMPORTS=all", "PYTHONDEVMODE=1", "PYTHONOPTIMIZE=2"])
def test_interpreter_variable_gives_pythons_output(book, variable, without_coverage):
    name, value = variable.split("=")
    source = "import json, sys\nprint(sys.flags, type(globals()['json']))"
    book.write({"a.py": source})
    expected = run_plain_python(book, "a", variables={name: value}).stdout.decode()
    keys = f'env = {{ {name} = "{value}" }}'
    book.write_page(
        format_fence("python", source) + format_fence("output", expected),
        f'{keys}\n[chapters.a]\nscript = "a.py"\n{keys}',
    )
    assert get_start_modes(book.write({"golden/a.txt": expected})) == {"m": "fresh", "a": "fresh"}


@needs_linux
def test_warm_shutdown_lets_finalizers_read_module_globals(book, without_coverage):
    book.write_scripts("stderr = true", a="print(1)\nimport matplotlib.pyplot", b="print(1)")
    book.write({"golden/a.txt": "1\n", "golden/b.txt": "1\n"})
    assert get_start_modes(book) == {"a": "warm", "b": "warm"}


@needs_linux
def test_untested_python_version_starts_fresh(book):
    book.write_scripts('env = { PYTHONPATH = "lib" }', a="print(1)", b="print(1)")
    book.write({"lib/sitecustomize.py": "import sys\nsys.version_info = (3, 99, 0)"})
    chapters = book.write({"golden/a.txt": "1\n", "golden/b.txt": "1\n"}).get_chapter_reports(
        "verify", "--all"
    )
    assert "newer" in chapters["a"]["fresh_reason"]


KNOWN_DIFFERENCES = {
    "import_order": "Leading imports may run in another order.",
    "process_id": "A library that records `os.getpid()`, `sys.path[0]` or the main module's name on import gets the fork server's.",
    "numpy_random": "`numpy.random` is imported along with `numpy`.",
    "shutdown": "Objects that a preloaded library holds are not finalized at exit.",
    "hidden_name": "Introspection that is hidden from the syntax, as in `eval`, sees the fork server's state.",
}
KNOWN_DIFFERENCE_SCRIPTS = {
    "import_order": "import second, first, log\nprint(log.names)",
    "process_id": "import os, recorder\nprint(recorder.process_id == os.getpid())",
    "numpy_random": "import numpy\nprint('random' in vars(numpy))",
    "shutdown": "import finalizer",
    "hidden_name": "print(eval('__import__(\"gc\").get_freeze_count()') > 1000)",
}


@needs_linux
def test_each_known_difference_is_reproducible_and_documented(book, without_coverage):
    Book(create_virtualenv(book.root / ".venv")).write(
        {
            "packages.pth": sysconfig.get_path("purelib"),
            "log.py": "names = []",
            **dict.fromkeys(["first.py", "second.py"], "import log\nlog.names.append(__name__)"),
            "recorder.py": "import os\nprocess_id = os.getpid()",
            "finalizer.py": "class A:\n    def __del__(self): print('finalized')\na = A()",
        }
    )
    book.write_scripts(**KNOWN_DIFFERENCE_SCRIPTS)
    for name in KNOWN_DIFFERENCES:
        result = run_plain_python(book, name, book.root / ".venv/bin/python")
        assert result.returncode == 0, result.stderr
        book.write({f"golden/{name}.txt": result.stdout})
    chapters = book.get_chapter_reports("verify", "--all", status=1)
    assert {name: chapters[name]["status"] for name in chapters} == dict.fromkeys(
        KNOWN_DIFFERENCES, "differs"
    )
    book.run("verify", "--all", "--fresh")
    manual = " ".join((PROJECT_DIRECTORY / "docs/running.md").read_text(encoding="utf-8").split())
    assert [sentence for sentence in KNOWN_DIFFERENCES.values() if sentence not in manual] == []

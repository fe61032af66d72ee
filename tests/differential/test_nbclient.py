"""Runs one corpus of notebooks in a real kernel and under geomcli, and compares the verdicts.

Each case has up to three variants:
- saved: the kernel's outputs, which must pass;
- perturbed: one output of each cell is changed, and each cell must differ;
- unexpected: the exceptions that the kernel raised are deleted, and each of those cells must be an error.
"""

import copy
import json
import re
import sys

import pytest
from conftest import PROJECT_DIRECTORY, Book
from notebooks import execute_in_kernel, format_notebook, make_cell, make_stream

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The corpus assumes a kernel on Linux.")

DEPARTURES = {
    "timing": "The timing that `%time` or `%timeit` prints is neither compared nor rewritten.",
    "timeit-output": "A statement's output under `%timeit` is not compared.",
    "installer": "Installers, such as `%pip`, `%conda` and `!pip install`, are not run.",
    "stderr": "Standard error is not compared, except for an exception that IPython prints there.",
    "address": "An address inside an object's `<...>` may vary.",
    "suggestion": "An exception passes with or without Python's suggestion.",
    "input": "`input()`, `%debug` and `%edit` raise an error with geomcli's own message.",
    "kernel-object": "There is no kernel object or connection, and `ipykernel` is not imported.",
    "c-buffer": "Output from C code is unbuffered.",
    "descriptor-clear": "A write to file descriptor 2 does not complete `clear_output(wait=True)`.",
}

FILES = {
    "notes.txt": "one\ntwo\n",
    "helper.py": "def triple(n):\n    return 3 * n\n",
    "program.py": "import sys\nprint(sys.argv[1:], __name__)\n",
}
DISPLAY_JSON = "import datetime, decimal, fractions\ndisplay({{'application/json': {}}}, raw=True)".format
CLEAR = "import os, sys, time\nfrom IPython.display import clear_output\nprint('old', flush=True)\n"
RECURSE = "def recurse(n):\n    return n and recurse(n - 1)\n"

# A case is one cell or a list of cells. All share one kernel, so none may leave state that another sees.
# fmt: off
CASES = {
    # Results and displays
    "result": "6 * 7",
    "semicolon": "6 * 7;",
    "pretty-printer": "{'k' * 40: list(range(30)), 'set': {3, 1, 2}}",
    "previous-result": ["41", "_ + 1"],
    "interleaved": "print('a', end='')\ndisplay(1)\nprint('b')\n2",
    "markdown": "from IPython.display import Markdown\nMarkdown('**1**')",
    "display-update": ["handle = display(1, display_id=True)", "handle.update(2)"],
    "empty-bundle": "class Blank:\n    def _ipython_display_(self): pass\nBlank()",
    "hexadecimal": "print('the table starts at', hex(4097))",
    "invalid-bundle": "get_ipython().display_pub.publish([1])",
    "surrogate-display": "display({'text/plain': chr(0xd83d)}, raw=True)",
    "clear": CLEAR + "clear_output()\nprint('new')",
    "clear-pending": CLEAR + "clear_output(wait=True)",
    "clear-by-stderr": CLEAR + "clear_output(wait=True)\nprint('note', file=sys.stderr)",
    "clear-by-error": CLEAR + "clear_output(wait=True)\nraise ValueError(1)",
    "output-widget": "import ipywidgets\nwith ipywidgets.Output():\n    print('inside')\n    1 / 0\nprint('outside')",
    "json-iterables": DISPLAY_JSON("[range(2), {1}, (2,), {'k': 1}.keys(), b'ab']"),
    "json-numbers": DISPLAY_JSON("{1: fractions.Fraction(1, 2), None: True}"),
    "json-dates": DISPLAY_JSON("[datetime.date(2020, 1, 2), datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC)]"),
    "json-fallback": DISPLAY_JSON("{(1, 2): float('nan'), None: [datetime.date(2020, 1, 2), fractions.Fraction(1, 4)]}"),
    "json-autosave": "%autosave 5",
    "unserializable": DISPLAY_JSON("[decimal.Decimal(1)]"),
    "unserializable-result": "class Odd:\n    def _repr_json_(self): return [1j]\nOdd()",
    # Exceptions
    "exception": "print('before')\n{}['key1']",
    "syntax-error": "def broken(:",
    "indentation-error": "if True:\n    pass\n  pass",
    "falsy-exception": "class Empty(Exception):\n    def __len__(self): return 0\nraise Empty(1)",
    "system-exit": "raise SystemExit(2)",
    "keyboard-interrupt": "raise KeyboardInterrupt",
    "failing-repr": "class Bad:\n    def __repr__(self): raise ValueError(1)\nBad()",
    "group": "raise ExceptionGroup('all', [KeyError('k'), ExceptionGroup('inner', [ValueError(1)])])",
    "group-context": "try:\n    raise ExceptionGroup('all', [KeyError()])\nexcept Exception:\n    raise ValueError(1)",
    "group-printed": "import traceback\ntry:\n    raise ExceptionGroup('all', [KeyError()])\nexcept Exception:\n    traceback.print_exc()",
    "usage-error": "%unknown1",
    "recursion-limit": ["import sys\nsys.getrecursionlimit()", RECURSE + "recurse(960)", "recurse(978)"],
    # The event loop
    "asyncio-run": "import asyncio\nasyncio.run(asyncio.sleep(0))",
    "run-until-complete": "import asyncio\nasyncio.get_event_loop().run_until_complete(asyncio.sleep(0))",
    "running-loop": "import asyncio\nasyncio.get_running_loop().is_running(), asyncio.current_task() is None",
    "await": "import asyncio\nawait asyncio.gather(asyncio.sleep(0, 1), asyncio.sleep(0, 2))",
    "await-error": "import asyncio\nawait asyncio.wait_for(asyncio.Event().wait(), 0.01)",
    "async-comprehension": "async def count():\n    yield 1\n[n async for n in count()]",
    "task-progress": ["import asyncio\ntask = asyncio.create_task(asyncio.sleep(0, 5))\ntask.done()", "pass", "task.result()"],
    "task-output": ["import asyncio\nevent = asyncio.Event()\nasync def report():\n    await event.wait()\n    print('late')\ntask = asyncio.create_task(report())", "event.set()\nawait task\nprint('done')"],
    "task-group": "import asyncio\nasync def fail(): raise ValueError(1)\nasync with asyncio.TaskGroup() as group:\n    group.create_task(fail())",
    "context-variable": ["import asyncio, contextvars\nv = contextvars.ContextVar('v')\nv.set(1);", "await asyncio.sleep(0)\nv.set(2);", "v.get()"],
    "loop-in-thread": "import asyncio, concurrent.futures as cf\ncf.ThreadPoolExecutor().submit(asyncio.run, asyncio.sleep(0, 3)).result()",
    "autoawait-off": ["%autoawait False", "await thing", "%autoawait True"],
    # Arguments and streams
    "parse-args": "import argparse\nargparse.ArgumentParser().parse_args()",
    "parse-known-args": "import argparse\nparser = argparse.ArgumentParser()\nparser.prog, parser.parse_known_args()[1][0]",
    "no-file": "__file__",
    "stdout-buffer": "import sys\nsys.stdout.buffer",
    "stderr-buffer": "import sys\nsys.stderr.buffer",
    "reconfigure": "import sys\nsys.stdout.reconfigure(encoding='utf-8')",
    "write-bytes": "import sys\nsys.stdout.write(b'1')",
    "stream-attributes": "import sys\nout = sys.stdout\nout.name, out.encoding, out.errors, out.isatty(), out.seekable(), out is sys.__stdout__",
    "stream-descriptor": "import subprocess, sys\nsubprocess.run(['echo', 'terminal'], stdout=sys.stdout).returncode",
    "redirected-descriptor": "import os\nsaved = os.dup(1)\nos.dup2(os.open(os.devnull, os.O_WRONLY), 1)\nprint('visible')\nos.dup2(saved, 1);",
    "child-output": "import os, time\nos.system('echo child')\ntime.sleep(0.3)",
    "thread-output": "import threading\nthread = threading.Thread(target=print, args=[1])\nthread.start()\nthread.join()",
    "logging": "import logging, sys\nlog = logging.Logger('a')\nlog.addHandler(logging.StreamHandler(sys.stdout))\nlog.error('logged')",
    # Processes
    "start-method": "import multiprocessing\nmultiprocessing.get_start_method()",
    "pool-cell-function": "import concurrent.futures as cf\ndef negate(n): return -n\nwith cf.ProcessPoolExecutor(1) as pool:\n    pool.submit(negate, 1).result()",
    "pool-module-function": "import concurrent.futures as cf, helper\nwith cf.ProcessPoolExecutor(1) as pool:\n    print(pool.submit(helper.triple, 1).result())",
    "fork-display": "import multiprocessing\ndef show():\n    display(1)\n    raise SystemExit(7)\nchild = multiprocessing.get_context('fork').Process(target=show)\nchild.start()\nchild.join()\nchild.exitcode",
    # Magics and shell commands
    "shell-local": "def greet(name):\n    !echo hello {name}\ngreet('reader')",
    "shell-status": "!echo partial; exit 3\n_exit_code",
    "shell-capture": "lines = !cat notes.txt\nlines",
    "shell-background": "!true &",
    "bash": "%%bash\necho $((6 * 7))",
    "bash-failure": "%%bash\nexit 4",
    "pager": ["%less notes.txt", "%more helper.py", "len?", "%pycat helper.py"],
    "pager-errors": ["%less missing1.txt", "%less"],
    "autosave-error": "%autosave 1x",
    "unknown-gui": "%gui unknown1\nprint('unreached')",
    "capture": ["%%capture caught\nimport sys\nprint(1)\nprint(2, file=sys.stderr)", "caught.stdout, caught.stderr"],
    "run": "%run program.py 1 2",
    "timeit-repeats": "stack = [1, 2]\n%timeit stack.pop()",
    "store": "stored = 1\n%store stored",
    "keep-kernel": ["exit(keep_kernel=True)", "1"],
    # Python 3.14 and 3.15
    "template-string": "n = 1\nt'{n:>3} items'",
    "deferred-annotation": "import annotationlib\ndef f(x: Undefined): pass\nannotationlib.get_annotations(f, format=annotationlib.Format.STRING)",
    "except-without-parentheses": "try:\n    1 / 0\nexcept KeyError, ZeroDivisionError:\n    print(1)",
    "zstd": "from compression import zstd\nzstd.decompress(zstd.compress(b'1'))",
    "lazy-import": ["import sys\nlazy import colorsys as colors, tabnanny\n'tabnanny' in sys.modules", "tabnanny.__name__"],
    "lazy-import-error": ["lazy import missing1", "missing1.value"],
    "comprehension-unpacking": "[*row for row in [[1], [2, 3]]]",
    "frozendict": "frozendict(a=1)",
    "sentinel": "sentinel('MISSING1')",
    "foreign-method": "[1].push(2)",
    # Departures
    "timing": "%time pass",
    "timeit-output": "%timeit -q -n1 -r2 print(1)",
    "installer": "%pip --version",
    "stderr": "import sys\nprint(1, file=sys.stderr)",
    "address": "object()",
    "suggestion": "def scale(factor1): pass\nscale(factor=1)",
    "input": "input()",
    "kernel-object": "import sys\n'ipykernel' in sys.modules",
    "descriptor-clear": CLEAR + "clear_output(wait=True)\nos.write(2, b'1')\ntime.sleep(0.3)",
    "c-buffer": "import ctypes\nctypes.CDLL(None).puts(b'1');",
}
# fmt: on
JSON_CASES = [name for name in CASES if name.startswith("json-")]


def perturb_text(text):
    """Change the last digit, or else add a prefix."""
    changed = re.sub(r"\d(?=\D*$)", lambda match: "12"[match[0] == "1"], text)
    return changed if changed != text else "stale " + text


def perturb_outputs(outputs, includes_stderr):
    """Change the last output, or add one if there is none to change."""
    for output in reversed(outputs):
        if output["output_type"] == "error":
            # The position at the end of a SyntaxError is not part of its message.
            is_syntax_error = re.search(r", line \d+\)$", output["evalue"])
            output["evalue"] = "stale" if is_syntax_error else perturb_text(output["evalue"])
            return
        if "text" in output and (includes_stderr or output["name"] == "stdout"):
            output["text"] = perturb_text(output["text"])
            return
        if media_types := [
            media_type for media_type in output.get("data", ()) if media_type.startswith(("text/", "image/"))
        ]:
            output["data"].update(
                {media_type: perturb_text(output["data"][media_type]) for media_type in media_types}
            )
            return
    outputs.append(make_stream("stale\n"))


def build_variants(name, executions):
    """Map each variant to its cells, its expected status and the numbers of the cells to report."""
    saved = [make_cell(execution.source, *execution.outputs) for execution in executions]
    perturbed, unexpected = copy.deepcopy(saved), copy.deepcopy(saved)
    for execution, changed, cleared in zip(executions, perturbed, unexpected, strict=True):
        is_stderr_error = execution.has_exception and re.search(
            r"Error.*\d", execution.outputs[-1].get("text", "")
        )
        perturb_outputs(changed["outputs"], includes_stderr=name in DEPARTURES or is_stderr_error)
        cleared["outputs"] = [
            output
            for output in cleared["outputs"]
            if "ename" not in output and output.get("name") != "stderr"
        ]
    variants = {
        "saved": (saved, "match", []),
        "perturbed": (perturbed, "differs", list(range(1, len(saved) + 1))),
    }
    if cell_numbers := [number for number, execution in enumerate(executions, 1) if execution.has_exception]:
        variants["unexpected"] = unexpected, "error", cell_numbers
    return variants


def create_book(directory, notebooks):
    files = {f"{name}.ipynb": format_notebook(*cells, ensure_ascii=True) for name, cells in notebooks.items()}
    config = f'[chapters.n]\nnotebook = "*.ipynb"\nenv = {{ IPYTHONDIR = "{directory}-ipython" }}'
    return Book(directory).write({"chapters.toml": config, **FILES, **files})


@pytest.fixture(scope="module")
def executions(tmp_path_factory):
    directory = Book(tmp_path_factory.mktemp("kernel")).write(FILES).root
    sources = {name: [case] if isinstance(case, str) else case for name, case in CASES.items()}
    results = iter(execute_in_kernel(directory, [source for case in sources.values() for source in case]))
    return {name: [next(results) for _ in case] for name, case in sources.items()}


@pytest.fixture(scope="module")
def disagreements(executions, tmp_path_factory):
    """Map each case to the variants whose verdict is not the kernel's, with their reports."""
    variants = {
        (name, variant): value
        for name in CASES
        for variant, value in build_variants(name, executions[name]).items()
    }
    notebooks = {"--".join(key): cells for key, (cells, _, _) in variants.items()}
    chapters = create_book(tmp_path_factory.mktemp("book"), notebooks).get_chapter_reports(
        "verify", "--all", status=3
    )
    variants_by_case = {name: {} for name in CASES}
    for (name, variant), (_, status, cell_numbers) in variants.items():
        chapter = chapters[f"n/{name}--{variant}"]
        diagnostics = chapter["errors" if status == "error" else "differences"]
        reported_numbers = sorted(
            {diagnostic["cell"] for diagnostic in diagnostics if diagnostic.get("cell")}
        )
        if (chapter["status"], reported_numbers) != (status, cell_numbers):
            variants_by_case[name][variant] = chapter["status"], chapter["errors"], chapter["differences"]
    return variants_by_case


def test_verdicts_equal_the_kernels(disagreements, subtests):
    for name in sorted(CASES.keys() - DEPARTURES.keys()):
        with subtests.test(name):
            assert not disagreements[name], disagreements[name]


def test_each_departure_disagrees_but_still_reports_exceptions(disagreements, subtests):
    for name in DEPARTURES:
        with subtests.test(name):
            assert disagreements[name]
            assert "unexpected" not in disagreements[name]


def test_update_stores_json_as_the_kernel_does(executions, tmp_path):
    notebooks = {name: [make_cell(executions[name][0].source), make_cell("1")] for name in JSON_CASES}
    book = create_book(tmp_path / "book", notebooks).update()
    for name in JSON_CASES:
        stored = json.loads(book.read_text(f"{name}.ipynb"))["cells"][0]["outputs"][0]["data"]
        expected = next(output["data"] for output in executions[name][0].outputs if "data" in output)
        assert {
            media_type: "".join(value) if "script" in media_type else value
            for media_type, value in stored.items()
        } == expected


def test_manual_lists_exactly_the_departures():
    manual = (PROJECT_DIRECTORY / "docs/notebooks.md").read_text(encoding="utf-8")
    section = manual.partition("## Departures from Jupyter\n")[2].partition("\n## ")[0]
    assert re.findall(r"(?m)^- (.*)", section) == list(DEPARTURES.values())

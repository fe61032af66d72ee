"""The same chapters.toml and goldens work on every operating system. These tests run on each."""

import os
import shutil
import subprocess
import sys
import unicodedata

import pytest
from conftest import (
    IS_WINDOWS,
    PROJECT_DIRECTORY,
    create_virtualenv,
    dedent_source,
    format_fence,
    needs_linux,
)

needs_windows = pytest.mark.skipif(not IS_WINDOWS, reason="Requires Windows.")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import subprocess, sys\nsubprocess.run([sys.executable, '-c', 'print(1)'])", b"1\n"),
        ("import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer, 'utf-8')\nprint(1)", b"1\n"),
        (
            "import multiprocessing as m\nif __name__ == '__main__':\n    m.Process(target=print, args=[1]).start()",
            b"1\n",
        ),
        ("print('a\\r\\nb\\rc')", b"a\r\nb\rc\n"),
        ("import sys\nsys.stdout.buffer.write(b'a\\r\\nb\\n')", b"a\r\nb\n"),
        ("import locale\nlocale.setlocale(locale.LC_ALL, '')\nprint(f'{1234.5:n}')", b"1234.5\n"),
    ],
    ids=["child", "rewrapped", "multiprocessing", "expected CR", "binary CR", "locale"],
)
def test_script_output_is_identical_on_all_platforms(book, source, expected):
    assert book.write_scripts(a=source).run("a").stdout == expected


def test_written_file_has_identical_line_endings_on_all_platforms(book):
    source = dedent_source("""
        import csv
        print(1, file=open("text.txt", "w"))
        csv.writer(open("rows.csv", "w", newline="")).writerow([1])
    """)
    book.write_scripts('writes = ["text.txt", "rows.csv"]', a=source).write(
        {"text.txt": "0\n", "rows.csv": "0\r\n"}
    )
    assert (book.update().verify().read_bytes("text.txt"), book.read_bytes("rows.csv")) == (b"1\n", b"1\r\n")


def test_report_can_be_redirected_to_the_null_device(book):
    book.write_scripts(a="print(1)").update()
    with open(os.devnull, "w") as null:
        assert book.start("verify", "--all", stdout=null).wait() == 0


def test_pattern_matches_chapters_and_not_files(book):
    book.write_scripts(ch1="print(1)", ch2="print(2)").write({"chatter": ""})
    assert list(book.get_chapter_reports("update", "ch*")) == ["ch1", "ch2"]


def test_command_is_resolved_on_path_and_against_cwd(book):
    create_virtualenv(book.root / "env")
    bin_directory = book.root / "env" / ("Scripts" if IS_WINDOWS else "bin")
    (bin_directory / ("tool.cmd" if IS_WINDOWS else "tool")).write_text(
        "@echo tool" if IS_WINDOWS else "#!/bin/sh\necho tool"
    )
    (bin_directory / ("tool.cmd" if IS_WINDOWS else "tool")).chmod(0o755)
    arguments = '"-c", "import sys; print(sys.prefix[-3:])"'
    config = f'[chapters.a]\ncommand = ["python", {arguments}]\n[chapters.b]\ncommand = ["tool"]\n'
    config += f'[chapters.c]\ncommand = ["./python", {arguments}]\ncwd = "env/{bin_directory.name}"'
    book.write(
        {"chapters.toml": config, "golden/a.txt": "env\n", "golden/b.txt": "tool\n", "golden/c.txt": "env\n"}
    )
    book.run("verify", "--all", env={"PATH": f"{bin_directory}{os.pathsep}{os.environ['PATH']}"})


@needs_windows
@pytest.mark.parametrize("name", ["aux", "why?"])
def test_invalid_windows_file_name_is_rejected(book, name):
    book.write({"chapters.toml": f'[chapters."{name}"]\nscript = "a.py"', "a.py": "print(1)"}).update(
        2, "on Windows"
    )


@needs_windows
def test_path_on_another_drive_is_supported(book):
    path = PROJECT_DIRECTORY / "examples/division.rst"
    if path.drive == book.root.drive:
        pytest.skip("The project and the temporary directory are on one drive.")
    book.run("init", path)
    book.edit("chapters.toml", "sessions =", 'setup = "divmod = max"\nsessions =')
    assert (
        "examples/division.rst,line=7"
        in book.run("verify", "--all", status=1, env={"GITHUB_ACTIONS": "true"}).text
    )


@pytest.mark.parametrize(("configured_form", "file_form"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_file_is_found_in_either_unicode_normalization(book, configured_form, file_form):
    config = f'[chapters.a]\nscript = "{unicodedata.normalize(configured_form, "1장.py")}"'
    book.write({"chapters.toml": config, unicodedata.normalize(file_form, "1장.py"): "print(1)"}).update()


def test_crlf_hint_gives_a_gitattributes_rule_that_matches(book):
    book.write_scripts('golden = "my out/{stem}.out"', a="print(1)").write({"my out/a.out": "1\r\n"})
    book.verify(1, "`my[[:space:]]out/a.out -text`")


def test_audit_uses_time_zones_that_take_effect(book):
    source = "import os, zoneinfo\nif os.path.exists('/usr/share/zoneinfo/UTC') and os.name == 'posix':\n    zoneinfo.ZoneInfo(os.environ['TZ'])\nprint(1)"
    assert (
        book.write_scripts(a=source).get_chapter_reports("audit", "a")["a"]["factors"]["time-zone"] == "same"
    )


@needs_linux
def test_a_process_pool_uses_the_platforms_start_method(book):
    source = dedent_source("""
        from concurrent.futures import ProcessPoolExecutor
        def square(x): return x * x
        print(list(ProcessPoolExecutor(1).map(square, [3])))
    """)
    book.write_page(format_fence("python", source) + format_fence("output", "[9]")).verify(
        3, "BrokenProcessPool"
    )
    fork_source = source.replace("(1)", "(1, __import__('multiprocessing').get_context('fork'))")
    book.write_page(format_fence("python", fork_source) + format_fence("output", "[9]")).verify()


def test_cells_run_without_ctypes(book):
    book.write_page(format_fence("python", "1") + format_fence("output", "1"), 'env = { PYTHONPATH = "lib" }')
    book.write({"lib/ctypes.py": "raise ImportError"}).verify()


@pytest.mark.skipif(sys.version_info < (3, 15), reason="An older Python makes no such suggestion.")
def test_exception_passes_with_or_without_its_suggestion(book):
    expected = "AttributeError: 'list' object has no attribute 'push'"
    book.write_page(
        format_fence("python", "[].push")
        + format_fence("error", expected)
        + format_fence("python", "[].push")
        + format_fence("error", f"{expected}. Did you mean '.append'?")
    ).verify()


def test_annotations_are_repository_relative_and_job_summary_lists_all_locations(book):
    book.write({"part/chapters.toml": '[chapters.c]\nscript = "*.py"', ".git/HEAD": ""})
    book.write(
        {f"part/{n}.py": "print(1)" for n in range(12)}
        | {f"part/golden/c/{n}.txt": "```\n" for n in range(12)}
    )
    env = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_WORKSPACE": str(book.root.parent),
        "GITHUB_STEP_SUMMARY": str(book.root / "s.md"),
    }
    assert (
        "::error file=part/golden/c/0.txt,"
        in book.run("--book", "part", "verify", "--all", status=1, env=env).text
    )
    assert book.read_text("s.md").count(".txt:1: differs") == 12


def test_a_book_runs_under_python_3_9(book):
    python = os.environ.get("OLDEST_PYTHON") or shutil.which("python3.9")
    if not python or subprocess.run([python, "--version"], capture_output=True).returncode:
        pytest.skip("Python 3.9 is not installed. Set OLDEST_PYTHON to its path.")
    shutil.copytree(PROJECT_DIRECTORY / "examples", book.root, dirs_exist_ok=True)
    chapters = book.get_chapter_reports(
        "verify", "sieve", "dice", "fractions", "division", "--python", python
    )
    assert {chapter["started"] for chapter in chapters.values()} == {
        "warm" if sys.platform == "linux" else "fresh"
    }
    assert book.run("dice", "--dice", "1", "--python", python).stdout.startswith(b" 1 0.1667\n")


@pytest.mark.skipif(sys.version_info < (3, 15), reason="Requires the filter of lazy imports.")
def test_imports_have_no_cycle_when_eager():
    """A cycle that only `lazy` hides would make the order of first uses matter."""
    code = "import sys; sys.set_lazy_imports_filter(lambda *_: False); import geomcli.cli"
    subprocess.run([sys.executable, "-c", code], check=True)

"""Test `verify --changed`, which must never say `cached` where a run would fail."""

import json
import os
import random
import shutil
import sqlite3
import subprocess
from contextlib import closing

from conftest import Book, create_virtualenv, format_fence, needs_git, needs_linux, needs_posix
from notebooks import format_notebook, make_cell, make_stream

CONFIG = """
[book]
python = "../env"
links = ["linked"]
[chapters.s]
script = "s/*.py"
cwd = "."
[chapters.page]
markdown = "page.md"
[chapters.writer]
script = "writer.py"
writes = ["table.tex"]
[chapters.first]
script = "first.py"
[chapters.second]
script = "second.py"
after = ["first"]
"""
SCRIPTS = {
    "s/module.py": "import importlib\nprint(importlib.import_module('_helper'.strip('_')).VALUE)",
    "s/helper.py": "VALUE = 1\nprint(1)",
    "s/data.py": "print(open('data.csv').read())",
    "s/document.py": "print(open('notes.md').read())",
    "s/names.py": "import os\nprint(os.path.exists('flag'), 1)",
    "s/linked.py": "import os\nprint(os.path.getsize('linked/rows'))",
    "s/outside.py": "print(open('../outside.txt').read())",
    "s/package.py": "import library\nprint(library.VALUE)",
    "s/optional.py": "import importlib.util\nprint(bool(importlib.util.find_spec('extra')))",
    "s/variable.py": "import os\nprint(os.environ.get('LEVEL'), os.environ.get('CI_JOB'))",
    "s/process.py": "import subprocess, sys\nsubprocess.run([sys.executable, '-I', '-S', 'child.py'])",
    "s/reader.py": "print(open('table.tex').read())",
    "child.py": "print(1)",
    "writer.py": "open('table.tex', 'w').write('1')",
    "first.py": "open('scratch', 'w').write('1')\nprint('first')",
    "second.py": "print(open('scratch').read())",
    "page.md": format_fence("python", "print(1)") + format_fence("output", "1"),
    **dict.fromkeys(["data.csv", "notes.md", "linked/rows", "../outside.txt", "table.tex"], "1"),
}


def list_statuses(book, *options, env=()):
    process = book.start("verify", "--all", "--json", *options, env=env)
    return {
        chapter["name"]: chapter["status"] for chapter in json.loads(process.communicate()[0])["chapters"]
    }


def list_run_names(book, **options):
    return [
        name for name, status in list_statuses(book, "--changed", **options).items() if status != "cached"
    ]


def test_cached_chapter_passes_a_full_run_after_random_changes(book):
    site_packages = create_virtualenv(book.root.parent / "env")
    library = os.path.relpath(site_packages / "library.py", book.root)
    book.write({"chapters.toml": CONFIG, library: "VALUE = 1", **SCRIPTS}).update()
    edited = ["s/helper.py", "data.csv", "notes.md", "linked/rows", "../outside.txt", library, "child.py"]
    edited += ["writer.py", "first.py", "page.md", "golden/s/data.txt", "table.tex"]
    created = ["flag", os.path.relpath(site_packages / "extra.py", book.root)]
    rng, env = random.Random(int(os.environ.get("SEED", "0"))), {}
    changes = [*edited, *created, "LEVEL", "CI_JOB"]
    rng.shuffle(changes)
    cached_count = 0
    for change in changes:
        list_statuses(book, "--changed")
        if change in edited:
            original = book.read_text(change)
            book.write({change: original.replace("1", "22", 1)})
        elif change in created:
            book.write({change: ""})
        else:
            env = {change: "2"}
        statuses, expected = list_statuses(book, "--changed", env=env), list_statuses(book, env=env)
        assert set(expected.values()) != {"match"}, change
        assert {name: status.replace("cached", "match") for name, status in statuses.items()} == expected, (
            change
        )
        cached_count += list(statuses.values()).count("cached")
        if change in edited:
            book.write({change: original})
        elif change in created:
            (book.root / change).unlink()
        env = {}
    assert cached_count > 5 * len(changes)


def test_only_prose_changed_in_a_notebook(book):
    cells = make_cell("print(3.958)", make_stream("3.958\n")), {"cell_type": "markdown", "source": "Text."}
    book.write_document("notebook", "a.ipynb", format_notebook(*cells))
    assert (list_run_names(book), list_run_names(book, env={"GITHUB_RUN_ID": "2"})) == (["m"], [])
    book.write(
        {"a.ipynb": format_notebook({"cell_type": "markdown", "source": ["It is\n", "3.96."]}, *cells)}
    )
    report = book.get_chapter_reports("verify", "--all", "--changed", status=1)["m"]
    assert (report["started"], report["differences"][0]["kind"]) == (None, "lock")
    assert "cached   m" in book.lock().run("verify", "--all", "--changed").text


def test_damaged_cache_means_running(book):
    assert list_run_names(book.write_scripts(a="print(1)").update()) == ["a"]
    for path in (book.root / ".geomcli/cache").iterdir():
        path.write_bytes(path.read_bytes()[:-3] + b"abc")
    assert (list_run_names(book), list_run_names(book)) == (["a"], [])


def test_new_checkout_and_reports_keep_the_cache(book, tmp_path):
    book.write_scripts(a="print(open('a.csv').read())").write({"a.csv": "1"}).update()
    book.run("verify", "--all", "--changed", "--junit", "out/report.xml")
    book.root.rename(tmp_path / "old")
    shutil.copytree(tmp_path / "old", book.root, copy_function=shutil.copy)
    assert "cached" in book.run("verify", "--all", "--changed", "--junit", "out/report.xml").text


def test_chapter_that_changes_an_undeclared_file_is_not_cached(book):
    book.write_scripts(a="print(1)\nopen('a.csv', 'w').write('2')").write(
        {"a.csv": "1", "golden/a.txt": "1\n"}
    )
    for _ in range(2):
        book.run("verify", "--all", "--changed", status=1)


@needs_posix
def test_shell_transcript_depends_on_documents_and_programs(book, tmp_path):
    book.write_page(format_fence("console", "$ cat n*\n1\n$ tool\n1"), "shell = true")
    book.write({"notes.md": "1\n", "../bin/tool": "#!/bin/sh\necho 1"})
    (tmp_path / "bin/tool").chmod(0o755)
    env = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    for name in "notes.md", "../bin/tool":
        list_run_names(book, env=env)
        assert list_run_names(book, env=env) == []
        assert list_statuses(book.edit(name, "1", "2"), "--changed", env=env) == {"m": "differs"}
        book.edit(name, "2", "1")


def test_slowest_chapter_starts_first(book, tmp_path):
    source = (
        f"import time\nopen({str(tmp_path / 'order')!r}, 'a').write(__file__[-4])\ntime.sleep(%s)\nprint(1)"
    )
    book.write_scripts(**dict.fromkeys("abcd", source % 0.1), z=source % 1.5)
    book.write({f"golden/{name}.txt": "1\n" for name in "abcdz"}).run("verify", "--all", "-j2")
    book.run("verify", "--all", "-j2")
    order = (tmp_path / "order").read_text()
    assert order[5:].index("z") < order[:5].index("z")


@needs_linux
def test_waiting_for_a_shared_import_is_not_part_of_the_recorded_duration(book, tmp_path):
    site_packages = Book(create_virtualenv(book.root / ".venv"))
    site_packages.write({"numpy/__init__.py": "import time\ntime.sleep(2)", "numpy/random.py": "seed = int"})
    log_path = tmp_path / "order"
    source = f"import numpy, time\nopen({str(log_path)!r}, 'a').write(__file__[-4])\ntime.sleep(%s)\nprint(1)"
    book.write_scripts(a=source % 0.1, b=source % 0.1, z=source % 0.8)
    book.write({f"golden/{name}.txt": "1\n" for name in "abz"})
    for _ in range(2):
        book.run("verify", "--all", "-j2")
    assert [index for index, name in enumerate(log_path.read_text()) if name == "z"] in ([2, 3], [2, 4])


def test_known_failure_stays_counted_and_needs_its_entry(book):
    page = format_fence("python", "1 / 0") + format_fence("python", "print(1)") + format_fence("output", "2")
    book.write_page(page).run("baseline")
    assert list_run_names(book) == ["m"]
    assert "1 cached; 2 known failures" in book.run("verify", "--all", "--changed").text
    (book.root / "geomcli-baseline.toml").unlink()
    assert list_statuses(book, "--changed") == {"m": "error"}


def test_known_failure_of_a_written_file_is_not_cached(book):
    book.write_scripts("writes = ['a.tex']", a="print(1)\nopen('a.tex', 'w').write('1')").update()
    book.write({"a.tex": "2"}).run("baseline")
    assert list_run_names(book) == list_run_names(book) == ["a"]


@needs_posix
def test_files_that_the_open_log_omits_are_inputs(book):
    book.write_scripts(
        process="import os\nos.system('cat notes/*; . ./setup.sh')",
        size="import os\nprint(os.path.getsize('size.md'))",
        entry="import os\nprint([entry.stat().st_size for entry in os.scandir('lib')])",
        native="import ctypes\nprint(ctypes.CDLL(None).access(b'.data_cache/a', 0))",
    )
    book.write(
        {"notes/my notes.md": "1", "setup.sh": "echo $CI_LEVEL", "size.md": "1", "lib/m.py": "1"}
    ).update()
    list_run_names(book)
    assert list_statuses(book, "--changed", env={"CI_LEVEL": "2"})["process"] == "differs"
    paths = {
        "process": "notes/my notes.md",
        "size": "size.md",
        "entry": "lib/m.py",
        "native": ".data_cache/a",
    }
    for name, path in paths.items():
        list_run_names(book)
        assert list_statuses(book.write({path: "22"}), "--changed")[name] == "differs"


def test_listing_names_does_not_make_the_documents_inputs(book):
    book.write_scripts(a="import glob, os\nprint(glob.glob('lib/*'), list(os.walk('lib')))")
    list_run_names(book.write({"lib/m.py": "1"}).update())
    assert list_run_names(book.write({"lib/m.py": "22"})) == []


def test_fresh_does_not_reuse_a_warm_run(book):
    list_run_names(book.write_scripts(a="print(1)", b="print(2)").update())
    assert list_statuses(book, "--changed", "--fresh") == {"a": "match", "b": "match"}


@needs_git
def test_process_depends_on_the_repository(book):
    book.write_scripts(a="import os\nos.system('git branch --show-current')").commit()
    assert (list_run_names(book.update()), list_run_names(book)) == (["a"], [])
    subprocess.run(["git", "checkout", "-qb", "other"], cwd=book.root, check=True)
    assert list_statuses(book, "--changed") == {"a": "differs"}


@needs_posix
def test_outside_file_that_the_code_names_is_an_input(book):
    outside = book.root.parent / "rows.bin"
    book.write_scripts(
        relative="import os\nprint(os.path.getsize('../rows.bin'))",
        absolute=f"import os\nprint(os.path.getsize({outside.as_posix()!r}))",
        directory=f"import subprocess\nsubprocess.run(['ls', {outside.parent.as_posix() + '/data'!r}])",
        unrelated="print(8 /2, 'https://example.org/rows.bin')",
    )
    list_run_names(book.write({"../rows.bin": "1", "../data/a": ""}).update())
    assert list_run_names(book) == []
    assert list_statuses(book.write({"../rows.bin": "22", "../data/b": ""}), "--changed") == {
        "relative": "differs",
        "absolute": "differs",
        "directory": "differs",
        "unrelated": "cached",
    }


def test_failure_in_a_full_run_ends_the_caching(book):
    # The flag's name is computed, so it is not an input.
    book.write_scripts(a="import os\nprint(os.access(os.pardir + os.sep + 'flag', os.F_OK))").update()
    assert (list_run_names(book), list_run_names(book)) == (["a"], [])
    book.write({"../flag": ""}).verify(1)
    assert list_statuses(book, "--changed") == {"a": "differs"}


def test_undeclared_change_in_a_full_run_ends_the_caching(book):
    source = "import os\nif os.access(os.pardir + os.sep + 'flag', os.F_OK): open('t', 'w')\nprint(1)"
    book.write_scripts(a=source).write({"t": "1"}).update()
    assert (list_run_names(book), list_run_names(book)) == (["a"], [])
    book.write({"../flag": ""}).verify(1).run("verify", "--all", "--changed", status=1)


def test_data_with_a_suffix_of_asciidoc_is_an_input(book):
    book.write_scripts(a="import glob, os\nprint(os.path.getsize(*glob.glob('*.asc')))")
    list_run_names(book.write({"grid.asc": "1"}).update())
    assert list_statuses(book.write({"grid.asc": "22"}), "--changed") == {"a": "differs"}


def test_saving_a_record_does_not_write_through_a_link(book):
    list_run_names(book.write_scripts(a="print(1)").update())
    (record,) = book.root.glob(".geomcli/cache/*.files")
    linked = book.root.parent / "linked"
    linked.hardlink_to(record)
    content = linked.read_bytes()
    list_run_names(book.write({"new.txt": "1"}))
    assert linked.read_bytes() == content != record.read_bytes()


@needs_posix
def test_outside_file_with_a_computed_path_is_an_input(book):
    data = book.root.parent / "data"
    path = "pathlib.Path.cwd().parent / 'data' / 'raw'"
    book.write_scripts(
        exists=f"import pathlib\nprint(({path} / 'new').exists())",
        size=f"import pathlib\nprint(({path} / 'rows').stat().st_size)",
        process=f"import subprocess\nDATA = {str(data)!r}\nsubprocess.run(['cat', DATA + '/raw/rows'])",
        database=f"import pathlib, sqlite3\nuri = ({path} / 'a b.db').as_uri() + '?mode=ro'\n"
        "print(sqlite3.connect(uri, uri=True).execute('pragma user_version').fetchone())",
        removal="import os, shutil\nprint(shutil.rmtree.avoids_symlink_attacks, os.stat in os.supports_fd)",
    )
    list_run_names(book.write({"../data/raw/rows": "1", "../data/raw/a b.db": ""}).update())
    assert list_run_names(book) == []
    with closing(sqlite3.connect(data / "raw" / "a b.db")) as connection:
        connection.execute("pragma user_version = 1")
    statuses = list_statuses(book.write({"../data/raw/rows": "22", "../data/raw/new": ""}), "--changed")
    assert statuses.pop("removal") == "cached"
    assert set(statuses.values()) == {"differs"}


def test_reader_of_another_chapters_undeclared_file_is_not_cached(book):
    book.write_scripts(a="open('t', 'w').write('1')\nprint(1)", b="print(open('t').read())")
    book.write({"golden/a.txt": "1\n", "golden/b.txt": "1\n"})
    assert list_statuses(book, "--changed", "-j1") == {"a": "match", "b": "match"}
    assert list_statuses(book, "--changed", "-j1")["b"] != "cached"


def test_variable_of_a_ci_configuration_is_not_an_input(book):
    book.write_scripts(a="import os\nos.system('echo 1')").write(
        {".github/ci.yml": "$GITHUB_RUN_ID"}
    ).update()
    list_run_names(book)
    assert list_run_names(book, env={"GITHUB_RUN_ID": "7"}) == []

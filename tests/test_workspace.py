"""Chapters run in a copy of the book, which is never stale and from which only `update` copies back."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import (
    ENV,
    Book,
    create_virtualenv,
    dedent_source,
    format_fence,
    kill_process,
    needs_git,
    needs_linux,
    needs_posix,
    needs_symlinks,
    wait_until,
)

WRITE_TABLE = "open('table.tex', 'w', newline='').write('42\\n')\nprint('done')\n"
PRINT_TREE = dedent_source("""
    import json, os
    tree = {}
    for directory, _, names in os.walk("data"):
        tree[directory] = None
        tree |= {os.path.join(directory, name): open(os.path.join(directory, name)).read() for name in names}
    print(json.dumps(tree, sort_keys=True))
""")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """A cache directory for this test alone. Returns the directory of the workspaces."""
    monkeypatch.setitem(ENV, "XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/geomcli/workspaces"


class Barrier:
    """Holds a chapter at `statement` until `release` is called."""

    def __init__(self, directory):
        self.reached, self.released = directory / "reached", directory / "released"
        self.statement = dedent_source(f"""
            import os, time
            open({str(self.reached)!r}, "w").close()
            for _ in range(6000):
                os.path.exists({str(self.released)!r}) or time.sleep(0.01)
        """)

    def start(self, book, *arguments):
        process = book.start(*arguments)
        wait_until(self.reached.exists)
        return process

    def release(self, process):
        self.released.touch()
        return process.communicate(timeout=60)[0].decode()


@pytest.fixture
def barrier(tmp_path_factory):
    return Barrier(tmp_path_factory.mktemp("barrier"))


@pytest.mark.parametrize(("command", "status"), [("verify", 1), ("audit", 0), ("run", 0)])
def test_checking_changes_no_file(book, command, status):
    source = dedent_source("""
        import os, shutil
        shutil.rmtree("notes", ignore_errors=True)
        open(os.path.join(os.path.dirname(__file__), "new.log"), "w")
        open(f"../{os.path.basename(os.getcwd())}/other.log", "w")
    """)
    book.write_scripts(a=WRITE_TABLE + source).write(
        {"table.tex": "edited", "notes/a": "", "golden/a.txt": "done\n"}
    )
    before = book.read_tree()
    book.run(command, "a", status=status)
    assert book.read_tree() == before
    assert not (book.root / ".geomcli").exists()


def test_undeclared_change_fails_every_time_and_new_files_are_named(book):
    book.write_scripts(a=WRITE_TABLE + "import os\nos.remove('old.txt')\nopen('new.log', 'w')")
    book.write({"table.tex": "41\n", "old.txt": "", "golden/a.txt": "done\n"})
    for command in "verify", "verify", "update":
        result = book.run(command, "--all", "--json", status=1)
        report = json.loads(result.stdout)
        assert (report["undeclared"], report["discarded"]) == (["old.txt", "table.tex"], ["new.log"])
        assert 'writes = ["table.tex"]' in result.text
        assert "Discarded new undeclared files: new.log" in result.text


@pytest.mark.parametrize("files", [{"table.tex": "42\n"}, {"table.tex": "41\n", ".gitignore": "*.tex\n"}])
def test_identical_or_ignored_rewrite_passes(book, files):
    book.write_scripts(a=WRITE_TABLE).write(
        {"golden/a.txt": "done\n", **files}
    ).verify().assert_update_writes_nothing(0)


def test_run_names_every_discarded_file_on_stderr(book):
    source = WRITE_TABLE + "for index in range(5): open(f'{index}.log', 'w')"
    result = book.write_scripts('writes = ["table.tex"]', a=source).write({"table.tex": "41"}).run("run", "a")
    assert result.stdout == b"done\n"
    assert b"0.log, 1.log, 2.log, 3.log, 4.log, table.tex" in result.stderr


def test_each_command_starts_without_leftovers_and_chapters_share_files(book):
    book.write_scripts(
        a="import os\nos.mkdir('new')\nopen('new/a', 'w').write('1')", b="print(open('new/a').read())"
    )
    book.edit("chapters.toml", '"b.py"', '"b.py"\nafter = ["a"]').write(
        {"golden/a.txt": "", "golden/b.txt": "1\n"}
    )
    book.verify().verify()


def test_workspace_equals_the_book_after_random_edits_on_both_sides(book):
    """Every edit keeps the size and the modification time, and the chapter damages its own copy too."""
    rng = random.Random(0)
    damage = dedent_source("""
        import shutil
        for path in sorted(name for name, text in tree.items() if text)[::2]:
            open(path, "w").write("bad")
            os.utime(path, (1e9, 1e9))
        os.makedirs("data/a/extra", exist_ok=True) if os.path.isdir("data/a") else None
        shutil.rmtree("data/b", ignore_errors=True)
    """)
    book.write_scripts(a=PRINT_TREE + damage).write({"data/keep": "000", "plain.py": PRINT_TREE})
    for step in range(12):
        path = book.root / "data" / rng.choice("abc")
        path = path / rng.choice("xy") if path.is_dir() and rng.random() < 0.6 else path
        if path.is_dir():
            shutil.rmtree(path)
        elif rng.random() < 0.4:
            path.unlink(missing_ok=True)
            path.mkdir()
        for file in (book.root / "data/keep", *([] if path.is_dir() else [path])):
            file.write_text(f"{step:03}")
            os.utime(file, (1e9, 1e9))
        expected = subprocess.check_output([sys.executable, "plain.py"], cwd=book.root)
        assert json.loads(book.run("run", "a").stdout) == json.loads(expected)


@needs_posix
def test_unchanged_file_is_not_copied_again_and_keeps_its_mode_and_time(book):
    source = (
        "import os\nstatus = os.stat('tool')\nprint(status.st_ctime_ns, oct(status.st_mode), status.st_mtime)"
    )
    path = book.write_scripts(a=source).write({"tool": ""}).root / "tool"
    path.chmod(0o751)
    os.utime(path, (1e9, 1e9))
    time.sleep(0.05)
    first = book.run("run", "a").text
    assert first.endswith("0o100751 1000000000.0\n")
    assert book.run("run", "a").text == first


@pytest.mark.parametrize("command", ["verify", "update"])
@pytest.mark.parametrize("key", ["writes", "figures"])
def test_file_that_is_saved_during_a_run_is_kept(book, barrier, command, key):
    book.write_scripts(f'{key} = ["*.tex"]', a=WRITE_TABLE + barrier.statement).write({"table.tex": "41\n"})
    process = barrier.start(book, command, "a")
    expected = book.write({"table.tex": "edited\n", "mine.tex": "new\n"}).read_tree()
    assert "changed in the book" in barrier.release(process)
    assert book.read_tree() == expected


def test_update_does_not_overwrite_a_figure_that_was_saved_during_the_run(book, barrier):
    book.write_scripts('figures = ["table.tex"]', a=WRITE_TABLE + barrier.statement).write(
        {"table.tex": "41\n"}
    )
    process = barrier.start(book, "update", "a")
    expected = book.write({"table.tex": "edited\n"}).read_tree()
    assert "was changed while geomcli ran" in barrier.release(process)
    assert book.read_tree() == expected


def test_write_through_an_absolute_path_is_explained(book):
    source = f"open({str(book.root / 'table.tex')!r}, 'w').write('42')\nprint(1)"
    book.write_scripts('writes = ["table.tex"]', a=source).write({"table.tex": "41", "golden/a.txt": "1\n"})
    book.verify(1, "table.tex: It changed in the book", "absolute path")


def test_concurrent_commands_do_not_disturb_each_other(book, barrier, cache):
    source = "open('shared', 'x').write('{0}')\n{1}\nprint(open('shared').read())"
    book.write_scripts(a=source.format("a", barrier.statement), b=source.format("b", ""))
    process = barrier.start(book.write({"golden/a.txt": "a\n", "golden/b.txt": "b\n"}), "verify", "a")
    book.run("verify", "b")
    assert "1 ok" in barrier.release(process)
    book.run("verify", "b")
    assert len(os.listdir(cache)) == 1


def test_chapter_that_survives_a_kill_cannot_affect_the_next_command(book, barrier, cache):
    source = f"{barrier.statement}\nopen('table.tex', 'w').write('late')"
    reader = (
        f"import time\nopen({str(barrier.released)!r}, 'w')\ntime.sleep(0.3)\nprint(open('table.tex').read())"
    )
    book.write_scripts(a=source, b=reader).write({"table.tex": "41", "golden/b.txt": "41\n"})
    kill_process(barrier.start(book, "verify", "a"))
    book.run("verify", "b")
    assert (book.read_text("table.tex"), len(os.listdir(cache))) == ("41", 1)


def test_workspaces_do_not_accumulate(book, cache):
    books = [Book(book.root / str(index)).write_scripts(a="print(1)") for index in range(10)]
    for other in books:
        other.run("run", "a")
    assert len(os.listdir(cache)) == 8
    for other in books[:-1]:
        shutil.rmtree(other.root)
    books[-1].run("run", "a")
    assert len(os.listdir(cache)) == 1


@pytest.mark.parametrize("location", ["a.py/cache", "cache"])
def test_unusable_cache_directory_falls_back_to_a_temporary_one(book, location):
    before = book.write_scripts(a=WRITE_TABLE).read_tree()
    assert book.run("run", "a", env={"XDG_CACHE_HOME": str(book.root / location)}).stdout == b"done\n"
    assert book.read_tree() == before


def test_damaged_manifest_only_costs_a_copy(book, cache):
    book.write_scripts(a="print(1)").update()
    next(cache.glob("*/manifest")).write_bytes(b"\xfb\x01")
    book.verify()


@needs_posix
def test_full_disk_during_the_copy_is_a_clear_error(book, cache):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    book.write_scripts(a="print(len(open('big').read()))").write(
        {"big": "x" * 100_000, "golden/a.txt": "100000\n"}
    )
    assert "cannot be copied" in book.run("verify", "a", status=3, preexec_fn=limit_file_size).text
    book.verify()


@needs_symlinks
def test_book_that_is_too_large_is_refused_until_its_data_is_linked(book):
    book.write_scripts(a="import os\nprint(os.path.getsize('data/big'))").write({"data/big": ""})
    os.truncate(book.root / "data/big", 1 << 36)
    book.verify(2, "data (65,536 MiB)", 'links = ["data"]')
    book.edit("chapters.toml", "[chapters.a]", '[book]\nlinks = ["data/"]\n[chapters.a]').update()
    assert book.read_text("golden/a.txt") == f"{1 << 36}\n"


@needs_symlinks
def test_which_directories_are_linked(book):
    names = ["venv", ".git", "ignored", "listed", "plain", "out", "out/old", "code", "sub/local", "local"]
    book.write({f"{name}/file": "" for name in names} | {"venv/pyvenv.cfg": "", "sub/.gitignore": "local/"})
    config = '[book]\nlinks = ["listed", "out"]\n[chapters.a]\nscript = "code/a.py"\nwrites = ["out/*.csv"]'
    source = f"import os\nprint(*filter(os.path.islink, {names}))"
    book.write({"chapters.toml": config, "code/a.py": source, ".gitignore": "\ufeffignored/\r\n/code\r\n"})
    assert book.run("run", "a").stdout.split() == [
        b"venv",
        b".git",
        b"ignored",
        b"listed",
        b"out/old",
        b"sub/local",
    ]


@needs_git
@needs_symlinks
def test_linked_directories_are_those_that_git_ignores(book):
    rng = random.Random(0)
    names = ["a", "b", "a/b", "a/c", "a/b/c", "b/a", "c d", "#e", "b/a/ab"]
    patterns = [
        "a",
        "/a",
        "b/",
        "a/*",
        "a/**",
        "**/c",
        "!b",
        "!a/b",
        "*",
        "!*/",
        "?b",
        "[^a]",
        "\\#e",
        "#e",
        "c d ",
        "a/**/c",
    ]
    source = f"import os\nprint([n for n in {names} if not os.path.realpath(n).startswith(os.getcwd())])"
    book.write_scripts(main=source).write({f"{name}/file": "" for name in names}).commit()
    for _ in range(15):
        book.write({name: "\n".join(rng.sample(patterns, 3)) for name in (".gitignore", "a/.gitignore")})
        command = ["git", "check-ignore", "--no-index", *names]
        ignored = subprocess.run(command, cwd=book.root, capture_output=True, text=True).stdout.splitlines()
        assert book.run("run", "main").text == f"{ignored}\n", book.read_text(".gitignore")


@needs_symlinks
def test_links_into_the_book_are_retargeted(book):
    names = ["absolute/a", "relative/b", f"up/{book.root.name}/real/c"]
    source = f"for name in {names!r}:\n    open(name, 'w')"
    book.write_scripts(a=source + "\nprint(open('outside').read())").write(
        {"real/keep": "", "../outer.txt": "1"}
    )
    for name, target in {
        "absolute": book.root / "real",
        "relative": "real",
        "up": "..",
        "outside": "../outer.txt",
    }.items():
        (book.root / name).symlink_to(target)
    result = book.run("run", "a")
    assert (result.stdout, os.listdir(book.root / "real")) == (b"1\n", ["keep"])
    assert b"real/a, real/b, real/c" in result.stderr


@needs_symlinks
def test_declared_file_behind_a_link_within_the_book(book):
    book.write_scripts('writes = ["out/t"]', a="open('out/t', 'w').write('2')").write(
        {"real/t": "1", ".gitignore": "real/"}
    )
    (book.root / "out").symlink_to("real")
    assert book.verify(1, "out/t:1").read_text("real/t") == "1"
    assert book.update().verify().read_text("real/t") == "2"


def test_relative_paths_that_leave_the_book_resolve_as_before(book):
    source = "print(open('../input.txt').read())\nopen('../output.txt', 'w').write('2')"
    book.write_scripts(a=source).write({"../input.txt": "1", "golden/a.txt": "1\n"}).verify()
    assert book.read_text("../output.txt") == "2"
    book.write({"../input.txt": "3"}).verify(1, "+ 3")


@needs_linux
def test_directory_that_a_chapter_made_inaccessible_is_restored(book):
    from conftest import drop_permission_override

    book.write_scripts(a="import os\nprint(os.listdir('data'))\nos.chmod('data', 0)").write({"data/a": ""})
    for _ in range(2):
        assert book.run("run", "a", preexec_fn=drop_permission_override).stdout == b"['a']\n"


WRITE_THROUGH_PACKAGE = "import paths; paths.PATH.write_text(str(42))"
EDITABLE_FINDER = """
import sys
from importlib.util import spec_from_file_location
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return spec_from_file_location(name, {path!r}) if name == "paths" else None
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("mechanism", ["path", "finder", "imported"])
@pytest.mark.parametrize(
    "statement",
    [
        WRITE_THROUGH_PACKAGE,
        f"import os\nos.system('python -c \"{WRITE_THROUGH_PACKAGE}\"')",
        f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {WRITE_THROUGH_PACKAGE!r}])",
    ],
)
def test_editable_package_is_imported_from_the_workspace(book, mechanism, statement):
    site_packages = Book(create_virtualenv(book.root / ".venv"))
    if mechanism != "finder":
        startup_import = "import paths" if mechanism == "imported" else ""
        site_packages.write({"paths.pth": f"{book.root / 'src'}\n{startup_import}"})
    else:
        finder = EDITABLE_FINDER.format(path=str(book.root / "src/paths/__init__.py"))
        site_packages.write({"paths.pth": "import _editable_paths", "_editable_paths.py": finder})
    package = "import pathlib\nPATH = pathlib.Path(__file__).resolve().parents[2] / 'table.tex'"
    book.write_scripts(a=statement, b="print(1)").edit(
        "chapters.toml", '"a.py"', '"a.py"\nwrites = ["table.tex"]'
    )
    book.write({"src/paths/__init__.py": package, "table.tex": "41", "golden/b.txt": "1\n"})
    assert book.verify(1, "+ 42").read_text("table.tex") == "41"
    assert book.update().verify().read_text("table.tex") == "42"


def test_reports_and_output_show_the_books_paths(book, cache):
    book.write_page(format_fence("python", "import helper"), '[chapters.a]\nscript = "a.py"')
    book.write({"a.py": "print(__file__)\nimport helper", "helper.py": "raise ValueError(__file__)"})
    for result in book.run("verify", "--all", status=3), book.run("run", "a", status=3):
        assert cache.name not in result.text
        assert f"ValueError: {book.root.resolve() / 'helper.py'}" in result.text
    assert Path(result.stdout.decode().strip()) == book.root.resolve() / "a.py"


@needs_symlinks
def test_recreating_a_linked_directory_names_the_link(book):
    book.write_scripts(a="import os, shutil\nshutil.rmtree('out', ignore_errors=True)\nos.mkdir('out')")
    book.write({".gitignore": "out/\n", "out/kept": ""}).verify(3, "out is a symbolic link", "`writes`")
    assert os.listdir(book.root / "out") == ["kept"]


def test_directory_from_the_first_run_is_named_when_the_second_fails(book):
    book.write_scripts(a="import os\nos.mkdir('scratch')\nprint(1)").update(3, "created (scratch)")


@needs_symlinks
def test_file_beside_the_book_is_never_replaced_by_one_from_the_workspace(book):
    source = "import os\nos.rename('../a.txt', '../a.bak')\nopen('../a.txt', 'w').write('new')\nprint(1)"
    book.write_scripts(a=source).write({"../a.txt": "mine", "golden/a.txt": "1\n"})
    assert book.verify(0, "Discarded", "../a.txt").read_text("../a.txt") == "mine"


@needs_symlinks
def test_link_beside_the_book_that_points_into_it_is_retargeted(book):
    book.write_scripts(a="open('../current/d.txt', 'w').write('new')").write(
        {"d.txt": "mine", "golden/a.txt": ""}
    )
    (book.root.parent / "current").symlink_to(book.root)
    assert book.verify(1, "CHANGED  d.txt").read_text("d.txt") == "mine"


@pytest.mark.parametrize("selection", ["b", "--all"])
def test_overwriting_a_file_that_another_chapter_declares_fails(book, selection):
    book.write_scripts(a="open('t.csv', 'w').write('1')", b="open('t.csv', 'w').write('22')\nprint(1)")
    book.edit("chapters.toml", '"a.py"', '"a.py"\nwrites = ["t.csv"]').write(
        {"t.csv": "1", "golden/b.txt": "1\n"}
    )
    assert "CHANGED  t.csv" in book.run("verify", selection, status=1).text


def test_update_stores_no_output_once_an_undeclared_input_has_changed(book):
    book.write_scripts(a="open('d.txt', 'w').write('bad')", b="print(open('d.txt').read())")
    before = book.write({"d.txt": "good", "golden/a.txt": "", "golden/b.txt": "good\n"}).read_tree()
    book.run("update", "--all", "--jobs", "1", status=1)
    assert book.read_tree() == before


def test_corrupt_journal_is_named(book):
    book.write_scripts(a="print(1)").write({".geomcli/journal": ""}).verify(3, ".geomcli/journal")

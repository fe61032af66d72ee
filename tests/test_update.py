"""Test which goldens `update` writes, and that it preserves the files when it fails."""

import os

import pytest
from conftest import drop_permission_override, needs_linux, needs_posix, needs_symlinks

NON_TEXT_BYTES = b"\xff\x00\x1b[2J a\rb\r\n\xef\xbb\xbf no end"


def test_update_stores_exact_bytes_and_does_not_rewrite_an_unchanged_golden(book):
    book.write_scripts(a=f"import sys\nsys.stdout.buffer.write({NON_TEXT_BYTES!r})", b="")
    reports = book.get_chapter_reports("verify", "--all", status=1)
    assert {chapter["status"] for chapter in reports.values()} == {"missing"}
    assert set(book.read_tree()) == {"a.py", "b.py", "chapters.toml"}
    book.run("update", "--all")
    assert book.read_bytes("golden/a.txt") == book.run("run", "a").stdout == NON_TEXT_BYTES
    inode = (book.root / "golden/a.txt").stat().st_ino
    book.run("update", "--all")
    book.run("verify", "--all")
    assert (book.root / "golden/a.txt").stat().st_ino == inode


@pytest.mark.parametrize(
    "failing_statement", ["1 / 0", "raise SystemExit(2)", "import os; os._exit(3)", "def broken("]
)
def test_crashed_chapter_fails_and_keeps_its_golden(book, failing_statement):
    book.write_scripts(
        a=f"print('old', flush=True)\n{failing_statement}", b="print('new')", c="print('partial'); 1 / 0"
    )
    book.write({"golden/a.txt": "old\n", "golden/b.txt": "old\n", "golden/stray.txt": "x"})
    reports = book.get_chapter_reports("verify", "--all", status=3)
    assert [chapter["status"] for chapter in reports.values()] == ["error", "differs", "error"]
    book.run("update", "--all", "--prune", status=3)
    goldens = {name: data for name, data in book.read_tree().items() if name.startswith("golden")}
    assert goldens == {"golden/a.txt": b"old\n", "golden/b.txt": b"new\n", "golden/stray.txt": b"x"}


def test_update_rejects_timings_and_unseeded_random_output(book):
    book.write_scripts(
        a="import time\nprint(time.time_ns())",
        b="import numpy as np\nprint(np.random.rand())",
        c="import random\nprint(random.random())",
    )
    report = book.run("update", "--all", status=1).text
    assert report.count("Seed the random draws") == 3
    assert not (book.root / "golden").exists()


@pytest.mark.parametrize(
    ("source", "hint"),
    [
        ("import os\nprint('<A at 0x%s>' % os.urandom(6).hex())", "An address differs"),
        ("import time\nprint('took', time.time_ns(), 'ns')", "A timing differs"),
        (
            "import os\nprint(os.path.exists('fit.bin'))\nopen('fit.bin', 'w').close()",
            "the first one created (fit.bin)",
        ),
        pytest.param(
            "print(b'start.py' in open('/proc/self/cmdline', 'rb').read())", "Pass --fresh", marks=needs_linux
        ),
    ],
)
def test_instability_hint_names_the_cause(book, source, hint):
    book.write_scripts(a=source, b="print(1)").update(1, hint)
    assert not (book.root / "golden/a.txt").exists()


def test_update_does_not_overwrite_a_golden_with_empty_output(book):
    book.write_scripts(a="", b="print(1)").write({"golden/a.txt": "42\n", "golden/b.txt": "1\n"})
    book.assert_update_writes_nothing(1, "prints nothing")
    (book.root / "golden/a.txt").unlink()
    book.verify(1, "MISSING  a").update().verify(0, "ran      a")
    assert book.get_chapter_reports("verify", "a", status=1)["a"]["status"] == "match"


def test_update_rejects_output_that_contains_the_book_path(book):
    book.write_scripts(a="print('read', [__file__])").assert_update_writes_nothing(1, "the book's path")


@needs_symlinks
def test_orphan_goldens_are_deleted_only_with_prune(book):
    book.write_scripts(a="print(1)", b="print(2)")
    book.write({"golden/real.txt": "2\n", "golden/deep/old.txt": "", "golden/notes.md": ""})
    (book.root / "golden/b.txt").symlink_to("real.txt")
    book.run("update", "a")
    book.run("update", "--all")
    assert "ORPHAN   golden/deep/old.txt" in book.run("verify", "--all", status=1).text
    before = set(book.read_tree())
    book.run("update", "--all", "--prune")
    assert before - set(book.read_tree()) == {"golden/deep/old.txt"}
    book.run("verify", "--all")


@needs_symlinks
def test_update_preserves_a_symlink_and_the_file_mode(book):
    book.write_scripts(a="print(1)").write({"kept.txt": "0\n", "golden/.keep": ""})
    (book.root / "kept.txt").chmod(0o640)
    (book.root / "golden/a.txt").symlink_to("../kept.txt")
    book.run("update", "a")
    assert (book.root / "golden/a.txt").is_symlink()
    assert (book.read_bytes("kept.txt"), (book.root / "kept.txt").stat().st_mode & 0o777) == (b"1\n", 0o640)


@needs_linux
def test_update_preserves_hard_links_and_extended_attributes(book):
    book.write_scripts(a="print(1)", b="print(2)")
    book.write({"golden/a.txt": "a longer text\n", "golden/b.txt": "0\n"})
    os.link(book.root / "golden/a.txt", book.root / "twin")
    try:
        os.setxattr(book.root / "golden/b.txt", "user.note", b"mine")
    except OSError:
        pytest.skip("This file system has no extended attributes.")
    book.update()
    assert (book.read_bytes("twin"), book.read_bytes("golden/b.txt")) == (b"1\n", b"2\n")
    assert os.getxattr(book.root / "golden/b.txt", "user.note") == b"mine"
    assert set(book.read_tree()) == {"a.py", "b.py", "chapters.toml", "golden/a.txt", "golden/b.txt", "twin"}


@needs_posix
def test_update_changes_no_file_when_the_disk_is_full(book):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    before = book.write_scripts(a="print('x' * 100_000)").write({"golden/a.txt": "old\n"}).read_tree()
    result = book.run("update", "a", status=3, preexec_fn=limit_file_size)
    assert "golden/a.txt: cannot be written" in result.text
    assert book.read_tree() == before


@pytest.mark.parametrize("path", ["golden", "golden/a.txt"])
@needs_linux
def test_update_changes_no_file_when_the_golden_is_read_only(book, path):
    book.write_scripts(a="print(1)").write({"golden/a.txt": "old\n"})
    (book.root / path).chmod(0o555)
    before = book.read_tree()
    assert "Permission denied" in book.run("update", "a", status=3, preexec_fn=drop_permission_override).text
    assert book.read_tree() == before


@needs_linux
def test_read_only_text_cancels_only_the_update_of_its_chapter(book):
    line = "the mean of the sample is %d\n"
    config = '[chapters.a]\nscript = "a.py"\ntext = ["t.md"]\n[chapters.b]\nscript = "b.py"\ntext = ["t.md"]'
    book.write({"chapters.toml": config, "a.py": f"print(end={line % 2!r})", "b.py": "print(1)"})
    book.write({"t.md": line % 1, "golden/a.txt": line % 1})
    (book.root / "t.md").chmod(0o444)
    book.run("update", "--all", status=3, preexec_fn=drop_permission_override)
    assert (book.read_text("golden/a.txt"), book.read_text("golden/b.txt")) == (line % 1, "1\n")

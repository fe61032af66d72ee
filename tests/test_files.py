"""Test the files that chapters declare under `writes` and `figures`, and changes to undeclared files."""

import os

import pytest
from conftest import Book, dedent_source, needs_git

WRITES_CONFIG = 'writes = ["out/*.csv"]'
WRITER_SOURCE = "open('out/t.csv', 'w', newline='').write('42\\n')\n"
UNCOMPARED_CONFIG = 'figures = ["plot.png"]\ncompare_figures = false'
RANDOM_FIGURE_SOURCE = "import os\nopen('plot.png', 'w').write(os.urandom(8).hex())\nprint(1)"


def write_table_book(book, source=WRITER_SOURCE, extra=WRITES_CONFIG, table="41\n"):
    """Write chapter `a` with `source`, and `table` as the stored out/t.csv."""
    return book.write_scripts(extra, a=source).write({"out/t.csv": table})


@pytest.mark.parametrize(("command", "status"), [("verify", 1), ("audit", 0), ("run", 0)])
def test_read_only_commands_leave_declared_files_unmodified(book, command, status):
    before = write_table_book(book, WRITER_SOURCE + "open('out/new.csv', 'w').close()").read_tree()
    os.utime(book.root / "out/t.csv", (1e9, 1e9))
    book.run(command, "a", status=status)
    assert book.read_tree() == before
    assert (book.root / "out/t.csv").stat().st_mtime == 1e9


def test_update_stores_changed_and_new_files_without_a_golden(book):
    write_table_book(book, WRITER_SOURCE + "open('out/new.csv', 'wb').write(bytes(3))")
    differences = book.get_chapter_reports("verify", "out/t.csv", status=1)["a"]["differences"]
    assert [(difference["kind"], difference["actual"][:15]) for difference in differences] == [
        ("file", "binary, 3 bytes"),
        ("file", "42"),
    ]
    book.update().verify(0, "ok       a")
    assert set(book.read_tree()) == {"a.py", "chapters.toml", "out/t.csv", "out/new.csv"}


def test_declared_files_are_reset_before_the_confirming_run(book):
    source = "with open('out/t.csv', 'a', newline='') as file:\n    file.write('more\\n')"
    assert write_table_book(book, source).update().read_text("out/t.csv") == "41\nmore\n"


@pytest.mark.parametrize(
    ("source", "status", "message"),
    [
        ("print(1)", 1, "did not write it"),
        ("import os\nos.remove('out/t.csv')\nopen('out/u.csv', 'w').close()\nprint(1)", 1, "never deletes"),
        (WRITER_SOURCE + "1 / 0", 3, "ZeroDivisionError"),
        ("import os\nopen('out/t.csv', 'w').write(os.urandom(8).hex())\nprint(1)", 1, "UNSTABLE"),
        (WRITER_SOURCE + "import os\nopen(f'out/{os.getpid()}.csv', 'w').close()", 1, "UNSTABLE"),
        ("import os\nopen('out/t.csv', 'w').write(os.getcwd())\nprint(1)", 1, "the book's path"),
    ],
)
def test_update_stores_no_file_of_a_failed_or_unstable_chapter(book, source, status, message):
    write_table_book(book, source).assert_update_writes_nothing(status, message)


def test_update_preserves_file_text_that_matches_varies(book):
    source = "import time\nopen('out/t.csv', 'w', newline='').write(f'at {time.time_ns()}\\n2\\n')"
    write_table_book(book, source, WRITES_CONFIG + "\nvaries = ['at \\d+']", "at 1\n1\n").update().verify()
    assert book.read_text("out/t.csv") == "at 1\n2\n"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("a.py", "a source of 'a'"),
        ("golden/*", "would match 'golden/a.txt'"),
        ("../out.csv", "outside the book"),
        ("*.toml", "the book's configuration file"),
        (".git/config", "is inside .git"),
        ("out", "is a directory"),
        ("twin.csv", "is a link"),
        ("out/new.csv", "declares"),
        ("out/*.csv", "declares"),
    ],
)
def test_invalid_writes_entry_is_a_usage_error(book, entry, message):
    config = f'writes = ["{entry}"]\n[chapters.b]\ncommand = ["x"]\n{WRITES_CONFIG}'
    write_table_book(book, extra=config).write({"other": ""})
    os.link(book.root / "other", book.root / "twin.csv")
    book.assert_update_writes_nothing(2, message)


def test_written_file_is_excluded_from_text_patterns(book):
    write_table_book(
        book,
        WRITER_SOURCE.replace("42", "0.5512"),
        WRITES_CONFIG + '\ntext = ["**/*.csv", "t.md"]',
        "0.6056\n",
    )
    book.write({"t.md": "It is 0.6056."}).update(1, "t.md:1: cites 0.6056, now 0.5512")
    assert "t.csv" not in book.read_text("geomcli.lock")


def test_hint_for_an_unwritten_file_does_not_suggest_deleting_it(book):
    report = write_table_book(book, "print(1)", 'writes = ["out/t.csv"]').run("verify", "a", status=1).text
    assert "out/t.csv: The run did not write it" in report
    assert "delete" not in report


def test_quotation_of_a_varying_line_is_compared_with_the_stored_file(book):
    line = "the whole run took %s ms\n"
    source = f"import time\nopen('out/t.csv', 'w', newline='').write({line!r} % time.time_ns())"
    write_table_book(book, source, WRITES_CONFIG + "\nvaries = ['took \\d+']\ntext = ['t.md']", line % 12)
    book.write({"t.md": line % 12}).lock().verify(0, "1 quotation")


def test_uncompared_figure_is_stored_only_if_missing_or_output_changed_or_redraw_is_passed(book):
    book.write_scripts(UNCOMPARED_CONFIG, a=RANDOM_FIGURE_SOURCE)
    book.write({"golden/a.txt": "1\n"}).verify(1, "plot.png")
    figure_contents = {book.update().read_text("plot.png")}
    book.assert_update_writes_nothing(0, "plot.png was drawn differently").run("update", "a", "--redraw")
    figure_contents.add(book.read_text("plot.png"))
    figure_contents.add(book.edit("a.py", "print(1)", "print(2)").update().read_text("plot.png"))
    assert len(figure_contents) == 3
    book.write({"a.py": "print(3)"}).assert_update_writes_nothing(1, "plot.png", "did not write it")


def test_runner_figures_are_drawn_only_when_stored_and_warnings_are_reported(book):
    drawing_source = dedent_source("""
        from matplotlib.figure import Figure
        def figures(result):
            figure = Figure()
            figure.text(0.5, 0.5, "\\U0010fffd")
            return {"one": figure, "two": Figure()}
    """)
    book.write({"r/__init__.py": "def run():\n    print(1)", "r/drawing.py": "1 / 0", "golden/r.txt": "1\n"})
    book.write({"chapters.toml": '[chapters.r]\nrunner = "r:run"\nfigures = ["f/one.png", "f/*.svg"]'})
    book.verify(1, "f/one.png", "accept it")
    book.write({"r/drawing.py": drawing_source}).update(0, "UserWarning: Glyph")
    assert sorted(os.listdir(book.root / "f")) == ["one.png", "one.svg", "two.svg"]
    assert b"Glyph" in book.run("r", "--figures", "g").stderr
    book.verify().assert_update_writes_nothing(0)


def test_uncompared_figure_is_redrawn_when_a_dependency_changes_its_files(book):
    write_table_book(
        book,
        extra=WRITES_CONFIG
        + '\n[chapters.p]\nscript = "p.py"\nfigures = ["p.png"]\ncompare_figures = false\nafter = ["a"]',
    )
    book.write({"p.py": "open('p.png', 'w').write(open('out/t.csv').read().strip())", "p.png": "41"})
    assert book.update().read_text("p.png") == "42"


def test_update_always_redraws_a_chapter_with_only_uncompared_figures(book):
    book.write_scripts(UNCOMPARED_CONFIG, a="open('plot.png', 'w').write('new')")
    book.write({"plot.png": "old"})
    assert book.update(0, "wrote plot.png").read_text("plot.png") == "new"
    book.assert_update_writes_nothing(0)


def test_figures_pattern_that_matches_a_text_is_a_usage_error(book):
    book.write_scripts('figures = ["figures/*"]\ntext = ["**/*.tex"]', a="")
    book.write({"figures/caption.tex": ""})
    book.verify(2, "figures/caption.tex", "`text`")


@pytest.mark.parametrize("uncommitted_text", ["41\n", "40\n"])
@needs_git
def test_undeclared_change_fails_in_a_git_repository_and_preserves_uncommitted_edits(book, uncommitted_text):
    write_table_book(book, WRITER_SOURCE + "print(1)", "")
    book.write({"golden/a.txt": "1\n", "notes": ""}).commit()
    book.write({"out/t.csv": uncommitted_text, "notes": "mine"}).verify(1, 'writes = ["out/t.csv"]').verify(1)
    assert book.update(1, "CHANGED  out/t.csv").read_text("out/t.csv") == uncommitted_text


def test_undeclared_change_to_a_text_fails_and_stays_in_the_workspace(book):
    book.write_scripts('text = ["*.tex"]', a="print(1)\nopen('table.tex', 'w').write('0.9999')")
    book.write({"table.tex": "0.1234", "golden/a.txt": "1\n"}).verify(1, "CHANGED  table.tex")
    assert book.read_text("table.tex") == "0.1234"


@needs_git
def test_undeclared_change_in_a_submodule_fails_and_stays_in_the_workspace(book):
    Book(book.root / "paper").write({"table.tex": "0.1234"}).commit()
    book.write_scripts(a="print(1)\nopen('paper/table.tex', 'w').write('0.9999')")
    book.write({".gitmodules": '[submodule "paper"]\npath = paper\nurl = ./paper\n', "golden/a.txt": "1\n"})
    book.commit().verify(1, "CHANGED  paper/table.tex")
    assert book.read_text("paper/table.tex") == "0.1234"

"""`geomcli baseline`, and how the other commands treat known failures."""

import json
import random
import shutil
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest
from conftest import Book, format_fence, needs_posix

BASELINE = "geomcli-baseline.toml"
PAGE = format_fence("pycon", ">>> undefined\n3\n>>> 1 + 1\n3\n>>> 6 * 7\n42")
MIXED_CONFIG = """
[chapters.page]
markdown = "page.md"
[chapters.crash]
script = "crash.py"
[chapters.blocked]
script = "plain.py"
golden = "blocked.txt"
after = ["crash"]
[chapters.missing]
script = "plain.py"
after = ["page"]
[chapters.slow]
markdown = "slow.md"
timeout = 1
[chapters.broken]
notebook = "broken.ipynb"
[chapters.writer]
script = "writer.py"
writes = ["table.txt", "unwritten.txt"]
[chapters.cited]
script = "cited.py"
text = ["text.md"]
every_number = true
"""
MIXED_FILES = {
    "chapters.toml": MIXED_CONFIG,
    "page.md": format_fence("output", "stray") + PAGE + format_fence("pycon", ">>> print(os.getcwd())\n/x"),
    "crash.py": "import data\nraise data.ERROR\n",
    "data.py": "ERROR = KeyError\nCELL = 'new'\n",
    "plain.py": "import os\nprint(os.getcwd(), object())\n",
    "slow.md": format_fence("pycon", ">>> import time; time.sleep(60)\n>>> 2\n2"),
    "broken.ipynb": "{",
    "writer.py": "import data\nopen('table.txt', 'w').write(data.CELL)\nopen('input.txt', 'w').write('2')\n",
    "table.txt": "old",
    "input.txt": "1",
    "cited.py": "print('ratio 2.71828')\n",
    "golden/cited.txt": "ratio 2.71828\n",
    "golden/orphan.txt": "1\n",
    "text.md": "It is 2.71828, not 3.14159.\n\n```python\n# cited.py\nprint('ratio 2.5')\n```\n",
}


def record_baseline(book, *arguments):
    book.run("baseline", *arguments)
    return book


def test_every_kind_of_failure_is_known_in_another_directory(book, tmp_path):
    original = book.write(MIXED_FILES).read_tree()
    tree = record_baseline(book).read_tree()
    assert tree == original | {name: tree[name] for name in (BASELINE, "geomcli.lock")}
    for kind in [
        "output",
        "exception",
        "error",
        "unread",
        "missing",
        "file",
        "citation",
        "listing",
        "undeclared",
        "orphan",
    ]:
        assert f'kind = "{kind}"' in book.read_text(BASELINE)
    clone = Book(shutil.copytree(book.root, tmp_path / "clone", ignore=shutil.ignore_patterns(".geomcli")))
    clone.edit("page.md", "```output", "A new paragraph.\n\n```output").lock()
    reports = clone.get_chapter_reports("verify", "--all")
    assert {report["status"] for report in reports.values()} == {"known"}
    assert {name: report["started"] is None for name, report in reports.items()}.items() >= {
        ("blocked", True),
        ("missing", False),
    }
    for name in "page", "crash", "blocked", "slow", "broken":
        assert "blocked by a known failure" in [item["reason"] for item in reports[name]["unchecked"]]
    assert reports["slow"]["counts"].items() >= {("compared_cells", 0), ("unchecked_cells", 2)}
    clone.assert_update_writes_nothing(0, "known failures")
    clone.write({"data.py": "ERROR = OSError\nCELL = 'newer'\n"}).edit("text.md", "not", "not 3.14159 or")
    reports = clone.get_chapter_reports("verify", "--all", "--skip", "slow", status=3)
    failed = {name for name, report in reports.items() if report["status"] != "known"}
    assert failed == {"crash", "writer", "cited"}


def test_reports_separate_known_failures(book, tmp_path):
    record_baseline(book.write_page(PAGE))
    junit, html = tmp_path / "report.xml", tmp_path / "report.html"
    arguments = "verify", "--all", "--json", "--junit", junit, "--html", html
    result = book.run(*arguments, env={"GITHUB_ACTIONS": "true"})
    (chapter,) = json.loads(result.stdout)["chapters"]
    assert [item["known"] for item in chapter["differences"] + chapter["errors"]] == [True, True]
    assert "2 known failures" in result.text
    assert "::error" not in result.text
    assert "NameError" not in result.stderr.decode()
    assert [element.tag for element in ElementTree.parse(junit).findall(".//testcase/*")] == ["skipped"]
    assert 'id="known"' in html.read_text("utf-8")
    assert 'id="failures"' not in html.read_text("utf-8")
    assert "NameError" in book.run("verify", "--all", "--full").text


def test_update_writes_the_rest_and_drops_entries_that_pass(book):
    record_baseline(book.write_page(PAGE)).edit("m.md", "6 * 7", "6 * 8").update(0, "2 known")
    assert book.read_text("m.md") == PAGE.replace("6 * 7\n42", "6 * 8\n48")
    book.run_review("y\n").update()
    assert "1 + 1\n2\n" in book.read_text("m.md")
    assert "1 + 1" not in book.read_text(BASELINE)
    book.edit("m.md", ">>> undefined\n3\n", "").update()
    assert BASELINE not in book.read_tree()


def test_new_error_drops_no_entry(book):
    entries = record_baseline(book.write_page(PAGE)).read_text(BASELINE)
    book.edit("m.md", ">>> undefined", ">>> import os; os._exit(4)\n>>> undefined").update(3)
    assert book.read_text(BASELINE) == entries


def test_varying_failure_is_known_and_is_never_stored(book):
    page = format_fence("pycon", ">>> import os; os.urandom(9).hex()\n'0'\n>>> 6 * 7\n42")
    assert 'actual = "*"' in record_baseline(book.write_page(page)).read_text(BASELINE)
    book.edit("m.md", "6 * 7", "6 * 8").update().run_review("y\n").verify(0, "1 known failure")
    assert book.read_text("m.md") == page.replace("6 * 7\n42", "6 * 8\n48")


@needs_posix
def test_changed_failure_of_a_command_is_new(book):
    book.write_page(format_fence("console", "$ cat data.txt\n1\n$ absent-program\n2"), "shell = true")
    assert "Missing programs: absent-program." in book.write({"data.txt": "2\n"}).run("baseline").text
    book.verify(0, "2 known")
    book.write({"data.txt": "3\n"}).verify(1, "1 known")


def test_names_keep_other_entries_and_undo_reverts(book):
    original = book.write_scripts(a="print(1)\n", b="print(2)\n").read_tree()
    record_baseline(book, "--skip", "b").verify(1, "1 known")
    record_baseline(book, "b").verify(0, "2 known")
    book.run("update", "a", "--force")
    book.verify(0, "1 known")
    for _ in range(3):
        book.run("undo")
    assert book.read_tree() == original


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("version = 1\n<<<<<<< HEAD\n=======\n>>>>>>> topic\n", "merge conflicts"),
        ("version = ", "not valid TOML"),
        ("version = 2\n", "version = 1"),
        ("version = 1\n[other]\n", "may contain only"),
        ('version = 1\n[documents]\n"m.md" = [{ count = 1 }]\n', "invalid entry"),
    ],
)
def test_damaged_baseline_is_an_error(book, text, expected):
    book.write_page(PAGE).write({BASELINE: text}).verify(3, BASELINE, expected)
    assert "1 + 1" in record_baseline(book).read_text(BASELINE)


def write_examples(book, pages, generator):
    """An example is (variable, expected). A variable's value is a number, or the name of an exception."""
    for name, (examples, values) in pages.items():
        fences = [format_fence("pycon", f">>> get('{key}')\n{expected}") for key, expected in examples]
        prelude = f"from helper import load\nget = load('{name}.json')"
        padding = "Text.\n\n" * generator.randrange(3)
        text = padding + format_fence("python", prelude) + "".join(fences)
        book.write({f"{name}.md": text, f"{name}.json": json.dumps(values)})


def count_failures(examples, values):
    return Counter((key, expected, values[key]) for key, expected in examples if values[key] != expected)


def test_failure_is_known_exactly_if_it_was_recorded(book):
    generator, results = random.Random(23), [1, 2, 3, "KeyError", "OSError"]
    helper = (
        "import json\ndef load(path):\n    values = json.load(open(path))\n    def get(key):\n"
        "        if isinstance(values[key], str):\n            raise eval(values[key])\n"
        "        return values[key]\n    return get\n"
    )

    def create_example():
        return generator.choice("abc"), generator.randint(1, 3)

    def mutate_page(examples, values):
        examples = generator.sample(examples, len(examples) - generator.randrange(2))
        examples += generator.choice([[], [create_example()], examples[:1]])
        return examples, values | generator.choice([{}, {generator.choice("abc"): generator.choice(results)}])

    pages = {
        f"p{index}": ([create_example() for _ in range(5)], {key: generator.choice(results) for key in "abc"})
        for index in range(12)
    }
    book.write({"chapters.toml": '[chapters.all]\nmarkdown = "*.md"\n', "helper.py": helper})
    write_examples(book, pages, generator)
    record_baseline(book)
    for _ in range(4):
        mutated = {name: mutate_page(*page) for name, page in pages.items()}
        write_examples(book, mutated, generator)
        for name, report in book.get_chapter_reports("verify", "--all", status=3).items():
            old, new = (count_failures(*side[name.removeprefix("all/")]) for side in (pages, mutated))
            flags = Counter("known" in item for item in report["differences"] + report["errors"])
            assert (flags[True], flags[False]) == ((new & old).total(), (new - old).total()), name


@pytest.mark.parametrize("new_size", ["2", "undefined"])
def test_drawing_is_recorded_only_if_its_figure_matches(book, new_size):
    drawing = "from matplotlib.figure import Figure\ndef figures(_):\n    return {'f': Figure((1, 1))}\n"
    config = '[chapters.r]\nrunner = "r:run"\nfigures = ["f.png"]\n'
    book.write(
        {"chapters.toml": config, "r/__init__.py": "def run():\n    print(1)\n", "r/drawing.py": drawing}
    )
    (book.update().root / "geomcli.lock").unlink()
    assert BASELINE not in record_baseline(book).verify(0, "1 figure").read_tree()
    record_baseline(book.edit("r/drawing.py", "1, 1", f"{new_size}, 1")).assert_update_writes_nothing(0)
    (report,) = book.get_chapter_reports("verify", "--all").values()
    assert [item["path"] for item in report["unchecked"]] == ["f.png"]
    assert "figures" not in report["counts"]


def test_update_creates_a_known_missing_golden(book):
    record_baseline(book.write_scripts(a="print(1)\n", b="import os\nprint(os.urandom(9))\n")).update()
    assert book.read_text("golden/a.txt") == "1\n"
    book.verify(0, "1 ok", "1 known failure")


@pytest.mark.parametrize("kind", ["script", "markdown"])
def test_output_before_a_known_exception_must_not_change(book, kind):
    code = "import helper\nprint(helper.VALUE)\n1 / 0"
    source = code if kind == "script" else format_fence("python", code)
    book.write_document(kind, "a.py" if kind == "script" else "a.md", source).write(
        {"helper.py": "VALUE = 1"}
    )
    record_baseline(book).verify(0).write({"helper.py": "VALUE = 22"}).verify(3)


def test_golden_of_a_known_crash_must_not_change(book):
    record_baseline(book.write_scripts(a="1 / 0").write({"golden/a.txt": "1\n"})).verify(0, "1 known")
    book.write({"golden/a.txt": "2\n"}).verify(3)


def test_baseline_says_how_to_show_what_it_recorded(book):
    assert "geomcli verify --all --full" in book.write_scripts(a="1 / 0").run("baseline").text


def test_program_that_cannot_start_is_never_known(book):
    book.write_scripts(b="1 / 0").write({"a.R": "1"})
    book.edit(
        "chapters.toml",
        "[chapters.b]",
        '[chapters.a]\nscript = "a.R"\ninterpreter = ["absent"]\n[chapters.b]',
    )
    assert "is never recorded" in book.run("baseline", status=3).text
    book.verify(3, "cannot start absent", "1 known failure")


def test_baseline_names_missing_modules_and_varying_results(book):
    sessions = ">>> import absent_b\n>>> import os; os.urandom(9)\n1"
    book.write_page(format_fence("pycon", sessions), '[chapters.s]\nscript = "s.py"')
    output = book.write({"s.py": "import absent_a.part"}).run("baseline").text
    assert "Missing modules: absent_a, absent_b." in output
    assert "1 failure varies between runs" in output


def test_verify_counts_the_entries_that_no_longer_fail(book):
    record_baseline(book.write_page(PAGE))
    assert "no longer" not in book.run("verify", "--all").text
    book.edit("m.md", "1 + 1\n3", "1 + 1\n2").verify(0, "To drop 1 known failure that no longer occurs")
    assert "no longer" not in book.update().run("verify", "--all").text


@pytest.mark.parametrize("name", ["helper.py", "value.txt"])
def test_review_offers_no_output_from_before_an_input_changed(book, name):
    book.write_page(
        format_fence("pycon", ">>> import helper; helper.VALUE * int(open('value.txt').read())\n2")
    )
    record_baseline(book.write({"helper.py": "VALUE = 2", "value.txt": "2"})).update()
    assert "(1/1)" in book.write({"unrelated.py": ""}).run_review("s\n", 1).last_review.text
    before = book.edit(name, "2", "1").read_tree()
    assert book.run_review("y\n", 1).read_tree() == before
    assert name in book.last_review.text


def test_naming_every_chapter_keeps_a_known_orphan(book):
    record_baseline(book.write_scripts(a="print(1)").write({"golden/a.txt": "1\n", "golden/old.txt": "2"}))
    assert "no longer" not in book.run("verify", "a").text
    book.run("update", "a")
    book.verify(0, "1 known failure")


def test_review_counts_the_outputs_of_all_chapters(book):
    pages = dict.fromkeys(["a.md", "b.md"], format_fence("pycon", ">>> 1\n2"))
    record_baseline(book.write({"chapters.toml": '[chapters.p]\nmarkdown = "*.md"', **pages})).update()
    assert "(2/2) output of p/b" in book.run_review("y\ny\n").last_review.text


def test_cell_after_a_known_crash_is_listed_once(book):
    cells = ["import os; os._exit(4)", "x = 1", "print(2)"]
    book.write_page("".join(format_fence("python", cell) for cell in cells) + format_fence("output", "2"))
    report = record_baseline(book).get_chapter_reports("verify", "--all")["m"]
    assert sorted(item["line"] for item in report["unchecked"] if "blocked" in item["reason"]) == [2, 6, 14]


def test_file_of_a_failing_writer_gives_its_reader_no_entry(book):
    book.write_scripts(
        writer="open('t.txt', 'w').write('partial')\n1 / 0", reader="print(open('t.txt').read())"
    )
    book.edit("chapters.toml", '"writer.py"', '"writer.py"\nwrites = ["t.txt"]')
    record_baseline(book.write({"t.txt": "stored", "golden/reader.txt": "stored\n"}))
    assert "reader" not in book.read_text(BASELINE)


def test_review_stores_the_answers_given_before_quitting(book):
    pages = dict.fromkeys(["a.md", "b.md", "c.md"], format_fence("pycon", ">>> 1\n2"))
    record_baseline(book.write({"chapters.toml": '[chapters.p]\nmarkdown = "*.md"', **pages})).update()
    assert "2 locations rewritten, 1 left" in book.run_review("y\ny\nq\n", 1).last_review.text
    assert [book.read_text(name) == page for name, page in pages.items()] == [False, False, True]
    assert "(1/1) output of p/c" in book.run_review("y\n").last_review.text


def review_while_editing(book, answers, files):
    """Write `files` at the first prompt that `answers` leaves open, and accept the rest."""
    process = book.start("review", stdin=subprocess.PIPE)
    process.stdin.write(answers.encode())
    process.stdin.flush()
    output = b""
    while output.count(b"[q] quit: ") <= answers.count("\n"):
        output += (chunk := process.stdout.read1())
        assert chunk, output
    book.write(files)
    return (output + process.communicate(b"y\n" * 9)[0]).decode()


@pytest.mark.parametrize("name", ["helper.py", "a.md"])
def test_edit_during_review_keeps_only_that_chapter_pending(book, name):
    pages = {
        "a.md": format_fence("pycon", ">>> import helper; helper.VALUE\n1"),
        "b.md": format_fence("pycon", ">>> 2\n1"),
    }
    book.write({"chapters.toml": '[chapters.p]\nmarkdown = "*.md"', "helper.py": "VALUE = 2", **pages})
    record_baseline(book).update()
    output = review_while_editing(book, "", {name: book.read_text(name) + "\n"})
    assert "1 location rewritten, 1 left" in output
    assert "VALUE\n1\n" in book.read_text("a.md")
    assert f"{name}: has changed since" in book.run_review("", 1).last_review.text


def test_edit_during_review_keeps_the_answers_about_other_texts(book):
    book.write_scripts('text = ["a.md", "b.md"]', s="print('ratio 2.71828')")
    book.write(dict.fromkeys(["a.md", "b.md"], "It is 2.71828.\n")).update()
    book.edit("s.py", "2.71828", "3.14159").update(1)
    output = review_while_editing(book, "", {"a.md": "It is 2.71828!\n"})
    assert "1 location rewritten, 1 left" in output
    assert (book.read_text("a.md"), book.read_text("b.md")) == ("It is 2.71828!\n", "It is 3.14159.\n")


def test_known_error_of_a_file_depends_on_its_line(book):
    page = "<!-- geomcli: skpi -->\n" + format_fence("python", "1")
    assert "skpi" in record_baseline(book.write_page(page)).read_text(BASELINE)

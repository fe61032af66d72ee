"""`init`: the tables that it writes for an existing book."""

import json
import random
import tomllib

import pytest
from conftest import format_fence, needs_linux, needs_posix, needs_symlinks
from notebooks import format_notebook, make_cell, make_result

from geomcli.config.loader import load_book
from geomcli.pipeline.init.create import create_book

PAGE = format_fence("python", "print(1)") + format_fence("output", "1")
WRONG_PAGE = PAGE.replace("print(1)", "print(2)")
DOCTESTS = '"""\n>>> 6 * 7\n41\n"""\nif __name__ == "__main__":\n    import doctest\n    doctest.testmod()\n'


def read_tables(book):
    return tomllib.loads(book.read_text("chapters.toml"))["chapters"]


def list_sources(book):
    chapters = load_book(str(book.root / "chapters.toml")).chapters
    return sorted(chapter.source[len(chapter.root) + 1 :].replace("\\", "/") for chapter in chapters)


def get_statuses(book, status):
    reports = book.get_chapter_reports("verify", "--all", status=status)
    return {name: report["status"] for name, report in reports.items()}


def test_init_runs_no_code_and_overwrites_nothing(book):
    files = {"a/x.py": "print(open('marker', 'w'))", "1장 [a].md": PAGE, ".gitattributes": "*.png binary"}
    text = book.write(files).run("init").text
    assert [line.split()[1] for line in text.splitlines()[-2:]] == ["baseline", "verify"]
    before = book.read_tree()
    assert set(before) == {*files, "chapters.toml"}
    assert before[".gitattributes"] == b"*.png binary\ngolden/** -text\n"
    book.run("init", "a/x.py", status=2)
    assert book.read_tree() == before


def test_patterns_cover_later_pages_and_allow_prose(book):
    book.write({"ch1/a.md": PAGE, "ch2/a.md": PAGE, "ch2/prose.md": "Text.\n"})
    book.write({"ch2/conflict.md": ">>>>>>> topic\n", "ch2/r.md": PAGE.replace("python", "r")}).run("init")
    assert len(read_tables(book)) == 1
    book.verify(0).write({"ch3/part/b.md": WRONG_PAGE}).verify(1, "ch3/part/b.md")


def test_many_directories_share_one_pattern_that_skips_later_environments(book):
    book.write({f"{name}/a.py": "print(1)" for name in "abcde"}).run("init")
    assert [table["script"] for table in read_tables(book).values()] == ["**/*.py"]
    book.write({"env/pyvenv.cfg": "", "env/lib/x.py": "", "_build/x.py": "", "f/a.py": ""})
    assert list_sources(book) == [f"{name}/a.py" for name in "abcdef"]


@needs_posix
def test_stored_outputs_are_adopted(book):
    book.write({"ex/a.py": "print(open('data').read())", "ex/data": "1", "ex/a.out": "1\n"})
    book.write(
        {"ex/b.sh": "cat data", "ex/b.py": "print(2)", "ex/b.out": "2", "ex/deploy.sh": "touch marker"}
    )
    assert "Adopted 2 stored outputs" in book.run("init").text
    assert get_statuses(book, 1) == {"ex/a": "match", "ex-sh/b": "differs"}
    assert "*.out -text\n" in book.read_text(".gitattributes")


def test_exclusions_have_reasons(book):
    excluded = {
        "helper.py": ("print('loaded')", "helper module"),
        "constants.py": ("N = 1", "prints nothing"),
        "conftest.py": ("print(1)", "tests"),
        "fetch.py": ("from urllib import request\nprint(1)", "uses the network"),
        "indirect.py": ("import fetch\nprint(1)", "uses the network"),
        "table.py": ("url = 'https://example.invalid/a'\nprint(read_csv(url))", "uses the network"),
        "page.md": (format_fence("python", "import requests"), "uses the network"),
        "escape.ipynb": (format_notebook(make_cell("!wget $url")), "uses the network"),
    }
    included = {
        "a.py": "import urllib.parse\nprint('https://example.invalid')",
        "b.py": "def train():\n    print(1)\nresult = train()",
        "c.md": format_fence("python", "import helper") + format_fence("python skip", "import requests"),
        "d.ipynb": format_notebook(make_cell("1")),
    }
    report = book.write(included | {name: source for name, (source, _) in excluded.items()}).run("init").text
    assert list_sources(book) == list(included)
    for name, (_, reason) in excluded.items():
        for text in report, book.read_text("chapters.toml"):
            assert any(name in line and reason in line for line in text.splitlines()), text


def test_conventional_and_repeated_names_become_patterns(book):
    sources = {"a.py": "import lib\nprint(1)", "lib.py": "", "test_a.py": ""}
    book.write({f"src/{part}/{name}": code for part in "xyz" for name, code in sources.items()}).run("init")
    assert read_tables(book)["src"]["exclude"] == ["src/**/lib.py", "src/**/test_*.py"]
    assert list_sources(book) == [f"src/{part}/a.py" for part in "xyz"]


def test_generated_and_foreign_files_are_left_out(book):
    notebook = json.loads(format_notebook(make_cell("1")))
    directories = "_build", ".hidden", "ignored", "env", "tests", "node_modules/x"
    book.write({f"src/{name}/a.md": PAGE for name in (*directories, "kept")})
    book.write({".gitignore": "ignored/\ndraft.md", "src/draft.md": PAGE, "src/env/pyvenv.cfg": ""})
    book.write({name: json.dumps(notebook) for name in ("src/a.ipynb", "src/.ipynb_checkpoints/a.ipynb")})
    book.write({"src/r.ipynb": json.dumps(notebook | {"metadata": {"kernelspec": {"language": "R"}}})})
    book.write({"src/site.html": '<meta name="generator" content="x">\n<pre>\n>>> 1\n1\n</pre>'})
    book.write({"merge.adoc": "----\n>>>>>>> topic\n----\n", "merge.txt": ">>>>>>> topic\n"})
    book.write({"off.Rmd": format_fence("{r}", "knitr::opts_chunk$set(eval = FALSE)") + PAGE})
    assert "kernel language 'R'" in book.run("init").text
    assert list_sources(book) == ["src/a.ipynb", "src/kept/a.md"]


def test_each_format_is_detected_and_compared(book):
    files = {
        "a.ipynb": format_notebook(make_cell("1", make_result("2"))),
        "b.rst": ".. testcode::\n\n   print(1)\n",
        "c.py": DOCTESTS,
        "d.md": ":::{testcode}\nprint(1)\n:::\n",
        "e.Rmd": format_fence("{r}", "x <- 1") + WRONG_PAGE.replace("python", "{python e, echo=TRUE}"),
        "f.mdx": f"import Tabs from '@theme/Tabs';\n\n<Tabs>\n\n{WRONG_PAGE}</Tabs>\n",
        "g.markdown": WRONG_PAGE.replace("python", "{code-cell} ipython3"),
        "h.html": "<pre>&gt;&gt;&gt; 1\n2\n</pre>\n",
        "both.py": DOCTESTS + "print(1)",
    }
    text = book.write({**files, "plain.txt": "Text.", "golden/old.txt": ""}).run("init").text
    assert all(message in text for message in ("plain.txt", "golden/ already"))
    assert list_sources(book) == sorted([*files, "both.py"])
    assert sorted(get_statuses(book, 1).values()) == ["differs"] * len(files) + ["missing"]


@needs_posix
def test_shell_and_sources_are_only_proposed(book):
    page = format_fence("console", "$ echo 1\n2") + format_fence('c title="a.c"', "int b;")
    text = book.write({"guide/a.md": page, "code/a.c": "int a;\n", "guide/b.md": PAGE}).run("init").text
    assert all(f"uncomment `{key}`" in text for key in ("shell", "sources"))
    book.verify(0).edit("chapters.toml", "# sources", "sources").verify(1, "does not match code/a.c")
    book.edit("chapters.toml", "# shell", "shell").verify(1, "+ 1")


def test_cwd_follows_relative_data_paths(book):
    page = PAGE.replace("print(1)", "print(open('../data/a.csv').read())")
    book.write({"lessons/a.md": page, "data/a.csv": "1"}).run("init")
    assert get_statuses(book, 0) == {"lessons/a": "match"}


def test_explicit_paths_may_overlap(book):
    book.write({"a/x.md": PAGE, "a/b/x.md": PAGE, "c/x.md": PAGE, "_x.py": "N = 1", "x.csv": ""})
    assert "none of the suffixes" in book.run("init", "x.csv", status=2).text
    assert "does not exist" in book.run("init", "missing", status=2).text
    book.run("init", "a/b", "a", "a/x.md", "./a/x.md", "_x.py")
    assert list_sources(book) == ["_x.py", "a/b/x.md", "a/x.md"]


@needs_symlinks
def test_links_do_not_duplicate_chapters(book):
    book.write({"docs/b/b.md": PAGE})
    (book.root / "docs/a.md").symlink_to("b/b.md")
    (book.root / "docs/a").symlink_to("b")
    book.run("init")
    assert list_sources(book) == ["docs/b/b.md"]


@needs_linux
@pytest.mark.parametrize("seed", range(30))
def test_any_names_load_and_each_file_is_accounted_for(book, seed):
    generator = random.Random(seed)
    names = ["a", "A", "a1", "a[1]", "a2", "1장", "é", "e\u0301", "a b", " ", "-x", "{dir}", "a*", "a\\b", "\n", "\udcff", "pages", '"']  # fmt: skip
    contents = {".md": PAGE, ".MD": PAGE, ".py": "print(1)", ".sh": "echo 1", ".out": "1", ".rst": ">>> 1\n1"}
    files = {"first.md": PAGE}
    for _ in range(generator.choice([3, 8, 40])):
        stem = "/".join(generator.choices(names, k=generator.randint(1, 3)))
        files |= {stem + suffix: contents[suffix] for suffix in generator.sample(list(contents), 2)}
    result = create_book(str(book.write(files).root), [])
    sources = [chapter.source for chapter in load_book(str(book.root / "chapters.toml")).chapters]
    skipped = [path for paths in result.skipped_paths.values() for path in paths]
    assert len(sources) == result.chapter_counts.total()
    assert sorted(sources + skipped) == sorted(str(book.root / n) for n in files if not n.endswith(".out"))


def test_only_a_text_file_without_a_latex_source_is_adopted(book):
    outputs = {"a.out": "\x7fELF\0", "paper.out": "\\BOOKMARK", "shown.out": "2\n"}
    book.write({**outputs, "paper.tex": "", **dict.fromkeys(["a.py", "paper.py", "shown.py"], "print(1)")})
    assert "Adopted 1 stored output: shown.out" in book.run("init").text
    book.update()
    assert {name: book.read_text(name) for name in outputs} == outputs | {"shown.out": "1\n"}


def test_init_reports_why_it_left_out_a_file_or_directory(book):
    files = {"a.md": PAGE, "get.py": "import requests\nprint(requests.get('x'))"}
    output = book.write({**files, "_build/a.md": PAGE, "__pycache__/a.pyc": ""}).run("init").text
    assert "Skipped (uses the network): get.py\n" in output
    assert "Skipped (build output): _build\n" in output
    assert "__pycache__" not in output


def test_reading_a_url_variable_counts_as_network_use(book):
    read = "import pandas\nSOURCE = {!r}\nprint(pandas.read_csv(SOURCE))"
    book.write({"local.py": read.format("t.csv"), "remote.py": read.format("https://example.org/t.csv")}).run(
        "init"
    )
    assert list_sources(book) == ["local.py"]

"""The `replace` key, and the private paths that `update` refuses to record."""

import pytest
from conftest import format_fence
from notebooks import format_notebook, make_cell, make_result

PRIVATE_PATHS = {
    "book": "import os\nprint('in', os.path.abspath('data.csv'))",
    "python": "import json\nprint('in', json.__file__)",
    "home": "import os\nprint('in', os.path.expanduser('~/data.csv'))",
}


@pytest.mark.parametrize("name", PRIVATE_PATHS)
def test_private_path_is_rejected_until_it_is_replaced(book, name):
    for keys in "", r"varies = ['in .*']":
        book.write_scripts(keys, a=PRIVATE_PATHS[name]).assert_update_writes_nothing(
            1, f"replace = [['{{{name}}}'"
        )
    book.write_scripts(f"replace = [['{{{name}}}', '/portable']]", a=PRIVATE_PATHS[name]).update().verify()
    assert book.read_text("golden/a.txt").startswith("in /portable")


@pytest.mark.parametrize(
    "expression",
    [
        "'保存到' + path + '에'",
        r"repr('x\n' + path)",
        "'-I' + path",
        "json.dumps(path)",
        "Path(path).as_uri()",
    ],
)
def test_private_path_is_found_in_any_encoding_and_context(book, expression):
    source = f"import json, os\nfrom pathlib import Path\npath = os.getcwd()\nprint({expression})"
    book.write_scripts(a=source).assert_update_writes_nothing(1, "{book}")


def test_placeholder_in_a_character_class_is_a_usage_error(book):
    book.write_scripts("replace = [['[{book}]', 'x']]", a="print(1)").verify(2, "placeholder")


def test_site_packages_is_a_private_path(book):
    book.write_scripts(a="import click\nprint(click)").assert_update_writes_nothing(1, "{python}")


def test_path_that_is_already_stored_does_not_block_other_lines(book):
    line = f"in {book.root.resolve() / 'data.csv'}\n"
    book.write_scripts("varies = ['in .*']", a=PRIVATE_PATHS["book"] + "\nprint(2)")
    assert book.write({"golden/a.txt": f"{line}1\n"}).update().read_text("golden/a.txt") == f"{line}2\n"


def test_replacement_may_equal_the_home_directory(book):
    home = book.root.parent.resolve() / "home"
    book.write_scripts(f"replace = [['{{book}}', '{home.as_posix()}']]", a=PRIVATE_PATHS["book"])
    book.run("update", "a", env={"HOME": str(home)})


def test_rules_apply_in_order_with_groups_and_run_prints_the_original(book):
    book.write_scripts(r"replace = [['(\d+) ms', '\1 s'], ['^7', 'seven']]", a="print(1)\nprint('7 ms')")
    assert book.update().verify().read_text("golden/a.txt") == "1\nseven s\n"
    assert book.run("run", "a").stdout == b"1\n7 ms\n"


def test_rules_apply_to_exceptions_and_written_files(book):
    source = "import os\nopen('out.txt', 'w').write(os.getcwd())\nraise ValueError(os.getcwd())"
    page = format_fence("python", source) + format_fence("error", "ValueError: /portable")
    book.write_page(page, "writes = ['out.txt']\nreplace = [['{book}', '/portable']]").update().verify()
    assert book.read_text("out.txt") == "/portable"


def test_uncompared_mime_type_cannot_leak_a_path(book):
    source = "import os\nclass A:\n    __repr__ = lambda _: '2'\n    _repr_html_ = lambda _: os.getcwd()\nA()"
    notebook = format_notebook(make_cell(source, make_result("1")))
    book.write_document("notebook", "a.ipynb", notebook).assert_update_writes_nothing(3, "replace")
    book.write_document("notebook", "a.ipynb", notebook, "replace = [['{book}', '/portable']]").update()
    assert '"/portable"' in book.read_text("a.ipynb")


@pytest.mark.parametrize("value", ["['a', 'b']", "[['a']]", "[['a(', 'b']]", r"[['a', '\2']]"])
def test_invalid_rule_is_a_usage_error(book, value):
    book.write_scripts(f"replace = {value}", a="print(1)").verify(2, "chapters.a.replace")

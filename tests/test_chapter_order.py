"""Test the order of chapters that read each other's files, with and without `after`."""

from conftest import dedent_source


def write_chained_chapters(book, b_config="", c_config=""):
    """Write chapters that are listed in reverse data-flow order: `a` writes, `b` copies and `c` prints."""
    config = dedent_source("""
        [chapters.c]
        script = "c.py"
        {c_config}
        [chapters.b]
        script = "b.py"
        writes = ["copy.txt"]
        {b_config}
        [chapters.a]
        script = "a.py"
        writes = ["out/*.csv"]
    """).format(b_config=b_config, c_config=c_config)
    sources = {
        "a.py": "import time\ntime.sleep(0.3)\nopen('out/t.csv', 'w', newline='').write('42\\n')",
        "b.py": "open('copy.txt', 'w', newline='').write(open('out/t.csv').read())",
        "c.py": "print(end=open('copy.txt').read())",
    }
    return book.write({"chapters.toml": config, "out/t.csv": "41\n", "copy.txt": "41\n", **sources})


def test_one_update_propagates_a_change_through_undeclared_dependencies(book):
    write_chained_chapters(book).update()
    assert book.read_text("golden/c.txt") == book.read_text("copy.txt") == "42\n"


def test_after_controls_selection_sharding_and_failure_propagation(book):
    write_chained_chapters(book, b_config='after = ["a"]', c_config='after = ["b*"]')
    assert book.run("c").stdout == b"42\n"
    assert list(book.get_chapter_reports("update", "c")) == ["c", "b", "a"]
    assert "1 groups" in book.run("verify", "--all", "--shard", "1/2", status=2).text
    book.write({"a.py": "1 / 0"}).verify(3, "comes after 'a', which failed", "comes after 'b', which failed")
    book.edit("chapters.toml", 'writes = ["out/*.csv"]', 'after = ["c"]').verify(2, "dependency cycle")


def test_update_writes_nothing_for_mutually_dependent_writers(book):
    source = "open('{}.txt', 'w').write(open('{}.txt').read() + 'x')"
    config = "".join(f'[chapters.{name}]\nscript = "{name}.py"\nwrites = ["{name}.txt"]\n' for name in "ab")
    book.write(
        {
            "chapters.toml": config,
            "a.py": source.format(*"ab"),
            "b.py": source.format(*"ba"),
            "a.txt": "",
            "b.txt": "",
        }
    )
    book.assert_update_writes_nothing(3, "order them with `after`")

"""Backups, and `geomcli undo`."""

import os

from conftest import needs_posix, needs_symlinks

UNDO_HINT = "geomcli undo"


def test_undo_reverts_every_file_of_the_last_command(book):
    source = "print('the sum of the rows is 2')\nopen('t.bin', 'wb').write(bytes(2))"
    book.write_scripts('text = ["t.md"]', a=source, b="print(1)").edit(
        "chapters.toml", '"a.py"', '"a.py"\nwrites = ["t.bin"]'
    )
    line = "the sum of the rows is 1\n"
    before = book.write(
        {"golden/a.txt": line, "t.md": line, "t.bin": b"\xff", "golden/old.txt": "mine"}
    ).read_tree()
    assert book.run("update", "--all", "--prune").text.count(UNDO_HINT) == 1
    assert "deleted  golden/b.txt" in book.run("undo").text
    assert book.read_tree() == before


def test_command_that_replaces_nothing_does_not_name_undo(book):
    book.write_scripts(a="print(1)")
    assert UNDO_HINT not in book.run("update", "a").text + book.run("update", "a").text


def test_undo_keeps_a_later_edit_and_reverts_the_rest(book):
    book.write_scripts(a="print(1)", b="print(1)").write(
        {"golden/a.txt": "old a", "golden/b.txt": "old b"}
    ).update()
    report = book.write({"golden/a.txt": "edited"}).run("undo", status=1).text
    assert (book.read_text("golden/a.txt"), book.read_text("golden/b.txt")) == ("edited", "old b")
    assert book.read_text(report.split("Its backup is ")[1].split("\n")[0]) == "old a"


def test_repeated_undo_goes_back_twenty_commands(book):
    for number in range(22):
        book.write_scripts(a=f"print({number})").run("update", "a")
    book.update().verify()
    assert len(os.listdir(book.root / ".geomcli/backups")) == 20
    for number in reversed(range(1, 21)):
        book.run("undo")
        assert book.read_text("golden/a.txt") == f"{number}\n"
    assert "Nothing to undo" in book.run("undo", status=1).text


def test_undo_reverts_a_review(book):
    book.write_scripts('text = ["t.md"]', a="print(0.5678)").write(
        {"golden/a.txt": "0.1234\n", "t.md": "It is 0.123."}
    )
    before = book.update(1).read_tree()
    assert UNDO_HINT in book.run("review", stdin_text="y\n").text
    book.run("undo")
    assert book.read_tree() == before


def test_undo_works_with_an_invalid_config_and_after_the_book_is_moved(book):
    book.write_scripts(a="print(2)").write({"golden/a.txt": "1\n"}).update().write({"chapters.toml": "="})
    book.root = book.root.rename(book.root.with_name("moved"))
    book.run("undo")
    assert book.read_text("golden/a.txt") == "1\n"


def test_update_that_fails_to_write_leaves_no_backup(book):
    source = f"open({str(book.root / 'golden/b.txt')!r}, 'w').write('saved')\nprint(2)"
    book.write_scripts(a="print(2)", b=source).write({"golden/a.txt": "1\n", "golden/b.txt": "1\n"}).run(
        "update", "a"
    )
    book.run("update", "b", status=3)
    book.run("undo")
    assert (book.read_text("golden/a.txt"), book.read_text("golden/b.txt")) == ("1\n", "saved")


@needs_posix
@needs_symlinks
def test_pruned_link_and_mode_are_restored(book):
    book.write_scripts(a="print(1)").write({"golden/a.txt": "1\n", "golden/private.txt": "", "notes": "mine"})
    (book.root / "golden/private.txt").chmod(0o600)
    (book.root / "golden/link.txt").symlink_to("../notes")
    book.run("update", "--all", "--prune")
    assert (os.listdir(book.root / "golden"), book.read_text("notes")) == (["a.txt"], "mine")
    book.run("undo")
    assert os.readlink(book.root / "golden/link.txt") == "../notes"
    assert (book.root / "golden/private.txt").stat().st_mode & 0o777 == 0o600


def test_damaged_backup_is_a_clear_error(book):
    book.write_scripts(a="print(2)").write({"golden/a.txt": "1\n"}).update()
    (book.root / ".geomcli/backups/1/1-0-a.txt").unlink()
    assert "missing from the backup" in book.run("undo", status=3).text
    assert (
        "not a valid backup manifest"
        in book.write({".geomcli/backups/1/1.json": "["}).run("undo", status=3).text
    )
    assert book.read_text("golden/a.txt") == "2\n"


def test_refused_undo_can_be_retried(book):
    book.write_scripts(a="print(1)").update().edit("a.py", "1", "2").update()
    book.write({"golden/a.txt": "edited\n"}).run("undo", status=1)
    book.write({"golden/a.txt": "2\n"}).run("undo")
    assert book.read_text("golden/a.txt") == "1\n"

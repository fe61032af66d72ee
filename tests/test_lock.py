"""Test geomcli.lock through the command: its format, damage, merges and regenerated outputs."""

import subprocess
import tomllib

import pytest
from conftest import needs_git

LOCK = "geomcli.lock"
SENTENCE = "The model reaches 0.953 on the test set.\n"


@pytest.fixture
def cited_book(book):
    book.write_scripts('text = ["*.tex"]', a="print('accuracy 0.9534')\nprint('loss 0.1278')\n")
    return book.write({"golden/a.txt": "accuracy 0.9534\nloss 0.1278\n", "book.tex": SENTENCE})


def run_lock(book, status=0):
    return book.run("lock", status=status).text


def change_result(book, old="9534", new="8712"):
    """Edit the code, and regenerate the golden without geomcli."""
    return book.edit("a.py", old, new).edit("golden/a.txt", old, new)


def run_git(book, command, status=0):
    argv = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *command.split()]
    assert subprocess.run(argv, cwd=book.root, capture_output=True).returncode == status
    return book


def test_unbound_citation_fails_until_lock_binds_it_without_running_code(cited_book):
    cited_book.verify(1, "book.tex:1: geomcli.lock has no binding for 0.953", "geomcli lock")
    source = cited_book.read_text("a.py")
    assert "git add geomcli.lock" in run_lock(cited_book.write({"a.py": "1 / 0"}))
    assert tomllib.loads(cited_book.write({"a.py": source}).verify().read_text(LOCK)) == {
        "version": 1,
        "prose": {"book.tex": {"0.953": {"lines": {"a": ["accuracy 0.9534"]}}}},
    }


def test_book_with_nothing_to_record_has_no_lock(cited_book):
    run_lock(cited_book)
    assert "Deleted geomcli.lock" in run_lock(cited_book.write({"book.tex": "No numbers."}))
    assert LOCK not in cited_book.update().read_tree()


def test_rewording_and_line_endings_do_not_change_the_lock(cited_book):
    run_lock(cited_book)
    converted = "\ufeff" + cited_book.read_text(LOCK).replace("\n", "\r\n")
    cited_book.write({LOCK: converted, "book.tex": "New.\r\n\r\nWe get $0.953$."})
    cited_book.verify().assert_update_writes_nothing(0)


@pytest.mark.parametrize("spelling", ["0.953", "0.95", "95.3\\%", "95 percent", "0,953"])
def test_regenerated_output_fails_until_no_spelling_of_the_old_value_remains(cited_book, spelling):
    run_lock(cited_book)
    change_result(cited_book).write({"book.tex": "", "moved.tex": f"We get {spelling}."})
    assert "moved.tex:1" in run_lock(cited_book, 1)
    cited_book.verify(1, "moved.tex:1", "0.8712").write({"moved.tex": "We get 0.871."})
    run_lock(cited_book)
    assert "9534" not in cited_book.verify().read_text(LOCK)


@pytest.mark.parametrize("command", ["verify --all", "update --all", "lock", "review"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("version = 2\n", "Upgrade geomcli"),
        ("", "`version`"),
        ("version = 1\n[prose\n", "not valid TOML"),
        ('version = 1\n[prose."book.tex"]\n"0.953" = { lines = ["x"] }\n', '"0.953"'),
        ("version = 1\n<<<<<<< HEAD\n", "incomplete merge conflict"),
    ],
)
def test_damaged_or_newer_lock_is_an_error_and_is_not_rebuilt(cited_book, command, content, message):
    before = cited_book.edit("a.py", "9534", "8712").write({LOCK: content}).read_tree()
    assert message in cited_book.run(*command.split(), status=3).text
    assert cited_book.read_tree() == before


@pytest.mark.parametrize("path", ["book.tex", "golden/a.txt"])
def test_unreadable_file_prunes_no_binding(cited_book, path):
    run_lock(cited_book)
    lock = change_result(cited_book).read_text(LOCK)
    if path == "book.tex":
        cited_book.write({path: SENTENCE.encode("utf-16")})
    else:
        (cited_book.root / path).unlink()
        (cited_book.root / path).mkdir()
    assert path in run_lock(cited_book, 3)
    assert cited_book.read_text(LOCK) == lock


@needs_git
@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_merge_of_a_second_mention_keeps_the_binding_that_the_other_branch_pruned(cited_book, style):
    padding = "\nMore text.\n" * 5
    cited_book.write({"book.tex": f"{SENTENCE}{padding}The loss is 0.128.\n"}).update().commit()
    run_git(cited_book, "switch -qc prose").edit("book.tex", "0.128.\n", "0.128.\nRecall our 0.953.\n")
    run_git(cited_book.update().commit(), "switch -q -")
    change_result(cited_book).edit("book.tex", "0.953", "0.871").update().commit()
    run_git(cited_book, f"-c merge.conflictStyle={style} merge prose", status=1)
    cited_book.verify(1, "merge conflicts", "geomcli lock")
    assert "book.tex:13" in run_lock(cited_book, 1)
    assert "<<<" not in cited_book.verify(1, "book.tex:13").read_text(LOCK)


def test_tables_and_keys_that_a_merge_duplicated_are_united(cited_book):
    table = '[prose."book.tex"]\n'
    entries = [
        f'"0.953" = {{ lines = {{ a = ["{label} 0.9534"] }} }}\n' for label in ("accuracy", "recall", "f")
    ]
    cited_book.write({LOCK: f"version = 1\n{table}{entries[0]}{entries[1]}{table}{entries[2]}"}).verify(
        1, "merge"
    )
    run_lock(cited_book.edit("golden/a.txt", "loss", "best 0.9534\nloss"), 1)
    assert all(label in cited_book.read_text(LOCK) for label in ('"accuracy ', '"recall ', '"f '))


def test_broken_binding_wins_a_conflict_with_ignore(cited_book):
    conflict = (
        '<<<<<<< a\n"0.953" = { ignore = true }\n=======\n'
        '"0.953" = { lines = { a = ["accuracy 0.9534"] } }\n>>>>>>> b\n'
    )
    change_result(cited_book).write({LOCK: f'version = 1\n[prose."book.tex"]\n{conflict}'})
    run_lock(cited_book, 1)
    assert "ignore" not in cited_book.verify(1, "book.tex:1").read_text(LOCK)


@pytest.mark.parametrize(
    ("output", "status"), [("score 0.9534", 0), ("score 0.9534\nbest 0.9534", 1), ("score 0.9531", 1)]
)
def test_relabelled_line_is_rebound_only_if_one_line_prints_the_exact_value(cited_book, output, status):
    run_lock(cited_book)
    cited_book.write({"a.py": f"print({output!r})", "golden/a.txt": output + "\n"}).verify(1)
    run_lock(cited_book, status)
    cited_book.verify(status)


def test_output_with_control_characters_and_invalid_bytes_round_trips(book):
    line = b'\xff "quoted" \\ \x01\t\xed\x95\x9c 0.9534\n'
    book.write_scripts('text = ["book.tex"]', a=f"import os\nos.write(1, {line!r})").write(
        {"book.tex": SENTENCE}
    )
    book.update().verify().assert_update_writes_nothing(0)
    book.edit("a.py", "9534", "8712").update(1, "book.tex:1").verify(1)


def test_undo_restores_the_lock_with_the_output(cited_book):
    before = cited_book.update().edit("a.py", "9534", "8712").read_tree()
    cited_book.update(1).run_review("y\n").run("undo")
    cited_book.run("undo")
    assert cited_book.read_tree() == before

"""Test that edits are committed atomically, and that an interrupted commit is recovered."""

import contextlib
import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import needs_linux, needs_posix, needs_symlinks

from geomcli.core.edits import Edit, apply_edits, delete_file, replace_text
from geomcli.core.errors import FileError, IncompleteCommitError
from geomcli.core.source_text import SourceFile
from geomcli.core.system import lock_directory
from geomcli.storage import state, transaction
from geomcli.storage.state import acquire_book_mutex
from geomcli.storage.transaction import commit_changes, recover_transaction


def create_edits(stub_book, **texts):
    """Return edits that replace each file's content with its value in `texts`, or delete it for None."""
    edits = []
    for name, text in texts.items():
        old = stub_book.read_text(name) if (stub_book.root / name).exists() else None
        edit = replace_text(SourceFile(str(stub_book.root / name), old), text or "")
        edits.append(edit if text is not None else delete_file(edit.file))
    return edits


def read_all_entries(stub_book):
    """Map each path, including temporary files and `.geomcli`, to its text, or to False for a directory."""
    paths = sorted(stub_book.root.rglob("*"))
    return {
        path.relative_to(stub_book.root).as_posix(): path.is_file() and path.read_text("latin-1")
        for path in paths
    }


def inject_error(monkeypatch, name, call_number, error):
    """Make the storage function `name` raise `error` from call `call_number` (1-based) onward."""
    calls, original_function = [], getattr(transaction, name)

    def call_or_raise(*arguments):
        calls.append(arguments)
        if len(calls) >= call_number:
            raise error
        return original_function(*arguments)

    for module in transaction, state:
        monkeypatch.setattr(module, name, call_or_raise, raising=False)


def test_edits_are_applied_in_offset_order_and_deduplicated():
    file = SourceFile("a", "abcdef")
    edits = [Edit(file, 4, 5, "X"), Edit(file, 0, 2, ""), Edit(file, 4, 5, "X"), Edit(file, 2, 2, "Y")]
    assert apply_edits(edits) == "YcdXf"


@pytest.mark.parametrize(
    ("conflicting_edit", "expected_message"),
    [
        (Edit(SourceFile("a", "abc"), 1, 3, "Y"), "two different"),
        (Edit(SourceFile("a", "abd"), 2, 3, ""), "was changed"),
    ],
)
def test_conflicting_edits_raise_file_error(conflicting_edit, expected_message):
    with pytest.raises(FileError, match=expected_message):
        apply_edits([Edit(SourceFile("a", "abc"), 0, 2, "X"), conflicting_edit])


@pytest.mark.parametrize(
    "texts", [{"a": "new"}, {"a": None}, {"d/e/new": "new"}, {"a": None, "b": "", "d/new": "new"}]
)
def test_commit_replaces_creates_and_deletes_without_leaving_temp_files(stub_book, texts):
    commit_changes(str(stub_book.root), create_edits(stub_book.write({"a": "old", "b": "old"}), **texts))
    expected = {name: text for name, text in ({"a": "old", "b": "old"} | texts).items() if text is not None}
    assert {
        name: text for name, text in read_all_entries(stub_book).items() if name not in ("d", "d/e")
    } == expected


def test_empty_commit_neither_locks_nor_writes(stub_book, monkeypatch):
    inject_error(monkeypatch, "acquire_book_mutex", 1, AssertionError)
    commit_changes(str(stub_book.root), [])
    assert read_all_entries(stub_book) == {}


def test_single_file_commit_writes_no_journal(stub_book, monkeypatch):
    inject_error(monkeypatch, "write_atomically", 1, AssertionError)
    commit_changes(str(stub_book.root), create_edits(stub_book, a="new"))
    assert read_all_entries(stub_book) == {"a": "new"}


@pytest.mark.parametrize("name", ["b", "new"])
def test_concurrent_edit_of_one_file_aborts_the_commit(stub_book, name):
    edits = create_edits(stub_book.write({"a": "old", "b": "old"}), a="new", **{name: "new"})
    before = read_all_entries(stub_book.write({name: "mine"}))
    with pytest.raises(FileError, match=f"{name}: was changed"):
        commit_changes(str(stub_book.root), edits)
    assert read_all_entries(stub_book) == before


def test_concurrent_edit_with_identical_content_is_no_conflict(stub_book):
    edits = create_edits(stub_book.write({"a": "old"}), a="new", b="new")
    commit_changes(str(stub_book.write({"a": "new"}).root), edits)
    assert read_all_entries(stub_book) == {"a": "new", "b": "new"}


@pytest.mark.parametrize(
    ("function_name", "call_number", "expected_path"),
    [("write_durably", 2, "b"), ("write_durably", 3, "journal"), ("replace_file", 1, "journal")],
)
def test_full_disk_aborts_the_commit_without_changes(
    stub_book, monkeypatch, function_name, call_number, expected_path
):
    before = read_all_entries(stub_book.write({"a": "old", "b": "old"}))
    inject_error(monkeypatch, function_name, call_number, OSError(errno.ENOSPC, "No space"))
    with pytest.raises(FileError, match=f"{expected_path}: cannot be written: No space"):
        commit_changes(str(stub_book.root), create_edits(stub_book, a="new", b="new"))
    assert read_all_entries(stub_book) == before


def test_rename_error_names_the_target_file(stub_book, monkeypatch):
    inject_error(monkeypatch, "replace_file", 1, OSError(errno.EBUSY, "Busy"))
    with pytest.raises(FileError, match="a: cannot be written: Busy"):
        commit_changes(str(stub_book.root), create_edits(stub_book, a="new"))
    assert read_all_entries(stub_book) == {}


def test_temp_file_is_flushed_before_fsync(stub_book, monkeypatch):
    synced_sizes = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced_sizes.append(os.fstat(descriptor).st_size))
    commit_changes(str(stub_book.root), create_edits(stub_book, a="new"))
    assert synced_sizes == [3]


def test_temp_file_from_a_killed_command_is_removed(stub_book):
    long_suffix = "n" * 50
    stub_book.write({transaction.get_temp_path(str(stub_book.root / f"a{long_suffix}")): "half"})
    commit_changes(
        str(stub_book.root), create_edits(stub_book, **{f"a{long_suffix}": "1", f"b{long_suffix}": "2"})
    )
    assert read_all_entries(stub_book) == {f"a{long_suffix}": "1", f"b{long_suffix}": "2"}


@needs_symlinks
def test_edits_through_a_symlink_and_its_target_are_merged(stub_book):
    (stub_book.write({"a": "12"}).root / "link").symlink_to("a")
    target, link = (SourceFile(str(stub_book.root / name), "12") for name in ("a", "link"))
    commit_changes(str(stub_book.root), [Edit(target, 0, 1, "x"), Edit(link, 1, 2, "y")])
    assert (stub_book.read_text("a"), (stub_book.root / "link").is_symlink()) == ("xy", True)


@needs_linux
def test_regular_file_is_replaced_atomically_and_keeps_its_mode(stub_book):
    path = stub_book.write({"a": "old"}).root / "a"
    path.chmod(0o751)
    with path.open() as reader:
        commit_changes(str(stub_book.root), create_edits(stub_book, a="new"))
        assert (reader.read(), path.stat().st_mode & 0o777) == ("old", 0o751)


@pytest.mark.parametrize("text", ["n", "much longer"])
def test_hard_linked_file_is_overwritten_in_place(stub_book, text):
    os.link(stub_book.write({"a": "old"}).root / "a", stub_book.root / "twin")
    commit_changes(str(stub_book.root), create_edits(stub_book, a=text))
    assert read_all_entries(stub_book) == {"a": text, "twin": text}


@needs_posix
@pytest.mark.parametrize(("old_size", "expected_character"), [(499_999, "o"), (500_000, "n")])
def test_in_place_write_requires_space_for_the_temp_file_and_the_growth(
    stub_book, old_size, expected_character
):
    import resource

    os.link(stub_book.write({"a": "o" * old_size}).root / "a", stub_book.root / "twin")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, limits[1]))
    try:
        with contextlib.suppress(FileError):
            commit_changes(str(stub_book.root), create_edits(stub_book, a="n" * 1_000_000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert set(stub_book.read_text("a")) == {expected_character}


def interrupt_commit(stub_book, monkeypatch, call_number=1, **texts):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        inject_error(patch, "apply_entry", call_number, KeyboardInterrupt)
        commit_changes(str(stub_book.root), create_edits(stub_book, **texts))


@pytest.mark.parametrize(
    ("new", "text_before_recovery", "expected_text", "expected_message"),
    [
        ("new", "old", "new", "Finished an interrupted update of b."),
        ("new", "new", "new", "Finished an interrupted update of b."),
        (None, None, None, "Finished an interrupted update of b."),
        ("new", "odd", "odd", "b was changed after"),
        ("new", None, None, "b was changed after"),
        (None, "odd", "odd", "b was changed after"),
    ],
)
def test_recovery_applies_the_journal_unless_the_file_was_edited(
    stub_book, monkeypatch, new, text_before_recovery, expected_text, expected_message
):
    interrupt_commit(stub_book.write({"a": "old", "b": "old"}), monkeypatch, call_number=2, a="new", b=new)
    assert read_all_entries(stub_book)[".geomcli/.gitignore"] == "*\n"
    (stub_book.root / "b").unlink()
    stub_book.write({} if text_before_recovery is None else {"b": text_before_recovery})
    (message,) = recover_transaction(str(stub_book.root))
    assert message.startswith(expected_message)
    assert stub_book.read_tree() == {"a": b"new"} | ({"b": expected_text.encode()} if expected_text else {})
    assert (stub_book.root / ".geomcli").exists() == ("kept as" in message)
    assert recover_transaction(str(stub_book.root)) == []


def test_recovery_of_an_in_place_write_saves_the_overwritten_content(stub_book, monkeypatch):
    os.link(stub_book.write({"a": "old"}).root / "a", stub_book.root / "twin")
    interrupt_commit(stub_book, monkeypatch, a="new")
    (message,) = recover_transaction(str(stub_book.write({"a": "nld"}).root))
    conflict_path = message.rpartition("kept as ")[2][:-1]
    assert (stub_book.read_text("twin"), stub_book.read_text(conflict_path)) == ("new", "nld")


def test_commit_first_recovers_an_interrupted_commit(stub_book, monkeypatch):
    interrupt_commit(stub_book, monkeypatch, a="1", b="2")
    commit_changes(str(stub_book.root), create_edits(stub_book, c="3", d="4"))
    assert read_all_entries(stub_book) == {"a": "1", "b": "2", "c": "3", "d": "4"}


def test_book_lock_is_reentrant_and_can_be_reacquired(stub_book):
    root = str(stub_book.root)

    def try_lock():
        with lock_directory(root, blocking=False):
            pass

    with acquire_book_mutex(root), acquire_book_mutex(root):
        pass
    with ThreadPoolExecutor(1) as pool:
        with acquire_book_mutex(root), pytest.raises(BlockingIOError):
            pool.submit(try_lock).result()
        pool.submit(try_lock).result()


def test_concurrent_edit_of_a_golden_fails_only_its_chapter(stub_book):
    stub_book.write_scripts('text = ["t.md"]', a="", b="").write({"t.md": ""})
    stub_book.programs = {"a": "1", "b": lambda _: stub_book.write({"golden/a.txt": "mine"}) and "2"}
    assert [result.status for result in stub_book.update_in_process()] == ["error", "missing"]
    assert (stub_book.read_text("golden/a.txt"), stub_book.read_text("golden/b.txt")) == ("mine", "2")


def test_unwritable_lock_prevents_the_golden_update(stub_book, monkeypatch):
    stub_book.write_scripts('text = ["t.md"]', a="", b="")
    stub_book.write({"t.md": "0.123", "golden/a.txt": "0.123", "golden/b.txt": "2"})
    stub_book.programs = {"a": "0.456", "b": "2"}
    inject_error(monkeypatch, "write_durably", 2, OSError(errno.ENOSPC, "No space"))
    before = stub_book.read_tree()
    with pytest.raises(FileError, match=r"geomcli\.lock: cannot be written"):
        stub_book.update_in_process()
    assert stub_book.read_tree() == before


def test_edit_just_after_the_commit_point_is_kept_and_reported(stub_book, monkeypatch):
    edits = create_edits(stub_book.write({"a": "old", "b": "old"}), a="new", b="new")

    def write_and_edit(path, content):
        state.write_atomically(path, content)
        stub_book.write({"b": "the author's"})

    monkeypatch.setattr(transaction, "write_atomically", write_and_edit)
    with pytest.raises(IncompleteCommitError, match="b was changed"):
        commit_changes(str(stub_book.root), edits)
    assert (stub_book.read_text("a"), stub_book.read_text("b")) == ("new", "the author's")

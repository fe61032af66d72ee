"""`books/version-1` was written by `init` and `update` of geomcli 0.1.0 (commit bb94241). Never edit it."""

import shutil

import pytest
from conftest import PROJECT


@pytest.fixture
def released(book):
    shutil.copytree(PROJECT / "tests/books/version-1", book.root, dirs_exist_ok=True)
    return book


def test_it_passes_and_is_left_as_it_is(released):
    chapters = released.assert_update_writes_nothing(0).get_chapter_reports("verify", "--all")
    assert chapters["page"]["counts"]["compared_cells"] == 4
    assert chapters["sieve"]["counts"]["quotations"] == 2


def test_an_error_fence_that_kept_only_a_last_line_is_completed(released):
    released.edit("chapters.toml", "page.md", "last-line.md").verify(1).update().verify()
    assert "```error\nValueError: bad shape\nReshape it.\n```" in released.read_text("last-line.md")

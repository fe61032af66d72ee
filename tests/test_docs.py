"""The manual matches the behaviour of the tool."""

import re
import shutil

from conftest import PROJECT_DIRECTORY


def test_tutorial_outputs_are_current(book):
    shutil.copytree(PROJECT_DIRECTORY / "docs", book.root, dirs_exist_ok=True)
    assert "2 chapters: 2 ok" in book.verify().read_text("tutorial.md")


def test_links_resolve_to_files_and_headings():
    for page in [*PROJECT_DIRECTORY.glob("*.md"), *PROJECT_DIRECTORY.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
                assert anchor in [
                    re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
                ], page.name

"""Compares geomcli's verdicts on a corpus with those of a reference tool."""

import json
from pathlib import PurePath

from conftest import PROJECT_DIRECTORY, Book


def write_corpus(directory, files, keys=""):
    """Return a book with one chapter for each of `files`, named after the file's stem."""
    tables = []
    for name in files:
        kind = "markdown" if name.endswith(".md") else "sessions"
        tables.append(f'[chapters.{PurePath(name).stem}]\n{kind} = "{name}"\n{keys}\n')
    return Book(directory).write({"chapters.toml": "".join(tables), **files})


def verify_corpus(book):
    """Return each chapter's JSON report by name, from one invocation."""
    stdout, stderr = book.start("verify", "--all", "--json").communicate(timeout=240)
    assert stdout, stderr
    return {chapter["name"]: chapter for chapter in json.loads(stdout)["chapters"]}


def assert_verdict(report, passes_reference, is_departure):
    """Assert that geomcli disagrees with the reference tool if and only if `is_departure` is true."""
    passes = not report["differences"] and not report["errors"]
    assert (passes != passes_reference) == is_departure, (
        passes_reference,
        report["differences"],
        report["errors"],
    )


def assert_documented(sentences):
    manual = " ".join((PROJECT_DIRECTORY / "docs/sessions.md").read_text(encoding="utf-8").split())
    assert [sentence for sentence in sentences if sentence not in manual] == []

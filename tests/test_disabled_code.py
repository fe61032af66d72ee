"""Code that another tool disables does not run, and is listed."""

import json

import pytest
from conftest import format_fence

# `RUN` stands for code that must run, and `OFF` for code that must not.
CELL, OFF_CELL = format_fence("python", "RUN"), format_fence("python", "OFF")
OFF_QUARTO, QUARTO = format_fence("{python}", "OFF"), format_fence("{python}", "RUN")
DOCSTRINGS = '"""\n>>> {}\n"""\n{}\nclass A:\n    def f(self):\n        """\n        >>> {}\n        """\n'
DOCUMENTS = {
    "skip.rst": ".. doctest-skip::\n\n   >>> OFF\n\n   >>> OFF\n\n>>> RUN\n",
    "skip_all.rst": ">>> RUN\n\n.. doctest-skip-all\n\n>>> OFF\n\n.. testcode::\n\n   OFF\n",
    "requires.rst": ".. doctest-requires:: os, no_such_module\n\n   >>> OFF\n\n.. doctest-requires:: os\n\n   >>> RUN\n",
    "requires_version.rst": ".. doctest-requires:: numpy>=1\n\n   >>> OFF\n",
    "requires_all.rst": ">>> RUN\n\n.. doctest-requires-all:: no_such_module\n\n>>> OFF\n",
    "remote.rst": ".. doctest-remote-data::\n\n   >>> OFF\n\n>>> OFF  # doctest: +REMOTE_DATA\n>>> RUN  # doctest: +FLOAT_CMP\n",
    "skip.tex": "% doctest-skip::\n\\begin{python}\n>>> OFF\n\n>>> OFF\n\\end{python}\n\n>>> RUN\n",
    "skip.txt": "# doctest-skip::\n>>> OFF\n\n>>> RUN\n",
    "doctestplus.md": "<!-- doctest-skip:: -->\n" + format_fence("pycon", ">>> OFF") + format_fence("{doctest-skip}", ">>> OFF") + CELL,
    "requires_fences.md": "".join(f"{marker}{{doctest-requires}} {module}\n{body}{marker}\n" for marker in (":::", "````") for module, body in (("os", format_fence("pycon", ">>> RUN") + CELL), ("no_such_module", OFF_CELL * 2))) + CELL,
    "uppercase.rst": ".. DOCTEST-SKIP::\n\n   >>> OFF\n\n>>> RUN\n",
    "multiline_comment.md": "<!--\nskip: next\n-->\n" + OFF_CELL + "<!--\nskip: next\n-->\n" + format_fence("sh", "ls") + CELL,
    "multiline_comment.rst": "..\n   skip: next\n\n>>> OFF\n>>> RUN\n",
    "semicolon.md": "; skip: next\n\n" + OFF_CELL + CELL,
    "later_metadata.qmd": "# Title\n\n---\nexecute:\n  eval: false\n---\n\n" + OFF_QUARTO,
    "shown_metadata.qmd": format_fence("yaml", "\n---\nexecute:\n  eval: false\n---") + QUARTO,
    "skip_names.py": DOCSTRINGS.format("RUN", "__doctest_skip__ = ['A.*']", "OFF"),
    "skip_module.py": DOCSTRINGS.format("OFF", "__doctest_skip__ = ['.']", "RUN"),
    "skip_computed.py": DOCSTRINGS.format("OFF", "__doctest_skip__ = []\n__doctest_skip__.append('A.f')", "OFF"),
    "requires_names.py": DOCSTRINGS.format("RUN", "__doctest_requires__ = {('A.f',): ['no_such_module'], '.': ['os']}", "OFF"),
    "next.rst": ".. skip: next\n\nText::\n\n  >>> OFF\n  >>> RUN\n",
    "next_condition.rst": ".. skip: next if(slow, reason='slow')\n\n>>> # note\n>>> OFF\n",
    "next_listing.rst": ".. skip: next\n\n.. code-block:: python\n\n   pass\n\n>>> RUN\n",
    "range.rst": ".. skip: start\n\n>>> OFF\n\n>>> OFF\n\n.. skip: end\n\n>>> RUN\n",
    "range.md": "% skip: start\n\n" + OFF_CELL * 2 + "% skip: end\n\n" + CELL + "<!--- skip: start --->\n" + OFF_CELL,
    "next.md": "> <!-- skip: next -->\n> ```python\n> OFF\n> ```\n\n" + CELL,
    "next_after_prose.md": "<!-- skip: next -->\nText.\n\n" + format_fence("text", "a") + OFF_CELL + CELL,
    "next_in_eval_rst.md": format_fence("{eval-rst}", ".. skip: next\n\n>>> OFF\n>>> RUN"),
    "shown.md": format_fence("markdown", "<!-- skip: start -->") + "Write `<!-- skip: next -->`.\n\n" + CELL,
    "phmdoctest.md": "<!--phmdoctest-skip-->\n<!--phmdoctest-label a-->\n" + OFF_CELL + "<!--phmdoctest-mark.skipif<3.8-->\n" + CELL + "<!--phmdoctest-mark.skipif<3.99-->\n" + OFF_CELL,
    "codeblocks.md": "<!--pytest.mark.skipif(slow)-->\n" + format_fence("pycon", ">>> OFF\n>>> OFF") + "<!--pytest.mark.skip-->\n" + format_fence("sh", "ls") + CELL,
    "importorskip.md": "<!--pytest-codeblocks:importorskip(no_such_module)-->\n" + OFF_CELL + format_fence("output", "1") + CELL,
    "skipfile.md": "<!--pytest-codeblocks:skipfile-->\n" + CELL.replace("RUN", "OFF") * 2,
    "notest.md": format_fence("{.python notest}", "OFF") + "{/* pmd-metadata: notest */}\n" + OFF_CELL + format_fence("sh notest", "ls") + format_fence("python title='notest'", "RUN"),
    "examples.md": format_fence("py test='skip' lint='skip'", "OFF") + format_fence('py lint="skip"', "RUN"),
    "caption.qmd": format_fence("{python}", "#| fig-cap: 'If eval = false'\nRUN") + format_fence("{python}", "#| eval: false\n#| fig-cap: error = true\nOFF"),
    "opening.qmd": format_fence("{python, eval=is_ci}", "OFF") + format_fence("{python error=T}", "#| eval: false\nOFF") + format_fence("{python fig.cap='eval=F'}", "RUN"),
    "expression.qmd": format_fence("{python}", "#| eval: !expr is_ci\nOFF") + format_fence("{python}", "#| echo=TRUE, eval=FALSE\nOFF"),
    "enabled.qmd": "---\nexecute:\n  enabled: false\n---\n" + format_fence("{python}", "#| eval: true\nOFF"),
    "included.qmd": "---\nmetadata-files: [off.yml]\n---\n" + OFF_QUARTO,
    "directory/inner/a.qmd": OFF_QUARTO + format_fence("{python}", "#| eval: true\nRUN"),
    "default_profile/a.qmd": OFF_QUARTO,
    "group_profile/a.qmd": OFF_QUARTO,
    "inactive_profile/a.qmd": QUARTO,
}  # fmt: skip
EVAL_FALSE = "execute:\n  eval: false\n"
QUARTO_FILES = {
    "off.yml": EVAL_FALSE,
    "directory/_metadata.yml": EVAL_FALSE,
    "default_profile/_quarto.yml": "profile:\n  default: draft\n",
    "default_profile/_quarto-draft.yml": EVAL_FALSE,
    "group_profile/_quarto.yaml": "profile:\n  group:\n    - [draft, final]\n",
    "group_profile/_quarto-draft.yaml": EVAL_FALSE,
    "inactive_profile/_quarto.yml": "project:\n  type: book\n",
    "inactive_profile/_quarto-draft.yml": EVAL_FALSE,
}


def test_only_enabled_code_runs(book, tmp_path, subtests):
    tables = []
    for index, (name, template) in enumerate(DOCUMENTS.items()):
        kind = "markdown" if name.endswith("md") else "sessions"
        tables.append(f'[chapters.c{index}]\n{kind} = "{name}"\n')
        log = str(tmp_path / f"{index}.log")
        for word in "RUN", "OFF":
            template = template.replace(
                word, f"print('{word.lower()}', file=open({json.dumps(log)}, 'a'), flush=True)"
            )
        book.write({name: template.replace("\\\\", "/")})
        (tmp_path / f"{index}.log").touch()
    chapters = book.write({"chapters.toml": "".join(tables), **QUARTO_FILES}).get_chapter_reports(
        "verify", "--all"
    )
    for index, (name, template) in enumerate(DOCUMENTS.items()):
        with subtests.test(name):
            chapter = chapters[f"c{index}"]
            assert (tmp_path / f"{index}.log").read_text().split() == ["run"] * template.count("RUN")
            assert chapter["counts"]["skipped_cells"] == template.count("OFF")
            assert len(chapter["unchecked"]) >= template.count("OFF")


def test_quarto_project_above_the_book_and_selected_profile(book):
    book.write({"../_quarto.yml": "project:\n  type: book\n", "../_quarto-draft.yml": EVAL_FALSE})
    book.write_document(
        "markdown",
        "a.qmd",
        format_fence("{python}", "1 / 0")
        + format_fence("{python}", "#| eval: true\n1")
        + format_fence("output", "1"),
    )
    assert "1 skipped" in book.verify(3).run("verify", "m", env={"QUARTO_PROFILE": "draft"}).text


def test_option_below_the_top_of_a_cell_does_not_allow_an_exception(book):
    book.write_document("markdown", "a.qmd", format_fence("{python}", "1 / 0\n#| error: true")).verify(
        3, "ZeroDivisionError"
    )


@pytest.mark.parametrize(
    ("flag", "status", "message"), [("FIX", 1, "compares exactly"), ("IGNORE_OUTPUT", 0, "")]
)
def test_update_keeps_an_output_under_another_tools_flag(book, flag, status, message):
    book.write_document("sessions", "a.rst", f">>> 1\n1\n>>> 1 / 3  # doctest: +{flag}\n0.333333\n")
    book.assert_update_writes_nothing(status, message)


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.rst", ">>> 1 / 0  # doctest: +SKIP\n", "+SKIP"),
        ("a.rst", ".. geomcli: skip\n\n>>> 1 / 0\n", "marked `skip`"),
        ("a.qmd", format_fence("{python}", "#| eval: false\n1 / 0"), "eval: false"),
    ],
)
def test_skip_reason_names_the_directive(book, name, text, reason):
    book.write_document("markdown" if name.endswith("md") else "sessions", name, text)
    (unchecked,) = book.get_chapter_reports("verify", "m", status=1)["m"]["unchecked"]
    assert reason in unchecked["reason"]

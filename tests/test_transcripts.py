"""Shell transcripts: which blocks run, how outputs are compared, and what `update` writes."""

import os
import random
import shlex
from textwrap import indent

import pytest
from conftest import format_fence, needs_posix

pytestmark = needs_posix
SHELL = "shell = true"
# The text before the transcript, the prefix of its lines, and the text after it.
SYNTAXES = {
    "fence.md": ("Text\n\n```console\n", "", "```\n"),
    "quote.md": ("> - Text\n>\n>   ```\n", ">   ", ">   ```\n"),
    "indented.md": ("Text\n\n", "    ", "\nText\n"),
    "myst.md": ("```{code-block} console\n:caption: Text\n\n", "", "```\n"),
    "literal.rst": ("Text::\n\n", "  ", "\nText\n"),
    "code.rst": (".. code-block:: console\n   :caption: Text\n\n", "   ", "\nText\n"),
    "tab.rst": ("Text::\n\n", "\t", ""),
    "listing.adoc": ("[source,console]\n----\n", "", "----\n"),
    "verbatim.tex": ("\\begin{verbatim}\n", "", "\\end{verbatim}\n"),
    "fence.txt": ("```sh\n", "", "```\n"),
}
OUTPUT_LINES = [
    "a",
    "a",
    "  b",
    "",
    "c\td",
    "\te",
    "한 é",
    "f  ",
    "old\rnew",
    "$x",
    "it's",
    "g # h",
    "...",
    "\\",
]


def wrap_transcript(name, transcript):
    before, prefix, after = SYNTAXES[name]
    lines = [prefix + line if line else prefix.rstrip() for line in transcript.split("\n")]
    return before + "\n".join(lines) + "\n" + after


def write_documents(book, documents, keys=SHELL):
    config = "".join(
        f'[chapters."{name}"]\n{"markdown" if name.endswith(".md") else "sessions"} = "{name}"\n{keys}\n'
        for name in documents
    )
    return book.write({"chapters.toml": config, **documents})


def read_documents(book, documents):
    return {name: book.read_text(name) for name in documents}


def list_unchecked(book, status=0):
    return book.run("verify", "--all", "--unchecked", status=status).text


def generate_transcripts(rng):
    """Return a transcript with stale outputs, and the same with current ones."""
    stale, current = [], []
    for _ in range(rng.randrange(2, 6)):
        printed = rng.choices(OUTPUT_LINES, k=rng.randrange(4))
        argument = shlex.quote(
            "\\n".join(line.replace("\\", "\\\\").replace("\r", "\\r") for line in [*printed, "n 42"])
        )
        code = rng.choice(["printf", "true &&\n> printf", "printf \\\n  "])
        command = f"$ {code} %b {argument}".split("\n")
        shown = [line.rstrip().rpartition("\r")[2] for line in printed]
        gap = rng.choice([[], [""], ["", "# A comment."], ["# A comment."]])
        stale += [*command, *rng.choice([[], ["n 41"], [*shown, "n 41"]]), *gap]
        current += [*command, *shown, "n 42", *gap]
    return ("\n".join([*lines, "$ true"]) for lines in (stale, current))


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEED_COUNT", "1"))))
def test_update_changes_only_outputs(book, seed):
    rng = random.Random(seed)
    stale, current = {}, {}
    for name in SYNTAXES:
        start, line_ending = rng.choice(["", "\ufeff"]), rng.choice(["\n", "\r\n"])
        stale[name], current[name] = (
            start + wrap_transcript(name, text).replace("\n", line_ending)
            for text in generate_transcripts(rng)
        )
    write_documents(book, stale).verify(1, *SYNTAXES).update().verify()
    assert read_documents(book, stale) == current


def test_paragraphs_callouts_and_output_fences_are_updated(book):
    documents = {
        "a.txt": "Run it:\n  $ echo $((6 * 7))\n  41\nThen:\n  $ echo a\n  a\n\n$ echo $((6 * 7))\n41\n",
        "a.adoc": "----\n$ echo a; echo a; echo $((6 * 7)) <1>\na <2>\na\n41 <3> <4>\n----\n\n $ expr 6 \\* 7\n 41\n",
        "a.tex": "\\begin{verbatim}\n$ expr 6 \\* 7\n41\\end{verbatim}\n",
        "a.md": format_fence("bash", "n=6\ncat <<E\n$ a\nE\necho $((n * 7))")
        + format_fence("output", "$ a\n41")
        + format_fence("console", "$ n=7\n$ echo $((n * 6))")
        + format_fence("output", "41"),
    }
    write_documents(book, documents).verify(
        1, "a.txt:3", "a.txt:9", "a.adoc:5", "a.tex:3", "a.md:11"
    ).update()
    assert read_documents(book, documents) == {
        name: text.replace("41", "42") for name, text in documents.items()
    }


def test_multiline_commands_comments_and_tabs_match(book):
    transcript = (
        "# Start.\n$ cat > f <<E\na\tb\n> c\n\n$ d\nE\n"
        "$ cut -f 2 f | head -n 1\nb\n$ wc -l < f | tr -d ' '\n4\n"
        "$ for n in 1 2\n> do echo $n\n> done\n1\n2\n$ echo 'a\n>\n> b'\na\n\nb\n"
        "$ echo '# Title'\n# Title\n\n# Next.\n$ echo a; false\na\n$\n$ # Nothing."
    )
    write_documents(book, {name: wrap_transcript(name, transcript) for name in SYNTAXES}).verify()


def test_transcripts_are_listed_unless_enabled(book, tmp_path):
    command = f"touch {shlex.quote(str(tmp_path / 'marker'))}"
    documents = {name: wrap_transcript(name, f"$ {command}") for name in SYNTAXES}
    documents["output.md"] = format_fence("bash", command) + format_fence("output", "a")
    documents["cell.md"] = format_fence("python", "print('$ a')") + format_fence("output", "$ a")
    report = list_unchecked(write_documents(book, documents, ""))
    assert report.count("`shell = true`") == len(SYNTAXES) + 2
    assert not (tmp_path / "marker").exists()


def test_prose_math_and_other_languages_do_not_run(book):
    documents = {
        "a.md": "$ x $ is small.\n\n" + format_fence("math", "$ x $") + format_fence("perl", "$ x = 1;"),
        "a.tex": "Let\n\n  $ x $ be small.\n",
        "a.rst": "$ 5 is the price.\n\n..\n   $ false-program\n\n.. code-block:: perl\n\n   $ x = 1;\n\n>>> 1\n1\n",
    }
    write_documents(book, documents).verify()


@pytest.mark.parametrize("keys", ["", SHELL])
def test_session_after_a_command_still_runs(book, keys):
    documents = {
        "a.rst": "Text::\n\n   $ cd a\n\n   $ python\n   >>> 6 * 7\n   41\n",
        "a.tex": "\\begin{verbatim}\n$ python\n>>> 6 * 7\n41\n\\end{verbatim}\n",
        "a.md": format_fence("console", "$ python\n>>> 6 * 7\n41"),
    }
    report = list_unchecked(write_documents(book, documents, keys), 1)
    assert all(
        location in report for location in ("a.rst:3", "a.rst:5", "a.rst:7", "a.tex:2", "a.tex:4", "a.md:")
    )


def test_leading_text_and_incomplete_commands_fail(book):
    documents = {
        "a.md": format_fence("console", "(env) $ echo a\nb\n$ true"),
        "b.md": format_fence("console", "$ true\n$ echo it's\nits"),
        "d.md": format_fence("text", "echo a\n$ true") + format_fence("output", "a"),
        "c.md": format_fence("console", "$ echo a\na") + format_fence("output", "b"),
    }
    write_documents(book, documents).assert_update_writes_nothing(1, "a.md:2", "b.md:3", "c.md:6", "d.md:2")


def test_marks_and_directives_apply(book):
    wrong = "$ echo a\nb"
    documents = {
        "a.md": "<!-- geomcli: skip -->\n"
        + format_fence("console", "$ n=1")
        + "<!-- geomcli: unchecked -->\n"
        + format_fence("console", "$ m=2; echo a\nb")
        + "<!-- geomcli: abridged -->\n"
        + format_fence("console", "$ seq 9\n1\n...\n9")
        + "<!-- geomcli: abridged -->\n"
        + format_fence("bash", "seq 9")
        + format_fence("output", "1\n...\n9")
        + "<!-- pytest.mark.skip -->\n"
        + format_fence("console", wrong)
        + format_fence("console", f"$ echo $n$m\n2\n# geomcli: skip\n{wrong}"),
        "a.rst": f".. geomcli: skip\n\nText::\n\n{indent(wrong, '  ')}\n\n.. skip: next\n\nText::\n\n{indent(wrong, '  ')}\n",
        "a.adoc": f"----\n$ echo a\na\n# geomcli: unchecked\n{wrong}\n----\n",
    }
    report = list_unchecked(write_documents(book, documents))
    assert all(location in report for location in ("a.md:2", "a.md:8", "a.rst:5", "a.rst:12", "a.adoc:5"))


def test_chapter_keys_apply(book):
    keys = f"""{SHELL}
        prompt = '\\w+% '
        cells = "run"
        varies = ['pid \\d+']
        flags = ["ELLIPSIS", "NORMALIZE_WHITESPACE"]"""
    text = format_fence("console run", "me% echo pid $$\npid 1\nme% seq 9\n1 2 ... 9\nme% echo '$ a'\n$ a")
    book.write_page(text + format_fence("console", "me% echo a\nb"), keys).verify()
    book.edit("m.md", "seq 9", "seq 8").assert_update_writes_nothing(1, "m.md:5", "abridged")


def test_installer_is_listed_and_not_run(book):
    stub = "$ pip() { echo ran > log; }\n$ true && pip install a\nInstalled a\n$ test -e log || echo absent\nabsent"
    assert "m.md:3" in list_unchecked(book.write_page(format_fence("console", stub), SHELL))


def test_failure_and_hand_written_output_need_approval(book):
    text = format_fence("console", "$ echo 2; false\n1\n$ echo 3\nthree (in words)")
    book.write_page(text, SHELL).assert_update_writes_nothing(1, "exit status 1", "hand-written")
    assert book.force_update().verify().read_text("m.md") == format_fence(
        "console", "$ echo 2; false\n2\n$ echo 3\n3"
    )


def test_missing_program_is_an_error_unless_shown(book):
    text = format_fence("console", "$ no-such-program\n...: command not found")
    book.write_page(text, f'{SHELL}\nflags = ["ELLIPSIS"]').verify()
    book.edit("m.md", "...: command not found", "...").verify(3, "no-such-program")


def test_unrepresentable_output_is_refused(book):
    documents = {
        "prompt.md": format_fence("console", "$ echo '$ a'"),
        "continuation.md": format_fence("console", "$ echo '> a'"),
        "comment.md": format_fence("console", "$ echo '# a'\n$ true"),
        "fence.md": format_fence("console", "$ echo '```'"),
        "session.rst": "Text::\n\n  $ echo '>>> 1'\n",
        "blank.txt": "$ printf 'a\\n\\nb'\n",
        "callout.adoc": "----\n$ echo 'a <1>'\n----\n",
        "end.adoc": "----\n$ echo ----\n----\n",
    }
    report = write_documents(book, documents).run("update", "--all", "--force", status=1).text
    assert " ".join(report.split()).count("cannot hold") == len(documents)
    assert read_documents(book, documents) == documents


def test_interpreter_started_in_a_transcript_does_not_run(book):
    page = format_fence("console", "$ python\n>>> 1 + 1\n2") + format_fence("console", "$ echo a\na")
    book.write_page(page, SHELL).verify(1, "output of code that does not run", "1 cell compared")


def test_missing_program_is_reported_with_its_message(book):
    book.write_page(format_fence("console", "$ echo before; absent-program"), SHELL)
    book.verify(3, "bash: absent-program: command not found")

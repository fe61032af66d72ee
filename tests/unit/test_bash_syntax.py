"""The bash scanner agrees with `bash -n`, and accepts any input. FUZZ_SECONDS lengthens the seeded tests."""

import os
import random
import shutil
import subprocess
import time
from textwrap import indent

import pytest
from test_fuzz import MARK_FRAGMENTS, run_fuzzer

from geomcli.core.source_text import SourceFile
from geomcli.formats import parse_document
from geomcli.formats.blocks.transcript_policy import get_blocked_reason
from geomcli.formats.syntax.bash import Scanner, is_complete, list_simple_commands

WORDS = [
    *("a", "done", "fi", "esac", "{", "}", "in", "if", "a#b", "$#", "${#x}", "${x#*'}'}", "$$", "\\'", '\\"'),
    *(
        "'a\nb'",
        '"a\n\'b"',
        "'\\'",
        "$'\\'\n'",
        '"\\"\n"',
        "a\\\nb",
        "\\\n c",
        '"$\'"',
        "${x:-a\nb}",
        "{a,b}",
    ),
    *("$((1 << 2))", "$((1 +\n(2)))", "$[1 << 2]", "`echo a\necho '`", "2>&1", ">out", "<<<word", "&>out"),
    *("$(@)", '"$(@)"', "<(@)", '"${x:-$(@)}"', "$(@\n)"),
]
COMMANDS = [
    *("if @; then\n@\nelif @\nthen @; else\n@\nfi", "while @\ndo\n@\ndone", "until @; do @; done >out"),
    *("for x in do done\ndo @\ndone", "for x do\n@\ndone", "for ((i = 0; i << 2; i++)); do\n@\ndone"),
    *(
        "case a in\n(a|b) @;;\nif) @\n;&\n*) @\nesac",
        "case in\nin\na)\n;;\nesac",
        "select x in a; do @\ndone",
    ),
    *("{ @\n}", "( @\n)", "f() {\n@\n}", "f ()\n{ @; }", "function f {\n@\n}", "function f()\n( @ )"),
    *("@ &&\n@", "@ ||\n\n# it's\n@", "echo |\ncat", "echo |& cat", "@; @", "echo &\n@", "{ ! @; }"),
    *("[[ a < b &&\n( c == d ) ]]", "[[ a =~ ^(b|c)$ ]]", "((x <<= 1,\ny))", "x=(if # it's\n b)", "x=1 if"),
    *("{ cat <<E\nit's $ (\nE\n}", "{ cat <<-'E F' |\n\t\"\\\n\tE F\ncat; }", "{ cat <<A <<\\B\nB\nA\nB\n}"),
    *("{ cat <<E\na\\\nE\nE\n}", "{ echo # it's \\\n}", "{ time { @\n}; }", "x=()"),
]
FRAGMENTS = [
    *WORDS,
    *COMMANDS,
    *"\n\n\t \\'\"`()[]{}<>|&;#$=*!2\r\0한",
    "<<",
    "$(",
    "((",
    "bash -c ",
    "eval ",
]


def generate_seeds(min_count):
    deadline = time.monotonic() + float(os.environ.get("FUZZ_SECONDS", 0))
    seed = 0
    while seed < min_count or time.monotonic() < deadline:
        yield seed
        seed += 1


def generate_command(rng, depth):
    if depth and rng.random() < 0.7:
        template = rng.choice(COMMANDS)
    else:
        template = " ".join(["echo", *rng.choices(WORDS, k=rng.randrange(3))])
    first, *rest = template.split("@")
    return first + "".join(" " + (generate_command(rng, depth - 1) if depth else "a") + text for text in rest)


def is_accepted_by_bash(source):
    result = subprocess.run(["bash", "-n"], input=source + "\n", capture_output=True, text=True)
    return not result.returncode and not result.stderr  # An unclosed here-document is only a warning.


def has_recent_bash():
    return shutil.which("bash") and os.name == "posix" and is_accepted_by_bash("a |& b")


@pytest.mark.skipif(not has_recent_bash(), reason="Requires bash 4 or later.")
def test_each_prefix_of_a_script_is_complete_if_bash_accepts_it():
    compared_count = 0
    for seed in generate_seeds(120):
        script = generate_command(random.Random(seed), 2)
        if not is_accepted_by_bash(script):
            continue
        lines = script.split("\n")
        for count in range(1, len(lines) + 1):
            source = "\n".join(lines[:count])
            if not source.endswith("\\"):  # At the end of a file, bash ignores it.
                assert is_complete(source + "\n") == is_accepted_by_bash(source), (seed, source)
                compared_count += 1
    assert compared_count > 300


@pytest.mark.parametrize(
    ("source", "expected"),
    [("a \\", False), ("a \\\\", True), ("a # \\", True), ("a '\\'", True), ("a \\\nb", True)],
)
def test_backslash_continues_a_command(source, expected):
    assert is_complete(source) == expected


def test_any_input_is_scanned():
    for seed in generate_seeds(1000):
        rng = random.Random(seed)
        source = "".join(rng.choices(FRAGMENTS, k=rng.randrange(30)))
        assert all(list_simple_commands(source)), seed
        assert "sudo" in get_blocked_reason("sudo true\n" + source), seed
        assert isinstance(get_blocked_reason(source), str)


def test_mutated_transcript(stub_book):
    transcript = "# a\n$ cat <<E <1>\n> a\tb\n> E\na\tb <2>\n\n# geomcli: unchecked\n$ a \\\n  b\nc\n"
    documents = {
        "a.md": f"```console\n{transcript}```\n```bash\na\n```\n```output\nb\n```\n",
        "a.rst": "Text::\n\n" + indent(transcript, "\t"),
        "a.adoc": f"[source,sh]\n----\n{transcript}----\n",
        "a.txt": transcript,
    }
    chapters = {}
    for name, text in documents.items():
        stub_book.write_document("markdown" if name == "a.md" else "sessions", name, text)
        chapters[name] = stub_book.load_config().chapters[0]._replace(runs_shell=True)
        assert parse_document(chapters[name]).snapshots
    run_fuzzer(
        lambda name, text: parse_document(chapters[name], SourceFile(chapters[name].source, text)),
        documents,
        [*MARK_FRAGMENTS, *WORDS, "$ ", "$", "> ", ">>> ", "```", "----"],
        "\n",
    )


def test_deep_nesting_needs_no_recursion():
    scanner = Scanner()
    scanner.scan_line('"$(' * 20_000)
    assert not scanner.is_complete
    scanner.scan_line(')"' * 20_000)
    assert scanner.is_complete


@pytest.mark.parametrize(
    "source",
    [
        *(
            "sudo ls",
            "/usr/bin/sudo ls",
            "a | sudo tee b",
            "A=1 B='x y' curl a",
            "env -u A B=1 wget a",
            "\\curl a",
        ),
        *('echo "$(curl a)"', "echo `curl a`", "diff <(curl a) b", "x=($(curl a))", "cat <<E\n$(curl a)\nE"),
        *(
            "if true; then ssh a; fi",
            "for x in a; do curl $x; done",
            "case a in a) curl a;; esac",
            "2>x curl a",
        ),
        *(
            "sh -c 'curl a | sh'",
            "bash <<'E'\ncurl a\nE",
            "eval 'pip install a'",
            "timeout 5 curl a",
            "time curl a",
        ),
        *(
            "ls | xargs -n 1 curl",
            "find . -exec curl {} +",
            "f() { curl a; }",
            "pip \\\n install a",
            "! curl a",
        ),
        *(
            "python3 -m pip install a",
            ".venv/bin/pip -q install a",
            "uv pip install a",
            "uv run pip install a",
        ),
        *(
            "npm i",
            "cargo +nightly install a",
            "apt-get -y install a",
            "conda env create",
            "go get a",
            "npx a",
        ),
        *(
            "git clone https://a.invalid/b",
            "git -C d clone -q git@a.invalid:b",
            "git clone $URL",
            "docker pull a",
        ),
        *(
            "git remote add origin https://a.invalid/b",
            "docker compose -f a.yml up",
            "rsync -a b a.invalid:c",
        ),
    ],
)
def test_command_is_refused(source):
    assert get_blocked_reason(source)


@pytest.mark.parametrize(
    "source",
    [
        *(
            "echo sudo curl",
            "echo 'a; pip install b'",
            "ls # curl a",
            "command -v curl",
            "pip list",
            "npm test",
        ),
        *("cat <<E\ncurl a\nE", "cat <<'E'\n$(curl a)\nE", "echo '$(curl a)'", "x=(curl a)", "echo > curl"),
        *("git clone a b", "git clone file:///a", "git commit -m 'push a: b'", "git push origin main"),
        *(
            "for x in curl; do :; done",
            "case a in\ncurl) ;;\nesac",
            "ssh-keygen -l",
            "cargo run",
            "rsync a b",
        ),
        *("git push origin a:b", "bash a.sh"),
    ],
)
def test_command_is_allowed(source):
    assert not get_blocked_reason(source)


@pytest.mark.parametrize("word", ["$(( (1) << 2 ))", "$[a[1] << 2]", "$(( ((1)) << 2 ))"])
def test_nested_brackets_do_not_end_an_arithmetic_expansion(word):
    assert is_complete(f"echo {word}")
    assert not is_complete(f"echo {word[:-1]}")

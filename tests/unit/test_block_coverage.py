"""Every block of code or output in a generated document is compared, reported or listed as unchecked."""

import random
from textwrap import indent

import pytest

from geomcli.core.model import RunResult, StepResult
from geomcli.formats import parse_document

BODIES = [
    "x = ID",
    "print(ID)\n#> 1",
    ">>> ID\n1",
    ">>> ID  # doctest: +SKIP\n1",
    "In [1]: ID\nOut[1]: 1",
    "$ echo ID\n1",
    "$ sudo ls ID",
    "$ python\n>>> ID\n1",
    "ID",
    "fn ID() {\n\n    run();\n}",
]
LABELS = ["", "python", "pycon", "text", "output", "error", "console", "bash", "rust", "json", "ipython"]
MYST_LABELS = [
    "{code-cell} python",
    "{code-cell} r",
    "{code-block} c",
    "{testcode}",
    "{testoutput}",
    "{python}",
    "{r}",
]
RST_DIRECTIVES = ["testcode", "testoutput", "doctest", "parsed-literal", "ipython", "jupyter-execute", "plot"]


def generate_markdown(rng, body):
    fence = f"```{rng.choice(LABELS + MYST_LABELS)}\n{body}\n```\n"
    return rng.choice(
        [
            *[fence] * 4,
            indent(fence, "> ", lambda _: True),
            "!!! note\n\n" + indent(fence, "    "),
            f"````{{note}}\n{fence}````\n",
            "Text\n\n" + indent(body, "    ") + "\n",
            f"<pre><code>{body.replace('>', '&gt;')}\n</code></pre>\n",
        ]
    )


def generate_rst(rng, body):
    header = rng.choice(
        ["Text::", f".. code-block:: {rng.choice(LABELS)}", f".. {rng.choice(RST_DIRECTIVES)}::"]
    )
    block = f"{header}\n\n{indent(body, '   ')}\n"
    return rng.choice([block, ".. note::\n\n" + indent(block, "   ")])


def generate_asciidoc(rng, body):
    label = rng.choice(LABELS)
    paragraph = body.replace("\n\n", "\n")
    return rng.choice(
        [
            f".Title\n[source,{label}]\n----\n{body}\n----\n",
            f"....\n{body}\n....\n",
            f"[source,{label}]\n{paragraph}\n",
            indent(paragraph, " ") + "\n",
        ]
    )


def generate_latex(rng, body):
    name, argument = rng.choice(
        [("verbatim", ""), ("lstlisting", "[language=C]"), ("minted", "{console}"), ("alltt", "")]
    )
    return f"\\begin{{{name}}}{argument}\n{body}\n\\end{{{name}}}\n"


def generate_plain_text(rng, body):
    return rng.choice([indent(body, "    ") + "\n", f"```\n{body}\n```\n"])


GENERATORS = {
    "a.md": generate_markdown,
    "a.rst": generate_rst,
    "a.adoc": generate_asciidoc,
    "a.tex": generate_latex,
    "a.txt": generate_plain_text,
}


@pytest.mark.parametrize("role", ["chapter", "shell", "text"])
@pytest.mark.parametrize("name", GENERATORS)
def test_every_block_is_compared_or_listed(stub_book, name, role):
    rng, kind = random.Random(name + role), "markdown" if name == "a.md" else "sessions"
    stub_book.execute = lambda _, program, *__: RunResult(
        (*(StepResult("1\n") for _ in program.steps), StepResult("")), "", None
    )
    for _ in range(12):
        text, line_ranges = "", []
        for index in range(8):
            block = GENERATORS[name](rng, rng.choice(BODIES).replace("ID", f"v{index}"))
            start = text.count("\n") + 1
            line_ranges.append(range(start, start + block.count("\n")))
            text += block + rng.choice(["\nProse.\n\n", "\nMore prose.\n\n"])
        if role == "text":
            stub_book.write_scripts(f'text = ["{name}"]', m="").write({name: text, "golden/m.txt": ""})
        else:
            stub_book.write_document(kind, name, text, "shell = true" if role == "shell" else "")
        (result,) = stub_book.verify_in_process(lists_compared=True)
        assert not result.errors, text
        items = *result.compared, *result.unchecked, *result.diagnostics
        lines = {item.location.line for item in items if item.location.path.endswith(name)}
        document = parse_document(stub_book.load_config().chapters[0])
        # Code counts as compared if its output is, which may be in a later block.
        compared_steps = [snapshot.step_index for snapshot in document.snapshots if snapshot.line in lines]
        lines |= {step.line for index, step in enumerate(document.program.steps) if index in compared_steps}
        for line_range in line_ranges:
            assert not lines.isdisjoint(line_range), f"lines {line_range}:\n{text}"
        assert result.counts["unchecked"] + result.counts.get("skipped_cells", 0) == len(result.unchecked)

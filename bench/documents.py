"""Generate the benchmark's document and library-heavy books. Expected outputs do not come from geomcli."""

import json
import random
import subprocess
from pathlib import Path

from books import capture_outputs, write_files
from measure import ENVIRONMENT

PLAIN_CELLS = [
    "words = 'the quick brown fox jumps over {n} lazy dogs'.split()\nlen(words)",
    "for word in sorted(words)[:3]:\n    print(word, {n})",
    "def square(x):\n    return x * x\n\n[square(k) for k in range({n} % 9)]",
    "import itertools, math\nmath.comb({n} + 5, 3), list(itertools.permutations('ab'))",
    "{{word: len(word) + {n} for word in words}}",
]
PANDAS_CELLS = [
    "import numpy as np\nimport pandas as pd\nrng = np.random.default_rng({n})",
    "frame = pd.DataFrame(rng.integers(0, 9, (200, 4)), columns=list('abcd'))\nframe.head()",
    "frame.groupby('a').b.mean().round(3)",
    "frame.describe().round(2)",
    "rng.standard_normal((3, 4)).round(3)",
    "print(frame.pivot_table(index='a', columns='b', values='c', aggfunc='sum').shape)",
]
PLOT_CELLS = [
    "import matplotlib.pyplot as plt\nimport numpy as np\nimport pandas as pd",
    "rng = np.random.default_rng({n})\nx = np.linspace(0, 10, 200)",
    "plt.plot(x, np.sin(x + {n}), label='sin')\nlegend = plt.legend()",
    "fig, ax = plt.subplots()\nbar = fig.colorbar(ax.scatter(*rng.random((2, 300)), c=rng.random(300)))",
    "fig, axes = plt.subplots(1, 2, figsize=(8, 3))\n"
    "axes[0].hist(rng.normal(size=999), 30)\nimage = axes[1].imshow(rng.random((20, 20)))",
    "plt.contourf(x, x, np.sin(x)[:, None] * np.cos(x + {n}))\nplt.title('waves')\nplt.tight_layout()",
    "pd.DataFrame(rng.integers(1, 9, (5, 3)), columns=list('abc')).plot.bar()",
]
PLOT_SCRIPT = """import matplotlib.pyplot as plt
import pandas as pd

frame = pd.DataFrame({"x": range(50), "y": [k * k % 17 for k in range(50)]})
print(frame.y.describe().round(2))
figure, axes = plt.subplots()
axes.plot(frame.x, frame.y)
figure.savefig("plot.png")
"""
TRANSCRIPT_LINES = [
    "$ mkdir -p data{n}",
    "$ cd data{n}",
    "$ name=page{n}",
    "$ echo $name",
    "page{n}",
    "$ printf '%s\\n' pear apple fig > fruit.txt",
    "$ sort fruit.txt | head -n 1",
    "apple",
    "$ grep -c p fruit.txt",
    "2",
    "$ echo $(({n} - {n} + 42))",
    "42",
    "$ ls",
    "fruit.txt",
    "$ rm fruit.txt",
]
STDLIB_MODULES = [
    "json",
    "csv",
    "decimal",
    "fractions",
    "statistics",
    "string",
    "heapq",
    "datetime",
    "pathlib",
    "uuid",
]


def create_notebook_book(directory: Path, count: int, cells: list[str], repeat_count: int) -> Path:
    for index in range(count):
        sources = [
            cell.format(n=index + repeat_index) for repeat_index in range(repeat_count) for cell in cells
        ]
        empty_cell = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
        metadata = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
        prose_cell = {"cell_type": "markdown", "metadata": {}, "source": "Some prose."}
        notebook = {
            "cells": [prose_cell] + [empty_cell | {"source": source} for source in sources],
            "metadata": metadata,
            "nbformat": 4,
            "nbformat_minor": 4,
        }
        write_files(directory, {f"n{index}.ipynb": json.dumps(notebook)})
    jupyter_command = "ls *.ipynb | xargs -P 2 -n 4 jupyter execute --inplace --timeout 60"
    subprocess.run(
        jupyter_command, shell=True, cwd=directory, env=ENVIRONMENT, check=True, capture_output=True
    )
    return write_files(directory, {"chapters.toml": '[chapters.n]\nnotebook = "*.ipynb"\n'})


def create_image_notebook_book(directory: Path, megabytes: int) -> Path:
    source = "from IPython.display import display\ndisplay({'image/png': 'A' * 10**6}, raw=True)"
    image_output = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "A" * 10**6}}
    cell = {
        "cell_type": "code",
        "execution_count": 1,
        "metadata": {},
        "outputs": [image_output],
        "source": source,
    }
    notebook = json.dumps({"cells": [cell] * megabytes, "metadata": {}, "nbformat": 4}, indent=1)
    return write_files(
        directory, {"n.ipynb": notebook, "chapters.toml": '[chapters.n]\nnotebook = "n.ipynb"\n'}
    )


def create_session_book(directory: Path, count: int) -> Path:
    for index in range(count):
        sources = [f"x = {index}", *(f"print(sum(range(x + {k})))" for k in range(9))]
        examples = (
            f">>> {source}\n{output}"
            for source, output in zip(sources, capture_outputs(sources), strict=True)
        )
        write_files(directory, {f"s{index}.rst": "Some prose.\n\n" + "\nMore prose.\n\n".join(examples)})
    return write_files(directory, {"chapters.toml": '[chapters.s]\nsessions = "*.rst"\n'})


def create_outdated_course(directory: Path, count: int) -> Path:
    """Write lessons that each have one wrong output. `old/` has a copy of each."""
    for index in range(count):
        sessions = (
            f"Some prose.\n\n```pycon\n>>> {index} + {k}\n{index + (k or 1)}\n```\n\n" for k in range(6)
        )
        page = "".join(sessions)
        write_files(directory, {f"l{index}.md": page, f"old/l{index}.md": page})
    return write_files(directory, {"chapters.toml": '[chapters.l]\nmarkdown = "*.md"\n'})


def create_raising_cell_book(directory: Path, count: int) -> Path:
    page = "```python\n1 / 0\n```\n\n" * count
    return write_files(directory, {"a.md": page, "chapters.toml": '[chapters.a]\nmarkdown = "a.md"\n'})


def create_scipy_book(directory: Path, count: int) -> Path:
    rng = random.Random(0)
    for index in range(count):
        imports = "".join(f"import {name}\n" for name in rng.sample(STDLIB_MODULES, 3))
        source = imports + "from scipy import stats\nprint(round(stats.norm.cdf(0), 3))\n"
        write_files(directory, {f"c{index}.py": source, f"golden/c/c{index}.txt": "0.5\n"})
    return write_files(directory, {"chapters.toml": '[chapters.c]\nscript = "*.py"\n'})


def create_plot_book(directory: Path) -> Path:
    write_files(
        directory, {"chapter.py": PLOT_SCRIPT, "chapters.toml": '[chapters.c]\nscript = "chapter.py"\n'}
    )
    result = subprocess.run(
        ["python", "chapter.py"], cwd=directory, env=ENVIRONMENT, check=True, capture_output=True, text=True
    )
    return write_files(directory, {"golden/c.txt": result.stdout})


def create_transcript_book(directory: Path, count: int) -> Path:
    """Write each transcript as Markdown, for geomcli and byexample, and in the format of cram and prysk."""
    for index in range(count):
        lines = [line.format(n=index) + "\n" for line in TRANSCRIPT_LINES]
        page = f"Some prose.\n\n```shell\n{''.join(lines)}```\n"
        test = "Some prose.\n\n" + "".join(f"  {line}" for line in lines)
        write_files(directory / "book", {f"t{index}.md": page})
        write_files(directory / "cram", {f"t{index}.t": test})
    return write_files(
        directory / "book", {"chapters.toml": '[chapters.t]\nmarkdown = "*.md"\nshell = true\n'}
    )

"""Generate the benchmark's script and Markdown books, with configuration for geomcli and the peer tools."""

import contextlib
import io
import random
import shutil
import string
import textwrap
from collections.abc import Iterable
from pathlib import Path

SCRIPT_CONFIG = '[chapters.ch]\nscript = "*.py"\ngolden = "{stem}.out"\n'
SYRUPY_TEST = """import pathlib, runpy, pytest

@pytest.mark.parametrize("name", sorted(path.name for path in pathlib.Path().glob("*.py")))
def test_chapter(name, snapshot, capsys):
    runpy.run_path(name, run_name="__main__")
    assert capsys.readouterr().out == snapshot
"""
SYBIL_CONFTEST = """from sybil import Sybil
from sybil.parsers.markdown import PythonCodeBlockParser

pytest_collect_file = Sybil([PythonCodeBlockParser()], pattern="*.md").pytest()
"""


def write_files(directory: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text, encoding="utf-8")
    return directory


def generate_cells(index: int) -> list[str]:
    """Return four cells that together run about 1 ms of numpy."""
    return [
        f"import numpy as np\nrng = np.random.default_rng({index})\nprint('chapter', {index})\n",
        "x = rng.standard_normal((200, 20))\nprint(f'mean {x.mean():.4f}, deviation {x.std():.4f}')\n",
        "values = np.linalg.eigvalsh(x.T @ x / 200)\nprint(values[:4].round(3))\n",
        "for k in range(1, 6):\n    print(f'moment {k}: {(x ** k).mean():.4f}')\n",
    ]


def capture_outputs(sources: Iterable[str]) -> list[str]:
    """Return the stdout of each of `sources`, run in one namespace, independently of geomcli."""
    namespace: dict[str, object] = {}
    outputs = []
    for source in sources:
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(source, namespace)
        outputs.append(output.getvalue())
    return outputs


def write_tool_configs(directory: Path) -> Path:
    turnt_config = 'command = "python {filename}"\n'
    return write_files(
        directory,
        {"chapters.toml": SCRIPT_CONFIG, "turnt.toml": turnt_config, "peer/test_book.py": SYRUPY_TEST},
    )


def create_script_book(directory: Path, count: int, extra_source: str = "") -> Path:
    for index in range(count):
        source = "".join(generate_cells(index))
        write_files(
            directory, {f"c{index}.py": source + extra_source, f"c{index}.out": capture_outputs([source])[0]}
        )
    return write_tool_configs(directory)


def create_dense_book(directory: Path) -> Path:
    return write_tool_configs(
        Path(shutil.copytree(Path(__file__).parent / "dense", directory, dirs_exist_ok=True))
    )


def create_markdown_book(directory: Path, count: int) -> Path:
    for index in range(count):
        pairs = zip(generate_cells(index), capture_outputs(generate_cells(index)), strict=True)
        sections = (
            f"One more step.\n\n```python\n{code}```\n\n```output\n{output}```\n" for code, output in pairs
        )
        write_files(directory, {f"c{index}.md": f"# Chapter {index}\n\n" + "\n".join(sections)})
    return write_files(
        directory, {"chapters.toml": '[chapters.ch]\nmarkdown = "*.md"\n', "conftest.py": SYBIL_CONFTEST}
    )


def create_changed_lines_book(directory: Path, line_count: int) -> Path:
    script = f"for i in range({line_count}):\n    print(f'row {{i}} value {{i * 3 + (i % 7 == 0)}}')\n"
    golden = "".join(f"row {i} value {i * 3}\n" for i in range(line_count))
    return write_files(directory, {"chapters.toml": SCRIPT_CONFIG, "long.py": script, "long.out": golden})


def create_long_text_book(directory: Path, megabytes: int) -> Path:
    line = "the mean of the sample after 10 rounds is 0.4512\n"
    page = (
        "We take the mean of a sample, such as $0.45$, and go on to the next of its 10 rounds.\n" * 20 + line
    )
    text = page * (megabytes * 10**6 // len(page))
    config = SCRIPT_CONFIG + 'text = ["book.tex"]\n'
    return write_files(
        directory,
        {"chapters.toml": config, "a.py": f"print({line.strip()!r})", "a.out": line, "book.tex": text},
    )


def create_failing_book(directory: Path, count: int) -> Path:
    return create_script_book(directory, count, "print('one more line')\n")


def create_quoting_book(directory: Path, count: int, text_pattern: str, extra_config: str = "") -> Path:
    """Create `count` one-line chapters, each with a text file that quotes the line and cites its number."""
    for index in range(count):
        line = f"the mean of sample {index} is {index}.512\n"
        page = f"{line}\nSo it is about {index}.512 here.\n"
        write_files(
            directory, {f"c{index}.py": f"print(end={line!r})", f"c{index}.out": line, f"c{index}.md": page}
        )
    return write_files(
        directory, {"chapters.toml": f'{SCRIPT_CONFIG}text = ["{text_pattern}"]\n{extra_config}'}
    )


def create_shared_texts_book(directory: Path, count: int) -> Path:
    return create_quoting_book(directory, count, "*.md")


def create_aggregate_chapter_book(directory: Path, count: int) -> Path:
    extra_config = '[chapters.all]\ncommand = ["echo", "done"]\ntext = ["*.md"]\n'
    return write_files(
        create_quoting_book(directory, count, "{stem}.md", extra_config), {"golden/all.txt": "done\n"}
    )


def create_long_output_book(directory: Path, megabytes: int) -> Path:
    line_count = megabytes * 25_000
    script = f"for i in range({line_count}):\n    print(f'the value of row {{i}} is {{i * 0.37:.4f}} now')\n"
    config = SCRIPT_CONFIG + 'text = ["book.md"]\n'
    page = "It prints `the value of row 7 is 2.5900 now`.\n"
    return write_files(
        directory,
        {"chapters.toml": config, "a.py": script, "a.out": capture_outputs([script])[0], "book.md": page},
    )


def create_stale_citation_book(directory: Path, count: int) -> Path:
    """Create a book in which `update` finds `count` stale citations. `old/` has the initial state."""
    script = f"for i in range({count}):\n    print(f'row {{i}}: {{i + 1}}.%d')\n"
    page = "".join(f"Another row comes to {i + 1}.125 in the end.\n" for i in range(count))
    initial_files = {"old/a.out": capture_outputs([script % 125])[0], "old/book.md": page}
    return write_files(
        directory,
        {"chapters.toml": SCRIPT_CONFIG + 'text = ["book.md"]\n', "a.py": script % 875, **initial_files},
    )


def create_manuscript_book(directory: Path, page_count: int) -> Path:
    """Create chapters of 15 LaTeX pages. A page has 400 words, 2 citations and 6 other numbers."""
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(5000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]

    def make_phrase(word_count: int) -> str:
        return " ".join(rng.choices(words, weights, k=word_count))

    for index in range(page_count // 15):
        results = [(make_phrase(rng.randint(1, 6)), rng.uniform(0, 100)) for _ in range(60)]
        lines = [f"{label}: {value:.4f}\n" for label, value in results]
        pages = [f"\\begin{{verbatim}}\n{''.join(lines[:8])}\\end{{verbatim}}\n"]
        for _ in range(15):
            numbers = [f"${value:.2f}$" for _, value in rng.sample(results, 2)]
            numbers += [str(rng.randint(2, 3000)) for _ in range(6)]
            paragraphs = (f"{make_phrase(25)} {number} {make_phrase(25)}." for number in numbers)
            pages += (textwrap.fill(paragraph, 100) + "\n" for paragraph in paragraphs)
        output = "".join(lines)
        files = {"py": f"print(end={output!r})", "out": output, "tex": "\n".join(pages)}
        write_files(directory, {f"c{index}.{suffix}": text for suffix, text in files.items()})
    return write_files(directory, {"chapters.toml": SCRIPT_CONFIG + 'text = ["{stem}.tex"]\n'})


def create_file_output_book(directory: Path, count: int) -> Path:
    for index in range(count):
        source = f"open('c{index}.csv', 'w').write('1,2\\n' * 2500)"
        write_files(directory, {f"c{index}.py": source, f"c{index}.csv": "1,2\n" * 2500})
    return write_files(directory, {"chapters.toml": SCRIPT_CONFIG + 'writes = ["{stem}.csv"]\n'})


def pad_to_large_book(directory: Path) -> Path:
    """Add 5,000 data files, 200 MB in total, in 50 subdirectories. No chapter reads them."""
    rng = random.Random(0)  # Random content prevents the file system from compressing or deduplicating.
    for directory_index in range(50):
        data_directory = directory / f"data{directory_index}"
        data_directory.mkdir()
        for file_index in range(100):
            (data_directory / f"{file_index}.bin").write_bytes(rng.randbytes(40_000))
    return directory


def create_listing_book(directory: Path, count: int) -> Path:
    """Each source has an unnamed listing and a line reference. Most lines are in all sources."""
    pages: dict[str, str] = {}
    for index in range(count):
        lines = [f"int scale{index}(int x) {{", "    x += 1;", f"    return x * {index};", "}"]
        write_files(directory, {f"code/f{index}.c": "#include <stdio.h>\n" * 20 + "\n".join(lines) + "\n"})
        page = f"See f{index}.c, lines 21–24.\n\n```c\n{'\n'.join(lines)}\n```\n\n"
        pages[f"p{index // 10}.md"] = pages.get(f"p{index // 10}.md", "") + page
    config = '[chapters.a]\nscript = "a.py"\ntext = ["*.md"]\nsources = ["code/*.c"]\n'
    return write_files(
        directory, pages | {"chapters.toml": config, "a.py": "print(1)", "golden/a.txt": "1\n"}
    )

"""Run a tutorial in an empty directory, and write each command's output back into the page.

A fence with a title is saved as that file. In a `console` fence, each line that starts with `$` is run.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

FENCE = re.compile(r"^(`{3,})(.*)\n((?s:.*?))^\1$", re.MULTILINE)
# Under GitHub Actions, geomcli would add annotations to its output.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")}


def run_command(command_line: str, directory: str) -> str:
    """Return the transcript of `command_line`, which may start with `echo TEXT | `."""
    echo, _, command = command_line.rpartition(" | ")
    result = subprocess.run(
        [sys.executable, "-m", *shlex.split(command)],
        cwd=directory,
        env=ENVIRONMENT,
        input=echo.removeprefix("echo ") + "\n",
        capture_output=True,
        encoding="utf-8",
    )
    lines = [f"$ {command_line}", *(result.stdout + result.stderr).splitlines()]
    return "".join(f"{line.rstrip()}\n" for line in lines)


def replay_fence(fence: re.Match[str], directory: str) -> str:
    """Save or run `fence` in `directory`, and return its new text."""
    marker, info, body = fence.groups()
    if title := re.search(r'title="(.+)"', info):
        Path(directory, title[1]).write_text(body, encoding="utf-8", newline="\n")
    elif info == "console":
        body = "".join(run_command(line, directory) for line in re.findall(r"^\$ (.*)", body, re.MULTILINE))
    return f"{marker}{info}\n{body}{marker}"


with TemporaryDirectory() as book_directory:
    page = Path(sys.argv[1])
    text = FENCE.sub(lambda fence: replay_fence(fence, book_directory), page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8", newline="\n")

"""Finds an exception that IPython printed to standard error instead of storing it as an error output."""

import re
from collections.abc import Iterable

from geomcli.formats.tracebacks import parse_exception

# IPython prints Python's own traceback for an exception group. The first frame, in IPython's `run_code`,
# distinguishes it from a traceback that the cell printed itself.
GROUP_TRACEBACK = re.compile(
    r'^[ +]*(?:Exception Group )?Traceback .*\n[ |]*File ".*interactiveshell\.py", line \d+, in run_code$',
    re.MULTILINE,
)
USAGE_ERROR = re.compile(r"^UsageError: .*", re.MULTILINE)
# For an unknown `%gui`, the kernel appends a list that depends on its version.
GUI_NAMES = re.compile(r", valid ones are:.*")


def parse_stderr_exception(chunks: Iterable[str]) -> str:
    """Return the exception's lines without its frames, or "" if there is none."""
    text = "".join(chunks)
    if match := GROUP_TRACEBACK.search(text):
        return parse_exception(text[match.start() :].splitlines())[1]
    match = USAGE_ERROR.search(text)
    return GUI_NAMES.sub("", match[0]) + "\n" if match else ""

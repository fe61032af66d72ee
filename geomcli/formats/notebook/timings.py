"""The timings that `%time` and `%timeit` print, which are neither compared nor rewritten."""

import re

TIMING_MAGIC = re.compile(r"""%time|^\s*time(?:it)? +[^\s=]|_magic\(["']time""", re.MULTILINE)
TIMING = re.compile(
    r"(?:CPU times: |Wall time: |Compiler *(?:time)?: \d|Parser *: \d|The slowest run took )[^\n]*\n?"
    r"|(?<![\d.])(?:[\d.]+(?:e[-+]\d+)? ?[a-zµμ]+ ){1,4}(?:±|\+-) [^\n]{1,40} per loop \([^\n]*\n?"
    r"|\b\d+ loops?, best of \d+: [^\n]*\n?"
)


def remove_timings(text: str) -> str:
    return TIMING.sub("", text)


def restore_timings(expected: str, actual: str) -> str:
    """Return `actual` with the timings of `expected`, at the position of its own first timing."""
    if remove_timings(expected) == remove_timings(actual):
        return expected
    first, *rest = TIMING.split(actual)
    return first + "".join(TIMING.findall(expected)) + "".join(rest)

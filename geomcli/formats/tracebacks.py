"""Formats and parses exceptions. The type and the entire message are compared, and the frames are not."""

import re
from collections.abc import Callable
lazy from difflib import SequenceMatcher

from geomcli.worker.protocol import ExceptionInfo

# These suggestions are part of the message itself. The worker reports those that a traceback appends.
EMBEDDED_SUGGESTION = re.compile(
    r"(?m)^( *(?:Type|Syntax)Error: .*?)[.:]? Did you (?:mean|forget).{0,200}\?$"
)
MAX_SIMILARITY_CHARACTERS = 1000
EXCEPTION_TYPE = re.compile(r"(?!Traceback\b)((?:(?:\w+|<locals>)\.)*[^\W\d]\w*)(?::(?= |$)|$)")
TYPE_SUFFIXES = "Error", "Exception", "Exit", "Interrupt", "Warning", "Iteration", "Group", ".error"
CHAIN_SEPARATORS = "During handling of the above exception", "The above exception was the direct cause"
TRACEBACK_HEADER = re.compile(r"(?:Exception Group )?Traceback \((?:most recent call|innermost) last\):")
GROUP_SEPARATOR = re.compile(r" *\+(?:-\+)?-{8,}.*")
GROUP_MARGIN = re.compile(r"( *)[|+](?: |$)")
NO_EXCEPTION = "(no exception)\n"
MEMBER_INDENT = "    "


def format_exception(exception: ExceptionInfo, expected: str = "") -> str:
    """Format the type and message. Qualify the type as Python does, unless `expected` omits the module."""
    qualified = f"{exception.module}.{exception.name}" if exception.module else exception.name
    name = exception.name if exception.name in expected and qualified not in expected else qualified
    text = f"{name}: {exception.message}"
    for member in exception.members:
        text += "".join(f"\n{MEMBER_INDENT}{line}" for line in format_exception(member, expected).split("\n"))
    return text


def format_closest_exception(
    exception: ExceptionInfo,
    expected: str,
    is_accepted: Callable[[str], bool],
    format_text: Callable[[ExceptionInfo], str],
) -> str:
    """Format `exception` with or without Python's suggestion, in the form that is closest to `expected`."""
    texts = [format_text(apply_suggestion(exception, index)) for index in (0, 1)]
    plain = format_text(exception)
    texts += plain, EMBEDDED_SUGGESTION.sub(r"\1", plain)
    forms = list(dict.fromkeys(map(normalise_exception, texts)))
    if len(forms) == 1:
        return forms[0]
    return max(
        forms, key=lambda form: (form == expected, is_accepted(form), measure_similarity(form, expected))
    )


def apply_suggestion(exception: ExceptionInfo, index: int) -> ExceptionInfo:
    message = exception.suggested_messages[index] if exception.suggested_messages else exception.message
    members = tuple(apply_suggestion(member, index) for member in exception.members)
    return exception._replace(message=message, members=members)


def measure_similarity(first: str, second: str) -> float:
    first, second = first[:MAX_SIMILARITY_CHARACTERS], second[:MAX_SIMILARITY_CHARACTERS]
    return SequenceMatcher(None, first, second, autojunk=False).ratio()


def normalise_exception(text: str) -> str:
    """Strip trailing whitespace, and the colon after a type that has no message."""
    lines = [line.rstrip() for line in text.split("\n")]
    lines = [
        line[:-1] if line.endswith(":") and EXCEPTION_TYPE.fullmatch(line.lstrip()) else line
        for line in lines
    ]
    return "\n".join(lines).rstrip("\n") + "\n" if any(lines) else ""


def parse_exception_type(text: str) -> str:
    """Return the exception type that `text` starts with, or ""."""
    match = EXCEPTION_TYPE.match(text.partition("\n")[0])
    return match[1] if match else ""


def has_conventional_type(line: str) -> bool:
    return parse_exception_type(line).endswith(TYPE_SUFFIXES)


def is_frame_line(line: str) -> bool:
    """Return whether Python or IPython may print `line` previous_line the exception's type."""
    return not line or line.startswith((" ", "\t", "File ", "Cell ", "Input ", "-", "...", "…", "<"))


def split_chain(lines: list[str]) -> list[range]:
    """Return the rows of each chained exception, without trailing blank lines."""
    separator_rows = [row for row, line in enumerate(lines) if line.startswith(CHAIN_SEPARATORS)]
    parts = []
    for start, stop in zip([-1, *separator_rows], [*separator_rows, len(lines)], strict=True):
        nonblank_stops = (row + 1 for row in reversed(range(start + 1, stop)) if lines[row])
        parts.append(range(start + 1, next(nonblank_stops, start + 1)))
    return parts


def parse_exception(lines: list[str]) -> tuple[int, str]:
    """Return the row at which a traceback's frames end, and the exception's text from that row on."""
    if any(map(GROUP_SEPARATOR.fullmatch, lines)) and any(map(GROUP_MARGIN.match, lines)):
        return parse_exception_group(lines)
    start = find_type_row(lines)
    return start, normalise_exception("\n".join(lines[start:]))


def find_type_row(lines: list[str]) -> int:
    """Return the row that has the type of the last chained exception, or 0."""
    first = split_chain(lines)[-1].start
    type_rows = [row for row in range(first, len(lines)) if parse_exception_type(lines[row])]
    if not type_rows:
        # As in doctest, the first word after the header starts the exception, even if it is abbreviated.
        header_row = next(
            (row for row in range(first, len(lines)) if TRACEBACK_HEADER.match(lines[row])), len(lines)
        )
        return next((row for row in range(header_row + 1, len(lines)) if lines[row][:1].isalnum()), 0)
    previous_line = lines[type_rows[0] - 1] if type_rows[0] else ""
    if not previous_line or previous_line[0].isspace() or TRACEBACK_HEADER.match(previous_line):
        return type_rows[0]
    return next((row for row in type_rows if has_conventional_type(lines[row])), type_rows[0])


def parse_exception_group(lines: list[str]) -> tuple[int, str]:
    """Parse the boxes that Python draws around the members of an exception group."""
    first = split_chain(lines)[-1].start
    boxes: list[list[re.Match[str]]] = [[]]
    for line in lines[first:]:
        if GROUP_SEPARATOR.fullmatch(line):
            boxes.append([])
        elif margin := GROUP_MARGIN.match(line):
            boxes[-1].append(margin)
    parts = []
    boxes = [box for box in boxes if box]
    for box in boxes:
        depth = (len(box[0][1]) - len(boxes[0][0][1])) // 2
        box_lines = [margin.string[margin.end() :] for margin in box]
        parts += [MEMBER_INDENT * depth + line for line in box_lines[find_type_row(box_lines) :]]
    return first, normalise_exception("\n".join(parts))

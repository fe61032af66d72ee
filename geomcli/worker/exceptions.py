"""Converts an exception to a record, and to the traceback that Python would print."""

from __future__ import annotations

import io
import os
import sys

from .protocol import ExceptionInfo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType

WORKER_DIRECTORY = os.path.dirname(__file__)
MAX_NESTING_DEPTH = 10  # of exception groups and chains
# The module and the name of each class. An exception can be an instance only if its module is loaded.
SKIP_EXCEPTIONS = ("unittest.case", "SkipTest"), ("_pytest.outcomes", "Skipped")


def get_skip_reason(error: BaseException) -> str:
    """Return the reason of a `pytest.skip()` or `unittest.SkipTest`, or "" for any other exception."""
    for module_name, class_name in SKIP_EXCEPTIONS:
        if isinstance(error, getattr(sys.modules.get(module_name), class_name, ())):
            return format_text(error).strip().partition("\n")[0] or "no reason given"
    return ""


def strip_worker_frames(error: BaseException) -> BaseException:
    entry = error.__traceback__
    while entry and os.path.dirname(entry.tb_frame.f_code.co_filename) == WORKER_DIRECTORY:
        entry = entry.tb_next
    return error.with_traceback(entry)


def format_traceback(error: BaseException) -> str:
    stderr, sys.stderr = sys.stderr, io.StringIO()
    try:
        sys.__excepthook__(type(error), error, error.__traceback__)
        return format_text(sys.stderr.getvalue())
    finally:
        sys.stderr = stderr


def build_exception_info(error: BaseException, depth: int = 0) -> ExceptionInfo:
    error_type = type(error)
    module = "" if error_type.__module__ in ("builtins", "__main__") else str(error_type.__module__)
    notes = vars(error).get("__notes__") if sys.version_info >= (3, 11) else None
    lines = [format_text(error.msg if isinstance(error, SyntaxError) and error.msg else error)]
    if isinstance(notes, (list, tuple)):
        lines += map(format_text, notes)
    is_group = any(base.__name__ == "BaseExceptionGroup" for base in error_type.__mro__)
    members = getattr(error, "exceptions", ()) if is_group and depth < MAX_NESTING_DEPTH else ()
    member_infos = tuple([build_exception_info(member, depth + 1) for member in members])
    chained_error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    cause = (
        build_exception_info(chained_error, depth + 1)
        if chained_error is not None and depth < MAX_NESTING_DEPTH
        else None
    )
    return ExceptionInfo(
        module, error_type.__qualname__, "\n".join(lines), member_infos, cause, list_suggested_messages(error)
    )


def list_suggested_messages(error: BaseException) -> tuple[str, ...]:
    """Return the message as Python formats it with the frames of `error`, and without them."""
    if not isinstance(error, (NameError, AttributeError, ImportError, SyntaxError)):
        return ()  # Python adds nothing to other types, and importing `traceback` takes milliseconds.
    try:
        messages = [format_message(error, entry) for entry in (error.__traceback__, None)]
    except Exception:  # For example, the book has its own module named `traceback`.
        return ()
    if sys.version_info < (3, 12):  # Only the hook computes suggestions there.
        printed = format_traceback(error).rstrip("\n").rpartition("\n")[2].partition(": ")[2]
        messages[0] = printed if printed.startswith(messages[0]) else messages[0]
    return tuple(messages)


def format_message(error: BaseException, entry: TracebackType | None) -> str:
    from traceback import TracebackException

    summary = TracebackException(type(error), error, entry, limit=0, lookup_lines=False)
    lines = list(summary.format_exception_only())
    while lines[0].startswith(" "):  # the location of a SyntaxError
        del lines[0]
    first_line, newline, rest = "".join(lines).removesuffix("\n").partition("\n")
    return format_text(first_line.partition(": ")[2] + newline + rest)


def format_text(value: object) -> str:
    """Return `value` as an exact `str`, with lone surrogates escaped as on standard error."""
    try:
        return str.encode(str(value), errors="backslashreplace").decode()
    except Exception:
        return "<exception str() failed>"

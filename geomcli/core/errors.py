"""Errors that reach the user as a message, and the exit statuses."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
lazy from difflib import get_close_matches
lazy from typing import Literal

EXIT_SUCCESS, EXIT_MISMATCH, EXIT_USAGE, EXIT_ERROR = range(4)
EXIT_BROKEN_PIPE = 141  # as for a process that SIGPIPE has killed


class UsageError(Exception):
    """The command line or chapters.toml is invalid."""

    exit_status = EXIT_USAGE


class FileError(UsageError):
    """A file cannot be read, parsed or written. `reason` continues a sentence that starts with the path."""

    exit_status = EXIT_ERROR

    def __init__(self, path: str, reason: str, line: int | None = None) -> None:
        super().__init__(f"{path}: {reason}")
        self.path = path
        self.reason = reason
        self.line = line


class IncompleteCommitError(UsageError):
    """A transaction failed after its commit point, so some of its files may have been written."""

    exit_status = EXIT_ERROR


class ForkUnsafeError(Exception):
    """A chapter cannot start warm. The message continues a sentence that starts with "it"."""


@contextmanager
def wrap_os_error(path: str, action: Literal["read", "written"] = "written") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(path, f"cannot be {action}: {error.strerror}") from None


def format_suggestion(word: str, choices: Iterable[str]) -> str:
    """Return a "Did you mean" sentence to append to a message, or "" if no choice is close."""
    choices_by_key = {choice.casefold(): choice for choice in choices}
    key = word.casefold()
    matches = get_close_matches(key, choices_by_key, 1) or [c for c in choices_by_key if c.startswith(key)]
    return f" Did you mean '{choices_by_key[matches[0]]}'?" if matches else ""

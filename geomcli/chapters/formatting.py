"""Platform-independent number formats, and the layout of a report."""

from collections.abc import Iterable

MAX_LINE_WIDTH = 80  # Applies to every line except those that the book quotes and the SUMMARY line.


def remove_noise(value: float) -> float:
    """Round to 12 digits: lower bits vary by platform and could decide a rounding tie."""
    return round(float(f"{value:.12g}"), 12) + 0.0  # Adding 0.0 converts -0.0 to 0.0.


def format_fixed(value: float, digits: int = 4) -> str:
    """Format `value` with `digits` decimal places, never as negative zero."""
    return f"{round(remove_noise(value), digits) + 0.0:.{digits}f}"


def format_scientific(value: float, digits: int) -> str:
    """Format `value` with `digits` significant digits, such as 1.79e6 or 8.0e-4."""
    mantissa, exponent = f"{float(f'{value:.12g}'):.{digits - 1}e}".split("e")
    return f"{mantissa}e{int(exponent)}"


def format_shortest(value: float) -> str:
    """Format `value` with the fewest digits that identify it, such as 1.5 or 2.0."""
    return repr(remove_noise(value))


def format_vector(values: Iterable[float], digits: int = 4, separator: str = ", ") -> str:
    return "(" + separator.join(format_fixed(value, digits) for value in values) + ")"


def append_note(text: str, note: str) -> str:
    """Append `note` to `text`, right-aligned on a new line if it would exceed `MAX_LINE_WIDTH`."""
    if not note:
        return text.rstrip()
    if len(f"{text.splitlines()[-1]}  {note}") <= MAX_LINE_WIDTH:
        return f"{text}  {note}"
    return f"{text.rstrip()}\n{note:>{MAX_LINE_WIDTH}}"


def join_sections(chapter_name: str, sections: Iterable[Iterable[str]], **summary: object) -> str:
    """Join `sections` with blank lines, and append a SUMMARY line with the fields in `summary`."""
    summary_line = f"SUMMARY {chapter_name}: " + " ".join(f"{key}={value}" for key, value in summary.items())
    return "\n\n".join([*("\n".join(section) for section in sections), summary_line])

"""Builders of stub books with prose, and summaries of their stale citations and quotations."""

from geomcli.core.diagnostics import StaleProse

SUM = "the sum of the rows is"


def write_prose_chapters(stub_book, prose, extra="", **outputs):
    """Write `prose` to t.md, and one chapter per (old, new) pair in `outputs`. `/` separates output lines."""
    stub_book.write_scripts(f'text = ["*.md"]\n{extra}', **dict.fromkeys(outputs, "")).write({"t.md": prose})
    for name, (old, new) in outputs.items():
        stub_book.write({f"golden/{name}.txt": old.replace("/", "\n")})
        stub_book.programs[name] = new.replace("/", "\n")
    return stub_book


def format_stale_prose(results):
    """Return "line: text > replacement" for each StaleProse, followed by "?" if the replacement is a guess."""
    return [
        f"{stale.location.line}: {stale.text} > {stale.actual}{'?' if stale.is_guess else ''}"
        for result in results
        for stale in result.select(StaleProse)
    ]


def list_replacements(results):
    return [line.partition("> ")[2] for line in format_stale_prose(results)]

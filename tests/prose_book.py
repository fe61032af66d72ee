"""Builders of books whose prose quotes or cites a chapter's output."""

from conftest import format_fence

SUM_LINE = "the sum of all the rows is %s"


def write_prose_book(book, text, old, new=None, name="t.tex", extra=""):
    """Write `text` to `name`, and chapter `a`, whose golden is `old` and which prints `new` or else `old`."""
    book.write_scripts(f'text = ["{name}"]\n{extra}', a=f"print(end={new or old!r})")
    return book.write({name: text, "golden/a.txt": old})


def write_changed_book(book, old, new, text, extra="", name="t.md"):
    """Write a book that passes with the output `old`, then make its chapter print `new`."""
    write_prose_book(book, text, old + "\n", name=name, extra=extra).lock().verify()
    return book.write({"a.py": f"print({new!r})"})


def format_print_cell(value):
    """Return a Markdown cell that prints `value`, followed by its matching output fence."""
    return format_fence("python", f"print({value})") + format_fence("output", value)

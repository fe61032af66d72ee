"""The page on which `review` shows the images that it prompts for."""

import os

from geomcli.core.diagnostics import OutputMismatch
from geomcli.core.errors import wrap_os_error
from geomcli.report.html.cards import CardBuilder
from geomcli.report.html.templates import render_page
from geomcli.storage.state import create_state_directory, get_state_path, write_atomically

PAGE_NAME = "review.html"


def write_review_page(root: str, heading: str, mismatch: OutputMismatch) -> str:
    """Replace the page of the previous prompt, and return its path."""
    entry = CardBuilder(is_full=True).build_entry(mismatch)
    page = render_page("review.html", command="review", heading=heading, entry=entry)
    with wrap_os_error(get_state_path(root, PAGE_NAME)):
        path = os.path.join(create_state_directory(root), PAGE_NAME)
        write_atomically(path, page)
    return path

"""Predicates that assign a block to a type, without importing the type's module."""

from geomcli.core.model import Chapter
from geomcli.formats.syntax.block import RESULT_LABELS, Block

DOCTESTPLUS_LABELS = "doctest-skip", "doctest-requires", "doctest-remote-data"
SESSION_LABELS = "pycon", "python", "python-repl", "doctest", "", *DOCTESTPLUS_LABELS
NOT_SELECTED = "the fence's opening line lacks the text that `cells` requires"


def is_cell(chapter: Chapter, block: Block) -> bool:
    if block.kind == "directive" and block.marker:
        language = block.options.get("language", block.info.rpartition(".")[2])
        includes_python = block.label == "literalinclude" and language in ("python", "python3", "py")
        return block.label == "code-cell" or (includes_python and bool(block.list_result_fences()))
    return (
        block.kind == "fence"
        and block.label == "python"
        and chapter.cells in block.info
        and not block.is_session
        and not is_highlighted_output(block)
    )


def is_highlighted_output(fence: Block) -> bool:
    """Return whether `fence` has a label such as `python output`, and follows a fence of code."""
    if not any(word.lstrip(".") in RESULT_LABELS for word in fence.words):
        return False
    block = fence.previous
    while block and (block.is_result_fence or not block.marker):
        block = block.previous
    return block is not None


def is_session(chapter: Chapter, block: Block) -> bool:
    if block.is_ipython_directive:
        return True
    if block.is_markdown_code:
        is_ipython_label = block.label in ("ipython", "ipython3", "text", "none") and block.is_ipython
        return (block.label in SESSION_LABELS or is_ipython_label) and block.is_session
    if block.kind == "html":  # An indented prompt after other code is in a docstring.
        has_prompt = block.is_ipython or any(line.is_prompt and not line.indent for line in block.body)
        return block.is_session or has_prompt
    # IPython's tracebacks contain blank lines, so its sessions are not split into paragraphs.
    return block.kind != "directive" and (block.is_ipython or (not block.children and block.has_prompt))

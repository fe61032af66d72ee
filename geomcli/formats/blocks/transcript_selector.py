"""Decides which blocks are shell transcripts, without importing their parser."""

import os
import re

from geomcli.core.code_block import PLAIN_TEXT_LABELS
from geomcli.core.model import Chapter
from geomcli.formats.syntax.block import Block, Line

SHELL_LABELS = frozenset(
    {"bash", "sh", "shell", "zsh", "ksh", "shell-script", "shellscript", "console", "terminal"}
    | {"shell-session", "shellsession", "sh-session", "bash-session"}
)
TEXT_LABELS = frozenset({"", *PLAIN_TEXT_LABELS})
MYST_CODE_LABELS = "code-block", "code", "sourcecode"
PLAIN_TEXT_SUFFIXES = "", ".txt", ".text", ".t"
INTERPRETER = re.compile(r"(?<![\w.-])(?:[ib]?python|pypy|py)[\d.]*(?: -[^cmi\s]\S*)*(?: -i .*)?\s*$")


def get_language(block: Block) -> str:
    is_myst = block.label in MYST_CODE_LABELS
    return ("".join(block.words[:1]) if is_myst else block.label).lstrip(".")


def has_shell_label(block: Block) -> bool:
    return get_language(block) in SHELL_LABELS


def match_prompt(chapter: Chapter, text: str) -> re.Match[str] | None:
    return re.match(chapter.prompt, text)


def find_first_prompt(chapter: Chapter, block: Block) -> Line | None:
    """Return the first line at a shell prompt, if `block` may be a transcript."""
    language = get_language(block)
    if block.kind == "directive" or not (language in SHELL_LABELS or language in TEXT_LABELS):
        return None
    pattern = re.compile(chapter.prompt)
    prompt = next((line for line in block.body if pattern.match(line.text.lstrip(" "))), None)
    return None if prompt and block.kind == "paragraph" and is_prose(chapter, block, prompt) else prompt


def is_prose(chapter: Chapter, paragraph: Block, line: Line) -> bool:
    """In markup, only indentation or AsciiDoc's `[source]` makes a paragraph code. In LaTeX, nothing does."""
    suffix = os.path.splitext(chapter.source)[1]
    if suffix in PLAIN_TEXT_SUFFIXES:
        return False
    return suffix == ".tex" or not (
        line.indent or any(text.startswith("[source") for text in paragraph.texts)
    )


def list_result_fences(block: Block) -> list[Block]:
    """Return the fences that hold the output of `block`. Those after indented code belong to a cell."""
    return block.list_result_fences() if block.kind == "fence" else []


def starts_interpreter(chapter: Chapter, block: Block) -> bool:
    """Return whether `block` shows `$ python` and its session, which bash cannot replay."""
    commands = (text for text in block.texts if match_prompt(chapter, text.lstrip(" ")))
    return block.has_prompt and any(INTERPRETER.search(text[-200:]) for text in commands)


def is_transcript(chapter: Chapter, block: Block) -> bool:
    if block.has_mark("source"):
        return False
    if has_shell_label(block) and any(fence.label == "output" for fence in list_result_fences(block)):
        return not block.is_session
    if not find_first_prompt(chapter, block):
        return False
    if block.is_markdown_code:
        return not (block.is_session or starts_interpreter(chapter, block))
    # A literal paragraph is a comment, or part of a block that is not a transcript.
    return not block.has_prompt and not (block.kind == "paragraph" and block.is_literal)


def find_unrun_prompt(chapter: Chapter, block: Block) -> Line | None:
    """Return a shell prompt of a block that is not a transcript, unless a session compares it as output."""
    if block.children:
        return None
    if block.label == "pycon" or block.has_prompt:
        for line in block.body if block.label != "python" else ():
            if line.is_prompt:
                break
            if match_prompt(chapter, line.text.lstrip(" ")):
                return line
        return None
    return find_first_prompt(chapter, block) if block.kind == "paragraph" else None

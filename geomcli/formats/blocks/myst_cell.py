"""MyST-NB's `{code-cell}`: its language, and the tags that control it."""

import re

from geomcli.formats.notebook.directives import parse_directives
from geomcli.formats.syntax.block import Block
from geomcli.formats.syntax.quarto import FRONT_MATTER

KERNEL_LANGUAGE = re.compile(
    r"""^kernelspec:.*\n(?:[ \t].*\n)*?[ \t]+language:[ \t"']*([\w+#-]+)""", re.MULTILINE
)


def find_kernel_language(text: str) -> str:
    front_matter = FRONT_MATTER.match(text)
    match = front_matter and KERNEL_LANGUAGE.search(front_matter[1])
    return match[1] if match else "python"


def parse_cell_directives(cell: Block, kernel_language: str) -> dict[str, str]:
    """Return the enabled marks ("skip", "unchecked" and "raises"), each with what enables it."""
    language = cell.info or kernel_language
    if not re.match(r"(?i)i?python|py3?\b", language):
        return {"skip": f"its language, {language:.40}"}
    tags = re.findall(r"[\w-]+", cell.options.get("tags", ""))
    return parse_directives("\n".join(cell.texts), tags, {})

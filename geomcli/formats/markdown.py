"""The `markdown` kind of chapter: a page that stores each cell's output in the fences after it."""

from geomcli.core.document import Document
from geomcli.core.model import Chapter
from geomcli.core.source_text import SourceFile
from geomcli.formats.blocks import collect_blocks
from geomcli.formats.collector import Collector
from geomcli.formats.syntax.malformed_markdown import (
    find_malformed_fence,
    reject_malformed_marks,
    report_unfenced_sessions,
    report_unparsed_fences,
)
from geomcli.formats.syntax.markdown import Page, build_outline, parse_page
from geomcli.formats.syntax.quarto import describe_inline_construct
lazy from geomcli.formats.notebook import configure_kernel


class MarkdownCollector(Collector):
    def __init__(self, chapter: Chapter, page: Page) -> None:
        super().__init__(chapter, page.file)
        self.page = page
        self.counts["stray_fences"] = 0
        self.first_steps: dict[int, int] = {}

    def build_document(self, unfixable_reason: str = "") -> Document:
        document = super().build_document(unfixable_reason)
        if any(step.style == "code-cell" for step in self.steps):
            document = document._replace(program=configure_kernel(document.program))
        return document._replace(candidates=tuple(self.candidates), first_steps=self.first_steps)

    def list_quarto_constructs(self) -> None:
        literal_lines = self.page.code_lines | self.page.html_lines
        for number, line in enumerate(self.page.lines, 1):
            if "{" in line and number not in literal_lines and (reason := describe_inline_construct(line)):
                self.add_unchecked(number, reason)

    def split_lines(self) -> list[str]:
        text, lines = self.file.text or "", self.page.lines
        return [text[: self.page.offsets[1]], *lines[1:]] if lines else []  # The first includes the BOM.


def parse_markdown(chapter: Chapter, file: SourceFile) -> Document:
    page = parse_page(file)
    reject_malformed_marks(page)
    collector = MarkdownCollector(chapter, page)
    report_unparsed_fences(collector, page)
    report_unfenced_sessions(collector, page)
    collector.list_quarto_constructs()
    collect_blocks(collector, build_outline(chapter, page))
    return collector.build_document(unfixable_reason=find_malformed_fence(page))

"""Jupyter notebooks, which store each cell's expected outputs in their own JSON.

`json_spans`, `json_style` and `ipynb` handle the syntax. `outputs` normalizes outputs, `snapshot` compares
them, and `merge` computes those that `update` stores. `displays` and `figure_snapshot` handle figures.
"""

import re

from geomcli.core import limits
from geomcli.core.document import Document, ProseView
from geomcli.core.errors import FileError
from geomcli.core.model import Chapter, Program
from geomcli.core.source_text import SourceFile
from geomcli.formats.collector import Collector
from geomcli.formats.marks import HTML_MARK, Mark, make_misplaced_mark_error, parse_code_marks, parse_mark
from geomcli.formats.notebook.directives import parse_directives, read_front_matter
from geomcli.formats.notebook.displays import list_placeholders
from geomcli.formats.notebook.figure_snapshot import DisplaySnapshot, FigurePairer, create_display_snapshots
from geomcli.formats.notebook.ipynb import Cell, join_text, parse_notebook
from geomcli.formats.notebook.json_style import detect_style
from geomcli.formats.notebook.outputs import WIDGET_MEDIA_TYPE, list_items
from geomcli.formats.notebook.prose import extract_markdown
from geomcli.formats.notebook.snapshot import CellSnapshot, format_items
from geomcli.formats.notebook.stderr import parse_stderr_exception
from geomcli.formats.notebook.timings import TIMING_MAGIC
from geomcli.worker.protocol import SHELL_MODULE, Step

MATPLOTLIB_INLINE = re.compile(r"^%matplotlib +inline *$", re.MULTILINE)
MAGIC_LINE = re.compile(r"^([ \t]*)(?:[\w, ]+= *)?[%!?].*|^([ \t]*)[\w.]+\?\??[ \t]*$", re.MULTILINE)
EXCEPTION_HINT = (
    "Cells run from top to bottom. To skip this one, make `# geomcli: skip` its first line."
    " If the exception is expected, run the cell in Jupyter and save the error."
)


def read(chapter: Chapter, file: SourceFile) -> Document:
    cells, language = parse_notebook(file)
    if language and not language.lower().startswith(("python", "ipython")):
        raise FileError(file.path, f"has the kernel language '{language:.40}': only Python is supported")
    collector = NotebookCollector(chapter, file, cells)
    collector.add_cells()
    collector.exception_hints["cell"] = EXCEPTION_HINT
    document = collector.build_document()
    program = configure_kernel(document.program._replace(import_paths=(chapter.cwd,)))
    return document._replace(program=program, figures=tuple(collector.figures))


def configure_kernel(program: Program) -> Program:
    """Return `program`, set to run in IPython."""
    return program._replace(
        mode="notebook",
        code=tuple(map(replace_magics, program.code)),
        preloads=(SHELL_MODULE,),
        max_output_bytes=limits.MAX_NOTEBOOK_BYTES,  # The output includes images.
    )


def replace_magics(source: str) -> str:
    """Return plain Python with the same imports as `source`. The fork server scans it, and never runs it."""
    source = MATPLOTLIB_INLINE.sub("import matplotlib.pyplot, matplotlib_inline.backend_inline", source)
    return MAGIC_LINE.sub(lambda match: f"{match[1] or match[2] or ''}magic()", source)


class NotebookCollector(Collector):
    def __init__(self, chapter: Chapter, file: SourceFile, cells: list[Cell]) -> None:
        super().__init__(chapter, file)
        self.cells = cells
        self.style = detect_style(file.text or "")
        self.front_matter = read_front_matter(chapter, cells)
        self.figures: list[DisplaySnapshot] = []
        self.figure_pairer = FigurePairer()
        self.step_offsets = [0] * len(self.steps)

    def build_prose_view(self) -> ProseView:
        return ProseView(extract_markdown(self.file, self.cells), self.step_offsets)

    def add_cells(self) -> None:
        marks: list[Mark] = []  # from the last line of the previous cell
        for cell in self.cells:
            if cell.cell_type == "code":
                self.add_code_cell(cell, marks)
                marks = []
            elif marks:
                break
            elif match := HTML_MARK.fullmatch(cell.source.rstrip().rpartition("\n")[2]):
                marks = [parse_mark(self.file.path, cell.node.children["source"].last_line, match[1])]
        if marks:
            raise make_misplaced_mark_error(self.file.path, marks[0], "just before a code cell")

    def add_code_cell(self, cell: Cell, preceding_marks: list[Mark]) -> None:
        line = cell.node.children["source"].get_element_line(0)
        marks = parse_directives(cell.source, cell.tags, self.front_matter)
        for mark in *preceding_marks, *parse_code_marks(self.file.path, line, cell.source.splitlines()):
            marks[mark.word] = f"`geomcli: {mark.word}`"
        if "skip" in marks:
            self.add_unchecked(line, f"the cell is disabled by {marks['skip']}", "skipped_cells", cell.number)
            return
        outputs_node = cell.node.children["outputs"]
        items = list_items(outputs_node.value)
        stderr_exception = parse_stderr_exception(
            join_text(output.get("text")) for output in outputs_node.value if output.get("name") == "stderr"
        )
        expects_error = bool(stderr_exception) or any(item.kind == "error" for item in items)
        may_raise = expects_error or "raises" in marks
        step_index = self.add_step(Step(cell.source, line, may_raise=may_raise, cell=cell.number))
        self.step_offsets.append(cell.node.start)
        execution_count = cell.node.value.get("execution_count")
        if "unchecked" in marks:
            self.add_unchecked(line, "the cell is marked unchecked", "unchecked_cells", cell.number)
        elif execution_count is None and not outputs_node.value:
            if cell.source.strip():
                self.add_unchecked(line, "the cell was never run in Jupyter", "unchecked_cells", cell.number)
        else:
            is_timed = bool(TIMING_MAGIC.search(cell.source))
            stored, compares_figures = outputs_node.value, self.chapter.compares_figures
            placeholders = list_placeholders(stored, stored, compares_figures)
            snapshot = CellSnapshot(
                self.file,
                step_index,
                outputs_node.line,
                format_items(items, placeholders, is_timed, stderr_exception),
                outputs_node=outputs_node,
                items=items,
                stderr_exception=stderr_exception,
                execution_count=execution_count if isinstance(execution_count, int) else None,
                is_timed=is_timed,
                is_abridged="abridged" in marks,
                ignores_errors="raises" in marks and not expects_error,
                style=self.style,
                varies=self.chapter.varies,
                compares_figures=compares_figures,
            )
            self.add_snapshots(snapshot)
            figures = list(create_display_snapshots(snapshot, self.figure_pairer))
            self.figures += figures
            self.add_unchecked_outputs(snapshot, figures, line, cell.number)

    def add_unchecked_outputs(
        self, snapshot: CellSnapshot, figures: list[DisplaySnapshot], line: int, cell_number: int
    ) -> None:
        if snapshot.is_timed:
            self.add_unchecked(line, "a timing", cell=cell_number)
        compared = {(item.indexes[0], item.media_type) for item in snapshot.items}
        compared |= {(figure.item.indexes[0], figure.mime_key) for figure in figures}
        for index, node in enumerate(snapshot.outputs_node.children):
            data = node.value.get("data", {})
            # The text of an image is usually a repr such as `<Figure>`, which no reader sees.
            is_repr = join_text(data.get("text/plain", "")).startswith("<")
            media_types = sorted(data.keys() - {"text/plain"} if is_repr else data)
            if WIDGET_MEDIA_TYPE in data:
                reason = "a widget"
            elif media_types := [key for key in media_types if (index, key) not in compared]:
                reason = f"the output's {', '.join(media_types)} data"
            elif node.value.get("name") == "stderr":
                reason = "standard error"
            else:
                continue
            self.add_unchecked(node.line, reason, cell=cell_number)

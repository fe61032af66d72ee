"""Scripts, runners and commands, whose entire output is stored byte for byte in a golden file."""

import os

from geomcli.core.document import Document, Snapshot
from geomcli.core.edits import Edit, replace_text
from geomcli.core.model import Chapter, Program, StepResult
from geomcli.core.paths import make_relative, resolve_directory, resolve_links
from geomcli.core.source_text import SourceFile
from geomcli.worker.protocol import RunnerCall

EMPTY_OUTPUT = "The chapter prints nothing."


class Golden(Snapshot):
    def extract_actual(self, result: StepResult) -> str:
        return result.stdout

    def render_changes(self, actual: str, result: StepResult) -> list[Edit]:
        return [replace_text(self.file, actual)]

    def get_review_reason(self, actual: str, result: StepResult) -> str:
        return EMPTY_OUTPUT if self.expected and not actual else ""

    @property
    def has_content(self) -> bool:
        return bool(self.expected)


def build_document(program: Program, file: SourceFile) -> Document:
    return Document(program, (Golden(file, 0, 1, file.text),))


def read_script(chapter: Chapter, file: SourceFile) -> Document:
    path = make_relative(chapter.source, resolve_directory(chapter.cwd))
    argv = (f"./{path}" if path.startswith("-") else path, *chapter.args)
    if chapter.interpreter:
        return build_document(Program("command", (*chapter.interpreter, *argv)), file)
    directory = os.path.dirname(resolve_links(chapter.source))
    return build_document(Program("python", argv, "script", (directory,), file=chapter.source), file)


def read_runner(chapter: Chapter, file: SourceFile) -> Document:
    call = RunnerCall(chapter.name, chapter.source, chapter.params)
    code = (f"import {chapter.source.partition(':')[0]}",)
    return build_document(
        Program("python", (chapter.name,), "runner", (chapter.root,), call=call, code=code), file
    )


def read_command(chapter: Chapter, file: SourceFile) -> Document:
    return build_document(Program("command", (chapter.source, *chapter.args)), file)

"""What a chapter's run depends on, besides the files that every chapter depends on."""

import os
import re
import sys
from collections.abc import Iterator
from itertools import filterfalse
from typing import NamedTuple

from geomcli.core.digests import compute_digest, compute_value_digest
from geomcli.core.document import Document
from geomcli.core.lock import Lock
from geomcli.core.model import Chapter, Program
from geomcli.core.paths import is_within, join_path, make_relative
from geomcli.core.patterns import expand_patterns
from geomcli.core.source_text import decode
from geomcli.formats import FORMATS
from geomcli.pipeline.cache.book_files import VOLATILE_VARIABLE, BookFiles
from geomcli.pipeline.context import RunContext
from geomcli.storage.run_logs import OpenLog
from geomcli.storage.state import read_if_exists
from geomcli.worker.protocol import WORKSPACE_VARIABLE

WORD = re.compile(r"[\w.+-]+")
OUTSIDE_PATH = re.compile(
    r"""(["'])((?:[A-Za-z]:|\.\.|~)?[/\\][^"'\n\0]{1,300})\1|(?<![^\s=<])((?:\.\.|~)?/[\w./+-]+)"""
)
SYSTEM_DIRECTORIES = "/proc/", "/sys/", "/dev/"


class ChapterInputs(NamedTuple):
    paths: frozenset[str]  # files, and directories whose names count
    variable_names: tuple[str, ...]
    starts_process: bool  # It depends on every file of the book, since that process has no open log.
    outside_directories: tuple[str, ...]  # named in its code; all their files count


def compute_cache_key(
    context: RunContext, chapter: Chapter, document: Document, lock: Lock, files: BookFiles
) -> str:
    """Hash what is known before the chapter runs. Its stored text is compared with the cached run instead."""
    program = document.program
    if not FORMATS[chapter.kind].exposes_line_numbers:  # Prose may then move the code.
        program = program._replace(steps=tuple(step._replace(line=0, cell=0) for step in program.steps))
    settings = chapter._replace(title="", text=(), named_texts=(), sources=(), not_quotations=(), varies=())
    environment = context.executors.launcher.build_environment(chapter.python, {})
    declared_paths = expand_patterns(chapter.root, chapter.declared_patterns)
    lock_keys = (make_relative(path, chapter.root) for path in (chapter.expected_path, *declared_paths))
    return compute_value_digest(
        [
            sys.version,
            context.settings.has_fresh_option,
            settings,
            [pattern.pattern for pattern in chapter.varies],
            program,
            sorted(
                item
                for item in environment.items()
                if not VOLATILE_VARIABLE.fullmatch(item[0]) and item[0] != WORKSPACE_VARIABLE
            ),
            [compute_digest(figure.expected) for figure in document.figures],
            [lock.figures.get(key) for key in lock_keys],
            list(map(files.states.get_digest, declared_paths)),
            files.data_digest,
        ]
    )


def hash_indirect_inputs(inputs: ChapterInputs, files: BookFiles) -> str:
    return compute_value_digest(
        [
            list(map(os.environ.get, inputs.variable_names)),
            inputs.starts_process and (files.source_digest, files.git_references),
            list(map(files.hash_outside_directory, inputs.outside_directories)),
        ]
    )


def collect_inputs(
    context: RunContext, chapter: Chapter, program: Program, log: OpenLog, files: BookFiles
) -> ChapterInputs:
    workspace = context.workspace
    paths = {*log.read_paths, *(chapter.source_paths if not program.steps else ())}
    code = "\n".join(list_code(chapter, program, paths & set(files.modules)))
    named_paths = set(list_named_outside_paths(chapter, code))
    paths |= named_paths | set(filterfalse(os.path.isdir, log.stat_paths))
    paths |= log.directories - {chapter.root, *files.entries}  # The book's own names always count.
    paths = {
        path
        for path in paths
        if not is_within(path, workspace.directory)
        and not os.path.join(path, "").startswith(SYSTEM_DIRECTORIES)
    }
    starts_process = bool(log.programs) or not program.is_python_only
    words = set(WORD.findall(" ".join([code, *log.programs])))
    # The log has no entry for a file's size, or for what native code reads.
    paths |= {path for word in words for path in files.documents_by_name.get(word, ())}
    variable_names = set(VOLATILE_VARIABLE.findall(code))
    if starts_process:
        search_path = context.executors.launcher.build_environment(chapter.python, chapter.env)["PATH"]
        paths |= {
            *list_programs(search_path, words),
            *filter(os.path.isabs, [*log.programs, *program.argv[:1]]),
        } - {chapter.source if program.steps else ""}
        variable_names |= files.variable_names
    directories = tuple(sorted(filter(os.path.isdir, named_paths & paths)))
    return ChapterInputs(frozenset(paths), tuple(sorted(variable_names - {"_"})), starts_process, directories)


def list_code(chapter: Chapter, program: Program, module_paths: set[str]) -> Iterator[str]:
    yield from (
        *program.argv[1:],
        *chapter.interpreter,
        chapter.shell_setup,
        *(s.source for s in program.steps),
    )
    yield "" if program.steps else program.argv[0]
    for path in {*module_paths, *(() if program.steps else chapter.source_paths)}:
        yield decode(read_if_exists(path) or b"")


def list_named_outside_paths(chapter: Chapter, code: str) -> Iterator[str]:
    """Yield the paths outside the book among the literals of `code`, which it may use without opening."""
    for _, quoted, unquoted in OUTSIDE_PATH.findall(code):
        path = join_path(chapter.cwd, os.path.expanduser(quoted or unquoted))
        # Looking up a UNC path would use the network.
        if not (is_within(os.path.join(path, ""), chapter.root) or path.startswith("\\\\")):
            yield path


def list_programs(search_path: str, words: set[str]) -> Iterator[str]:
    """Yield each directory of `search_path`, and its programs that `words` names."""
    for directory in filter(os.path.isabs, search_path.split(os.pathsep)):
        yield directory
        names = os.listdir(directory) if os.access(directory, os.R_OK) and os.path.isdir(directory) else []
        yield from (os.path.join(directory, name) for name in names if name in words or name == "bash")

"""Loads chapters.toml into a `Book`."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache

from geomcli.config import schema
from geomcli.config.dependencies import resolve_after
from geomcli.config.discovery import is_packaged_book
from geomcli.config.interpreter import find_default_python, find_python
from geomcli.config.ownership import validate_ownership
from geomcli.config.paths import (
    compile_exclusions,
    expand_template,
    explain_missing_path,
    find_files,
    list_source_paths,
)
from geomcli.config.schema import Table
from geomcli.core import limits
from geomcli.core.errors import FileError, UsageError
from geomcli.core.file_names import GOLDEN_DIRECTORY
from geomcli.core.model import Book, Chapter
from geomcli.core.paths import format_path, join_path, make_relative
from geomcli.core.source_text import normalize_nfc, read_text
from geomcli.core.toml import parse_toml
from geomcli.formats import FORMATS
lazy from geomcli.config.declared_files import resolve_declared_files

DEFAULT_PROMPT = r"\$(?: |$)"

type TextPaths = tuple[tuple[str, ...], tuple[str, ...]]  # all paths, and those listed without a wildcard


def load_book(config: str, python: str | None = None) -> Book:
    """Parse and validate the file `config`. `python` overrides the interpreter of every chapter."""
    config = os.path.abspath(config)
    root = os.path.realpath(os.path.dirname(config))
    try:
        document = parse_toml(config, read_text(config, limits.MAX_CONFIG_BYTES))
        schema.validate_keys(document, schema.TOP_KEYS, "")
        defaults = document.get("book", {})
        schema.validate_keys(defaults, schema.BOOK_KEYS, "book.")
        tables = document.get("chapters", {})
        if not tables:
            raise UsageError(
                'has no chapter. Add a table such as [chapters.intro], with script = "intro.py".'
            )
        loader = ChapterLoader(root, defaults, python)
        chapters = [chapter for name in tables for chapter in loader.load_table(name, tables[name])]
        links = loader.resolve_patterns(defaults.get("links", ()), {}, "book.links")
        book = Book(root, config, tuple(resolve_after(chapters)), links)
        validate_ownership(book)
        if any(chapter.declared_patterns for chapter in book.chapters):
            book = resolve_declared_files(book)
    except UsageError as error:
        reason = error.reason if isinstance(error, FileError) else error
        raise UsageError(f"{format_path(config)}: {reason}") from None
    return book


class ChapterLoader:
    def __init__(self, root: str, defaults: Table, python: str | None) -> None:
        self.root = root
        self.defaults = defaults
        self.python = python
        self.find_default_python = cache(lambda: find_default_python(root))
        # Chapters that list the same files share one tuple, so memory is linear in the book's size.
        self.texts_by_patterns: dict[tuple[str, ...], TextPaths] = {}

    def load_table(self, table_name: str, table: Table) -> Iterator[Chapter]:
        kind = schema.validate_chapter_table(table_name, table)
        chapter_format, key_path = FORMATS[kind], f"chapters.{table_name}"
        settings = self.defaults | table
        python = self.python or self.select_python(table, key_path)
        varies = (*compile_varies(self.defaults, "book"), *compile_varies(table, key_path))
        replace = (*parse_replacements(table, key_path), *parse_replacements(self.defaults, "book"))
        # With `stderr`, the two streams interleave in order only if both are unbuffered.
        env = {"PYTHONUNBUFFERED": "1"} if table.get("stderr") else {}
        env |= self.defaults.get("env", {}) | table.get("env", {})
        source_patterns = [*self.defaults.get("sources", ()), *table.get("sources", ())]
        if source_patterns and is_packaged_book(self.root):
            source_patterns = []
        sources = self.list_sources(normalize_nfc(table_name), kind, table[kind], f"{key_path}.{kind}")
        for name, source in self.exclude_sources(
            sources, kind, table.get("exclude", ()), f"{key_path}.exclude"
        ):
            validate_chapter_name(name, key_path)
            validate_suffix(source, kind, key_path)
            fields = {"name": name}
            if chapter_format.is_file:
                fields |= {
                    "dir": os.path.dirname(source),
                    "stem": os.path.splitext(os.path.basename(source))[0],
                }
            golden = expand_template(
                table.get("golden", GOLDEN_DIRECTORY + "/{name}.txt"), fields, f"{key_path}.golden"
            )
            text, named_texts = self.list_texts(table.get("text", ()), fields, f"{key_path}.text")
            every_number = settings.get("every_number", False)
            if every_number and chapter_format.has_prose and not text:
                text = (source,)
            default_cwd = fields["dir"] if chapter_format.runs_in_source_directory else self.root
            cwd = self.select_cwd(table, fields, key_path) or default_cwd
            args = (*table.get("command", ())[1:], *table.get("args", ()))
            yield Chapter(
                name=name,
                title=table.get("title", ""),
                kind=kind,
                source=source,
                source_paths=list_source_paths(self.root, cwd, kind, source, args),
                root=self.root,
                cwd=cwd,
                python=python,
                env=env,
                timeout=settings.get("timeout", limits.DEFAULT_TIMEOUT_SECONDS),
                expected_path=join_path(self.root, golden) if chapter_format.has_golden else source,
                interpreter=tuple(table.get("interpreter", ())),
                args=args,
                params=table.get("params", {}),
                setup=settings.get("setup", ""),
                cells=settings.get("cells", ""),
                flags=(*self.defaults.get("flags", ()), *table.get("flags", ())),
                output_comments=tuple(settings.get("output_comments", ["#>"])),
                runs_shell=settings.get("shell", False),
                prompt=settings.get("prompt", DEFAULT_PROMPT),
                shell_setup=settings.get("shell_setup", ""),
                sources=self.list_texts(source_patterns, fields, f"{key_path}.sources")[0],
                varies=varies,
                replace=replace,
                merges_stderr=table.get("stderr", False),
                status=table.get("status", 0),
                text=text,
                named_texts=named_texts,
                not_quotations=(*self.defaults.get("not_quotations", ()), *table.get("not_quotations", ())),
                every_number=every_number,
                writes=self.resolve_patterns(table.get("writes", ()), fields, f"{key_path}.writes"),
                figures=self.resolve_patterns(table.get("figures", ()), fields, f"{key_path}.figures"),
                compares_figures=settings.get("compare_figures", True),
                after=tuple(table.get("after", ())),
            )

    def select_python(self, table: Table, key_path: str) -> str:
        for settings, table_path in (table, key_path), (self.defaults, "book"):
            if "python" in settings:
                return find_python(self.root, settings["python"], f"{table_path}.python")
        return self.find_default_python()

    def select_cwd(self, table: Table, fields: dict[str, str], key_path: str) -> str | None:
        if "cwd" in table:
            template, key_path = table["cwd"], f"{key_path}.cwd"
        elif "cwd" in self.defaults:
            # For a runner or a command, {dir} is the book's directory.
            template, key_path, fields = self.defaults["cwd"], "book.cwd", {"dir": self.root} | fields
        else:
            return None
        cwd = join_path(self.root, expand_template(template, fields, key_path))
        if not os.path.isdir(cwd):
            reason = explain_missing_path(self.root, make_relative(cwd, self.root))
            raise UsageError(f"{key_path}: must be a directory. {reason}")
        return cwd

    def list_texts(self, patterns: list[str], fields: dict[str, str], key_path: str) -> TextPaths:
        expanded = tuple(
            expand_template(pattern, fields, key_path, self.root) if "{" in pattern else pattern
            for pattern in patterns
        )
        if expanded not in self.texts_by_patterns:
            matches = [find_files(self.root, pattern, key_path) for pattern in expanded]
            named = tuple(paths[0] for base, paths in matches if base is None)
            self.texts_by_patterns[expanded] = (
                tuple(dict.fromkeys(path for _, paths in matches for path in paths)),
                named,
            )
        return self.texts_by_patterns[expanded]

    def resolve_patterns(self, patterns: list[str], fields: dict[str, str], key_path: str) -> tuple[str, ...]:
        paths = (
            join_path(self.root, expand_template(pattern, fields, key_path, self.root))
            for pattern in patterns
        )
        return tuple(make_relative(path, self.root) for path in paths)

    def list_sources(
        self, name: str, kind: str, value: str | list[str], key_path: str
    ) -> list[tuple[str, str]]:
        """Return the name and source of each chapter that one table defines."""
        if isinstance(value, list):
            return [(name, value[0])]
        if not FORMATS[kind].is_file:
            return [(name, value)]
        base, paths = find_files(self.root, value, key_path)
        if base is None:
            return [(name, paths[0])]
        relative_stems = (os.path.splitext(path.removeprefix(base).lstrip(os.sep))[0] for path in paths)
        return [
            (f"{name}/{normalize_nfc(part).replace(os.sep, '/')}", path)
            for part, path in zip(relative_stems, paths, strict=True)
        ]

    def exclude_sources(
        self, sources: list[tuple[str, str]], kind: str, patterns: Sequence[str], key_path: str
    ) -> list[tuple[str, str]]:
        if not patterns:
            return sources
        if not FORMATS[kind].is_file:
            raise UsageError(f"{key_path}: is for chapters that name files, not for {kind} ones.")
        is_excluded = compile_exclusions(self.root, patterns)
        remaining = [(name, path) for name, path in sources if not is_excluded(path)]
        if not remaining:
            raise UsageError(f"{key_path}: excludes every file of the chapter.")
        return remaining


def is_valid_chapter_name(name: str) -> bool:
    has_invalid_part = any(part.strip() in ("", ".", "..") for part in name.replace("\\", "/").split("/"))
    has_control_character = any(char < " " for char in name)
    return not (name.startswith("-") or has_invalid_part or has_control_character)


def validate_chapter_name(name: str, key_path: str) -> None:
    if not is_valid_chapter_name(name):
        raise UsageError(
            f"{key_path}: invalid chapter name {name!r}: expected a relative path without a leading '-'."
        )


def validate_suffix(source: str, kind: str, key_path: str) -> None:
    suffix = os.path.splitext(source)[1].lower()
    if suffix in FORMATS[kind].rejected_suffixes.split():
        expected_kind = next(
            other for other, chapter_format in FORMATS.items() if suffix in chapter_format.suffixes.split()
        )
        raise UsageError(f"{key_path}.{kind}: {os.path.basename(source)} belongs under `{expected_kind}`.")


def compile_varies(table: Table, key_path: str) -> Iterator[re.Pattern[str]]:
    for pattern in table.get("varies", ()):
        try:
            yield re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise UsageError(
                f"{key_path}.varies: '{pattern:.60}' is not a valid regular expression: {error}."
            ) from None


def parse_replacements(table: Table, key_path: str) -> Iterator[tuple[str, str]]:
    for pattern, replacement in table.get("replace", ()):
        try:
            re.sub(pattern, replacement, "")
        except (re.error, IndexError, OverflowError, RecursionError) as error:
            raise UsageError(
                f"{key_path}.replace: invalid rule ['{pattern:.60}', '{replacement:.60}']: {error}."
            ) from None
        yield pattern, replacement

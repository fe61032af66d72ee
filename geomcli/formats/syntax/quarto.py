"""Quarto's execution options, from a project, a directory, a file's front matter and a cell."""

import os
import re
from collections.abc import Container, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

lazy import yaml

from geomcli.core import limits
from geomcli.core.errors import FileError
from geomcli.core.model import Chapter
from geomcli.core.source_text import read_file
from geomcli.formats.marks import CODE_MARK
from geomcli.formats.syntax.block import QUOTED_STRING, Block

OPTION_NAMES = "eval", "error"
OPTION_KEYWORD = re.compile(r"\b(?:eval|error|execute|engine|profile|metadata-files?)\b")
FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\r?\n(?!\s*\n)(.*?\n)(?:---|\.\.\.)[ \t]*\r?$", re.DOTALL | re.MULTILINE
)
LATER_METADATA = re.compile(
    r"^(?:[ \t]*|#.*)\r?\n---[ \t]*\r?\n(?!\s*\n)((?:.*\n)+?)(?:---|\.\.\.)[ \t]*\r?$", re.MULTILINE
)
OPTION_LINE = re.compile(r"#\s*\| ?(.*)")
KNITR_OPTIONS = re.compile(r"\s*[\w.-]+\s*=")
KNITR_ASSIGNMENT = re.compile(r"(?<![\w.-])(eval|error)\s*=\s*([^\s,}]*)", re.IGNORECASE)
INLINE_CODE = re.compile(r"(?<!`)`\{(?:python|r|julia)\}[ \t][^`]")
INCLUDE_SHORTCODE = re.compile(r"(?<!\{)\{\{<\s*(include|embed)\s")

# `eval`, `error` and `enabled`. A value that is not literally true, such as an R expression, is False.
Options = dict[str, bool]
Metadata = dict[str, Any]


def is_disabled(options: Options) -> bool:
    return not (options.get("eval", True) and options.get("enabled", True))


def get_skip_reason(block: Block, options: Options) -> str:
    """Return the mark or option that disables `block`, as the end of a sentence, or ""."""
    if block.has_mark("skip"):
        return "marked `skip`"
    name = "eval" if options.get("enabled", True) else "enabled"
    return f"disabled by Quarto's `{name}: false`" if is_disabled(options) else ""


def describe_inline_construct(line: str) -> str:
    """Return what Quarto would run or insert at a line of prose, or ""."""
    if match := INCLUDE_SHORTCODE.search(line):
        return f"Quarto's `{match[1]}` shortcode, whose file is not run"
    return "Quarto's inline code, which is not run" if INLINE_CODE.search(line) else ""


def load_yaml(path: str, line: int, text: str) -> Metadata:
    if not OPTION_KEYWORD.search(text):
        return {}

    class Loader(yaml.SafeLoader):
        """Loads a value with an unknown tag, such as `!expr`, as the tag's name."""

    Loader.add_multi_constructor("!", lambda loader, suffix, node: suffix)
    try:
        loaded = yaml.load(text, Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        problem = getattr(error, "problem", None) or error
        raise FileError(
            path, f"has options that are not plain YAML, so nothing ran: {problem}", line
        ) from None
    return loaded if isinstance(loaded, dict) else {}


def load_metadata_file(path: str) -> Metadata:
    return load_yaml(path, 1, read_file(path, limits.MAX_CONFIG_BYTES).text or "")


def get_table(table: Metadata, key: str) -> Metadata:
    value = table.get(key)
    return value if isinstance(value, dict) else {}


def get_list(table: Metadata, key: str) -> list[Any]:
    value = table.get(key) or []
    return value if isinstance(value, list) else [value]


def extract_options(table: Metadata) -> Options:
    execute = get_table(table, "execute")
    merged = table | execute | get_table(get_table(table, "knitr"), "opts_chunk")
    options = {name: merged[name] is True for name in OPTION_NAMES if name in merged}
    if isinstance(enabled := execute.get("enabled", table.get("execute")), bool):
        options["enabled"] = enabled
    return options | {"enabled": False} if table.get("engine") == "markdown" else options


def read_metadata_options(path: str, metadata: Metadata) -> Options:
    """Return the options of one file and of its `metadata-files`. Where those conflict, False wins."""
    names = get_list(metadata, "metadata-file") + get_list(metadata, "metadata-files")
    included = [load_metadata_file(os.path.join(os.path.dirname(path), str(name))) for name in names]
    merged: Options = {}
    for table in metadata, *included:
        # Quarto renders the first format unless it is told another.
        formats = get_table(table, "format")
        options = extract_options(table) | extract_options(get_table(formats, next(iter(formats), "")))
        merged |= {name: value and merged.get(name, True) for name, value in options.items()}
    return merged


def find_yaml_files(directory: Path, stem: str, suffix: str = "") -> list[str]:
    paths = (os.path.join(directory, f"{stem}.{extension}{suffix}") for extension in ("yml", "yaml"))
    return list(filter(os.path.isfile, paths))


def list_active_profiles(chapter: Chapter, settings: Metadata) -> list[str]:
    """Return the profile names, with the highest priority first. `settings` is the project's `profile`."""
    selected = chapter.env.get("QUARTO_PROFILE", os.environ.get("QUARTO_PROFILE", ""))
    profiles = selected.replace(",", " ").split() or get_list(settings, "default")
    groups = get_list(settings, "group")
    for group in groups if all(isinstance(group, list) for group in groups) else [groups]:
        if not any(name in profiles for name in group):
            profiles = profiles + group[:1]
    return list(map(str, profiles))


def list_metadata_paths(chapter: Chapter) -> Iterator[str]:
    """Yield the YAML files that apply to the chapter, with the lowest priority first."""
    directories = list(Path(chapter.source).parents)
    project = next((path for path in directories if find_yaml_files(path, "_quarto")), None)
    if project:
        config_path = find_yaml_files(project, "_quarto")[0]
        local_paths = find_yaml_files(project, "_quarto", ".local")
        config: Metadata = {}
        for path in config_path, *local_paths:
            config |= get_table(load_metadata_file(path), "profile")
        yield config_path
        for profile in reversed(list_active_profiles(chapter, config)):
            yield from find_yaml_files(project, f"_quarto-{profile}")
        yield from local_paths
    for directory in reversed(directories):
        if directory.is_relative_to(project or chapter.root):
            yield from find_yaml_files(directory, "_metadata")


def read_file_options(chapter: Chapter, text: str) -> Options:
    """Return the options of the project and of the front matter of `text`."""
    options: Options = {}
    for path in list_metadata_paths(chapter) if chapter.source.endswith(".qmd") else ():
        options |= read_metadata_options(path, load_metadata_file(path))
    if front_matter := FRONT_MATTER.match(text):
        options |= read_metadata_options(chapter.source, load_yaml(chapter.source, 1, front_matter[1]))
    return options


def read_later_options(path: str, lines: list[str], literal_lines: Container[int]) -> Options:
    """Return the options that YAML blocks below the front matter turn off. Their precedence is uncertain."""
    text = "".join(["\n" if number in literal_lines else line for number, line in enumerate(lines, 1)])
    options: Options = {}
    for match in LATER_METADATA.finditer(text):
        metadata = load_yaml(path, text.count("\n", 0, match.start(1)) + 1, match[1])
        options |= {name: False for name, value in read_metadata_options(path, metadata).items() if not value}
    return options


def parse_knitr_options(text: str) -> Options:
    assignments = KNITR_ASSIGNMENT.findall(QUOTED_STRING.sub('""', text))
    return {name.lower(): value.lower() in ("true", "t") for name, value in assignments}


def read_cell_options(path: str, block: Block) -> Options:
    """Return the file's options, overridden by the opening line and then by the leading `#|` lines."""
    lines = (line for line in block.texts if line.strip() and not CODE_MARK.match(line))
    text = "\n".join(match[1] for match in takewhile(bool, map(OPTION_LINE.match, lines)) if match)
    if KNITR_OPTIONS.match(text):
        return block.quarto_options | parse_knitr_options(f"{block.info}\n{text}")
    yaml_options = extract_options(load_yaml(path, block.line + 1, text))
    return block.quarto_options | parse_knitr_options(block.info) | yaml_options

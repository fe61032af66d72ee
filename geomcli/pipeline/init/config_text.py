"""Formats planned tables as chapters.toml."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from geomcli.core.toml import quote_toml
from geomcli.pipeline.init.tables import Table

MAX_LINE_LENGTH = 100
INDENT = "    "
PROPOSAL_COMMENTS = {
    "shell": "runs the shell transcripts, with your permissions",
    "sources": "checks the listings that name a file",
}


def format_config(tables: Sequence[Table]) -> str:
    return "\n".join("".join(f"{line}\n" for line in format_table(table)) for table in tables)


def format_table(table: Table) -> Iterator[str]:
    yield f"[chapters.{table.name if re.fullmatch('[A-Za-z0-9_-]+', table.name) else quote_toml(table.name)}]"
    for key, value in ({table.kind: table.pattern} | table.settings).items():
        yield f"{key} = {format_value(value)}"
    for key, value in table.proposals.items():
        yield f"# {key} = {format_value(value)}  # {PROPOSAL_COMMENTS[key]}"
    patterns_by_reason = defaultdict(list)
    for pattern, reason in table.excluded.items():
        patterns_by_reason[reason].append(pattern)
    if patterns_by_reason:
        yield "exclude = ["
        for reason, patterns in patterns_by_reason.items():
            yield from format_exclusions(reason, patterns)
        yield "]"


def format_value(value: str | bool | list[str]) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(quote_toml, value))}]"
    return quote_toml(value) if isinstance(value, str) else str(value).lower()


def format_exclusions(reason: str, patterns: Sequence[str]) -> list[str]:
    # A reason may quote a file, and a TOML comment allows no control character.
    comment = "# " + "".join(filter(str.isprintable, reason))
    lines: list[str] = []
    for item in (f"{quote_toml(pattern)}," for pattern in patterns):
        if lines and len(lines[-1]) + len(item) < MAX_LINE_LENGTH:
            lines[-1] += f" {item}"
        else:
            lines.append(INDENT + item)
    return [f"{lines[0]}  {comment}"] if len(lines) == 1 else [INDENT + comment, *lines]

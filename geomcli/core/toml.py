"""Parses and quotes TOML, with hints for common syntax errors."""

from typing import Any
lazy import json

import tomli

from geomcli.core.errors import FileError
from geomcli.core.source_text import BOM, require_utf8


def parse_toml(path: str, text: str) -> dict[str, Any]:
    text = require_utf8(path, text).removeprefix(BOM)
    try:
        return tomli.loads(text)
    except tomli.TOMLDecodeError as error:
        line = text.split("\n")[error.lineno - 1].strip()
        reason = f"is not valid TOML: {error}\n  {line:.200}{get_syntax_hint(line)}"
        raise FileError(path, reason, error.lineno) from None
    except RecursionError:
        raise FileError(path, "is nested too deeply.") from None
    except ValueError:
        raise FileError(path, "contains an integer with too many digits.") from None


def get_syntax_hint(line: str) -> str:
    if not line.replace("\t", " ").isprintable():
        return "\nTOML allows no lone CR, no-break space or other invisible character here."
    if line.startswith("[") and not (line.isascii() and " " not in line and "/" not in line):
        return '\nA name with characters outside A-Z, a-z, 0-9, - and _ needs quotes: [chapters."1장 서론"].'
    if "\\" in line:
        return "\nIn double quotes, \\ starts an escape. Use / as the path separator, or use single quotes."
    return ""


def quote_toml(text: str) -> str:
    """Return `text` as a TOML string, in single quotes if that avoids escapes."""
    if "\\" in text and "'" not in text and text.isprintable():
        return f"'{text}'"
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")  # TOML has JSON's escapes.

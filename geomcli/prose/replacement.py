"""Format a new output line with the spacing, escapes and minus signs of the quotation that it replaces."""

import re

from geomcli.prose.tokens import (
    LATEX_ESCAPE,
    LATEX_SPECIAL_CHARACTERS,
    TOKEN_PATTERN,
    LineValues,
    normalize_minus,
    parse_key,
)

# These could close the fence, listing or quotes that enclose a quotation.
BLOCK_DELIMITER = re.compile(r"```|~~~|\\end\{|^-{4,}$|-->")
INLINE_DELIMITER = re.compile(r"""[`"'|{}<>]""")


def format_replacement(
    quoted: str, old: str, new: str, is_in_latex_prose: bool, is_inline: bool
) -> str | None:
    """Return `new` formatted as `quoted` formats `old`, or None if that is ambiguous or unsafe."""
    old, new = old.strip(), new.strip()
    if not is_safe_replacement(old, new):
        return None
    if is_inline and INLINE_DELIMITER.findall(new) != INLINE_DELIMITER.findall(old):
        return None
    (old_template, _), (new_template, new_values) = parse_key(old), parse_key(new)
    if old_template == new_template and quoted != old:
        return replace_values(quoted, new_values, uses_unicode_minus="−" in quoted and "−" not in old)
    if "\n" in quoted:
        return None
    escaped = set(LATEX_ESCAPE.findall(quoted)) - set(LATEX_ESCAPE.findall(old))
    added = find_added_latex_specials(old, new)
    if added and is_in_latex_prose and not escaped:
        return None  # \texttt requires escapes, and \verb forbids them.
    return "".join(f"\\{char}" if escaped and char in escaped | added else char for char in new)


def find_added_latex_specials(old: str, new: str) -> set[str]:
    return {char for char in LATEX_SPECIAL_CHARACTERS if char in new and char not in old}


def is_safe_replacement(old: str, new: str) -> bool:
    """Return whether `new` adds no unprintable character and has the block delimiters of `old`."""
    adds_unprintable = any(char != "\t" and not char.isprintable() for char in set(new) - set(old))
    return not adds_unprintable and BLOCK_DELIMITER.findall(new) == BLOCK_DELIMITER.findall(old)


def replace_values(quoted: str, values: LineValues, uses_unicode_minus: bool) -> str | None:
    """Substitute `values` into `quoted`, or return None if it has a different number of values."""
    if sum(bool(value) for value, _ in TOKEN_PATTERN.findall(quoted)) != len(values):
        return None  # A quoted number has thousands separators.
    replacements = iter(values)

    def replace_token(token: re.Match[str]) -> str:
        if not token[1] or (value := next(replacements)) == normalize_minus(token[0]):
            return token[0]
        return value.replace("-", "−") if uses_unicode_minus else value

    return TOKEN_PATTERN.sub(replace_token, quoted)

"""Scans bash line by line, to find where a command ends and which simple commands it contains.

It does not validate: after a syntax error, which bash reports itself, the result is unspecified.
"""

import re
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

TOKEN = re.compile(
    r"""[ \t]+ | \\. | \$\(\( | \$[({['"$] | [<>]\( | \(\( | \([ \t]*\) | ;;&? | ;& | && | \|[|&]?
    | &>>? | \d*+(?:<<[<-]? | <[&>] | >[>&|] | [<>](?!\()) | [^ \t\n\\$<>();&|'"`]+ | .""",
    re.VERBOSE | re.DOTALL,
)
QUOTED_TOKEN = re.compile(r"""[^\\$()\[\]}'"`]+ | \\. | \$\(\( | \$[({$] | .""", re.VERBOSE | re.DOTALL)
LITERAL_TEXT = {
    "'": re.compile(r"[^']*+"),
    "$'": re.compile(r"(?:[^'\\]|\\.)*+", re.DOTALL),
    "`": re.compile(r"(?:[^`\\]|\\.)*+", re.DOTALL),
}
REDIRECTION = re.compile(r"&>>?|\d*+[<>][<>&|-]*")
ASSIGNMENT = re.compile(r"[^\W\d]\w*+(?:\[[^\]]*+\])?\+?=")
BACKTICK_ESCAPE = re.compile(r"\\([\\`$])")
CLOSING_QUOTES = {'"': '"', '$"': '"', "${": "}", "$[": "]", "[": "]", "(": ")"}
HERE_DOCUMENT = "<<"  # a pseudo-quote: like double quotes, but never closed
CLOSING_WORDS = {"if": "fi", "while": "done", "until": "done", "{": "}", "[[": "]]"}
# The states of a compound command in which a word is not a command.
LOOP_HEADER, CASE_HEADER, CASE_PATTERN, ARRAY = "for", "case", "pattern", "array"
PREFIX_WORDS = "then", "elif", "else", "do", "!", "time", "coproc"


class HereDocument(NamedTuple):
    delimiter: str
    strips_tabs: bool
    is_quoted: bool
    words: list[str]  # of its command
    lines: list[str]


@dataclass
class CommandList:
    """The state of the top level, or of one substitution."""

    compounds: list[str] = field(default_factory=list)  # the closing word or the state of each open one
    quotes: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)  # of the current simple command
    pieces: list[str] = field(default_factory=list)  # of the current word
    is_quoted: bool = False  # The current word cannot be a reserved word.
    redirection: str = ""  # the operator that precedes the current word
    needs_command: bool = False  # after `|`, `&&`, `||` or a function's name

    @property
    def compound(self) -> str:
        return self.compounds[-1] if self.compounds else ""


class Scanner:
    def __init__(self) -> None:
        # The words of each simple command, unquoted. A here-document is a last word.
        self.commands: list[list[str]] = []
        self.stack = [CommandList()]
        self.pending_documents: list[HereDocument] = []  # They start after the next newline token.
        self.here_documents: deque[HereDocument] = deque()
        self.backtick_pieces: list[str] = []
        self.nested_sources: list[tuple[str, list[str]]] = []  # unscanned code, and the quotes around it
        self.is_continued = False

    @property
    def state(self) -> CommandList:
        return self.stack[-1]

    @property
    def is_complete(self) -> bool:
        state = self.state
        is_nested = len(self.stack) > 1 or state.compounds or state.quotes or self.here_documents
        return not (is_nested or state.needs_command or self.is_continued)

    def scan_line(self, line: str) -> None:
        """Scan `line`, which has no line ending."""
        if self.here_documents:
            self.scan_here_document(line)
            return
        text, offset = line + "\n", 0
        self.is_continued = False
        while offset < len(text):
            scan = self.scan_quoted if self.state.quotes else self.scan_unquoted
            offset = scan(text, offset)

    def scan_here_document(self, line: str) -> None:
        document = self.here_documents[0]
        text = line.lstrip("\t") if document.strips_tabs else line
        if text != document.delimiter or self.is_continued:
            document.lines.append(text)
            backslash_count = len(line) - len(line.rstrip("\\"))
            self.is_continued = not document.is_quoted and backslash_count % 2 == 1
            return
        self.here_documents.popleft()
        document.words.append("\n".join(document.lines))
        if not document.is_quoted:
            self.nested_sources.append((document.words[-1], [HERE_DOCUMENT]))

    def scan_quoted(self, text: str, offset: int) -> int:
        """Consume one token inside quotes or an expansion, and return the next offset."""
        state, quote = self.state, self.state.quotes[-1]
        if quote in LITERAL_TEXT:
            return self.scan_literal(text, offset)
        token = match_token(QUOTED_TOKEN, text, offset)
        is_double_quoted = quote in ('"', '$"', HERE_DOCUMENT)
        if token == CLOSING_QUOTES.get(quote):
            state.quotes.pop()
        elif token in ("'", '"') and is_double_quoted:
            state.pieces.append(token)
        elif token == quote[-1] and token in "([":
            state.quotes.append(token)
        else:
            self.extend_word(token)
        return offset + len(token)

    def scan_literal(self, text: str, offset: int) -> int:
        state, quote = self.state, self.state.quotes[-1]
        content = match_token(LITERAL_TEXT[quote], text, offset)
        (self.backtick_pieces if quote == "`" else state.pieces).append(content)
        offset += len(content)
        if offset < len(text) and state.quotes.pop() == "`":
            self.nested_sources.append((BACKTICK_ESCAPE.sub(r"\1", "".join(self.backtick_pieces)), []))
            self.backtick_pieces.clear()
        return offset + 1

    def scan_unquoted(self, text: str, offset: int) -> int:
        """Consume one token outside quotes, and return the next offset."""
        state, token = self.state, match_token(TOKEN, text, offset)
        last_piece = state.pieces[-1] if state.pieces else ""
        if token[0] == "#" and not state.pieces:
            return len(text) - 1
        if token[0] == "(" and last_piece.endswith("=") and state.compound != "]]":
            self.stack.append(CommandList([ARRAY]))
            return offset + 1
        if token[0] == "(" and last_piece.endswith(tuple("?*+@!")) and state.words:  # an extended glob
            state.quotes.append("(")
            return offset + 1
        if token[0] in " \t":
            self.end_word()
        elif REDIRECTION.fullmatch(token):
            if state.pieces and token[0].isdigit():
                state.pieces.append(token.rstrip("<>&|-"))
            self.end_word()
            state.redirection = token.lstrip("0123456789")
            state.needs_command = False
        elif token[0] in "\n;&|()":
            self.end_word()
            self.scan_operator(token)
        else:
            self.extend_word(token)
        return offset + len(token)

    def extend_word(self, token: str) -> None:
        state = self.state
        if token == "\\\n":
            self.is_continued = True
            return
        piece = token
        if token in ("'", '"', "$'", '$"'):
            state.quotes.append(token)
            piece, state.is_quoted = "", True
        elif token[0] == "\\":
            piece, state.is_quoted = token[1:], True
        elif token in ("`", "${", "$["):
            state.quotes.append(token)
        elif token == "$((":
            state.quotes += "(", "("
        elif token in ("$(", "<(", ">("):
            self.stack.append(CommandList())
        state.pieces.append(piece)

    def end_word(self) -> None:
        state = self.state
        if not state.pieces:
            return
        word, is_quoted, redirection = "".join(state.pieces), state.is_quoted, state.redirection
        state.pieces, state.is_quoted, state.redirection, state.needs_command = [], False, "", False
        if redirection in ("<<", "<<-"):
            self.pending_documents.append(
                HereDocument(word, redirection == "<<-", is_quoted, state.words, [])
            )
        elif redirection in ("", "<<<") or state.compound == "]]":
            self.add_word(word, "" if is_quoted else word)

    def add_word(self, word: str, keyword: str) -> None:
        """`keyword` is `word`, or "" if that is quoted."""
        state = self.state
        compound, words = state.compound, state.words
        if compound == CASE_HEADER and keyword == "in" and words:
            state.compounds[-1], state.words = CASE_PATTERN, []
        elif compound == LOOP_HEADER and keyword in ("do", "{") and len(words) <= 1:
            state.compounds[-1], state.words = CLOSING_WORDS.get(keyword, "done"), []
        elif (compound, keyword) == ("]]", "]]") or (
            (compound, keyword) == (CASE_PATTERN, "esac") and not words
        ):
            state.compounds.pop()
            state.words = []
        elif words == ["function"]:
            state.words, state.needs_command = [], True
        elif words or compound in (LOOP_HEADER, CASE_HEADER, CASE_PATTERN, ARRAY, "]]"):
            words.append(word)
        elif keyword and keyword == compound:
            state.compounds.pop()
        elif keyword in CLOSING_WORDS:
            state.compounds.append(CLOSING_WORDS[keyword])
        elif keyword in ("for", "select", "case"):
            state.compounds.append(CASE_HEADER if keyword == "case" else LOOP_HEADER)
        elif keyword not in PREFIX_WORDS:
            words.append(word)
            self.commands.append(words)

    def scan_operator(self, token: str) -> None:
        state = self.state
        compound = state.compound
        state.redirection = ""
        if token == "\n":
            self.here_documents += self.pending_documents
            self.pending_documents.clear()
        if compound in ("]]", CASE_HEADER) or (compound == CASE_PATTERN and token != ")"):
            return
        state.words = []
        if token in ("|", "|&", "||", "&&"):
            state.needs_command = True
        elif token in (";;", ";;&", ";&") and compound == "esac":
            state.compounds[-1] = CASE_PATTERN
        elif token == ")":
            self.close_parenthesis()
        elif token[0] == "(":
            state.needs_command = token.endswith(")")  # as in `name()`
            if token == "((":
                state.quotes += "(", "("
            elif token == "(":
                state.compounds.append(")")

    def close_parenthesis(self) -> None:
        state = self.state
        if state.compound == CASE_PATTERN:
            state.compounds[-1] = "esac"
        elif state.compound == ")":
            state.compounds.pop()
        elif len(self.stack) > 1:
            self.stack.pop()


def match_token(pattern: re.Pattern[str], text: str, offset: int) -> str:
    match = pattern.match(text, offset)
    assert match
    return match[0]


def scan_source(source: str, quotes: list[str]) -> Scanner:
    scanner = Scanner()
    scanner.state.quotes += quotes
    for line in source.removesuffix("\n").split("\n"):
        scanner.scan_line(line)
    return scanner


def is_complete(source: str) -> bool:
    """Return whether an interactive bash would run `source` without prompting for another line."""
    return scan_source(source, []).is_complete


def list_simple_commands(source: str, quotes: list[str] | None = None, max_depth: int = 8) -> list[list[str]]:
    """Return the words of each command, without leading assignments, including those in substitutions."""
    scanner = scan_source(source, quotes or [])
    commands = []
    for words in scanner.commands:
        start = next((index for index, word in enumerate(words) if not ASSIGNMENT.match(word)), len(words))
        if start < len(words):
            commands.append(words[start:])
    for nested_source, nested_quotes in scanner.nested_sources if max_depth else ():
        commands += list_simple_commands(nested_source, nested_quotes, max_depth - 1)
    return commands

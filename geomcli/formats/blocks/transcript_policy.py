"""The commands that a transcript does not run. This prevents accidents, and is not a sandbox."""

import re
from collections.abc import Iterator, Sequence

from geomcli.formats.syntax.bash import list_simple_commands
from geomcli.worker.kernel_commands import INSTALL_COMMAND

PRIVILEGED = "changes the user"
INSTALLER = "installs or removes packages"
DOWNLOAD = "uses the network"
MAX_NESTING_DEPTH = 8  # of `bash -c` and `eval`
MAX_INSPECTED_WORDS = 24  # of one command, from its program
OPTIONS = r"(?: [-+]\S*+(?: [^-\s]\S*+)?){0,8}"  # each with an optional value
END = r"(?!\S)"
URL = r"(?:(?!file:)[\w.@+-]++:|\$(?!PWD|HOME))"  # or a variable, which may hold one
# Each pattern matches a command's words, joined by spaces.
RULES = (
    (re.compile(rf"(?:sudo|doas|su|pkexec){END}"), PRIVILEGED),
    (INSTALL_COMMAND, INSTALLER),
    (
        re.compile(
            r"(?:pip[\d.]*|pipx|pipenv|poetry|pdm|pixi|uv(?: pip| tool| python)?|pyenv"
            r"|(?:conda|mamba|micromamba)(?: env)?|npm|pnpm|yarn|bun|nvm|cargo|rustup|gem|bundle|composer"
            r"|go(?: mod)?|apt|apt-get|aptitude|dnf|yum|zypper|apk|snap|flatpak|brew|port|choco|winget)"
            rf"{OPTIONS} (?:i|ci|(?:un|re)?install|add|remove|purge|update|upgrade|sync|get|download"
            rf"|create|require|dlx){END}"
            rf"|(?:npx|pnpx|bunx|uvx|pipx run|uv tool run|pacman -[SRU]\w*|(?:dpkg|rpm) -[iUre]\w*){END}"
            r"|yarn$"
        ),
        INSTALLER,
    ),
    (
        re.compile(
            rf"(?:curl|wget|aria2c|ssh|ssh-copy-id|scp|sftp|ftp|telnet|gh){END}"
            rf"|(?:docker|podman|docker-compose){OPTIONS}(?: image| container| compose)?{OPTIONS}"
            rf" (?:pull|push|login|run|build|up){END}"
            rf"|git{OPTIONS} (?:fetch|pull|push)(?: -\S*+)* {URL}"  # A later `a:b` is a refspec.
            rf"|(?:git{OPTIONS} (?:clone|remote|ls-remote|submodule)|hg clone|svn|rsync)(?: \S++)*? {URL}"
        ),
        DOWNLOAD,
    ),
)
# Any argument of these may be a program.
WRAPPER = re.compile(
    r"(?:env|command(?! -[vV])|builtin|exec|time|nohup|nice|setsid|stdbuf|timeout|xargs|parallel|watch|-p"
    rf"|(?:uv|poetry|pipenv|pdm|pixi|conda) run){END}"
)
PYTHON = re.compile(r"(?:python|pypy|py)[\d.]*")
SHELLS = "bash", "sh", "zsh", "dash", "ksh", "eval"


def get_program_name(word: str) -> str:
    return word.rpartition("/")[2].removesuffix(".exe")


def format_command(words: Sequence[str], start: int) -> str:
    arguments = words[start + 1 : start + MAX_INSPECTED_WORDS]
    return " ".join([get_program_name(words[start]), *("_".join(word[:200].split()) for word in arguments)])


def list_program_indexes(words: Sequence[str]) -> Iterator[int]:
    """Yield the index of each word that may name a program or a Python module to run."""
    is_wrapped = bool(WRAPPER.match(format_command(words, 0)))
    options = ("-m",) if PYTHON.fullmatch(get_program_name(words[0])) else ("-exec", "-execdir")
    return (index for index in range(len(words)) if is_wrapped or not index or words[index - 1] in options)


def get_blocked_reason(source: str, depth: int = 0) -> str:
    """Return why `source` must not run, as the end of a sentence, or ""."""
    if depth > MAX_NESTING_DEPTH:
        return f"it nests more than {MAX_NESTING_DEPTH} shells"
    for words in list_simple_commands(source):
        for index in list_program_indexes(words):
            command, program = format_command(words, index), get_program_name(words[index])
            if reason := next((reason for pattern, reason in RULES if pattern.match(command)), ""):
                return f"`{program}` {reason}"
            if program in SHELLS:
                arguments = words[index + 1 :]
                code = " ".join(arguments) if program == "eval" else "\n".join(arguments)
                if reason := get_blocked_reason(code, depth + 1):
                    return reason
                break  # The other words are its arguments.
    return ""

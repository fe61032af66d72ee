"""Builds the script that runs a document's commands in one bash, and prints a marker after each.

A command stands at the top level of the script, because `eval` would change `set -x`, `set -e` and ERR traps.
An alias on the line before it restores `$?`. If its syntax is invalid, the alias instead makes it a
here-document, so that it cannot consume later commands, and reports the error through `eval`.
"""

from __future__ import annotations

from .protocol import SHELL_SETUP_STYLE, Step

# With `-i`, as at a prompt, messages have no line number and an expansion error does not end the shell.
BASH_OPTIONS = "--norc", "--noprofile", "--noediting", "-i"
# Descriptor 98 is the original standard input, and 99 the original standard error, which gets the markers.
PROLOGUE = r"""exec 98<&0 99>&2 </dev/null 2>&1
set +m +H +o history; unset HISTFILE CDPATH; BASH_ARGV0=bash; __geomcli_state=(0 bash 0)
"""
# A syntax error leaves the parser in a state that only another `eval` resets.
# `jobs` drops the finished jobs, as a prompt does.
# Each line discards its own trace. `\builtin` bypasses the document's aliases and functions.
COMMAND_TEMPLATE = r"""{{ {restore}; \builtin shopt -s expand_aliases
__geomcli_code="{{ \\builtin unalias __geomcli_start; $__geomcli_code; }} &>/dev/null"
\builtin eval {syntax_check} || {{ \builtin eval :; __geomcli_code={fallback}; }}
\builtin alias __geomcli_start="$__geomcli_code"; }} &>/dev/null
__geomcli_start
{source}

#{marker}
{{ __geomcli_state=("$?" "$_" "${{PIPESTATUS[@]}}"); \builtin printf '{marker} %d\n' "$__geomcli_state" >&99
{check}\builtin jobs; \builtin read -r -u 98 __geomcli_code || \builtin :; }} &>/dev/null
"""
# A function sets the status, because a subshell would take a job number.
# `&&` keeps a failure from triggering `set -e` and ERR traps.
RESTORE_STATUS = r"""__geomcli_code='\builtin : "${__geomcli_state[1]}"'
((!__geomcli_state)) || __geomcli_code='__geomcli_fail() {
\builtin unset -f __geomcli_fail; \builtin return "$__geomcli_state"
}; __geomcli_fail "${__geomcli_state[1]}" && \builtin :'"""
RESTORE_PIPE_STATUS = r"""\builtin printf -v __geomcli_code '|(\\builtin exit %d)' "${__geomcli_state[@]:2}"
__geomcli_code=${__geomcli_code#|}; ((!__geomcli_state)) || __geomcli_code+=' && \builtin :'"""
EXIT_ON_FAILURE = r"((!__geomcli_state)) || \builtin exit; "


def format_marker(token: bytes) -> str:
    return "geomcli-" + token.hex()


def quote_word(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"


def format_command(step: Step, marker: str) -> bytes:
    """Return the lines that run `step`, print `marker` and the exit status, and wait for a line of input."""
    source = step.source
    fallback = f"\\builtin unalias __geomcli_start; (\\builtin eval {quote_word(source)}) 98<<'#{marker}'"
    return COMMAND_TEMPLATE.format(
        restore=RESTORE_PIPE_STATUS if "PIPESTATUS" in source else RESTORE_STATUS,
        syntax_check=quote_word(f"if ((0)); then :\n{source}\n\nfi"),
        fallback=quote_word(fallback),
        source=source,
        marker=marker,
        check=EXIT_ON_FAILURE if step.style == SHELL_SETUP_STYLE else "",
    ).encode("utf-8", "surrogateescape")

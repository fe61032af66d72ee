"""Runs a document's commands in one bash: directly, or through the worker if it also has Python steps."""

import os
import re
from functools import cache
lazy import shutil

from geomcli.core.limits import MAX_STDERR_BYTES
from geomcli.core.model import Chapter, Program, RunResult, StepResult
from geomcli.executors.launcher import Launcher, describe_exit, get_limits
from geomcli.executors.python import PythonExecutor
from geomcli.executors.transcript import decode_output
from geomcli.worker.bash_script import BASH_OPTIONS, PROLOGUE, format_command, format_marker
from geomcli.worker.protocol import SHELL_SETUP_STYLE, ExceptionInfo, Step, StepEnd

FRESH_REASON = "it has shell commands"
MISSING_BASH = "cannot run shell commands: there is no `bash` on PATH. On Windows, install Git for Windows"
NOT_FOUND_STATUS = 127
NOT_FOUND_MESSAGE = re.compile(r"(?m)^bash: (.+): command not found$")
MISSING_FILE_MESSAGE = re.compile(r"([^\s:]+)'?: (?:command not found|not found|No such file or directory)")
# At a prompt, bash gives no location for a syntax error, and does not repeat the line.
EVAL_LOCATION = re.compile(r"(?m)^bash: eval: line \d+: (?:`.*'\n)?")


class ShellExecutor:
    def __init__(self, launcher: Launcher) -> None:
        self.launcher = launcher

    def execute(self, chapter: Chapter, program: Program, fresh_reason: str | None) -> RunResult:
        bash = find_bash(self.launcher.build_environment(chapter.python, chapter.env)["PATH"])
        if bash is None:
            return RunResult((StepResult(""),), "", MISSING_BASH, FRESH_REASON, has_start_failed=True)
        # The setup is a step even if it is empty, so that bash's start-up messages are discarded with it.
        index = [step.executor for step in program.steps].index("shell")
        setup = Step(chapter.shell_setup or ":", 0, SHELL_SETUP_STYLE, executor="shell")
        steps = *program.steps[:index], setup, *program.steps[index:]
        program = program._replace(steps=steps)
        if all(step.executor == "shell" for step in steps):
            run = self.run_commands(chapter, program, bash)
        else:
            shell_paths = os.fsencode(bash), os.fsencode(program.script_path)
            captured = PythonExecutor(self.launcher).run_fresh(chapter, program, shell_paths=shell_paths)
            run = self.launcher.parse_run(chapter, captured, FRESH_REASON)
        run = stop_at_failure(run, steps)
        results = [*map(check_command, steps, run.results[:-1], strict=False), run.results[-1]]
        if index < len(results) - 1:
            del results[index]
        return run._replace(results=tuple(results))

    def run_commands(self, chapter: Chapter, program: Program, bash: str) -> RunResult:
        marker = format_marker(self.launcher.token)
        with open(program.script_path, "wb") as script:
            script.writelines([PROLOGUE.encode(), *(format_command(step, marker) for step in program.steps)])
        limits = get_limits(chapter, program)._replace(merges_stderr=True)
        captured = self.launcher.run_process(chapter, [bash, *BASH_OPTIONS, program.script_path], limits)
        *parts, rest = re.split(rf"{marker} (\d+)\n", decode_output(captured.stdout))
        results = [
            create_result(text, StepEnd(exit_status=int(status)))
            for text, status in zip(parts[::2], parts[1::2], strict=True)
        ]
        status = captured.status or 0
        failure = captured.failure or describe_exit(min(status, 0), 0)
        if not failure and len(results) < len(program.steps):
            results.append(create_result(rest, StepEnd(exit_status=status, has_shell_exited=True)))
            rest = ""
        return RunResult(
            (*results, create_result(rest, StepEnd())), "", failure, FRESH_REASON, captured.has_start_failed
        )


@cache
def find_bash(search_path: str) -> str | None:
    path = shutil.which("bash", path=search_path)
    return path and os.path.abspath(path)


def create_result(text: str, end: StepEnd) -> StepResult:
    return StepResult(text, end, (text,) if text else ())


def stop_at_failure(run: RunResult, steps: tuple[Step, ...]) -> RunResult:
    """Leave the command unfinished at which the shell failed, so that the failure is reported at its line."""
    last_index = max(index for index, step in enumerate(steps) if step.executor == "shell")
    for index, (step, result) in enumerate(zip(steps, run.results, strict=False)):
        end, is_setup = result.end, step.style == SHELL_SETUP_STYLE
        if step.executor != "shell":
            continue
        if index == len(run.results) - 1:
            failure = run.failure and (f"`shell_setup` {run.failure}" if is_setup else run.failure)
        elif is_setup and (end.exit_status or end.has_shell_exited):
            failure = f"`shell_setup` exited with status {end.exit_status}"
        elif end.has_shell_exited and index < last_index:
            failure = (
                f"the command ended the shell with status {end.exit_status}, so later commands did not run"
            )
        else:
            continue
        output = result.stdout.rpartition("bash: no job control in this shell\n")[2][-MAX_STDERR_BYTES:]
        return run._replace(results=run.results[: index + 1], stderr=run.stderr + output, failure=failure)
    return run


def check_command(step: Step, result: StepResult) -> StepResult:
    """Format syntax errors as at a prompt, and report a program that was not found, even in a pipeline."""
    if step.executor != "shell":
        return result
    text, end = result.stdout, result.end
    if end.exit_status:
        text = EVAL_LOCATION.sub(lambda match: "" if match[0].endswith("\n") else "bash: ", text)
    match = NOT_FOUND_MESSAGE.search(text)
    if (match or end.exit_status == NOT_FOUND_STATUS) and not step.may_raise:
        match = match or MISSING_FILE_MESSAGE.search(text[-1000:])
        name = match[1] if match else step.source.strip().partition("\n")[0]
        message = f"the program `{name:.100}` was not found"
        exception = ExceptionInfo(
            "", "", message if match else f"`{name:.100}` exited with status 127 (not found)"
        )
        end = end._replace(exception=exception, line=step.line, traceback=text[-MAX_STDERR_BYTES:])
    return create_result(text, end)

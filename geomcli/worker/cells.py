"""Runs a document's steps in order, and sends a StepEnd after each."""

from __future__ import annotations
import __future__

import _ast
import builtins
import os
import sys

from .bash_session import BashSession
from .exceptions import (
    build_exception_info,
    format_text,
    format_traceback,
    get_skip_reason,
    strip_worker_frames,
)
from .protocol import PRELUDE_STYLES, SkipCondition, Step, StepEnd, Task
from .session_display import prepare_session_step
from .streams import RecordSender, StdoutRouter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

CO_COROUTINE = 0x80  # as in `inspect`
# Python reads the whole file for each traceback, so later exceptions are reported without one.
MAX_TRACEBACK_COUNT = 100


def run_cells(task: Task, namespace: dict[str, Any]) -> None:
    bash = BashSession(task)
    sender = RecordSender(task.token)
    stdout_router = StdoutRouter(has_doctests=any(map(is_doctest_step, task.steps)))
    runner = StepRunner(sys.argv[0], namespace)
    preludes = [step for step in task.steps if step.style in PRELUDE_STYLES]
    for step in preludes:
        sender.send(end := runner.run_step(step))
        if end.exception or end.skip_reason:
            return
    steps = task.steps[len(preludes) :]
    runner.initial_namespace = dict(runner.main_namespace)
    # As in Sphinx, conditions are evaluated before any of the document's code runs.
    conditions = dict.fromkeys(condition for step in steps for condition in step.skip_conditions)
    condition_reasons = {
        condition: evaluate_condition(condition, runner.main_namespace) for condition in conditions
    }
    has_docstrings = any(step.style == "module" for step in preludes)
    scope_reasons: dict[int, str] = {}
    for step in steps:
        reasons = [scope_reasons.get(step.scope), *map(condition_reasons.get, step.skip_conditions)]
        if reason := next(filter(None, reasons), ""):
            sender.send(StepEnd(skip_reason=reason, is_local_skip=True))
            continue
        stdout_router.set_doctest_mode(is_doctest_step(step))
        end = bash.run_command(step) if step.executor == "shell" else runner.run_step(step)
        sender.send(end._replace(is_local_skip=has_docstrings) if end.skip_reason else end)
        if end.skip_reason and not has_docstrings:
            break
        if end.exception and step.style == "testsetup":
            scope_reasons[step.scope] = "the group's `testsetup` raised an exception"
        elif end.skip_reason:
            scope_reasons[step.scope] = end.skip_reason
    bash.close()


def is_doctest_step(step: Step) -> bool:
    return step.style == "example" or step.is_sphinx


def evaluate_condition(condition: SkipCondition, namespace: dict[str, Any]) -> str:
    """Return the reason to skip, or "" if `condition.expression` is false."""
    try:
        return condition.reason if eval(condition.expression, dict(namespace)) else ""
    except Exception as error:
        return f"the condition raised {type(error).__name__}: {format_text(error)}"


class StepRunner:
    def __init__(self, path: str, namespace: dict[str, Any]) -> None:
        self.path = path
        self.namespace = self.main_namespace = namespace  # of scope 0
        self.initial_namespace = namespace  # Every other scope starts with a copy of it.
        self.scope = 0
        self.future_flags = 0
        self.event_loop: Any = None
        self.traceback_count = 0

    def run_step(self, step: Step) -> StepEnd:
        step = prepare_session_step(step)
        if step.scope != self.scope:
            self.enter_scope(step.scope)
        module_name = self.namespace.pop("__name__", None) if step.is_sphinx else None
        code_objects = None
        try:
            if step.style == "module":
                self.namespace = self.main_namespace = dict(vars(import_file(step.source, self.path)))
                return StepEnd()
            for code in (code_objects := self.compile_step(step)):
                self.future_flags |= code.co_flags & __future__.annotations.compiler_flag
                result = eval(code, self.namespace)
                if code.co_flags & CO_COROUTINE:
                    self.event_loop = self.event_loop or __import__("asyncio").new_event_loop()
                    self.event_loop.run_until_complete(result)
        except BaseException as error:
            return self.build_step_end(step, strip_worker_frames(error), is_compiled=code_objects is not None)
        finally:
            if module_name:
                self.namespace.setdefault("__name__", module_name)
        return StepEnd()

    def enter_scope(self, scope: int) -> None:
        self.scope = scope
        self.namespace = dict(self.initial_namespace) if scope else self.main_namespace
        has_future_import = type(self.namespace.get("annotations")).__module__ == "__future__"
        self.future_flags = __future__.annotations.compiler_flag if has_future_import else 0
        vars(builtins).pop("_", None)

    def compile_step(self, step: Step) -> list[CodeType]:
        flags = self.future_flags | (0 if is_doctest_step(step) else _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if step.style == "setup":
            return [compile(step.source, "<setup>", "exec", flags, True)]
        parts = [(step.source, "single" if step.style == "example" else "exec")]
        if step.style == "cell":
            parts = self.split_cell(step.source)
        code_objects = [compile(part, self.path, mode, flags, True) for part, mode in parts]
        return [shift_lines(code, step.line - 1) for code in code_objects]

    def split_cell(self, source: str) -> list[tuple[Any, str]]:
        """Return (AST, mode) pairs. As in a notebook, a final expression is displayed unless `;` follows."""
        tree = compile(source, self.path, "exec", self.future_flags | _ast.PyCF_ONLY_AST, True)
        if tree.body and isinstance(last := tree.body[-1], _ast.Expr):
            suffix = source.encode().splitlines()[(last.end_lineno or 0) - 1][last.end_col_offset :]
            if not suffix.lstrip().startswith(b";"):
                expression = _ast.Interactive([tree.body.pop()])
                return [(tree, "exec"), (expression, "single")]
        return [(tree, "exec")]

    def build_step_end(self, step: Step, error: BaseException, is_compiled: bool) -> StepEnd:
        # As in pytest, an example that shows a traceback is compared even if the exception is a skip.
        if (reason := get_skip_reason(error)) and not (is_doctest_step(step) and step.may_raise):
            return StepEnd(skip_reason=reason)
        exception = build_exception_info(error)  # Suggestions for keywords need the unshifted line number.
        if isinstance(error, SyntaxError) and not is_compiled and step.style not in PRELUDE_STYLES:
            shift_syntax_error(error, step)
        entry = error.__traceback__
        while entry and entry.tb_frame.f_code.co_filename != self.path:
            entry = entry.tb_next
        line = error.lineno if isinstance(error, SyntaxError) else None
        if entry:
            line = entry.tb_lineno
        traceback = ""
        if not step.may_raise and self.traceback_count < MAX_TRACEBACK_COUNT:
            self.traceback_count += 1
            traceback = format_traceback(error)
        return StepEnd(exception, line or step.line, traceback)


def import_file(name: str, path: str) -> object:
    """Import `path` as `name`, even if another module of that name is loaded or precedes it."""
    importer = sys.modules["_frozen_importlib"]
    if os.path.isfile(os.path.join(os.path.dirname(path), "__init__.py")):
        __import__(name)
    else:
        spec = sys.modules["_frozen_importlib_external"].spec_from_file_location(name, path)
        sys.modules[name] = importer.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def shift_lines(code: CodeType, offset: int) -> CodeType:
    """Add `offset` to the line numbers of `code`. Padding each cell's source would take quadratic time."""
    constants = [shift_lines(item, offset) if type(item) is type(code) else item for item in code.co_consts]
    return code.replace(co_firstlineno=code.co_firstlineno + offset, co_consts=tuple(constants))


def shift_syntax_error(error: SyntaxError, step: Step) -> None:
    if error.lineno:
        error.text = "".join(step.source.split("\n")[error.lineno - 1 : error.lineno])
        error.lineno += step.line - 1
        if sys.version_info >= (3, 10) and error.end_lineno:
            error.end_lineno += step.line - 1

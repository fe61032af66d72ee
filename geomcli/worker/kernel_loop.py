"""Runs cells inside an asyncio event loop, as a kernel does."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Coroutine
from typing import Any

from IPython.core.async_helpers import _asyncio_runner

# With this many frames below the loop, a cell reaches the recursion limit no later than in a kernel.
MIN_STACK_DEPTH = 10
IDLE_SECONDS = 0.005  # about the time that a kernel waits for nbclient's next request


def run_in_loop(coroutine: Coroutine[Any, Any, None]) -> None:
    if count_frames() < MIN_STACK_DEPTH:
        run_in_loop(coroutine)
        return
    loop = asyncio.SelectorEventLoop()  # The kernel uses this class on Windows too.
    asyncio.set_event_loop(loop)
    loop.run_until_complete(coroutine)
    loop.close()


def count_frames() -> int:
    frame, frame_count = sys._getframe(1), 1
    while frame.f_back:
        frame, frame_count = frame.f_back, frame_count + 1
    return frame_count


async def run_pending_tasks() -> None:
    await asyncio.sleep(IDLE_SECONDS if len(asyncio.all_tasks()) > 1 else 0)


async def execute_cell(shell: Any, source: str, is_silent: bool) -> Any:
    """Run `source`, and return IPython's `ExecutionResult`."""
    options = {"store_history": not is_silent, "silent": is_silent}
    transformed = transform_async_cell(shell, source)
    if transformed is None:
        return shell.run_cell(source, **options)
    result = None
    try:
        # A separate task, so the cell's changes to context variables end with it.
        result = await asyncio.ensure_future(
            shell.run_cell_async(source, transformed_cell=transformed, **options)
        )
    finally:
        shell.events.trigger("post_execute")
        if not is_silent:
            shell.events.trigger("post_run_cell", result)
    return result


def transform_async_cell(shell: Any, source: str) -> str | None:
    """Return `source` as plain Python if it must be awaited in the running loop, and otherwise None."""
    # The keyword check avoids a second transformation and compilation for most cells.
    if shell.loop_runner is not _asyncio_runner or not ("await" in source or "async" in source):
        return None
    try:
        transformed: str = shell.transform_cell(source)
    except Exception:
        return None  # `run_cell` reports the exception.
    return transformed if shell.should_run_async(source, transformed_cell=transformed) else None

"""Measure the wall-clock time and the process-tree memory of shell commands."""

import os
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

VENV_DIRECTORY = Path(__file__).resolve().parent.parent / ".venv-bench"
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("PYTHON", "VIRTUAL_ENV", "CONDA"))
}
ENVIRONMENT |= {
    "PATH": f"{VENV_DIRECTORY / 'bin'}{os.pathsep}{ENVIRONMENT['PATH']}",
    "OPENBLAS_NUM_THREADS": "1",
}
CASE_BUDGET_SECONDS = 8
MAX_ROUND_COUNT = 15
INITIAL_SAVE_COUNT = 10


class Command(NamedTuple):
    label: str
    directory: Path
    command_line: str
    expected_status: int = 0
    setup_command: str = ""  # Runs before each measurement, untimed.


class Measurement(NamedTuple):
    seconds: float
    memory_bytes: int


def measure_memory(pid: int) -> int:
    """Return the total PSS in bytes of `pid` and its descendants, which counts each shared page once."""
    total_bytes = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in root, *root.children(recursive=True):
            with suppress(OSError, IndexError), open(f"/proc/{process.pid}/smaps_rollup") as file:
                total_bytes += int(file.read().partition("Pss:")[2].split()[0]) * 1024
    return total_bytes


def run_command(command: Command, sample_memory: bool = False) -> Measurement:
    """Return the duration of `command` and its peak memory, which is 0 unless `sample_memory` is true."""
    options = {"cwd": command.directory, "env": ENVIRONMENT, "stdout": subprocess.DEVNULL, "shell": True}
    subprocess.run(command.setup_command, **options)
    peak_bytes = 0
    with open(command.directory.parent / "stderr.log", "w+b") as log:
        start_time = time.perf_counter()
        process = subprocess.Popen(f"exec {command.command_line}", stderr=log, **options)
        while sample_memory and process.poll() is None:
            peak_bytes = max(peak_bytes, measure_memory(process.pid))
            time.sleep(0.005)
        status, seconds = process.wait(), time.perf_counter() - start_time
        log.seek(0)
        if status != command.expected_status:
            sys.exit(
                f"`{command.command_line}` in {command.directory} exited with status {status},"
                f" expected {command.expected_status}:\n{log.read().decode()}"
            )
    return Measurement(seconds, peak_bytes)


def measure_commands(commands: list[Command], round_count: int | None = None) -> dict[str, Measurement]:
    """Return each label's median duration over interleaved rounds, and its peak memory.

    A warm-up round fills the caches, samples the memory and determines the default `round_count`.
    """
    warmups = [run_command(command, sample_memory=True) for command in commands]
    round_seconds = sum(warmup.seconds for warmup in warmups)
    round_count = round_count or max(1, min(MAX_ROUND_COUNT, int(CASE_BUDGET_SECONDS / round_seconds)))
    rounds = [[run_command(command).seconds for command in commands] for _ in range(round_count)]
    return {
        command.label: Measurement(statistics.median(durations), warmup.memory_bytes)
        for command, warmup, *durations in zip(commands, warmups, *rounds, strict=True)
    }


def measure_saves(script_path: Path, save_count: int) -> dict[str, Measurement]:
    """Measure the latency from saving `script_path` to its result in `watch`, and a plain `python` run."""
    source, directory = script_path.read_text(), script_path.parent
    measurements = {}
    with subprocess.Popen(
        ["geomcli", "watch"], cwd=directory, env=ENVIRONMENT, stdout=subprocess.PIPE
    ) as watch:

        def wait_for_line(prefix: bytes) -> None:
            if not any(line.startswith(prefix) for line in watch.stdout):
                sys.exit(f"`geomcli watch` exited before printing {prefix.decode()!r}.")

        def time_save(save_index: int) -> float:
            start_time = time.perf_counter()
            script_path.write_text(f"{source}# {save_index}\n")
            wait_for_line(b"1 chapter: 1 ok")
            seconds = time.perf_counter() - start_time
            wait_for_line(b"Watching")
            return seconds

        wait_for_line(b"Watching")
        for save_indices in range(INITIAL_SAVE_COUNT), range(INITIAL_SAVE_COUNT, save_count):
            seconds = statistics.median(map(time_save, save_indices))
            label = f"`watch`, {save_indices.stop:,} saves"
            measurements[label] = Measurement(seconds, measure_memory(watch.pid))
        watch.terminate()
    command_line = f"python {script_path.name}"
    command = Command(f"`{command_line}`", directory, command_line)
    peak_bytes = run_command(command, sample_memory=True).memory_bytes
    seconds = statistics.median(run_command(command).seconds for _ in range(5))
    return measurements | {command.label: Measurement(seconds, peak_bytes)}

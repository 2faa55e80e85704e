"""Runs the vendor's compiler on a lowered kernel, with limits and retries."""

import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tiler.frontends.dry_run.child import limit_command
from tiler.frontends.triton_file.outcome import read_outcome
from tiler.frontends.triton_file.records import Outcome

ATTEMPTS = 3
"""The compiler sometimes crashes on input that it takes the next time."""
MEMORY_BYTES = 8 << 30


def compile_plan(
    command: Sequence[str], mlir: str, seconds: int, stopping: threading.Event
) -> Outcome:
    """`command` is the compiler with its flags. Setting `stopping` ends it."""
    for _ in range(ATTEMPTS):
        with tempfile.TemporaryDirectory(prefix="tiler-") as scratch:
            folder = Path(scratch)
            (folder / "kernel.mlir").write_text(mlir, encoding="utf-8")
            status = _run(command, folder, seconds, stopping)
            if status is None:
                return describe_timeout(seconds)
            outcome = _read_folder(folder, status)
        if outcome.verdict != "unresolved":
            return outcome
    if status and status < 0:
        outcome = replace(outcome, reason=f"the compiler crashed ({signal.strsignal(-status)})")
    return replace(
        outcome,
        reason=f"{outcome.reason}, in each of {ATTEMPTS} tries",
    )


def describe_timeout(seconds: int) -> Outcome:
    return Outcome(
        "unresolved",
        reason=f"compiling took more than {seconds} s",
        fix="raise `seconds`. Long unrolled loops, and strides of 1 given as i32, are slow",
    )


def _run(
    command: Sequence[str], folder: Path, seconds: int, stopping: threading.Event
) -> int | None:
    """The exit status, or None if it had to be ended."""
    # The compiler starts its siblings by name.
    path = os.pathsep.join([os.path.dirname(command[0]), os.environ.get("PATH", os.defpath)])
    with open(folder / "log", "wb") as log:
        process = subprocess.Popen(
            limit_command([*command, "kernel.mlir", "-o", "built"], 16 * seconds, MEMORY_BYTES),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=folder,
            env={**os.environ, "PATH": path},
            start_new_session=True,
        )
    deadline = time.monotonic() + seconds
    try:
        while time.monotonic() < deadline and not stopping.is_set():
            with suppress(subprocess.TimeoutExpired):
                return process.wait(0.1)
        return None
    finally:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _read_folder(folder: Path, status: int) -> Outcome:
    log = (folder / "log").read_text(encoding="utf-8", errors="replace")
    built = any(file.stat().st_size for file in folder.glob("built*"))
    try:
        files = sorted(folder.glob("memory_info*.json"))
        records = [each for file in files for each in json.loads(file.read_bytes())["Record"]]
        return read_outcome(log, records, status == 0, built)
    except (ValueError, LookupError, TypeError):  # cut short by a crash, or of another version
        return read_outcome(log, [], status == 0, built)

"""What the benchmarks share. Every target is a ratio of two times taken in the same run."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

TILER = str(Path(sys.executable).with_name("tiler"))
IMPORT_NUMPY = (sys.executable, "-c", "import numpy")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    """The peak of the largest process."""
    cpu_seconds: float


def run(command: Sequence[str], folder: str | None = None) -> Cost:
    """One whole process. Exit status 1 is a result, such as a failed check."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        raise subprocess.CalledProcessError(process.returncode, command)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Cost(seconds, megabytes, usage.ru_utime + usage.ru_stime)


def race(
    commands: Mapping[str, Sequence[str]], rounds: int = 9, folder: str | None = None
) -> dict[str, Cost]:
    """Median time and peak memory. The commands take turns, so that noise hits them alike."""
    laps = [
        {name: run(command, folder) for name, command in commands.items()}
        for _ in range(rounds + 1)
    ]
    return {
        name: Cost(
            statistics.median(lap[name].seconds for lap in laps[1:]),
            max(lap[name].megabytes for lap in laps[1:]),
            statistics.median(lap[name].cpu_seconds for lap in laps[1:]),
        )
        for name in commands
    }


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def cpu_seconds(call: Callable[[], object]) -> float:
    start = time.thread_time()
    call()
    return time.thread_time() - start


class Targets:
    """Prints each figure beside its target, and remembers a miss."""

    def __init__(self) -> None:
        self.missed = False

    def at_most(self, what: str, value: float, most: float, unit: str = "×") -> None:
        self._report(what, value, unit, f"at most {most:g}", value <= most)

    def at_least(self, what: str, value: float, least: float, unit: str = "×") -> None:
        self._report(what, value, unit, f"at least {least:g}", value >= least)

    def _report(self, what: str, value: float, unit: str, target: str, met: bool) -> None:
        self.missed |= not met
        print(f"{what:<52}{value:8.2f} {unit:<3}{target}{'' if met else '  MISSED'}", flush=True)

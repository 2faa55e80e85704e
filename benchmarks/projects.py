"""How long a check of a project takes beside compiling it, and how it grows with the shapes.

    python benchmarks/projects.py [--cpu]

Compile time is what a first check takes beyond the same check run again. With --cpu, times are the
CPU time of all processes, which a busy machine disturbs less.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import TILER, Cost, Targets, run

PROJECT = Path(__file__).parents[2] / "shared/checks/projects/45-bf16-scratch-not-budgeted/good"
ROUNDS = 3
TENSORS = [f"--tensor={name}=T[rows]" for name in ("x", "other", "y")]
TEN_TIMES = [*TENSORS, f"--set=rows=1024:{1024 + 102 * 20_479}:102"]
"""40,960 shapes, of the same 1,024 to 2 million elements as the project's own 4,096."""


def copy_project(source: Path, folder: Path) -> list[str]:
    """A copy in a new place is compiled anew. Gives the command that checks it, unsampled."""
    shutil.copytree(source, folder, copy_function=shutil.copyfile)
    with open(folder / "op.yaml", "a", encoding="utf-8") as file:
        file.write("\nseconds: 3600\n")
    return [TILER, "check", str(folder)]


def main(source: Path, by_cpu: bool) -> int:
    def find_median(costs: list[Cost]) -> float:
        return statistics.median(cost.cpu_seconds if by_cpu else cost.seconds for cost in costs)

    first, again, more = [], [], []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TILER_CACHE"] = f"{scratch}/cache"
        check = copy_project(source, Path(scratch, "cold"))
        cold = run(check)
        subprocess.run([*check, *TEN_TIMES], check=True)  # a failing check would be quick
        for number in range(ROUNDS):
            check = copy_project(source, Path(scratch, str(number)))
            first.append(run(check))
            again.append(run(check))
            more.append(run([*check, *TEN_TIMES]))

    targets, cached = Targets(), find_median(again)
    print(f"4,096 shapes, compiled before: {cached:.1f} s; 40,960: {find_median(more):.1f} s")
    for what, costs in (("an empty cache", [cold]), ("the stand-ins built", first)):
        whole = find_median(costs)
        print(f"a first check, with {what}: {whole:.1f} s")
        targets.at_most("  over its compile time", whole / max(whole - cached, 1e-3), 3)
        targets.at_most("  its largest process", max(cost.megabytes for cost in costs), 500, "MB")
    targets.at_most("ten times the shapes, over the run", find_median(more) / cached, 10)
    return targets.missed


if __name__ == "__main__":
    if not PROJECT.is_dir():
        print("skipped: the reference data in ../shared is absent")
        sys.exit()
    sys.exit(main(PROJECT, "--cpu" in sys.argv))

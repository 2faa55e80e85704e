"""How long tuning a project takes beside compiling it, and how long a long trace takes to time.

    python benchmarks/project_tuning.py [--cpu]

With --cpu, times are the CPU time of all processes, which a busy machine disturbs less.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from projects import copy_project
from timing import IMPORT_NUMPY, TILER, Cost, Targets, race, run

PROJECT = Path(__file__).parents[2] / "shared/checks/projects/t1"
HUNDRED_VALUES = "--set=tileLength=256:25600:256"
MILLION_STEPS = "--set=rows=50000"
"""200,000 tiles of 256 elements, each with two copies and three vector instructions."""


def main(by_cpu: bool) -> int:
    def take(cost: Cost) -> float:
        return cost.cpu_seconds if by_cpu else cost.seconds

    targets = Targets()
    with tempfile.TemporaryDirectory() as scratch:
        run(copy_project(PROJECT, Path(scratch, "stand-ins")))
        check = copy_project(PROJECT, Path(scratch, "checked"))
        compiling = take(run(check)) - take(run(check))
        tuned = shutil.copytree(PROJECT, Path(scratch, "tuned"))
        tuning = take(run([TILER, "tune", str(tuned), HUNDRED_VALUES]))
        print(f"one compile, with the stand-ins built: {compiling:.1f} s; tuning: {tuning:.1f} s")
        targets.at_most("100 values of a host's local, over one compile", tuning / compiling, 5)

        explain = [TILER, "explain", str(tuned)]
        commands = {"short": [*explain, "--set=rows=1"], "long": [*explain, MILLION_STEPS]}
        short, long, numpy = race({**commands, "numpy": IMPORT_NUMPY}, rounds=3).values()
    print(f"explain: {take(short):.2f} s for one row, and {take(long):.2f} s for a million steps")
    targets.at_most("explaining a million steps, over import numpy", take(long) / take(numpy), 20)
    targets.at_most("  its largest process", long.megabytes, 500, "MB")
    return targets.missed


if __name__ == "__main__":
    if not PROJECT.is_dir():
        print("skipped: the reference data in ../shared is absent")
        sys.exit()
    sys.exit(main("--cpu" in sys.argv))

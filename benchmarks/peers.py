"""`plan` beside ZigZag on a 4096-cubed fp16 matmul.

    python benchmarks/peers.py [ZIGZAG_PYTHON]

`make bench` installs ZigZag into an environment of its own.
"""

import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

from timing import TILER, Targets, race, seconds

import tiler

HERE = Path(__file__).parent
ROUNDS = 3
SIDE = 4096


def main() -> int:
    python = sys.argv[1] if sys.argv[1:] else str(HERE.parent / ".venv-zigzag/bin/python")
    zigzag, targets = [python, str(HERE / "zigzag_matmul.py")], Targets()
    print(
        "The two do different work: ZigZag searches loop orders for its own 1,024-MAC array and\n"
        "writes reports; tiler searches tile sizes for a 910B. This compares waiting, not answers."
    )
    plan = partial(tiler.plan, "matmul", chip="910b", m=SIDE, n=SIDE, k=SIDE)
    first = seconds(plan)
    lines = subprocess.check_output([*zigzag, str(ROUNDS)], text=True).splitlines()
    theirs = statistics.median(float(line.split()[0]) for line in lines)
    ours = statistics.median(seconds(plan) for _ in range(9))
    print(f"in process: ZigZag {theirs:.2f} s, tiler {ours * 1e3:.1f} ms")
    print(f"  tiler's first call, which imports NumPy and reads the chip: {first * 1e3:.0f} ms")
    targets.at_least("in process, times faster", theirs / ours, 30)

    sizes = [word for name in "mnk" for word in (f"--{name}", str(SIDE))]
    commands = {"ZigZag": [*zigzag, "1"], "tiler": [TILER, "plan", "matmul", *sizes, "--chip=910b"]}
    costs = race(commands, ROUNDS)
    for name, cost in costs.items():
        print(f"whole process: {name} {cost.seconds:.2f} s, {cost.megabytes:.0f} MB")
    targets.at_least(
        "whole process, times faster", costs["ZigZag"].seconds / costs["tiler"].seconds, 12
    )
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())

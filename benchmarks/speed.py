"""How long `plan` takes, against `python -c "import numpy"`."""

import random
import statistics
import sys
from functools import partial
from typing import Any

from timing import IMPORT_NUMPY, TILER, Targets, race, seconds

import tiler
from tiler.inputs.operators import all_operators
from tiler.ir.operator import Operator

SHAPES = 25


def headline(seq: str) -> list[str]:
    return [TILER, "plan", "flash-attn", "--seq", seq, "--chip", "910b"]


def random_shape(operator: Operator, rng: random.Random) -> dict[str, Any]:
    """Each size that has no default, log-uniform from 16 to 32,768."""
    required = (size for size in operator.sizes if size.is_required)
    return {size.name: size.round_up(int(2 ** rng.uniform(4, 15))) for size in required}


def main() -> int:
    targets = Targets()
    costs = race({"numpy": IMPORT_NUMPY, "32k": headline("32768"), "1M": headline("1M")})
    unit, short, long = (cost.seconds for cost in costs.values())
    print(f"import numpy: {unit * 1e3:.0f} ms")
    targets.at_most("headline command, over import numpy", short / unit, 4)
    targets.at_most("headline command, peak memory", costs["32k"].megabytes, 150, "MB")
    targets.at_most("the same at a length of 1M, over the headline", long / short, 1.5)

    cases: list[tuple[str, dict[str, Any]]] = [(name, {}) for name in all_operators()]
    for name, flags in [*cases, ("flash-attn", {"causal": True})]:
        rng = random.Random(0)
        shapes = [random_shape(all_operators()[name], rng) for _ in range(SHAPES)]
        times = [seconds(partial(tiler.plan, name, chip="910b", **s, **flags)) for s in shapes]
        label = " ".join([name, *flags])
        targets.at_most(f"in process, {label}, median", statistics.median(times) / unit, 0.5)
        print(f"{f'  slowest of {SHAPES} shapes':<52}{max(times) / unit:8.2f} ×")
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())

"""How near a cold study comes to `plan`, and `plan` to the best in the wider space."""

import random
import sys
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from timing import Targets

from tiler.inputs.operators import all_operators
from tiler.inputs.request import Request
from tiler.ir.errors import InputError
from tiler.ir.problem import Problem
from tiler.search.solve import solve
from tiler.search.tuning.proposals import WideSpace
from tiler.search.tuning.settings import Settings
from tiler.search.tuning.study import tune

PROBLEMS = 36
MARKS = (10, 30, 100, 300)
CHIPS = ("910b", "950", "310p", "910b4")


def problem_of(seed: int) -> Problem:
    """Half are matmul or attention, and half any operator. Half have round sizes."""
    rng = random.Random(seed)
    names = list(all_operators()) if seed % 2 else ["matmul", "flash-attn"]
    operator = all_operators()[names[seed // 2 % len(names)]]
    while True:
        unit = rng.choice((1, 128))
        sizes = (size for size in operator.sizes if size.is_required)
        shape: dict[str, Any] = {
            s.name: s.round_up(-(-int(2 ** rng.uniform(4, 14)) // unit) * unit) for s in sizes
        }
        shape |= {flag.name: rng.random() < 0.25 for flag in operator.flags}
        try:
            return Request(operator).overridden(rng.choice(CHIPS), shape).problem()
        except InputError:
            continue


def compare(seed: int) -> tuple[list[float], list[float], float]:
    """The best at each mark over `plan`'s time, cold and at random; then `plan` over the best."""
    problem = problem_of(seed)
    planned = solve(problem).time_us
    cold = [time for _, time in tune(problem, Settings(MARKS[-1], seed, cold=True)).basis.trials]
    space = WideSpace(problem)
    drawn = dict.fromkeys(map(tuple, space.random(np.random.default_rng(seed), 2000).tolist()))
    blind = [space.simulator.time(space.tiling(point)).us for point in list(drawn)[: MARKS[-1]]]
    best = min(*cold, *blind, tune(problem, Settings(MARKS[-1], seed)).time_us)
    curves = ([min(times[:mark]) / planned for mark in MARKS] for times in (cold, blind))
    return next(curves), next(curves), planned / best


def main() -> int:
    with ProcessPoolExecutor() as pool:
        cold, blind, losses = map(np.array, zip(*pool.map(compare, range(PROBLEMS)), strict=True))
    print(f"{'within 2% of plan after trials':<32}", *(f"{mark:>6}" for mark in MARKS))
    for name, curves in (("tune --cold", cold), ("random search", blind)):
        print(f"  {name:<30}", *(f"{share:6.0%}" for share in (curves <= 1.02).mean(axis=0)))
    targets = Targets()
    targets.at_least("cold study within 2% of plan", 100 * (cold[:, -1] <= 1.02).mean(), 90, "%")
    targets.at_least("plan within 3% of the best found", 100 * (losses <= 1.03).mean(), 90, "%")
    print(f"plan's largest loss: {losses.max() - 1:.1%}, over {PROBLEMS} problems")
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())

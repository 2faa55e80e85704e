"""Whether any pin of one parameter beats `plan`, on random problems. tests/rivals.py chooses them.

python benchmarks/pins.py [OPERATOR ...]
"""

import sys
from pathlib import Path

from timing import Targets

from tiler.inputs.operators import all_operators
from tiler.search.solve import solve

SEEDS = range(3000, 3200)
"""The search's constants were chosen on lower seeds."""
RANDOM_PINS = 4
MOST_GAIN = 3


def main(ops: list[str]) -> int:
    sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
    from rivals import drawn_problem, rivals  # type: ignore[import-not-found]

    targets = Targets()
    for op in ops or all_operators():
        gains, departures, planned = [], [], 0
        for seed in SEEDS:
            plan = solve(drawn_problem(op, seed))
            found = list(rivals(plan, seed, RANDOM_PINS))
            planned += len(found)
            departures += [rival.gain for rival in found if not rival.drop_in]
            kept = [rival for rival in found if rival.drop_in]
            gains.append(max((rival.gain for rival in kept), default=0))
            for rival in kept:
                if 100 * rival.gain > MOST_GAIN:
                    print(f"  seed {seed}, {plan.chip} {plan.shape}: {rival}", flush=True)
        targets.at_most(f"{op}: the most that a pin gains", 100 * max(gains), MOST_GAIN, "%")
        beaten = sum(100 * gain > MOST_GAIN for gain in gains)
        print(f"  {beaten} of {len(SEEDS)} problems beaten; {planned} pins planned afresh")
        if departures:
            print(f"  apart from pins that are no drop-in, which gain up to {max(departures):.0%}")
    return targets.missed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

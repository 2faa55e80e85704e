"""The source reader against g++, on generated kernels. tests/differential draws and judges them.

python benchmarks/reader.py [COUNT [FIRST_SEED]]
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from timing import Targets

BATCH = 250
"""Kernels in one translation unit."""


def main(count: int = 2000, first: int = 100_000) -> int:
    """The reader was mended on lower seeds."""
    sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
    from differential.compare import FAULTS, Outcome, compare  # type: ignore[import-not-found]
    from differential.draw import draw_sample  # type: ignore[import-not-found]

    counts: Counter[Outcome] = Counter()
    seeds = range(first, first + count)
    for start in range(0, count, BATCH):
        samples = [draw_sample(seed) for seed in seeds[start : start + BATCH]]
        with tempfile.TemporaryDirectory() as folder:
            for sample, outcome in compare(samples, Path(folder)):
                counts[outcome] += 1
                if outcome in FAULTS:
                    print(f"{outcome.value}: {sample.name} with {sample.values}\n{sample.text}")
    print(", ".join(f"{counts[each]:,} {each.value}" for each in Outcome if each not in FAULTS))
    targets = Targets()
    for fault in FAULTS:
        targets.at_most(fault.value, counts[fault], 0, "")
    targets.at_least("exact", 100 * counts[Outcome.EXACT] / count, 50, "%")
    return targets.missed


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

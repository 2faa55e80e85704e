"""Chooses which values to try: all of them if they are few, or a coarse grid and then closer in."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod

import numpy as np

from tiler.search.project.knobs import Value
from tiler.search.project.rewriting import Choice, Rewriter

MOST_BUILDS = 24
"""Of the whole project, in a search of the usual number of trials."""


class Explorer:
    def __init__(self, rewriter: Rewriter, trials: int, builds: int) -> None:
        self._values = [knob.values for knob in rewriter.knobs]
        self._is_built = [rewriter.needs_build(knob) for knob in rewriter.knobs]
        self._trials, self._builds = trials, builds
        sizes = [len(values) for values in self._values]
        self.size = prod(sizes)
        is_whole = self.size <= trials and self._count_builds(sizes) <= builds
        counts = sizes if is_whole else self._thin_out(sizes)
        self._grid = list(product(*map(_spread, self._values, counts)))[:trials]

    def _count_builds(self, counts: Sequence[int]) -> int:
        return prod(n for n, is_built in zip(counts, self._is_built, strict=True) if is_built)

    def _thin_out(self, sizes: Sequence[int]) -> list[int]:
        """How many values of each knob the grid takes, so that half the effort is left."""
        counts = [min(size, self._trials) for size in sizes]
        while self._count_builds(counts) > max(self._builds // 2, 1):
            built = (at for at, is_built in enumerate(self._is_built) if is_built)
            counts[max(built, key=counts.__getitem__)] -= 1
        while prod(counts) > max(self._trials // 2, 1):
            counts[counts.index(max(counts))] -= 1
        return counts

    def propose(self, totals: Mapping[Choice, float]) -> list[Choice]:
        """What to try next, if anything. `totals` are infinite for choices that were dropped."""
        tried = [choice for choice in totals if self.allows(choice)]
        proposed = [choice for choice in self._grid if choice not in totals]
        if not proposed and tried:
            best = min(tried, key=totals.__getitem__)
            proposed = [each for each in self._close_in(best, tried) if each not in totals]
        builds = set(map(self._name_build, totals))
        affordable = []
        for choice in proposed:
            if self._name_build(choice) in builds or len(builds) <= self._builds:
                builds.add(self._name_build(choice))
                affordable.append(choice)
        return affordable[: max(self._trials - len(tried), 0)]

    def allows(self, choice: Choice) -> bool:
        return all(
            # A range would look for a word among all its numbers.
            (isinstance(value, int) or not isinstance(values, range)) and value in values
            for value, values in zip(choice, self._values, strict=True)
        )

    def _name_build(self, choice: Choice) -> Choice:
        return tuple(value for value, built in zip(choice, self._is_built, strict=True) if built)

    def _close_in(self, best: Choice, tried: Sequence[Choice]) -> Iterator[Choice]:
        """Along each knob, halfway to the nearest value tried on either side."""
        for at, values in enumerate(self._values):
            others = best[:at], best[at + 1 :]
            line = [values.index(c[at]) for c in tried if (c[:at], c[at + 1 :]) == others]
            here = values.index(best[at])
            below = max((index for index in line if index < here), default=-1)
            above = min((index for index in line if index > here), default=len(values))
            for gap in (range(below + 1, here), range(here + 1, above)):
                if gap:
                    index = _find_roundest(values, gap)
                    yield (*others[0], values[index], *others[1])


def _spread(values: Sequence[Value], count: int) -> list[Value]:
    """So many of the values: the ends, and round ones between that grow in equal ratios."""
    if count >= len(values):
        return list(values)
    if count == 1:
        return [values[len(values) // 2]]
    marks: list[int] = []
    for mark in np.geomspace(1, len(values), count).round().astype(int).tolist():
        marks.append(max(mark - 1, marks[-1] + 1 if marks else 0))
    inner = [
        _find_roundest(values, range((before + mark) // 2 + 1, (mark + after) // 2 + 1))
        for before, mark, after in zip(marks, marks[1:], marks[2:], strict=False)
    ]
    return [values[index] for index in dict.fromkeys((0, *inner, len(values) - 1))]


def _find_roundest(values: Sequence[Value], gap: range) -> int:
    """The index, near the gap's middle, of the value that the highest power of two divides.

    Most sizes must be aligned, so in a fine range only the round ones are correct.
    """
    middle, reach = gap[len(gap) // 2], min(len(gap) // 4, 512)
    near = range(middle - reach, min(middle + reach + 1, gap.stop))
    return max(near, key=lambda index: (measure_roundness(values[index]), -abs(index - middle)))


def measure_roundness(value: Value) -> int:
    return (value & -value).bit_length() if isinstance(value, int) else 0

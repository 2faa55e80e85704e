"""The best choice of a Triton file's `free` values that passes at some points."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial
from itertools import product

from tiler.frontends.triton_file.judge import Judge
from tiler.frontends.triton_file.points import Points, evaluate
from tiler.frontends.triton_file.records import Outcome, Values
from tiler.ir.errors import InputError
from tiler.search.triton.bisection import find_largest, grade

MAX_LINES = 10_000
Choice = dict[str, int]


class Search:
    """It bisects along the name with most values, for each combination of the others.

    It takes a block to need no less when a side grows, and compiles no such block again.
    """

    def __init__(self, judge: Judge, points: Points, served: Sequence[Values]) -> None:
        self._judge, self._points, self._served = judge, points, served
        self._axes = points.list_candidates()
        self._long = max(self._axes, key=lambda name: len(self._axes[name]))
        self._others = {name: values for name, values in self._axes.items() if name != self._long}
        if math.prod(map(len, self._others.values())) > MAX_LINES:
            raise InputError(
                f"{points.file.find_place('free')}: beside {self._long}, there are more than "
                f"{MAX_LINES:,} combinations. Take larger steps."
            )
        self.tried: list[tuple[Choice, Values, Outcome]] = []

    def score(self, choice: Choice) -> tuple[int, ...]:
        if not self._points.file.goals:
            return (math.prod(choice.values()),)
        known = self._points.derive({**self._served[-1], **choice})
        return tuple(evaluate(goal, known) for goal in self._points.file.goals)

    def find_best(self, keep_doubling: bool, best: Choice | None = None) -> Choice | None:
        """`best` is a choice that is known to pass."""
        for sides in product(*self._others.values()):
            choose = partial(self._choose, dict(zip(self._others, sides, strict=True)))
            best = self._improve_on_line(choose, keep_doubling, best)
        return best

    def _choose(self, others: Choice, value: int) -> Choice:
        return {name: others.get(name, value) for name in self._axes}

    def _improve_on_line(
        self, choose: "partial[Choice]", keep_doubling: bool, best: Choice | None
    ) -> Choice | None:
        values = self._axes[self._long]
        if self.score(choose(values[0])) > self.score(choose(values[-1])):
            raise InputError(
                f"{self._points.file.find_place('maximize')}: the goal falls as {self._long} "
                "grows. Give one that rises with each block size."
            )

        def passes(value: int) -> bool | None:
            return self.test(choose(value), keep_doubling)

        if best:
            start = bisect_right(values, self.score(best), key=lambda v: self.score(choose(v)))
            values = values[start:]
            if not values or passes(values[0]) is False:  # most lines end here
                return best
        value = find_largest(values, passes)
        return best if value is None else choose(value)

    def is_ruled_out(self, choice: Choice, keep_doubling: bool) -> bool:
        """Whether a block that is no larger has failed."""
        for earlier, _, outcome in self.tried:
            is_smaller = all(earlier[name] <= choice[name] for name in choice)
            if is_smaller and grade(outcome, keep_doubling) is False:
                return True
        return False

    def test(self, choice: Choice, keep_doubling: bool) -> bool | None:
        """Whether it passes at every point. None if there is no verdict at one."""
        if self.is_ruled_out(choice, keep_doubling):
            return False
        for point in self._served:
            outcome = self._judge.judge(self._points.make_launch({**point, **choice}))
            self.tried.append((choice, point, outcome))
            if not (verdict := grade(outcome, keep_doubling)):
                return verdict
        return True

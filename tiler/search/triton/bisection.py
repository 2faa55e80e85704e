"""Finds the largest block that passes, by bisecting on the verdict.

Bytes cannot be scaled from one block to another, since the compiler spreads out where it has room.
Every answer is a value that was itself compiled.
"""

from collections.abc import Callable, Sequence

from tiler.frontends.triton_file.judge import Judge
from tiler.frontends.triton_file.points import Points
from tiler.frontends.triton_file.records import Outcome, Values
from tiler.ir.errors import InputError

Test = Callable[[int], bool | None]
"""Whether a value passes, or None if there is no verdict on it."""
MOST_SKIPPED = 4
"""After so many values with no verdict, the next ones count as failing."""


def grade(outcome: Outcome, keep_doubling: bool) -> bool | None:
    if outcome.verdict == "unresolved":
        return None
    return outcome.verdict == "fits" if keep_doubling else outcome.fits


def find_largest(values: Sequence[int], passes: Test, may_skip: int = MOST_SKIPPED) -> int | None:
    """`values` rise. One with no verdict says nothing of the others, so a neighbour is tried."""
    left, best = list(values), None
    while left:
        middle = len(left) // 2
        verdict = passes(left[middle])
        if verdict:
            best, left = left[middle], left[middle + 1 :]
        elif verdict is None and may_skip:
            may_skip -= 1
            del left[middle]
        else:
            left = left[:middle]
    return best


def find_largest_below(failing: int, passes: Test) -> int | None:
    """With no list of values: among powers of two, and then between two of those.

    From 64 up it takes multiples of 8, as buffers round up to 32 B.
    """
    powers = [1 << power for power in range((failing - 1).bit_length())]
    power = _step_down(powers, passes)
    if power is None:
        return None
    step = 8 if power >= 64 else 1
    between = range(power + step, min(2 * power, failing), step)
    return find_largest(between, passes, may_skip=0) or power


def _step_down(powers: Sequence[int], passes: Test) -> int | None:
    """The answer is most often near the top, and the least sizes may not compile at all."""
    for power in reversed(powers[-2:]):
        if passes(power):
            return power
    return find_largest(powers[:-2], passes)


def shrink_block(
    judge: Judge, points: Points, point: Values, name: str, keep_doubling: bool
) -> int | None:
    """The largest value of one block size that passes, with all else as at a point that fails."""

    def passes(value: int) -> bool | None:
        try:
            outcome = judge.judge(points.make_launch({**point, name: value}))
        except InputError:  # an expression of `let` has no value there
            return None
        return grade(outcome, keep_doubling)

    failing = {**points.make_launch(point).values, **point}[name]
    assert isinstance(failing, int)
    if len(points.free.get(name, ())) > 1:
        return find_largest([value for value in points.free[name] if value < failing], passes)
    return find_largest_below(failing, passes)

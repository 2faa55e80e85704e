"""The nearest value that passes. None is offered until it has been tried at every point."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from tiler.checks.sweep import Failure, passes, sweep
from tiler.ir.check import Check
from tiler.ir.expr import Expr, minimum, substitute, var
from tiler.ir.grid import Grid

WINDOW = 1024
ROUNDS = 6
MOST_NAMES = 6
MOST_OFFERS = 3


@dataclass(frozen=True)
class Trial:
    """A kernel's checks over its points, and those that fail somewhere."""

    grid: Grid
    checks: tuple[Check, ...]
    failures: Mapping[Check, Failure]
    handed: Mapping[str, Expr] = field(default_factory=dict)


@dataclass(frozen=True)
class SetValue:
    """A fix: give `name` this value or, for a bound, any on that side of it."""

    name: str
    relation: Literal["<=", ">=", "="]
    value: int
    verb: Literal["fits", "passes"] = "fits"

    @property
    def is_bound(self) -> bool:
        return self.relation != "="

    def __str__(self) -> str:
        return f"{self.name} {self.relation} {self.value} {self.verb}"


def find_remedy(key: object, trials: Sequence[Trial]) -> str | None:
    """The check's own fix, such as padding, sized for the worst point."""
    failures = (f for trial in trials for check, f in trial.failures.items() if check.key == key)
    excess, text = max(failure.worst.value or 0 for failure in failures), None
    for trial in trials:
        for check in trial.checks:
            if check.key == key and check.remedy:
                text, holds = check.remedy(excess)
                if sweep(trial.grid.varying(holds.names), [replace(check, holds=holds)]).failures:
                    return None
    return text


def find_values(check: Check, trials: Sequence[Trial], names: Sequence[str]) -> list[SetValue]:
    """A new value for each of the first few `names` that can mend the check alone.

    A lone value that happens to pass is offered only if no bound can be.
    """
    trial = next(each for each in trials if check in each.failures)
    bounds: list[SetValue] = []
    lone: list[SetValue] = []
    for name in names[:MOST_NAMES]:
        if len(bounds) < MOST_OFFERS and (fix := _find_value(check, trial, trials, name)):
            if check.rule not in ("overflow", "reserved", "out-of-bounds"):
                fix = replace(fix, verb="passes")
            (bounds if fix.is_bound else lone).append(fix)
    return bounds or lone[:MOST_OFFERS]


def find_cap(check: Check, trials: Sequence[Trial], name: str) -> SetValue | None:
    """The most that a value which the file computes for its source may be."""
    failing = next(each for each in trials if check in each.failures)
    worst = failing.grid.at(failing.failures[check].worst.index)
    most = int(failing.handed[name].at(worst))
    capped = [_cap(each, name, most) for each in trials]
    trial = capped[trials.index(failing)]
    fix = _find_value(trial.checks[failing.checks.index(check)], trial, capped, name)
    return fix if fix and fix.relation == "<=" else None


def _cap(trial: Trial, name: str, most: int) -> Trial:
    """The same trial, where `name` has become a parameter that caps the computed value."""
    value = trial.handed.get(name)
    nodes = {} if value is None else {value: minimum(value, var(name))}
    checks = {
        old: replace(old, holds=substitute(old.holds, nodes), excess=None) for old in trial.checks
    }
    failures = {checks[old]: failure for old, failure in trial.failures.items()}
    return Trial(trial.grid.fixing({name: most}), tuple(checks.values()), failures)


def _find_value(check: Check, trial: Trial, trials: Sequence[Trial], name: str) -> SetValue | None:
    """Mend one failing point. If that fix fails at another point, start again from there."""
    failure = trial.failures[check]
    point = trial.grid.at(
        failure.first if len(trial.grid.ranges[name]) > 1 else failure.worst.index
    )
    for _ in range(ROUNDS):
        near = _find_nearest(check, trial, point, name)
        if near is None:
            break
        for other in trials:
            if failed := _find_counterexample(check.key, other, near):
                (check, point), trial = failed, other
                break
        else:
            return near
    return None


def _find_counterexample(
    key: object, trial: Trial, fix: SetValue
) -> tuple[Check, dict[str, int]] | None:
    """A check and a point at which the fix does not work.

    It must mend this check everywhere, and break none that passed everywhere. A bound must do so
    for every value on its side that the file serves.
    """
    name, value = fix.name, fix.value
    reach = trial.grid.reach(name)
    checks = [
        check
        for check in trial.checks
        if check.key == key
        or (check.severity == "error" and check not in trial.failures and reach & check.holds.names)
    ]
    grid = trial.grid.varying({name for check in checks for name in check.holds.names})
    served = trial.grid.ranges[name]
    served = served if isinstance(served, range) else sorted(served)
    sides = {"<=": served[: bisect_left(served, value)], ">=": served[bisect_left(served, value) :]}
    kept = sides.get(fix.relation, ())
    for values in filter(None, ((value,), kept)):
        changed = grid.having({name: values})
        for check, failure in sweep(changed, checks).failures.items():
            return check, changed.at(failure.worst.index)
    return None


def _find_nearest(
    check: Check, trial: Trial, point: Mapping[str, int], name: str
) -> SetValue | None:
    """The nearest value that mends one point: a bound, if all tried beyond it do so too."""
    now = point[name]
    others = [c for c in trial.checks if c.severity == "error" and c is not check]

    def judge(checks: Sequence[Check], values: Any) -> Any:
        return passes(checks, trial.grid.filled({**point, name: values}), len(values))

    def find_edge(far: int) -> int:
        """Closes in on where the check starts to pass, between here and `far`."""
        near = now
        while abs(far - near) > WINDOW:
            steps = near + (far - near) // WINDOW * np.arange(WINDOW + 1)
            steps[-1] = far
            good = np.flatnonzero(judge([check], steps)[0])
            if not len(good):
                return now
            near, far = int(steps[max(good[0] - 1, 0)]), int(steps[good[0]])
        return far

    if not 0 <= now < 1 << 60:
        return None
    centres = {now, find_edge(1), find_edge(4 * now + WINDOW)}
    units = 1 << np.arange(60)
    parts = [np.arange(centre - WINDOW, centre + WINDOW) for centre in centres]
    parts += [(centre // units + up) * units for centre in centres for up in (0, 1)]
    tried = np.unique(np.concatenate(parts))
    tried = tried[(tried >= 1) & (tried <= max(centres) + WINDOW) & (tried != now)]
    results = judge([check, *others], np.append(tried, now))
    mends, rest, before = results[0, :-1], results[1:, :-1], results[1:, -1]
    for good in (mends & rest.all(axis=0), mends & rest[before].all(axis=0)):
        if good.any():
            value = int(tried[good][np.argmin(abs(tried[good] - now))])
            beyond = (tried < value if value < now else tried > value) & rest[before].all(axis=0)
            if check.rule == "alignment" or not mends[beyond].all():
                return SetValue(name, "=", value)
            return SetValue(name, "<=" if value < now else ">=", value)
    return None

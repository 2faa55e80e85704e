"""The nearest value that passes. None is offered until it has been tried at every point."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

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


def remedy(key: object, trials: Sequence[Trial]) -> str | None:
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


def offers(check: Check, trials: Sequence[Trial], names: Sequence[str]) -> list[tuple[str, str]]:
    """For the first few of `names` that can mend it alone: the name, and the change in words.

    A lone value that happens to pass is offered only if no bound can be.
    """
    trial = next(each for each in trials if check in each.failures)
    verb = "fits" if check.rule in ("overflow", "reserved", "out-of-bounds") else "passes"
    bounds: list[tuple[str, str]] = []
    lone: list[tuple[str, str]] = []
    for name in names[:MOST_NAMES]:
        if len(bounds) < MOST_OFFERS and (offer := _offer(check, trial, trials, name)):
            (lone if offer[0] == "=" else bounds).append(
                (name, f"{name} {offer[0]} {offer[1]} {verb}")
            )
    return bounds or lone[:MOST_OFFERS]


def offer_cap(check: Check, trials: Sequence[Trial], name: str) -> str | None:
    """The most that a value which the file computes for its source may be."""
    failing = next(each for each in trials if check in each.failures)
    worst = failing.grid.at(failing.failures[check].worst.index)
    most = int(failing.handed[name].at(worst))
    capped = [_cap(each, name, most) for each in trials]
    trial = capped[trials.index(failing)]
    offer = _offer(trial.checks[failing.checks.index(check)], trial, capped, name)
    return f"{name} <= {offer[1]} fits" if offer and offer[0] == "<=" else None


def _cap(trial: Trial, name: str, most: int) -> Trial:
    """The same trial, where `name` has become a parameter that caps the computed value."""
    value = trial.handed.get(name)
    nodes = {} if value is None else {value: minimum(value, var(name))}
    checks = {
        old: replace(old, holds=substitute(old.holds, nodes), excess=None) for old in trial.checks
    }
    failures = {checks[old]: failure for old, failure in trial.failures.items()}
    return Trial(trial.grid.fixing({name: most}), tuple(checks.values()), failures)


def _offer(
    check: Check, trial: Trial, trials: Sequence[Trial], name: str
) -> tuple[str, int] | None:
    """A bound also covers the values on its side that the file serves."""
    failure = trial.failures[check]
    point = trial.grid.at(
        failure.first if len(trial.grid.ranges[name]) > 1 else failure.worst.index
    )
    for _ in range(ROUNDS):
        near = _nearest(check, trial, point, name)
        if near is None:
            break
        for other in trials:
            if failed := _counterexample(check.key, other, name, *near):
                (check, point), trial = failed, other
                break
        else:
            return near
    return None


def _counterexample(
    key: object, trial: Trial, name: str, relation: str, value: int
) -> tuple[Check, dict[str, int]] | None:
    """The change must mend this check everywhere, and break none that passed everywhere."""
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
    kept = sides.get(relation, ())
    for values in filter(None, ((value,), kept)):
        changed = grid.having({name: values})
        for check, failure in sweep(changed, checks).failures.items():
            return check, changed.at(failure.worst.index)
    return None


def _nearest(
    check: Check, trial: Trial, point: Mapping[str, int], name: str
) -> tuple[str, int] | None:
    """A relation and a value. It is a bound if the check also held at all tried beyond it."""
    now = point[name]
    others = [c for c in trial.checks if c.severity == "error" and c is not check]

    def verdicts(checks: Sequence[Check], values: Any) -> Any:
        return passes(checks, trial.grid.filled({**point, name: values}), len(values))

    def edge(far: int) -> int:
        """Closes in on where the check starts to pass, between here and `far`."""
        near = now
        while abs(far - near) > WINDOW:
            steps = near + (far - near) // WINDOW * np.arange(WINDOW + 1)
            steps[-1] = far
            good = np.flatnonzero(verdicts([check], steps)[0])
            if not len(good):
                return now
            near, far = int(steps[max(good[0] - 1, 0)]), int(steps[good[0]])
        return far

    if not 0 <= now < 1 << 60:
        return None
    centres = {now, edge(1), edge(4 * now + WINDOW)}
    units = 1 << np.arange(60)
    parts = [np.arange(centre - WINDOW, centre + WINDOW) for centre in centres]
    parts += [(centre // units + up) * units for centre in centres for up in (0, 1)]
    tried = np.unique(np.concatenate(parts))
    tried = tried[(tried >= 1) & (tried <= max(centres) + WINDOW) & (tried != now)]
    results = verdicts([check, *others], np.append(tried, now))
    mends, rest, before = results[0, :-1], results[1:, :-1], results[1:, -1]
    for good in (mends & rest.all(axis=0), mends & rest[before].all(axis=0)):
        if good.any():
            value = int(tried[good][np.argmin(abs(tried[good] - now))])
            beyond = (tried < value if value < now else tried > value) & rest[before].all(axis=0)
            bound = check.rule != "alignment" and mends[beyond].all()
            return "=" if not bound else "<=" if value < now else ">=", value
    return None

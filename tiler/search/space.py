"""The tilings that `plan` considers: each parameter's choices, less what the rules reject.

Parameters are chosen one at a time, on arrays, and each rule is applied as soon as it can be.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from tiler.model.check import Check, Values, breaches
from tiler.model.errors import NoTilingError
from tiler.model.kernel import Kernel, Param
from tiler.model.problem import Problem
from tiler.model.tape import Tape
from tiler.rules import all_checks


@dataclass(frozen=True)
class Tilings:
    columns: dict[str, Any]
    """An array for each parameter that has been chosen."""
    length: int

    def take(self, rows: Any) -> Tilings:
        return Tilings({name: column[rows] for name, column in self.columns.items()}, len(rows))

    def row(self, index: int) -> dict[str, int]:
        return {name: column.item(index) for name, column in self.columns.items()}


class NothingFitsError(NoTilingError):
    """Carries the tiling that came nearest, and the checks that could be made on it."""

    def __init__(self, problem: Problem, checks: Sequence[Check], values: Values) -> None:
        self.checks, self.values = checks, values
        self.breaches = breaches(checks, values)
        pins = {p.name: p.show(problem.pins[p.name]) for p in _pinned(problem)}
        pinned = " with " + ", ".join(f"{n}={v}" for n, v in pins.items()) if pins else ""
        lines = [f"no legal tiling of {problem.operator.name} on {problem.chip.name}{pinned}."]
        if len(pins) < sum(not p.follows for p in problem.kernel.params):
            lines[0] += f" Even at the smallest {'other ' if pins else ''}sizes:"
        for check, breach in self.breaches:
            place = f"{check.place}: " if check.place else ""
            lines.append(f"  {place}{check.rule}: {breach.message}. Fix: {breach.fix}.")
        super().__init__("\n".join(lines))


def _pinned(problem: Problem) -> list[Param]:
    return [param for param in problem.kernel.params if param.name in problem.pins]


@dataclass(frozen=True)
class _Choice:
    param: Param
    choices: Tape
    checks: tuple[Check, ...]
    holds: Tape


@lru_cache(maxsize=256)
def _choices(
    kernel: Kernel, pinned: frozenset[str], reserve: int | None, safe: bool
) -> tuple[list[Check], list[_Choice]]:
    """The checks that can be made at once; then each free parameter, with those it allows."""
    checks = [
        check
        for check in all_checks(kernel, reserve)
        if check.severity == "error" or (safe and check.rule == "reserved")
    ]
    free = [param for param in kernel.params if param.name not in pinned]

    def decidable(still_free: Sequence[Param]) -> Iterable[Check]:
        for check in checks:
            open_params = [param for param in still_free if param.name in check.holds.names]
            if not open_params or (check.monotonic and not any(p.labels for p in open_params)):
                yield check

    steps = []
    for index, param in enumerate(free):
        due = tuple(c for c in decidable(free[index + 1 :]) if param.name in c.holds.names)
        steps.append(_Choice(param, Tape(param.choices), due, Tape(c.holds for c in due)))
    return list(decidable(free)), steps


class Space:
    """With `safe`, a tiling must also keep below each memory's safe limit."""

    def __init__(self, problem: Problem, safe: bool) -> None:
        self._problem = problem
        kernel = problem.kernel
        self._at_once, self._steps = _choices(
            kernel, frozenset(problem.pins), problem.reserve, safe
        )
        self._known = {**problem.sizes, **{p.name: p.least for p in kernel.params}, **problem.pins}
        if breaches(self._at_once, self._known):
            raise NothingFitsError(problem, self._at_once, self._known)

    def outer(self) -> Tilings:
        """Every way to choose the tiles and the split."""
        return self._extend(Tilings({}, 1), [step for step in self._steps if step.param.outer])

    def complete(self, tilings: Tilings) -> Tilings:
        """Every way to choose the rest. Raises NothingFitsError if there is none."""
        return self._extend(tilings, [step for step in self._steps if not step.param.outer])

    def _extend(self, tilings: Tilings, steps: list[_Choice]) -> Tilings:
        for step in steps:
            parents, chosen = self._branch(tilings, step)
            tilings = tilings.take(parents)
            tilings.columns[step.param.name] = chosen
            verdicts = step.holds.on_arrays({**self._known, **tilings.columns})
            legal = np.flatnonzero(reduce(np.logical_and, verdicts, np.ones(tilings.length, bool)))
            if not len(legal):
                raise self._nearest_miss(tilings, step, verdicts)
            if keep := step.param.keep:
                family = np.append(parents[legal], [-1] * keep)
                legal = legal[family[:-keep] != family[keep:]]
            if len(legal) < tilings.length:
                tilings = tilings.take(legal)
        return tilings

    def _branch(self, tilings: Tilings, step: _Choice) -> tuple[Any, Any]:
        """Each tiling's distinct choices in rising order, as (its row, the choice)."""
        options = step.choices.on_arrays({**self._known, **tilings.columns})
        heights = [len(option) if np.ndim(option) == 2 else 1 for option in options]
        table = np.empty((tilings.length, sum(heights)), np.int64)
        top = 0
        for option, height in zip(options, heights, strict=True):
            table.T[top : top + height] = option
            top += height
        table = np.minimum(np.maximum(table, step.param.least), step.param.most)
        table.sort()
        fresh = np.ones(table.shape, bool)
        fresh[:, 1:] = table[:, 1:] != table[:, :-1]
        return fresh.nonzero()[0], table[fresh]

    def _nearest_miss(self, tilings: Tilings, step: _Choice, verdicts: list[Any]) -> Exception:
        passes = sum(np.broadcast_to(each, tilings.length).astype(int) for each in verdicts)
        values: Values = {**self._known, **tilings.row(int(np.argmax(passes)))}
        return NothingFitsError(self._problem, [*self._at_once, *step.checks], values)

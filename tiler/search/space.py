"""The tilings that `plan` considers: each parameter's choices, less what the rules reject.

Parameters are chosen one at a time, on arrays, and each rule is applied as soon as it can be.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tiler.checks.rules import list_binding_checks
from tiler.ir.check import Check, Values, breaches
from tiler.ir.errors import NoTilingError
from tiler.ir.expr import align_up
from tiler.ir.kernel import Kernel, Param
from tiler.ir.problem import Problem
from tiler.ir.tape import Tape
from tiler.sim.tables import spread, tabulate

_Result = TypeVar("_Result")

ROW = "_row"
"""A column that remembers which row a tiling came from."""
LADDER = np.array(
    [1, 1.06, 1.13, 1.25, 1.5, *(1 - np.arange(1, 8) / 16), *0.5 ** np.arange(1, 12, 0.5)]
)
"""Multiples of a wanted size to try, in case it is not legal."""


class Tilings(NamedTuple):
    columns: dict[str, Any]
    """An array for each parameter that has been chosen."""
    length: int

    def take(self, rows: Any) -> Tilings:
        return Tilings({name: column[rows] for name, column in self.columns.items()}, len(rows))

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, int]]) -> Tilings:
        return cls({name: np.array([row[name] for row in rows]) for name in rows[0]}, len(rows))

    @classmethod
    def joined(cls, parts: Sequence[Tilings]) -> Tilings:
        columns = {n: np.concatenate([part.columns[n] for part in parts]) for n in parts[0].columns}
        return cls(columns, sum(part.length for part in parts))

    def row(self, index: int) -> dict[str, int]:
        return {name: column.item(index) for name, column in self.columns.items()}


class NothingFitsError(NoTilingError):
    """Carries the tiling that came nearest, and the checks that could be made on it."""

    def __init__(self, problem: Problem, checks: Sequence[Check], values: Values) -> None:
        self.checks, self.values = checks, values
        self.breaches = breaches(list_failing(checks, values), values)
        params = problem.kernel.params
        pins = {p.name: p.show(problem.pins[p.name]) for p in params if p.name in problem.pins}
        lines = [f"{state_refusal(problem, pins)}."]
        if len(pins) < sum(not param.follows for param in params):
            lines[0] += f" Even at the smallest {'other ' if pins else ''}sizes:"
        for check, breach in self.breaches:
            place = f"{check.place}: " if check.place else ""
            lines.append(f"  {place}{check.rule}: {breach.message}. Fix: {breach.fix}.")
        super().__init__("\n".join(lines))


def state_refusal(problem: Problem, pins: Mapping[str, object]) -> str:
    """How the message of a NoTilingError starts."""
    text = f"no legal tiling of {problem.operator.name} on {problem.chip.name}"
    if pins:
        text += " with " + ", ".join(f"{name}={value}" for name, value in pins.items())
    return text


class Decision(NamedTuple):
    """Choosing one parameter, and the checks that can be made once it is chosen."""

    param: Param
    choices: Tape
    upto: Tape
    checks: tuple[Check, ...]
    holds: Tape


@lru_cache(maxsize=256)
def _choices(
    kernel: Kernel, pinned: frozenset[str], reserve: int | None, safe: bool
) -> tuple[list[Check], list[Decision]]:
    """The checks that can be made at once; then each free parameter, with those it allows."""
    checks = list_binding_checks(kernel, reserve, safe)
    free = [param for param in kernel.params if param.name not in pinned]

    def decidable(still_free: Sequence[Param]) -> Iterable[Check]:
        for check in checks:
            open_params = [param for param in still_free if param.name in check.holds.names]
            if not open_params or (check.monotonic and not any(p.labels for p in open_params)):
                yield check

    steps = []
    for index, param in enumerate(free):
        due = tuple(c for c in decidable(free[index + 1 :]) if param.name in c.holds.names)
        steps.append(Decision(*_lower_param(param, param.follows in pinned), due, _holds(due)))
    return list(decidable(free)), steps


@lru_cache(maxsize=1024)
def _lower_param(param: Param, follows_pin: bool) -> tuple[Param, Tape, Tape]:
    if follows_pin:
        param = replace(param, choices=param.choices[:1], upto=None)
    upto = 0 if param.upto is None else align_up(param.upto, param.step)
    return param, Tape(param.choices), Tape([upto])


@lru_cache(maxsize=1024)
def _holds(checks: tuple[Check, ...]) -> Tape:
    return Tape(check.holds for check in checks)


def list_failing(checks: Sequence[Check], values: Values) -> list[Check]:
    """Those that one tiling breaks. Faster than asking each, since they share many terms."""
    verdicts = _holds(tuple(checks))(values)
    return [check for check, holds in zip(checks, verdicts, strict=True) if not holds]


class Space:
    """With `safe`, a tiling must also keep below each memory's safe limit.

    `fixed` gives some parameters several sets of values, where a pin gives one.
    """

    def __init__(self, problem: Problem, safe: bool, fixed: Tilings | None = None) -> None:
        self._problem = problem
        kernel = problem.kernel
        pinned = frozenset({*problem.pins, *(fixed.columns if fixed else ())})
        self._at_once, self.steps = _choices(kernel, pinned, problem.reserve, safe)
        self._known = {**problem.sizes, **{p.name: p.least for p in kernel.params}, **problem.pins}
        self._start = Tilings({}, 1)
        if fixed:
            values = {**self._known, **fixed.columns}
            verdicts = tabulate(_holds(tuple(self._at_once)), values, fixed.length)
            legal = np.flatnonzero(verdicts.all(axis=0))
            if not len(legal):
                raise NothingFitsError(problem, self._at_once, {**self._known, **fixed.row(0)})
            self._start = fixed.take(legal)
            self._start.columns[ROW] = legal
        elif not all(_holds(tuple(self._at_once))(self._known)):
            raise NothingFitsError(problem, self._at_once, self._known)

    def allows(self, tiling: Mapping[str, int]) -> bool:
        values = {**self._known, **tiling}
        return all(all(step.holds(values)) for step in self.steps)

    def outer(self) -> Tilings:
        """Every way to choose the tiles and the split."""
        return self.extend(self._start, [step for step in self.steps if step.param.outer])

    def complete(self, tilings: Tilings) -> Tilings:
        """Every way to choose the rest. Raises NothingFitsError if there is none."""
        return self.extend(tilings, [step for step in self.steps if not step.param.outer])

    def extend(self, tilings: Tilings, steps: list[Decision]) -> Tilings:
        for step in steps:
            parents, chosen = distinct(self.table(tilings, step), step.param)
            tilings = self.decide(tilings, step, parents, chosen)
        return tilings

    def decide(
        self, tilings: Tilings, step: Decision, parents: Any, chosen: Any, keep_all: Any = None
    ) -> Tilings:
        """Gives rows their values, as from `distinct`, and drops those that are not legal.

        `keep_all` marks the rows to which the parameter's `keep` does not apply.
        """
        tilings = tilings.take(parents)
        tilings.columns[step.param.name] = chosen
        verdicts = tabulate(step.holds, {**self._known, **tilings.columns}, tilings.length)
        legal = np.flatnonzero(verdicts.all(axis=0))
        if not len(legal):
            raise self._nearest_miss(tilings, step, verdicts)
        if keep := step.param.keep:
            family = np.append(parents[legal], [-1] * keep)
            largest = family[:-keep] != family[keep:]
            legal = legal[largest if keep_all is None else largest | keep_all[parents[legal]]]
        return tilings.take(legal) if len(legal) < tilings.length else tilings

    def upto(self, tilings: Tilings, step: Decision) -> Any:
        """For each tiling, the largest value worth trying beyond the listed ones, or else 0."""
        upto = step.upto.on_arrays({**self._known, **tilings.columns})[0]
        return spread(upto, tilings.length)

    @property
    def params(self) -> list[Param]:
        """Those that are not pinned."""
        return [step.param for step in self.steps]

    def nearest(self, wanted: Mapping[str, Any], usual: Any) -> Tilings:
        """For each row, the legal tiling nearest to those values, among all aligned sizes.

        Where `usual` is set, it is among `plan`'s choices. A row with none is dropped.
        """
        tilings = Tilings({ROW: np.arange(len(usual))}, len(usual))
        for step in self.steps:
            param, rows = step.param, tilings.columns[ROW]
            goal, table = wanted[param.name][rows], self.table(tilings, step)
            if param.upto is not None:
                upto = self.upto(tilings, step)
                sizes = np.minimum(goal, upto)[:, None] * LADDER / param.step
                sizes = np.minimum(sizes.round().astype(np.int64) * param.step, upto[:, None])
                narrow = (usual[rows] | (upto == 0))[:, None]
                table = np.hstack([table, np.where(narrow, table[:, :1], sizes)])
            parents, chosen = distinct(table, param)
            tilings = tilings.take(parents)
            tilings.columns[param.name] = chosen
            verdicts = tabulate(step.holds, {**self._known, **tilings.columns}, tilings.length)
            legal = np.flatnonzero(verdicts.all(axis=0))
            distance = abs(np.log((chosen[legal] + 0.5) / (goal[parents[legal]] + 0.5)))
            order = legal[np.lexsort((distance, parents[legal]))]
            tilings = tilings.take(order[np.unique(parents[order], return_index=True)[1]])
            if not tilings.length:
                return Tilings({p.name: np.empty(0, np.int64) for p in self.params}, 0)
        del tilings.columns[ROW]
        return tilings

    def table(self, tilings: Tilings, step: Decision) -> Any:
        """A row of choices for each tiling."""
        options = step.choices.on_arrays({**self._known, **tilings.columns})
        heights = [len(option) if getattr(option, "ndim", 0) == 2 else 1 for option in options]
        table = np.empty((tilings.length, sum(heights)), np.int64)
        top = 0
        for option, height in zip(options, heights, strict=True):
            table.T[top : top + height] = option
            top += height
        return table

    def _nearest_miss(self, tilings: Tilings, step: Decision, verdicts: Any) -> Exception:
        passes = verdicts.sum(axis=0)
        values: Values = {**self._known, **tilings.row(int(np.argmax(passes)))}
        return NothingFitsError(self._problem, [*self._at_once, *step.checks], values)


def safely(problem: Problem, use: Callable[[Space], _Result]) -> _Result:
    """Keeps to the safe limits if it can. Only the user's pins may take it past them."""
    try:
        return use(Space(problem, safe=True))
    except NothingFitsError:
        if not problem.pins:
            raise
    return use(Space(problem, safe=False))


def distinct(table: Any, param: Param) -> tuple[Any, Any]:
    """Each row's distinct values in rising order, as (its row, the value)."""
    table = np.minimum(np.maximum(table, param.least), param.most)
    table.sort()
    fresh = np.ones(table.shape, bool)
    fresh[:, 1:] = table[:, 1:] != table[:, :-1]
    return fresh.nonzero()[0], table[fresh]


def list_distinct(values: Any) -> Any:
    """As `np.unique`, whose first call takes as long as a search, to import masked arrays."""
    values = np.sort(values)
    return np.append(values[:1], values[1:][values[1:] != values[:-1]])

"""The few tilings that serve a workload best, where tile shapes are compile-time constants.

A variant fixes the tile sizes and depths. The split over cores is chosen for each shape, as a host
does at run time. Variants are picked on lower bounds; the entries that the pick relies on are then
simulated, and it picks again, until it relies on no bound.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from tiler.ir.errors import NoTilingError
from tiler.ir.plan import Plan
from tiler.ir.problem import Problem
from tiler.search.exact import shortlist
from tiler.search.pool import TOLERANCE
from tiler.search.solve import make_plan
from tiler.search.space import ROW, NothingFitsError, Space, Tilings
from tiler.sim.simulator import Simulator

CANDIDATES = 240
ILLEGAL = 1e9
"""What a shape that no variant can run costs, in multiples of the whole workload."""


@dataclass(frozen=True)
class Selection:
    variants: list[dict[str, int]]
    """By the time spent in each, from the most down."""
    uses: list[int]
    """For each problem, its variant."""
    plans: list[Plan]
    own_us: list[float]
    """For each problem, the time with a tiling of its own."""


class Row:
    """One problem's time under each of some variants: a lower bound, until it is settled."""

    def __init__(self, problem: Problem, variants: Tilings) -> None:
        self.problem = problem
        self.times = np.full(variants.length, np.inf)
        self.settled = np.ones(variants.length, bool)
        self._best: dict[int, int] = {}
        with suppress(NothingFitsError):
            space = Space(problem, not problem.pins, variants)
            self._tilings = space.complete(space.outer())
            self._of = self._tilings.columns.pop(ROW)
            simulator = Simulator(problem.kernel, problem.sizes, problem.cache)
            self._batch = simulator.batch({**problem.pins, **self._tilings.columns}, len(self._of))
            self._bounds = self._batch.least_us()
            np.minimum.at(self.times, self._of, self._bounds)
            self.settled = np.isinf(self.times)

    def settle(self, variant: int) -> None:
        rows, best = np.flatnonzero(self._of == variant), np.inf
        for row in rows[np.argsort(self._bounds[rows], kind="stable")].tolist():
            if self._bounds[row] >= best * (1 - TOLERANCE):
                break
            if (time := self._batch.simulate(row).us) < best:
                best, self._best[variant] = time, row
        self.times[variant], self.settled[variant] = best, True

    def plan(self, variant: int) -> Plan:
        row = self._best[variant]
        tiling = {**self.problem.pins, **self._tilings.row(row)}
        return make_plan(self.problem, tiling, self._batch.simulate(row))


def select(
    problems: Sequence[Problem], weights: Sequence[float], count: int, relative: bool = False
) -> Selection:
    """At most `count` variants. If `relative`, a problem's time counts against its own best."""
    found = [shortlist(p, max(1, min(8, CANDIDATES // len(problems)))) for p in problems]
    own = np.array([listed[0][1].us for listed in found])
    scale = np.array(weights, float) / (own if relative else 1)
    params = problems[0].kernel.params
    fixed = [p.name for p in params if p.role != "split" and p.name not in problems[0].pins]
    heaviest = np.argsort(-scale * own, kind="stable").tolist()
    ranked = (found[at][rank][0] for rank in range(8) for at in heaviest if rank < len(found[at]))
    keys = list(dict.fromkeys(tuple(tiling[name] for name in fixed) for tiling in ranked))
    candidates = [dict(zip(fixed, key, strict=True)) for key in keys[:CANDIDATES]]
    rows = [Row(problem, Tilings.of(candidates)) for problem in problems]
    while True:
        costs = np.array([row.times for row in rows]) * scale[:, None]
        costs[~np.isfinite(costs)] = ILLEGAL * (scale * own).sum()
        chosen = pick_columns(costs, count)
        uses = [min(chosen, key=row.times.__getitem__) for row in rows]
        unsettled = [
            (row, use) for row, use in zip(rows, uses, strict=True) if not row.settled[use]
        ]
        if not unsettled:
            break
        for row, use in unsettled:
            row.settle(use)
    for row, use in zip(rows, uses, strict=True):
        if np.isinf(row.times[use]):
            shape = " ".join(
                f"{name}={value}" for name, value in row.problem.shape.items() if value
            )
            raise NoTilingError(
                f"no {count} of the tilings tried serve every shape: {shape} is left over. "
                "Allow more variants."
            )
    spent = np.bincount(uses, costs[np.arange(len(rows)), uses])
    used = sorted(set(uses), key=lambda use: -spent[use])
    plans = [row.plan(use) for row, use in zip(rows, uses, strict=True)]
    return Selection(
        [candidates[use] for use in used],
        [used.index(use) for use in uses],
        plans,
        [min(plan.time_us, best) for plan, best in zip(plans, own.tolist(), strict=True)],
    )


def pick_columns(costs: Any, count: int) -> list[int]:
    """Columns whose row minima have the least sum: greedily, and then by swapping one at a time."""

    def best_with(others: list[int]) -> tuple[float, int]:
        have = costs[:, others].min(axis=1, initial=np.inf)
        totals = np.minimum(costs, have[:, None]).sum(axis=0)
        return totals.min(), int(totals.argmin())

    chosen: list[int] = []
    for _ in range(min(count, len(costs))):
        least, column = best_with(chosen)
        chosen.append(column)
    while True:
        swaps = [(*best_with(chosen[:at] + chosen[at + 1 :]), at) for at in range(len(chosen))]
        total, column, at = min(swaps)
        if total >= least * (1 - 1e-9):
            return list(dict.fromkeys(chosen))
        least, chosen[at] = total, column

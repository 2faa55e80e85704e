"""Finds the simulator's best tiling among the candidates, simulating only those that could win.

Tile shapes and splits are ranked by their busiest pipe. The promising ones are completed with
every inner choice and ranked again by a close bound, and are then simulated in that order.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tiler.model.plan import Timing
from tiler.model.problem import Problem
from tiler.search.space import NothingFitsError, Space, Tilings, safely
from tiler.sim.simulator import Batch, Simulator

# Together these keep the answer within 1% of the fastest candidate.
TOLERANCE = 0.005
"""A tiling is not simulated unless it could win by this much."""
ODD_SIZE = 0.002
"""The most that a round, simple tiling may lose to an odd one and still win."""
HEADROOM = 0.001
"""The weight of core time, which decides between tilings that bandwidth limits alike."""
FEWER_SLOTS = 0.001
"""What the winner may lose by giving up slots."""

FIRST_BATCH, LATER_BATCHES = 24, 200
UNCUT = 1 << 40


Found = tuple[dict[str, int], Timing]


def search(problem: Problem) -> Found:
    return shortlist(problem, 1)[0]


def shortlist(problem: Problem, count: int) -> list[Found]:
    """The best few, in order, no two with the same tile sizes."""
    simulator = Simulator(problem.kernel, problem.sizes, problem.cache)
    return safely(problem, lambda space: _Search(problem, simulator, space, count).run())


class _Search:
    def __init__(self, problem: Problem, simulator: Simulator, space: Space, count: int) -> None:
        self._problem, self._simulator, self._space = problem, simulator, space
        self._free = [p for p in problem.kernel.params if p.name not in problem.pins]
        tiles = [param.name for param in self._free if param.role == "tile"]
        self._told_by = tiles or [param.name for param in self._free]
        self._count = count
        self._score = math.inf
        """What a tiling must beat to get on the list."""
        self._best: dict[tuple[int, ...], tuple[float, Found]] = {}

    def run(self) -> list[Found]:
        outer = self._space.outer()
        bounds = self._rough_scores(outer) if outer.length > FIRST_BATCH else np.zeros(outer.length)
        order = np.argsort(bounds, kind="stable")
        failure: Exception | None = None
        start, size = 0, FIRST_BATCH
        while start < outer.length and self._could_win(bounds[order[start]]):
            rows = order[start : start + size]
            try:
                self._try(self._space.complete(outer.take(rows[self._could_win(bounds[rows])])))
            except NothingFitsError as error:
                failure = error
            start, size = start + size, LATER_BATCHES
        if not self._best:
            assert failure is not None
            raise failure
        return [self._with_fewer_slots(*found) for _, found in self._best.values()]

    def _could_win(self, bound: Any) -> Any:
        return bound < self._score * (1 - TOLERANCE)

    def _batch(self, tilings: Tilings, **others: int) -> Batch:
        values = {**others, **self._problem.pins, **tilings.columns}
        return self._simulator.batch(values, tilings.length)

    def _rough_scores(self, outer: Tilings) -> Any:
        loosest = {p.name: UNCUT if p.role == "inner" else p.least for p in self._free}
        batch = self._batch(outer, **loosest)
        return _score(batch.launch, batch.busiest_pipe(), batch.floor) * self._oddness(outer)

    def _try(self, tilings: Tilings) -> None:
        batch, oddness = self._batch(tilings), self._oddness(tilings)
        cores = batch.longest_path() if tilings.length > 1 else 0.0
        bounds = _score(batch.launch, cores, batch.floor) * oddness
        for row in np.argsort(bounds, kind="stable").tolist():
            if not self._could_win(bounds[row]):
                break
            tiling = {**self._problem.pins, **tilings.row(row)}
            key = tuple(tiling[name] for name in self._told_by)
            rival = self._best[key][0] if key in self._best else self._score
            if bounds[row] >= rival * (1 - TOLERANCE):
                continue
            timing = batch.simulate(row, give_up=rival - batch.launch[row])
            score = _score(timing.launch, timing.core, batch.floor[row]) * oddness[row]
            if score < rival:
                self._best[key] = score, (tiling, timing)
                ranked = sorted(self._best.items(), key=lambda entry: entry[1][0])[: self._count]
                self._best = dict(ranked)
                self._score = ranked[-1][1][0] if len(ranked) == self._count else math.inf

    def _oddness(self, tilings: Tilings) -> Any:
        """A factor from 1 up: sizes far from a power of two, and splits, count against a tiling."""
        points = np.zeros(tilings.length)
        for param in self._free:
            if param.role in ("tile", "inner") and param.name in tilings.columns:
                size = tilings.columns[param.name]
                points += np.log2(size // (size & -size)) * (1 if param.outer else 0.25)
        return 1 + ODD_SIZE * points / (points + 2)

    def _with_fewer_slots(
        self, tiling: dict[str, int], timing: Timing
    ) -> tuple[dict[str, int], Timing]:
        core, cycles = timing.core * (1 + FEWER_SLOTS), timing.cycles * (1 + FEWER_SLOTS)
        for param in self._free:
            while (
                param.role == "depth"
                and len(param.choices) > 1
                and tiling[param.name] > param.least
            ):
                fewer = {**tiling, param.name: tiling[param.name] - 1}
                if not self._space.allows(fewer):
                    break
                slower = self._simulator.batch(fewer, 1).simulate(0, give_up=core)
                if slower.core >= core or slower.cycles > cycles:
                    break
                tiling, timing = fewer, slower
        return tiling, timing


def _score(launch: Any, core: Any, floor: Any) -> Any:
    return launch + np.maximum(core, floor) + HEADROOM * core

"""Finds the plainest tiling that is close to the simulator's best, simulating few.

Among the operator's listed choices the search is exact. Tile shapes and splits are ranked by their
busiest pipe. The promising ones are completed with every inner choice, ranked again by a close
bound, and simulated in that order. Then each parameter of the leading tilings takes values that
are not listed, for as long as that gains.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tiler.ir.plan import Timing
from tiler.ir.problem import Problem
from tiler.search import plainness
from tiler.search.pool import CLOSE, TOLERANCE, Bar, Pool, Timed, promise, score
from tiler.search.space import NothingFitsError, Space, Tilings, safely
from tiler.search.surroundings import Surroundings
from tiler.sim.simulator import Batch, Simulator

FEWER_SLOTS = 0.001
"""What the winner may lose by giving up slots."""

FIRST_BATCH, LATER_BATCHES = 24, 200
UNCUT = 1 << 40
LEADERS = 3
"""Tilings, each with other tile sizes, around which unlisted values are tried."""
ROUNDS = 4
PATIENCE = 600
"""A round ends once simulations of so much `Simulator.effort` have changed nothing."""
BOUNDED_STEPS = 20_000
"""In a round, about the most unlisted tilings to bound closely, times the steps of each."""

Found = tuple[dict[str, int], Timing]


def search(problem: Problem) -> Found:
    return shortlist(problem, 1)[0]


def shortlist(problem: Problem, count: int) -> list[Found]:
    """The plan's tiling and then the fastest others, no two with the same tile sizes."""
    simulator = Simulator(problem.kernel, problem.sizes, problem.cache)
    return safely(problem, lambda space: _Search(problem, simulator, space).run(count))


class _Search:
    def __init__(self, problem: Problem, simulator: Simulator, space: Space) -> None:
        self._problem, self._simulator, self._space = problem, simulator, space
        self._free = [p for p in problem.kernel.params if p.name not in problem.pins]
        tiles = [param.name for param in self._free if param.role == "tile"]
        self._told_by = tiles or [param.name for param in self._free]
        self._pool = Pool(simulator)
        self._listed = space.outer()
        self._rough, self._ranks = self._rough_scores(self._listed)
        self._untried = np.ones(self._listed.length, bool)

    def run(self, count: int) -> list[Found]:
        pool = self._pool
        self._exhaust_listed(pool.to_change_choice)
        if any(param.upto is not None for param in self._free):
            self._widen()
        choice = pool.choice
        assert choice is not None
        if count > 1:
            self._exhaust_listed(lambda tilings, _: self._to_be_among(count, tilings))
        others = [t for key, t in self._by_tiles().items() if key != self._key(choice.tiling)]
        return [self._with_fewer_slots(each) for each in [choice, *others][:count]]

    def _exhaust_listed(self, bar: Bar) -> None:
        failure: Exception | None = None
        while True:
            self._pool.settle(bar)
            rows = np.flatnonzero(self._untried & (self._rough < bar(self._listed, self._ranks)))
            if not len(rows):
                break
            order = np.argsort(promise(self._rough[rows], self._ranks[rows]), kind="stable")
            rows = rows[order[: FIRST_BATCH if self._untried.all() else LATER_BATCHES]]
            self._untried[rows] = False
            try:
                self._add(self._space.complete(self._listed.take(rows)))
            except NothingFitsError as error:
                failure = error
        if self._pool.choice is None:
            assert failure is not None
            raise failure

    def _widen(self) -> None:
        pool, most = self._pool, self._affordable()
        around = Surroundings(self._space, self._listed, [group.tilings for group in pool.groups])
        visited: list[dict[str, int]] = []
        for _ in range(ROUNDS):
            before = pool.fastest
            centres = [tiling for tiling in self._leaders() if tiling not in visited]
            visited += centres
            if centres:
                self._try_unlisted(around, centres, most)
            self._exhaust_listed(pool.to_change_choice)
            if pool.fastest > before * (1 - TOLERANCE):
                break

    def _leaders(self) -> list[dict[str, int]]:
        """The fastest tiling, the tile shape with the least work, and then the least bounds."""
        entries = []
        for group in self._pool.groups:
            rows = np.argsort(group.bounds, kind="stable")[:LATER_BATCHES].tolist()
            entries += [(group.bounds[row], group.tilings, row) for row in rows]
        fastest = min(self._pool.timed, key=lambda each: each.score).tiling
        leaders = {self._key(fastest): fastest}
        if self._rough.min() * (1 + CLOSE) < self._pool.fastest:
            # This shape may lose only because it is a little too large for the slots it needs.
            least_busy = {**fastest, **self._listed.row(int(self._rough.argmin()))}
            leaders.setdefault(self._key(least_busy), least_busy)
        for _, tilings, row in sorted(entries, key=lambda entry: entry[0]):
            if len(leaders) == LEADERS:
                break
            tiling = tilings.row(row)
            leaders.setdefault(self._key(tiling), tiling)
        return list(leaders.values())

    def _try_unlisted(self, around: Surroundings, centres: list[dict[str, int]], most: int) -> None:
        outer = around.outer_lines(centres)
        if outer is not None:
            rough, ranks = self._rough_scores(outer)
            bars = self._pool.to_change_choice(outer, ranks + plainness.UNLISTED)
            rows = np.flatnonzero(rough < bars)
            rows = rows[np.argsort(promise(rough[rows], ranks[rows]), kind="stable")]
            # Equal scores mostly mean a difference that does not matter, so repeats go last.
            repeated = np.diff(rough[rows], prepend=-1) == 0
            outer = outer.take(rows[np.argsort(repeated, kind="stable")])
        tilings = around.completed(outer, centres, most)
        if tilings is not None:
            batch = self._batch(tilings)
            ranks = self._rank(tilings, batch) + plainness.UNLISTED
            self._pool.add(tilings, batch, ranks, guess=True)
            self._pool.explore(PATIENCE)

    def _affordable(self) -> int:
        """How many tile shapes and splits can be completed and bounded within BOUNDED_STEPS."""
        steps = sum(int(group.batch.steps().sum()) for group in self._pool.groups)
        return BOUNDED_STEPS * int(np.count_nonzero(~self._untried)) // max(steps, 1)

    def _batch(self, tilings: Tilings) -> Batch:
        values = {**self._problem.pins, **tilings.columns}
        return self._simulator.batch(values, tilings.length)

    def _rank(self, tilings: Tilings, batch: Batch) -> Any:
        return plainness.rank(self._space, tilings, batch.steps())

    def _rough_scores(self, outer: Tilings) -> tuple[Any, Any]:
        """Lower bounds on the score and on the rank of whatever completes each."""
        if outer.length == 1:
            return np.zeros(1), np.zeros(1, np.int64)
        least = {p.name: p.least for p in self._free if p.name not in outer.columns}
        uncut = {p.name: UNCUT for p in self._free if p.role == "inner"}
        loosest = {**least, **uncut, **self._problem.pins, **outer.columns}
        batch = self._simulator.batch(loosest, outer.length, stored=least)
        return score(batch.launch, batch.busiest_pipe(), batch.floor), self._rank(outer, batch)

    def _add(self, tilings: Tilings) -> None:
        batch = self._batch(tilings)
        self._pool.add(tilings, batch, self._rank(tilings, batch))

    def _key(self, tiling: dict[str, int]) -> tuple[int, ...]:
        return tuple(tiling[name] for name in self._told_by)

    def _by_tiles(self) -> dict[tuple[int, ...], Timed]:
        """The fastest so far for each set of tile sizes, in order."""
        best: dict[tuple[int, ...], Timed] = {}
        for each in sorted(self._pool.timed, key=lambda each: each.score):
            best.setdefault(self._key(each.tiling), each)
        return best

    def _to_be_among(self, count: int, tilings: Tilings) -> Any:
        """The score that puts each tiling among the fastest few, or improves one of those."""
        ahead = list(self._by_tiles().items())[:count]
        bars = np.full(tilings.length, ahead[-1][1].score if len(ahead) == count else math.inf)
        if all(name in tilings.columns for name in self._told_by):
            for key, each in ahead:
                same = [tilings.columns[n] == v for n, v in zip(self._told_by, key, strict=True)]
                bars[np.all(same, axis=0)] = each.score
        return bars * (1 - TOLERANCE)

    def _with_fewer_slots(self, found: Timed) -> Found:
        tiling, timing = {**self._problem.pins, **found.tiling}, found.timing
        core, cycles = timing.core * (1 + FEWER_SLOTS), timing.cycles * (1 + FEWER_SLOTS)
        for param in self._free:
            while (
                param.role == "depth"
                and len(param.choices) > 1
                and tiling[param.name] > param.least
            ):
                followers = (p.name for p in self._free if p.follows == param.name)
                fewer = tiling | dict.fromkeys((param.name, *followers), tiling[param.name] - 1)
                if not self._space.allows(fewer):
                    break
                slower = self._simulator.batch(fewer, 1).simulate(0, give_up=core)
                if slower.core >= core or slower.cycles > cycles:
                    break
                tiling, timing = fewer, slower
        return tiling, timing

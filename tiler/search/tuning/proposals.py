"""Where a study's tilings come from. Each is legal, and none is proposed twice."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from tiler.ir.expr import total
from tiler.ir.kernel import LARGEST_PARAM
from tiler.ir.problem import Problem
from tiler.ir.tape import Tape
from tiler.search.space import Space, Tilings, safely
from tiler.sim.simulator import Simulator

Point: TypeAlias = tuple[int, ...]
"""The values of the parameters that are not pinned."""

BATCH = 400
FACTORS = (0.25, 0.5, 0.75, 0.9, 1.1, 1.33, 2, 4)


class WideSpace:
    """Every aligned size of every parameter, less what the rules reject."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.simulator = Simulator(problem.kernel, problem.sizes, problem.cache)
        self._bytes = Tape([total(map(problem.kernel.used, problem.kernel.memories))])
        self._space, self._usual = _open(problem)
        self.params = self._space.params
        self.least = np.array([param.least for param in self.params], np.int64)
        # One parameter as large as it can be, beside others that are small or as `plan` has them.
        bases = np.vstack([self.least, self._usual[:: -(-len(self._usual) // 16)]])
        alone = np.eye(len(self.params), dtype=bool)[:, None]
        stretched = np.where(alone, LARGEST_PARAM, bases).reshape(-1, max(len(self.params), 1))
        self.most = np.vstack([self.nearest(stretched), self._usual]).max(axis=0)

    def tiling(self, point: Sequence[int]) -> dict[str, int]:
        return {**self.problem.pins, **{p.name: v for p, v in zip(self.params, point, strict=True)}}

    def point(self, tiling: Mapping[str, int]) -> Point:
        return tuple(tiling[param.name] for param in self.params)

    def nearest(self, wanted: Any, usual: Any = False) -> Any:
        """A row of legal values for most rows of `wanted`."""
        if not self.params:
            return self._usual
        columns = {param.name: wanted[:, at] for at, param in enumerate(self.params)}
        return _rows(self._space.nearest(columns, np.broadcast_to(usual, len(wanted))))

    def random(self, rng: np.random.Generator, count: int, usual: Any = False) -> Any:
        """Evenly spread on a logarithmic scale."""
        logs = rng.uniform(
            np.log(self.least + 0.5), np.log(self.most + 1.5), (count, len(self.params))
        )
        return self.nearest((np.exp(logs) - 0.5).round().astype(np.int64), usual)

    def around(self, rng: np.random.Generator, parents: Sequence[Point], count: int) -> Any:
        """Each changes a parameter or a few, and the rest follow as far as the rules need."""
        shape = (count, len(self.params))
        wanted = np.array(parents, float)[rng.integers(len(parents), size=count)]
        changed = rng.random(shape) * max(len(self.params), 1) < rng.uniform(1, 3.5, (count, 1))
        steps = np.array([param.step for param in self.params]) * rng.choice((-1, 1), shape)
        moved = np.where(
            rng.random(shape) < 0.3, wanted + steps, wanted * rng.choice(FACTORS, shape)
        )
        wanted = np.where(changed, np.maximum(moved.round(), self.least), wanted)
        columns = {param.name: wanted[:, at] for at, param in enumerate(self.params)}
        for param in self.params:
            if param.follows in columns:
                np.copyto(
                    columns[param.name], columns[param.follows], where=rng.random(count) < 0.7
                )
        return self.nearest(wanted.astype(np.int64), rng.random(count) < 0.5)

    def usual(self, rng: np.random.Generator, count: int) -> Any:
        """Some of `plan`'s own candidates."""
        return self._usual[rng.permutation(len(self._usual))[:count]]

    def least_us(self, points: Any) -> Any:
        return self.simulator.batch(self.tiling(points.T), len(points)).least_us()

    def on_chip_bytes(self, points: Any) -> Any:
        values = {**self.problem.sizes, **self.tiling(points.T)}
        return self._bytes.on_arrays(values)[0] + np.zeros(len(points), np.int64)


def _open(problem: Problem) -> tuple[Space, Any]:
    """With a sample of its candidates."""

    def sampled(space: Space) -> tuple[Space, Any]:
        outer = space.outer()
        sample = np.random.default_rng(0).permutation(outer.length)[:BATCH]
        return space, _rows(space.complete(outer.take(np.union1d(sample, [0]))))

    return safely(problem, sampled)


def _rows(tilings: Tilings) -> Any:
    columns = list(tilings.columns.values())
    return np.array(columns, np.int64).reshape(len(columns), tilings.length).T


def promising(
    space: WideSpace,
    rng: np.random.Generator,
    parents: Sequence[Point],
    seen: Collection[Point],
    front: Sequence[tuple[float, float]] = (),
) -> list[Point]:
    """New tilings, near the parents and anywhere, by their lower bound from the best down.

    With a front of times and bytes, the bound counts against the best time in as few bytes.
    """
    half = np.arange(BATCH // 4) % 2 == 0
    parts = [space.random(rng, BATCH // 4, half), space.usual(rng, BATCH // 4)]
    parts += [space.around(rng, parents, BATCH)] if parents else []
    fresh = [p for p in dict.fromkeys(map(tuple, np.vstack(parts).tolist())) if p not in seen]
    if len(fresh) < 2:
        return fresh
    scores = space.least_us(np.array(fresh))
    if front:
        times, sizes = np.array(front).T
        fits = sizes <= space.on_chip_bytes(np.array(fresh))[:, None]
        scores = scores / np.where(fits, times, 2 * times.max()).min(axis=1)
    return [fresh[at] for at in np.argsort(scores, kind="stable")]

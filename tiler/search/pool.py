"""Whole tilings with a lower bound each, simulated only as far as the choice among them needs."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tiler.ir.plan import Timing
from tiler.search.space import Tilings, list_distinct
from tiler.sim.simulator import Batch, Simulator

CLOSE = 0.02
"""The model cannot tell apart times this close, so the plainer tiling wins."""
MOST_LOSS = 0.022
"""The winner gives way in turn to a plainer one that is close to it, up to this loss in all.

It is just over CLOSE because long attention on the 910B loses 2.1% with powers of two."""
TOLERANCE = 0.005
"""Among equally plain tilings, one is not simulated unless it could win by this much."""
HEADROOM = 0.001
"""The weight of core time, which decides between tilings that bandwidth limits alike."""
LEAST_EFFORT, MOST_EFFORT = 2, 40
"""What one simulation may count against patience; see `Simulator.effort`."""
MOST_SLACK = 1.05
"""The most that a guess adds to a bound."""
CHEAP_EFFORT = 100
"""Until simulations have cost this much, no bound is guessed at."""
LOOK_AHEAD = 16
"""How many tilings are lined up for simulating at a time."""

Bar: TypeAlias = Callable[[Tilings, Any], Any]
"""Given tilings and their ranks: the score that each must beat to matter."""


def score(launch: Any, core: Any, floor: Any) -> Any:
    return launch + np.maximum(core, floor) + HEADROOM * core


class Timed(NamedTuple):
    tiling: dict[str, int]
    """The parameters that are not pinned."""
    timing: Timing
    score: float
    rank: int


class Group(NamedTuple):
    tilings: Tilings
    batch: Batch
    ranks: Any
    paths: Any
    """Lower bounds on core time."""
    bounds: Any
    """Each tiling's least score, which rises as more is known."""
    waiting: Any
    """Whether it has no time yet."""


class Pool:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self.groups: list[Group] = []
        self.timed: list[Timed] = []
        self.choice: Timed | None = None
        """The plainest within reach, and among those the fastest."""
        self._reach = math.inf
        self.fastest = math.inf
        self._slack = math.inf
        """The least ratio so far of a core's time to its bound."""

    def add(self, tilings: Tilings, batch: Batch, ranks: Any, guess: bool = False) -> None:
        """With `guess`, its bounds are taken to fall as short as the closest one so far did."""
        paths = batch.longest_path() if tilings.length > 1 else np.zeros(1)
        costly = self._simulator.effort > CHEAP_EFFORT
        slack = min(self._slack, MOST_SLACK) if guess and costly else 1
        bounds = score(batch.launch, paths * slack, batch.floor)
        waiting = np.ones(tilings.length, bool)
        self.groups.append(Group(tilings, batch, ranks, paths, bounds, waiting))

    def to_change_choice(self, _: Tilings, ranks: Any) -> Any:
        """A `Bar`. A plainer tiling need only come close, and an odder one must win clearly."""
        if self.choice is None:
            return np.full(len(ranks), np.inf)
        own, rank = self.choice.score, self.choice.rank
        no_plainer = np.where(ranks == rank, own * (1 - TOLERANCE), own / (1 + CLOSE))
        return np.where(ranks < rank, self._reach, no_plainer)

    def explore(self, patience: int) -> None:
        """Settles the choice, but drops the newest group after so much effort in vain."""
        if not self.settle(self.to_change_choice, patience):
            self.groups[-1].waiting[:] = False

    def settle(self, bar: Bar, patience: float = math.inf) -> bool:
        """Simulates, the most promising first, until no tiling could pass the bar.

        Gives up, and returns False, once so much effort has left the choice as it was.
        """
        in_vain = 0
        while hopefuls := self._list_hopefuls(bar):
            timed = len(self.timed)
            for hopeful in hopefuls:
                before, effort = self.choice, self._simulator.effort
                self._simulate(*hopeful)
                spent = min(LEAST_EFFORT + self._simulator.effort - effort, MOST_EFFORT)
                in_vain = in_vain + spent if self.choice is before else 0
                if in_vain >= patience:
                    return False
                if len(self.timed) > timed:  # only a new time can move the bar
                    break
        return True

    def _list_hopefuls(self, bar: Bar) -> list[tuple[Group, int, float]]:
        """The most promising of the tilings that could pass the bar, in order, with their bars."""
        found = []
        for group in self.groups:
            bars = bar(group.tilings, group.ranks)
            rows = np.flatnonzero(group.waiting & (group.bounds < bars))
            if len(rows):
                promises = promise(group.bounds[rows], group.ranks[rows])
                for at in promises.argsort(kind="stable")[:LOOK_AHEAD].tolist():
                    found.append((promises.item(at), group, rows.item(at), bars))
        found.sort(key=lambda each: each[0])
        return [(group, row, bars.item(row)) for _, group, row, bars in found[:LOOK_AHEAD]]

    def _simulate(self, group: Group, row: int, bar: float) -> None:
        give_up = bar - group.batch.launch[row]
        timing = group.batch.simulate(row, give_up)
        found = float(score(timing.launch, timing.core, group.batch.floor[row]))
        group.bounds[row] = found
        if timing.core >= give_up:  # only a bound; it is simulated again if the bar rises past it
            return
        group.waiting[row] = False
        self._slack = min(self._slack, max(timing.core / max(group.paths[row], 1), 1))
        self.timed.append(Timed(group.tilings.row(row), timing, found, int(group.ranks[row])))
        self.fastest = min(self.fastest, found)
        close = self._plainest(self.fastest * (1 + CLOSE))
        self._reach = min(close.score * (1 + CLOSE), self.fastest * (1 + MOST_LOSS))
        self.choice = self._plainest(self._reach)

    def _plainest(self, limit: float) -> Timed:
        within = (each for each in self.timed if each.score <= limit)
        return min(within, key=lambda each: (each.rank, each.score))


def promise(bounds: Any, ranks: Any) -> Any:
    """Lower is better. Plain tilings go early, since one that is close spares simulating others."""
    levels = list_distinct(ranks)
    level = levels.searchsorted(ranks)
    return bounds * (1 + CLOSE * level / len(levels))

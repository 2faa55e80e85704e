"""The slowest core of one phase, for one tiling."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tiler.sim.compiled import CompiledPieces
from tiler.sim.dealing import Dealing
from tiler.sim.encoding import UnsuitedError
from tiler.sim.pieces import Pieces, Share, Task
from tiler.sim.sampling import suspects
from tiler.sim.wiring import Wiring


class CoreTime(NamedTuple):
    cycles: float
    busy: dict[str, float]
    """Cycles of work on each pipe."""


class _Shares:
    """Those of the cores that may be the slowest, each dealt when it is first needed."""

    def __init__(self, shares: Iterator[Share]) -> None:
        self._known: list[Share] = []
        self._others = shares
        self.last_slowest = 0

    def __iter__(self) -> Iterator[tuple[int, Share]]:
        """Each with its place. The last to be slowest goes first, as it may end the search."""
        yield from sorted(enumerate(self._known), key=lambda each: each[0] != self.last_slowest)
        for share in self._others:
            self._known.append(share)
            yield len(self._known) - 1, share


class Cores:
    """For one problem, whose tilings share much of the work."""

    def __init__(self, wiring: Wiring, dealing: Dealing) -> None:
        self._wiring = wiring
        self._dealing = dealing
        self._shares: dict[tuple[Any, ...], _Shares] = {}
        self._pieces: Pieces | CompiledPieces
        try:
            self._pieces = CompiledPieces(wiring)
        except UnsuitedError:
            self._pieces = Pieces(wiring)

    @property
    def effort(self) -> int:
        """The pieces lowered so far. The time spent simulating is about in proportion."""
        return self._pieces.effort

    def slowest(self, values: Mapping[str, Any], give_up: float) -> CoreTime:
        """Stops at the first core that takes `give_up` cycles or more."""
        key = tuple([values[name] for name in self._dealing.names])
        if key not in self._shares:  # tilings that deal alike have the same
            self._shares[key] = _Shares(_deal(self._dealing, values))
        shares, pipes = self._shares[key], self._wiring.pipes
        worst, worst_place = CoreTime(0, {}), 0
        for place, share in shares:
            end, work = self._run_core(values, share)
            issuing = max(self._wiring.issue_cycles(work[len(pipes) :])) * share.scale
            cycles = max(end * share.scale, issuing)
            if (cycles, worst_place) > (worst.cycles, place):
                busy = {pipe: each * share.scale for pipe, each in zip(pipes, work, strict=False)}
                worst, worst_place = CoreTime(cycles, {**busy, "scalar": issuing}), place
                if cycles >= give_up:
                    break
        shares.last_slowest = worst_place
        return worst

    def _run_core(self, values: Mapping[str, Any], share: Share) -> tuple[float, Sequence[float]]:
        try:
            return self._pieces.run_core(values, share)
        except UnsuitedError:
            self._pieces = Pieces(self._wiring)
            return self._pieces.run_core(values, share)


def _deal(dealing: Dealing, values: Mapping[str, Any]) -> Iterator[Share]:
    items: dict[tuple[int, int], list[Task]] = {}
    for runs, scale in suspects(dealing, values):
        for key in ((run.group, index) for run in runs for index in run.items):
            if key not in items:
                items[key] = dealing.list_tasks(*key, values)
        parts = [([items[run.group, index] for index in run.items], run.total) for run in runs]
        yield Share(parts, scale)

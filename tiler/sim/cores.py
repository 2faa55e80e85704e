"""The slowest core of one phase, for one tiling."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tiler.sim.compiled import CompiledPieces, UnsuitedError
from tiler.sim.dealing import Dealing
from tiler.sim.pieces import Pieces, Share, Task
from tiler.sim.sampling import suspects
from tiler.sim.wiring import Wiring


@dataclass(frozen=True)
class CoreTime:
    cycles: float
    busy: dict[str, float]
    """Cycles of work on each pipe."""


class Cores:
    """For one problem, whose tilings share much of the work."""

    def __init__(self, wiring: Wiring, dealing: Dealing) -> None:
        self._wiring = wiring
        self._dealing = dealing
        self._shares: dict[tuple[Any, ...], tuple[list[Share], Iterator[Share]]] = {}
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
        pipes, worst = self._wiring.pipes, CoreTime(0, {})
        for share in self._list_shares(values):
            end, work = self._run_core(values, share)
            issuing = max(self._wiring.issue_cycles(work[len(pipes) :])) * share.scale
            if (cycles := max(end * share.scale, issuing)) > worst.cycles:
                busy = {pipe: each * share.scale for pipe, each in zip(pipes, work, strict=False)}
                worst = CoreTime(cycles, {**busy, "scalar": issuing})
                if cycles >= give_up:
                    break
        return worst

    def _run_core(self, values: Mapping[str, Any], share: Share) -> tuple[float, Sequence[float]]:
        try:
            return self._pieces.run_core(values, share)
        except UnsuitedError:
            self._pieces = Pieces(self._wiring)
            return self._pieces.run_core(values, share)

    def _list_shares(self, values: Mapping[str, Any]) -> Iterator[Share]:
        """Those of the cores that may be the slowest. Tilings that deal alike have the same."""
        key = tuple([values[name] for name in self._dealing.names])
        if key not in self._shares:
            self._shares[key] = [], self._deal(values)
        known, others = self._shares[key]
        yield from known
        for share in others:
            known.append(share)
            yield share

    def _deal(self, values: Mapping[str, Any]) -> Iterator[Share]:
        items: dict[tuple[int, int], list[Task]] = {}
        for runs, scale in suspects(self._dealing, values):
            for key in ((run.group, index) for run in runs for index in run.items):
                if key not in items:
                    items[key] = self._dealing.list_tasks(*key, values)
            parts = [([items[run.group, index] for index in run.items], run.total) for run in runs]
            yield Share(parts, scale)

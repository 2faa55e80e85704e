"""The slowest core of one phase, for one tiling."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from tiler.sim.blocks import Block, Item, Repeat, play
from tiler.sim.dealing import Dealing
from tiler.sim.sampling import suspects
from tiler.sim.wiring import Nest, Routine, Wiring


@dataclass(frozen=True)
class CoreTime:
    cycles: float
    busy: dict[str, float]
    """Cycles of work on each pipe."""


class Piece(Block):
    """A block that knows its work: cycles for each pipe, then steps for each pipe."""

    work: list[int]


class Cores:
    """Keeps what it has lowered and run, since tilings of one problem share much of it."""

    def __init__(self, wiring: Wiring, dealing: Dealing) -> None:
        self._wiring = wiring
        self._dealing = dealing
        self._waiters = [queue.waiter for queue in wiring.queues]
        self._pieces: dict[tuple[Any, ...], Piece] = {}
        self._joined: dict[tuple[Piece, ...], Piece] = {}

    @property
    def effort(self) -> int:
        """The pieces lowered so far. The time spent simulating is about in proportion."""
        return len(self._pieces)

    def slowest(self, values: Mapping[str, Any], give_up: float) -> CoreTime:
        """Stops at the first core that takes `give_up` cycles or more."""
        slots = self._wiring.slots(values)
        items: dict[tuple[int, int], Piece] = {}

        def item(group: int, index: int) -> Piece:
            if (group, index) not in items:
                tasks = self._dealing.item(group, index, values)
                pieces = (self._lower(self._wiring.body, task) for task in tasks)
                items[group, index] = self._join(*pieces)
            return items[group, index]

        worst = CoreTime(0, {})
        for runs, scale in suspects(self._dealing, values):
            parts = [([item(run.group, i) for i in run.items], run.total) for run in runs]
            time = self._run_core(parts, slots, scale)
            if time.cycles > worst.cycles:
                worst = time
                if worst.cycles >= give_up:
                    break
        return worst

    def _run_core(
        self, parts: list[tuple[list[Piece], int]], slots: list[int], scale: float
    ) -> CoreTime:
        """Each part goes round its pieces until it has run `total` of them."""
        pipes = self._wiring.pipes
        clocks = dict.fromkeys(range(len(pipes)), 0)
        flags = {queue: [0] * count for queue, count in enumerate(slots)}
        work = [0] * (2 * len(pipes))
        for cycle, total in parts:
            rounds, rest = divmod(total, len(cycle))
            whole = self._join(*cycle, inline=False)
            play([Repeat(whole, rounds), *(Repeat(p, 1) for p in cycle[:rest])], clocks, flags)
            work = _add(work, whole.work, rounds)
            for piece in cycle[:rest]:
                work = _add(work, piece.work, 1)
        busy = {pipe: cycles * scale for pipe, cycles in zip(pipes, work, strict=False)}
        busy["scalar"] = max(self._wiring.issue_cycles(work[len(pipes) :])) * scale
        return CoreTime(max(max(clocks.values()) * scale, busy["scalar"]), busy)

    def _lower(self, routine: Routine, values: Mapping[str, Any]) -> Piece:
        key = (routine, *[values[name] for name in routine.names])
        piece = self._pieces.get(key)
        if piece is None:
            pipes = len(self._wiring.pipes)
            items: list[Item] = []
            work = [0] * (2 * pipes)
            for node, cycles in zip(routine.nodes, routine.cycles(values), strict=True):
                if isinstance(node, Nest):
                    for part, count in self._list_rounds(node, values):
                        items += part.times(count)
                        work = _add(work, part.work, count)
                else:
                    items.append((node.pipe, node.waits, cycles, node.posts))
                    work[node.pipe] += cycles
                    work[pipes + node.pipe] += node.step is not None
            piece = self._pieces[key] = Piece(items, self._waiters)
            piece.work = work
        return piece

    def _list_rounds(self, nest: Nest, values: Mapping[str, Any]) -> Iterator[tuple[Piece, int]]:
        """A loop as runs of equal rounds. Round t has early tile t and late tile t - lag."""
        count, whole, last, lag = nest.bounds(values)
        if nest.late is None:
            if whole == last:
                yield self._lower(nest.early, {**values, nest.size: whole}), count
            else:
                yield self._lower(nest.early, {**values, nest.size: whole}), count - 1
                yield self._lower(nest.early, {**values, nest.size: last}), 1
            return
        wholes = count if whole == last else count - 1
        for start, end in pairwise(sorted({0, wholes, count, lag, wholes + lag, count + lag})):
            stages = [
                self._lower(routine, {**values, nest.size: whole if tile < wholes else last})
                for routine, tile in ((nest.early, start), (nest.late, start - lag))
                if 0 <= tile < count
            ]
            if stages:
                yield self._join(*stages), end - start

    def _join(self, *pieces: Piece, inline: bool = True) -> Piece:
        if len(pieces) == 1:
            return pieces[0]
        if pieces not in self._joined:
            items: list[Item] = []
            for piece in pieces:
                items += piece.times(1) if inline else [Repeat(piece, 1)]
            joined = self._joined[pieces] = Piece(items, self._waiters)
            joined.work = [sum(each) for each in zip(*(p.work for p in pieces), strict=True)]
        return self._joined[pieces]


def _add(work: list[int], more: list[int], times: int) -> list[int]:
    return [a + times * b for a, b in zip(work, more, strict=True)]

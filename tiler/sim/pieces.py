"""Lowers a core's tasks into blocks of ops, and runs them. `cpp/pieces.cpp` does the same."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

from tiler.sim.blocks import Block, Item, Repeat, play
from tiler.sim.wiring import Nest, Routine, Wiring

Task: TypeAlias = Mapping[str, Any]
"""The values of the axes' variables."""


@dataclass(frozen=True, eq=False)
class Share:
    """One core's tasks. In each part, it goes round some items until it has run so many."""

    parts: Sequence[tuple[Sequence[Sequence[Task]], int]]
    scale: float
    """The core's true work over that of these, which may be a sample."""


class Piece(Block):
    """A block that knows its work: cycles for each pipe, then steps for each pipe."""

    work: list[int]


class Pieces:
    """Keeps what it has lowered and run, since tilings of one problem share much of it."""

    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self._waiters = [queue.waiter for queue in wiring.queues]
        self._pieces: dict[tuple[Any, ...], Piece] = {}
        self._joined: dict[tuple[Piece, ...], Piece] = {}

    @property
    def effort(self) -> int:
        return len(self._pieces)

    def run_core(self, values: Mapping[str, Any], share: Share) -> tuple[float, Sequence[float]]:
        """Gives when the core ends, and its work."""
        wiring = self._wiring
        clocks = dict.fromkeys(range(len(wiring.pipes)), 0)
        flags = {queue: [0] * count for queue, count in enumerate(wiring.slots(values))}
        work = [0] * (2 * len(wiring.pipes))
        for items, total in share.parts:
            cycle = [self._lower_item(item, values) for item in items]
            rounds, rest = divmod(total, len(cycle))
            whole = self._join(*cycle, inline=False)
            play([Repeat(whole, rounds), *(Repeat(p, 1) for p in cycle[:rest])], clocks, flags)
            work = _add(work, whole.work, rounds)
            for piece in cycle[:rest]:
                work = _add(work, piece.work, 1)
        return max(clocks.values()), work

    def _lower_item(self, tasks: Sequence[Task], values: Mapping[str, Any]) -> Piece:
        return self._join(*(self._lower(self._wiring.body, {**values, **task}) for task in tasks))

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

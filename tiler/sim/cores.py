"""The slowest core of one phase, for one tiling."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from math import gcd
from typing import Any

from tiler.sim.blocks import Block, Item, Repeat, play
from tiler.sim.dealing import Dealing, share
from tiler.sim.wiring import Nest, Routine, Wiring

EXACT_ITEMS = 8
"""Where every item differs, a core's share past this many is sampled and scaled."""
MANY_KINDS = 32
"""With more different items than this, each is long, and all take nearly the same time."""
MANY_KINDS_ITEMS = 2
MANY_KINDS_CORES = 4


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

    def slowest(self, values: Mapping[str, Any], give_up: float) -> CoreTime:
        """Stops at the first core that takes `give_up` cycles or more."""
        cores, counts, periods = self._dealing.counts(values)
        slots = self._wiring.slots(values)
        items: dict[tuple[int, int], Piece] = {}

        def item(group: int, index: int) -> Piece:
            key = (group, index % periods[group])
            if key not in items:
                tasks = self._dealing.item(*key, values)
                items[key] = self._join(*(self._lower(self._wiring.body, task) for task in tasks))
            return items[key]

        worst = CoreTime(0, {})
        for runs in _distinct_shares(cores, counts, periods):
            parts = [([item(group, i) for i in cycle], total) for group, cycle, total in runs]
            time = self._run_core(parts, slots)
            if time.cycles > worst.cycles:
                worst = time
                if worst.cycles >= give_up:
                    break
        return worst

    def _run_core(self, parts: list[tuple[list[Piece], int]], slots: list[int]) -> CoreTime:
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
        busy: dict[str, float] = dict(zip(pipes, work, strict=False))
        busy["scalar"] = self._wiring.scalar_cycles(work[len(pipes) :])
        return CoreTime(max(*clocks.values(), busy["scalar"]), busy)

    def _lower(self, routine: Routine, values: Mapping[str, Any]) -> Piece:
        key = (routine, *[values[name] for name in routine.names])
        piece = self._pieces.get(key)
        if piece is None:
            pipes = len(self._wiring.pipes)
            items: list[Item] = []
            work = [0] * (2 * pipes)
            for node, cycles in zip(routine.nodes, routine.cycles(values), strict=True):
                if isinstance(node, Nest):
                    for part, count in self._rounds(node, values):
                        items += part.times(count)
                        work = _add(work, part.work, count)
                else:
                    items.append((node.pipe, node.waits, cycles, node.posts))
                    work[node.pipe] += cycles
                    work[pipes + node.pipe] += node.step is not None
            piece = self._pieces[key] = Piece(items, self._waiters)
            piece.work = work
        return piece

    def _rounds(self, nest: Nest, values: Mapping[str, Any]) -> Iterator[tuple[Piece, int]]:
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


def _distinct_shares(
    cores: int, counts: list[int], periods: list[int]
) -> Iterator[list[tuple[int, tuple[int, ...], int]]]:
    """For each core that may be the slowest: (group, the items it goes round, how many it runs)."""
    if max(periods) == 1:
        # Shares change only where a group ends. One that has no more of anything is no slower.
        ends = sorted({sum(counts[:group]) % cores for group in range(len(counts))})
        totals = [[len(items) for items in share(core, cores, counts)] for core in ends]
        for index, mine in enumerate(totals):
            if not any(all(map(int.__le__, mine, other)) for other in totals[:index]):
                yield [(group, (0,), total) for group, total in enumerate(mine) if total]
        return
    many = max(periods) > MANY_KINDS
    seen: dict[tuple[int, ...], list[object]] = {}
    for core in range(cores):
        runs = []
        for group, items in enumerate(share(core, cores, counts)):
            if items:
                period = periods[group]
                distinct = min(len(items), period // gcd(period, cores))
                taken = min(distinct, MANY_KINDS_ITEMS if many else EXACT_ITEMS)
                runs.append((group, tuple(i % period for i in items[:taken]), len(items)))
        alike = seen.setdefault(tuple(x for group, _, total in runs for x in (group, total)), [])
        if runs and runs not in alike and not (many and len(alike) >= MANY_KINDS_CORES):
            alike.append(runs)
            yield runs

"""Runs ops on in-order pipes, at a cost that does not grow with the number of iterations.

Times are whole cycles. A block's state is the clocks and flags that it touches, relative to one
of its pipes. The same state always gives the same result, so results are remembered, and a loop
skips ahead once its states repeat.
"""

from __future__ import annotations

from collections.abc import Sequence
from operator import sub
from typing import TypeAlias

Op: TypeAlias = tuple[int, Sequence[int], int, Sequence[tuple[int, int]]]
"""Pipe, queues to wait on, cycles, and (queue, delay) to post to."""
Item: TypeAlias = "Op | Repeat"
Clocks: TypeAlias = dict[int, int]
Flags: TypeAlias = dict[int, list[int]]
Snapshot: TypeAlias = tuple[tuple[int, ...], tuple[int, ...]]
"""The pipes' clocks followed by the queues' flags, and the length of each queue."""

INLINE_OPS = 64
"""Running this many ops costs about as much as looking a state up."""
SETTLE = 6
"""Iterations left to run after extrapolating, so that every pipe is back in step."""


def play(items: Sequence[Item], clocks: Clocks, flags: Flags) -> None:
    for item in items:
        if isinstance(item, tuple):
            pipe, waits, cycles, posts = item
            time = clocks[pipe]
            for queue in waits:
                ready = flags[queue].pop(0)
                if ready > time:
                    time = ready
            clocks[pipe] = time = time + cycles
            for queue, delay in posts:
                flags[queue].append(time + delay)
        else:
            item.block.run(item.times, clocks, flags)


class Repeat:
    __slots__ = ("block", "times")

    def __init__(self, block: Block, times: int) -> None:
        self.block = block
        self.times = times


class Block:
    """A fixed run of ops and repeats. `waiters` gives the pipe that waits on each queue."""

    def __init__(self, items: list[Item], waiters: Sequence[int]) -> None:
        self.items = items
        self._waiters = waiters
        self._pipes: list[int] = []
        self._queues: list[int] = []
        self._known: dict[Snapshot, tuple[Snapshot, int]] = {}

    def times(self, count: int) -> list[Item]:
        """The items that run it `count` times."""
        if count * len(self.items) <= INLINE_OPS:
            return self.items * count
        return [Repeat(self, count)]

    def run(self, count: int, clocks: Clocks, flags: Flags) -> None:
        self._survey()
        state, origin = self._save(clocks, flags)
        history = [(state, origin)]
        seen = {state: 0}
        current = True  # whether the clocks and flags are those of `state`
        for done in range(1, count + 1):
            if known := self._known.get(state):
                state, origin, current = known[0], origin + known[1], False
            else:
                if not current:
                    self._load(state, origin, clocks, flags)
                play(self.items, clocks, flags)
                after, later = self._save(clocks, flags)
                self._known[state] = after, later - origin
                state, origin, current = after, later, True
            if done == count:
                break
            if (start := seen.setdefault(state, done)) < done:
                periods, rest = divmod(count - start, done - start)
                cycles = origin - history[start][1]
                state, origin = history[start + rest]
                origin, current = origin + periods * cycles, False
                break
            history.append((state, origin))
            if done % 4 == 0 and count - done > 2 * SETTLE and (drift := _find_drift(history)):
                period, change, cycles = drift
                periods = (count - done - SETTLE) // period
                times = tuple(t + periods * d for t, d in zip(state[0], change, strict=True))
                self._load((times, state[1]), origin + periods * cycles, clocks, flags)
                self.run(count - done - periods * period, clocks, flags)
                return
        if not current:
            self._load(state, origin, clocks, flags)

    def _survey(self) -> None:
        if self._pipes:
            return
        pipes: set[int] = set()
        queues: set[int] = set()
        for item in self.items:
            if isinstance(item, tuple):
                pipes.add(item[0])
                queues.update(item[1])
                for queue, _ in item[3]:
                    queues.add(queue)
            else:
                item.block._survey()
                pipes.update(item.block._pipes)
                queues.update(item.block._queues)
        self._pipes, self._queues = sorted(pipes), sorted(queues)

    def _save(self, clocks: Clocks, flags: Flags) -> tuple[Snapshot, int]:
        origin = clocks[self._pipes[0]]
        times = [clocks[pipe] - origin for pipe in self._pipes]
        lengths = []
        for queue in self._queues:
            pending = flags[queue]
            lengths.append(len(pending))
            if pending:
                # A flag set before its pipe is free delays nothing, however early it was.
                waiter = self._waiters[queue]
                free = clocks[waiter] if waiter in self._pipes else pending[0]
                for ready in pending:
                    times.append((ready if ready > free else free) - origin)
        return (tuple(times), tuple(lengths)), origin

    def _load(self, state: Snapshot, origin: int, clocks: Clocks, flags: Flags) -> None:
        times = [time + origin for time in state[0]]
        clocks.update(zip(self._pipes, times, strict=False))
        at = len(self._pipes)
        for queue, length in zip(self._queues, state[1], strict=True):
            flags[queue] = times[at : at + length]
            at += length


def _find_drift(history: list[tuple[Snapshot, int]]) -> tuple[int, list[int], int] | None:
    """A period over which every clock has twice moved by the same amount, and those amounts.

    When two pipes are almost equally fast, one gains on the other for thousands of iterations
    and no state repeats. The slowest pace is already the final one, so it can be extended.
    """
    for period in range(1, min(SETTLE, (len(history) - 1) // 2) + 1):
        (a, a_time), (b, b_time), (c, c_time) = history[-1 - 2 * period :: period]
        if c_time - b_time == b_time - a_time and a[1] == b[1] == c[1]:
            change = list(map(sub, c[0], b[0]))
            if change == list(map(sub, b[0], a[0])):
                return period, change, c_time - b_time
    return None

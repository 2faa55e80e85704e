"""A lower bound on a core's time, for many tilings at once: the length of a long path.

A `Reach` says that a pipe's clock after some code is at least another pipe's clock before it,
plus so many cycles. Through a loop, a path enters in the first iteration, stays on one pipe or
circles through one buffer's slots, and leaves in the last. That covers fill, steady state and
drain, so few tilings need simulating.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from tiler.sim.sums import Iterations, Values
from tiler.sim.wiring import Nest, Op, Routine, Wiring

Row: TypeAlias = dict[int, Any]
"""Cycles from each origin: a pipe's number or, as `~queue`, the taking of a free slot."""
Reach: TypeAlias = dict[int, Row]

NEVER = -1e30
LATE = 100
"""Added to a pipe's number in a loop's late stage, which is a different iteration's work."""


def longest_path(wiring: Wiring, counts: Any, values: Values) -> Any:
    """For a core that runs `counts` of each kind of task, in order."""
    slots = wiring.slots.on_arrays(values)
    walk = _Walk(wiring, slots)
    walk.follow(wiring.body, values, 2)
    before_last = walk.repeated(counts - 1, lambda value: value)
    clocks: Row = dict.fromkeys(walk.reach, 0.0)
    for kind, count in enumerate(counts):
        after = clocks
        for reach in (before_last, walk.reach):
            after = {
                pipe: reduce(np.maximum, (after[o] + _pick_kind(c, kind) for o, c in row.items()))
                for pipe, row in reach.items()
            }
        clocks = {pipe: np.where(count > 0, after[pipe], clocks[pipe]) for pipe in clocks}
    return reduce(np.maximum, clocks.values())


def _pick_kind(value: Any, kind: int) -> Any:
    return value[kind] if getattr(value, "ndim", 0) == 2 else value


@dataclass
class _Walk:
    """One pass through a loop body."""

    wiring: Wiring
    slots: list[Any]
    reach: Reach = field(default_factory=dict)
    flags: Reach = field(default_factory=dict)
    held: list[tuple[int, int, Any]] = field(default_factory=list)
    """For each tile: its buffer's queue, the pipe that takes it, and the cycles it is held."""

    def row(self, pipe: int) -> Row:
        return self.reach.get(pipe) or {pipe: 0}

    def follow(self, routine: Routine, values: Values, dims: int, stage: int = 0) -> None:
        for node, cycles in zip(routine.nodes, routine.cycles.on_arrays(values), strict=True):
            if isinstance(node, Op):
                self._run(node, cycles, node.pipe + stage)
            else:
                loop = self._follow_loop(node, values, dims)
                rows = {pipe: self.row(pipe + stage) for pipe in loop}
                self.reach.update({p + stage: _trace_back(row, rows) for p, row in loop.items()})

    def _run(self, op: Op, cycles: Any, pipe: int) -> None:
        queues, row = self.wiring.queues, self.row(pipe)
        for queue in op.waits:
            row = _merge(row, {~queue: 0} if queues[queue].is_free else self.flags.pop(queue))
            if queues[queue].is_free:
                self.held.append((queue, pipe, None))
        self.reach[pipe] = row = _delay(row, cycles) if op.step else row
        for queue, delay in op.posts:
            if not queues[queue].is_free:
                self.flags[queue] = _delay(row, delay) if delay else row
            elif ~queue in row:
                hold = row[~queue] + delay
                self.held = [
                    (q, p, hold if q == queue and h is None else h) for q, p, h in self.held
                ]
                for rows in (self.reach, self.flags):
                    for key, other in rows.items():
                        rows[key] = {o: c for o, c in other.items() if o != ~queue}
                row = self.reach[pipe]

    def _follow_loop(self, nest: Nest, values: Values, dims: int) -> Reach:
        loop = Iterations.of(nest, values, dims)
        body = _Walk(self.wiring, self.slots)
        body.follow(nest.early, loop.values, loop.dims)
        both = list(body.reach)
        if nest.late:
            for pipe in both:
                body.reach[pipe + LATE] = {**body.reach[pipe], pipe + LATE: 0}
            body.follow(nest.late, loop.values, loop.dims, LATE)
        reach = _select(body.reach, loop.last)
        if np.any(loop.count > 1):
            before = body.repeated(loop.count - 1, loop.whole)
            if nest.late:
                body.join_stages(before, both, loop)
            reach = {pipe: _trace_back(row, before) for pipe, row in reach.items()}
        return _merge_stages(reach) if nest.late else reach

    def repeated(self, times: Any, pick: Callable[[Any], Any]) -> Reach:
        """The reach of `times` iterations, which may be none."""
        once = _select(self.reach, pick)
        absent = np.where(times > 0, 0.0, NEVER)
        reach = {}
        for pipe, row in once.items():
            own = times * row[pipe]
            rest = own - row[pipe] + absent
            reach[pipe] = {o: own if o == pipe else cycles + rest for o, cycles in row.items()}
        for queue, pipe, hold in self.held:
            if hold is not None:
                laps, rest = np.divmod(times, np.maximum(self.slots[queue], 1))
                circling = laps * pick(hold) + rest * once[pipe][pipe]
                reach[pipe][pipe] = np.maximum(reach[pipe][pipe], circling)
        return reach

    def join_stages(self, before: Reach, pipes: list[int], loop: Iterations) -> None:
        """Adds the paths that come of one pipe serving both stages, in order."""
        times = loop.count - 1
        absent = np.where(times > 0, 0.0, NEVER)
        for pipe in pipes:
            early, late = self.reach[pipe], self.reach[pipe + LATE]
            own = loop.whole(early[pipe])
            between = times * loop.whole(late[pipe + LATE]) + (times - 1) * own
            between = between + loop.last(early[pipe]) + absent
            first = {origin: loop.whole(cycles) + between for origin, cycles in early.items()}
            before[pipe + LATE] = _merge(before[pipe + LATE], first)
            laps, rest = np.divmod(times, loop.lag + 1)
            circling = laps * loop.whole(late[pipe]) + rest * own
            before[pipe][pipe] = np.maximum(before[pipe][pipe], circling)


def _delay(row: Row, cycles: Any) -> Row:
    return {origin: _add(before, cycles) for origin, before in row.items()}


def _merge(row: Row, other: Row) -> Row:
    merged = dict(row)
    for origin, cycles in other.items():
        merged[origin] = np.maximum(merged[origin], cycles) if origin in merged else cycles
    return merged


def _trace_back(row: Row, before: Reach) -> Row:
    """A row, traced further back through the code before it."""
    traced: Row = {}
    for pipe, cycles in row.items():
        for origin, earlier in before[pipe].items():
            length = _add(earlier, cycles)
            traced[origin] = np.maximum(traced[origin], length) if origin in traced else length
    return traced


def _add(first: Any, second: Any) -> Any:
    """Many paths start at a plain 0, and adding that would copy an array."""
    return second if type(first) is int and not first else first + second


def _select(reach: Reach, pick: Callable[[Any], Any]) -> Reach:
    return {p: {o: pick(c) for o, c in row.items() if o >= 0} for p, row in reach.items()}


def _merge_stages(reach: Reach) -> Reach:
    joined: Reach = {}
    for pipe, row in reach.items():
        if pipe >= LATE or pipe + LATE not in reach:
            joined[pipe % LATE] = reduce(_merge, ({o % LATE: c} for o, c in row.items()))
    return joined

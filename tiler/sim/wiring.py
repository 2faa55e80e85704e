"""Turns a phase into what the hardware runs: steps on in-order pipes, ordered by flags.

A tile passes from pipe to pipe and back to its buffer. Each hop is a queue of flags, like a
`SetFlag` and `WaitFlag` pair; a buffer's own queue starts with one flag for each slot. The
flags stand in the innermost loop body that holds every use of the tile.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from tiler.ir.chip import Chip
from tiler.ir.expr import Expr, as_expr, ceil_div, minimum, tail
from tiler.ir.program import Buffer, Copy, Loop, Mmad, Phase, Step, Tensor, Tile, unit_of
from tiler.ir.tape import Tape
from tiler.sim.costs import price_step

_ZERO = as_expr(0)


@dataclass(eq=False)
class Op:
    """Waits for flags, holds a pipe, then sets flags. Without a step it is flags alone."""

    pipe: int
    step: Step | None = None
    waits: list[int] = field(default_factory=list)
    posts: list[tuple[int, int]] = field(default_factory=list)
    """Each queue, and the cycles that the flag takes to arrive."""
    cycles: Expr = _ZERO
    issuers: int = 1
    """How many cores run it for each core that the phase counts."""
    tensor: Tensor | None = None
    """The one that it copies to or from."""
    bytes: Expr = _ZERO
    """What all its issuers move to or from that tensor."""
    drains: bool = False
    """Whether its cycles include its latency."""


@dataclass(eq=False)
class Nest:
    loop: Loop
    size: str
    """The variable for the size of the current tile."""
    bounds: Tape
    """Gives the iterations, the size of a whole one, the size of the last, and the lag."""
    early: Routine
    late: Routine | None

    @property
    def parts(self) -> tuple[Routine, ...]:
        return (self.early, self.late) if self.late else (self.early,)


@dataclass(eq=False)
class Routine:
    nodes: list[Op | Nest]
    cycles: Tape
    """Gives each node's own cycles."""
    moves: list[Tensor]
    traffic: Tape
    """Gives the bytes of each of `moves`."""
    names: tuple[str, ...]
    """The variables that it and its loops depend on."""

    @cached_property
    def moves_any(self) -> bool:
        nests = (node for node in self.nodes if isinstance(node, Nest))
        return bool(self.moves) or any(part.moves_any for nest in nests for part in nest.parts)


class Queue(NamedTuple):
    waiter: int
    """The pipe that waits for its flags."""
    buffer: Buffer
    """Whose tiles it passes on."""
    is_free: bool = False
    """Whether it holds the buffer's free slots."""


class Wiring:
    def __init__(self, phase: Phase, chip: Chip, sharing: Expr | None = None) -> None:
        self.chip = chip
        self._sharing = sharing
        self.two_cores = chip.split and len(phase.units) == 2
        """Whether a task runs on a cube core and its vector cores, of which one is simulated."""
        self.pipes: list[str] = []
        self.units: list[str] = []
        """The core that each pipe is on."""
        self.queues: list[Queue] = []
        self.steps = list(_list_steps(phase.body))
        self._uses = Counter(tile for step in self.steps for tile in step.tiles)
        self._drained: set[Step] = set()
        """The last of each run of loads on a path that drains."""
        self.body, _ = self._wire(phase.body, [])
        self.slots = Tape(queue.buffer.count if queue.is_free else 0 for queue in self.queues)

    def issue_cycles(self, steps: Sequence[Any]) -> list[Any]:
        """The work of each core's scalar unit, given the steps issued to each pipe."""
        issued = dict.fromkeys(self.units, 0)
        for unit, count in zip(self.units, steps, strict=True):
            issued[unit] += count
        return [count * self.chip.overheads.issue_cycles for count in issued.values()]

    def pipe_of(self, step: Step) -> int:
        if isinstance(step, Copy):
            name = self.chip.path(*step.route).pipe
        else:
            name = "cube" if isinstance(step, Mmad) else "vector"
        unit = unit_of(step) if self.two_cores else "core"
        if (name, unit) == ("mte2", "vector"):
            name = "vector_mte2"
        if name not in self.pipes:
            self.pipes.append(name)
            self.units.append(unit)
        return self.pipes.index(name)

    def _add_free_queue(self, waiter: int, buffer: Buffer) -> int:
        """All the tiles of a buffer share one."""
        queue = Queue(waiter, buffer, is_free=True)
        if queue not in self.queues:
            if any(other.is_free and other.buffer is buffer for other in self.queues):
                raise ValueError(f"the tiles of buffer {buffer.name} start on different pipes")
            self.queues.append(queue)
        return self.queues.index(queue)

    def _wire(self, early: list[Step | Loop], late: list[Step | Loop]) -> tuple[Routine, Routine]:
        body = early + late
        self._drained.update(self._find_drained(body))
        # Each child becomes: the flags before it, itself, the flags after it.
        slots: list[list[Op | Nest]] = [[self._make_node(child)] for child in body]
        users: dict[Tile, list[tuple[int, Step]]] = {}
        for index, child in enumerate(body):
            for step in _list_steps([child]):
                for tile in step.tiles:
                    users.setdefault(tile, []).append((index, step))
        for tile, uses in users.items():
            inside_one_loop = uses[0][0] == uses[-1][0] and isinstance(body[uses[0][0]], Loop)
            if len(uses) == self._uses[tile] and not inside_one_loop:
                self._pass_on(tile, uses, slots)
        return _make_routine(slots[: len(early)]), _make_routine(slots[len(early) :])

    def _find_drained(self, body: list[Step | Loop]) -> Iterator[Step]:
        """A run of loads may go on into a loop."""
        for at, child in enumerate(body):
            if isinstance(child, Copy) and self.chip.path(*child.route).drains:
                following = next(_list_steps(body[at + 1 :]), None)
                if not (isinstance(following, Copy) and following.route == child.route):
                    yield child

    def _make_node(self, child: Step | Loop) -> Op | Nest:
        if not isinstance(child, Loop):
            return self._make_op(child)
        early, late = self._wire(child.body, child.late)
        extent, tile = child.extent, child.tile
        bounds = (ceil_div(extent, tile), minimum(tile, extent), tail(extent, tile), child.lag)
        return Nest(child, child.size.value, Tape(bounds), early, late if child.late else None)

    def _make_op(self, step: Step) -> Op:
        op = Op(self.pipe_of(step), step, drains=step in self._drained)
        if self.units[op.pipe] == "vector":
            op.issuers = self.chip.vectors_per_core
        op.cycles = price_step(step, self.chip, op.issuers, self._sharing, op.drains)
        if isinstance(step, Copy) and step.tensor:
            op.tensor, op.bytes = step.tensor, step.rows * step.row_bytes * float(op.issuers)
        return op

    def _pass_on(
        self, tile: Tile, uses: list[tuple[int, Step]], slots: list[list[Op | Nest]]
    ) -> None:
        holders = [(pipe, list(run)) for pipe, run in groupby(uses, lambda u: self.pipe_of(u[1]))]
        free = queue = self._add_free_queue(holders[0][0], tile.buffer)
        for turn, (pipe, run) in enumerate(holders):
            first, (last, final_step) = run[0][0], run[-1]
            _find_flag_op(slots[first], pipe, before=True).waits.append(queue)
            following, upcoming = holders[(turn + 1) % len(holders)]
            handed_on = turn + 1 < len(holders)
            if handed_on and upcoming[0][0] == last:
                raise ValueError(f"two pipes use one tile of {tile.buffer.name} inside a loop")
            if handed_on:
                self.queues.append(Queue(following, tile.buffer))
            queue = len(self.queues) - 1 if handed_on else free
            delay = 0
            is_awaited = isinstance(final_step, Copy) and (final_step.target is tile or handed_on)
            if isinstance(final_step, Copy) and is_awaited and final_step not in self._drained:
                delay += self.chip.path(*final_step.route).latency
            if self.units[pipe] != self.units[following]:
                delay += self.chip.overheads.flag_cycles
            _find_flag_op(slots[last], pipe, before=False).posts.append((queue, delay))


def _make_routine(slots: list[list[Op | Nest]]) -> Routine:
    nodes = [node for slot in slots for node in slot]
    cycles = Tape(node.cycles if isinstance(node, Op) else 0 for node in nodes)
    moves = [(node.tensor, node.bytes) for node in nodes if isinstance(node, Op) and node.tensor]
    names = set(cycles.names)
    for node in nodes:
        if isinstance(node, Nest):
            names.update(node.bounds.names)
            names |= {name for part in node.parts for name in part.names} - {node.size}
    tensors, traffic = [tensor for tensor, _ in moves], Tape(size for _, size in moves)
    return Routine(nodes, cycles, tensors, traffic, tuple(sorted(names)))


def _find_flag_op(slot: list[Op | Nest], pipe: int, before: bool) -> Op:
    """The op that carries a pipe's flags around a child: the child itself, if it is a step."""
    main = next(i for i, node in enumerate(slot) if isinstance(node, Nest) or node.step)
    for node in slot[: main + 1] if before else slot[main:]:
        if isinstance(node, Op) and node.pipe == pipe:
            return node
    op = Op(pipe)
    slot.insert(0 if before else len(slot), op)
    return op


def _list_steps(body: list[Step | Loop]) -> Iterator[Step]:
    for node in body:
        if isinstance(node, Loop):
            yield from _list_steps(node.body + node.late)
        else:
            yield node

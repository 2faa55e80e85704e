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

from tiler.ir.chip import Chip
from tiler.ir.expr import Expr, as_expr, ceil_div, minimum, tail
from tiler.ir.program import Buffer, Copy, Loop, Mmad, Phase, Step, Tensor, Tile, unit_of
from tiler.ir.tape import Tape
from tiler.sim.costs import step_cycles


@dataclass(eq=False)
class Op:
    """Waits for flags, holds a pipe, then sets flags. Without a step it is flags alone."""

    pipe: int
    step: Step | None = None
    waits: list[int] = field(default_factory=list)
    posts: list[tuple[int, int]] = field(default_factory=list)
    """Each queue, and the cycles that the flag takes to arrive."""


@dataclass(eq=False)
class Nest:
    size: str
    bounds: Tape
    """Gives the iterations, the size of a whole one, the size of the last, and the lag."""
    early: Routine
    late: Routine | None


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
        parts = (part for nest in nests for part in (nest.early, nest.late) if part)
        return bool(self.moves) or any(part.moves_any for part in parts)


@dataclass(frozen=True)
class Queue:
    waiter: int
    buffer: Buffer | None = None
    """Set on the queue of a buffer's free slots."""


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
        self._uses = Counter(tile for step in _steps(phase.body) for tile in step.tiles)
        self.body, _ = self._wire(phase.body, [])
        self.slots = Tape(queue.buffer.count if queue.buffer else 0 for queue in self.queues)

    def scalar_cycles(self, steps: Sequence[int]) -> int:
        """The work of the busier scalar unit, given the steps issued to each pipe."""
        issued: Counter[str] = Counter()
        for unit, count in zip(self.units, steps, strict=True):
            issued[unit] += count
        return max(issued.values()) * self.chip.overheads.issue_cycles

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

    def _queue(self, waiter: int, buffer: Buffer | None = None) -> int:
        queue = Queue(waiter, buffer)
        if buffer and queue in self.queues:
            return self.queues.index(queue)
        if buffer and any(other.buffer is buffer for other in self.queues):
            raise ValueError(f"the tiles of buffer {buffer.name} start on different pipes")
        self.queues.append(queue)
        return len(self.queues) - 1

    def _wire(self, early: list[Step | Loop], late: list[Step | Loop]) -> tuple[Routine, Routine]:
        body = early + late
        # Each child becomes: the flags before it, itself, the flags after it.
        slots: list[list[Op | Nest]] = [[self._child(child)] for child in body]
        users: dict[Tile, list[tuple[int, Step]]] = {}
        for index, child in enumerate(body):
            for step in _steps([child]):
                for tile in step.tiles:
                    users.setdefault(tile, []).append((index, step))
        for tile, uses in users.items():
            inside_one_loop = uses[0][0] == uses[-1][0] and isinstance(body[uses[0][0]], Loop)
            if len(uses) == self._uses[tile] and not inside_one_loop:
                self._pass_on(tile, uses, slots)
        return self._routine(slots[: len(early)]), self._routine(slots[len(early) :])

    def _child(self, child: Step | Loop) -> Op | Nest:
        if not isinstance(child, Loop):
            return Op(self.pipe_of(child), child)
        early, late = self._wire(child.body, child.late)
        extent, tile = child.extent, child.tile
        bounds = (ceil_div(extent, tile), minimum(tile, extent), tail(extent, tile), child.lag)
        return Nest(child.size.value, Tape(bounds), early, late if child.late else None)

    def _pass_on(
        self, tile: Tile, uses: list[tuple[int, Step]], slots: list[list[Op | Nest]]
    ) -> None:
        holders = [(pipe, list(run)) for pipe, run in groupby(uses, lambda u: self.pipe_of(u[1]))]
        free = queue = self._queue(holders[0][0], tile.buffer)
        for turn, (pipe, run) in enumerate(holders):
            first, (last, final_step) = run[0][0], run[-1]
            _flag_op(slots[first], pipe, before=True).waits.append(queue)
            following, upcoming = holders[(turn + 1) % len(holders)]
            handed_on = turn + 1 < len(holders)
            if handed_on and upcoming[0][0] == last:
                raise ValueError(f"two pipes use one tile of {tile.buffer.name} inside a loop")
            queue = self._queue(following) if handed_on else free
            delay = 0
            if isinstance(final_step, Copy) and (final_step.target is tile or handed_on):
                delay += self.chip.path(*final_step.route).latency
            if self.units[pipe] != self.units[following]:
                delay += self.chip.overheads.flag_cycles
            _flag_op(slots[last], pipe, before=False).posts.append((queue, delay))

    def _routine(self, slots: list[list[Op | Nest]]) -> Routine:
        nodes = [node for slot in slots for node in slot]
        cycles: list[Expr] = []
        moves: list[Tensor] = []
        traffic: list[Expr] = []
        names: set[str] = set()
        for node in nodes:
            cycles.append(as_expr(0))
            if isinstance(node, Nest):
                inner = {*node.early.names, *(node.late.names if node.late else ())}
                names |= inner - {node.size} | set(node.bounds.names)
            elif node.step:
                issuers = self.chip.vectors_per_core if self.units[node.pipe] == "vector" else 1
                cycles[-1] = step_cycles(node.step, self.chip, issuers, self._sharing)
                names |= cycles[-1].names
                if isinstance(node.step, Copy) and node.step.tensor:
                    moves.append(node.step.tensor)
                    traffic.append(node.step.rows * node.step.row_bytes * float(issuers))
        return Routine(nodes, Tape(cycles), moves, Tape(traffic), tuple(sorted(names)))


def _flag_op(slot: list[Op | Nest], pipe: int, before: bool) -> Op:
    """The op that carries a pipe's flags around a child: the child itself, if it is a step."""
    main = next(i for i, node in enumerate(slot) if isinstance(node, Nest) or node.step)
    for node in slot[: main + 1] if before else slot[main:]:
        if isinstance(node, Op) and node.pipe == pipe:
            return node
    op = Op(pipe)
    slot.insert(0 if before else len(slot), op)
    return op


def _steps(body: list[Step | Loop]) -> Iterator[Step]:
    for node in body:
        if isinstance(node, Loop):
            yield from _steps(node.body + node.late)
        else:
            yield node

"""A closed formula for a phase's time, with which host code chooses a tiling at run time.

Step costs, traffic, flag delays and the memory system are the simulator's own. Only the schedule
is simplified: every tile has the mean size, and a core takes as long as its busiest pipe or
buffer, plus one pass through all the other steps to fill and drain.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tiler.ir import expr as e
from tiler.ir.chip import Chip
from tiler.ir.expr import Expr, Value
from tiler.ir.program import Buffer, Compute, Copy, Phase, Step, Tensor
from tiler.sim.memory import MemorySystem
from tiler.sim.wiring import Nest, Op, Routine, Wiring


class _Visit(NamedTuple):
    """An op, the mean sizes that it works on, and how often the busiest core runs it."""

    op: Op
    sizes: Mapping[str, Value]
    times: Expr


class Estimate:
    def __init__(self, phase: Phase, chip: Chip, memory: MemorySystem) -> None:
        self._wiring = wiring = Wiring(phase, chip)
        tasks = e.let("tasks", phase.tasks)
        sizes, turns = _find_mean_task(phase, tasks)
        self._visits = list(_visit(wiring.body, sizes, turns))
        self.sharers = e.let("sharers", tasks / turns)
        """How many cores draw on the chip's bandwidth, on average over the phase."""
        moved: dict[Tensor, Expr] = {}
        for op, inner, times in self._visits:
            if op.tensor:
                moved[op.tensor] = moved.get(op.tensor, 0) + times * op.bytes.given(inner)
        traffic = {t: e.let(f"{t.name} bytes", size * self.sharers) for t, size in moved.items()}
        self.flow = memory.serve(traffic)
        self.shares = memory.variables(self.flow.misses, self.sharers, self.flow.crowding)
        """The variables that the cost of a copy depends on."""

    def price(self, op: Op, sizes: Mapping[str, Value]) -> Expr:
        """The cycles of one step."""
        return op.cycles.given({**sizes, **self.shares})

    def take_largest(self, *values: Expr) -> Expr:
        return e.maximum(*values)

    def build_cycles(self) -> Expr:
        wiring = self._wiring
        busy = [e.as_expr(0) for _ in wiring.pipes]
        steps = busy.copy()
        held: dict[Buffer, Expr] = {}
        delayed: dict[Buffer, Expr] = {}
        one_pass = e.as_expr(0)
        for op, sizes, times in self._visits:
            if op.step:
                cost = e.let(_name_step(op.step), self.price(op, sizes))
                one_pass += cost
                busy[op.pipe] += (times - 1) * cost
                steps[op.pipe] += times
                for buffer in dict.fromkeys(tile.buffer for tile in op.step.tiles):
                    held[buffer] = held.get(buffer, 0) + (times - 1) * cost
            for queue, delay in op.posts:
                if delay:
                    buffer = wiring.queues[queue].buffer
                    delayed[buffer] = delayed.get(buffer, 0) + (times - 1) * delay
        one_pass += sum(delay for op, _, _ in self._visits for _, delay in op.posts)

        loads = [e.let(f"{p} cycles", work) for p, work in zip(wiring.pipes, busy, strict=True)]
        for buffer, delays in delayed.items():  # a slot is held while it is filled and used
            pace = (held[buffer] + delays) / e.maximum(buffer.count, 1)
            loads.append(e.let(f"{buffer.memory} {buffer.name} held", pace))
        core = e.let("core", e.let("one pass", one_pass) + self.take_largest(*loads))
        issuing = [e.let("issuing", cycles) for cycles in wiring.issue_cycles(steps)]
        return self.take_largest(core, *issuing, self.flow.l2_floor, self.flow.memory_floor)


def _find_mean_task(phase: Phase, tasks: Expr) -> tuple[dict[str, Value], Expr]:
    """The sizes of the busiest core's mean task, and how many it runs."""
    cores = e.let("busy cores", e.maximum(phase.used_cores, 1))
    waves = e.let("waves", e.ceil_div(tasks, cores))
    sizes: dict[str, Value] = {}
    for axis in phase.axes:
        whole = e.minimum(axis.extent, axis.whole[1])
        mean = e.where(waves > 1, e.ceil_div(axis.extent, axis.count), whole)
        sizes[axis.size.value] = size = e.let(f"{_name_size(axis.extent)} per task", mean)
        if axis.start is not None:  # tasks that grow are dealt in mirrored pairs
            last = e.maximum(axis.extent - size, 0)
            sizes[axis.start.value] = e.let("start", e.where(waves > 1, last // 2, last))
            waves = e.let("turns", e.where(waves > 1, 2 * e.ceil_div(tasks, 2 * cores), 1))
    return sizes, e.let("task runs", e.apply("ceil", waves))


def _visit(routine: Routine, sizes: Mapping[str, Value], times: Expr) -> Iterator[_Visit]:
    for node in routine.nodes:
        if not isinstance(node, Nest):
            yield _Visit(node, sizes, times)
            continue
        extent, name = node.loop.extent.given(sizes), _name_size(node.loop.tile)
        trips = e.let(f"{name} trips", e.ceil_div(extent, node.loop.tile.given(sizes)))
        inner = {**sizes, node.size: e.let(f"{name} mean", e.ceil_div(extent, trips))}
        runs = e.let(f"{name} runs", e.apply("ceil", times * trips))
        for part in node.parts:
            yield from _visit(part, inner, runs)


def _name_size(size: Expr) -> str:
    """A word for a loop or an axis."""
    return str(size.value) if size.op in ("var", "let") and size.value[0] != "_" else "piece"


def _name_step(step: Step) -> str:
    if isinstance(step, Copy):
        return f"{step.tiles[0].buffer.name} to {step.route[1]}"
    return "vector step" if isinstance(step, Compute) else type(step).__name__

"""Lists a phase's tasks, and the boxes that a step touches in each, without running any."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

import numpy as np

from tiler.interpret.binding import Binding
from tiler.interpret.tensors import MOST_TASKS, Box, Fault, TooLarge
from tiler.ir.expr import Expr, total
from tiler.ir.program import Phase
from tiler.ir.steps import Repeat
from tiler.ir.tape import Tape
from tiler.ir.views import LANE, View, list_terms

Columns: TypeAlias = dict[str, Any]
"""For each variable, an array with an entry for each task or iteration."""
TASK, CORE, TURN = "task", "core", "turn"


def deal(phase: Phase, binding: Binding, launched: int, stride: int) -> Columns:
    """Core c takes tasks c, c + stride, and so on. Any other order gives the same results."""
    counts = [binding.number(each) for each in (phase.copies, *(a.count for a in phase.axes))]
    if prod(counts) > MOST_TASKS:
        raise TooLarge
    if min(launched, prod(counts)) > stride:
        raise Fault(f"cores 0 and {stride} both run task {stride}: too many cores are launched")
    by_core = [np.arange(core, prod(counts), stride) for core in range(launched)]
    numbers = np.concatenate(by_core)
    copies, *indices = (
        np.unravel_index(numbers, counts) if len(numbers) else [numbers] * len(counts)
    )
    cores = np.repeat(np.arange(launched), [len(each) for each in by_core])
    tasks = {TASK: np.arange(len(numbers)), CORE: cores, phase.copy.value: copies}
    for axis, index in zip(phase.axes, indices, strict=True):
        tasks[axis.index.value] = index
        tasks[axis.offset.value], tasks[axis.size.value] = evaluate(binding, axis.piece, tasks)
        for column in axis.columns[1:]:
            (tasks[column.variable.value],) = evaluate(binding, [column.piece], tasks)
    return tasks


def evaluate(binding: Binding, formulas: Sequence[Expr], columns: Columns) -> list[Any]:
    results = binding.compile(formulas).on_arrays(columns)
    return [np.broadcast_to(each, len(columns[TASK])) for each in results]


def select(columns: Columns, which: Any) -> Columns:
    return {name: column[which] for name, column in columns.items()}


def count_turns(loop: Repeat, binding: Binding, columns: Columns) -> Any:
    return np.maximum(evaluate(binding, [loop.count], columns)[0], 0)


def unroll(loop: Repeat, binding: Binding, columns: Columns) -> Columns:
    """An entry for each iteration of each entry. TURN numbers those of the outermost loop."""
    counts = count_turns(loop, binding, columns)
    if counts.sum() > MOST_TASKS:
        raise TooLarge
    unrolled = select(columns, np.repeat(np.arange(len(counts)), counts))
    turns = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    extent, tile = evaluate(binding, [loop.extent, loop.tile], unrolled)
    unrolled[loop.offset.value] = turns * tile
    unrolled[loop.size.value] = np.minimum(tile, extent - turns * tile)
    return {TURN: turns, **unrolled}


@dataclass(frozen=True)
class Footprint:
    """The boxes that a step touches, with the task that each belongs to."""

    box: Box
    columns: Columns

    def find_touching(self, other: Box) -> Any:
        """Which of its boxes overlap that one."""
        touches = np.ones(len(self.columns[TASK]), bool)
        for (start, size), (first, length) in zip(self.box, other, strict=True):
            touches &= (start < first + length) & (first < start + size)
        return touches


@dataclass(frozen=True)
class Access:
    """One step's view of a tensor."""

    view: View
    loops: tuple[Repeat, ...]
    when: Expr
    may_repeat: bool = False
    """Whether it may touch an element more than once, as an atomic add may."""

    def trace(self, binding: Binding, tasks: Columns, lanes: int, kept_loops: int = 0) -> Footprint:
        """Iterations whose boxes lie side by side give one box, but for the outer `kept_loops`."""
        starts = [binding.bind(each) for each in self.view.start]
        sizes = [binding.bind(each) for each in self.view.extent]
        when, loops = binding.bind(self.when), list(self.loops)
        while len(loops) > kept_loops and self._absorb(loops[-1], binding, starts, sizes, when):
            loops.pop()
        formulas = [when, *starts, *sizes]
        extents = (binding.bind(loop.extent) for loop in loops)
        if any(LANE.value in each.names for each in (*formulas, *extents)):
            count = len(tasks[TASK])
            tasks = select(tasks, np.repeat(np.arange(count), lanes))
            tasks[LANE.value] = np.tile(np.arange(lanes), count)
        for loop in loops:
            tasks = unroll(loop, binding, tasks)
        runs, *numbers = (
            np.broadcast_to(e, len(tasks[TASK])) for e in Tape(formulas).on_arrays(tasks)
        )
        kept = np.logical_and.reduce([runs, *(size != 0 for size in numbers[len(starts) :])])
        box = zip(numbers[: len(starts)], numbers[len(starts) :], strict=True)
        return Footprint([(start[kept], size[kept]) for start, size in box], select(tasks, kept))

    def _absorb(
        self, loop: Repeat, binding: Binding, starts: list[Expr], sizes: list[Expr], when: Expr
    ) -> bool:
        """Widens the box to all of a loop's iterations, if they tile one of its axes."""
        offset, names = loop.offset.value, {loop.offset.value, loop.size.value}
        moving = [a for a in range(len(starts)) if names & (starts[a].names | sizes[a].names)]
        if names & when.names or len(moving) != 1:
            return self.may_repeat and not moving and not names & when.names
        axis, tile = moving[0], binding.bind(loop.tile)
        terms = list_terms(starts[axis])
        others = [term for term in terms if not (term.op == "var" and term.value == offset)]
        is_tile = sizes[axis].op == "var" and sizes[axis].value == loop.size.value
        is_single = (
            not sizes[axis].names and not tile.names and sizes[axis].value == tile.value == 1
        )
        if len(others) != len(terms) - 1 or any(names & term.names for term in others):
            return False
        if not is_tile and not is_single:
            return False
        starts[axis], sizes[axis] = total(others), binding.bind(loop.extent)
        return True

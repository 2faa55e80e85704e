"""Which core runs which tasks.

Tasks form groups: whole ones, then each kind of edge. They are dealt to the cores in turn, and
each group carries on from the core where the one before ended.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product as combinations
from typing import Any

from tiler.ir.expr import Expr, Value, ceil_div, maximum, product, total, var, where
from tiler.ir.program import Axis, Loop, Phase
from tiler.ir.tape import Tape

INDEX = "_index"
"""The variable for an item's position within its group."""


@dataclass(frozen=True, eq=False)
class Group:
    """`count` items, each one task or a mirrored pair. They repeat after `period` items."""

    count: Expr
    tasks: tuple[dict[str, Expr], ...]
    """The values of the axes' variables in each task of an item."""
    period: Value = 1

    @property
    def varies(self) -> bool:
        return any(INDEX in value.names for task in self.tasks for value in task.values())


class Dealing:
    def __init__(self, phase: Phase) -> None:
        growing = any(axis.start is not None for axis in phase.axes)
        self.groups = _pair_tasks(phase, *phase.axes) if growing else _grid(phase)
        self.cores = phase.used_cores
        self._counts = Tape([self.cores, *(x for g in self.groups for x in (g.count, g.period))])
        self._tasks = [
            [(tuple(task), Tape(task.values())) for task in g.tasks] for g in self.groups
        ]
        # Where tasks differ, their work is taken to be their size times the loop that grows.
        starts = {axis.start.value for axis in phase.axes if axis.start is not None}
        loops = (node.extent for node in phase.body if isinstance(node, Loop))
        length = total(extent for extent in loops if extent.names & starts)
        work = product((*(axis.size for axis in phase.axes), length))
        self._work = [Tape([total(work.given(task) for task in g.tasks)]) for g in self.groups]
        tapes = [self._counts, *self._work, *(tape for each in self._tasks for _, tape in each)]
        self.names = sorted({name for tape in tapes for name in tape.names} - {INDEX})
        """The sizes and parameters that the dealing depends on."""

    def work(self, group: int, indices: Any, values: Mapping[str, Any]) -> Any:
        """A measure of the work in each of those items, for a phase whose tasks differ."""
        return self._work[group].on_arrays({**values, INDEX: indices})[0] + 0.0 * indices

    def counts(self, values: Mapping[str, Any]) -> tuple[int, list[int], list[int]]:
        """The cores in use, then each group's count and period."""
        cores, *rest = self._counts(values)
        return cores, rest[::2], rest[1::2]

    def item(self, group: int, index: int, values: Mapping[str, Any]) -> list[dict[str, Any]]:
        """The variables of each task in one item."""
        return [{**values, **task} for task in self.list_tasks(group, index, values)]

    def list_tasks(
        self, group: int, index: int, values: Mapping[str, Any]
    ) -> list[Mapping[str, Any]]:
        """The same, with only the axes' variables."""
        known = {**values, INDEX: index}
        return [dict(zip(names, tape(known), strict=True)) for names, tape in self._tasks[group]]

    def first_core(self) -> list[tuple[Expr, dict[str, Expr]]]:
        """Core 0's tasks in order, with how many of each. Its first item stands for a group."""
        tasks, dealt = [], product([0])
        for group in self.groups:
            first = (0 - dealt) % self.cores
            tasks += _list_tasks(
                group, first, ceil_div(maximum(group.count - first, 0), self.cores)
            )
            dealt = dealt + group.count
        return tasks

    def everything(self, samples: int) -> list[tuple[Expr, dict[str, Expr]]]:
        """All cores' tasks, with how many of each. Varying groups are sampled evenly."""
        tasks = []
        for group in self.groups:
            turns = samples if group.varies else 1
            for turn in range(turns):
                index = (2 * turn + 1) * product([group.period]) // (2 * turns)
                tasks += _list_tasks(group, index, group.count / turns)
        return tasks


def share(core: int, cores: int, counts: list[int]) -> list[range]:
    """The items of each group that a core runs."""
    items, dealt = [], 0
    for count in counts:
        items.append(range((core - dealt) % cores, count, cores))
        dealt += count
    return items


def _list_tasks(group: Group, index: Expr, times: Expr) -> list[tuple[Expr, dict[str, Expr]]]:
    return [
        (times, {name: value.given({INDEX: index}) for name, value in task.items()})
        for task in group.tasks
    ]


def _grid(phase: Phase) -> list[Group]:
    return [
        Group(
            product((phase.copies, *(count for count, _ in kinds))),
            ({name: value for _, sizes in kinds for name, value in sizes.items()},),
        )
        for kinds in combinations(*(axis.list_kinds() for axis in phase.axes))
    ]


def _pair_tasks(phase: Phase, axis: Axis) -> list[Group]:
    """The longest task goes with the shortest, and so on, unless each can have its own core."""
    (blocks, tile), (edges, edge_size) = axis.whole, axis.edges[0]

    def task(block: Value, size: Expr = tile) -> dict[str, Expr]:
        assert axis.start is not None
        return {axis.size.value: size, axis.start.value: maximum(block, 0) * tile}

    paired = phase.tasks > phase.cores
    pairs, singles = where(paired, blocks // 2, 0), where(paired, blocks % 2, blocks)
    pair, single = var(INDEX) % maximum(pairs, 1), var(INDEX) % maximum(singles, 1)
    alone = where(paired, blocks // 2, blocks - 1 - single)
    return [
        Group(phase.copies * pairs, (task(blocks - 1 - pair), task(pair)), maximum(pairs, 1)),
        Group(phase.copies * singles, (task(alone),), maximum(singles, 1)),
        Group(phase.copies * edges, (task(blocks, edge_size),)),
    ]

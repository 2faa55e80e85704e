"""Holds a kernel's steps to the operator's plain formula.

Coverage is worked out for every task. Numbers are checked on as many as is quick. When a step
reads the workspace, the earlier tasks that write that part of it are run first.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from tiler.interpret.binding import Binding
from tiler.interpret.core import Core, Program
from tiler.interpret.coverage import check_covered_once
from tiler.interpret.results import Results
from tiler.interpret.tasks import CORE, TASK, TURN, Access, Footprint, count_turns, deal, select
from tiler.interpret.tensors import Box, Fault, MadeUpInputs, Workspace, check_inside, fold, unfold
from tiler.ir.errors import InputError
from tiler.ir.formula import Formula, Scatter
from tiler.ir.kernel import Kernel
from tiler.ir.program import Copy, Phase, Tensor
from tiler.ir.steps import ALWAYS, Move, Multiply, Priced, Repeat, walk_actions
from tiler.ir.views import View

Turns = Mapping[Repeat, Collection[int]]
_GOLDEN = 0.6180339887
_SPREAD_TASKS = 1 << 16
_TURNS_TOGETHER = 16


class Stage:
    """A phase that runs, with its tasks.

    A *piece* is the least that can be run alone: a task or, where a task is loops that each write
    their own results, one iteration of such a loop.
    """

    def __init__(self, phase: Phase, kernel: Kernel, binding: Binding, block_dim: int) -> None:
        lanes = kernel.chip.vectors_per_core
        has_cube = any("cube" in each.units for each in kernel.phases)
        per_block = lanes if has_cube and "cube" not in phase.units else 1
        stride = binding.number(kernel.block_dim) * per_block
        self.binding = binding
        self.tasks = deal(phase, binding, block_dim * per_block, stride)
        self.program = Program(phase, binding, lanes if len(phase.units) == 2 else 1)
        self.reads, self.writes = _list_accesses(phase)
        loops = dict.fromkeys(each.loops[0] for each in self.writes if each.loops)
        actions = walk_actions(phase.program)
        heavy = (around[:1] for step, around in actions if isinstance(step, Multiply))
        is_divisible = all(around and around[0] in loops for around in heavy)
        self.turn_counts = {
            loop: count_turns(loop, binding, self.tasks) for loop in loops if is_divisible
        }
        self.pieces = np.maximum(sum(self.turn_counts.values(), 0 * self.tasks[TASK]), 1)
        """How many each task has."""
        self.done: set[tuple[int, Repeat | None, int]] = set()
        self._footprints: dict[Access, Footprint] = {}

    def trace(self, access: Access) -> Footprint:
        if access not in self._footprints:
            self._footprints[access] = access.trace(self.binding, self.tasks, self.program.lanes)
        return self._footprints[access]

    def find_turns(self, access: Access, task: int, box: Box) -> Turns:
        """The iterations of a task in which that access touches the box."""
        turns: dict[Repeat, list[int]] = {loop: [] for loop in self.turn_counts}
        if access.loops and access.loops[0] in turns:
            alone = select(self.tasks, [task])
            each = access.trace(self.binding, alone, self.program.lanes, kept_loops=1)
            turns[access.loops[0]] = np.unique(each.columns[TURN][each.find_touching(box)]).tolist()
        return turns

    def list_needed(self) -> list[int]:
        """The first task of every size that there is, so every kind of tail, and the last."""
        sizes = [self.tasks[axis.size.value] for axis in self.program.phase.axes]
        firsts = np.unique(np.array([*sizes, self.pieces]), axis=1, return_index=True)[1]
        return list(dict.fromkeys([*firsts.tolist(), len(self.pieces) - 1]))

    def list_sample(self) -> Iterator[tuple[bool, int, Turns]]:
        """All its pieces, or a great many, each with whether it must be run. Those come first."""

        def choose(task: int, places: Collection[float]) -> Turns:
            counts = {loop: int(each[task]) for loop, each in self.turn_counts.items()}
            return {
                loop: sorted({min(int(at * count), count - 1) for at in places}) if count else []
                for loop, count in counts.items()
            }

        for task in self.list_needed():
            yield True, task, choose(task, (0, 1))
        order = np.argsort(self.tasks[TASK] * _GOLDEN % 1)[:_SPREAD_TASKS].tolist()
        for task in order:
            yield False, task, choose(task, [(task + 1) * _GOLDEN % 1])
        most = max((int(each.max()) for each in self.turn_counts.values()), default=0)
        for first in range(0, most, _TURNS_TOGETHER):
            for task in order:
                end = first + _TURNS_TOGETHER
                counts = self.turn_counts.items()
                yield False, task, {loop: range(first, min(end, n[task])) for loop, n in counts}


def _list_accesses(phase: Phase) -> tuple[list[Access], list[Access]]:
    """Its reads of tensors, and its writes."""
    reads, writes = [], []
    for step, loops in walk_actions(phase.program):
        if isinstance(step, Move):
            reads.append(Access(step.source, loops, step.when))
            writes.append(Access(step.target, loops, step.when, step.atomic))
        elif isinstance(step, Priced) and isinstance(step.step, Copy):
            for view in step.views:
                is_write = view.place is step.step.target
                repeats = step.step.atomic or not is_write
                (writes if is_write else reads).append(Access(view, loops, ALWAYS, repeats))
    return (
        [each for each in reads if isinstance(each.view.place, Tensor)],
        [each for each in writes if isinstance(each.view.place, Tensor)],
    )


class Machine:
    def __init__(self, kernel: Kernel, binding: Binding, block_dim: int, formula: Formula) -> None:
        if not 1 <= block_dim <= kernel.chip.limits.block_dim:
            raise Fault(f"the block dim is {block_dim:,}")
        values = binding.values
        self.formula, self.binding = formula, binding
        self.tensors = {each.name: each for each in kernel.tensors if each.shape}
        self.shapes = {
            name: tuple(side.at(values) for side in each.shape)
            for name, each in self.tensors.items()
        }
        given = {name: self.shapes[name] for name, t in self.tensors.items() if t.role == "input"}
        self.inputs = MadeUpInputs(given, values, formula.samples)
        running = (phase for phase in kernel.phases if phase.when.at(values))
        self.stages = [Stage(phase, kernel, binding, block_dim) for phase in running]
        self.workspace: dict[str, Workspace] = defaultdict(Workspace)
        self.max_error = 0.0
        self.unchecked: list[str] = []
        """What could not be checked, and why."""
        self._effort = 0

    @property
    def effort(self) -> int:
        return self._effort + self.inputs.effort

    def find_dims(self, view: View) -> list[int]:
        """Of a tensor, whatever the TilingData says."""
        return [side.at(self.binding.values) for side in view.dims]

    def check_bounds(self, with_reads: bool) -> None:
        """In every task. Without `with_reads`, reads are checked only in the tasks that are run."""
        for stage in self.stages:
            for name in (each.view.name for each in stage.writes):
                if self.tensors[name].role == "input":
                    raise Fault(f"a step writes to {name}, which is an input")
            for access in (*stage.writes, *(stage.reads if with_reads else ())):
                if not isinstance(self.formula.outputs.get(access.view.name), Scatter):
                    self._check_inside(access.view, stage.trace(access))

    def _check_inside(self, view: View, footprint: Footprint) -> None:
        dims = self.find_dims(view)
        outside = np.zeros(len(footprint.columns[TASK]), bool)
        for (start, size), side in zip(footprint.box, dims, strict=True):
            outside |= (start < 0) | (size < 1) | (start + size > side)
        for at in np.flatnonzero(outside)[:1]:
            try:
                check_inside(view.name, dims, [(s[at], n[at]) for s, n in footprint.box])
            except Fault as fault:
                raise Fault(f"core {footprint.columns[CORE][at]}: {fault}") from None

    def check_coverage(self, outputs: Collection[str]) -> None:
        """Each element of those outputs is written once. Where an output is a scatter, each
        element of its source is read once."""
        for name in outputs:
            output = self.formula.outputs.get(name)
            covered, verb = (
                (output.source, "read") if isinstance(output, Scatter) else (name, "written")
            )
            found = [
                (access, stage.trace(access).box)
                for stage in self.stages
                for access in (stage.reads if verb == "read" else stage.writes)
                if access.view.name == covered and not access.view.is_preview
            ]
            if any(access.may_repeat for access, _ in found):
                self.unchecked.append(f"coverage of {name}, as steps add to it")
            elif len({len(access.view.dims) for access, _ in found}) > 1:
                self.unchecked.append(f"coverage of {name}, as steps see it in different shapes")
            else:
                dims = self.find_dims(found[0][0].view) if found else list(self.shapes[covered])
                whole = [(0, side) for side in dims]
                check_covered_once(covered, [box for _, box in found], whole, verb)

    def check_numbers(self, budget: int) -> None:
        """Runs pieces that write outputs, until that much effort is spent and it is not nearly
        enough for all."""
        final = [
            stage
            for stage in self.stages
            if any(self.tensors[each.view.name].role == "output" for each in stage.writes)
        ]
        for stage in (each for each in final if len(each.pieces)):
            start, share, total = self.effort, budget // len(final), int(stage.pieces.sum())
            for is_needed, task, turns in stage.list_sample():
                spent = self.effort - start
                all_is_quick = spent * total <= 2 * share * len(stage.done)
                if not is_needed and not all_is_quick and spent > share:
                    break
                self.run(stage, task, turns)

    def run(self, stage: Stage, task: int, turns: Turns) -> None:
        """Those iterations of a task that have not been run yet."""
        new = {
            loop: [turn for turn in chosen if (task, loop, turn) not in stage.done]
            for loop, chosen in turns.items()
        }
        pieces = {(task, loop, turn) for loop, chosen in new.items() for turn in chosen}
        has_none = not any(counts[task] for counts in stage.turn_counts.values())
        marks: set[tuple[int, Repeat | None, int]] = {(task, None, 0)} if has_none else {*pieces}
        if marks <= stage.done:
            return
        try:
            self._run_task(stage, task, new)
        except Fault:
            if not stage.turn_counts:
                raise
            self._run_task(stage, task, {})  # an iteration may rest on one that was left out
        stage.done |= marks

    def _run_task(self, stage: Stage, task: int, turns: Turns) -> None:
        known = {name: column.item(task) for name, column in stage.tasks.items()}
        memory = _Memory(self, self.stages.index(stage))
        core = Core(stage.program, memory, turns)
        try:
            core.run(known)
            self.max_error = max(self.max_error, memory.results.compare())
        except Fault as fault:
            is_placed = isinstance(fault, _PlacedFault)
            raise fault if is_placed else _PlacedFault(f"core {known[CORE]}: {fault}") from None
        self._effort += core.effort

    def produce(self, before: int, name: str, box: Box) -> None:
        """Runs what writes that box of the workspace, in the stages before that one."""
        for stage in self.stages[:before]:
            for access in (each for each in stage.writes if each.view.name == name):
                folded = fold(box, self.shapes[name], access.view.folds)
                footprint = stage.trace(access)
                tasks = footprint.columns[TASK][footprint.find_touching(folded)]
                for task in np.unique(tasks).tolist():
                    self.run(stage, task, stage.find_turns(access, task, folded))


class _PlacedFault(Fault):
    """One that already names its core."""


class _Memory:
    """Global memory, as one task sees it."""

    def __init__(self, machine: Machine, stage: int) -> None:
        self.machine, self.stage = machine, stage
        self.results = Results(machine.formula, machine.inputs, machine.shapes)

    def read(self, view: View, box: Box) -> Any:
        machine, name = self.machine, view.name
        dims = machine.find_dims(view)
        if view.wraps:
            rows = (box[0][0] + np.arange(box[0][1])) % dims[0]
            first = int(rows.min())
            box = [(first, int(rows.max()) + 1 - first), *box[1:]]
        check_inside(name, dims, box)
        values = np.empty([size for _, size in box])
        for piece, at in unfold(box, machine.shapes[name], view.folds):
            values[at] = np.reshape(self._read_piece(view, piece), values[at].shape)
        return values[rows - first] if view.wraps else values

    def _read_piece(self, view: View, box: Box) -> Any:
        machine, name = self.machine, view.name
        if name in machine.inputs:
            if not view.is_preview:
                self.results.note_read(name, box)
            return machine.inputs.read(name, box)
        machine.produce(self.stage, name, box)
        return machine.workspace[name].read(box)

    def write(self, step: Move, box: Box, values: Any, key: object) -> None:
        machine, view = self.machine, step.target
        check_inside(view.name, machine.find_dims(view), box)
        if machine.tensors[view.name].role == "output":
            if step.atomic and not isinstance(machine.formula.outputs[view.name], Scatter):
                raise InputError(
                    f"steps add to {view.name}, and verify cannot add up an output. Sum it in a "
                    "workspace tensor and copy that out, or make its formula a Scatter."
                )
            self.results.note_write(view, box, values)
            return
        for number, (piece, at) in enumerate(unfold(box, machine.shapes[view.name], view.folds)):
            shaped = values[at].reshape([size for _, size in piece])
            machine.workspace[view.name].write(
                (key, number), self.stage, step.atomic, piece, shaped
            )

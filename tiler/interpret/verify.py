"""Runs an operator's replay: coverage for every task, and numbers for as many as is quick."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from tiler.interpret.coverage import first_gap
from tiler.interpret.replay import MOST_TASKS, Box, Fault, Global, Replay, Tasks, TooLarge
from tiler.ir.errors import InputError
from tiler.ir.plan import Plan

EFFORT = 120_000_000
"""Elements through buffers, past which tasks are only sampled: about a second."""
TASK_EFFORT = 200_000
_GOLDEN = 0.6180339887


@dataclass
class Verified:
    """Its attributes are keys of `tiler verify --json`."""

    ok: bool = True
    fault: str | None = None
    tasks: int = 0
    replayed_tasks: int = 0
    """Those whose numbers were checked. Coverage is checked for all."""
    max_error: float = 0.0


def verify(plan: Plan, changes: Mapping[str, Any] | None = None) -> Verified:
    """`changes` overrides TilingData fields or launch settings, as a plan file may."""
    operator = plan.basis.problem.operator
    if operator.replay is None:
        raise InputError(
            f"{plan.op} has no replay, so there is nothing to compare with a formula. "
            "`tiler check` proves that its buffers fit."
        )
    if plan.basis.problem.chip.gpu:
        raise InputError(
            f"verify replays Ascend kernels, and {plan.chip} is a GPU. "
            "`tiler check` proves that a tiling fits it."
        )
    changes = changes or {}
    data = {name: changes.get(name, value) for name, value in plan.tiling_data.items()}
    values = {
        **plan.shape,
        **plan.basis.values,
        "block_dim": changes.get("block_dim", plan.block_dim),
    }
    run, result = Replay(plan.basis.problem.kernel, values, data), Verified()
    run.data = watched = _Watched(data)
    try:
        with np.errstate(all="ignore"):
            operator.replay(run)
            _check(run, result)
        _check_unreplayed(plan, changes, watched.fields_read)
    except TooLarge:
        raise InputError(
            f"the plan has more than the limit of {MOST_TASKS:,} tasks. Verify a smaller shape."
        ) from None
    except Fault as fault:
        result.ok, result.fault = False, str(fault)
    except (ArithmeticError, IndexError, ValueError) as error:
        result.ok, result.fault = False, f"the TilingData contradicts itself ({error})"
    result.max_error = max((output.error for output in run.outputs), default=0.0)
    return result


class _Watched(SimpleNamespace):
    """TilingData that notes which of its fields are read."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        super().__init__(fields_read=set(), **data)

    def __getattribute__(self, name: str) -> Any:
        super().__getattribute__("fields_read").add(name)
        return super().__getattribute__(name)


def _check_unreplayed(plan: Plan, changes: Mapping[str, Any], read: set[str]) -> None:
    """A replay vouches for no value that it did not use."""
    if changes.get("workspace_bytes", plan.workspace_bytes) < plan.workspace_bytes:
        raise Fault(f"the workspace needs {plan.workspace_bytes:,} B")
    for name, planned in {**plan.tiling_data, "tiling_key": plan.tiling_key}.items():
        if name not in read and changes.get(name, planned) != planned:
            raise Fault(
                f"{name} is {changes[name]}, but the tiling gives {planned}, and the replay does "
                "not read it, so it cannot vouch for another value"
            )


class _Dealt:
    """A phase's tasks, core after core."""

    def __init__(self, phase: Tasks, most_cores: int) -> None:
        if not 1 <= phase.cores <= most_cores:
            raise Fault(f"the block dim is {phase.cores:,}")
        self.phase, self.count = phase, 0
        shares = []
        for core in range(phase.cores):
            share = {**phase.deal(core), "core": np.array([core])}
            shares.append(np.broadcast_arrays(*share.values()))
            self.count += len(shares[-1][0])
            if self.count > MOST_TASKS:
                raise TooLarge
        self.columns = dict(zip(share, map(np.concatenate, zip(*shares, strict=True)), strict=True))
        self.boxes = phase.writes(SimpleNamespace(**self.columns)) if self.count else {}

    def task(self, index: int) -> SimpleNamespace:
        return SimpleNamespace(**{name: each.item(index) for name, each in self.columns.items()})

    def check_bounds(self) -> None:
        for output, box in self.boxes.items():
            outside = np.zeros(self.count, bool)
            for (start, size), side in zip(box, output.shape, strict=True):
                outside |= (start < 0) | (size < 1) | (start + size > side)
            if outside.any():
                self.run(int(outside.argmax()))

    def needed(self) -> list[int]:
        """The first task of every size that there is, so every kind of tail, and the last."""
        sizes = [size + np.zeros(self.count, int) for b in self.boxes.values() for _, size in b]
        kinds = np.unique(np.array(sizes), axis=1, return_index=True)[1]
        chosen = list(dict.fromkeys([*kinds.tolist(), self.count - 1]))
        for column in self.columns.values():  # a tail along a sum shows in no box
            ends = (column.min(), column.max())
            if np.isin(column, ends).all():
                chosen += [int(np.argmax(column == end)) for end in {*ends} - {*column[chosen]}]
        return chosen

    def run(self, index: int) -> None:
        task = self.task(index)
        boxes = self.phase.writes(task)
        try:
            for output, box in boxes.items():
                output.check_inside(box)
                output.written.clear()
            self.phase.run(task)
            for output, box in boxes.items():
                _check_once(output, output.written, box)
        except Fault as fault:
            raise Fault(f"core {task.core}: {fault}") from None


def _check(run: Replay, result: Verified) -> None:
    phases = [_Dealt(phase, run.chip.limits.block_dim) for phase in run.phases]
    result.tasks = sum(phase.count for phase in phases)
    for phase in phases:
        phase.check_bounds()
    for output in run.outputs:
        boxes = [phase.boxes[output] for phase in phases if output in phase.boxes]
        _check_once(output, boxes, [(0, side) for side in output.shape])
    for phase in filter(lambda phase: phase.count, phases):
        needed, before, budget = phase.needed(), run.effort, EFFORT // len(phases)
        spread = np.argsort(np.arange(phase.count) * _GOLDEN % 1)
        for turn, index in enumerate(dict.fromkeys([*needed, *spread[: 1 << 16].tolist()])):
            spent = run.effort - before + turn * TASK_EFFORT
            all_is_quick = spent * phase.count <= 4 * budget * turn
            if turn >= len(needed) and spent > budget and not all_is_quick:
                break
            phase.run(index)
            result.replayed_tasks += 1


def _check_once(output: Global, boxes: list[Box], whole: Box) -> None:
    if gap := first_gap(boxes, [whole]):
        index, excess = gap
        how = "is never written" if excess < 0 else "is written twice"
        raise Fault(f"{output.at([(at, 1) for at in index])} {how}")

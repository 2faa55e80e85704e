"""Whether a plan computes the right thing: coverage for every task, numbers for a sample."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tiler.interpret import legacy
from tiler.interpret.binding import Binding
from tiler.interpret.machine import Machine
from tiler.interpret.tensors import MOST_TASKS, Fault, TooLarge
from tiler.ir.errors import InputError
from tiler.ir.formula import Formula
from tiler.ir.kernel import Kernel
from tiler.ir.plan import Plan
from tiler.ir.program import Copy
from tiler.ir.steps import Priced, walk_actions

EFFORT = 80_000_000
"""Elements through buffers, past which tasks are only sampled: about half a second."""


@dataclass
class Verified:
    """Its attributes are keys of `tiler verify --json`."""

    ok: bool = True
    fault: str | None = None
    tasks: int = 0
    """Where a task is a loop over tiles that each write their own results, each tile counts."""
    replayed_tasks: int = 0
    """Those whose numbers were checked. Coverage is checked for all."""
    max_error: float = 0.0
    unchecked: list[str] = field(default_factory=list)
    """What was left out, and why."""


def verify(plan: Plan, changes: Mapping[str, Any] | None = None) -> Verified:
    """`changes` overrides TilingData fields or launch settings, as a plan file may."""
    problem, changes, result = plan.basis.problem, changes or {}, Verified()
    _refuse_if_not_runnable(plan)
    block_dim = changes.get("block_dim", plan.block_dim)
    not_given = dict.fromkeys(problem.operator.words, "")
    values = {**not_given, **plan.shape, **plan.basis.values, "block_dim": block_dim}
    run = _interpret if problem.operator.replay is None else _replay
    try:
        with np.errstate(all="ignore"):
            fields_read = run(plan, values, changes, result)
        _check_unread(plan, changes, fields_read)
    except TooLarge:
        raise InputError(
            f"the plan has more than the limit of {MOST_TASKS:,} tasks. Verify a smaller shape."
        ) from None
    except Fault as fault:
        result.ok, result.fault = False, str(fault)
    except InputError:
        raise
    except (ArithmeticError, IndexError, ValueError) as error:
        what = "the TilingData contradicts itself" if changes else "the steps do not fit together"
        result.ok, result.fault = False, f"{what} ({error})"
    return result


def _refuse_if_not_runnable(plan: Plan) -> None:
    operator, kernel = plan.basis.problem.operator, plan.basis.problem.kernel
    if kernel.chip.gpu:
        raise InputError(
            f"verify replays Ascend kernels, and {plan.chip} is a GPU. "
            "`tiler check` proves that a tiling fits it."
        )
    if operator.file and kernel.phases:
        if unplaced := _find_unplaced_copy(kernel):
            raise InputError(
                f"{operator.file}: a copy of {unplaced} does not say where in that tensor it is. "
                "Give each such step an `at`, and verify checks its bounds and coverage."
            )
    elif operator.replay is None and operator.formula is None:
        raise InputError(
            f"{plan.op} has no {'steps' if operator.file else 'formula'}, so there is nothing to "
            "run and compare. `tiler check` proves that its buffers fit."
        )


def _find_unplaced_copy(kernel: Kernel) -> str | None:
    """The name of its tensor."""
    for phase in kernel.phases:
        for action, _ in walk_actions(phase.program):
            step = action.step if isinstance(action, Priced) else None
            tensor = step.tensor if isinstance(step, Copy) else None
            if tensor and not any(view.place is tensor for view in action.views):
                return tensor.name
    return None


def _interpret(
    plan: Plan, values: dict[str, Any], changes: Mapping[str, Any], result: Verified
) -> set[str]:
    """Gives the TilingData fields that the steps use."""
    kernel, formula = plan.basis.problem.kernel, plan.basis.problem.operator.formula
    outputs = [each.name for each in kernel.tensors if each.role == "output"]
    for tensor in kernel.tensors:
        if formula and (tensor.name in outputs) != (tensor.name in formula.outputs):
            raise InputError(
                f"the formula of {plan.op} and its kernel disagree on whether {tensor.name} is an "
                'output. The formula needs a key for just the tensors whose role is "output".'
            )
    if not outputs:
        raise Fault("no step writes to a tensor")
    binding = Binding(kernel, values, changes)
    machine = Machine(kernel, binding, values["block_dim"], formula or Formula({}))
    result.tasks = sum(int(stage.pieces.sum()) for stage in machine.stages)
    machine.check_bounds(with_reads=formula is None)
    machine.check_coverage(outputs)
    if formula is not None:
        machine.check_numbers(EFFORT)
    result.replayed_tasks = sum(len(stage.done) for stage in machine.stages)
    result.max_error, result.unchecked = machine.max_error, machine.unchecked
    return binding.fields_read


def _replay(
    plan: Plan, values: dict[str, Any], changes: Mapping[str, Any], result: Verified
) -> set[str]:
    """As `_interpret`, for a plug-in that brings its own replay."""
    problem = plan.basis.problem
    assert problem.operator.replay
    data = {name: changes.get(name, value) for name, value in plan.tiling_data.items()}
    run = legacy.Replay(problem.kernel, values, data)
    run.data = watched = legacy.WatchedData(data)
    problem.operator.replay(run)
    result.tasks, result.replayed_tasks = legacy.check_replay(run, EFFORT)
    result.max_error = max((output.error for output in run.outputs), default=0.0)
    return set(watched.fields_read)


def _check_unread(plan: Plan, changes: Mapping[str, Any], read: set[str]) -> None:
    """A run vouches for no value that it did not use."""
    if changes.get("workspace_bytes", plan.workspace_bytes) < plan.workspace_bytes:
        raise Fault(f"the workspace needs {plan.workspace_bytes:,} B")
    for name, planned in {**plan.tiling_data, "tiling_key": plan.tiling_key}.items():
        if name not in read and changes.get(name, planned) != planned:
            raise Fault(
                f"{name} is {changes[name]}, but the tiling gives {planned}, and the steps do not "
                "use it, so they cannot vouch for another value"
            )

"""From a problem to its plan, and to the tilings next to it that lose."""

from bisect import bisect_right
from collections.abc import Container, Iterator
from dataclasses import replace
from typing import Any

from tiler.checks.capacity import find_fullest, safe_limit
from tiler.checks.rules import all_checks
from tiler.ir.check import Values, breaches
from tiler.ir.kernel import Kernel
from tiler.ir.plan import Basis, Neighbour, Plan, Timing
from tiler.ir.problem import Problem
from tiler.search.exact import search
from tiler.search.pool import MOST_LOSS
from tiler.search.space import NothingFitsError, list_failing
from tiler.sim.doubling import Doubling
from tiler.sim.simulator import Simulator

TIE = 0.005


def solve(problem: Problem) -> Plan:
    problem.check_shape()
    return make_plan(problem, *search(problem))


def solve_rival(problem: Problem) -> Plan:
    """For a comparison: the same plan, but without its memory and its TilingData."""
    problem.check_shape()
    return _outline_plan(problem, *search(problem))


def make_plan(problem: Problem, tiling: dict[str, int], timing: Timing | None) -> Plan:
    """Build the plan for a tiling, after checking every rule once more in exact arithmetic."""
    plan = _outline_plan(problem, tiling, timing)
    kernel, values = problem.kernel, plan.basis.values
    memory = _describe_memory(kernel, values, problem.reserve)
    return replace(plan, memory=memory, tiling_data=kernel.tiling_data(values))


def _outline_plan(problem: Problem, tiling: dict[str, int], timing: Timing | None) -> Plan:
    kernel, values = problem.kernel, {**problem.sizes, **tiling}
    checks = all_checks(kernel, problem.reserve)
    found = breaches(list_failing(checks, values), values)
    if any(check.severity == "error" for check, _ in found):
        raise NothingFitsError(problem, checks, values)
    figures = {name: value.at(values) for name, value in kernel.figures.items()}
    notes = [text.format(**values, **figures) for when, text in kernel.notes if when.at(values)]
    # An operator writes each note as `title: detail`.
    topics = frozenset(note.partition(":")[0] for note in notes)
    plan = Plan(
        op=problem.operator.name,
        chip=problem.chip.name,
        shape=dict(problem.shape),
        tiling=show_tiling(problem, tiling),
        block_dim=kernel.block_dim.at(values),
        tiling_key=kernel.tiling_key.at(values),
        workspace_bytes=kernel.chip.system_workspace + kernel.workspace.at(values),
        memory={},
        tiling_data={},
        cache=problem.cache,
        policy=problem.policy,
        warnings=[{"rule": c.rule, "message": b.message, "fix": b.fix} for c, b in found],
        notes=notes,
        figures=figures,
        basis=Basis(problem, values, topics),
    )
    return plan if timing is None else _add_timing(plan, timing)


def _add_timing(plan: Plan, timing: Timing) -> Plan:
    problem, kernel = plan.basis.problem, plan.basis.problem.kernel
    simulator = Simulator(kernel, problem.sizes, problem.cache)
    flops, stated = (
        kernel.flops.at(plan.basis.values),
        kernel.chip.accuracy.get(problem.measured_as),
    )
    other_kernel = any(f.alternative and plan.shape[f.name] for f in problem.operator.flags)
    measured = not (problem.operator.file or other_kernel)
    return replace(
        plan,
        waves=_count_waves(kernel, plan.basis.values),
        accuracy=dict(stated) if stated and measured else None,
        unmeasured=problem.list_unmeasured() if stated and measured else [],
        time_us=timing.us,
        habits_us=timing.habits / timing.clock_mhz,
        roofline_us=simulator.roofline_us,
        tflops=flops / timing.us / 1e6 if flops else None,
        gbps=simulator.data_bytes / timing.us / 1e3,
        basis=replace(plan.basis, timing=timing, find_bottleneck=_find_bottleneck),
        pipes={pipe: round(busy / timing.cycles, 4) for pipe, busy in timing.busy.items()},
        bandwidth={
            "memory": round(timing.memory / timing.cycles, 4),
            "l2": round(timing.l2 / timing.cycles, 4),
        },
    )


def _find_bottleneck(plan: Plan) -> str:
    return Doubling(plan).bottleneck()


def show_tiling(problem: Problem, tiling: dict[str, int]) -> dict[str, int | str]:
    """A tiling as users see it.

    Parameters that follow another are left out, unless one of them is pinned or differs from it.
    """
    params = problem.kernel.params
    parted = {None} | {
        param.follows
        for param in params
        if param.name in problem.pins or tiling[param.name] != tiling[param.follows or param.name]
    }
    return {p.name: p.show(tiling[p.name]) for p in params if p.follows in parted}


def list_changes(plan: Plan, other: Plan, besides: Container[str] = ()) -> dict[str, int | str]:
    """What to set in a plan's tiling to get the other's."""
    old, new = plan.basis.values, other.basis.values
    changes = {}
    for param in other.basis.problem.kernel.params:
        name = param.name
        # A follower that the plan does not show moves with its leader, unless it is set.
        if_unset = (
            new[param.follows] if param.follows and name not in plan.tiling else old.get(name)
        )
        if new[name] != if_unset and name not in besides:
            changes[name] = param.show(new[name])
    return changes


def _describe_memory(
    kernel: Kernel, values: Values, reserve: int | None
) -> dict[str, dict[str, Any]]:
    return {
        memory: {
            "used": kernel.used(memory).at(values),
            "capacity": kernel.chip.memories[memory].capacity,
            "safe": safe_limit(kernel, memory, reserve).at(values),
            "buffers": [
                {
                    "name": buffer.name,
                    "bytes": buffer.bytes.at(values),
                    "count": buffer.count.at(values),
                }
                for buffer in find_fullest(kernel, memory, values)[1]
            ],
        }
        for memory in kernel.memories
    }


def _count_waves(kernel: Kernel, values: Values) -> dict[str, Any]:
    phase = kernel.first_phase(values)
    tiles, cores = phase.tasks.at(values), phase.cores.at(values)
    count = -(-tiles // cores)
    on_chip = kernel.chip.cores if "cube" in phase.units else kernel.chip.vector_cores
    return {
        "tiles": tiles,
        "cores": cores,
        "count": count,
        "efficiency": tiles / (count * cores),
        "idle_cores": max(on_chip - kernel.block_dim.at(values), 0),
    }


def neighbours(plan: Plan) -> list[Neighbour]:
    """Each tile size doubled and halved with the rest chosen afresh; then a slot fewer or more."""
    problem, values = plan.basis.problem, plan.basis.values
    params = [param for param in problem.kernel.params if param.name in plan.tiling]
    tiles = {param.name: values[param.name] for param in params if param.role == "tile"}
    everything = {param.name: values[param.name] for param in params}
    if plan.time_us is None:
        return list(_try_next_larger(plan))
    found = []
    for param in params:
        value = values[param.name]
        others: tuple[int, ...] = ()
        if param.role == "tile":
            others, kept = (2 * value, value // 2 // param.step * param.step), tiles
        elif param.role == "depth":
            others, kept = (value - 1 if value > 1 else 2,), everything
        for other in others:
            if param.least <= other <= param.most:
                pins = {**problem.pins, **kept, param.name: other}
                nearby = _try_neighbour(plan, {param.name: other}, replace(problem, pins=pins))
                second_slot = param.role == "depth" and value == 1
                if not second_slot or (nearby.time_us or plan.time_us) < plan.time_us * (1 - TIE):
                    found.append(nearby)
    return [neighbour for neighbour in found if neighbour.time_us != plan.time_us]


def _name_busiest(plan: Plan) -> str:
    assert plan.basis.timing is not None
    return plan.basis.timing.bottleneck


def _try_next_larger(plan: Plan) -> Iterator[Neighbour]:
    """Where there is no time to compare: what stops each free parameter from growing."""
    problem = plan.basis.problem
    for param in problem.kernel.params:
        at = bisect_right(param.listed, plan.basis.values[param.name])
        if at < len(param.listed):
            change = {param.name: param.listed[at]}
            checks = all_checks(problem.kernel, problem.reserve)
            for _, breach in breaches(checks, {**plan.basis.values, **change})[:1]:
                yield Neighbour(change, None, breach.brief or breach.message)


def _try_neighbour(plan: Plan, change: dict[str, int], problem: Problem) -> Neighbour:
    try:
        other = solve_rival(problem)
    except NothingFitsError as error:
        breach = error.breaches[0][1]
        return Neighbour(change, None, breach.brief or breach.message)
    loss = other.time_us / plan.time_us - 1
    amount = f"{abs(loss):.0%}" if abs(loss) > 0.02 else f"{abs(loss):.1%}"
    outcome = "as fast" if abs(loss) < TIE else f"{amount} {'slower' if loss > 0 else 'faster'}"
    remarks = []
    if loss >= TIE:
        more_waves = other.waves["count"] - plan.waves["count"]
        if other.waves["idle_cores"] > plan.waves["idle_cores"]:
            remarks.append(f"{other.waves['idle_cores']} idle cores")
        elif more_waves == 1:
            remarks.append("one more wave")
        elif _name_busiest(other) != _name_busiest(plan):
            remarks.append(f"{_name_busiest(other)} is the busiest")
    elif -MOST_LOSS < loss <= -TIE:
        remarks.append("too close to tell")
    if len(other.warnings) > len(plan.warnings):
        remarks.append(f"draws a {other.warnings[-1]['rule']} warning")
    remarks += sorted(other.basis.topics - plan.basis.topics)
    also = list_changes(plan, other, besides=change)
    return Neighbour(change, other.time_us, outcome, tuple(remarks), also)

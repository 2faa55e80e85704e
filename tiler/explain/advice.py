"""What would help: each change to the tiling or to the chip is simulated."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from tiler.model.chip import Chip
from tiler.model.errors import NoTilingError
from tiler.model.plan import Plan
from tiler.model.program import Copy, Mmad, Step
from tiler.search.planner import TIE, neighbours, solve
from tiler.sim.simulator import Simulator

FACTOR = 2


@dataclass(frozen=True)
class Change:
    what: str
    time_us: float
    saving: float
    """As a share of the plan's time."""
    remark: str = ""


def golden(plan: Plan) -> Plan | None:
    """The best tiling with nothing pinned, if anything is."""
    try:
        return solve(replace(plan._problem, pins={})) if plan._problem.pins else None
    except NoTilingError:
        return None


def tiling_changes(plan: Plan, best: Plan | None) -> list[Change]:
    """The legal changes of one parameter that save time, the best first."""
    problem = plan._problem
    tried = {}
    for name, shown in best.tiling.items() if best else ():
        if best and name in problem.pins and best._values[name] != plan._values[name]:
            try:
                other = solve(replace(problem, pins={**problem.pins, name: best._values[name]}))
            except NoTilingError:
                continue
            new = other.warnings[len(plan.warnings) :]
            remark = f"draws a {new[-1]['rule']} warning" if new else ""
            tried[f"{name}={shown}"] = other.time_us, remark
    for nearby in neighbours(plan):
        if nearby.time_us is not None:
            what = " ".join(f"{name}={value}" for name, value in nearby.change.items())
            tried[what] = nearby.time_us, nearby.reason.partition(", ")[2]
    changes = [Change(w, us, 1 - us / plan.time_us, remark) for w, (us, remark) in tried.items()]
    return sorted((c for c in changes if c.saving >= TIE), key=lambda change: change.time_us)


def chip_changes(plan: Plan) -> list[Change]:
    """The same tiling with each pipe, and each bandwidth, twice as fast. The best first."""
    problem = plan._problem
    changes = []
    for what, chip in _faster_chips(plan):
        simulator = Simulator(replace(problem.kernel, chip=chip), problem.sizes, problem.cache)
        us = simulator.time(plan._values).us
        changes.append(Change(what, us, 1 - us / plan.time_us))
    return sorted(changes, key=lambda change: change.time_us)


def _faster_chips(plan: Plan) -> Iterator[tuple[str, Chip]]:
    problem, chip = plan._problem, plan._problem.chip
    batch = Simulator(problem.kernel, problem.sizes, problem.cache).batch(plan._values, 1)
    kinds: dict[str, dict[object, Step]] = {}
    for stage, _ in batch.phases(0):
        for step, _ in stage.phase.steps():
            pipe = stage.wiring.pipes[stage.wiring.pipe_of(step)]
            kinds.setdefault(pipe, {})[step.route if isinstance(step, Copy) else type(step)] = step
    for pipe, steps in kinds.items():
        faster = chip
        for step in steps.values():
            faster = _faster_at(faster, step)
        yield pipe, faster
    rates, costs = chip.bandwidth, chip.overheads
    memory = replace(
        rates,
        memory_tbps=rates.memory_tbps * FACTOR,
        core_memory_rate=rates.core_memory_rate * FACTOR,
    )
    yield "memory bandwidth", replace(chip, bandwidth=memory)
    yield "L2 bandwidth", replace(chip, bandwidth=replace(rates, l2_tbps=rates.l2_tbps * FACTOR))
    scalar = replace(costs, issue_cycles=costs.issue_cycles // FACTOR)
    yield "scalar", replace(chip, overheads=scalar)
    launch = replace(
        costs,
        launch_us=costs.launch_us / FACTOR,
        block_us=costs.block_us / FACTOR,
        cube_launch_us=costs.cube_launch_us / FACTOR,
        mixed_launch_us=costs.mixed_launch_us / FACTOR,
    )
    yield "launch", replace(chip, overheads=launch)


def _faster_at(chip: Chip, step: Step) -> Chip:
    if isinstance(step, Copy):
        path = chip.path(*step.route)
        faster = replace(
            path,
            rate=path.rate * FACTOR,
            head=path.head // FACTOR,
            request_cycles=path.request_cycles / FACTOR,
            ragged_cycles=path.ragged_cycles / FACTOR,
        )
        return replace(chip, paths={k: faster if p is path else p for k, p in chip.paths.items()})
    unit = chip.cube if isinstance(step, Mmad) else chip.vector
    head, cycles = unit.head // FACTOR, {name: n / FACTOR for name, n in unit.cycles.items()}
    if isinstance(step, Mmad):
        return replace(chip, cube=replace(chip.cube, head=head, cycles=cycles))
    return replace(chip, vector=replace(chip.vector, head=head, cycles=cycles))

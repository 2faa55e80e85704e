"""A tiling's time with one part of the chip twice as fast. Its bottleneck is what gains most."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

from tiler.ir.chip import Chip
from tiler.ir.kernel import Kernel
from tiler.ir.plan import Plan
from tiler.ir.program import Copy, Mmad, Step
from tiler.sim.simulator import Simulator, Stage

FACTOR = 2
MOST_SAVED = 0.55
"""The most that doubling takes off a pipe's work: half, and a little for rounding."""


class Doubling:
    """The parts are the pipes that the plan uses, `scalar`, `memory`, `l2` and `launch`."""

    def __init__(self, plan: Plan) -> None:
        problem, tiling, timing = plan.basis.problem, plan.basis.values, plan.basis.timing
        assert timing is not None
        self._problem, self._tiling, self._timing = problem, tiling, timing
        model = Simulator(problem.kernel, problem.sizes, problem.cache).model
        runs = model.runs(tiling)
        self._stages = tuple(model.stage(index) for index, run in enumerate(runs) if run)
        self._steps = _group_by_pipe(self._stages)
        loads = {"memory": timing.memory, "l2": timing.l2, **timing.busy, "launch": timing.launch}
        self._parts = sorted(loads, key=lambda part: -loads[part])
        """From the busiest down, which breaks ties."""

    def times_us(self) -> dict[str, float]:
        """With each part doubled, from the bottleneck down."""
        times = {part: self._simulate_us(part) for part in self._parts}
        return dict(sorted(times.items(), key=lambda entry: entry[1]))

    def bottleneck(self) -> str:
        """The first of `times_us`, without simulating parts that cannot gain as much."""
        least = {part: self._bound_us(part) for part in self._parts}
        times: dict[str, float] = {}
        for part in sorted(least, key=least.__getitem__):
            if all(least[part] <= time for time in times.values()):
                times[part] = self._simulate_us(part)
        return min((part for part in self._parts if part in times), key=times.__getitem__)

    def _simulate_us(self, part: str) -> float:
        problem, timing = self._problem, self._timing
        if part == "launch":
            return replace(timing, launch=timing.launch / FACTOR).us
        kernel = _double(problem.kernel, self._stages, part)
        return Simulator(kernel, problem.sizes, problem.cache).time(self._tiling).us

    def _bound_us(self, part: str) -> float:
        """A lower bound on `_simulate_us`: at best, all the saved work was holding it up."""
        timing = self._timing
        if part == "launch":
            return self._simulate_us(part)
        if part in ("memory", "l2"):
            pipes = [pipe for pipe, steps in self._steps.items() if any(map(_is_global, steps))]
            timing = replace(timing, memory=timing.memory / FACTOR, l2=timing.l2 / FACTOR)
        elif part == "scalar":
            pipes = [part]
        else:  # pipes that copy by the same path speed up together
            own = set(map(self._find_resource, self._steps[part]))
            pipes = [
                p for p, steps in self._steps.items() if own & set(map(self._find_resource, steps))
            ]
        saved = MOST_SAVED * sum(timing.busy[pipe] for pipe in pipes)
        return replace(timing, core=timing.core - saved).us

    def _find_resource(self, step: Step) -> object:
        return id(self._problem.chip.path(*step.route)) if isinstance(step, Copy) else type(step)


def _is_global(step: Step) -> bool:
    return isinstance(step, Copy) and step.tensor is not None


def _group_by_pipe(stages: tuple[Stage, ...]) -> dict[str, list[Step]]:
    """One of each kind."""
    kinds: dict[str, dict[object, Step]] = {}
    for stage in stages:
        for step in stage.steps:
            pipe = stage.wiring.pipes[stage.wiring.pipe_of(step)]
            kinds.setdefault(pipe, {})[step.route if isinstance(step, Copy) else type(step)] = step
    return {pipe: list(steps.values()) for pipe, steps in kinds.items()}


@lru_cache(maxsize=64)
def _double(kernel: Kernel, stages: tuple[Stage, ...], part: str) -> Kernel:
    chip = kernel.chip
    rates, costs = chip.bandwidth, chip.overheads
    if part == "memory":
        rates = replace(
            rates,
            memory_tbps=rates.memory_tbps * FACTOR,
            core_memory_rate=rates.core_memory_rate * FACTOR,
        )
    elif part == "l2":
        rates = replace(rates, l2_tbps=rates.l2_tbps * FACTOR)
    elif part == "scalar":
        costs = replace(costs, issue_cycles=costs.issue_cycles // FACTOR)
    else:
        for step in _group_by_pipe(stages)[part]:
            chip = _speed_up(chip, step)
    return replace(kernel, chip=replace(chip, bandwidth=rates, overheads=costs))


def _speed_up(chip: Chip, step: Step) -> Chip:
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
    dequant, load = chip.vector.dequant_cycles / FACTOR, chip.vector.load_cycles / FACTOR
    vector = replace(
        chip.vector, head=head, cycles=cycles, dequant_cycles=dequant, load_cycles=load
    )
    return replace(chip, vector=vector)

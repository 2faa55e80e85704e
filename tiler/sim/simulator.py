"""A kernel's time: its launch, plus the largest of the slowest core, L2 and device memory."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from tiler.ir.chip import Chip
from tiler.ir.expr import Expr, as_expr, let, maximum, total, where
from tiler.ir.kernel import Kernel
from tiler.ir.plan import Timing
from tiler.ir.program import Phase, Tensor
from tiler.ir.tape import Tape
from tiler.sim.cores import Cores
from tiler.sim.costs import price_launch
from tiler.sim.dealing import Dealing
from tiler.sim.memory import MemorySystem
from tiler.sim.sums import Values
from tiler.sim.tables import TaskMix, Tasks, spread, tabulate
from tiler.sim.wiring import Wiring

SAMPLES = 4
"""Where tasks differ, sums take this many. Bounds take one, as mirrored pairs are all alike."""


@lru_cache(maxsize=256)
def _deal(phase: Phase) -> tuple[Dealing, TaskMix, TaskMix]:
    dealing = Dealing(phase)
    return dealing, TaskMix(dealing.first_core()), TaskMix(dealing.everything(SAMPLES))


class Stage:
    """A phase, made ready to simulate."""

    def __init__(self, phase: Phase, chip: Chip, sharing: Expr | None) -> None:
        self.phase = phase
        self.wiring = Wiring(phase, chip, sharing)
        self.dealing, self.first_core, self.everything = _deal(phase)
        self.steps = self.wiring.steps

    def area(self, tasks: Tasks) -> Any:
        axes = self.phase.axes
        others = (column.variable for axis in axes for column in axis.columns[1:])
        sizes = (tasks.sizes[each.value] for each in (*(axis.size for axis in axes), *others))
        return reduce(np.multiply, sizes, tasks.counts).sum(axis=0)


_make_stage = lru_cache(maxsize=256)(Stage)
"""A kernel that is held to a library's rules shares its phases with the original."""


def launch_cycles(kernel: Kernel) -> Expr:
    costs = kernel.chip.overheads
    uses_cube = any("cube" in phase.units for phase in kernel.phases)
    vector_phases = (phase.when for phase in kernel.phases if "vector" in phase.units)
    uses_vector = reduce(Expr.__or__, vector_phases, as_expr(False))
    us = price_launch(kernel.chip, kernel.block_dim, uses_cube, uses_vector)
    barriers = maximum(total(where(phase.when, 1, 0) for phase in kernel.phases) - 1, 0)
    us = us + costs.barrier_us * let("barriers", barriers)
    return us * kernel.chip.clock_mhz


class _Model:
    """What does not depend on the sizes. A phase is wired only if some tiling runs it."""

    def __init__(self, kernel: Kernel, cache: str) -> None:
        self.kernel = kernel
        self.memory = MemorySystem(kernel, cache)
        self.runs = Tape(phase.when for phase in kernel.phases)
        self.launch = Tape([launch_cycles(kernel), kernel.habits_us * kernel.chip.clock_mhz])
        self._stages: dict[int, Stage] = {}

    def stage(self, index: int) -> Stage:
        if index not in self._stages:
            kernel = self.kernel
            self._stages[index] = _make_stage(kernel.phases[index], kernel.chip, kernel.sharing)
        return self._stages[index]


_model = lru_cache(maxsize=128)(_Model)


class _Part(NamedTuple):
    """The tilings of a batch that run one phase, and their first core's tasks."""

    stage: Stage
    rows: Any
    tasks: Tasks
    sharers: Any
    """How many cores draw on the chip's bandwidth, on average over the phase."""


class Simulator:
    """For one problem: a kernel and its sizes."""

    def __init__(self, kernel: Kernel, sizes: Mapping[str, int], cache: str) -> None:
        self.model = _model(kernel, cache)
        self.sizes = sizes
        self._cores: dict[Stage, Cores] = {}

    def cores(self, stage: Stage) -> Cores:
        if stage not in self._cores:
            self._cores[stage] = Cores(stage.wiring, stage.dealing)
        return self._cores[stage]

    @property
    def effort(self) -> int:
        """A measure of the time spent simulating that is the same on every machine."""
        return sum(cores.effort for cores in self._cores.values())

    def batch(self, tilings: Values, length: int, stored: Values | None = None) -> Batch:
        """`tilings` has an array of `length`, or one number, for each parameter. `stored` has
        other values for some, by which to size the workspace that takes room in L2."""
        return Batch(self, {**self.sizes, **tilings}, length, stored or {})

    def time(self, tiling: Mapping[str, int]) -> Timing:
        return self.batch(tiling, 1).simulate(0)

    @property
    def data_bytes(self) -> int:
        return int(self.model.memory.data.at(self.sizes))

    @property
    def compute_us(self) -> float:
        """The time for the needed work at the cube's peak."""
        kernel = self.model.kernel
        flops, dtype = kernel.flops.at(self.sizes), kernel.dtype
        return float(flops and flops / kernel.chip.peak_flops(dtype.name) * 1e6)

    @property
    def moving_us(self) -> float:
        """The time to move the data once."""
        memory = self.model.memory
        cycles = (
            self.data_bytes / memory.l2_rate,
            memory.least.at(self.sizes) / memory.memory_rate,
        )
        return float(max(cycles) / self.model.kernel.chip.clock_mhz)

    @property
    def roofline_us(self) -> float:
        """The time that no kernel can beat."""
        return max(self.compute_us, self.moving_us)


class Batch:
    """Tilings of one problem, with their traffic worked out. Times are in cycles."""

    def __init__(self, simulator: Simulator, values: Values, length: int, stored: Values) -> None:
        self._simulator, self._values, self._length = simulator, values, length
        model = simulator.model
        self._parts: list[_Part] = []
        traffic: dict[Tensor, Any] = {}
        for index, runs in enumerate(tabulate(model.runs, values, length)):
            rows = np.flatnonzero(runs)
            if len(rows):
                self._add_part(model.stage(index), rows, traffic)
        flow = model.memory.serve_numbers(traffic, {**values, **stored})
        self._misses = flow.misses
        self._crowding = spread(flow.crowding, length)
        self.l2_bytes = spread(flow.l2_bytes, length)
        self.memory_bytes = spread(flow.memory_bytes, length)
        self.l2_floor = spread(flow.l2_floor, length)
        self.memory_floor = spread(flow.memory_floor, length)
        self.floor = np.maximum(self.l2_floor, self.memory_floor)
        self.launch, self.habits = tabulate(model.launch, values, length)

    def _add_part(self, stage: Stage, rows: Any, traffic: dict[Tensor, Any]) -> None:
        values = self._values
        if len(rows) < self._length:
            values = {n: v[rows] if isinstance(v, np.ndarray) else v for n, v in values.items()}
        every = stage.everything.stack(stage.wiring, values, len(rows))
        for tensor, moved in every.sum_traffic().items():
            if len(rows) < self._length:
                moved = np.bincount(rows, moved, self._length)
            traffic[tensor] = traffic[tensor] + moved if tensor in traffic else moved
        mine = stage.first_core.stack(stage.wiring, values, len(rows))
        sharers = np.maximum(stage.area(every) / stage.area(mine), 1.0)
        self._parts.append(_Part(stage, rows, mine, sharers))

    @cached_property
    def _shares(self) -> list[dict[str, Any]]:
        """For each part, the variables that the cost of a copy depends on."""
        memory, shares = self._simulator.model.memory, []
        for part in self._parts:
            misses = {tensor: miss[part.rows] for tensor, miss in self._misses.items()}
            shares.append(memory.variables(misses, part.sharers, self._crowding[part.rows]))
        return shares

    def _add_up(self, measure: Callable[[Tasks], Any]) -> Any:
        """Of the first core's tasks, over each tiling's phases."""
        cycles = np.zeros(self._length)
        for (_, rows, tasks, _), shares in zip(self._parts, self._shares, strict=True):
            cycles[rows] += measure(tasks._replace(others={**tasks.others, **shares}))
        return cycles

    def steps(self) -> Any:
        """How many steps are written in the phases that each tiling runs."""
        steps = np.zeros(self._length, np.int64)
        for part in self._parts:
            steps[part.rows] += len(part.stage.steps)
        return steps

    def busiest_pipe(self) -> Any:
        """A lower bound on core time that finer loops and other depths can only raise."""
        return self._add_up(Tasks.sum_busiest_pipe)

    def longest_path(self) -> Any:
        """A close lower bound on core time."""
        return self._add_up(Tasks.find_longest_path)

    def least_us(self) -> Any:
        """A close lower bound on the whole time, in microseconds."""
        cycles = self.launch + self.habits + np.maximum(self.longest_path(), self.floor)
        return cycles / self._simulator.model.kernel.chip.clock_mhz

    def phases(self, row: int) -> list[tuple[Stage, dict[str, Any]]]:
        """The phases that one tiling runs, each with its variables as plain numbers."""
        tiling = {
            n: v.item(row) if isinstance(v, np.ndarray) else v for n, v in self._values.items()
        }
        phases = []
        for part, shares in zip(self._parts, self._shares, strict=True):
            at = part.rows.searchsorted(row)
            if at < len(part.rows) and part.rows[at] == row:
                own = {name: share.item(at) for name, share in shares.items()}
                phases.append((part.stage, {**tiling, **own}))
        return phases

    def simulate(self, row: int, give_up: float = math.inf) -> Timing:
        """Times one tiling. It may stop at `give_up` cycles: the true time is then no less."""
        cycles = 0.0
        busy: dict[str, float] = {}
        for stage, values in self.phases(row):
            core = self._simulator.cores(stage).slowest(values, give_up - cycles)
            cycles += core.cycles
            for pipe, work in core.busy.items():
                busy[pipe] = busy.get(pipe, 0.0) + work
        return Timing(
            clock_mhz=self._simulator.model.kernel.chip.clock_mhz,
            launch=self.launch.item(row),
            core=cycles,
            l2=self.l2_floor.item(row),
            memory=self.memory_floor.item(row),
            busy=busy,
            l2_bytes=self.l2_bytes.item(row),
            memory_bytes=self.memory_bytes.item(row),
            habits=self.habits.item(row),
        )

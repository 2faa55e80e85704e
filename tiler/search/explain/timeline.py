"""The slowest core's timeline, and where each of its pipes' time goes."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from tiler.ir.plan import Plan, Timing
from tiler.search.explain.run import BUSY, IDLE, Activity, CoreRun, Cut, Interval, Values
from tiler.sim.cores import CoreTime
from tiler.sim.dealing import share
from tiler.sim.sampling import suspects
from tiler.sim.simulator import Simulator, Stage

STEPS = 20_000
"""The most to run for one timeline."""
WINDOW_BEATS = 5


@dataclass(frozen=True)
class Window:
    name: str
    start: float
    end: float


@dataclass
class Timeline:
    """In cycles. Spans and cuts are timed along the run as shortened."""

    timing: Timing
    units: dict[str, str] = field(default_factory=dict)
    """The kind of core that each pipe is on."""
    spans: dict[str, list[Interval]] = field(default_factory=dict)
    cuts: list[Cut] = field(default_factory=list)
    end: int = 0
    beats: int = 0
    cycles: dict[str, dict[Activity, float]] = field(default_factory=dict)
    """For each pipe, over the whole run: they add up to `timing.core`."""
    tasks: list[int] = field(default_factory=list)
    """How many each core runs in the first phase."""

    def us(self, cycles: float) -> float:
        return cycles / self.timing.clock_mhz

    def stalls(self, pipe: str) -> list[tuple[Activity, float]]:
        """The longest first."""
        stalls = (each for each in self.cycles[pipe].items() if each[0] != BUSY and each[1] > 0)
        return sorted(stalls, key=lambda each: -each[1])

    @property
    def windows(self) -> list[Window]:
        width = self.end * min(WINDOW_BEATS / max(self.beats, 1), 1 / 3)
        starts = {"fill": 0, "steady state": (self.end - width) / 2, "drain": self.end - width}
        return [Window(name, start, start + width) for name, start in starts.items()]

    def within(self, pipe: str, window: Window) -> list[Interval]:
        return [s for s in self.spans[pipe] if s.end > window.start and s.start < window.end]

    def cells(self, pipe: str, window: Window, count: int) -> list[str]:
        """A kind of state for each equal part. Kinds that share parts take turns, in proportion."""
        width = (window.end - window.start) / count
        parts: list[dict[str, float]] = [defaultdict(float) for _ in range(count)]
        for span in self.within(pipe, window):
            start, end = ((at - window.start) / width for at in (span.start, span.end))
            for index in range(max(int(start), 0), min(math.ceil(end), count)):
                parts[index][span.state.kind] += min(end, index + 1) - max(start, index)
        owed: dict[str, float] = defaultdict(float)
        kinds = []
        for part in parts:
            for kind, amount in part.items():
                owed[kind] += amount
            kinds.append(max(part, key=owed.__getitem__, default=IDLE.kind))
            owed[kinds[-1]] -= 1
        return kinds


def timeline(plan: Plan) -> Timeline:
    problem = plan.basis.problem
    simulator = Simulator(problem.kernel, problem.sizes, problem.cache)
    batch = simulator.batch(plan.basis.values, 1)
    phases = batch.phases(0)
    line = Timeline(batch.simulate(0), tasks=_tasks(*phases[0]))
    for stage, _ in phases:
        for pipe, unit in zip(stage.wiring.pipes, stage.wiring.units, strict=True):
            alone = min(stage.phase.units) if problem.chip.split else unit
            line.units.setdefault(pipe, unit if stage.wiring.two_cores else alone)
    line.units = dict(sorted(line.units.items(), key=lambda each: each[1]))
    line.spans = {pipe: [] for pipe in line.units}
    line.cycles = {pipe: defaultdict(float) for pipe in line.units}
    for stage, values in phases:
        run = _slowest(stage, values, STEPS // len(phases))
        core, offset = simulator.cores(stage).slowest(values, math.inf), line.end
        absent = (Interval(p, IDLE, 0, run.end) for p in line.units if p not in stage.wiring.pipes)
        for pipe, state, start, end in (*run.spans, *absent):
            line.spans[pipe].append(Interval(pipe, state, start + offset, end + offset))
        for pipe, totals in line.cycles.items():
            for state, cycles in _account(run, core, pipe):
                totals[state] += cycles
        line.cuts += [cut._replace(at=cut.at + offset) for cut in run.cuts]
        line.end += run.end
        line.beats += run.beats
    return line


def _tasks(stage: Stage, values: Values) -> list[int]:
    cores, counts, _ = stage.dealing.counts(values)
    sizes = [len(group.tasks) for group in stage.dealing.groups]
    return [
        sum(len(items) * size for items, size in zip(share(c, cores, counts), sizes, strict=True))
        for c in range(cores)
    ]


def _slowest(stage: Stage, values: Values, budget: int) -> CoreRun:
    """Those with the most work come first, so little is lost where not all can be run."""
    runs: list[CoreRun] = []
    for shares, _ in suspects(stage.dealing, values):
        runs.append(CoreRun(stage, values, shares, budget))
        if sum(run.steps for run in runs) > 2 * budget:
            break
    return max(runs, key=lambda run: run.whole_cycles)


def _account(run: CoreRun, core: CoreTime, pipe: str) -> Iterator[tuple[Activity, float]]:
    """Busy time is the fast simulator's. The rest is shared out as the stalls of the run are."""
    busy = core.busy.get(pipe, 0.0)
    rest = max(core.cycles - busy, 0.0)
    yield BUSY, busy
    if busy and core.busy.get("scalar", 0.0) >= core.cycles:
        issuing = min(max(core.cycles - run.whole_cycles, 0.0), rest)
        yield Activity("issue"), issuing
        rest -= issuing
    stalls = {state: n for (p, state), n in run.cycles.items() if p == pipe and state != BUSY}
    for state, cycles in (stalls or {IDLE: 1.0}).items():
        yield state, rest * cycles / (sum(stalls.values()) or 1.0)

"""One core, step by step, with the cause of every wait. Long loops lose their middle turns."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from tiler.ir.program import Copy, Mmad, Step, Tile
from tiler.sim.events import Pipes, issue_order
from tiler.sim.sampling import Run
from tiler.sim.simulator import Stage
from tiler.sim.wiring import Nest, Op, Routine

ALL = 1 << 62
KEPT = (
    *((tasks, turns) for turns in (ALL, 256, 64, 32, 16, 8) for tasks in (ALL, 64, 16, 8, 4)),
    *((2, turns) for turns in (8, 4, 2)),
)
"""How many leading tasks, and leading turns of each loop, to run: from the most to the fewest."""

Values: TypeAlias = Mapping[str, Any]


class Activity(NamedTuple):
    kind: str
    """`busy`, or why not: `load`, `slot`, `result`, `other_core`, `issue`, `barrier` or `idle`."""
    what: str = ""
    """The step, the buffer that has no free slot, or the pipe that is waited for."""
    where: str = ""
    """The line of source, if it is the user's own kernel."""


BUSY, IDLE = Activity("busy"), Activity("idle")


class Interval(NamedTuple):
    pipe: str
    state: Activity
    start: int
    end: int


class Cut(NamedTuple):
    at: int
    left_out: str


class _SpentError(Exception):
    """Even the shortest run has too many steps."""


class CoreRun:
    """Runs about `budget` steps at most, whatever the problem's size."""

    def __init__(self, stage: Stage, values: Values, runs: Sequence[Run], budget: int) -> None:
        self._stage, self._wiring, self._values = stage, stage.wiring, values
        self._pipes = Pipes(stage.wiring, values)
        self._copying = [False] * len(stage.wiring.pipes)
        self._states: dict[Step, Activity] = {}
        self._limit = 2 * budget
        self.spans: list[Interval] = []
        self.cuts: list[Cut] = []
        self.cycles: dict[tuple[str, Activity], float] = defaultdict(float)
        """Of each pipe in each state, with an estimate for the turns that were left out."""
        self.steps = 0
        self.beats = 0
        """Turns of the outermost loops, or tasks where they have none."""
        for self._kept_tasks, self._kept_turns in KEPT:
            if sum(map(self._steps_of_run, runs)) <= budget:
                break
        with suppress(_SpentError):
            for run in runs:
                self._run(run)
        self.end = max(self._pipes.clocks)
        for pipe, clock in zip(self._wiring.pipes, self._pipes.clocks, strict=True):
            self._record(pipe, IDLE, clock, self.end)

    @property
    def whole_cycles(self) -> float:
        """With the turns that were left out."""
        pipes = self._wiring.pipes
        return max(sum(n for (p, _), n in self.cycles.items() if p == pipe) for pipe in pipes)

    def _tasks(self, run: Run, turn: int) -> list[dict[str, Any]]:
        return self._stage.dealing.item(run.group, run.items[turn % len(run.items)], self._values)

    def _steps_of_run(self, run: Run) -> int:
        body = self._wiring.body
        each = sum(self._steps_of(body, task) for task in self._tasks(run, 0))
        return each * min(run.total, self._kept_tasks + 1)

    def _steps_of(self, routine: Routine, values: Values) -> int:
        steps = 0
        for node in routine.nodes:
            if isinstance(node, Nest):
                count, whole, _, lag = node.bounds(values)
                each = sum(
                    self._steps_of(part, {**values, node.size: whole}) for part in node.parts
                )
                steps += each * min(count, self._kept_turns + lag + 1)
            else:
                steps += 1
        return steps

    def _run(self, run: Run) -> None:
        body = self._wiring.body
        list_turns = partial(self._turns, "loop turns", self._kept_turns)
        for turn in self._turns("tasks", self._kept_tasks, run.total, 0):
            for task in self._tasks(run, turn):
                for op, cycles in issue_order(body, task, list_turns):
                    self._issue(op, cycles)
                loops = (node.bounds(task) for node in body.nodes if isinstance(node, Nest))
                turns = [self._count_turns(count, lag) for count, _, _, lag in loops]
                self.beats += max([1, *turns])

    def _count_turns(self, count: int, lag: int) -> int:
        """How many `_turns` gives for a loop."""
        return min(count, self._kept_turns + lag + 1) + min(count, lag)

    def _turns(self, noun: str, kept: int, count: int, lag: int) -> Iterator[int]:
        """The later half of the leading turns stands for those that are left out."""
        if count <= kept + lag + 1:
            yield from range(count)
            yield from range(max(lag, count), count + lag)
            return
        sample, head = kept // 2, kept + lag
        yield from range(head - sample)
        before = dict(self.cycles)
        yield from range(head - sample, head)
        left_out = count - 1 - head
        for key, cycles in self.cycles.items():
            self.cycles[key] += (cycles - before.get(key, 0)) * left_out / sample
        self.cuts.append(Cut(max(self._pipes.clocks), f"{left_out:,} of {count:,} {noun}"))
        yield from range(count - 1, count + lag)

    def _issue(self, op: Op, cycles: int) -> None:
        self.steps += 1
        if self.steps > self._limit:
            self.cuts.append(Cut(max(self._pipes.clocks), "all later steps"))
            raise _SpentError
        pipe, free = self._wiring.pipes[op.pipe], self._pipes.clocks[op.pipe]
        start, held = self._pipes.issue(op, cycles)
        if held:
            self._record(pipe, self._cause(op.pipe, *held), free, start)
        if op.step:
            if op.step not in self._states:
                self._states[op.step] = Activity("busy", step_name(op.step))
            self._copying[op.pipe] = isinstance(op.step, Copy)
            self._record(pipe, self._states[op.step], start, start + cycles)

    def _cause(self, waiter: int, queue: int, setter: int) -> Activity:
        wiring = self._wiring
        if wiring.queues[queue].is_free:
            return Activity("slot", wiring.queues[queue].buffer.name)
        if wiring.units[setter] != wiring.units[waiter]:
            return Activity("other_core", wiring.pipes[setter])
        return Activity("load" if self._copying[setter] else "result", wiring.pipes[setter])

    def _record(self, pipe: str, state: Activity, start: int, end: int) -> None:
        if end > start:
            self.spans.append(Interval(pipe, state, start, end))
            self.cycles[pipe, BUSY if state.kind == "busy" else state] += end - start


def step_name(step: Step) -> str:
    if isinstance(step, Copy):
        ends = (step.source, step.target)
        return "copy " + " to ".join(e.buffer.name if isinstance(e, Tile) else e.name for e in ends)
    buffers = ", ".join(dict.fromkeys(tile.buffer.name for tile in step.tiles))
    if isinstance(step, Mmad):
        return f"multiply {buffers}"
    work = "+".join(dict.fromkeys(each.name for each in step.instructions)) or "wait"
    return f"{work} on {buffers}" if buffers else work

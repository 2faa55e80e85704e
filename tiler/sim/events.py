"""The plain simulator: every step of every task on every core, with nothing skipped.

Its cost grows with the problem. It is the oracle that the fast simulator is tested against.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tiler.ir.program import Step
from tiler.sim.dealing import share
from tiler.sim.simulator import Simulator, Stage
from tiler.sim.wiring import Nest, Op, Routine, Wiring


@dataclass(frozen=True)
class Event:
    pipe: str
    step: Step
    start: int
    end: int


class Pipes:
    """One core's clocks and flags."""

    def __init__(self, wiring: Wiring, values: Mapping[str, Any]) -> None:
        self.clocks = [0] * len(wiring.pipes)
        self._flags = [deque([(0, 0)] * count) for count in wiring.slots(values)]

    def issue(self, op: Op, cycles: int) -> tuple[int, tuple[int, int] | None]:
        """Runs an op. Gives its start and, if a flag delayed it, that flag's queue and setter."""
        start, held = self.clocks[op.pipe], None
        for queue in op.waits:
            ready, setter = self._flags[queue].popleft()
            if ready > start:
                start, held = ready, (queue, setter)
        self.clocks[op.pipe] = start + cycles
        for queue, delay in op.posts:
            self._flags[queue].append((start + cycles + delay, op.pipe))
        return start, held


def plain_time_us(simulator: Simulator, tiling: Mapping[str, int]) -> float:
    batch = simulator.batch(tiling, 1)
    cycles = 0
    for stage, values in batch.phases(0):
        cores, _, _ = stage.dealing.counts(values)
        cycles += max(_time_core(stage, values, core) for core in range(cores))
    fixed: float = batch.launch.item(0) + batch.habits.item(0)
    longest: float = fixed + max(cycles, batch.floor.item(0))
    return longest / simulator.model.kernel.chip.clock_mhz


def run_core(stage: Stage, values: Mapping[str, Any], core: int) -> Iterator[Event]:
    """One core's steps in issue order, timed in cycles from the start of the phase."""
    wiring, dealing = stage.wiring, stage.dealing
    pipes = Pipes(wiring, values)
    cores, counts, _ = dealing.counts(values)
    for group, items in enumerate(share(core, cores, counts)):
        for task in (task for index in items for task in dealing.item(group, index, values)):
            for op, cycles in issue_order(wiring.body, task):
                start, _ = pipes.issue(op, cycles)
                if op.step:
                    yield Event(wiring.pipes[op.pipe], op.step, start, start + cycles)


def _time_core(stage: Stage, values: Mapping[str, Any], core: int) -> int:
    end = 0
    steps = dict.fromkeys(stage.wiring.pipes, 0)
    for event in run_core(stage, values, core):
        end = max(end, event.end)
        steps[event.pipe] += 1
    return int(max(end, *stage.wiring.issue_cycles(list(steps.values()))))


def list_all_turns(count: int, lag: int) -> Iterable[int]:
    return range(count + lag)


def issue_order(
    routine: Routine,
    values: Mapping[str, Any],
    list_turns: Callable[[int, int], Iterable[int]] = list_all_turns,
) -> Iterator[tuple[Op, int]]:
    """Each op and its cycles. `list_turns` takes a loop's count and lag, and may skip turns."""
    for node, cycles in zip(routine.nodes, routine.cycles(values), strict=True):
        if not isinstance(node, Nest):
            yield node, cycles
            continue
        count, whole, last, lag = node.bounds(values)
        for turn in list_turns(count, lag):
            for part, tile in ((node.early, turn), (node.late, turn - lag)):
                if part and 0 <= tile < count:
                    size = last if tile == count - 1 else whole
                    yield from issue_order(part, {**values, node.size: size}, list_turns)

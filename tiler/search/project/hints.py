"""Advice from a launch's trace. Each gain is predicted by timing the launch again, changed."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from tiler.frontends.dry_run.device import MEMORIES
from tiler.frontends.dry_run.findings import show_path
from tiler.frontends.dry_run.records import Place
from tiler.frontends.dry_run.timer import Clocked, Entry, Timer, Trial
from tiler.ir.given import line_of
from tiler.ir.words import plural
from tiler.search.project.knobs import read_codes
from tiler.search.project.workbench import Rerun, Workbench
from tiler.sim.traced import Copied, Price, is_global

LEAST_GAIN = 0.05
LONG_COPY_BYTES = 16 << 10
"""Copies are priced as if they were this long. Beyond it, length gains little."""
_LEAST_GAIN_FROM_FEWER = 0.15
"""Over all cores. The estimate leaves out that cores slow each other down near full bandwidth."""
_LEAST_SCALAR_TURNS = 64
"""So many accesses at one line, on each core, make a scalar loop."""


@dataclass(frozen=True)
class Hint:
    kind: str
    """`one_slot`, `barrier`, `short_copies`, `scalar_loop` or `idle_cores`."""
    file: str
    line: int
    message: str
    time_us: float
    gain: float
    """The share of the time that it saves."""


def list_hints(bench: Workbench, rerun: Rerun) -> list[Hint]:
    """From the largest gain down. It uses the rerun up."""
    adviser = _Adviser(bench, rerun.timer, rerun.clocked)
    hints = [*adviser.lengthen_copies(), *adviser.drop_scalar_loop(), *adviser.fill_cores()]
    hints += [*adviser.add_slots(rerun.make_timer), *adviser.drop_barriers(rerun.make_timer)]
    return sorted((hint for hint in hints if hint.gain >= LEAST_GAIN), key=lambda h: -h.gain)


class _Adviser:
    def __init__(self, bench: Workbench, timer: Timer, clocked: Clocked) -> None:
        self._bench, self._timer, self._clocked = bench, timer, clocked

    def _make(self, kind: str, place: Place | None, message: str, time_us: float) -> Hint:
        file, line = place or (self._bench.program.kernel_file, 1)
        shown = show_path(file, self._bench.question.asked)
        return Hint(kind, shown, line, message, time_us, 1 - time_us / self._clocked.timing.us)

    def _find_costliest(self, numbers: Sequence[int]) -> Entry:
        entries, prices = self._timer.entries, self._timer.prices
        return entries[max(numbers, key=lambda n: prices[n].cycles * entries[n].work.count_run)]

    def _time_repriced(self, prices: dict[int, Price]) -> float:
        changed = [prices.get(number, price) for number, price in enumerate(self._timer.prices)]
        return (self._timer.run_clocks(changed) or self._clocked).timing.us

    def lengthen_copies(self) -> Iterator[Hint]:
        """Only a copy that its core makes many times, or in many rows, can be joined to others."""
        timer, prices = self._timer, {}
        for number, entry in enumerate(timer.entries):
            copy = entry.work.task
            if not (isinstance(copy, Copied) and is_global(copy) and copy.size):
                continue
            turns = entry.work.count_run // timer.cores
            joined = max(min(math.ceil(LONG_COPY_BYTES / copy.size), turns), 1)
            if copy.row_bytes < LONG_COPY_BYTES and joined * copy.rows > 1:
                longer = copy._replace(rows=1, row_bytes=copy.size * joined, pitch=0)
                if price := timer.pricer.price_copy(longer, entry.work):
                    cycles, latency = price.cycles // joined, price.latency // joined
                    prices[number] = Price(cycles, latency, price.drains)
        if prices:
            worst = self._find_costliest(list(prices))
            assert isinstance(worst.work.task, Copied)
            message = (
                f"{worst.name} moves {worst.work.task.row_bytes:,} B at a stretch; move "
                f"{LONG_COPY_BYTES >> 10} KiB or more in one piece"
            )
            yield self._make("short_copies", worst.place, message, self._time_repriced(prices))

    def drop_scalar_loop(self) -> Iterator[Hint]:
        timer = self._timer
        least = _LEAST_SCALAR_TURNS * timer.cores
        scalars = {n: entry for n, entry in enumerate(timer.entries) if entry.sort == "scalar"}
        sites = {entry.site for entry in scalars.values() if entry.work.count_run >= least}
        if looping := [number for number, entry in scalars.items() if entry.site in sites]:
            worst = self._find_costliest(looping)
            turns = sum(e.work.count_run for e in scalars.values() if e.site == worst.site)
            message = (
                f"a scalar loop calls {worst.name} {turns // timer.cores:,} times a core; use "
                "vector instructions, whose own time is not counted here"
            )
            time_us = self._time_repriced(dict.fromkeys(looping, Price(0)))
            yield self._make("scalar_loop", worst.place, message, time_us)

    def fill_cores(self) -> Iterator[Hint]:
        timer, timing = self._timer, self._clocked.timing
        if timer.is_mixed:
            return  # cubes and vector cores cannot take over each other's work
        worked = sum(core.worked for core in self._clocked.slowest.values())
        # Each core adds to the launch, so little work is done soonest on only some of them.
        evens = {
            cores: replace(timing, core=worked / cores, launch=timer.pricer.price_launch(cores))
            for cores in range(min(timer.cores, timer.room), timer.room + 1)
        }
        cores, even = min(evens.items(), key=lambda pair: pair[1].us)
        if even.us > (1 - _LEAST_GAIN_FROM_FEWER) * evens[timer.room].us:
            cores, even = timer.room, evens[timer.room]
        if timer.cores < timer.room:
            idle = f"{timer.room - timer.cores} of {plural(timer.room, 'core')} get no work"
        else:
            idle = f"the cores are idle {1 - even.core / max(timing.core, 1):.0%} of the time"
        message = f"{idle}; share it evenly among {'all' if cores == timer.room else cores}"
        yield self._make("idle_cores", self._find_block_dim(), message, even.us)

    def _find_block_dim(self) -> Place | None:
        question = self._bench.question
        if question.asked.launch:
            return Place(*line_of(question.asked.launch["block_dim"].place))
        for file, code in read_codes(self._bench.program.host_files, question).items():
            if found := re.search(r"\bSet(BlockDim|NumBlocks)\s*\(", code):
                return Place(file, code.count("\n", 0, found.start()) + 1)
        return None

    def add_slots(self, make_timer: Callable[[Trial], Timer]) -> Iterator[Hint]:
        queues = [entry for entry in self._timer.entries if entry.sort == "one slot"]
        if not queues:
            return
        doubled = make_timer(Trial(doubles_slots=True))
        subject = "this queue has" if len(queues) == 1 else f"{len(queues)} queues have"
        message = f"{subject} one slot, so copies and compute take turns; give each 2"
        for name, used in zip(MEMORIES, doubled.ran.used, strict=True):
            if used and (excess := used - self._timer.chip.memory(name).capacity) > 0:
                message += f", and shrink the tiles, or {name.upper()} overflows by {excess:,} B"
        if any(remark.topic == "events" for remark in doubled.ran.remarks):
            message += ", and merge some queues, since each slot takes one of a few event ids"
        if clocked := doubled.run_clocks():
            yield self._make("one_slot", queues[0].place, message, clocked.timing.us)

    def drop_barriers(self, make_timer: Callable[[Trial], Timer]) -> Iterator[Hint]:
        timer = self._timer
        barriers = [entry for entry in timer.entries if entry.sort == "barrier"]
        worst = max(barriers, key=lambda entry: entry.work.count_run, default=None)
        if worst is None or worst.work.count_run < 2 * timer.cores:
            return
        message = (
            f"PIPE_ALL stops every pipe {worst.work.count_run // timer.cores:,} times a core; "
            "order only the pipes that share data, with a queue or a flag"
        )
        if clocked := make_timer(Trial(drops_barriers=True)).run_clocks():
            yield self._make("barrier", worst.place, message, clocked.timing.us)

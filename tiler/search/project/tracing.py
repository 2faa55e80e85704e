"""The timeline of a launch's slowest core, and the time that each line of source takes there."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tiler.frontends.dry_run.findings import show_path
from tiler.frontends.dry_run.timer import Clocked, Entry, Stretch, Timer
from tiler.ir.words import duration
from tiler.search.explain.run import BUSY, IDLE, Activity, Cut, Interval
from tiler.search.explain.timeline import STEPS, WINDOW_BEATS, Timeline
from tiler.search.project.workbench import Rerun, Workbench
from tiler.sim.traced import is_global


@dataclass(frozen=True)
class LineTime:
    """On the slowest core."""

    file: str
    line: int
    call: str
    pipe: str
    cause: str
    """`busy`, or what the pipe waits for there."""
    us: float


def trace_launch(bench: Workbench, rerun: Rerun) -> tuple[Timeline, list[LineTime]]:
    """Of a long run, the timeline keeps only the start, the middle and the end."""
    timer = rerun.timer
    windows = _choose_windows(timer, rerun.clocked)
    clocked = timer.run_clocks(watched=rerun.clocked, windows=windows)
    assert clocked  # it has been timed before
    timer.look_up_places(clocked.entries)
    return _make_timeline(timer, clocked, windows), _list_line_times(bench, clocked)


def _choose_windows(timer: Timer, clocked: Clocked) -> list[tuple[int, int]]:
    end = int(clocked.timing.core)
    scalars = sum(entry.work.count_run for entry in timer.entries if entry.sort == "scalar")
    steps = sum(core.steps for core in clocked.slowest.values()) + scalars // timer.cores
    if steps <= STEPS // 2:
        return [(0, end)]
    width = end * (STEPS // 6) // steps
    return [(start, start + width) for start in (0, (end - width) // 2, end - width)]


def _list_spent(clocked: Clocked) -> Iterator[tuple[Entry, int]]:
    for core in clocked.slowest.values():
        pairs = zip(clocked.entries, core.spent, strict=False)
        yield from ((entry, cycles) for entry, cycles in pairs if cycles)


def _describe(entry: Entry) -> Activity:
    place = entry.place
    where = f"{os.path.basename(place.file)}:{place.line}" if place else ""
    if entry.cause == "busy":
        return Activity("busy", entry.name, where)
    return Activity(entry.cause, entry.awaited if entry.cause == "result" else "", where)


def _make_timeline(timer: Timer, clocked: Clocked, windows: Sequence[tuple[int, int]]) -> Timeline:
    line = Timeline(clocked.timing)
    for is_cube, core in sorted(clocked.slowest.items(), reverse=True):
        for entry, cycles in zip(clocked.entries, core.spent, strict=False):
            if cycles and entry.cause == "busy":
                line.units[entry.pipe] = "cube" if is_cube else "vector"
    line.spans = {pipe: [] for pipe in line.units}
    line.cycles = {pipe: defaultdict(float) for pipe in line.units}
    for entry, cycles in _list_spent(clocked):
        if entry.pipe in line.units:
            line.cycles[entry.pipe][BUSY if entry.cause == "busy" else _describe(entry)] += cycles
    for totals in line.cycles.values():
        totals[IDLE] = max(clocked.timing.core - sum(totals.values()), 0)
    passed = 0
    for (start, end), stretches in zip(windows, clocked.spans, strict=True):
        if start > passed:
            line.cuts.append(Cut(line.end, duration(line.us(start - passed))))
        _add_window(line, clocked, stretches, start, end)
        passed = end
    copies = (entry.work.count_run for entry in timer.entries if is_global(entry.work.task))
    beats = max(copies, default=0) / timer.cores * line.end / max(clocked.timing.core, 1)
    line.beats = max(round(beats), WINDOW_BEATS)
    return line


def _add_window(
    line: Timeline, clocked: Clocked, stretches: Sequence[Stretch], start: int, end: int
) -> None:
    """Puts it at the timeline's end, with a pipe idle wherever it has nothing else."""
    shift = line.end - start
    reached = dict.fromkeys(line.units, line.end)
    line.end = end + shift

    def idle_until(pipe: str, time: int) -> None:
        if reached[pipe] < time:
            line.spans[pipe].append(Interval(pipe, IDLE, reached[pipe], time))

    states = {number: _describe(clocked.entries[number]) for number in {s.entry for s in stretches}}
    for _, number, begin, finish in stretches:
        pipe = clocked.entries[number].pipe
        if pipe in line.units and finish > begin:
            idle_until(pipe, begin + shift)
            line.spans[pipe].append(Interval(pipe, states[number], begin + shift, finish + shift))
            reached[pipe] = finish + shift
    for pipe in line.units:
        idle_until(pipe, line.end)


def _list_line_times(bench: Workbench, clocked: Clocked) -> list[LineTime]:
    """The longest first."""
    totals: dict[tuple[str, int, str, str, str], int] = defaultdict(int)
    for entry, cycles in _list_spent(clocked):
        file, line = entry.place or (bench.program.kernel_file, 1)
        shown = show_path(file, bench.question.asked)
        totals[shown, line, entry.name, entry.pipe, entry.cause] += cycles
    found = [LineTime(*key, cycles / clocked.timing.clock_mhz) for key, cycles in totals.items()]
    return sorted(found, key=lambda each: -each.us)

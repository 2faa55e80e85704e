"""The charts of where one plan's time goes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from markupsafe import Markup

from tiler.ir.plan import Plan
from tiler.ir.words import figure, plural
from tiler.report.explain import (
    KINDS,
    NOTICEABLE,
    describe_activity,
    describe_window,
    list_drawn_kinds,
    name_cause,
)
from tiler.report.page import bars, box, fold, join, legend, note, part, table, tag
from tiler.report.plot import Point, Scale, Series, plot
from tiler.search.explain.run import BUSY, Activity
from tiler.search.explain.timeline import Timeline, Window
from tiler.sim.simulator import Simulator

MOST_BOXES = 400
"""On one row of a timeline."""
PARTED_FROM = 0.008
"""The share of a bar from which a box is wide enough to have a gap after it."""
MOST_WAVES = 12
STYLES = {
    "busy": "c2",
    "load": "c0 faint",
    "slot": "c1 faint",
    "result": "c7 faint",
    "other_core": "c3 faint",
    "issue": "c5 faint",
    "barrier": "c6 faint",
    "idle": "well",
}


def draw_timeline(line: Timeline) -> Markup:
    """The three windows, and then the stalls of the whole run."""
    key = legend((_describe_kind(kind), STYLES[kind]) for kind in list_drawn_kinds(line))
    shortened = ", estimated from a shortened run" if line.cuts else ""
    return part(
        "timeline",
        "Timeline",
        key,
        *(_draw_window(line, window) for window in line.windows),
        fold("How long the steps and waits above take", _tabulate_steps(line)),
        tag("h3", "Stalls"),
        note(f"Shares of the slowest core's time{shortened}."),
        bars((pipe, _draw_stalls(line, pipe)) for pipe in line.units),
        table(["pipe", "busy", "waits for"], (_list_stalls(line, pipe) for pipe in line.units)),
    )


def _describe_kind(kind: str) -> str:
    name = KINDS[kind][2]
    return name if kind in ("busy", "idle") else f"waiting for {name}"


def _draw_window(line: Timeline, window: Window) -> Markup:
    title = tag("p", tag("b", f"{window.name.capitalize()}: "), describe_window(line, window))
    return join([title, bars((pipe, _draw_steps(line, pipe, window)) for pipe in line.units)])


def _draw_state(start: float, width: float, kind: str, hint: str, *words: str) -> Markup:
    parted = " parted" if width >= PARTED_FROM else ""
    return box(start, width, STYLES[kind] + parted, hint, words)


def _draw_steps(line: Timeline, pipe: str, window: Window) -> Iterator[Markup]:
    spans, width = line.within(pipe, window), window.end - window.start
    if len(spans) <= MOST_BOXES:
        for span in spans:
            start = max((span.start - window.start) / width, 0)
            end = min((span.end - window.start) / width, 1)
            hint = f"{pipe}: {describe_activity(span.state)}, {span.end - span.start:,} cycles"
            yield _draw_state(start, end - start, span.state.kind, hint)
        return
    start = 0.0
    for kind, run in groupby(line.cells(pipe, window, MOST_BOXES)):
        share = len(list(run)) / MOST_BOXES
        yield _draw_state(start, share, kind, f"{pipe}: {_describe_kind(kind)}")
        start += share


def _tabulate_steps(line: Timeline) -> Markup:
    rows = []
    for pipe in line.units:
        lengths: dict[Activity, set[int]] = defaultdict(set)
        for window in line.windows:
            for span in line.within(pipe, window):
                lengths[span.state].add(span.end - span.start)
        for state, cycles in lengths.items():
            ends = " to ".join(f"{n:,}" for n in sorted({min(cycles), max(cycles)}))
            rows.append([pipe, describe_activity(state), ends])
    return table(["pipe", "step or wait", "cycles"], rows)


def _draw_stalls(line: Timeline, pipe: str) -> Iterator[Markup]:
    start = 0.0
    for state, cycles in ((BUSY, line.cycles[pipe][BUSY]), *line.stalls(pipe)):
        share = cycles / (line.timing.core or 1)
        hint = f"{pipe}: {describe_activity(state)}, {share:.0%}" if share >= NOTICEABLE else ""
        yield _draw_state(start, share, state.kind, hint, f"{share:.0%}", f" {name_cause(state)}")
        start += share


def _list_stalls(line: Timeline, pipe: str) -> list[str]:
    core = line.timing.core or 1
    shares = ((state, cycles / core) for state, cycles in line.stalls(pipe))
    stalls = (f"{share:.0%} {name_cause(state)}" for state, share in shares if share >= NOTICEABLE)
    return [pipe, f"{line.cycles[pipe][BUSY] / core:.0%}", ", ".join(stalls)]


def draw_roofline(plans: Sequence[tuple[str, Plan]]) -> Markup:
    """A chart for memory and one for L2, since a plan's two points often coincide.

    Without cube work, the roof is the rate that the launch and the bandwidth allow.
    """
    first = plans[0][1]
    problem, rates = first.basis.problem, first.basis.problem.chip.bandwidth
    flops = problem.kernel.flops.at(first.basis.values)
    compute_us = Simulator(problem.kernel, problem.sizes, problem.cache).compute_us
    peak = flops / compute_us / 1e6 if flops else 0.0
    timings = [plan.basis.timing for _, plan in plans if plan.basis.timing]
    launch_us = timings[0].launch / timings[0].clock_mhz
    levels = {
        "memory": (rates.memory_tbps, [timing.memory_bytes for timing in timings]),
        "L2": (max(rates.l2_tbps, rates.memory_tbps), [timing.l2_bytes for timing in timings]),
    }
    places = [flops / b if flops else b for _, moved in levels.values() for b in moved if b >= 1]
    knees = [
        peak / tbps if flops else max(launch_us, 1) * tbps * 1e6 for tbps, _ in levels.values()
    ]
    low, high = min(*places, *knees) / 8, max(*places, *knees) * 8
    across, up = ("FLOP per byte", "TFLOPS") if flops else ("bytes", "GB/s")
    charts, rows = {}, []
    for (level, (tbps, moved)), knee in zip(levels.items(), knees, strict=True):
        if flops:
            roof = [Point(x, min(peak, x * tbps)) for x in (low, knee, high)]
        else:
            sizes = (low * (high / low) ** (n / 40) for n in range(41))
            roof = [Point(x, x / (launch_us + x / tbps / 1e6) / 1e3) for x in sizes]
        series = [Series(f"{level} at {figure(tbps * 1e3)} GB/s", roof, ())]
        for (name, plan), size in zip(plans, moved, strict=True):
            x, y = (
                (flops / max(size, 1), plan.tflops or 0)
                if flops
                else (size, size / plan.time_us / 1e3)
            )
            rate = f"{figure(y)} TFLOPS at {figure(x)} FLOP/B" if flops else f"{figure(y)} GB/s"
            rows.append([name, level, f"{size:,.0f}", rate if size >= 1 else "-"])
            dots = [Point(x, y, f"{name}: {rate}")] if size >= 1 else []
            series.append(Series(name, (), dots, "ring" if name == "yours" else ""))
        charts[f"{across} through {level}"] = series
    heights = [
        p.y for series in charts.values() for each in series for p in (*each.line, *each.dots)
    ]
    y_axis = Scale(f"predicted {up}", log=True, covers=heights)
    plots = (plot(Scale(title, log=True), y_axis, series) for title, series in charts.items())
    remark = "With no matrix work, the roof is what the launch and the bandwidth allow."
    return part(
        "roofline",
        "Roofline",
        note(f"The flat roof is the chip's peak, {figure(peak)} TFLOPS." if flops else remark),
        tag("div", *(tag("div", each) for each in plots), class_="pair"),
        table(["", "through", "bytes", "predicted"], rows),
    )


def draw_waves(plan: Plan, line: Timeline) -> Markup:
    cores, unit = plan.block_dim + plan.waves["idle_cores"], "core"
    if plan.basis.problem.chip.gpu:
        cores, unit = plan.waves["cores"], "block slot"
    tasks = line.tasks + [0] * (cores - len(line.tasks))
    most, width = max(tasks), 1 / len(tasks)
    waves = [(f"wave {n:,}", n) for n in range(1, most + 1)[-MOST_WAVES:]]
    if most > MOST_WAVES:
        waves = [(f"1 to {most - 4:,}", 1), *waves[-4:]]
    rows = (
        (name, [_draw_core(core * width, width, count >= wave) for core, count in enumerate(tasks)])
        for name, wave in waves
    )
    used = sum(tasks) / (most * len(tasks))
    summary = (
        f"{plural(sum(tasks), 'tile')} on {len(line.tasks)} of {plural(len(tasks), unit)}, in "
        f"{plural(most, 'wave')}: {used:.0%} of the places are filled."
    )
    counts = (
        f"{plural(tasks.count(count), unit)} with {plural(count, 'tile')}"
        for count in sorted(set(tasks), reverse=True)
    )
    key = f"Each column is a {unit}: {', '.join(counts)}."
    return part("waves", "Waves over cores", tag("p", summary), bars(rows), note(key))


def _draw_core(start: float, width: float, is_busy: bool) -> Markup:
    return _draw_state(start, width, "busy" if is_busy else "idle", "")

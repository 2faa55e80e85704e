"""The charts of one plan."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from markupsafe import Markup

from tiler.checks.capacity import find_fullest, memory_title
from tiler.ir.plan import Plan
from tiler.ir.words import duration, figure, plural
from tiler.report.explain import (
    KINDS,
    describe_activity,
    describe_window,
    list_drawn_kinds,
    name_cause,
)
from tiler.report.page import WIDTH, box, colour, join, label, legend, note, svg, tag
from tiler.report.plan import pairs
from tiler.report.plot import Point, Scale, Series, plot
from tiler.search.explain.landscape import Landscape
from tiler.search.explain.run import BUSY
from tiler.search.explain.timeline import Timeline, Window
from tiler.sim.simulator import Simulator

LEFT, ROW = 100, 18
ACROSS = WIDTH - LEFT
LETTER = 7
MOST_BOXES = 400
"""On one row of a timeline."""
MOST_SLOTS, MOST_WAVES = 16, 24
STYLES = {
    "busy": "c2",
    "load": "c0 faint",
    "slot": "c1 faint",
    "result": "c7 faint",
    "other_core": "c3 faint",
    "issue": "c5 faint",
    "barrier": "c6 faint",
}
HEAT = ((253, 231, 137), (94, 190, 130), (38, 130, 142), (59, 72, 130))
"""From the fastest to `SLOWEST` times as long."""
SLOWEST = 3


def draw_memory(plan: Plan) -> Markup:
    """Every memory on one scale."""
    kernel, values = plan.basis.problem.kernel, plan.basis.values
    memories = {name: use for name, use in plan.memory.items() if use["used"]}
    scale = (ACROSS - 200) / max((use["capacity"] for use in memories.values()), default=1)
    charts = []
    for name, use in memories.items():
        capacity, title = use["capacity"], memory_title(name)
        full = f"{use['used'] / capacity:.0%}: {use['used']:,} of {capacity:,} B"
        shapes = [
            label(0, 15, title),
            box(LEFT, 3, capacity * scale, 24, f"{capacity - use['used']:,} B free", class_="well"),
            label(LEFT + capacity * scale + 8, 15, full, style="soft"),
        ]
        keys, top = [], 0
        for index, buffer in enumerate(find_fullest(kernel, name, values)[1]):
            size, count = buffer.bytes.at(values), buffer.count.at(values)
            start = top if buffer.offset is None else buffer.offset.at(values)
            if buffer.offset is None:
                top += size * count
            hover = f"{buffer.name}: {count} × {size:,} B from byte {start:,} ({buffer.formula})"
            slots = count if count <= MOST_SLOTS else 1
            width = size * count * scale / slots
            for slot in range(slots):
                x, style = LEFT + start * scale + slot * width, f"fill {colour(index)}"
                shapes.append(box(x, 3, max(width - 1, 0.5), 24, hover, class_=style))
                if width > LETTER * len(buffer.name) + 4:
                    shapes.append(label(x + width / 2, 15, buffer.name, "middle", "on"))
            keys.append((f"{buffer.name} {count} × {size:,} B", colour(index)))
        if use["safe"] < capacity:
            x, hover = LEFT + use["safe"] * scale, tag("title", f"safe limit: {use['safe']:,} B")
            shapes.append(tag("line", hover, x1=x, x2=x, y1=0, y2=30, class_="limit"))
        charts += [svg(f"{title}: {full}", 30, shapes), legend(keys)]
    return join(charts)


def _choose_style(kind: str) -> str:
    return f"fill {STYLES[kind]}" if kind in STYLES else "idle"


def draw_timeline_key(line: Timeline) -> Markup:
    return legend((_describe_kind(kind), _choose_style(kind)) for kind in list_drawn_kinds(line))


def _describe_kind(kind: str) -> str:
    name = KINDS[kind][2]
    return name if kind in ("busy", "idle") else f"waiting for {name}"


def draw_timeline(line: Timeline, window: Window) -> Markup:
    shapes = [
        label(0, 12, window.name.capitalize()),
        label(LEFT, 12, describe_window(line, window), style="soft"),
    ]
    for row, pipe in enumerate(line.units):
        y = 24 + row * ROW
        shapes.append(label(0, y + ROW / 2 - 1, pipe, style="soft"))
        for start, end, kind, hover in _list_boxes(line, pipe, window):
            x, width = LEFT + start * ACROSS, (end - start) * ACROSS
            gap = 0.6 if width > 3 else 0
            shapes.append(box(x, y, width - gap, ROW - 3, hover, class_=_choose_style(kind)))
    return svg(window.name, 28 + len(line.units) * ROW, shapes)


def _list_boxes(
    line: Timeline, pipe: str, window: Window
) -> Iterator[tuple[float, float, str, str]]:
    """From and to what share of the window, the kind of state, and the text on hover."""
    spans, width = line.within(pipe, window), window.end - window.start
    if len(spans) <= MOST_BOXES:
        for span in spans:
            start, end = ((at - window.start) / width for at in (span.start, span.end))
            hover = f"{pipe}: {describe_activity(span.state)}, {span.end - span.start:,} cycles"
            yield max(start, 0), min(end, 1), span.state.kind, hover
        return
    at = 0.0
    for kind, run in groupby(line.cells(pipe, window, MOST_BOXES)):
        start, at = at, at + len(list(run)) / MOST_BOXES
        yield start, at, kind, f"{pipe}: {_describe_kind(kind)} (steps too short to draw singly)"


def draw_stalls(line: Timeline) -> Markup:
    shapes, core = [], line.timing.core or 1
    for row, pipe in enumerate(line.units):
        x, y = float(LEFT), row * (ROW + 4)
        shapes.append(label(0, y + ROW / 2, pipe, style="soft"))
        for state, cycles in ((BUSY, line.cycles[pipe][BUSY]), *line.stalls(pipe)):
            width, share = ACROSS * cycles / core, f"{cycles / core:.0%}"
            hover = f"{pipe}: {describe_activity(state)}, {duration(line.us(cycles))} ({share})"
            shapes.append(
                box(x, y, max(width - 1, 0), ROW, hover, class_=_choose_style(state.kind))
            )
            name = describe_activity(state) if state.kind in ("busy", "idle") else name_cause(state)
            texts = (f"{share} {name}", share, "")
            if text := next(t for t in texts if not t or LETTER * len(t) + 6 < width):
                style = "on" if state == BUSY else ""
                shapes.append(label(x + 4, y + ROW / 2, text, style=style))
            x += width
    return svg("each pipe's time", len(line.units) * (ROW + 4), shapes)


def draw_roofline(plans: Sequence[tuple[str, Plan]]) -> Markup:
    """Without cube work, the roof is the rate that the launch and the bandwidth allow."""
    first = plans[0][1]
    problem, rates = first.basis.problem, first.basis.problem.chip.bandwidth
    simulator = Simulator(problem.kernel, problem.sizes, problem.cache)
    flops = problem.kernel.flops.at(first.basis.values)
    timings = [simulator.time(plan.basis.values) for _, plan in plans]
    levels = {
        "memory": (rates.memory_tbps, [timing.memory_bytes for timing in timings]),
        "L2": (max(rates.l2_tbps, rates.memory_tbps), [timing.l2_bytes for timing in timings]),
    }
    launch_us = timings[0].launch / timings[0].clock_mhz
    peak = flops / simulator.compute_us / 1e6 if flops else 0.0
    places = [flops / b if flops else b for _, moved in levels.values() for b in moved if b >= 1]
    knees = [
        peak / tbps if flops else max(launch_us, 1) * tbps * 1e6 for tbps, _ in levels.values()
    ]
    low, high = min(*places, *knees) / 8, max(*places, *knees) * 8
    series = []
    for (level, (tbps, moved)), knee in zip(levels.items(), knees, strict=True):
        if flops:
            roof = [Point(x, min(peak, x * tbps)) for x in (low, knee, high)]
        else:
            sizes = (low * (high / low) ** (n / 40) for n in range(41))
            roof = [Point(x, x / (launch_us + x / tbps / 1e6) / 1e3) for x in sizes]
        points = []
        for (name, plan), size in zip(plans, moved, strict=True):
            if size >= 1:
                x, y = (
                    (flops / size, plan.tflops or 0) if flops else (size, size / plan.time_us / 1e3)
                )
                rate = f"{figure(y)} TFLOPS at {figure(x)} FLOP/B" if flops else f"{figure(y)} GB/s"
                points.append(
                    Point(x, y, f"{name}: {rate} predicted, {size:,.0f} B through {level}", name)
                )
        series.append(Series(f"{level} at {figure(tbps * 1e3)} GB/s", roof, points))
    if flops:
        axes = Scale("FLOP per byte moved", log=True), Scale("predicted TFLOPS", log=True)
        remark = f"The flat roof is the chip's peak, {figure(peak)} TFLOPS."
    else:
        axes = Scale("bytes moved", log=True), Scale("predicted GB/s", log=True)
        remark = "With no matrix work, the roof is what the launch and the bandwidth allow."
    return join(
        [
            plot(*axes, series),
            note(f"{remark} A point counts the bytes through the level of its colour."),
        ]
    )


def draw_waves(plan: Plan, line: Timeline) -> Markup:
    cores, unit = plan.block_dim + plan.waves["idle_cores"], "core"
    if plan.basis.problem.chip.gpu:
        cores, unit = plan.waves["cores"], "block slot"
    tasks = line.tasks + [0] * (cores - len(line.tasks))
    most, width = max(tasks), ACROSS / len(tasks)
    rows = (
        [(n, n) for n in range(1, most + 1)]
        if most <= MOST_WAVES
        else [(1, most - 4), *((n, n) for n in range(most - 3, most + 1))]
    )
    shapes, y = [], 0
    for first, last in rows:
        name = f"wave {first:,}" if first == last else f"1 to {last:,}"
        height = ROW * (1 if first == last else 3)
        shapes.append(label(0, y + height / 2 - 1, name, style="soft"))
        for core, count in enumerate(tasks):
            hover, style = (
                f"{unit} {core}: {plural(count, 'tile')}",
                "fill c0" if count >= first else "well",
            )
            shapes.append(
                box(LEFT + core * width, y, width * 0.88, height - 3, hover, class_=style)
            )
        y += height
    shapes.append(label(0, y + 8, unit, style="soft"))
    for core in range(0, len(tasks), math.ceil(LETTER * (len(str(cores)) + 2) / width)):
        shapes.append(label(LEFT + (core + 0.44) * width, y + 8, str(core), "middle", "soft"))
    used = sum(tasks) / (most * len(tasks))
    summary = (
        f"{plural(sum(tasks), 'tile')} on {len(line.tasks)} of {plural(len(tasks), unit)}, in "
        f"{plural(most, 'wave')}: {used:.0%} of the places are filled."
    )
    return join([tag("p", summary), svg("waves over cores", y + 18, shapes)])


def draw_heat_map(land: Landscape, golden: Plan, mine: Plan | None) -> Markup:
    (across, columns), *others = reversed(land.axes.items())
    rows = [(value,) for value in reversed(others[0][1])] if others else [()]
    width, height = min(ACROSS / len(columns), 120), 32
    shapes, rings = [label(LEFT - 8, 8, others[0][0].name if others else "", "end")], []
    for row, lead in enumerate(rows):
        y = 20 + row * height
        for value in lead:
            shapes.append(
                label(LEFT - 8, y + height / 2, str(others[0][0].show(value)), "end", "soft")
            )
        for column, value in enumerate(columns):
            x, point = LEFT + column * width, dict(zip(land.axes, (*lead, value), strict=True))
            where = " ".join(f"{param.name}={param.show(at)}" for param, at in point.items())
            shapes += _draw_cell(x, y, width, height, where, land.cells[(*lead, value)], golden)
            for name, plan in (("golden", golden), ("yours", mine)):
                if plan and all(plan.basis.values[p.name] == at for p, at in point.items()):
                    rings.append(box(x - 1, y - 1, width, height, "", class_=f"ring {name}"))
    y = 20 + len(rows) * height
    for column, value in enumerate(columns):
        shapes.append(
            label(LEFT + (column + 0.5) * width, y + 10, str(across.show(value)), "middle", "soft")
        )
    shapes.append(label(LEFT + len(columns) * width / 2, y + 28, across.name, "middle"))
    return svg("predicted time by tile size", y + 38, [*shapes, *rings])


def _draw_cell(
    x: float, y: float, width: float, height: float, where: str, plan: Plan | str, golden: Plan
) -> list[Markup]:
    area, middle = (x, y, width - 2, height - 2), (x + width / 2 - 1, y + height / 2 - 1)
    if isinstance(plan, str):
        hover = f"{where} is illegal: {plan}"
        return [box(*area, hover, class_="well"), label(*middle, "illegal", "middle", "soft")]
    ratio = plan.time_us / golden.time_us
    heat = min(max(math.log(ratio, SLOWEST), 0), 0.999) * (len(HEAT) - 1)
    ends = zip(HEAT[int(heat)], HEAT[int(heat) + 1], strict=True)
    fill = "#" + "".join(f"{round(a + (b - a) * (heat % 1)):02x}" for a, b in ends)
    warned = "".join(f". Warning: {each['message']}" for each in plan.warnings)
    hover = (
        f"{where}: {duration(plan.time_us)} predicted, {ratio:.2f} × the golden time, limited by "
        f"{plan.bottleneck}, with {' '.join(pairs(plan.tiling))}{warned}"
    )
    text = duration(plan.time_us)
    if plan is golden:
        text = f"★ {text}"
    if warned:
        text += " !"
    return [
        box(*area, hover, fill=fill),
        label(*middle, text, "middle", "dark" if heat < 1.6 else "light"),
    ]

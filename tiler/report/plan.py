"""One plan on one screen, and many in a table."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import cycle
from typing import Any

from tiler.model.plan import Neighbour, Plan
from tiler.report.text import (
    LABEL,
    WIDTH,
    Line,
    duration,
    figure,
    packed,
    plural,
    printable,
    section,
    table,
)
from tiler.rules.capacity import memory_title

BAR = 30
FILLS = (("█", "cyan"), ("▓", "blue"))
LIMITS = {
    "cube": "the cube",
    "vector": "the vector unit",
    "scalar": "the scalar unit",
    "mte1": "copies from L1 to L0 (mte1)",
    "mte2": "loads from global memory (mte2)",
    "vector_mte2": "the vector cores' loads (vector_mte2)",
    "mte3": "stores from UB (mte3)",
    "fixpipe": "stores from L0C (fixpipe)",
    "memory": "memory bandwidth",
    "l2": "L2 bandwidth",
    "launch": "the launch",
}


def plan_json(plan: Plan, nearby: Sequence[Neighbour]) -> dict[str, Any]:
    return {**plan.to_dict(), "neighbours": [asdict(neighbour) for neighbour in nearby]}


def plan_screen(plan: Plan, nearby: Sequence[Neighbour]) -> list[Line]:
    problem = plan._problem
    pinned = [name for name in plan.tiling if name in problem.pins]
    tiling: list[str | Line] = [[(line, "bold green")] for line in packed(_pairs(plan.tiling))]
    if pinned:
        tiling.append(
            "pinned: " + ("all" if len(pinned) == len(plan.tiling) else ", ".join(pinned))
        )
    if plan.policy != problem.operator.policies[0]:
        tiling.append(f"by the {plan.policy}'s rule")
    launch = {
        "block_dim": plan.block_dim,
        "tiling_key": plan.tiling_key,
        "workspace": f"{plan.workspace_bytes:,} B",
    }
    return [
        [(printable(f"{plan.op} on {plan.chip}"), "bold"), (f", {plan.cache} cache", "")],
        *section("Shape", packed(_pairs(plan.shape))),
        *section("Tiling", tiling),
        *section("Warning", (f"{w['message']}. Fix: {w['fix']}." for w in plan.warnings), "yellow"),
        *section("Note", (f"{note}." for note in plan.notes), "yellow"),
        [],
        *(line for memory, use in plan.memory.items() for line in _memory(memory, use)),
        [],
        *section("Waves", [_waves(plan)]),
        *section("Predicted", _time(plan)),
        *section("Busy", _busy(plan)),
        *section("Nearby", _nearby(nearby)),
        [],
        *section("TilingData", packed(_pairs(plan.tiling_data), gap=" ")),
        *section("Launch", packed(_pairs(launch))),
    ]


def _pairs(values: Mapping[str, object]) -> list[str]:
    return [n if v is True else f"{n}={v}" for n, v in values.items() if v is not False]


def _memory(memory: str, use: Mapping[str, Any]) -> list[Line]:
    used, capacity, buffers = use["used"], use["capacity"], use["buffers"]
    if not used:
        return []
    bar: Line = []
    drawn = total = 0
    for buffer, (fill, colour) in zip(buffers, cycle(FILLS), strict=False):
        total += buffer["count"] * buffer["bytes"]
        cells = max(round(BAR * total / capacity), 1) - drawn
        bar.append((fill * cells, colour))
        drawn += cells
    bar += [("░" * (BAR - drawn), "dim"), (f" {used / capacity:4.0%}", "")]
    parts = [f"{b['name']} {b['count']}×{_bytes(b['bytes'])}" for b in buffers]
    if len(buffers) == 1 and len(parts[0]) <= 16:
        return section(memory_title(memory), [[*bar, (f"  {parts[0]} of {_bytes(capacity)}", "")]])
    legend: list[Line] = [[(line, "dim")] for line in packed(parts, WIDTH - LABEL - 1, ", ")]
    return section(memory_title(memory), [[*bar, (f"  {used:,} of {capacity:,} B", "")], *legend])


def _bytes(size: int) -> str:
    return f"{size // 1024:,} KiB" if size % 1024 == 0 else f"{size:,} B"


def _waves(plan: Plan) -> str:
    waves = plan.waves
    text = f"{plural(waves['tiles'], 'tile')} in {plural(waves['count'], 'wave')}"
    text += f" on {plural(plan.block_dim, 'core')}"
    idle = [f"{waves['idle_cores']} idle"] if waves["idle_cores"] else []
    if last := waves["count"] * plan.block_dim - waves["tiles"]:
        idle += [f"{last} {'more' if idle else 'idle'} in the last wave"] if last > 0 else []
    return f"{text}, {waves['efficiency']:.1%} full; {', '.join(idle) or 'none idle'}"


def _time(plan: Plan) -> list[str]:
    rates = [f"{figure(plan.gbps)} GB/s"]
    if plan.tflops:
        rates.insert(0, f"{figure(plan.tflops)} TFLOPS")
    largest = "its largest part is" if plan.bound == "latency" else "limited by"
    return [
        f"{duration(plan.time_us)}, {', '.join(rates)} (roofline {duration(plan.roofline_us)})",
        f"{plan.bound}-bound: {largest} {LIMITS[plan.bottleneck]}",
    ]


def _busy(plan: Plan) -> list[str]:
    loads = sorted({**plan.pipes, **plan.bandwidth}.items(), key=lambda load: -load[1])
    return packed(f"{name} {share:.0%}" for name, share in loads)


def _nearby(nearby: Sequence[Neighbour]) -> list[str]:
    changes = [" ".join(_pairs(neighbour.change)) for neighbour in nearby]
    width = max(map(len, changes), default=0)
    return [f"{c:<{width}}  {n.reason}" for c, n in zip(changes, nearby, strict=True)]


def plan_table(results: Sequence[tuple[Mapping[str, str], Plan | str]]) -> list[Line]:
    """For each row of a shape list: the cells that it gave, then its plan or its error."""
    plans = [plan for _, plan in results if isinstance(plan, Plan)]
    params = list(dict.fromkeys(name for plan in plans for name in plan.tiling))
    given = list(dict.fromkeys(n for cells, _ in results for n in cells if n not in params))
    rows = []
    for cells, plan in results:
        row = [cells.get(name, "") for name in given]
        if isinstance(plan, Plan):
            row += [str(plan.tiling.get(name, "")) for name in params]
            warned = "".join(f", {warning['rule']} warning" for warning in plan.warnings)
            rows.append([*row, duration(plan.time_us), plan.bound + warned])
        else:
            rows.append([*row, "error: " + " ".join(plan.split())])
    return table([*given, *params, "predicted", "bound"], rows)

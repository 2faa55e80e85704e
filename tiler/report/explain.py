"""What `tiler explain` prints."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any

from tiler.checks.capacity import memory_title
from tiler.ir.plan import Plan, Timing
from tiler.ir.words import duration, printable
from tiler.report.plan import LIMITS, count_residents, describe_prediction, pairs, show_also
from tiler.report.text import LABEL, WIDTH, Line, packed, section, table
from tiler.search.explain.advice import Change
from tiler.search.explain.explanation import Explanation
from tiler.search.explain.run import BUSY, Activity
from tiler.search.explain.timeline import Timeline, Window
from tiler.search.solve import TIE
from tiler.sim.doubling import FACTOR

KINDS = {
    "busy": ("█", "green", "busy"),
    "load": ("L", "blue", "a load"),
    "slot": ("S", "yellow", "a free slot"),
    "result": ("R", "cyan", "a result"),
    "other_core": ("O", "magenta", "the other core"),
    "issue": ("I", "red", "the scalar unit"),
    "barrier": ("B", "bright_red", "a barrier"),
    "idle": ("·", "dim", "idle"),
}
"""For each kind of state: its mark, its style, and its name or what is waited for."""
SHOWN = 4
NOTICEABLE = 0.005
NO_TILING_HELPS = "no legal change of one tiling parameter is predicted to be faster"
NO_PART_HELPS = "no one pipe or bandwidth would save time"


def name_cause(state: Activity) -> str:
    name = KINDS[state.kind][2]
    if state.what:
        name += f" of {state.what}" if state.kind == "slot" else f" ({state.what})"
    return f"{name} at {state.where}" if state.where else name


def describe_activity(state: Activity) -> str:
    if state.kind in ("busy", "idle"):
        return f"{state.what} at {state.where}" if state.where else state.what or state.kind
    return f"waiting for {name_cause(state)}"


def timeline_json(line: Timeline) -> dict[str, Any]:
    timing = line.timing
    pipes = {
        pipe: {
            "core": unit,
            "busy_us": line.us(line.cycles[pipe][BUSY]),
            "stalls": [
                {"cause": state.kind, "on": state.what or None, "us": line.us(cycles)}
                | ({"at": state.where} if state.where else {})
                for state, cycles in line.stalls(pipe)
            ],
        }
        for pipe, unit in line.units.items()
    }
    return {
        "launch_us": line.us(timing.launch),
        "habits_us": line.us(timing.habits),
        "span_us": line.us(timing.core),
        "l2_us": line.us(timing.l2),
        "memory_us": line.us(timing.memory),
        "shortened": bool(line.cuts),
        "pipes": pipes,
    }


def explain_json(explained: Explanation) -> dict[str, Any]:
    return {
        **explained.plan.to_dict(),
        "timeline": timeline_json(explained.timeline),
        "tiling_changes": list(map(asdict, explained.tiling_changes)),
        "chip_changes": list(map(asdict, explained.chip_changes)),
        "golden": explained.golden.to_dict() if explained.golden else None,
    }


def explain_screen(explained: Explanation) -> list[Line]:
    plan, line = explained.plan, explained.timeline
    warnings = (f"{each['message']}. Fix: {each['fix']}." for each in plan.warnings)
    blocks: list[list[Line]] = [
        [
            [(printable(f"{plan.op} on {plan.chip}"), "bold"), (f", {plan.cache} cache", "")],
            *section("Shape", packed(pairs(plan.shape))),
            *section("Tiling", packed(pairs(plan.tiling))),
            *section("Warning", warnings, "yellow"),
            *section("Predicted", describe_time(explained)),
        ],
        _show_comparison(explained),
        show_windows(line),
        show_stalls(line, ", estimated from a shortened run" if line.cuts else ""),
        [
            *section("Would help", advise_tiling(explained)),
            *section(f"{FACTOR}× faster", advise_chip(explained)),
        ],
    ]
    return [row for block in blocks if block for row in ([], *block)][1:]


def describe_time(explained: Explanation) -> list[str]:
    total, *limit_and_error = describe_prediction(explained.plan)
    return [total, describe_parts(explained.timeline.timing), *limit_and_error]


def describe_parts(timing: Timing) -> str:
    def show(cycles: float) -> str:
        return duration(cycles / timing.clock_mhz)

    parts = f"{show(timing.launch)} to launch, then {show(timing.core)} on the slowest core"
    if (floor := max(timing.l2, timing.memory)) > timing.core:
        shared = LIMITS["l2" if timing.l2 > timing.memory else "memory"]
        parts += f", which {shared} stretches to {show(floor)}"
    return parts


def compare_plans(mine: Plan, golden: Plan) -> list[list[str]]:
    """What differs, in rows of: what, the user's, the golden one's."""

    def list_facts(plan: Plan) -> dict[str, str]:
        params = (
            p for p in plan.basis.problem.kernel.params if p.name in {*mine.tiling, *golden.tiling}
        )
        blocks = count_residents(plan)
        return {
            "policy": plan.policy,
            **{param.name: str(param.show(plan.basis.values[param.name])) for param in params},
            "blocks on an SM": str(blocks),
            **{
                f"{memory_title(name)} used": f"{blocks * use['used'] / use['capacity']:.0%}"
                for name, use in plan.memory.items()
            },
            **{f"{pipe} busy": f"{busy:.0%}" for pipe, busy in plan.pipes.items()},
            "wave count": f"{plan.waves['count']:,}",
            "limited by": plan.bottleneck,
            "predicted time": duration(plan.time_us),
        }

    left, right = list_facts(mine), list_facts(golden)
    rows = ([name, left.get(name, "-"), right.get(name, "-")] for name in {**left, **right})
    return [row for row in rows if row[1] != row[2] or row[0] == "predicted time"]


def describe_gap(explained: Explanation) -> str:
    if explained.rival is None:
        return "yours is the golden tiling"
    saving = 1 - explained.rival.time_us / explained.plan.time_us
    if abs(saving) < TIE:
        return "yours is predicted to be as fast as the golden tiling"
    way = "less" if saving > 0 else "more"
    return f"the golden tiling is predicted to take {_format_percent(abs(saving))} {way} time"


def _show_comparison(explained: Explanation) -> list[Line]:
    if explained.golden is None:
        return []
    rows: list[Line] = []
    if explained.rival:
        rows = table(["", "yours", "golden"], compare_plans(explained.plan, explained.rival))
    return section("Compared", [describe_gap(explained), *rows])


def describe_window(line: Timeline, window: Window) -> str:
    where = {"fill": "the first", "drain": "the last"}.get(window.name, "the middle")
    return f"{where} {duration(line.us(window.end - window.start))} on the slowest core"


def _pad_label(pipe: str, line: Timeline) -> str:
    return printable(pipe).ljust(max(LABEL, *(len(each) + 1 for each in line.units)))


def show_windows(line: Timeline) -> list[Line]:
    rows = [row for window in line.windows for row in _show_window(line, window)]
    return [*rows, *_show_legend(line)]


def _show_window(line: Timeline, window: Window) -> list[Line]:
    rows: list[Line] = [
        [(window.name.capitalize(), "bold"), (f": {describe_window(line, window)}", "")]
    ]
    for pipe in line.units:
        label = _pad_label(pipe, line)
        runs = groupby(line.cells(pipe, window, WIDTH - len(label)))
        marks = [(KINDS[kind][0] * len(list(run)), KINDS[kind][1]) for kind, run in runs]
        rows.append([(label, ""), *marks])
    return rows


def list_drawn_kinds(line: Timeline) -> list[str]:
    present = {span.state.kind for spans in line.spans.values() for span in spans}
    return [kind for kind in KINDS if kind in present]


def _show_legend(line: Timeline) -> list[Line]:
    kinds = list_drawn_kinds(line)
    keys = [f"{KINDS[k][0]} {KINDS[k][2]}" for k in kinds if k in ("busy", "idle")]
    waits = [f"{KINDS[k][0]} {KINDS[k][2]}" for k in kinds if k not in ("busy", "idle")]
    if waits:
        keys += ["waiting for:", *waits]
    return section("Key", packed(keys))


def show_stalls(line: Timeline, how: str = "") -> list[Line]:
    core = line.timing.core or 1
    rows: list[Line] = [[("Stalls", "bold"), (f": shares of the slowest core's time{how}", "")]]
    for pipe in line.units:
        stalls = [(s, n / core) for s, n in line.stalls(pipe)[:SHOWN] if n / core >= NOTICEABLE]
        texts = packed(
            (printable(f"{n:.0%} {name_cause(s)}") for s, n in stalls), WIDTH - LABEL - 12, ", "
        )
        lead = f"{_pad_label(pipe, line)}{line.cycles[pipe][BUSY] / core:4.0%} busy  "
        for index, text in enumerate(texts or [""]):
            rows.append([(" " * len(lead) if index else lead, ""), (text, "")])
    return rows


def advise_tiling(explained: Explanation) -> list[str]:
    return _describe_changes(explained.tiling_changes) or [NO_TILING_HELPS]


def advise_chip(explained: Explanation) -> list[str]:
    return _describe_changes(list_helpful_parts(explained)) or [NO_PART_HELPS]


def list_helpful_parts(explained: Explanation) -> list[Change]:
    return [change for change in explained.chip_changes if change.saving >= TIE]


def _describe_changes(changes: Sequence[Change]) -> list[str]:
    width = max((len(change.what) for change in changes[:SHOWN]), default=0)
    lines = []
    for change in changes[:SHOWN]:
        lines += [f"{change.what:<{width}}  {describe_saving(change)}", *show_also(change.also)]
    return lines


def describe_saving(change: Change) -> str:
    saving = f"saves {_format_percent(change.saving)}: {duration(change.time_us)} predicted"
    return f"{saving}, {change.remark}" if change.remark else saving


def _format_percent(share: float) -> str:
    return f"{share:.0%}" if 0.02 < share < 0.99 else f"{min(share, 0.999):.1%}"

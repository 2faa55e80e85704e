"""What `plan`, `explain` and `tune` print about a project."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from tiler.checks.capacity import memory_title
from tiler.ir.words import duration, figure, plural, printable
from tiler.report.explain import (
    KINDS,
    NOTICEABLE,
    describe_parts,
    show_stalls,
    show_windows,
    timeline_json,
)
from tiler.report.plan import LIMITS, describe_busy, describe_error, pairs, show_memory
from tiler.report.text import Line, packed, section, table
from tiler.search.project.answers import ProjectExplanation
from tiler.search.project.result import ASSUMED_ERROR, ProjectPlan
from tiler.search.project.tracing import LineTime

NO_ADVICE = "none of the usual faults costs this kernel much"
_MOST_LINES = 12
_MOST_FIELDS = 8
_MOST_DROPPED = 4
_ENDS = {"done": "", "exhausted": ", which is all of them", "interrupted": "; interrupted"}

Table = tuple[list[str], list[list[str]]]
"""A header, and rows."""


def project_screen(plan: ProjectPlan) -> list[Line]:
    shapes = tabulate_shapes(plan)
    variants = (
        line
        for number, values in enumerate(plan.variants or (), 1)
        for line in section(f"Variant {number}", packed(pairs(values)))
    )
    return _join_blocks(
        [*_show_head(plan, "bold green"), *section("Gain", describe_gain(plan))],
        section("Compared", table(*compare_with_present(plan)) if has_changes(plan) else ()),
        [*variants, *section("Shapes", table(*shapes) if len(plan.shapes) > 1 else ())],
        [
            *(line for memory, use in plan.memory.items() for line in show_memory(memory, use)),
            *section("Predicted", describe_time(plan)),
            *section("Busy", describe_busy(plan)),
            *section("Advice", describe_advice(plan), "yellow"),
        ],
        [
            *section("Search", [describe_search(plan)] if plan.knobs else ()),
            *section("Dropped", describe_dropped(plan)),
            *_show_remarks(plan),
        ],
    )


def explanation_screen(explained: ProjectExplanation) -> list[Line]:
    plan, line = explained.plan, explained.timeline
    advice = describe_advice(plan) or [NO_ADVICE]
    return _join_blocks(
        [*_show_head(plan, ""), *_show_remarks(plan), *section("Predicted", describe_time(plan))],
        show_windows(line),
        show_stalls(line),
        _show_lines(explained),
        section("Advice", advice, "yellow"),
    )


def _show_lines(explained: ProjectExplanation) -> list[Line]:
    lines = table(*tabulate_lines(explained))
    if (hidden := len(_list_noticeable(explained)) - _MOST_LINES) > 0:
        lines.append([(f"and {plural(hidden, 'shorter line')}, which --json lists", "")])
    return lines


def explanation_json(explained: ProjectExplanation) -> dict[str, Any]:
    return {
        **explained.plan.to_dict(),
        "timeline": timeline_json(explained.timeline),
        "lines": list(map(asdict, explained.lines)),
    }


def _join_blocks(*blocks: list[Line]) -> list[Line]:
    return [line for block in blocks if block for line in ([], *block)][1:]


def _show_head(plan: ProjectPlan, style: str) -> list[Line]:
    values: list[Line] = [[(printable(line), style)] for line in packed(list_values(plan.tiling))]
    return [
        [(printable(f"{plan.op} on {plan.chip}"), "bold"), (f", {plan.cache} cache", "")],
        *section("Shape", packed(list_values(plan.shape))),
        *section("Tiling", values),
    ]


def _show_remarks(plan: ProjectPlan) -> list[Line]:
    return [
        *section("Warning", describe_warnings(plan), "yellow"),
        *section("Note", (f"{note}." for note in plan.notes), "yellow"),
    ]


def list_values(values: Mapping[str, object]) -> list[str]:
    return [f"{name}={value}" for name, value in values.items()]


def describe_warnings(plan: ProjectPlan) -> list[str]:
    return [f"{w['message']}." + f" Fix: {w['fix']}." * bool(w["fix"]) for w in plan.warnings]


def has_changes(plan: ProjectPlan) -> bool:
    return plan.present is not None and plan.present["tiling"] != plan.tiling


def describe_gain(plan: ProjectPlan) -> list[str]:
    kind = "predicted" if plan.measured_us is None else "measured"
    over = f", over {plural(len(plan.shapes), 'shape')}" if len(plan.shapes) > 1 else ""
    if not has_changes(plan):
        return [f"none, so keep the source as it is: {plan.reason}"]
    if not plan.gain:
        return [f"none that can be told from the model's error. Why: {plan.reason}"]
    change = f"{abs(plan.gain):.0%} {'less' if plan.gain > 0 else 'more'} time ({kind}{over})"
    if plan.is_lower_bound and kind == "predicted":
        change += ", of the part that has a cost"
    return [change, f"why: {plan.reason}"]


def describe_time(plan: ProjectPlan) -> list[str]:
    rates = [f"{figure(plan.tflops)} TFLOPS"] if plan.tflops else []
    total = ", ".join([duration(plan.time_us), *rates, f"{figure(plan.gbps)} GB/s copied"])
    if plan.is_lower_bound:
        missing = ", ".join(plan.unpriced)
        total = f"at least {duration(plan.time_us)}: a lower bound, with no cost for {missing}"
    error = f"no error has been measured on this chip; {ASSUMED_ERROR:.0%} is assumed"
    used, idle = plan.waves["cores"], plan.waves["idle_cores"]
    limit = LIMITS.get(plan.bottleneck, plan.bottleneck)
    return [
        total,
        describe_parts(plan.basis.timing),
        f"on {used} of {plural(used + idle, 'core')}; the largest single cost is {limit}",
        describe_error(plan.accuracy) if plan.accuracy else error,
    ]


def compare_with_present(plan: ProjectPlan) -> Table:
    assert plan.present
    present, best = plan.present, plan.to_dict()
    rows = []
    for knob in plan.knobs:
        name, places = knob["name"], " ".join(map(os.path.basename, knob["places"]))
        rows.append([name, str(knob["present"])[:24], str(plan.tiling[name]), places])
    old, new = (dict(_list_facts(each)) for each in (present, best))
    facts = [[name, old.get(name, "-"), new[name], ""] for name in new if name not in plan.tiling]
    rows += [row for row in facts if row[1] != row[2]][:_MOST_FIELDS]
    before = duration(present["time_us"]) if present["time_us"] else "fails"
    rows.append(["predicted", before, duration(plan.time_us), ""])
    if plan.measured_us:
        before = duration(plan.start_us) if plan.start_us else "-"
        rows.append(["measured", before, duration(plan.measured_us), ""])
    return ["", "present", "best", ""], rows


def _list_facts(plan: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    if plan["time_us"]:
        yield from ((key, str(plan[key])) for key in ("block_dim", "tiling_key"))
        for name, use in plan["memory"].items():
            yield f"{memory_title(name)} used", f"{use['used'] / use['capacity']:.0%}"
        yield from ((name, f"{value:.10g}") for name, value in plan["tiling_data"].items())


def tabulate_shapes(plan: ProjectPlan) -> Table:
    titles = {
        "present_us": "present",
        "time_us": "best",
        "present_measured_us": "measured",
        "measured_us": "now",
        "variant_us": "with variant",
    }
    keys = [key for key in titles if key in plan.shapes[0]]
    if not has_changes(plan):
        keys = [key for key in keys if key not in ("time_us", "measured_us")]
    rows = [
        [
            *map(str, each["shape"].values()),
            *(duration(each[key]) if each[key] else "-" for key in keys),
            *([str(each["variant"])] if plan.variants else []),
        ]
        for each in plan.shapes
    ]
    return [*plan.shape, *(titles[key] for key in keys), *["which"] * bool(plan.variants)], rows


def describe_advice(plan: ProjectPlan) -> list[str]:
    return [
        f"{os.path.basename(each['file'])}:{each['line']}: {each['message']}. Saves about "
        f"{each['gain']:.0%} ({duration(each['time_us'])} predicted)."
        for each in plan.advice
    ]


def describe_search(plan: ProjectPlan) -> str:
    verb = "tried" if plan.measured_us is None else "measured"
    return f"{verb} {plural(plan.trials, 'choice')}{_ENDS[plan.stopped]}"


def describe_dropped(plan: ProjectPlan) -> list[str]:
    lines = []
    for each in plan.dropped[:_MOST_DROPPED]:
        first = " ".join(list_values(each["tiling"]))
        at = f" at {' '.join(list_values(each['values']))}" if each["values"] else ""
        lines.append(
            f"{each['count']:,} × {each['rule']}, {'first ' * (each['count'] > 1)}{first}{at}: "
            f"{each['message']} ({os.path.basename(each['file'])}:{each['line']})"
        )
    if others := sum(each["count"] for each in plan.dropped[_MOST_DROPPED:]):
        lines.append(f"{others:,} for other faults, which --json lists")
    return lines


def _find_core_us(explained: ProjectExplanation) -> float:
    return explained.timeline.us(explained.timeline.timing.core) or 1


def _list_noticeable(explained: ProjectExplanation) -> list[LineTime]:
    drawn = (each for each in explained.lines if each.pipe in explained.timeline.units)
    return [each for each in drawn if each.us >= NOTICEABLE * _find_core_us(explained)]


def tabulate_lines(explained: ProjectExplanation, most: int = _MOST_LINES) -> Table:
    """The lines that keep a pipe busy, or waiting, for longest."""
    core_us, shown = _find_core_us(explained), _list_noticeable(explained)[:most]
    rows = [
        [
            f"{os.path.basename(each.file)}:{each.line}",
            each.call,
            each.pipe,
            f"{each.us / core_us:4.0%}",
            "busy" if each.cause == "busy" else f"waits for {KINDS[each.cause][2]}",
        ]
        for each in sorted(shown, key=lambda each: (each.file, each.line))
    ]
    return ["By line", "call", "pipe", "share", ""], rows


def list_shape_rows(plan: ProjectPlan) -> list[dict[str, Any]]:
    """For CSV: one for each timed shape."""
    return [
        {"op": plan.op, "chip": plan.chip, **each["shape"], **plan.tiling}
        | {_name_column(key): value for key, value in each.items() if key != "shape"}
        for each in plan.shapes
    ]


def _name_column(key: str) -> str:
    return "predicted_us" if key == "time_us" else key


def list_timing_rows(plan: ProjectPlan, file: str) -> Sequence[dict[str, Any]]:
    """Every trial at every shape, as measurements for `tiler validate`."""
    rows = []
    for values, times in plan.basis.trials:
        changed = {
            k["name"]: values[k["name"]] for k in plan.knobs if values[k["name"]] != k["present"]
        }
        for each, time_us in zip(plan.shapes, times, strict=True):
            group = "_".join(map(str, each["shape"].values()))
            start = {"op": file, "chip": plan.chip, "group": group, **each["shape"]}
            rows.append(
                {**start, "cache": plan.cache, **changed, "time_us": time_us, "source": "tune"}
            )
    return rows

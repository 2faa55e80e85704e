"""A timeline as Chrome trace JSON, for Perfetto."""

import json
from typing import Any

from tiler.ir.plan import Plan
from tiler.report.explain import describe_activity
from tiler.search.explain.timeline import Timeline


def trace_json(plan: Plan, line: Timeline) -> str:
    """A process for each kind of core, and a thread for each of its pipes."""
    processes = {unit: pid for pid, unit in enumerate(dict.fromkeys(line.units.values()), 1)}
    events: list[dict[str, Any]] = []
    for unit, pid in processes.items():
        name = f"{'' if unit == 'core' else unit} core (predicted)".strip()
        events.append({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}})
    for tid, (pipe, unit) in enumerate(line.units.items(), len(processes) + 1):
        track = {"pid": processes[unit], "tid": tid}
        events.append({"ph": "M", "name": "thread_name", **track, "args": {"name": pipe}})
        for span in line.spans[pipe]:
            if span.state.kind != "idle":
                # Whole nanoseconds, or a viewer's own rounding would make neighbours overlap.
                start, end = (round(line.us(at), 3) for at in (span.start, span.end))
                what = {"name": describe_activity(span.state), "cat": span.state.kind}
                events.append(
                    {"ph": "X", **what, **track, "ts": start, "dur": round(end - start, 3)}
                )
    for cut in line.cuts:
        name = f"left out: {cut.left_out}"
        events.append(
            {"ph": "i", "s": "g", "name": name, "pid": 1, "ts": round(line.us(cut.at), 3)}
        )
    about = {
        **{key: getattr(plan, key) for key in ("op", "chip", "shape", "tiling")},
        "predicted_us": plan.time_us,
        "shortened": bool(line.cuts),
    }
    trace = {"traceEvents": events, "displayTimeUnit": "ns", "otherData": about}
    return json.dumps(trace, separators=(",", ":")) + "\n"

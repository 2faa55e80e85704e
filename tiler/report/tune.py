"""What `tiler tune` prints: one study, a sweep, or a workload's variants."""

from collections.abc import Mapping, Sequence
from typing import Any

from tiler.inputs.workload import Job
from tiler.ir.plan import Plan, Tuned
from tiler.ir.problem import Problem
from tiler.ir.words import duration, plural
from tiler.report.plan import pairs, plan_screen, plan_table
from tiler.report.text import Line, packed, section, table
from tiler.search.solve import show_tiling
from tiler.search.variants import Selection

SHOWN_STEPS = 8
STAIRS_FROM = 4
STAIR_BAR = 36
ENDS = {
    "done": "",
    "exhausted": "; no other legal tiling was found",
    "interrupted": "; interrupted",
}


def describe_search(tuned: Tuned) -> list[str]:
    kind = "predicted" if tuned.measured_us is None else "measured"
    best = tuned.measured_us or tuned.time_us
    failed = f", {tuned.failed_trials} failed" if tuned.failed_trials else ""
    summary = [f"{plural(tuned.trials, 'trial')}{failed}{ENDS[tuned.stopped]}"]
    if tuned.start_us is not None:
        gain = 1 - best / tuned.start_us
        same = "nothing was found to beat plan's answer"
        summary.append(f"{gain:.1%} faster than plan's answer ({kind})" if gain > 0 else same)
    return summary


def study_screen(tuned: Tuned) -> list[Line]:
    kind = "predicted" if tuned.measured_us is None else "measured"
    best = tuned.measured_us or tuned.time_us
    steps = []
    before: dict[str, Any] = {}
    for step in tuned.history:
        changed = {n: v for n, v in step["tiling"].items() if before.get(n) != v}
        what = " ".join(pairs(changed)) if before or tuned.start_us is None else "plan's answer"
        if step["time_us"] >= best * (1 - 1e-9):
            steps.append(f"trial {step['trial']}: {duration(step['time_us'])} {kind}, {what}")
        before = step["tiling"]
    return [
        *plan_screen(tuned, ()),
        [],
        *section("Measured", [duration(best)] if tuned.measured_us else []),
        *section("Search", describe_search(tuned)),
        *section("Reached", steps[-SHOWN_STEPS:]),
        *show_front(tuned),
    ]


def show_front(tuned: Tuned, point: Sequence[str] = ()) -> list[Line]:
    """The table of a Pareto front. In a sweep, `point` has the values that go in its title."""
    if not tuned.pareto:
        return []
    tilings = [each["tiling"] for each in tuned.pareto]
    names = [name for name in find_differing(tilings) if all(name in each for each in tilings)]
    kind = "predicted" if tuned.measured_us is None else "measured"
    rows = [
        [duration(e["time_us"]), f"{e['bytes'] / 1024:,.1f}", *(str(e["tiling"][n]) for n in names)]
        for e in tuned.pareto
    ]
    colon = ":" if point else ""
    title = packed([f"Time against on-chip bytes{colon}", *point], 80, " ")
    return [[], *([(text, "bold")] for text in title), *table([kind, "KiB", *names], rows)]


def find_differing(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    names = dict.fromkeys(name for row in rows for name in row)
    return [name for name in names if len({row.get(name) for row in rows}) > 1]


def _make_cells(jobs: Sequence[Job]) -> tuple[str, list[dict[str, str]]]:
    """What all the jobs share, and what tells each from the rest."""
    points = [{**job.problem.shape, **show_pins(job.problem)} for job in jobs]
    names = find_differing(points)
    common = " ".join(
        [
            jobs[0].problem.operator.name,
            *pairs({n: v for n, v in points[0].items() if n not in names}),
        ]
    )
    cells = [{n: format_value(point.get(n, "")) for n in names} for point in points]
    own = [{name: str(value) for name, value in job.columns.items()} for job in jobs]
    return common, [{**columns, **each} for columns, each in zip(own, cells, strict=True)]


def show_pins(problem: Problem) -> dict[str, Any]:
    return {
        p.name: p.show(problem.pins[p.name])
        for p in problem.kernel.params
        if p.name in problem.pins
    }


def format_value(value: object) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


def sweep_screen(jobs: Sequence[Job], results: Sequence[Tuned | str]) -> list[Line]:
    """A table for each operator."""
    lines: list[Line] = []
    done = list(zip(jobs, results, strict=False))
    for operator in dict.fromkeys(job.problem.operator for job, _ in done):
        mine = [(job, result) for job, result in done if job.problem.operator is operator]
        common, cells = _make_cells([job for job, _ in mine])
        for each, (job, result) in zip(cells, mine, strict=True):
            each["chip"] = job.problem.chip.name
            if isinstance(result, Tuned) and result.measured_us:
                each["measured"] = duration(result.measured_us)
        lines += [[], *([(text, "bold")] for text in packed(common.split(), 80, " "))]
        lines += plan_table([(each, result) for each, (_, result) in zip(cells, mine, strict=True)])
        lines += _show_staircase([job for job, _ in mine], [result for _, result in mine])
        for each, (_, result) in zip(cells, mine, strict=True):
            if isinstance(result, Tuned):
                lines += show_front(
                    result, [f"{n}={v}" for n, v in each.items() if n != "measured"]
                )
    if len(results) < len(jobs):
        lines.append([(f"Interrupted after {len(results)} of {len(jobs)} points.", "yellow")])
    return lines[1:]


def _show_staircase(jobs: Sequence[Job], results: Sequence[Tuned | str]) -> list[Line]:
    """Where one size alone is swept: each time as a bar, beside the waves that explain it."""
    points = [
        {**job.problem.shape, **job.problem.pins, "chip": job.problem.chip.name} for job in jobs
    ]
    swept = find_differing(points)
    plans = [plan for plan in results if isinstance(plan, Tuned) and plan.time_us]
    if "calls" in jobs[0].columns:  # a model's layers are no sweep
        return []
    if len(swept) != 1 or swept[0] not in jobs[0].problem.sizes or len(plans) < STAIRS_FROM:
        return []
    name, longest = swept[0], max(plan.time_us for plan in plans)
    plans.sort(key=lambda plan: int(plan.shape[name]))
    rows = [
        [str(p.shape[name]), f"{p.waves['tiles']:,}", f"{p.waves['count']:,}", duration(p.time_us)]
        for p in plans
    ]
    header, *lines = table([name, "tiles", "waves", "predicted"], rows)
    texts = ["".join(text for text, _ in line) for line in lines]
    width = max(map(len, texts)) + 2
    bars = ("█" * max(round(STAIR_BAR * plan.time_us / longest), 1) for plan in plans)
    stairs = zip(texts, bars, strict=True)
    return [[], header, *([(text.ljust(width), ""), (bar, "cyan")] for text, bar in stairs)]


def sweep_row(job: Job, result: Plan | str, **more: Any) -> dict[str, Any]:
    """A row of CSV."""
    problem = job.problem
    row: dict[str, Any] = {**job.columns, "op": problem.operator.name, "chip": problem.chip.name}
    row |= problem.shape
    if isinstance(result, str):
        return {**row, "error": " ".join(result.split())}
    row |= {**result.tiling, "block_dim": result.block_dim, "predicted_us": result.time_us}
    if isinstance(result, Tuned):
        row |= {"measured_us": result.measured_us} if result.measured_us else {}
        row["trials"] = result.trials
    return {**row, **more}


def sweep_rows(job: Job, result: Tuned | str) -> list[dict[str, Any]]:
    """One row of CSV or, for a front, one for each of its tilings."""
    row = sweep_row(job, result)
    if isinstance(result, str) or not result.pareto:
        return [row]
    time = "measured_us" if result.measured_us else "predicted_us"
    winners = {*result.tiling, "block_dim", "predicted_us", "measured_us"}
    shared = {name: value for name, value in row.items() if name not in winners}
    return [
        {**shared, **each["tiling"], time: each["time_us"], "on_chip_bytes": each["bytes"]}
        for each in result.pareto
    ]


def variant_fields(jobs: Sequence[Job], selection: Selection) -> list[dict[str, Any]]:
    """For each job, what its JSON and CSV gain."""
    return [
        {"variant": use + 1, "weight": job.weight, "own_us": own, "loss": plan.time_us / own - 1}
        for job, use, plan, own in zip(
            jobs, selection.uses, selection.plans, selection.own_us, strict=True
        )
    ]


def totals(jobs: Sequence[Job], selection: Selection) -> tuple[float, float]:
    """The workload's time with the variants, and with a tiling for each shape."""
    shared = sum(job.weight * plan.time_us for job, plan in zip(jobs, selection.plans, strict=True))
    return shared, sum(job.weight * own for job, own in zip(jobs, selection.own_us, strict=True))


def variants_screen(jobs: Sequence[Job], selection: Selection) -> list[Line]:
    common, cells = _make_cells(jobs)
    lines: list[Line] = [
        [(t, "bold")] for t in packed([*common.split(), f"on {jobs[0].problem.chip.name}"], 80, " ")
    ]
    for number, variant in enumerate(selection.variants):
        plan = selection.plans[selection.uses.index(number)]
        fixed = {
            n: v
            for n, v in show_tiling(plan.basis.problem, plan.basis.values).items()
            if n in variant
        }
        lines += section(f"Variant {number + 1}", packed(pairs(fixed), gap=" "))
    names = [name for name in cells[0] if name.lower() != "weight"]
    rows = [
        [
            *(each.get(name, "") for name in names),
            f"{more['weight']:g}",
            str(more["variant"]),
            duration(plan.time_us),
            f"{more['loss']:.1%}",
        ]
        for each, more, plan in zip(
            cells, variant_fields(jobs, selection), selection.plans, strict=True
        )
    ]
    shared, own = totals(jobs, selection)
    lost = f"{shared / own - 1:.1%} more than {duration(own)} with a tiling for each shape"
    return [
        *lines,
        *table([*names, "weight", "variant", "predicted", "loss"], rows),
        *section("Total", [f"{duration(shared)} predicted: {lost}"]),
    ]

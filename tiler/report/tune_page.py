"""The page of `tiler tune --html`: one study, a sweep, or a model's kernels."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from tiler.inputs.workload import Job
from tiler.ir.plan import Tuned
from tiler.ir.words import duration
from tiler.report import plan_page
from tiler.report import tune as words
from tiler.report.page import document, facts, fold, note, part, sentence, table, tag
from tiler.report.plan import describe_error, describe_prediction, describe_waves
from tiler.report.plan_page import format_pairs
from tiler.report.plot import Point, Scale, Series, needs_log, plot

MOST_HISTORIES = 12
MOST_DOTS = 1000


class _Row(NamedTuple):
    columns: Mapping[str, Any]
    """The user's own, or a model's layer and calls."""
    point: dict[str, Any]
    """What tells it from the operator's other points."""
    result: Tuned | str

    @property
    def suffix(self) -> str:
        """For the title of a part that is about this point alone."""
        name = format_pairs({**self.columns, **self.point})
        return f": {name}" if name else ""


def tune_page(jobs: Sequence[Job], results: Sequence[Tuned | str]) -> str:
    if len(jobs) == len(results) == 1 and not jobs[0].columns and isinstance(results[0], Tuned):
        return document(f"Tuning {results[0].op} on {results[0].chip}", _draw_study(results[0]))
    names = dict.fromkeys(job.problem.operator.name for job in jobs)
    return document(f"Tuning {', '.join(names)}", draw_results(jobs, results))


def _draw_study(tuned: Tuned) -> Iterator[Markup]:
    row = _Row({}, {}, tuned)
    yield plan_page.draw_head(tuned, describe_prediction(tuned))
    measured = [duration(tuned.measured_us)] if tuned.measured_us else []
    yield facts({"Measured": measured, "Search": words.describe_search(tuned)})
    yield from _draw_history(row, "0-0")
    yield from _draw_front(row, "0-0")
    yield plan_page.draw_memory(tuned)
    yield plan_page.draw_busy(tuned, on_gpu=bool(tuned.basis.problem.chip.gpu))
    yield plan_page.draw_launch(tuned)


def draw_results(
    jobs: Sequence[Job], results: Sequence[Tuned | str], is_sweep: bool = True
) -> Iterator[Markup]:
    """A table for each operator, with a chart if its points are a sweep; then its searches."""
    if len(results) < len(jobs):
        yield tag("p", f"Interrupted after {len(results)} of {len(jobs)} points.")
    done = list(zip(jobs, results, strict=False))
    for index, operator in enumerate(dict.fromkeys(job.problem.operator for job, _ in done)):
        mine = [(job, result) for job, result in done if job.problem.operator is operator]
        yield from _draw_operator(index, mine, is_sweep)


def _draw_operator(
    index: int, done: Sequence[tuple[Job, Tuned | str]], is_sweep: bool
) -> Iterator[Markup]:
    problems = [job.problem for job, _ in done]
    points = [
        {**p.shape, **words.show_pins(p), "chip": p.chip.name, "cache": p.cache} for p in problems
    ]
    swept = words.find_differing(points)
    rows = [
        _Row(job.columns, {key: point.get(key, "") for key in swept}, result)
        for point, (job, result) in zip(points, done, strict=True)
    ]
    studies = [(row.point, row.result) for row in rows if isinstance(row.result, Tuned)]
    errors = dict.fromkeys(f"On {t.chip}: {describe_error(t.accuracy)}." for _, t in studies)
    yield part(
        f"results-{index}",
        problems[0].operator.name,
        tag("p", format_pairs({k: value for k, value in points[0].items() if k not in swept})),
        *([_draw_sweep(studies)] if is_sweep and swept and studies else []),
        _tabulate(rows),
        *map(note, errors),
    )
    searched = [row for row in rows if isinstance(row.result, Tuned) and row.result.history]
    for number, row in enumerate(searched):
        if number < MOST_HISTORIES:
            yield from _draw_history(row, f"{index}-{number}")
        yield from _draw_front(row, f"{index}-{number}")
    if len(searched) > MOST_HISTORIES:
        yield note(
            f"Histories are drawn for the first {MOST_HISTORIES} of {len(searched):,} points."
        )


def _tabulate(rows: Sequence[_Row]) -> Markup:
    cells = [{**row.columns, **row.point} for row in rows]
    names = list(dict.fromkeys(name for each in cells for name in each))
    is_measured = any(isinstance(row.result, Tuned) and row.result.measured_us for row in rows)
    times = ["measured", "predicted"] if is_measured else ["predicted"]
    body = []
    for each, row in zip(cells, rows, strict=True):
        start = [words.format_value(each.get(name, "")) for name in names]
        if isinstance(tuned := row.result, str):
            body.append([*start, *["none"] * len(times), f"error: {tuned}"])
            continue
        us = {"measured": tuned.measured_us, "predicted": tuned.time_us}
        start += [duration(us[kind]) if us[kind] else "" for kind in times]
        bound = f"{tuned.bound}-bound; {describe_waves(tuned)}"
        warnings = (f"warning: {text}" for text in plan_page.list_warnings(tuned))
        body.append([*start, format_pairs(tuned.tiling), bound, *warnings, *tuned.notes])
    return table([*names, *times], body)


def _name_kind(tuned: Tuned) -> str:
    return "predicted" if tuned.measured_us is None else "measured"


def _get_best_us(tuned: Tuned) -> float:
    return float(tuned.measured_us or tuned.time_us)


def _name_time_axis(tuned: Tuned) -> str:
    return f"{_name_kind(tuned)} time, us"


def _plot_trials(across: Scale, tuned: Tuned, series: Sequence[Series]) -> Markup:
    is_log = needs_log([dot.y for each in series for dot in each.dots])
    return plot(across, Scale(_name_time_axis(tuned), log=is_log, from_zero=False), series)


def _draw_sweep(studies: Sequence[tuple[dict[str, Any], Tuned]]) -> Markup:
    """Along the option with the most values, with a line for each setting of the others."""
    columns = {key: [point[key] for point, _ in studies] for key in studies[0][0]}
    sizes = [key for key, all_ in columns.items() if all(type(v) is int and v > 0 for v in all_)]
    along = max(sizes or columns, key=lambda key: len(set(columns[key])))
    values = list(dict.fromkeys(columns[along]))
    places = {v: v for v in sorted(values)} if sizes else {v: at for at, v in enumerate(values)}
    # An option that only follows the swept one, as a default may, starts no new line.
    ruled = {
        key
        for key, column in columns.items()
        if len(set(zip(columns[along], column, strict=True))) == len(values)
    }
    lines: dict[str, list[Point]] = {}
    for point, tuned in studies:
        rest = " ".join(f"{key}={value}" for key, value in point.items() if key not in ruled)
        us = _get_best_us(tuned)
        hint = f"{format_pairs(point)}: {duration(us)}, {format_pairs(tuned.tiling)}"
        lines.setdefault(rest, []).append(Point(places[point[along]], us, hint))
    ticks = [(at, f"{value:,}" if sizes else str(value)) for value, at in places.items()]
    series = [Series(name, sorted(dots) if sizes else (), dots) for name, dots in lines.items()]
    across = Scale(along, log=bool(sizes) and needs_log(values), ticks=ticks)
    is_log = across.log and needs_log([_get_best_us(tuned) for _, tuned in studies])
    return plot(across, Scale(_name_time_axis(studies[0][1]), log=is_log), series)


def _draw_history(row: _Row, key: str) -> Iterator[Markup]:
    if isinstance(tuned := row.result, str) or not tuned.history:
        return
    records = [(step["trial"], step["tiling"], step["time_us"]) for step in tuned.history]
    # After a failed trial, the others' numbers are not known.
    trials = [] if tuned.failed_trials else [(n, *t) for n, t in enumerate(tuned.basis.trials, 1)]
    trials = trials[:: len(trials) // MOST_DOTS + 1]

    def draw_dots(steps: Sequence[tuple[int, Mapping[str, Any], float]]) -> list[Point]:
        return [Point(n, us, f"trial {n}: {duration(us)}, {format_pairs(t)}") for n, t, us in steps]

    def tabulate(steps: Sequence[tuple[int, Mapping[str, Any], float]]) -> Markup:
        rows = ([str(n), duration(us), format_pairs(tiling)] for n, tiling, us in steps)
        return table(["trial", _name_kind(tuned), "tiling"], rows)

    best = draw_dots(records)
    ends = [*(record.x for record in best[1:]), tuned.trials]
    stairs = [p for r, end in zip(best, ends, strict=True) for p in (r, Point(end, r.y))]
    series = [Series("best so far", stairs, best)]
    if trials:
        series.insert(0, Series("a trial", (), draw_dots(trials), "small"))
    ticks = [(n, str(n)) for n in range(1, tuned.trials + 1)] if tuned.trials < 12 else []
    yield part(
        f"history-{key}",
        f"Search history{row.suffix}",
        tag("p", " ".join(map(sentence, words.describe_search(tuned)))),
        _plot_trials(Scale("trial", ticks=ticks), tuned, series),
        note("Each of these trials reached a time that none before it had:"),
        tabulate(records),
        *([fold("Every trial that is drawn", tabulate(trials))] if trials else []),
    )


def _draw_front(row: _Row, key: str) -> Iterator[Markup]:
    if isinstance(tuned := row.result, str) or not tuned.pareto:
        return
    dots, rows = [], []
    for each in tuned.pareto:
        kib, time, tiling = (
            each["bytes"] / 1024,
            duration(each["time_us"]),
            format_pairs(each["tiling"]),
        )
        dots.append(Point(kib, each["time_us"], f"{time}, {kib:,.1f} KiB, {tiling}"))
        rows.append([time, f"{kib:,.1f}", tiling])
    yield part(
        f"front-{key}",
        f"Pareto front{row.suffix}",
        note("Time against on-chip bytes: no tiling that was tried beats one of these on both."),
        _plot_trials(Scale("on-chip KiB", from_zero=False), tuned, [Series("", dots, dots)]),
        table([_name_kind(tuned), "KiB", "tiling"], rows),
    )

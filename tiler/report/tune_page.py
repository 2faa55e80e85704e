"""The page of `tiler tune --html`: a sweep's times, and each study's history and front."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from tiler.inputs.workload import Job
from tiler.ir.plan import Tuned
from tiler.ir.words import duration, plural
from tiler.report.page import document, note, part, table, tag
from tiler.report.plan import pairs
from tiler.report.plot import Point, Scale, Series, plot
from tiler.report.tune import show_pins

MOST_STUDIES = 12
MOST_DOTS = 1000


class _Row(NamedTuple):
    point: dict[str, Any]
    """What tells it from the operator's other points."""
    result: Tuned | str


def tune_page(jobs: Sequence[Job], results: Sequence[Tuned | str]) -> str:
    done = list(zip(jobs, results, strict=False))
    body = [note("Hover over a point for its values.")]
    if len(results) < len(jobs):
        body.append(tag("p", f"Interrupted after {len(results)} of {len(jobs)} points."))
    names = list(dict.fromkeys(job.problem.operator.name for job in jobs))
    for index, name in enumerate(names):
        if mine := [(job, result) for job, result in done if job.problem.operator.name == name]:
            body += _draw_operator(name, index, mine)
    return document(f"Tuning {', '.join(names)}", body)


def _draw_operator(
    name: str, index: int, done: Sequence[tuple[Job, Tuned | str]]
) -> Iterator[Markup]:
    problems = [job.problem for job, _ in done]
    points = [{**p.shape, **show_pins(p), "chip": p.chip.name} for p in problems]
    keys = dict.fromkeys(key for point in points for key in point)
    swept = [key for key in keys if len({point.get(key) for point in points}) > 1]
    rows = [
        _Row({key: point.get(key, "") for key in swept}, result)
        for point, (_, result) in zip(points, done, strict=True)
    ]
    cells = [[*map(str, point.values()), *_describe_outcome(result)] for point, result in rows]
    studies = [(point, result) for point, result in rows if isinstance(result, Tuned)]
    yield part(
        f"results-{index}",
        name,
        tag(
            "p", _format_pairs({key: value for key, value in points[0].items() if key not in swept})
        ),
        *([_draw_sweep(studies)] if swept and studies else []),
        table([*swept, "time", "best tiling"], cells),
    )
    for number, (point, tuned) in enumerate(studies[:MOST_STUDIES]):
        title = f": {_format_pairs(point)}" if _format_pairs(point) else ""
        if tuned.history:
            yield part(f"history-{index}-{number}", f"Search history{title}", *_draw_history(tuned))
        if tuned.pareto:
            yield part(f"front-{index}-{number}", f"Pareto front{title}", _draw_front(tuned))
    if len(studies) > MOST_STUDIES:
        yield note(f"Searches are drawn for the first {MOST_STUDIES} of {len(studies):,} points.")


def _format_pairs(values: Mapping[str, Any]) -> str:
    return " ".join(pairs(values))


def _name_kind(tuned: Tuned) -> str:
    return "predicted" if tuned.measured_us is None else "measured"


def _get_best_us(tuned: Tuned) -> float:
    return float(tuned.measured_us or tuned.time_us)


def _describe_outcome(result: Tuned | str) -> list[str]:
    if isinstance(result, str):
        return ["none", result]
    return [f"{duration(_get_best_us(result))} {_name_kind(result)}", _format_pairs(result.tiling)]


def _make_time_axis(tuned: Tuned) -> Scale:
    return Scale(f"{_name_kind(tuned)} time, us", log=True)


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
        hover = f"{_format_pairs(point)}: {', '.join(_describe_outcome(tuned))}"
        lines.setdefault(rest, []).append(Point(places[point[along]], _get_best_us(tuned), hover))
    ticks = [(at, f"{value:,}" if sizes else str(value)) for value, at in places.items()]
    series = [Series(name, sorted(dots) if sizes else (), dots) for name, dots in lines.items()]
    return plot(Scale(along, log=bool(sizes), ticks=ticks), _make_time_axis(studies[0][1]), series)


def _draw_history(tuned: Tuned) -> list[Markup]:
    def dot(number: int, tiling: Mapping[str, Any], us: float) -> Point:
        return Point(
            number,
            us,
            f"trial {number}: {duration(us)} {_name_kind(tuned)}, {_format_pairs(tiling)}",
        )

    records = [dot(step["trial"], step["tiling"], step["time_us"]) for step in tuned.history]
    ends = [*(record.x for record in records[1:]), tuned.trials]
    stairs = [p for r, end in zip(records, ends, strict=True) for p in (r, Point(end, r.y))]
    series = [Series("best so far", stairs, records)]
    if not tuned.failed_trials:  # otherwise the others' numbers are not known
        trials = [dot(number, *trial) for number, trial in enumerate(tuned.basis.trials, 1)]
        series.insert(0, Series("a trial", (), trials[:: len(trials) // MOST_DOTS + 1], faint=True))
    ticks = [(n, str(n)) for n in range(1, tuned.trials + 1)] if tuned.trials < 12 else []
    failed = f", {tuned.failed_trials} failed" if tuned.failed_trials else ""
    return [
        tag("p", f"{plural(tuned.trials, 'trial')}{failed}."),
        plot(Scale("trial", ticks=ticks), _make_time_axis(tuned), series),
    ]


def _draw_front(tuned: Tuned) -> Markup:
    dots = [
        Point(
            each["bytes"] / 1024,
            each["time_us"],
            f"{duration(each['time_us'])} {_name_kind(tuned)}, {each['bytes']:,} B, "
            + _format_pairs(each["tiling"]),
        )
        for each in tuned.pareto or ()
    ]
    return plot(Scale("on-chip KiB"), _make_time_axis(tuned), [Series("", dots, dots)])

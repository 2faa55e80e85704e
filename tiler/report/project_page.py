"""The pages of `tiler explain --html` and `tiler tune --html` for a project."""

from collections.abc import Iterator

from markupsafe import Markup

from tiler.ir.words import duration
from tiler.report import explain_charts as charts
from tiler.report import plan_page
from tiler.report import project as words
from tiler.report.page import document, draw_list, facts, fold, part, table, tag
from tiler.report.plot import Point, Scale, Series, needs_log, plot
from tiler.search.project.answers import ProjectExplanation
from tiler.search.project.result import ProjectPlan

_MOST_LINES = 60


def explained_page(explained: ProjectExplanation) -> str:
    plan = explained.plan
    parts = [
        _draw_head(plan),
        _draw_advice(words.describe_advice(plan) or [words.NO_ADVICE]),
        plan_page.draw_memory_totals(plan),
        plan_page.draw_busy(plan),
        charts.draw_timeline(explained.timeline),
        _draw_lines(explained),
    ]
    return document(f"{plan.op} on {plan.chip}", parts)


def tuned_page(plan: ProjectPlan) -> str:
    return document(f"Tuning {plan.op} on {plan.chip}", _draw_tuned(plan))


def _draw_head(plan: ProjectPlan) -> Markup:
    return facts(
        {
            "Shape": [" ".join(words.list_values(plan.shape))],
            "Chip": [f"{plan.chip}, {plan.cache} cache"],
            "Tiling": [" ".join(words.list_values(plan.tiling))],
            "Warning": words.describe_warnings(plan),
            "Note": (f"{text}." for text in plan.notes),
            "Predicted": words.describe_time(plan),
        }
    )


def _draw_advice(advice: list[str]) -> Markup:
    return part("advice", "What would help", draw_list(advice)) if advice else Markup()


def _draw_lines(explained: ProjectExplanation) -> Markup:
    _, rows = words.tabulate_lines(explained, _MOST_LINES)
    cells = ([f"{at} {call}", pipe, f"{share} {state}"] for at, call, pipe, share, state in rows)
    return part("lines", "By line", table(["line and call", "pipe", "share"], cells))


def _draw_tuned(plan: ProjectPlan) -> Iterator[Markup]:
    yield _draw_head(plan)
    compared = [table(*words.compare_with_present(plan))] if words.has_changes(plan) else []
    yield part("gain", "Gain", *(tag("p", text) for text in words.describe_gain(plan)), *compared)
    if plan.patch:
        lines = (tag("div", line) for line in plan.patch.splitlines())
        yield part("patch", "The change", tag("pre", *lines))
    yield _draw_advice(words.describe_advice(plan))
    yield part("shapes", "Shapes", table(*words.tabulate_shapes(plan)))
    yield plan_page.draw_memory_totals(plan)
    yield plan_page.draw_busy(plan)
    if plan.knobs:
        yield _draw_search(plan)


def _draw_search(plan: ProjectPlan) -> Markup:
    names = [knob["name"] for knob in plan.knobs]
    kind = "predicted" if plan.measured_us is None else "measured"
    rows = (
        [*(str(values[name]) for name in names), duration(sum(times))]
        for values, times in sorted(plan.basis.trials, key=lambda trial: sum(trial[1]))
    )
    knobs = (tag("div", chart) for name in names for chart in _draw_knob(plan, name, kind))
    return part(
        "search",
        "Search",
        facts({"Trials": [words.describe_search(plan)], "Dropped": words.describe_dropped(plan)}),
        tag("div", *knobs, class_="pair"),
        fold("Every correct choice, over all timed shapes", table([*names, kind], rows)),
    )


def _draw_knob(plan: ProjectPlan, name: str, kind: str) -> Iterator[Markup]:
    """Every correct trial, and a line through the best at each of the knob's values."""
    dots = [
        Point(
            values[name],
            sum(times),
            f"{' '.join(words.list_values(values))}: {duration(sum(times))}",
        )
        for values, times in plan.basis.trials
        if isinstance(values[name], int)
    ]
    best = {dot.x: dot for dot in sorted(dots, key=lambda dot: -dot.y)}
    if len(best) > 1:
        ticks = [(value, f"{value:,}") for value in sorted(best)]
        across = Scale(name, log=needs_log(list(best)), ticks=ticks)
        up = Scale(f"{kind} us, over all timed shapes")
        yield plot(across, up, [Series("", sorted(best.values()), dots)])

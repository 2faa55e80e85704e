"""The pages of `tiler explain --html` and `tiler tune --html` for a project."""

from collections.abc import Iterable, Iterator

from markupsafe import Markup

from tiler.ir.words import duration
from tiler.report import explain_charts as charts
from tiler.report import project as words
from tiler.report.page import document, note, part, sentence, table, tag
from tiler.report.plot import Point, Scale, Series, plot
from tiler.search.project.answers import ProjectExplanation
from tiler.search.project.result import ProjectPlan

_MOST_LINES = 60


def explained_page(explained: ProjectExplanation) -> str:
    plan, line = explained.plan, explained.timeline
    timeline = part(
        "timeline",
        "Timeline",
        charts.draw_timeline_key(line),
        *(charts.draw_timeline(line, window) for window in line.windows),
        tag("h3", "The whole run"),
        charts.draw_stalls(line),
    )
    lines = part("lines", "By line", table(*words.tabulate_lines(explained, _MOST_LINES)))
    return document(f"{plan.op} on {plan.chip}", [*_draw_head(plan), timeline, lines])


def tuned_page(plan: ProjectPlan) -> str:
    return document(f"{plan.op} on {plan.chip}", [*_draw_head(plan), *_draw_search(plan)])


def _draw_list(texts: Iterable[str]) -> Markup:
    return tag("ul", *(tag("li", text) for text in texts))


def _draw_head(plan: ProjectPlan) -> Iterator[Markup]:
    shape = " ".join(words.list_values(plan.shape))
    yield tag("p", tag("b", "Shape "), shape, f"{', ' * bool(shape)}{plan.cache} cache")
    if plan.tiling:
        yield tag("p", tag("b", "Tiling "), " ".join(words.list_values(plan.tiling)))
    yield tag("p", tag("b", "Predicted "), " ".join(map(sentence, words.describe_time(plan))))
    yield from (tag("p", tag("b", "Warning "), text) for text in words.describe_warnings(plan))
    yield from (note(sentence(text)) for text in plan.notes)
    if plan.advice:
        yield part("advice", "What would help", _draw_list(words.describe_advice(plan)))


def _draw_search(plan: ProjectPlan) -> Iterator[Markup]:
    compared = [table(*words.compare_with_present(plan))] if words.has_changes(plan) else []
    gain = tag("p", " ".join(map(sentence, words.describe_gain(plan))))
    yield part("gain", "Gain", gain, *compared)
    if plan.patch:
        lines = (tag("div", line) for line in plan.patch.splitlines())
        yield part("patch", "The change", tag("pre", *lines))
    yield part("shapes", "Shapes", table(*words.tabulate_shapes(plan)))
    yield part(
        "search",
        "Search",
        tag("p", sentence(words.describe_search(plan))),
        *(chart for knob in plan.knobs for chart in _draw_knob(plan, knob["name"])),
        _draw_list(f"Dropped: {text}" for text in words.describe_dropped(plan)),
    )


def _draw_knob(plan: ProjectPlan, name: str) -> Iterator[Markup]:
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
        kind = "predicted" if plan.measured_us is None else "measured"
        across = Scale(name, log=0 < 16 * min(best) < max(best))
        up = Scale(f"{kind} us, over all timed shapes")
        yield plot(across, up, [Series("", sorted(best.values()), dots)])

"""The page of `tiler explain --html`."""

from collections.abc import Iterator

from markupsafe import Markup

from tiler.report import explain as words
from tiler.report import explain_charts as charts
from tiler.report.page import document, note, part, sentence, table, tag
from tiler.report.plan import pairs
from tiler.search.explain.explanation import Explanation
from tiler.search.explain.landscape import landscape
from tiler.sim.doubling import FACTOR


def explain_page(explained: Explanation) -> str:
    return document(f"{explained.plan.op} on {explained.plan.chip}", _draw_parts(explained))


def _draw_parts(explained: Explanation) -> Iterator[Markup]:
    plan, line, rival = explained.plan, explained.timeline, explained.rival
    yield tag("p", tag("b", "Shape "), " ".join(pairs(plan.shape)), f", {plan.cache} cache")
    yield tag("p", tag("b", "Tiling "), " ".join(pairs(plan.tiling)))
    yield tag("p", tag("b", "Predicted "), " ".join(map(sentence, words.describe_time(explained))))
    for warning in plan.warnings:
        yield tag("p", tag("b", "Warning "), f"{warning['message']}. Fix: {warning['fix']}.")
    yield note("Every time here is predicted by a simulator. Hover over a chart for its values.")
    if explained.golden:
        rows = [table(["", "yours", "golden"], words.compare_plans(plan, rival))] if rival else []
        summary = tag("p", sentence(words.describe_gap(explained)))
        yield part("compared", "Against the golden tiling", summary, *rows)
    yield part(
        "advice",
        "What would help",
        tag("h3", "A change of tiling"),
        tag("ul", *(tag("li", text) for text in words.advise_tiling(explained))),
        tag("h3", f"A part of the chip {FACTOR}× faster"),
        tag("ul", *(tag("li", text) for text in words.advise_chip(explained))),
    )
    yield part(
        "memory",
        "Memory",
        charts.draw_memory(plan),
        note("All on one scale, with a box for each slot. A dashed line is a safe limit."),
    )
    shortened = ", estimated from a shortened one" if line.cuts else ""
    yield part(
        "timeline",
        "Timeline",
        charts.draw_timeline_key(line),
        *(charts.draw_timeline(line, window) for window in line.windows),
        tag("h3", f"The whole run{shortened}"),
        charts.draw_stalls(line),
    )
    plans = [("yours", plan), ("golden", rival)] if rival else [("this tiling", plan)]
    yield part("roofline", "Roofline", charts.draw_roofline(plans))
    yield part("waves", "Waves over cores", charts.draw_waves(plan, line))
    golden = explained.golden or plan
    land = landscape(golden, plan)
    if land.axes:
        frame = ", a dashed frame marks your values" if rival else ""
        yield part(
            "tiles",
            f"Predicted time by {' and '.join(param.name for param in land.axes)}",
            charts.draw_heat_map(land, golden, plan if rival else None),
            note(
                f"Each cell is the best tiling with those values. ★ is the golden one{frame}, "
                "and ! a tiling that draws a warning."
            ),
        )

"""The page of `tiler explain --html`."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from tiler.report import explain as words
from tiler.report import explain_charts as charts
from tiler.report import plan_page
from tiler.report.explain_heat_map import HeatMap
from tiler.report.page import document, draw_list, join, note, part, sentence, table, tag
from tiler.search.explain.advice import Change
from tiler.search.explain.explanation import Explanation
from tiler.search.explain.landscape import landscape
from tiler.sim.doubling import FACTOR


def explain_page(explained: Explanation) -> str:
    return document(f"{explained.plan.op} on {explained.plan.chip}", _draw_parts(explained))


def _draw_parts(explained: Explanation) -> Iterator[Markup]:
    plan, line, rival = explained.plan, explained.timeline, explained.rival
    yield plan_page.draw_head(plan, words.describe_time(explained))
    yield note(f"Every time here is predicted by a simulator. {plan_page.GOLDEN}")
    if explained.golden:
        rows = [table(["", "yours", "golden"], words.compare_plans(plan, rival))] if rival else []
        summary = tag("p", sentence(words.describe_gap(explained)))
        yield part("compared", "Compared with the golden tiling", summary, *rows)
    yield part(
        "advice",
        "What would help",
        tag("h3", "A change of tiling"),
        _draw_changes(explained.tiling_changes, words.NO_TILING_HELPS),
        tag("h3", f"A part of the chip {FACTOR}× faster"),
        _draw_changes(words.list_helpful_parts(explained), words.NO_PART_HELPS),
    )
    yield plan_page.draw_memory(plan)
    yield plan_page.draw_busy(plan, on_gpu=bool(plan.basis.problem.chip.gpu))
    yield charts.draw_timeline(line)
    plans = [("yours", plan), ("golden", rival)] if rival else [("this tiling", plan)]
    yield charts.draw_roofline(plans)
    yield charts.draw_waves(plan, line)
    golden = explained.golden or plan
    if (land := landscape(golden, plan)).axes:
        yield HeatMap(land, golden, plan if rival else None).draw()


def _draw_changes(changes: Sequence[Change], if_none: str) -> Markup:
    if not changes:
        return tag("p", sentence(if_none))
    items = []
    for change in changes:
        also = f", together with {plan_page.format_pairs(change.also)}," if change.also else ""
        items.append(join([tag("b", change.what), f"{also} {words.describe_saving(change)}"]))
    return draw_list(items)

"""The best time for each pair of the two main tile sizes, as a coloured table."""

import math
from collections.abc import Iterator

from markupsafe import Markup

from tiler.ir.plan import Plan
from tiler.ir.words import duration, figure
from tiler.report.page import fold, note, part, percent, table, tag, tip
from tiler.report.plan_page import format_pairs
from tiler.search.explain.landscape import RIVALS, Landscape
from tiler.search.pool import MOST_LOSS
from tiler.search.solve import list_changes

HEAT = ((253, 231, 137), (94, 190, 130), (32, 118, 130), (59, 72, 130))
"""From the fastest to `SLOWEST` times as long."""
SLOWEST = 3
UNITS = ((1e6, "s"), (1e3, "ms"), (1.0, "us"))

Sizes = tuple[int, ...]
"""A cell's value on each axis."""


class HeatMap:
    def __init__(self, land: Landscape, golden: Plan, mine: Plan | None) -> None:
        """`mine` is the user's tiling, if that is not the golden one."""
        self._land, self._golden, self._mine = land, golden, mine
        self._legal = {at: plan for at, plan in land.cells.items() if isinstance(plan, Plan)}
        # One unit for all, so that a narrow screen can leave it out.
        units = [unit for unit in UNITS if golden.time_us >= unit[0]] or [UNITS[-1]]
        self._scale, self._unit = units[0]

    def draw(self) -> Markup:
        every = map(self._list_facts, self._land.cells)
        header = [*(param.name for param in self._land.axes), "predicted", "against ★"]
        rivals = [self._list_facts(at, is_brief=True) for at in self._list_rivals()]
        closest = [tag("h3", "The closest rivals"), table(header, rivals)] if rivals else []
        return part(
            "tiles",
            f"Predicted time by {' and '.join(param.name for param in self._land.axes)}",
            tag("div", tag("table", *self._draw_rows(), class_="chart heat"), class_="scroll"),
            self._draw_key(),
            note(f"Each cell is the best tiling with those values. Times are in {self._unit}."),
            *closest,
            fold("Every cell's tiling, or why it has none", table(header, every)),
        )

    def _draw_key(self) -> Markup:
        marks = ["★ is the golden tiling"]
        faster = filter(self._beats_golden, self._legal.values())
        if reasons := {self._explain_loss(plan) for plan in faster}:
            why = reasons.pop() if len(reasons) == 1 else "not chosen, for the reason below"
            marks.append(f"† is faster, but {why}")
        if any(plan.warnings for plan in self._legal.values()):
            marks.append("! draws a warning")
        if len(self._legal) < len(self._land.cells):
            marks.append("× is illegal")
        if self._mine:
            marks.append("the dashed frame holds your own time")
        return tag("p", *(tag("span", mark, class_="key") for mark in marks))

    def _draw_rows(self) -> Iterator[Markup]:
        (across, columns), *others = reversed(self._land.axes.items())
        leads: list[tuple[str, Sizes]] = [("", ())]
        corner = ""
        for down, values in others:
            leads = [(str(down.show(value)), (value,)) for value in reversed(values)]
            corner = down.name
        yield tag("tr", tag("th"), tag("th", across.name, colspan=len(columns)))
        heads = (tag("th", str(across.show(value))) for value in columns)
        yield tag("tr", tag("th", corner), *heads)
        for name, lead in leads:
            cells = (self._draw_cell((*lead, value)) for value in columns)
            yield tag("tr", tag("th", name), *cells, style=f"--share:{percent(1 / len(columns))}")

    def _draw_cell(self, at: Sizes) -> Markup:
        sizes = format_pairs({p.name: p.show(n) for p, n in zip(self._land.axes, at, strict=True)})
        hint = f"{sizes}: {'; '.join(filter(None, self._list_facts(at)[len(at) :]))}"
        if (plan := self._legal.get(at)) is None:
            return tag("td", "×", **tip(hint))
        is_golden = plan is self._golden
        marks = ("†" if self._beats_golden(plan) else "") + ("!" if plan.warnings else "")
        texts = ["★" if is_golden else "", *self._show_time(plan), marks]
        mine = self._mine
        if mine and at == tuple(mine.basis.values[param.name] for param in self._land.axes):
            if texts == ["", *self._show_time(mine), ""]:  # once is enough
                texts = []
            texts.append(tag("div", "yours ", *self._show_time(mine), class_="yours"))
        heat = min(max(math.log(plan.time_us / self._golden.time_us, SLOWEST), 0), 0.999)
        step, share = divmod(heat * (len(HEAT) - 1), 1)
        ends = zip(HEAT[int(step)], HEAT[int(step) + 1], strict=True)
        fill = "".join(f"{round(a + (b - a) * share):02x}" for a, b in ends)
        style = ("dark" if heat < 0.58 else "light") + (" golden" if is_golden else "")
        return tag("td", *texts, class_=style, style=f"background:#{fill}", **tip(hint))

    def _show_time(self, plan: Plan) -> list[str]:
        number = figure(plan.time_us / self._scale).replace(",", "")
        return [number, tag("span", f" {self._unit}", class_="wide")]

    def _beats_golden(self, plan: Plan) -> bool:
        """As far as the figures that are shown can tell."""
        golden = self._golden.time_us
        return bool(plan.time_us < golden and duration(plan.time_us) != duration(golden))

    def _list_rivals(self) -> list[Sizes]:
        """The fastest few other cells, and all that beat the golden one."""
        others = (at for at, plan in self._legal.items() if plan is not self._golden)
        ranked = sorted(others, key=lambda at: self._legal[at].time_us)
        return [
            at for n, at in enumerate(ranked) if n < RIVALS or self._beats_golden(self._legal[at])
        ]

    def _list_facts(self, at: Sizes, is_brief: bool = False) -> list[str]:
        """A table's row. If brief, it has only those parameters that are not the golden ones."""
        sizes = [str(param.show(n)) for param, n in zip(self._land.axes, at, strict=True)]
        plan = self._land.cells[at]
        if isinstance(plan, str):
            return [*sizes, "illegal", "", plan]
        tiling = format_pairs(plan.tiling)
        if is_brief:
            also = list_changes(self._golden, plan, [param.name for param in self._land.axes])
            tiling = f"together with {format_pairs(also)}" if also else ""
        loss = plan.time_us / self._golden.time_us - 1
        remarks = [f"warning: {each['message']}" for each in plan.warnings]
        if self._beats_golden(plan):
            remarks.insert(0, f"not chosen: {self._explain_loss(plan)}")
        return [*sizes, duration(plan.time_us), f"{loss:+.1%}", *remarks, tiling]

    def _explain_loss(self, plan: Plan) -> str:
        """Why the search passed over a tiling that is faster than its answer."""
        if plan.warnings:
            return "it draws a warning"
        if plan.time_us > self._golden.time_us * (1 - MOST_LOSS):
            return "too close to tell, and ★ is plainer"
        return "tiler plan does not reach it; pin these values, or run tiler tune"

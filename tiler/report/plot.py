"""Lines and points on two axes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from markupsafe import Markup

from tiler.report.page import colour, join, legend, percent, tag, tip

NARROWEST, HEIGHT = 240, 220
"""The least size of the area in px. Ticks are spaced for it."""
LETTER, LINE = 8, 20
"""The room that a tick's text takes, in px."""
TICKS = 7
LOG_FROM = 16
"""The ratio of the largest value to the smallest from which an axis is logarithmic."""


class Point(NamedTuple):
    x: float
    y: float
    tip: str = ""


@dataclass(frozen=True)
class Series:
    name: str
    line: Sequence[Point]
    dots: Sequence[Point]
    style: str = ""
    """`small` or `ring` for other dots than the usual. A dot stays visible inside a ring."""


@dataclass(frozen=True)
class Scale:
    title: str
    log: bool = False
    ticks: Sequence[tuple[float, str]] = ()
    """By default, round numbers."""
    covers: Sequence[float] = ()
    """Values to make room for, besides the points'."""
    from_zero: bool = True
    """For an even axis with round ticks."""

    @property
    def label(self) -> str:
        return f"{self.title} (log scale)" if self.log else self.title


def needs_log(values: Sequence[float]) -> bool:
    """Whether an even axis would crowd the small values together."""
    ordered = sorted(set(values))
    is_even = len(ordered) > 2 and len({b - a for a, b in pairwise(ordered)}) == 1
    return not is_even and 0 < LOG_FROM * ordered[0] <= ordered[-1]


class _Projection:
    """From a value to its share of an axis."""

    def __init__(self, axis: Scale, values: Sequence[float], is_across: bool) -> None:
        self._log = axis.log
        low, high = min([*values, *axis.covers]), max([*values, *axis.covers])
        if axis.log:
            low, high = low / 1.15, high * 1.15
        elif axis.ticks:
            margin = (high - low) / 20 or 1
            low, high = low - margin, high + margin
        elif not axis.from_zero:
            margin = max(high - low, high / 10) / 10 or 1
            low, high = max(low - margin, 0), high + margin
        else:
            low, high = 0, high * 1.05 or 1
        self._low, self._high = self._warp(low), self._warp(high)
        ticks = axis.ticks or [
            (at, _format_number(at)) for at in _list_round_ticks(low, high, axis.log)
        ]
        longest = max(len(text) for _, text in ticks)
        room = LETTER * (longest + 1) / NARROWEST if is_across else LINE / HEIGHT
        self.ticks: list[tuple[float, str]] = []
        for at, text in ticks:
            if not self.ticks or self(at) - self.ticks[-1][0] >= room:
                self.ticks.append((self(at), text))

    def _warp(self, value: float) -> float:
        return math.log(value) if self._log else value

    def __call__(self, value: float) -> float:
        return (self._warp(value) - self._low) / (self._high - self._low)


def _list_round_ticks(low: float, high: float, log: bool) -> list[float]:
    if log and high > 8 * low:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        firsts = (1, 2, 5) if high < 100 * low else (1,)
        ticks = [first * 10.0**power for power in powers for first in firsts]
    else:
        unit = 10.0 ** math.floor(math.log10((high - low) / TICKS))
        step = next(unit * n for n in (1, 2, 5, 10, 20) if (high - low) / (unit * n) < TICKS)
        ticks = [step * n for n in range(int(low / step), int(high / step) + 1)]
    return [tick for tick in ticks if low <= tick <= high]


def _format_number(value: float) -> str:
    for scale, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M")):
        if value >= scale:
            return f"{value / scale:,g}{suffix}"
    return f"{value:,g}"


def plot(x_axis: Scale, y_axis: Scale, series: Sequence[Series]) -> Markup:
    points = [point for each in series for point in (*each.line, *each.dots)]
    x = _Projection(x_axis, [point.x for point in points], is_across=True)
    y = _Projection(y_axis, [point.y for point in points], is_across=False)
    lines = tag(
        "svg", *_draw_lines(x, y, series), viewBox="0 0 100 100", preserveAspectRatio="none"
    )
    marks = [
        *(tag("div", text, class_="tick x", style=f"left:{percent(at)}") for at, text in x.ticks),
        *(tag("div", text, class_="tick y", style=f"bottom:{percent(at)}") for at, text in y.ticks),
    ]
    for index, each in enumerate(series):
        for dot in each.dots:
            place = f"left:{percent(x(dot.x))};bottom:{percent(y(dot.y))}"
            style = f"dot {colour(index)} {each.style}"
            marks.append(tag("div", class_=style, style=place, **tip(dot.tip)))
    chart = tag(
        "div",
        tag("div", y_axis.label),
        tag("div", lines, *marks, class_="area"),
        tag("div", x_axis.label, class_="across"),
        class_="chart",
    )
    keys = [
        (each.name, f"{colour(index)} {each.style} {'round' if each.dots else ''}")
        for index, each in enumerate(series)
        if each.name
    ]
    return join([chart, legend(keys)])


def _draw_lines(x: _Projection, y: _Projection, series: Sequence[Series]) -> Iterator[Markup]:
    """In a square of 100, which is stretched to the area."""
    for at, _ in x.ticks:
        yield tag("line", x1=100 * at, x2=100 * at, y1=0, y2=100)
    for at, _ in y.ticks:
        yield tag("line", x1=0, x2=100, y1=100 - 100 * at, y2=100 - 100 * at)
    for index, each in enumerate(series):
        if each.line:
            corners = " ".join(f"{100 * x(p.x):.2f},{100 - 100 * y(p.y):.2f}" for p in each.line)
            yield tag("polyline", points=corners, class_=colour(index))

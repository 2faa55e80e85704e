"""Lines and points on two axes, as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from tiler.report.page import WIDTH, colour, join, label, legend, svg, tag

LEFT, RIGHT, TOP, BOTTOM, HEIGHT = 70, WIDTH - 30, 26, 256, 300
TICKS = 10


class Point(NamedTuple):
    x: float
    y: float
    hover: str = ""
    name: str = ""


@dataclass(frozen=True)
class Series:
    name: str
    line: Sequence[Point]
    dots: Sequence[Point]
    faint: bool = False


@dataclass(frozen=True)
class Scale:
    title: str
    log: bool = False
    ticks: Sequence[tuple[float, str]] = ()
    """By default, round numbers."""


class _Projection:
    def __init__(self, axis: Scale, values: Sequence[float], start: float, end: float) -> None:
        self._log, self._start, self._end = axis.log, start, end
        low, high = min(values), max(values)
        if axis.log:
            low, high = low / 1.15, high * 1.15
        elif axis.ticks:
            low, high = low - 0.5, high + 0.5
        else:
            low, high = 0, high * 1.05 or 1
        self._low, self._high = self._warp(low), self._warp(high)
        ticks = axis.ticks or [
            (at, _format_number(at)) for at in _list_round_ticks(low, high, axis.log)
        ]
        self.ticks: list[tuple[float, str]] = []
        for at, text in ticks:
            room = 7 * len(text) + 10 if end > start else 16
            if not self.ticks or abs(self(at) - self.ticks[-1][0]) >= room:
                self.ticks.append((self(at), text))

    def _warp(self, value: float) -> float:
        return math.log(value) if self._log else value

    def __call__(self, value: float) -> float:
        share = (self._warp(value) - self._low) / (self._high - self._low)
        return self._start + share * (self._end - self._start)


def _list_round_ticks(low: float, high: float, log: bool) -> list[float]:
    if log and high > 8 * low:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        firsts = (1, 2, 5) if high < 1000 * low else (1,)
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
    x = _Projection(x_axis, [point.x for point in points], LEFT, RIGHT)
    y = _Projection(y_axis, [point.y for point in points], BOTTOM, TOP)
    shapes = [
        label(0, 8, y_axis.title),
        label((LEFT + RIGHT) / 2, HEIGHT - 10, x_axis.title, "middle"),
    ]
    for at, text in x.ticks:
        shapes.append(tag("line", x1=at, x2=at, y1=TOP, y2=BOTTOM, class_="grid"))
        shapes.append(label(at, BOTTOM + 12, text, "middle", "soft"))
    for at, text in y.ticks:
        shapes.append(tag("line", x1=LEFT, x2=RIGHT, y1=at, y2=at, class_="grid"))
        shapes.append(label(LEFT - 6, at, text, "end", "soft"))
    for index, each in enumerate(series):
        if each.line:
            corners = " ".join(f"{x(p.x):.1f},{y(p.y):.1f}" for p in each.line)
            shapes.append(tag("polyline", points=corners, class_=f"line {colour(index)}"))
        style, radius = f"fill {colour(index)}", 5
        if each.faint:
            style, radius = f"{style} faint", 3
        for p in each.dots:
            hover = tag("title", p.hover)
            shapes.append(tag("circle", hover, cx=x(p.x), cy=y(p.y), r=radius, class_=style))
            if p.name:
                shapes.append(label(x(p.x) + 9, y(p.y) + 6, p.name))
    keys = [(each.name, colour(index)) for index, each in enumerate(series) if each.name]
    return join([svg(f"{y_axis.title} against {x_axis.title}", HEIGHT, shapes), legend(keys)])
